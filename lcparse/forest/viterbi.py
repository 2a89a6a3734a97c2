"""The Viterbi algorithm on a packed forest. Scores are log-probabilities."""

import numpy as np

from lcparse.arrays import Floats, Ints
from lcparse.forest.edges import LEAVES, Edges
from lcparse.jit import allocating_kernel, int64, kernel, part


@part
def _relax(edges: Edges, score: Floats, best: Ints, first: int, end: int) -> bool:
    """`score[head] = max(score[left] + score[right])`. Of equal edges the first wins.

    It covers the edges from `first` to `end`, and returns whether any score rose.
    """
    changed = False
    for e in range(first, end):
        total = score[edges.left[e]] + score[edges.right[e]]
        if total > score[edges.head[e]]:
            score[edges.head[e]], best[edges.head[e]] = total, e
            changed = True
    return changed


@kernel
def sweep_best(edges: Edges, score: Floats, best: Ints) -> None:
    """`score[head] = max over its edges of score[left] + score[right]`, given the leaves' scores.

    `best` gets each node's best edge, its back-pointer. The edges of a cycle are relaxed until
    nothing changes, as in the Bellman-Ford algorithm.
    """
    done = int64(0)
    for c in range(len(edges.cycles)):
        first, end = edges.cycles[c, 0], edges.cycles[c, 1]
        _relax(edges, score, best, done, first)
        for _ in range(end - first):  # a best derivation goes round no cycle
            if not _relax(edges, score, best, first, end):
                break
        done = end
    _relax(edges, score, best, done, len(edges.head))


@allocating_kernel
def follow(edges: Edges, best: Ints, roots: Ints, inner: int, leaves: Ints) -> Ints:
    """Follow the back-pointers from each root, and write the leaves that are met, left first.

    Nodes from `inner` on are not leaves. Root `r` has `leaves[result[r]:result[r + 1]]`. Whatever
    does not fit in `leaves` is only counted, so a first call with an empty array gives the size.
    """
    at = np.zeros(len(roots) + 1, np.int64)
    stack = np.empty(edges.size + 1, np.int64)
    written = 0
    for r in range(len(roots)):
        stack[0], depth = roots[r], 1
        while depth:
            depth -= 1
            node = stack[depth]
            if best[node] >= 0:
                stack[depth], stack[depth + 1] = edges.right[best[node]], edges.left[best[node]]
                depth += 2
            elif LEAVES <= node < inner:
                if written < len(leaves):
                    leaves[written] = node - LEAVES
                written += 1
        at[r + 1] = written
    return at
