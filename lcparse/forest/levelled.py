"""Packed forests in an order that suits regular models, such as chains and networks.

Nodes go by their height, and then by their number of edges. No sum then waits for the one before
it, and the processor foresees where each sum ends.
"""

import numpy as np

from lcparse.arrays import Floats, Ints, offsets, ranges
from lcparse.forest.edges import LEAVES, ONE, ZERO, Edges
from lcparse.forest.interface import Expectation
from lcparse.forest.packed import LEAST, MOST, Packed
from lcparse.jit import allocating_kernel, kernel


class Levelled(Packed):
    """It has edges and no cycles. Counts take one kernel call, so threads seldom meet."""

    def expect(self, weights: Floats, times: Floats) -> Expectation:
        found = Expectation(np.empty(len(self)), np.empty(len(weights)))
        if _expect(self.edges, self.roots, weights, times, *found):
            return found
        return super().expect(weights, times)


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
    return Levelled(edges, forest.outcomes, number[forest.roots].astype(np.int64))


@kernel
def _heights(edges: Edges, height: Ints) -> None:
    """`height[head] = 1 + max(height[left], height[right])`, over its edges."""
    for e in range(len(edges.head)):
        below = max(height[edges.left[e]], height[edges.right[e]])
        height[edges.head[e]] = max(height[edges.head[e]], below + 1)


@allocating_kernel
def _expect(
    edges: Edges, roots: Ints, weights: Floats, times: Floats, log_probs: Floats, counts: Floats
) -> bool:
    """The sweeps of `sweeps`, in plain doubles. The result says whether those sufficed."""
    head, left, right = edges.head, edges.left, edges.right
    value = np.empty(edges.size)
    value[ZERO], value[ONE] = 0, 1
    for leaf in range(len(weights)):
        value[LEAVES + leaf] = weights[leaf]
    node, total = head[0], 0.0
    for e in range(len(head)):
        if head[e] != node:
            value[node] = total
            node, total = head[e], 0.0
        total += value[left[e]] * value[right[e]]
    value[node] = total
    outside = np.zeros(edges.size)
    for r, root in enumerate(roots):
        if root != ZERO:
            if not LEAST < value[root] < MOST:
                return False
            outside[root] += times[r] / value[root]
        log_probs[r] = np.log(value[root])
    for back in range(len(head)):
        last = np.uint64(len(head) - 1 - back)
        a, b, above = left[last], right[last], outside[head[last]]
        to_a, to_b = above * value[b], above * value[a]
        outside[a] += to_a
        outside[b] += to_b
    for leaf in range(len(weights)):
        counts[leaf] = outside[LEAVES + leaf] * weights[leaf]
    return True
