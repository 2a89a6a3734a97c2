"""The left-corner relation, closed under chains."""

import numpy as np

from lcparse.arrays import Floats, Ints, group, ranges
from lcparse.forest.ordering import components


def close_corners(goals: Ints, size: int, lhs: Ints, corner: Ints, probs: Floats | None) -> Floats:
    """The rows for `goals` of the left-corner closure `R = (I − P)⁻¹` (Stolcke 1995).

    `P[A, B]` is the total probability of the rules `A → B …`. Rule `r` has the left side `lhs[r]`
    and the left corner `corner[r]`, among `size` symbols. With no `probs`, an entry is 1 where `R`
    would be positive. `R` is solved for one strongly connected component at a time, from the goals
    down.
    """
    closure = np.zeros((size, len(goals)))
    closure[goals, range(len(goals))] = 1
    at, order = group(lhs, size)
    symbols, bounds = components(at, corner[order].astype(np.uint32), goals)
    sizes = np.diff(at)
    for c in np.flatnonzero(sizes[symbols[bounds[:-1]]])[::-1]:
        members = np.sort(symbols[bounds[c] : bounds[c + 1]])
        rules = order[ranges(at[members], sizes[members])]
        below = np.union1d(members, corner[rules])
        within = below.searchsorted(members)
        step = np.zeros((len(below), len(members)))
        entries = below.searchsorted(corner[rules]), members.searchsorted(lhs[rules])
        if probs is None:
            closure[below] = np.maximum(closure[below], closure[members].max(axis=0))
            continue
        np.add.at(step, entries, probs[rules])
        closed = np.linalg.solve(np.eye(len(members)) - step[within], closure[members])
        closure[below] += step @ np.maximum(closed, 0)
    return np.ascontiguousarray(closure.T)
