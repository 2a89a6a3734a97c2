"""The posterior over a sentence's trees, in NLTK's classes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from lcparse.chart.decode.parses import Parse
from lcparse.formats.corpus import Sentence
from lcparse.model.data import Scores
from lcparse.model.posterior import Posterior
from lcparse.models.engine import Engine

if TYPE_CHECKING:
    import nltk


def to_nltk(parse: Parse) -> nltk.Tree | None:
    from lcparse.formats.nltk_objects import tree_to_nltk  # NLTK takes a second to import

    if parse.tree is None:
        return None
    return tree_to_nltk(parse.tree, -math.inf if parse.fallback else parse.log_prob)


class TreePosterior(Posterior["nltk.Tree"]):
    """Uses dense charts where the sentence's packed forest would be too large."""

    def __init__(self, engine: Engine, sentence: Sentence, score: Callable[[], Scores]) -> None:
        self._engine, self._sentence, self._scorer = engine, sentence, score

    def _score(self) -> Scores:
        return self._scorer()

    def _ranked(self) -> Iterator[nltk.Tree]:
        return (to_nltk(parse) for parse in self._engine.ranked(self._sentence) if not parse.reason)

    def _samples(self, n: int, seed: int) -> list[nltk.Tree]:
        return [to_nltk(Parse(tree)) for tree in self._engine.samples(self._sentence, n, seed)]

    def marginals(self) -> dict[tuple[str, int, int], float]:
        return self._engine.spans(self._sentence, 0)
