"""A PLCG or a PCFG with hidden states, as programs use it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from lcparse.arrays import Ints, offsets
from lcparse.chart.corpus import Observed
from lcparse.chart.decode.parses import Parse
from lcparse.chart.model import ChartModel
from lcparse.errors import InputError
from lcparse.formats.corpus import Form, Sentence
from lcparse.formats.model_file import Stored, require
from lcparse.learn.settings import Scheduler, Settings
from lcparse.messages import log
from lcparse.model.data import Scores, StartingPoint
from lcparse.model.listing import Shown
from lcparse.models import saving
from lcparse.models.engine import Engine
from lcparse.models.grammar_model import GrammarModel
from lcparse.models.latent.decoding import LatentDecoder, mean_log_probs
from lcparse.models.latent.expansion import MAX_RULES, expand
from lcparse.models.latent.refinement import Refinement, Unsplit, packed_forests
from lcparse.models.latent.shaping import WeightTensors
from lcparse.models.latent.tensors import Tensors, has_states, is_ready
from lcparse.models.sentences import CorpusLike

KIND = "latent"


class LatentEngine(Engine):
    """All the grammars of a product choose its trees."""

    has_states = True

    def __init__(self, unsplit: Unsplit, refinements: Sequence[Refinement]) -> None:
        super().__init__(unsplit.model)
        self.unsplit, self.refinements = unsplit, refinements
        self.pruning = LatentDecoder(unsplit, refinements)

    @cached_property
    def summed_model(self) -> ChartModel:
        if self.pruned:
            log.warning("These probabilities are approximate: the rarest split rules are left out.")
        return expand(self.unsplit, self.refinements[: self.pruning.mixed])

    @cached_property
    def pruned(self) -> bool:
        weights = WeightTensors(
            Tensors(self.unsplit.axes, self.refinements[0].states), self.unsplit.keys
        )
        first = weights.keys.searchsorted(self.chart_model.formalism.rule_keys)
        return bool(weights.size - weights.at[first] > MAX_RULES)

    def _best(
        self, sentences: Sequence[Sentence], threads: int | None, summed: bool
    ) -> Iterator[Parse]:
        return self.pruning.best(sentences, threads, summed)

    def _ranked(self, sentence: Sentence) -> Iterator[Parse]:
        return self.pruning.ranked(sentence)


class LatentModel(GrammarModel, kinds=[KIND]):
    """A PLCG or a PCFG whose symbols are split into hidden states."""

    engine: LatentEngine

    def starting_point(self, outcomes: Ints, trained: Ints, settings: Settings) -> StartingPoint:
        raise InputError("a model with hidden states cannot be trained further")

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
        """A treebank's forests are too large to pack whole, so those go to the expanded PCFG."""
        if self.engine.chart_model.formalism.lexicon:
            return super().score(corpus, form=form, threads=threads, scheduler=scheduler)
        observed = Observed(self.engine.chart_model.charts, self.read(corpus, form).sentences)
        work = partial(mean_log_probs, grammars=self.engine.pruning.fine)
        log_probs = np.full(len(observed.observations) + 1, -np.inf)
        for places, own in packed_forests(observed, work, threads):
            log_probs[places] = own
        return Scores(log_probs[observed.which], observed.failures(log_probs[:-1] > -np.inf))

    def show(self, top: int | None = None, symbols: Sequence[str] = ()) -> Iterator[Shown]:
        from lcparse.models.latent.showing import show

        return show(self.engine.unsplit, self.engine.refinements[0], top, symbols)

    def stored(self) -> Stored:
        kind, fields, arrays, _ = super().stored()
        for number, refinement in enumerate(self.engine.refinements):
            arrays |= {f"states{number}.{name}": x for name, x in refinement._asdict().items()}
        return Stored(
            KIND, fields | {"family": kind, "product": len(self.engine.refinements)}, arrays
        )

    @classmethod
    def _restore_engine(cls, stored: Stored) -> LatentEngine:
        return _restore(stored)


def _restore(stored: Stored) -> LatentEngine:
    unsplit = Unsplit(saving.restore(stored._replace(kind=stored.fields["family"])))
    reader, splits, refinements = (
        saving.CheckedArrays(stored),
        has_states(unsplit.model.formalism),
        [],
    )
    require(stored.fields["product"] > 0 and is_ready(unsplit.model.formalism))
    for name in map("states{}".format, range(stored.fields["product"])):
        states = reader.ints(f"{name}.states", 1, 1025)
        require(states.shape == splits.shape and splits | (states == 1))
        ancestor = reader.ints(f"{name}.ancestor")
        require(len(ancestor) == offsets(states)[-1] and ancestor < states.repeat(states))
        counts = reader.floats(f"{name}.counts", Tensors(unsplit.axes, states).size)
        refinements.append(Refinement(states, ancestor, counts))
    return LatentEngine(unsplit, refinements)
