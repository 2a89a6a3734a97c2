"""Kernels that bound what each state can derive, so that hopeless goals are never made."""

from lcparse.arrays import Ints
from lcparse.graphs.search.states import EDGE, JOIN, OPEN, SUM, States
from lcparse.graphs.search.tables import NONE, label_bit
from lcparse.jit import int64, kernel, part

_MANY = 1 << 29
_FEW = 24  # an upper bound past this becomes `_MANY`, so that recursion reaches a fixed point


@part
def _widened(most: int) -> int:
    return int64(most) if most <= _FEW else _MANY


@part
def _spread(mask: int, places: Ints) -> int:
    """The boundary nodes whose places are in `mask`."""
    result = 0
    for i in range(len(places)):
        if places[i] != NONE and mask >> places[i] & 1:
            result |= 1 << i
    return result


@part
def _add(g: States, child: int, places: Ints) -> None:
    """Add one side of a JOIN to the draft, which is the last row."""
    draft, bound, seen = g.bound[-1], g.bound[child], 0
    draft.live &= bound.live
    draft.least = min(draft.least + bound.least, _MANY)
    draft.most = _widened(draft.most + bound.most)
    draft.pieces = _widened(draft.pieces + bound.pieces)
    draft.always &= _spread(bound.always, places) if bound.pieces else -1
    for i in range(len(places)):
        if places[i] != NONE:
            ours, theirs = g.limit[-1, i], g.limit[child, places[i]]
            ours.least = min(ours.least + theirs.least, _MANY)
            ours.most = _widened(ours.most + theirs.most)
            ours.labels |= theirs.labels
            ours.near |= _spread(theirs.near, places)
            ours.linked |= _spread(theirs.linked, places)
            if seen >> places[i] & 1:  # a copy of a node has copies of its edges
                draft.most = _MANY
            seen |= 1 << places[i]


@part
def _open(g: States, child: int, rank: int) -> None:
    draft, bound, every = g.bound[-1], g.bound[child], (1 << rank) - 1
    whole = bound.always >> rank & 1  # then the new inner node ties all pieces into one
    draft.live, draft.always = bound.live, 0
    draft.least, draft.most = bound.least + 1, _widened(bound.most + 1)
    draft.pieces = 1 if whole else _widened(bound.pieces + 1)
    for i in range(rank):
        g.limit[-1, i] = g.limit[child, i]
        ours = g.limit[-1, i]
        ours.linked |= g.limit[child, rank].linked if ours.linked >> rank & 1 else 0
        ours.linked &= every
        ours.near &= every
        draft.always |= 1 << i if whole and ours.least else 0


@part
def _draft(g: States, s: int) -> None:
    state, draft = g.state[s], g.bound[-1]
    rank, edge = state.rank, state.op == EDGE
    draft.live, draft.always = 1, (1 << rank) - 1
    draft.least = draft.most = draft.pieces = edge
    for i in range(rank):
        ours = g.limit[-1, i]
        ours.least = ours.most = edge
        ours.linked = draft.always if edge else 0
        ours.near = ours.linked & ~(1 << i)  # not itself, since its copies need not be joined
        ours.labels = label_bit(state.left, g.places[state.first + i]) if edge else 0
    if state.op == OPEN:
        _open(g, state.left, rank)
    for side in range(2 if state.op == JOIN else 0):
        at = state.end if side else state.first
        _add(g, state.right if side else state.left, g.places[at : at + rank])


@part
def _admit(g: States, s: int, source: int) -> bool:
    """Loosen a state's bounds to cover those of `source`, and tell whether they changed."""
    ours, theirs = g.bound[s], g.bound[source]
    if not theirs.live:
        return False
    changed = not ours.live
    if changed:
        g.bound[s] = theirs
        for i in range(g.state[s].rank):
            g.limit[s, i] = g.limit[source, i]
    before = ours.least, ours.most, ours.pieces, ours.always
    ours.least, ours.most = min(ours.least, theirs.least), max(ours.most, theirs.most)
    ours.pieces, ours.always = max(ours.pieces, theirs.pieces), ours.always & theirs.always
    changed |= before != (ours.least, ours.most, ours.pieces, ours.always)
    for i in range(g.state[s].rank):
        one, two = g.limit[s, i], g.limit[source, i]
        was = one.least, one.most, one.near, one.linked, one.labels
        one.least, one.most = min(one.least, two.least), max(one.most, two.most)
        one.near &= two.near
        one.linked |= two.linked
        one.labels |= two.labels
        changed |= was != (one.least, one.most, one.near, one.linked, one.labels)
    return changed


@kernel
def find_bounds(g: States) -> None:
    """Fill in `bound` and `limit`, which start as zeros, with their least fixed point."""
    changed = True
    while changed:
        changed = False
        for s in range(len(g.state)):
            state = g.state[s]
            if state.op != SUM:
                _draft(g, s)
            for c in range(state.end - state.first if state.op == SUM else 1):
                source = g.choices[state.first + c].state if state.op == SUM else len(g.state)
                changed |= _admit(g, s, source)
