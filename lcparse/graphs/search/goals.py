"""Kernels that expand goals from the top down, and write the edges of the forest.

With `H` a subgraph up to isomorphism, and each sum over distinct terms:

    SUM(H)    = Σ_choices weight · state(H)
    FORGET(H) = Σ_{H' = H with an internal node put on the boundary} left(H')
    JOIN(H)   = Σ_{H = L + R, as multisets of pieces} left(L) · right(R)
"""

from typing import NamedTuple

from lcparse.arrays import Ints
from lcparse.forest.edges import ONE, ZERO
from lcparse.forest.hashing import ABSENT, get, put
from lcparse.forest.workspace import EDGES, add_edge, overflowed
from lcparse.graphs.search.pieces import components, renumbered_piece, vertices_of
from lcparse.graphs.search.states import EDGE, EMPTY, FORGET, SUM, States
from lcparse.graphs.search.store import (
    GOALS,
    NODE,
    NONE,
    Records,
    Store,
    bit_count,
    require,
    spend,
    table_key,
)
from lcparse.graphs.search.subgraphs import add_part, cut_into_pieces, stored_subgraph
from lcparse.jit import int64, kernel, part


class IncidenceGraphs(NamedTuple):
    """Graphs, laid out as pieces are. Graph `i` has the vertices from `at[i]` to `at[i + 1]`."""

    vertex: Records
    arc: Records
    at: Ints
    ranks: Ints
    starts: Ints  # the state that should derive each


@part
def _fits(store: Store, states: States, number: int, subgraph: int) -> bool:
    """Whether a subgraph is within a state's bounds. That settles an EMPTY or an EDGE."""
    entry, bound = store.subgraph[subgraph], states.bound[number]
    if not (bound.live and bound.least <= entry.size <= bound.most):
        return False
    for i in range(entry.rank):
        side, limit = store.side[entry.side + i], states.limit[number, i]
        if side.labels & ~limit.labels or not limit.least <= side.degree <= limit.most:
            return False
    state = states.state[number]
    if state.op != EDGE:
        return bool(entry.pieces <= bound.pieces)
    edge = store.vertex[store.piece[store.part[entry.first].piece].first + entry.rank]
    same: bool = edge.kind == state.left
    for a in range(edge.first, edge.end):
        same &= store.arc[a].port == states.places[state.first + store.arc[a].to]
    return same


@part
def _goal_node(store: Store, states: States, number: int, subgraph: int) -> int:
    """The forest's node for a goal that fits. A new goal is queued, to be expanded later."""
    if states.state[number].op == EMPTY or states.state[number].op == EDGE:
        return ONE
    key = table_key(GOALS, (int64(number) << 32) + subgraph)
    goal = get(store.table, key)
    if goal == ABSENT:
        goal = store.used[0].goals
        require(goal < len(store.goal))
        store.goal[goal].state, store.goal[goal].subgraph = number, subgraph
        put(store.table, key, goal)
        store.used[0].goals += 1
    return states.first_goal + goal


@part
def _add_edge(store: Store, head: int, left: int, right: int) -> None:
    """Add `left · right` to the node `head` of the forest."""
    add_edge(store.edges, store.usage, head, left, right)
    require(not overflowed(store.usage))
    spend(store.used, 8)


@part
def _deposit(local: int, mask: int) -> int:
    """Scatter the low bits of `local` to the set bits of `mask`: from a piece to its subgraph."""
    result, rest, picks = 0, int64(mask), int64(local)
    while picks and rest:
        result |= rest & -rest if picks & 1 else 0
        rest, picks = rest & (rest - 1), picks >> 1
    return result


@part
def _still_linked(store: Store, source: Records, rank: int, node: int) -> int:
    """The boundary nodes of a piece that still share a piece with another once `node` is cut."""
    if source[node].tied == NONE:
        source[node].tied = 0
        if rank <= 1:
            return 0
        spend(store.used, 2 * len(source))
        for component in range(components(source, store.arc, store.cut, rank, node)):
            mask = store.cut[component].mask & ~(1 << rank)
            source[node].tied |= mask if bit_count(mask) > 1 else 0
    return int64(source[node].tied)


