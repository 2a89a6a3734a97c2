"""Packed forests with fewer edges."""

import numpy as np

from lcparse.arrays import Bools, Floats, log
from lcparse.forest.packed import Packed, logs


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
