"""Packed forests with fewer edges."""

import numpy as np

from lcparse.arrays import Bools, Floats, Indices, Ints, log
from lcparse.forest.edges import ONE
from lcparse.forest.packed import Packed, log_inside, pack


def keep_edges(forest: Packed, kept: Bools) -> Packed:
    """The forest of the `kept` edges, without the nodes that then derive nothing."""
    for _ in range(2):  # the second round drops the edges that the first left with a dead child
        forest = forest.repacked(kept, forest.roots)
        score = forest.best_edges(np.ones(len(forest.outcomes)))[0]
        kept = score[forest.edges.left] + score[forest.edges.right] == 0
        if kept.all():
            break
    return forest


def prune_by_posterior(forest: Packed, weights: Floats, threshold: float) -> Packed:
    """Keep the edges whose posterior, `outside[head] · inside[left] · inside[right]`, is high.

    Each node also keeps its best edge, so no observation loses all its derivations.
    """
    inside, (head, left, right, _, size) = forest.inside(weights), forest.edges
    log_in = log_inside(inside, np.arange(size))
    with np.errstate(invalid="ignore"):  # a node of probability zero has no share to give
        log_out = log(forest.outside(inside, np.ones(len(forest))) * inside.value) - log_in
        kept = log_out[head] + log_in[left] + log_in[right] > np.log(threshold)
    best = forest.best_edges(weights)[1]
    kept[best[best >= 0]] = True
    return keep_edges(forest, kept)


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
