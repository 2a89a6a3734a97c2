"""A corpus as atomics, cut into batches. A batch builds its forest wherever it is sent."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from lcparse.arrays import Floats, Ints, ints, offsets, sums
from lcparse.forest.packed import Packed
from lcparse.models.chunks.chart import MAX_EDGES, ChunkChart, build_chart
from lcparse.models.chunks.structure import AtomicIndex, Structure

# A sequence of `n` words counts as `n + n³ / _CUBIC_DIVISOR` towards the size of a batch, since
# the chart of a recursive generator is cubic. No tuning of either value is on record. The search
# seeds its samples by batch, so changing them changes the model that a seed gives.
_BATCH_SIZE = 8192
_CUBIC_DIVISOR = 20_000


@dataclass(frozen=True, eq=False)
class ChunkBatch(Sequence[Any]):
    """Some sequences, with the rules to parse them by. It is small enough to send to a worker."""

    structure: Structure
    atomics: Ints  # of the sequences, end to end
    lengths: Ints
    times: Floats  # how often each sequence occurs

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: Any) -> Any:
        """The atomics of one sequence."""
        return self.atomics[self._starts[:-1][index] : self._starts[1:][index]]

    @cached_property
    def _starts(self) -> Ints:
        return offsets(self.lengths)

    def chart(self, max_edges: int = MAX_EDGES) -> ChunkChart:
        return build_chart(self.structure, self.atomics, self.lengths, max_edges=max_edges)

    def forest(self, max_edges_per_word: int | None = None) -> Packed:
        """A forest with a root for each sequence. A denser one raises `ChartTooLargeError`."""
        max_edges = MAX_EDGES
        if max_edges_per_word:
            max_edges = min(max_edges, max_edges_per_word * max(_BATCH_SIZE, len(self.atomics)))
        return self.chart(max_edges).forest(self.structure.layout.size)


class EncodedCorpus:
    """The distinct sequences of a corpus, as the atomics of some `words`.

    Sentence `i` occurs `counts[i]` times, or once, and is the distinct sequence `which[i]`.
    """

    def __init__(
        self,
        words: tuple[str, ...],
        sentences: Iterable[tuple[str, ...]],
        counts: Sequence[int] | None = None,
    ) -> None:
        self.words = words
        atomic_of = AtomicIndex(words).__getitem__
        distinct: dict[tuple[int, ...], int] = {}
        self.which = ints(
            [distinct.setdefault(tuple(map(atomic_of, one)), len(distinct)) for one in sentences]
        )
        times = np.ones(len(self.which)) if counts is None else np.array(counts, np.float64)
        self.times = sums(self.which, times, len(distinct))  # of each distinct sequence
        self.lengths = ints(list(map(len, distinct)))
        self.atomics: Ints = np.fromiter(chain.from_iterable(distinct), np.int64)  # end to end
        self.num_words = float(self.times @ self.lengths)  # with their repeats

    @cached_property
    def word_times(self) -> Floats:
        """For each of `atomics`, how often its sequence occurs."""
        return np.repeat(self.times, self.lengths)

    @cached_property
    def _cuts(self) -> list[tuple[slice, slice]]:
        """The sequences and the atomics of each batch. They depend on the corpus alone."""
        sizes = self.lengths + np.minimum(self.lengths, _BATCH_SIZE) ** 3 // _CUBIC_DIVISOR
        firsts = np.unique(offsets(sizes)[:-1] // _BATCH_SIZE, return_index=True)[1]
        starts = offsets(self.lengths)
        return [
            (slice(first, end), slice(starts[first], starts[end]))
            for first, end in pairwise([*firsts.tolist(), len(self.lengths)])
        ]

    def batches(self, structure: Structure) -> list[ChunkBatch]:
        return [
            ChunkBatch(structure, self.atomics[words], self.lengths[rows], self.times[rows])
            for rows, words in self._cuts
        ]
