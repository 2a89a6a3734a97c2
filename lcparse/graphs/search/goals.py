"""Kernels that expand goals from the top down, and write the edges of the forest.

With `H` a region up to isomorphism, and each sum over distinct terms:

    SUM(H)  = Σ_choices weight · state(H)
    OPEN(H) = Σ_{H' = H with an inner node put on the boundary} left(H')
    JOIN(H) = Σ_{H = L + R, as multisets of pieces} left(L) · right(R)
"""

from typing import NamedTuple

from lcparse.arrays import Ints
from lcparse.forest.edges import ONE, ZERO
from lcparse.graphs.search.pieces import components, moved_piece, span
from lcparse.graphs.search.regions import add_part, cut_region, stored_region
from lcparse.graphs.search.states import EDGE, EMPTY, OPEN, SUM, States
from lcparse.graphs.search.tables import (
    GOALS,
    NODE,
    NONE,
    Records,
    Tables,
    bits,
    mix,
    require,
    spend,
)
from lcparse.jit import int64, kernel, part


class Inputs(NamedTuple):
    """Graphs, laid out as pieces are. Graph `i` has the vertices from `at[i]` to `at[i + 1]`."""

    vertex: Records
    arc: Records
    at: Ints
    ranks: Ints
    starts: Ints  # the state that should derive each


@part
def _fits(t: Tables, g: States, s: int, region: int) -> bool:
    """Whether a region is within a state's bounds. For EMPTY and EDGE that decides the goal."""
    entry, bound = t.region[region], g.bound[s]
    if not (bound.live and bound.least <= entry.size <= bound.most):
        return False
    for i in range(entry.rank):
        side, limit = t.side[entry.side + i], g.limit[s, i]
        if side.labels & ~limit.labels or not limit.least <= side.degree <= limit.most:
            return False
    state = g.state[s]
    if state.op != EDGE:
        return bool(entry.pieces <= bound.pieces)
    edge = t.vertex[t.piece[t.part[entry.first].piece].first + entry.rank]
    same: bool = edge.kind == state.left
    for a in range(edge.first, edge.end):
        same &= t.arc[a].port == g.places[state.first + t.arc[a].to]
    return same


@part
def _goal(t: Tables, g: States, s: int, region: int) -> int:
    """The forest's node for a goal that fits. A new one waits its turn to be expanded."""
    if g.state[s].op == EMPTY or g.state[s].op == EDGE:
        return ONE
    slot = mix((int64(s) << 32) + region) & (t.chains.shape[1] - 1)
    goal = int64(t.chains[GOALS, slot])
    while goal and (t.goal[goal].state != s or t.goal[goal].region != region):
        goal = int64(t.goal[goal].next)
    if not goal:
        goal = t.used[0].goals
        require(goal < len(t.goal))
        t.goal[goal].state, t.goal[goal].region = s, region
        t.goal[goal].next, t.chains[GOALS, slot] = t.chains[GOALS, slot], goal
        t.used[0].goals += 1
    return g.first_goal + goal


@part
def _edge(t: Tables, head: int, left: int, right: int) -> None:
    e = t.used[0].edges
    require(e < t.edges.shape[1])
    spend(t.used, 8)
    t.edges[0, e], t.edges[1, e], t.edges[2, e] = head, left, right
    t.used[0].edges += 1


@part
def _deposit(local: int, mask: int) -> int:
    """The bits of `mask` that the bits of `local` pick, counting from the lowest."""
    result, rest, picks = 0, int64(mask), int64(local)
    while picks and rest:
        result |= rest & -rest if picks & 1 else 0
        rest, picks = rest & (rest - 1), picks >> 1
    return result


@part
def _tied(t: Tables, source: Records, rank: int, node: int) -> int:
    """The boundary nodes of a piece that still share a piece with another once `node` is cut."""
    if source[node].tied == NONE:
        source[node].tied = 0
        spend(t.used, 2 * len(source) if rank > 1 else 0)
        for c in range(components(source, t.arc, t.cut, rank, node) if rank > 1 else 0):
            mask = t.cut[c].mask & ~(1 << rank)
            source[node].tied |= mask if bits(mask) > 1 else 0
    return int64(source[node].tied)


