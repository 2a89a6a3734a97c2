"""The three messages of one sequence, α, β and η, and the posteriors of its spans."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints, sums
from lcparse.errors import InputError
from lcparse.forest.edges import ONE, ZERO
from lcparse.forest.packed import Packed, log_inside
from lcparse.formats.corpus import Sentence
from lcparse.model.posterior import ForestPosterior
from lcparse.models.chunks.chart import ChunkChart, build_chart
from lcparse.models.chunks.definition import ChunkDefinition
from lcparse.models.chunks.structure import BOUNDARY

if TYPE_CHECKING:
    import nltk


class SpanPosterior(NamedTuple):
    """A symbol over the words from `start` up to `end`."""

    symbol: str
    start: int
    end: int
    posterior: float  # its expected count, which only a unary cycle takes above 1
    as_chunk: float  # the posterior probability that it is the generator of a chunk there


class ChunkAnalysis(ForestPosterior["nltk.ProbabilisticTree"]):
    """A sequence under a chunk model: its `Posterior`, with inside, outside and η values.

    Get one from `ChunkModel.analyse`. Spans are half-open, and logarithms natural. A symbol is
    named as `show` names it, and an atomic by its word.

    Attributes
    ----------
    words : tuple of str
        The symbols of the sequence.

    Examples
    --------
    >>> import lcparse, nltk
    >>> grammar = nltk.CFG.fromstring("G -> 'a' 'b' | 'a' | 'b'")
    >>> analysis = lcparse.train_chunks(["a b"], grammar, iterations=0).analyse("a b")
    >>> analysis.boundaries().round(3)
    array([0.143])
    >>> round(analysis.posterior("a", 0, 1, as_chunk=True), 3)
    0.143
    >>> round(math.exp(analysis.log_eta(0, 2)), 3)  # 1/3 as one chunk, and 1/9 as two
    0.444
    """

    def __init__(self, model: ChunkDefinition, sentence: Sentence) -> None:
        super().__init__(model, sentence)
        self.words, self._mixture, self._chunker = sentence.words, model.mixture, model
        self._atomics = ints([model._atomics[word] for word in self.words])
        # The spellings of unknown words are a constant factor of any span that holds them.
        self._spelling_before = np.append(0, model._spelling_log_probs(self.words)).cumsum()
        self._chart = self._chart_of(self._atomics)
        self._symbols, self._starts, nodes, entries = ints(self._chart.items.T)
        self._ends = self._chart.item_ends()
        # Every item is a root too, so that the forest keeps those on no complete derivation.
        roots = np.concatenate((self._chart.roots, nodes, entries))
        self._forest = self._chart.forest(len(self._mixture.probs), roots)
        self._inside = self._forest.inside(self._mixture.probs[self._forest.outcomes])
        log_insides = log_inside(self._inside, self._forest.roots[: 1 + len(nodes)])
        self._log_prob = float(log_insides[0] + self._spelling_before[-1])
        spellings = self._spelling_before[self._ends] - self._spelling_before[self._starts]
        self._log_betas = log_insides[1:] + spellings

    @property
    def log_prob(self) -> float:
        """The log-probability of the sequence."""
        return self._log_prob

    def _chart_of(self, symbols: Ints) -> ChunkChart:
        return build_chart(self._mixture.structure, symbols, ints([len(symbols)]), all_items=True)

    def _require_span(self, start: int, end: int, min_length: int = 1) -> None:
        if not (start >= 0 and start + min_length <= end <= len(self.words)):
            raise InputError(f"({start}, {end}) is no span of these {len(self.words)} words")

    def _require_possible(self) -> None:
        if self._log_prob == -np.inf:
            raise InputError("the model gives this sequence probability zero")

    def _items(self, symbol: str, start: int, end: int) -> Ints:
        """The item of a symbol over a span, as an array that is empty if there is none."""
        self._require_span(start, end)
        items = np.arange(*self._chart.item_offsets[end : end + 2])
        matches = self._symbols[items] == self._chunker.names.symbol(symbol)
        return ints(items[matches & (self._starts[items] == start)])

    def log_beta(self, symbol: str, start: int, end: int) -> float:
        """The inside probability: that the symbol yields the words of the span.

        Parameters
        ----------
        symbol : str
        start, end : int

        Returns
        -------
        float
            log β, which is minus infinity if the symbol cannot yield them.
        """
        return float(self._log_betas[self._items(symbol, start, end)].max(initial=-np.inf))

    def log_alpha(self, symbol: str, start: int, end: int) -> float:
        """The outside probability: of the other words, with the symbol in place of the span.

        Parameters
        ----------
        symbol : str
        start, end : int

        Returns
        -------
        float
            log α. It includes the end switch, so that α · β / P is the posterior.
        """
        self._require_span(start, end)
        # Parsing that sentential form gives α even where β is zero, and the chart has no item.
        form = self._atomics[:start], [self._chunker.names.symbol(symbol)], self._atomics[end:]
        probs, spelled = self._mixture.probs, self._spelling_before
        forest = self._chart_of(np.concatenate(form)).forest(len(probs))
        spelling = spelled[-1] - spelled[end] + spelled[start]
        return float(forest.log_probs(probs[forest.outcomes])[0] + spelling)

    def log_eta(self, start: int, end: int) -> float:
        """The probability that the span is a run of chunks, given that none ends the sequence.

        Parameters
        ----------
        start, end : int
            The span, which may be empty. Unless `start` is 0, its first generator takes no link.

        Returns
        -------
        float
            log η.
        """
        self._require_span(start, end, min_length=0)
        mixture_probs, transitions = self._mixture.generator_probs(), self._mixture.transitions()

        def draw_prob(previous: int | None, generator: int) -> float:
            if previous is None or previous not in transitions:
                return float(mixture_probs[generator])
            backoff, links = transitions[previous]
            backoff *= 1 if previous == BOUNDARY else self._mixture.continue_prob
            not_ending = backoff + sum(links.values()) - links.get(BOUNDARY, 0)
            prob = backoff * mixture_probs[generator] + links.get(generator, 0)
            return float(prob) / (not_ending or 1)

        # log η(start, j), by `j` and then by the last generator, or None for those with no links.
        etas: dict[int, dict[int | None, float]] = {start: {None if start else BOUNDARY: 0.0}}
        for item in range(self._chart.item_offsets[start + 1], self._chart.item_offsets[end + 1]):
            generator, at_end = int(self._symbols[item]), etas.setdefault(int(self._ends[item]), {})
            last = generator if generator in transitions else None
            for previous, eta in etas.get(int(self._starts[item]), {}).items():
                if prob := draw_prob(previous, generator):
                    eta += math.log(prob) + self._log_betas[item]
                    at_end[last] = np.logaddexp(at_end.get(last, -np.inf), eta)
        return float(np.logaddexp.reduce([-np.inf, *etas.get(end, {}).values()]))

    @cached_property
    def _item_posteriors(self) -> tuple[Floats, Floats]:
        """The expected count of each item: anywhere in a tree, and as a chunk."""
        self._require_possible()
        roots = self._forest.roots
        outside = self._forest.outside(self._inside, times=np.eye(1, len(roots))[0])
        counts = outside * self._inside.value
        counts[[ZERO, ONE]] = 0, 1  # the node of an atomic is ONE
        anywhere, as_chunk = np.split(counts[roots[1:]], 2)
        return anywhere, as_chunk

    def posterior(self, symbol: str, start: int, end: int, *, as_chunk: bool = False) -> float:
        """The probability that the symbol covers the span, given the sequence: α · β / P.

        Parameters
        ----------
        symbol : str
        start, end : int
        as_chunk : bool
            Count only the analyses in which the span is a chunk, with the symbol as its generator.

        Returns
        -------
        float
        """
        return float(self._item_posteriors[as_chunk][self._items(symbol, start, end)].sum())

    def spans(self, least: float = 0.01) -> list[SpanPosterior]:
        """List the likely spans, from left to right and the longest first.

        Parameters
        ----------
        least : float
            The lowest posterior that is listed. Zero never is.

        Returns
        -------
        list of SpanPosterior
            Tuples of `symbol`, `start`, `end`, `posterior` and `as_chunk`.
        """
        anywhere, as_chunk = self._item_posteriors
        order = np.lexsort((-self._ends, self._starts))
        order = order[anywhere[order] >= max(least, 1e-300)]
        columns = self._symbols, self._starts, self._ends, anywhere, as_chunk
        rows = zip(*(column[order].tolist() for column in columns), strict=True)
        return [SpanPosterior(self._chunker.names.label(symbol), *rest) for symbol, *rest in rows]

    def boundaries(self) -> Floats:
        """For each gap between two words, the posterior probability that a chunk ends there."""
        _, as_chunk = self._item_posteriors
        return sums(self._ends, as_chunk, len(self.words) + 1)[1:-1].clip(0, 1)

    @cached_property
    def _weighted(self) -> tuple[Packed, Floats]:
        self._require_possible()
        forest = self._forest.select(ints([0]))
        return forest, self._mixture.probs[forest.outcomes]

    def samples(self, n: int = 1, *, seed: int = 0) -> list[nltk.ProbabilisticTree]:
        """Draw `n` trees, each with its probability given the sequence. It is `sample`."""
        return self.sample(n, seed=seed)
