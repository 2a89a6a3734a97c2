"""Packed forests in an order that suits regular models, such as chains and networks.

Nodes are sorted by their height above the leaves, and then by their number of edges. Neighbouring
sums are then independent and of equal length, so the processor can overlap them and predict their
branches. The order changes only the speed of a sweep.
"""

import numpy as np

from lcparse.arrays import Ints, offsets, ranges
from lcparse.forest.edges import Edges
from lcparse.forest.packed import Packed
from lcparse.jit import kernel


def levelled(forest: Packed) -> Packed:
    """The same forest, sorted by height. One with cycles is returned as it is."""
    head, left, right, cycles, size = forest.edges
    if len(cycles) or not len(head):
        return forest
    height, sizes = np.zeros(size, np.int64), np.bincount(head, minlength=size)
    _heights(forest.edges, height)
    order = np.argsort(height * (sizes.max() + 1) + sizes, kind="stable")
    number = np.empty(size, np.uint32)
    number[order] = np.arange(size)
    moved = ranges(offsets(sizes)[order], sizes[order])
    edges = Edges(number[head[moved]], number[left[moved]], number[right[moved]], cycles, size)
    return Packed(edges, forest.outcomes, number[forest.roots].astype(np.int64))


@kernel
def _heights(edges: Edges, height: Ints) -> None:
    """`height[head] = 1 + max over its edges of max(height[left], height[right])`."""
    for e in range(len(edges.head)):
        below = max(height[edges.left[e]], height[edges.right[e]])
        height[edges.head[e]] = max(height[edges.head[e]], below + 1)
