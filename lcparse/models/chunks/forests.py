"""A corpus as forests: η and β are their nodes, so that αβη is graphical EM."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from lcparse.arrays import Floats, Ints, ints, offsets, sums
from lcparse.forest.edges import LEAVES
from lcparse.forest.interface import Forest
from lcparse.forest.packed import INNER, Packed, pack
from lcparse.learn.objective import Data
from lcparse.models.chunks import chart
from lcparse.models.chunks.structure import UNKNOWN, Atomics, Structure
from lcparse.run.hosting import Host
from lcparse.run.threads import Batches, in_order

_BATCH = 8192  # words
_CUBE = 20_000  # long sequences go in smaller batches, as a recursive generator's chart is cubic


class Sequences:
    """The distinct sequences of a corpus as atomics, in batches. Sentence `i` is `which[i]`.

    Each sentence occurs `counts` times, or once.
    """

    def __init__(
        self,
        words: tuple[str, ...],
        sentences: Iterable[tuple[str, ...]],
        counts: Sequence[int] | None = None,
    ) -> None:
        self.words = words
        number = Atomics(words).__getitem__
        distinct: dict[tuple[int, ...], int] = {}
        self.which = ints(
            [distinct.setdefault(tuple(map(number, one)), len(distinct)) for one in sentences]
        )
        times = np.ones(len(self.which)) if counts is None else np.array(counts, np.float64)
        self.times = sums(self.which, times, len(distinct))
        self.atomics = list(map(ints, distinct))
        self.lengths = ints([len(one) for one in distinct])
        self.size = float(self.times @ self.lengths)  # words, with their repeats
        sizes = self.lengths + np.minimum(self.lengths, _BATCH) ** 3 // _CUBE
        starts = np.unique(offsets(sizes)[:-1] // _BATCH, return_index=True)[1]
        self.batches = [slice(*ends) for ends in pairwise([*starts.tolist(), len(distinct)])]

    def unknown(self) -> float:
        """How many of the words, with their repeats, the model lacks."""
        return float(self.weights @ (np.concatenate([ints([]), *self.atomics]) == UNKNOWN))

    @cached_property
    def weights(self) -> Floats:
        """For each word of the sequences, end to end, the `times` of its sequence."""
        return np.repeat(self.times, self.lengths)


def packed(found: chart.Chart, outcomes: int, roots: Ints) -> Packed:
    outcome = np.full(found.used[0], INNER)
    outcome[LEAVES : LEAVES + outcomes] = np.arange(outcomes)
    head, left, right = found.edges
    return pack(head, left, right, outcome, roots)


def batches(
    structure: Structure, sequences: Sequences, threads: int | None, density: int | None = None
) -> Iterator[Packed]:
    """The forest of each batch. More than `density` edges a word raise `chart.TooLargeError`."""
    rules = chart.index(structure)

    def work(batch: slice) -> Packed:
        most = chart.MAX_EDGES
        if density:
            most = min(most, density * max(_BATCH, int(sequences.lengths[batch].sum())))
        found = chart.build(rules, sequences.atomics[batch], most)
        return packed(found, structure.layout.size, found.roots)

    return in_order(work, sequences.batches, threads)


def observed(
    parts: Iterable[Forest], sequences: Sequences, threads: int | None, host: Host | None = None
) -> Data:
    """All the batches, as the learner takes them."""
    forest = Batches(parts, threads, host)
    return Data(forest, sequences.times, forest.outcomes)
