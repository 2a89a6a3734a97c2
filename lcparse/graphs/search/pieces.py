"""Kernels that cut pieces up and renumber their boundaries, and store each result once."""

from lcparse.arrays import Ints
from lcparse.graphs.search.isomorphism import isomorphic, paint
from lcparse.graphs.search.tables import (
    NONE,
    PIECES,
    Records,
    Tables,
    label_bit,
    require,
    spend,
)
from lcparse.jit import int64, kernel, part


@part
def span(t: Tables, piece: int) -> slice:
    """Where a piece's vertices are."""
    return slice(t.piece[piece].first, t.piece[piece].first + t.piece[piece].size)


@part
def _copy(t: Tables, source: Records, first: int, end: int, rank: int) -> int:
    """Write `cut.order[first:end]` past the stored pieces, behind `rank` boundary nodes.

    The boundary nodes of `source` have their new numbers in `cut.local`. The result is its size.
    """
    used, cut, arc, size = t.used[0], t.cut, t.arc, rank + end - first
    arcs = 0
    for place in range(first, end):
        cut[cut[place].order].local = rank + place - first
        arcs += source[cut[place].order].end - source[cut[place].order].first
    require(used.vertices + size <= len(t.vertex) and used.arcs + 2 * arcs <= len(arc))
    spend(t.used, 16 + 3 * (size + arcs))
    new = t.vertex[used.vertices : used.vertices + size]
    for v in range(rank):
        new[v].kind = new[v].end = 0
    for place in range(first, end):
        for a in range(source[cut[place].order].first, source[cut[place].order].end):
            if 0 <= cut[arc[a].to].local < rank:
                new[cut[arc[a].to].local].end += 1
    at = used.arcs
    for v in range(rank):
        new[v].first, new[v].end, at = at, at, at + new[v].end
    for v in range(rank, size):
        old = source[cut[first + v - rank].order]
        new[v].kind, new[v].first = old.kind, at
        for a in range(old.first, old.end):
            to = cut[arc[a].to].local
            if to != NONE:
                arc[at].to, arc[at].port = to, arc[a].port
                at += 1
                if to < rank:
                    arc[new[to].end].to, arc[new[to].end].port = v, arc[a].port
                    new[to].end += 1
        new[v].end = at
    return size


@part
def _describe(new: Records, arc: Records, rank: int) -> None:
    """Fill in what the search asks about the nodes of a new piece."""
    for v in range(len(new)):
        new[v].labels, new[v].near, new[v].opened, new[v].tied = 0, 0, NONE, NONE
    for edge in new:
        if edge.kind:
            near = 0
            for a in range(edge.first, edge.end):
                near |= 1 << arc[a].to if arc[a].to < rank else 0
            for a in range(edge.first, edge.end):
                new[arc[a].to].labels |= label_bit(edge.kind, arc[a].port)
                new[arc[a].to].near |= near


@kernel
def stored_piece(t: Tables, source: Records, first: int, end: int, rank: int) -> int:
    """The number of the piece that is isomorphic to the one that `_copy` makes."""
    used = t.used[0]
    new = t.vertex[used.vertices : used.vertices + _copy(t, source, first, end, rank)]
    code = paint(new, t.arc, t.match[0], rank, int64(0))
    for v in range(len(new)):
        new[v].colour = t.match[0, v].colour
    slot = code & (t.chains.shape[1] - 1)
    piece = int64(t.chains[PIECES, slot])
    while piece:
        old = t.piece[piece]
        alike = old.hash == code and old.size == len(new) and old.rank == rank
        if alike and isomorphic(new, t.vertex[span(t, piece)], t.arc, t.match, rank, t.used):
            return piece
        piece = int64(old.next)
    require(used.pieces < len(t.piece))
    _describe(new, t.arc, rank)
    piece, entry = used.pieces, t.piece[used.pieces]
    entry.first, entry.size, entry.rank, entry.hash = used.vertices, len(new), rank, code
    entry.moved_by, entry.next, t.chains[PIECES, slot] = NONE, t.chains[PIECES, slot], piece
    used.pieces += 1
    used.vertices += len(new)
    used.arcs = new[len(new) - 1].end
    return int64(piece)


@kernel
def components(source: Records, arc: Records, cut: Records, rank: int, node: int) -> int:
    """Cut at the boundary and at `node`, if it is not NONE, and count the pieces.

    Piece `c` is `cut.order` up to `cut[c].end`. Bit `rank` of its `cut[c].mask` stands for `node`.
    """
    for v in range(len(source)):
        cut[v].local = NONE
    found = reached = 0
    for start in range(rank, len(source)):
        if start == node or cut[start].local != NONE:
            continue
        cut[start].local, cut[reached].order, turn, mask = 0, start, reached, 0
        reached += 1
        while turn < reached:
            for a in range(source[cut[turn].order].first, source[cut[turn].order].end):
                to = arc[a].to
                if to < rank or to == node:
                    mask |= 1 << min(to, rank)
                elif cut[to].local == NONE:
                    cut[to].local, cut[reached].order = 0, to
                    reached += 1
            turn += 1
        cut[found].end, cut[found].mask = reached, mask
        found += 1
    return found


@part
def _twins(source: Records, arc: Records, cut: Records, kept: int, twin: int) -> bool:
    """Whether two boundary nodes of a simple graph have the same neighbours."""
    if source[kept].end - source[kept].first != source[twin].end - source[twin].first:
        return False
    alike = True
    for turn in range(2):
        node = twin if turn else kept
        for a in range(source[node].first, source[node].end):
            edge = source[arc[a].to]
            other = arc[edge.first].to + arc[edge.end - 1].to - node
            alike &= edge.end - edge.first == 2 and (turn == 0 or cut[other].mask == twin)
            if alike:
                cut[other].mask = twin
    return alike


@part
def moved_piece(t: Tables, piece: int, mask: int, places: Ints, target: int) -> int:
    """The piece after boundary node `i` of its region becomes `places[i]`, or NONE.

    `mask` and `target` are the nodes that it meets before and after. Nodes that go to one place
    must have the same neighbours, and only the first keeps its edges.
    """
    source, cut, rank = t.vertex[span(t, piece)], t.cut, t.piece[piece].rank
    spend(t.used, len(source))
    for v in range(len(source)):
        cut[v].local, cut[v].mask = 0, NONE
    v = new_rank = int64(0)
    for i in range(len(places)):
        if mask >> i & 1:
            local = 0
            for below in range(places[i]):
                local += target >> below & 1
            cut[v].local = local
            for kept in range(v):
                if cut[kept].local == local:
                    if not _twins(source, t.arc, cut, kept, v):
                        return NONE
                    cut[v].local = NONE
                    for a in range(source[v].first, source[v].end):
                        cut[t.arc[a].to].local = NONE
            new_rank += cut[v].local != NONE
            v += 1
    end = int64(0)
    for v in range(rank, len(source)):
        if cut[v].local != NONE:
            cut[end].order = v
            end += 1
    return stored_piece(t, source, int64(0), end, new_rank)
