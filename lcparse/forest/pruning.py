"""Packed forests with fewer edges."""

import numpy as np

from lcparse.arrays import Bools, Floats, Indices, Ints, log
from lcparse.forest.edges import ONE
from lcparse.forest.packed import Packed, logs, pack


def keeping(forest: Packed, kept: Bools) -> Packed:
    """The forest of some edges. What then derives nothing is dropped."""
    for _ in range(2):
        forest = forest.repacked(kept, forest.roots)
        score = forest.best_edges(np.ones(len(forest.outcomes)))[0]
        kept = score[forest.edges.left] + score[forest.edges.right] == 0
        if kept.all():
            break
    return forest


def likely(forest: Packed, weights: Floats, least: float) -> Packed:
    """The edges whose posterior is above `least`. Each node keeps its best, so no root is lost."""
    inside, (head, left, right, _, size) = forest.inside(weights), forest.edges
    below = logs(inside, np.arange(size))
    with np.errstate(invalid="ignore"):  # a node of probability zero has no share to give
        above = log(forest.outside(inside, np.ones(len(forest))) * inside.value) - below
        kept = above[head] + below[left] + below[right] > np.log(least)
    best = forest.best_edges(weights)[1]
    kept[best[best >= 0]] = True
    return keeping(forest, kept)


def pack_without_pass_through(
    head: Indices, left: Indices, right: Indices, outcome: Ints, roots: Ints
) -> Packed:
    """As `pack`, but a node whose only edge is `child · ONE` is replaced by that child."""
    only_edge = (np.bincount(head, minlength=len(outcome)) == 1)[head]
    passing = only_edge & (np.minimum(left, right) == ONE)
    replacement = np.arange(len(outcome), dtype=np.uint32)
    replacement[head[passing]] = np.maximum(left[passing], right[passing])
    # Each round doubles the length of the chains that have been followed to their ends. A loop of
    # such nodes has no end, but it derives nothing, and all its nodes are left without edges.
    for _ in range(len(outcome).bit_length()):
        if np.array_equal(further := replacement[replacement], replacement):
            break
        replacement = further
    head, left, right = head[~passing], replacement[left[~passing]], replacement[right[~passing]]
    return pack(head, left, right, outcome, replacement[roots])
