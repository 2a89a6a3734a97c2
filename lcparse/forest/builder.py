"""Building packed forests from Python, a node or an array of nodes at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lcparse.arrays import Ints, ints
from lcparse.forest.edges import LEAVES, ONE
from lcparse.forest.packed import INNER, Packed, pack


class Builder:
    """Collects nodes and edges in any order. `pack` then sorts them into a forest."""

    def __init__(self) -> None:
        self._size = LEAVES
        self._outcomes = [np.full(LEAVES, INNER)]
        self._edges = [np.zeros((3, 0), np.int64)]

    def leaves(self, outcomes: Any) -> Ints:
        """A new leaf for each of these outcomes."""
        self._outcomes.append(ints(outcomes))
        first, self._size = self._size, self._size + len(self._outcomes[-1])
        return np.arange(first, self._size)

    def nodes(self, count: int) -> Ints:
        """New nodes, which are zero until they are given edges."""
        return self.leaves(np.full(count, INNER))

    def add(self, heads: Any, lefts: Any, rights: Any = ONE) -> None:
        """Add `lefts · rights` to `heads`. The arguments broadcast."""
        self._edges.append(ints(np.broadcast_arrays(heads, lefts, rights)).reshape(3, -1))

    def products(self, factors: Sequence[Ints]) -> Ints:
        """Nodes for the elementwise products of arrays of nodes. A factor of `ONE` adds no edge."""
        result = factors[0].copy()
        for factor in factors[1:]:
            needed = (result != ONE) & (factor != ONE)
            heads = self.nodes(int(needed.sum()))
            self.add(heads, result[needed], factor[needed])
            result = np.where(result == ONE, factor, result)
            result[needed] = heads
        return result

    def include(self, forest: Packed, leaves: Ints) -> Ints:
        """Copy a forest in, with these nodes in place of its leaves. The result is its roots."""
        inner = self.nodes(forest.edges.size - forest.leaves.stop)
        number = np.concatenate((np.arange(LEAVES), leaves, inner))
        self.add(*(number[row] for row in forest.edges[:3]))
        roots: Ints = number[forest.roots]
        return roots

    def pack(self, roots: Any) -> Packed:
        """The forest whose observations are these nodes, without what they do not reach."""
        head, left, right = np.concatenate(self._edges, axis=1)
        return pack(head, left, right, np.concatenate(self._outcomes), roots)
