"""The left-corner relation, closed under chains."""

import numpy as np

from lcparse.arrays import Floats, Ints, group, ranges
from lcparse.forest.ordering import components


def close_corners(goals: Ints, size: int, lhs: Ints, corner: Ints, probs: Floats | None) -> Floats:
    """The rows for `goals` of `R = (I − P)⁻¹`, where each rule adds its probability to `P[A, B]`.

    With no `probs`, an entry is 1 where `R` would be positive. `R` is solved for one strongly
    connected component at a time, from the goals down.
    """
    reach = np.zeros((size, len(goals)))
    reach[goals, range(len(goals))] = 1
    at, order = group(lhs, size)
    symbols, bounds = components(at, corner[order].astype(np.uint32), goals)
    sizes = np.diff(at)
    for c in np.flatnonzero(sizes[symbols[bounds[:-1]]])[::-1]:
        members = np.sort(symbols[bounds[c] : bounds[c + 1]])
        own = order[ranges(at[members], sizes[members])]
        below = np.union1d(members, corner[own])
        within = below.searchsorted(members)
        step = np.zeros((len(below), len(members)))
        places = below.searchsorted(corner[own]), members.searchsorted(lhs[own])
        if probs is None:
            reach[below] = np.maximum(reach[below], reach[members].max(axis=0))
            continue
        np.add.at(step, places, probs[own])
        closed = np.linalg.solve(np.eye(len(members)) - step[within], reach[members])
        reach[below] += step @ np.maximum(closed, 0)
    return np.ascontiguousarray(reach.T)
