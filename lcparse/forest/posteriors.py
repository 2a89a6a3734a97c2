"""One pass over the posteriors of a forest's edges, for learning a model's structure.

It samples a derivation of each observation, from which new rules can be proposed. It also estimates
how much log-likelihood each outcome is worth, so that useless rules can be removed.
"""

import math
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints
from lcparse.forest.edges import Edges
from lcparse.forest.packed import Packed
from lcparse.forest.sweeps import Inside, edge_scale
from lcparse.jit import kernel

_MAX_POSTERIOR = 1 - 1e-12  # keeps the loss of an indispensable outcome finite, at about 27
_SMALL_POSTERIOR = 1e-3  # below this, the loss is p² / 2 to within 0.1%, which saves a logarithm


class Survey(NamedTuple):
    chosen: Ints  # for each node, an edge drawn with its share of the node's inside value, or -1
    losses: Floats  # for each outcome, the log-likelihood that the data would lose without it


@kernel
def _survey(
    edges: Edges,
    inside: Inside,
    outside: Floats,
    weighted_outside: Floats,
    uniforms: Floats,
    result: Survey,
) -> None:
    """`loss[leaf] = Σ times · (−log(1 − p) − p)` over its edges, whose posteriors are `p`.

    An edge has `p = outside[head] · inside[left] · inside[right]`. Without the leaf, the data lose
    `−log(1 − p)`, and regain about `p` as the switch gives the mass to its other outcomes.
    `outside` counts each observation once, and `weighted_outside` as many `times` as it was seen.

    Each node also chooses the edge at which the running total of its edges' shares passes its own
    number in `uniforms`. That is one sample for all the observations, in linear time.
    """
    for e in range(len(edges.head)):
        head, left, right = edges.head[e], edges.left[e], edges.right[e]
        value = inside.value[left] * inside.value[right]
        if value == 0 or outside[head] == 0:
            continue
        value *= edge_scale(edges, inside.power, e)
        if uniforms[head] >= 0:
            result.chosen[head] = e
            uniforms[head] -= value / inside.value[head]
        p = min(value * outside[head], _MAX_POSTERIOR)
        for child in (left, right):
            if child < len(result.losses):
                loss = p * p / 2 if p < _SMALL_POSTERIOR else -math.log1p(-p) - p
                result.losses[child] += loss * weighted_outside[head] / outside[head]


def survey(forest: Packed, weights: Floats, times: Floats, random: np.random.Generator) -> Survey:
    """Sample a forest with no cycles, and estimate what each outcome adds to the likelihood."""
    inside, size = forest.inside(weights), forest.edges.size
    outside, weighted_outside = (
        forest.outside(inside, each) for each in (np.ones(len(times)), times)
    )
    result = Survey(np.full(size, -1), np.zeros(forest.leaves.stop))
    _survey(forest.edges, inside, outside, weighted_outside, random.random(size), result)
    return result._replace(losses=result.losses[forest.leaves])


def follow(forest: Packed, chosen: Ints) -> tuple[Ints, Ints]:
    """`(at, outcomes)`: observation `i` has `outcomes[at[i]:at[i + 1]]` under the chosen edges."""
    at, leaves = forest.follow(chosen)
    return at, forest.outcomes[leaves]