@part
def _with_boundary_node(store: Store, subgraph: int, index: int, node: int) -> int:
    """The subgraph in which a node of one copy of part `index` is a new, last boundary node."""
    entry, chosen = store.subgraph[subgraph], store.part[index]
    source, mask = store.vertex[vertices_of(store, chosen.piece)], chosen.mask | 1 << entry.rank
    if source[node].opened == NONE:
        rank = int64(store.piece[chosen.piece].rank)
        source[node].opened = cut_into_pieces(store, source, rank, node)
    inner, end = store.subgraph[source[node].opened], store.used[0].parts
    for other in range(entry.first, entry.end):
        member = store.part[other]
        end = add_part(
            store, end, int64(member.piece), int64(member.mask), member.count - (other == index)
        )
    for member in store.part[inner.first : inner.end]:
        end = add_part(
            store, end, int64(member.piece), _deposit(member.mask, mask), int64(member.count)
        )
    return stored_subgraph(store, end, entry.rank + 1)


@part
def _expand_forget(store: Store, states: States, head: int, child: int, subgraph: int) -> None:
    """`FORGET(H) = Σ child(H')`, over the distinct `H'` with one more node on the boundary."""
    entry = store.subgraph[subgraph]
    # The child wants the new node next to the nodes `near`, and each node of `apart` in no piece
    # with another of the old boundary. Only the one piece that is cut here can make that true.
    rank, limit = entry.rank, states.limit[child, entry.rank]
    near, apart = limit.near & ~(1 << rank), 0
    for i in range(rank):
        apart |= 0 if states.limit[child, i].linked & ~(1 << rank | 1 << i) else 1 << i
    to_cut = 0
    for member in store.part[entry.first : entry.end]:
        to_cut += member.count if member.mask & apart and bit_count(member.mask) > 1 else 0
    for index in range(entry.first, entry.end):
        mask, piece_rank = store.part[index].mask, int64(store.piece[store.part[index].piece].rank)
        must_cut = mask & apart != 0 and piece_rank > 1
        if near & ~mask or to_cut > must_cut:
            continue
        source = store.vertex[vertices_of(store, store.part[index].piece)]
        spend(store.used, len(source) // 2)
        for v in range(piece_rank, len(source)):
            node = source[v]
            if node.kind != NODE or node.labels & ~limit.labels:
                continue
            if near & ~_deposit(node.near, mask):
                continue
            if not limit.least <= node.end - node.first <= limit.most:
                continue
            if must_cut and _deposit(_still_linked(store, source, piece_rank, v), mask) & apart:
                continue
            opened = _with_boundary_node(store, subgraph, index, v)
            if store.subgraph[opened].seen != head and _fits(store, states, child, opened):
                # Nodes of one orbit give the same subgraph, which must make only one term.
                store.subgraph[opened].seen = head
                _add_edge(store, head, _goal_node(store, states, child, opened), int64(ONE))


@part
def _as_seen_by(
    store: Store, states: States, index: int, child: int, first_place: int, rank: int
) -> tuple[int, int]:
    """The piece and the mask of part `index` in the numbering of one side of a JOIN.

    The piece is NONE if that side cannot derive it.
    """
    member, bound = store.part[index], states.bound[child]
    places = states.places[first_place : first_place + rank]
    piece = store.piece[member.piece]
    v, target, in_order = piece.first, int64(0), True
    for i in range(rank):
        if member.mask >> i & 1:
            if places[i] == NONE:
                return NONE, 0
            node, limit = store.vertex[v], states.limit[child, places[i]]
            if node.labels & ~limit.labels or node.end - node.first > limit.most:
                return NONE, 0
            in_order &= target >> places[i] == 0
            target |= 1 << places[i]
            v += 1
    for i in range(rank):
        if places[i] != NONE and target >> places[i] & 1 and not member.mask >> i & 1:
            return NONE, 0
    if bound.always & ~target or not bound.pieces:
        return NONE, 0
    if in_order:
        return (int64(member.piece) if piece.size - piece.rank <= bound.most else NONE), target
    if piece.moved_by != first_place or piece.moved_mask != member.mask:
        piece.moved = renumbered_piece(store, member.piece, member.mask, places, target)
        piece.moved_by, piece.moved_mask = first_place, member.mask
    return int64(piece.moved), target


@part
def _add_split(store: Store, states: States, head: int, number: int, parts: Records) -> None:
    """Add `left(L) · right(R)` for the split in `split.taken`, if both sides fit."""
    state, left, right = states.state[number], int64(0), int64(0)
    for side in range(2):
        child, end = int64(state.right if side else state.left), store.used[0].parts
        for index in range(len(parts)):
            split = store.split[index]
            piece, mask = (split.right, split.right_mask) if side else (split.left, split.left_mask)
            count = parts[index].count - split.taken if side else split.taken
            end = add_part(store, end, int64(piece), int64(mask), int64(count))
        left, right = right, stored_subgraph(store, end, int64(states.state[child].rank))
        if not _fits(store, states, child, right):
            return
    left_goal = _goal_node(store, states, int64(state.left), left)
    _add_edge(store, head, left_goal, _goal_node(store, states, int64(state.right), right))


@part
def _expand_join(store: Store, states: States, head: int, number: int, subgraph: int) -> None:
    """`JOIN(H) = Σ left(L) · right(R)`, over the splits of the multiset `H` into `L` and `R`."""
    state, entry, split = states.state[number], store.subgraph[subgraph], store.split
    parts = store.part[entry.first : entry.end]
    spend(store.used, 4 * len(parts))
    for index in range(len(parts)):
        for side in range(2):
            child, first_place = (state.right, state.end) if side else (state.left, state.first)
            split[index].left, split[index].left_mask = split[index].right, split[index].right_mask
            split[index].right, split[index].right_mask = _as_seen_by(
                store, states, entry.first + index, child, first_place, state.rank
            )
        if split[index].left == NONE and split[index].right == NONE:
            return
    # Enumerate how many copies of each part are `taken` by the left side, by backtracking. Of the
    # `passed` copies in earlier parts, `before` went left. Neither side may get too many pieces.
    most_left, most_right = states.bound[state.left].pieces, states.bound[state.right].pieces
    index = passed = 0
    split[0].before, fresh = 0, True
    while index >= 0:
        spend(store.used, 1)
        if index == len(parts):
            _add_split(store, states, head, number, parts)
        else:
            current, count = split[index], parts[index].count
            least = count if current.right == NONE else 0
            least = max(least, passed + count - current.before - most_right)
            most = min(0 if current.left == NONE else count, most_left - current.before)
            current.taken = least if fresh else current.taken + 1
            if current.taken <= most:
                split[index + 1].before = current.before + current.taken
                index, passed, fresh = index + 1, passed + count, True
                continue
        index, fresh = index - 1, False
        passed -= parts[index].count if index >= 0 else 0


@part
def _load(store: Store, inputs: IncidenceGraphs, graph: int) -> int:
    """Copy an input graph into the store, and return its subgraph."""
    used, given = store.used[0], inputs.vertex[inputs.at[graph] : inputs.at[graph + 1]]
    first, end = (given[0].first, given[len(given) - 1].end) if len(given) else (0, 0)
    require(used.vertices + len(given) <= len(store.vertex))
    require(used.arcs + end - first <= len(store.arc))
    source = store.vertex[used.vertices : used.vertices + len(given)]
    for v in range(len(given)):
        source[v] = given[v]
        source[v].first += used.arcs - first
        source[v].end += used.arcs - first
    for a in range(first, end):
        store.arc[used.arcs + a - first] = inputs.arc[a]
    used.vertices += len(given)
    used.arcs += end - first
    return cut_into_pieces(store, source, inputs.ranks[graph], int64(NONE))


@kernel
def search(store: Store, states: States, inputs: IncidenceGraphs, first: int, roots: Ints) -> None:
    """Build the forest of the graphs from `first` on, until they end or `Exhausted` is raised.

    Goals are expanded in the order in which they are made, by the recurrence at the top of this
    file, and `roots[i]` becomes the node of `start(graph i)`. The graphs that have a root need
    only the first `used.finished_edges` edges.
    """
    used, goal = store.used[0], 1
    for graph in range(first, len(roots)):
        subgraph, start = _load(store, inputs, graph), inputs.starts[graph]
        fits = _fits(store, states, start, subgraph)
        root = _goal_node(store, states, start, subgraph) if fits else ZERO
        while goal < used.goals:
            number, subgraph = int64(store.goal[goal].state), int64(store.goal[goal].subgraph)
            state, head = states.state[number], states.first_goal + goal
            if state.op == SUM:
                spend(store.used, state.end - state.first)
                for choice in states.choices[state.first : state.end]:
                    child = int64(choice.state)
                    if _fits(store, states, child, subgraph):
                        node = _goal_node(store, states, child, subgraph)
                        _add_edge(store, head, int64(choice.weight), node)
            elif state.op == FORGET:
                _expand_forget(store, states, head, int64(state.left), subgraph)
            else:
                _expand_join(store, states, head, number, subgraph)
            goal += 1
        roots[graph], used.finished_edges = root, store.usage[EDGES].used
