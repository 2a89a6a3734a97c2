"""Packed forests in an order that suits regular models, such as chains and networks.

Nodes go by their height, and then by their number of edges. No sum then waits for the one before
it, and the processor foresees where each sum ends.
"""

import numpy as np

from lcparse.arrays import Ints, offsets, ranges
from lcparse.forest.edges import Edges
from lcparse.forest.packed import Packed
from lcparse.jit import kernel


def levelled(forest: Packed) -> Packed:
    """The same forest, in that order unless it has cycles."""
    head, left, right, cycles, size = forest.edges
    if len(cycles) or not len(head):
        return forest
    height, sizes = np.zeros(size, np.int64), np.bincount(head, minlength=size)
    _heights(forest.edges, height)
    order = np.argsort(height * (sizes.max() + 1) + sizes, kind="stable")
    number = np.empty(size, np.uint32)
    number[order] = np.arange(size)
    e = ranges(offsets(sizes)[order], sizes[order])
    edges = Edges(number[head[e]], number[left[e]], number[right[e]], cycles, size)
    return Packed(edges, forest.outcomes, number[forest.roots].astype(np.int64))


@kernel
def _heights(edges: Edges, height: Ints) -> None:
    """`height[head] = 1 + max(height[left], height[right])`, over its edges."""
    for e in range(len(edges.head)):
        below = max(height[edges.left[e]], height[edges.right[e]])
        height[edges.head[e]] = max(height[edges.head[e]], below + 1)
