"""A PLCG or a PCFG with hidden states (latent annotations), as programs use it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NoReturn

from lcparse.arrays import offsets
from lcparse.chart.decode.parses import Parse
from lcparse.chart.model import ChartModel
from lcparse.formats.corpus import Form, Sentence
from lcparse.formats.model_file import Stored, require
from lcparse.learn.settings import Scheduler
from lcparse.messages import log
from lcparse.model.data import Scores
from lcparse.model.listing import Shown
from lcparse.models import saving
from lcparse.models.engine import Engine
from lcparse.models.grammar_model import GrammarModel
from lcparse.models.latent.decoding import LatentDecoder
from lcparse.models.latent.expansion import MAX_RULES, expand
from lcparse.models.latent.refinement import Refinement, Unsplit
from lcparse.models.latent.scoring import ExactScorer, refuse_training
from lcparse.models.latent.shaping import WeightTensors
from lcparse.models.latent.tensors import Tensors, has_states, is_binarised
from lcparse.models.sentences import CorpusLike

KIND = "latent"


class LatentEngine(Engine):
    """The algorithms for hidden states. All the grammars of a product choose its trees."""

    has_states = True

    def __init__(self, unsplit: Unsplit, refinements: Sequence[Refinement]) -> None:
        super().__init__(unsplit.model)
        self.unsplit, self.refinements = unsplit, refinements
        self.max_rule = LatentDecoder(unsplit, refinements)

    @cached_property
    def summed_model(self) -> ChartModel:
        if self.pruned:
            log.warning("These probabilities are approximate: the rarest split rules are left out.")
        return expand(self.unsplit, self.refinements[: self.max_rule.averaged])

    @cached_property
    def pruned(self) -> bool:
        tensors = Tensors(self.unsplit.axes, self.refinements[0].states)
        shapes = WeightTensors(tensors, self.unsplit.keys).shapes
        first = shapes.keys.searchsorted(self.chart_model.formalism.rule_keys)
        return bool(shapes.size - shapes.at[first] > MAX_RULES)

    def _best(
        self, sentences: Sequence[Sentence], threads: int | None, summed: bool
    ) -> Iterator[Parse]:
        return self.max_rule.best(sentences, threads, summed)

    def _ranked(self, sentence: Sentence) -> Iterator[Parse]:
        return self.max_rule.ranked(sentence)


class LatentModel(GrammarModel, kinds=[KIND]):
    """A PLCG or a PCFG whose symbols are split into hidden states: for a PCFG, a PCFG-LA.

    Get one from `lcparse.train_treebank` or `lcparse.train` with `latent` rounds, or from
    `lcparse.load`. It has the methods of `GrammarModel`, but cannot be trained further.
    """

    engine: LatentEngine

    def shards(self, data: object) -> NoReturn:
        """Training begins by asking for these, so it is refused before any work."""
        refuse_training()

    def __repr__(self) -> str:
        product = f"product of {len(self.engine.refinements)} " * (len(self.engine.refinements) > 1)
        states = self.engine.refinements[0].states.sum()
        return f"<{product}latent {self.kind.upper()} with {states:,} states>"

    @property
    def parameters(self) -> int:
        return sum(len(refinement.counts) for refinement in self.engine.refinements)

    @property
    def approximate(self) -> bool:
        return self.engine.pruned and self.engine.chart_model.formalism.lexicon is not None

    def score(
        self,
        corpus: CorpusLike,
        *,
        form: Form = "tokens",
        threads: int | None = None,
        scheduler: Scheduler | None = None,
    ) -> Scores:
        """Find the log-probability of each sentence, summed over its trees and their states.

        It is exact for a written grammar. A treebank's forests are too large to pack whole, so
        those sentences are scored by the expanded PCFG, which may be `approximate`.
        """
        if self.engine.chart_model.formalism.lexicon:
            return super().score(corpus, form=form, threads=threads, scheduler=scheduler)
        scorer = ExactScorer(self.engine.chart_model, self.engine.max_rule.fine)
        return scorer.score(corpus, form=form, threads=threads, scheduler=scheduler)

    def _shown(self, top: int | None, symbols: Sequence[str]) -> Iterator[Shown]:
        from lcparse.models.latent.showing import show

        return show(self.engine.unsplit, self.engine.refinements[0], top, symbols)

    def stored(self) -> Stored:
        kind, fields, arrays, _ = super().stored()
        for number, refinement in enumerate(self.engine.refinements):
            arrays |= {f"states{number}.{name}": x for name, x in refinement._asdict().items()}
        # In the file format, the formalism's kind is called its family.
        return Stored(
            KIND, fields | {"family": kind, "product": len(self.engine.refinements)}, arrays
        )

    @classmethod
    def _restore_engine(cls, stored: Stored) -> LatentEngine:
        return _restore(stored)


def _restore(stored: Stored) -> LatentEngine:
    unsplit = Unsplit(saving.restore(stored._replace(kind=stored.fields["family"])))
    checked, is_split = saving.CheckedArrays(stored), has_states(unsplit.model.formalism)
    refinements = []
    require(stored.fields["product"] > 0 and is_binarised(unsplit.model.formalism))
    for name in map("states{}".format, range(stored.fields["product"])):
        states = checked.ints(f"{name}.states", 1, 1025)
        require(states.shape == is_split.shape and is_split | (states == 1))
        ancestor = checked.ints(f"{name}.ancestor")
        require(len(ancestor) == offsets(states)[-1] and ancestor < states.repeat(states))
        counts = checked.floats(f"{name}.counts", Tensors(unsplit.axes, states).size)
        refinements.append(Refinement(states, ancestor, counts))
    return LatentEngine(unsplit, refinements)
