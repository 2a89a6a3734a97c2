"""The algorithms behind a `GrammarModel`, over plain trees. The command line calls them too."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from lcparse.arrays import Floats
from lcparse.chart.corpus import Observed
from lcparse.chart.decode.parses import Decoder, Parse
from lcparse.chart.model import ChartModel
from lcparse.chart.vocabulary import MAX_WORDS, Unreadable
from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence
from lcparse.formats.trees import format_tree
from lcparse.grammar.lexicon import has_second_routes
from lcparse.messages import log
from lcparse.tree import Tree

if TYPE_CHECKING:
    from lcparse.chart.decode.constituents import Constituents
    from lcparse.chart.prefix.incremental import IncrementalParser

Decoding: TypeAlias = Literal["best", "constituents"]


class Engine:
    """Each algorithm is set up when it is first used, and then kept."""

    has_states = False

    def __init__(self, chart_model: ChartModel) -> None:
        self.chart_model = chart_model

    @property
    def summed_model(self) -> ChartModel:
        """The model for jobs that sum over all trees: this one, unless it has hidden states."""
        return self.chart_model

    @property
    def pruned(self) -> bool:
        """Whether `summed_model` leaves rare rules out, so that its figures are approximate."""
        return False

    @cached_property
    def decoder(self) -> Decoder:
        return Decoder(self.summed_model)

    @cached_property
    def constituents(self) -> Constituents:
        from lcparse.chart.decode.constituents import Constituents

        return Constituents(self.decoder)

    @cached_property
    def reader(self) -> IncrementalParser:
        from lcparse.chart.prefix.incremental import IncrementalParser

        return IncrementalParser(self.summed_model)

    def _best(
        self, sentences: Sequence[Sentence], threads: int | None, summed: bool
    ) -> Iterator[Parse]:
        return self.decoder.best(sentences, threads, summed)

    def _ranked(self, sentence: Sentence) -> Iterator[Parse]:
        return self.decoder.ranked(sentence)

    def spelling(self, sentences: Sequence[Sentence]) -> Floats:
        """Charts score an unknown word's class. This is what its spelling adds, by sentence."""
        by_word = self.chart_model.formalism.vocabulary.spelling(sentences)
        return np.array(list(map(sum, by_word))) if by_word else np.zeros(len(sentences))

    def decode(
        self,
        sentences: Sequence[Sentence],
        decode: Decoding = "best",
        threads: int | None = None,
        summed: bool = False,
        probs: bool = True,
    ) -> Iterator[Parse]:
        """A parse of each sentence. `summed` asks for `sentence_log_prob` too.

        Without `probs` the parses have no probabilities, which saves spelling out unknown words.
        """
        if decode == "best":
            parses = self._best(sentences, threads, summed)
        elif decode == "constituents":
            found = self.constituents.best(sentences, threads)
            parses = (parse._replace(approximate=self.pruned) for parse in found)
        else:
            raise InputError(f"there is no decoding '{decode}'; choose best or constituents")
        if not probs:
            return (parse._replace(log_prob=None, sentence_log_prob=None) for parse in parses)
        spelling = self.spelling(sentences)
        return map(Parse.times, parses, spelling.tolist()) if spelling.any() else parses

    def ranked(self, sentence: Sentence, n: int | None = None) -> Iterator[Parse]:
        """The k-best list. If there is no parse, what `decode` gives is its only entry."""
        self.warn_of_repeated_trees()
        spelling, seen = float(self.spelling([sentence])[0]), set[str]()
        with suppress(Unreadable):
            for parse in self._ranked(sentence) if n != 0 else ():
                if parse.tree and (text := format_tree(parse.tree)) not in seen:
                    seen.add(text)
                    yield parse.times(spelling)
                    if len(seen) == n:
                        return
        if not seen and n != 0:
            yield from self.decode([sentence])

    def warn_of_repeated_trees(self) -> None:
        """Say once that this model has several derivations of some trees, if it has."""
        if self._repeats_trees:
            self._repeats_trees = False
            log.warning(
                "This model, from lcparse 0.1, derives some trees in several ways. Train it again "
                "for exact counts of trees, and exact probabilities of each."
            )

    @cached_property
    def _repeats_trees(self) -> bool:
        formalism = self.chart_model.formalism
        return bool(
            formalism.lexicon and has_second_routes(formalism.lexicon, formalism.grammar.words)
        )

    def samples(self, sentence: Sentence, n: int, seed: int) -> list[Tree]:
        """Trees drawn from a sentence's posterior. If it has none, the reason is logged."""
        trees = []
        with suppress(Unreadable):
            trees = self.decoder.samples(sentence, n, seed)
        if n and not trees:
            log.warning("%s", Observed(self.summed_model.charts, [sentence]).reason(0))
        return trees

    def spans(self, sentence: Sentence, least: float) -> dict[tuple[str, int, int], float]:
        """The span posteriors above `least`. If there are none, the reason is logged."""
        if found := next(self.constituents.posteriors([sentence])):
            return self.constituents.spans(found, least)
        charts, length = self.summed_model.charts, len(sentence.words)
        fits = charts.fits(length)
        log.warning(
            "%s", Observed(charts, [sentence]).reason(0) if fits else charts.refusal(length)
        )
        return {}

    def random_trees(
        self, n: int, seed: int, prefix: Sequence[str], length: int | None
    ) -> Iterator[Tree]:
        from lcparse.chart.decode.sampling import Sampler

        if n < 0 or seed < 0 or not 0 <= (length or 0) <= MAX_WORDS:
            raise InputError(f"n and seed must be from 0 up, and length from 0 to {MAX_WORDS:,}")
        sampler = Sampler(self.summed_model, np.random.default_rng(seed))
        return islice(sampler.trees_given(Sentence(tuple(prefix)), length), n)