@part
def _opened(t: Tables, region: int, p: int, node: int) -> int:
    """The region with a node of one copy of its part `p` as a new, last boundary node."""
    entry, chosen = t.region[region], t.part[p]
    source, mask = t.vertex[span(t, chosen.piece)], chosen.mask | 1 << entry.rank
    if source[node].opened == NONE:
        source[node].opened = cut_region(t, source, int64(t.piece[chosen.piece].rank), node)
    inner, end = t.region[source[node].opened], t.used[0].parts
    for q in range(entry.first, entry.end):
        one = t.part[q]
        end = add_part(t, end, int64(one.piece), int64(one.mask), one.count - (q == p))
    for one in t.part[inner.first : inner.end]:
        end = add_part(t, end, int64(one.piece), _deposit(one.mask, mask), int64(one.count))
    return stored_region(t, end, entry.rank + 1)


@part
def _expand_open(t: Tables, g: States, head: int, child: int, region: int) -> None:
    entry = t.region[region]
    rank, limit = entry.rank, g.limit[child, entry.rank]
    near, apart = limit.near & ~(1 << rank), 0  # `apart` share no piece with another old node
    for i in range(rank):
        apart |= 0 if g.limit[child, i].linked & ~(1 << rank | 1 << i) else 1 << i
    to_cut = 0
    for one in t.part[entry.first : entry.end]:
        to_cut += one.count if one.mask & apart and bits(one.mask) > 1 else 0
    for p in range(entry.first, entry.end):
        mask, own = t.part[p].mask, int64(t.piece[t.part[p].piece].rank)
        must_cut = mask & apart != 0 and own > 1
        if near & ~mask or to_cut > must_cut:
            continue
        source = t.vertex[span(t, t.part[p].piece)]
        spend(t.used, len(source) // 2)
        for v in range(own, len(source)):
            node = source[v]
            if node.kind != NODE or node.labels & ~limit.labels:
                continue
            if near & ~_deposit(node.near, mask):
                continue
            if not limit.least <= node.end - node.first <= limit.most:
                continue
            if must_cut and _deposit(_tied(t, source, own, v), mask) & apart:
                continue
            opened = _opened(t, region, p, v)
            if t.region[opened].seen != head and _fits(t, g, child, opened):
                t.region[opened].seen = head  # nodes of one orbit give one region, and one term
                _edge(t, head, _goal(t, g, child, opened), int64(ONE))


@part
def _handed(t: Tables, g: States, p: int, child: int, at: int, rank: int) -> tuple[int, int]:
    """The piece and mask of part `p` as one side of a JOIN sees them, or NONE if it cannot."""
    one, places, bound = t.part[p], g.places[at : at + rank], g.bound[child]
    piece = t.piece[one.piece]
    v, target, in_order = piece.first, int64(0), True
    for i in range(rank):
        if one.mask >> i & 1:
            if places[i] == NONE:
                return NONE, 0
            node, limit = t.vertex[v], g.limit[child, places[i]]
            if node.labels & ~limit.labels or node.end - node.first > limit.most:
                return NONE, 0
            in_order &= target >> places[i] == 0
            target |= 1 << places[i]
            v += 1
    for i in range(rank):
        if places[i] != NONE and target >> places[i] & 1 and not one.mask >> i & 1:
            return NONE, 0
    if bound.always & ~target or not bound.pieces:
        return NONE, 0
    if in_order:
        return (int64(one.piece) if piece.size - piece.rank <= bound.most else NONE), target
    if piece.moved_by != at or piece.moved_mask != one.mask:
        piece.moved = moved_piece(t, one.piece, one.mask, places, target)
        piece.moved_by, piece.moved_mask = at, one.mask
    return int64(piece.moved), target


@part
def _shared_out(t: Tables, g: States, head: int, s: int, parts: Records) -> None:
    """Add the edge for the split in `share.take`, if both sides fit."""
    state, left, right = g.state[s], int64(0), int64(0)
    for side in range(2):
        child, end = int64(state.right if side else state.left), t.used[0].parts
        for p in range(len(parts)):
            share = t.share[p]
            piece, mask = (share.right, share.right_mask) if side else (share.left, share.left_mask)
            count = parts[p].count - share.take if side else share.take
            end = add_part(t, end, int64(piece), int64(mask), int64(count))
        left, right = right, stored_region(t, end, int64(g.state[child].rank))
        if not _fits(t, g, child, right):
            return
    _edge(t, head, _goal(t, g, int64(state.left), left), _goal(t, g, int64(state.right), right))


@part
def _expand_join(t: Tables, g: States, head: int, s: int, region: int) -> None:
    state, entry, share = g.state[s], t.region[region], t.share
    parts = t.part[entry.first : entry.end]
    spend(t.used, 4 * len(parts))
    for p in range(len(parts)):
        for side in range(2):
            child, at = (state.right, state.end) if side else (state.left, state.first)
            share[p].left, share[p].left_mask = share[p].right, share[p].right_mask
            share[p].right, share[p].right_mask = _handed(
                t, g, entry.first + p, child, at, state.rank
            )
        if share[p].left == NONE and share[p].right == NONE:
            return
    # An odometer over how many copies of each part go left, within both sides' numbers of pieces.
    most_left, most_right = g.bound[state.left].pieces, g.bound[state.right].pieces
    p = passed = 0
    share[0].before, fresh = 0, True
    while p >= 0:
        spend(t.used, 1)
        if p == len(parts):
            _shared_out(t, g, head, s, parts)
        else:
            own, count = share[p], parts[p].count
            least = max(count if own.right == NONE else 0, passed + count - own.before - most_right)
            own.take = least if fresh else own.take + 1
            if own.take <= min(0 if own.left == NONE else count, most_left - own.before):
                share[p + 1].before = own.before + own.take
                p, passed, fresh = p + 1, passed + count, True
                continue
        p, fresh = p - 1, False
        passed -= parts[p].count if p >= 0 else 0


@part
def _load(t: Tables, inputs: Inputs, i: int) -> int:
    """The region of an input graph."""
    used, given = t.used[0], inputs.vertex[inputs.at[i] : inputs.at[i + 1]]
    first, end = (given[0].first, given[len(given) - 1].end) if len(given) else (0, 0)
    require(used.vertices + len(given) <= len(t.vertex) and used.arcs + end - first <= len(t.arc))
    source = t.vertex[used.vertices : used.vertices + len(given)]
    for v in range(len(given)):
        source[v] = given[v]
        source[v].first += used.arcs - first
        source[v].end += used.arcs - first
    for a in range(first, end):
        t.arc[used.arcs + a - first] = inputs.arc[a]
    used.vertices += len(given)
    used.arcs += end - first
    return cut_region(t, source, inputs.ranks[i], int64(NONE))


@kernel
def search(t: Tables, g: States, inputs: Inputs, first: int, roots: Ints) -> None:
    """Give graphs from `first` on their `roots`, until they end or `Exhausted` is raised.

    The first `used.whole_edges` edges are all that the graphs with a root need.
    """
    used, goal = t.used[0], 1
    for i in range(first, len(roots)):
        region, start = _load(t, inputs, i), inputs.starts[i]
        root = _goal(t, g, start, region) if _fits(t, g, start, region) else ZERO
        while goal < used.goals:
            s, region = int64(t.goal[goal].state), int64(t.goal[goal].region)
            state, head = g.state[s], g.first_goal + goal
            if state.op == SUM:
                spend(t.used, state.end - state.first)
                for choice in g.choices[state.first : state.end]:
                    child = int64(choice.state)
                    if _fits(t, g, child, region):
                        _edge(t, head, int64(choice.weight), _goal(t, g, child, region))
            elif state.op == OPEN:
                _expand_open(t, g, head, int64(state.left), region)
            else:
                _expand_join(t, g, head, s, region)
            goal += 1
        roots[i], used.whole_edges = root, used.edges
