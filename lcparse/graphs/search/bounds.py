"""Kernels that bound what each state can derive, so that hopeless goals are never made.

The last row of `bound` and of `limit` is a draft, in which one state's bounds are worked out.
"""

from lcparse.arrays import Ints
from lcparse.graphs.search.states import EDGE, FORGET, JOIN, SUM, States
from lcparse.graphs.search.store import NONE, label_bit
from lcparse.jit import int64, kernel, part

_UNBOUNDED = 1 << 29
# An upper bound above this becomes `_UNBOUNDED`, so that recursive rules reach a fixed point. It
# is a rule of thumb. Any value gives the same forests: a higher one prunes more, in more rounds.
_MAX_FINITE = 24


@part
def _saturated(most: int) -> int:
    return int64(most) if most <= _MAX_FINITE else _UNBOUNDED


@part
def _nodes_in(mask: int, places: Ints) -> int:
    """The boundary nodes whose places are in `mask`."""
    result = 0
    for i in range(len(places)):
        if places[i] != NONE and mask >> places[i] & 1:
            result |= 1 << i
    return result


@part
def _draft_join_side(states: States, child: int, places: Ints) -> None:
    """Add the bounds of one side of a JOIN to the draft."""
    draft, bound, used_places = states.bound[-1], states.bound[child], 0
    draft.live &= bound.live
    draft.least = min(draft.least + bound.least, _UNBOUNDED)
    draft.most = _saturated(draft.most + bound.most)
    draft.pieces = _saturated(draft.pieces + bound.pieces)
    draft.always &= _nodes_in(bound.always, places) if bound.pieces else -1
    for i in range(len(places)):
        if places[i] != NONE:
            limit, child_limit = states.limit[-1, i], states.limit[child, places[i]]
            limit.least = min(limit.least + child_limit.least, _UNBOUNDED)
            limit.most = _saturated(limit.most + child_limit.most)
            limit.labels |= child_limit.labels
            limit.near |= _nodes_in(child_limit.near, places)
            limit.linked |= _nodes_in(child_limit.linked, places)
            if used_places >> places[i] & 1:  # a copy of a node has copies of its edges
                draft.most = _UNBOUNDED
            used_places |= 1 << places[i]


@part
def _draft_forget(states: States, child: int, rank: int) -> None:
    """Draft the bounds of a FORGET from its child's, in which node `rank` is on the boundary."""
    draft, bound, all_nodes = states.bound[-1], states.bound[child], (1 << rank) - 1
    connects_all = bound.always >> rank & 1  # if all pieces meet that node, they become one
    draft.live, draft.always = bound.live, 0
    draft.least, draft.most = bound.least + 1, _saturated(bound.most + 1)
    draft.pieces = 1 if connects_all else _saturated(bound.pieces + 1)
    for i in range(rank):
        states.limit[-1, i] = states.limit[child, i]
        limit = states.limit[-1, i]
        limit.linked |= states.limit[child, rank].linked if limit.linked >> rank & 1 else 0
        limit.linked &= all_nodes
        limit.near &= all_nodes
        draft.always |= 1 << i if connects_all and limit.least else 0


@part
def _draft(states: States, number: int) -> None:
    """Draft the bounds of any state but a SUM, from those that its children have so far."""
    state, draft = states.state[number], states.bound[-1]
    rank, edge = state.rank, state.op == EDGE
    draft.live, draft.always = 1, (1 << rank) - 1
    draft.least = draft.most = draft.pieces = edge
    for i in range(rank):
        limit = states.limit[-1, i]
        limit.least = limit.most = edge
        limit.linked = draft.always if edge else 0
        limit.near = limit.linked & ~(1 << i)  # copies of one node need not be neighbours
        limit.labels = label_bit(state.left, states.places[state.first + i]) if edge else 0
    if state.op == FORGET:
        _draft_forget(states, state.left, rank)
    for side in range(2 if state.op == JOIN else 0):
        at = state.end if side else state.first
        _draft_join_side(states, state.right if side else state.left, states.places[at : at + rank])


@part
def _loosen(states: States, number: int, source: int) -> bool:
    """Loosen a state's bounds to cover those of `source`, and tell whether they changed."""
    bound, source_bound = states.bound[number], states.bound[source]
    if not source_bound.live:
        return False
    changed = not bound.live
    if changed:
        states.bound[number] = source_bound
        for i in range(states.state[number].rank):
            states.limit[number, i] = states.limit[source, i]
    before = bound.least, bound.most, bound.pieces, bound.always
    bound.least, bound.most = (
        min(bound.least, source_bound.least),
        max(bound.most, source_bound.most),
    )
    bound.pieces, bound.always = (
        max(bound.pieces, source_bound.pieces),
        bound.always & source_bound.always,
    )
    changed |= before != (bound.least, bound.most, bound.pieces, bound.always)
    for i in range(states.state[number].rank):
        limit, source_limit = states.limit[number, i], states.limit[source, i]
        limit_before = limit.least, limit.most, limit.near, limit.linked, limit.labels
        limit.least, limit.most = (
            min(limit.least, source_limit.least),
            max(limit.most, source_limit.most),
        )
        limit.near &= source_limit.near
        limit.linked |= source_limit.linked
        limit.labels |= source_limit.labels
        changed |= limit_before != (limit.least, limit.most, limit.near, limit.linked, limit.labels)
    return changed


@kernel
def find_bounds(states: States) -> None:
    """Fill in `bound` and `limit`, which start as zeros, with the least fixed point of

    bounds(EMPTY)  = no vertex and no piece
    bounds(EDGE)   = one vertex and one piece, with degree 1 at each boundary node
    bounds(SUM)    = the tightest that cover the bounds of all its live choices
    bounds(FORGET) = bounds(left), with one more internal vertex
    bounds(JOIN)   = bounds(left) + bounds(right), boundary node by boundary node
    """
    changed = True
    while changed:
        changed = False
        for number in range(len(states.state)):
            state = states.state[number]
            if state.op != SUM:
                _draft(states, number)
            for choice in range(state.end - state.first if state.op == SUM else 1):
                source = (
                    states.choices[state.first + choice].state
                    if state.op == SUM
                    else len(states.state)
                )
                changed |= _loosen(states, number, source)
