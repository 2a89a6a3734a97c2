"""An NLTK parser, to stand in for `ViterbiParser` and `InsideChartParser`."""

from collections.abc import Iterator
from typing import Any

import nltk

from lcparse.loading import GrammarLike, load
from lcparse.model import SentenceLike, as_sentence


class LeftCornerParser(nltk.parse.ParserI):  # type: ignore[misc]
    """Yields `ProbabilisticTree`s, best first, under an NLTK grammar, a model or either's file.

    Like `InsideChartParser` it yields every parse; with `n_best=1` it yields the best alone, like
    `ViterbiParser`. The search is exact and silent, so `beam_size` and `trace` change nothing.
    """

    def __init__(
        self, grammar: GrammarLike, beam_size: int = 0, trace: int = 0, *, n_best: int | None = None
    ) -> None:
        self.model, self.n_best = load(grammar), n_best
        self._grammar = grammar if isinstance(grammar, nltk.CFG) else None

    def grammar(self) -> nltk.CFG:
        if self._grammar is None:
            self._grammar = self.model.grammar()
        return self._grammar

    def trace(self, trace: int = 2) -> None:
        """Accepted as NLTK's parsers accept it."""

    def parse(self, sent: SentenceLike, *args: Any, **kwargs: Any) -> Iterator[Any]:
        """As in NLTK, a word that the grammar lacks raises a ValueError."""
        sentence = as_sentence(sent)
        self.model.chart_model.family.vocabulary.observe(sentence)
        return self.model.parses(sentence, self.n_best)
