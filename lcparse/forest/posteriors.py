"""What the posterior of each edge tells: a sample, and what the data would lose with an outcome."""

import math
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints
from lcparse.forest.edges import Edges
from lcparse.forest.packed import Packed
from lcparse.forest.sweeps import Inside, _scale
from lcparse.jit import kernel


class Survey(NamedTuple):
    chosen: Ints  # for each node, an edge drawn with its share of the node's inside value, or -1
    losses: Floats  # for each outcome


@kernel
def _survey(
    edges: Edges, inside: Inside, once: Floats, often: Floats, dice: Floats, found: Survey
) -> None:
    """`loss[leaf] = Σ times · (−log(1 − p) − p)` over its edges, whose posteriors are `p`."""
    for e in range(len(edges.head)):
        head, left, right = edges.head[e], edges.left[e], edges.right[e]
        value = inside.value[left] * inside.value[right]
        if value == 0 or once[head] == 0:
            continue
        value *= _scale(edges, inside.power, e)
        if dice[head] >= 0:
            found.chosen[head] = e
            dice[head] -= value / inside.value[head]
        p = min(value * once[head], 1 - 1e-12)
        for child in (left, right):
            if child < len(found.losses):
                loss = p * p / 2 if p < 1e-3 else -math.log1p(-p) - p
                found.losses[child] += loss * often[head] / once[head]


def survey(forest: Packed, weights: Floats, times: Floats, random: np.random.Generator) -> Survey:
    """Sample a forest with no cycles, and estimate the log-likelihood that each outcome is worth.

    Without an outcome, each of its uses is lost, and its switch gives its mass to the others.
    """
    inside, size = forest.inside(weights), forest.edges.size
    once, often = (forest.outside(inside, each) for each in (np.ones(len(times)), times))
    found = Survey(np.full(size, -1), np.zeros(forest.leaves.stop))
    _survey(forest.edges, inside, once, often, random.random(size), found)
    return found._replace(losses=found.losses[forest.leaves])


def follow(forest: Packed, chosen: Ints) -> tuple[Ints, Ints]:
    """`(at, outcomes)`: observation `i` has `outcomes[at[i]:at[i + 1]]` under the chosen edges."""
    at, leaves = forest.follow(chosen)
    return at, forest.outcomes[leaves]
