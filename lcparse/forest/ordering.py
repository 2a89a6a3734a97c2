"""Kernels that put a graph's nodes, and a forest's edges, in topological order."""

import numpy as np

from lcparse.arrays import Indices, Ints
from lcparse.forest.edges import LEAVES
from lcparse.jit import allocating_kernel, int64


@allocating_kernel
def components(at: Ints, children: Indices, roots: Ints) -> tuple[Ints, Ints]:
    """The nodes that `roots` reach, children first, by Tarjan's algorithm.

    Node `v` has the children `children[at[v]:at[v + 1]]`. The result is `(order, bounds)`, and
    strongly connected component `c` is `order[bounds[c]:bounds[c + 1]]`.
    """
    size = len(at) - 1
    done = size + 1
    # Tarjan's low-link: 0 until a node is seen, then the lowest position on `stack` that it reaches
    # (counting from 1), and `done` once its component is complete. `path` and `resume` stand in for
    # recursion: they hold the nodes of the depth-first search, and the next child of each.
    low = np.zeros(size, np.int64)
    stack, order = np.empty(size, np.int64), np.empty(size, np.int64)
    path, resume = np.empty(size, np.int64), np.empty(size, np.int64)
    bounds = np.zeros(size + 1, np.int64)
    height = ordered = count = 0
    for root in roots:
        if low[root]:
            continue
        depth, path[0], resume[0] = 0, root, at[root]
        stack[0], low[root], height = root, 1, 1
        while depth >= 0:
            node, cursor = path[depth], resume[depth]
            while cursor < at[node + 1] and low[children[cursor]]:
                low[node] = min(low[node], low[children[cursor]])
                cursor += 1
            if cursor < at[node + 1]:
                child = int64(children[cursor])
                resume[depth] = cursor
                depth += 1
                path[depth], resume[depth], stack[height] = child, at[child], child
                height += 1
                low[child] = height
                continue
            depth -= 1
            first = low[node] - 1
            if stack[first] == node:
                for member in range(first, height):
                    order[ordered], low[stack[member]] = stack[member], done
                    ordered += 1
                height = first
                count += 1
                bounds[count] = ordered
    return order[:ordered], bounds[: count + 1]


@allocating_kernel
def children_by_head(
    head: Indices, left: Indices, right: Indices, size: int
) -> tuple[Ints, Indices]:
    """Group edges by head with a stable counting sort, as `(at, children)` for `components`.

    Each edge contributes its left child and then its right one.
    """
    at = np.zeros(size + 2, np.int64)
    for node in head:
        at[node + 2] += 2
    for node in range(size):
        at[node + 2] += at[node + 1]
    children = np.empty(2 * len(head), np.uint32)
    for e in range(len(head)):
        index = at[head[e] + 1]
        children[index], children[index + 1] = left[e], right[e]
        at[head[e] + 1] = index + 2
    return at[:-1], children


@allocating_kernel
def renumber(
    at: Ints, children: Indices, outcome: Ints, order: Ints, bounds: Ints
) -> tuple[Indices, Ints, Ints, Ints]:
    """Number the nodes of `order` as in `Edges`: the constants, the leaves, then the inner nodes.

    A node that is no leaf and has no edges becomes `ZERO`.
    The result is the edges as three rows, the cycles, the leaves' outcomes and each node's number.
    """
    number = np.zeros(len(outcome), np.int64)
    number[1] = 1
    outcomes = np.empty(len(order), np.int64)
    leaves = total = 0
    for node in order:
        total += (at[node + 1] - at[node]) // 2
        if outcome[node] >= 0:
            number[node], outcomes[leaves] = LEAVES + leaves, outcome[node]
            leaves += 1
    size = LEAVES + leaves
    for node in order:
        if at[node + 1] > at[node]:
            number[node] = size
            size += 1
    rows = np.empty((3, total), np.uint32)
    cycles = np.empty(2 * len(bounds), np.int64)
    e = count = 0
    for c in range(len(bounds) - 1):
        first, cyclic = e, bounds[c + 1] - bounds[c] > 1
        for member in range(bounds[c], bounds[c + 1]):
            node = order[member]
            for index in range(at[node], at[node + 1], 2):
                left, right = children[index], children[index + 1]
                rows[0, e], rows[1, e], rows[2, e] = number[node], number[left], number[right]
                cyclic |= left == node or right == node
                e += 1
        if cyclic:
            cycles[count], cycles[count + 1] = first, e
            count += 2
    return rows, cycles[:count], outcomes[:leaves], number
