"""A corpus as forests: η and β are their nodes, so that αβη is graphical EM."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise, repeat

import numpy as np

from lcparse.arrays import Ints, ints, offsets, sums
from lcparse.chunking import chart
from lcparse.chunking.structure import UNKNOWN, Structure
from lcparse.forest.edges import LEAVES
from lcparse.forest.packed import INNER, Packed, pack
from lcparse.learn.objective import Data
from lcparse.learn.threads import Batches, in_order

_BATCH = 8192  # words
_CUBE = 20_000  # long sequences go in smaller batches, as a recursive generator's chart is cubic


class Sequences:
    """The distinct sequences of a corpus as atomics, in batches. Sentence `i` is `which[i]`."""

    def __init__(self, words: Sequence[str], sentences: Sequence[tuple[str, ...]]) -> None:
        numbers = {word: w for w, word in enumerate(words, 1)}
        distinct: dict[tuple[str, ...], int] = {}
        self.which = ints([distinct.setdefault(one, len(distinct)) for one in sentences])
        self.times = sums(self.which, np.ones(len(self.which)), len(distinct))
        self.atomics = [ints(list(map(numbers.get, one, repeat(UNKNOWN)))) for one in distinct]
        self.lengths = ints([len(one) for one in distinct])
        sizes = self.lengths + np.minimum(self.lengths, _BATCH) ** 3 // _CUBE
        starts = np.unique(offsets(sizes)[:-1] // _BATCH, return_index=True)[1]
        self.batches = [slice(*ends) for ends in pairwise([*starts.tolist(), len(distinct)])]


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
        most = chart.MOST_EDGES
        if density:
            most = min(most, density * max(_BATCH, int(sequences.lengths[batch].sum())))
        found = chart.build(rules, sequences.atomics[batch], most)
        return packed(found, structure.layout.size, found.roots)

    return in_order(work, sequences.batches, threads)


def observed(parts: Sequence[Packed], sequences: Sequences, threads: int | None) -> Data:
    """All the batches, as the learner takes them."""
    forest = Batches(parts, threads)
    return Data(forest, sequences.times, forest.outcomes)
