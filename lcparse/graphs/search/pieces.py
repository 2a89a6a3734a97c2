"""Kernels that cut pieces up and renumber their boundaries, and store each result once."""

from lcparse.arrays import Ints
from lcparse.forest.hashing import first_entry, next_entry, put
from lcparse.graphs.search.isomorphism import isomorphic, refine_colours
from lcparse.graphs.search.store import (
    NONE,
    PIECES,
    Records,
    Store,
    label_bit,
    require,
    spend,
    table_key,
)
from lcparse.jit import int64, kernel, part


@part
def vertices_of(store: Store, piece: int) -> slice:
    """Where a piece's vertices are in the store."""
    return slice(store.piece[piece].first, store.piece[piece].first + store.piece[piece].size)


@part
def _copy(store: Store, source: Records, first: int, end: int, rank: int) -> int:
    """Write `cut.order[first:end]` past the stored pieces, behind `rank` boundary nodes.

    The boundary nodes of `source` have their new numbers in `cut.local`. The result is its size.
    """
    used, cut, arc, size = store.used[0], store.cut, store.arc, rank + end - first
    arcs = 0
    for index in range(first, end):
        cut[cut[index].order].local = rank + index - first
        arcs += source[cut[index].order].end - source[cut[index].order].first
    require(used.vertices + size <= len(store.vertex) and used.arcs + 2 * arcs <= len(arc))
    spend(store.used, 16 + 3 * (size + arcs))
    new = store.vertex[used.vertices : used.vertices + size]
    for v in range(rank):
        new[v].kind = new[v].end = 0
    for index in range(first, end):
        for a in range(source[cut[index].order].first, source[cut[index].order].end):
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
    """Fill in `labels` and `near` for the nodes of a new piece."""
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
def stored_piece(store: Store, source: Records, first: int, end: int, rank: int) -> int:
    """The number of the piece made of `cut.order[first:end]` and `rank` boundary nodes.

    The piece is written after the stored ones and hashed by its colours. It is kept only if no
    piece with that hash is isomorphic to it.
    """
    used = store.used[0]
    new = store.vertex[used.vertices : used.vertices + _copy(store, source, first, end, rank)]
    hash_ = refine_colours(new, store.arc, store.match[0], rank, int64(0))
    for v in range(len(new)):
        new[v].colour = store.match[0, v].colour
    key = table_key(PIECES, hash_)
    candidate = first_entry(store.table, key)
    while candidate:
        piece = int64(store.table.entries[candidate].value)
        same = store.piece[piece].size == len(new) and store.piece[piece].rank == rank
        if same and isomorphic(
            new, store.vertex[vertices_of(store, piece)], store.arc, store.match, rank, store.used
        ):
            return piece
        candidate = next_entry(store.table, candidate)
    require(used.pieces < len(store.piece))
    _describe(new, store.arc, rank)
    piece, entry = used.pieces, store.piece[used.pieces]
    entry.first, entry.size, entry.rank, entry.moved_by = used.vertices, len(new), rank, NONE
    put(store.table, key, piece)
    used.pieces += 1
    used.vertices += len(new)
    used.arcs = new[len(new) - 1].end
    return int64(piece)


@kernel
def components(source: Records, arc: Records, cut: Records, rank: int, node: int) -> int:
    """Find the pieces that are left when the boundary nodes and `node`, unless NONE, are cut.

    This is a breadth-first search for connected components, and the result is their number. Piece
    `c` has the vertices of `cut.order` from the last piece's end up to `cut[c].end`. Its
    `cut[c].mask` has a bit for each boundary node that it meets, and bit `rank` stands for `node`.
    """
    for v in range(len(source)):
        cut[v].local = NONE
    count = reached = 0
    for start in range(rank, len(source)):
        if start == node or cut[start].local != NONE:
            continue
        cut[start].local, cut[reached].order, cursor, mask = 0, start, reached, 0
        reached += 1
        while cursor < reached:
            for a in range(source[cut[cursor].order].first, source[cut[cursor].order].end):
                to = arc[a].to
                if to < rank or to == node:
                    mask |= 1 << min(to, rank)
                elif cut[to].local == NONE:
                    cut[to].local, cut[reached].order = 0, to
                    reached += 1
            cursor += 1
        cut[count].end, cut[count].mask = reached, mask
        count += 1
    return count


@part
def _same_neighbours(source: Records, arc: Records, cut: Records, kept: int, twin: int) -> bool:
    """Whether two boundary nodes of a simple graph have the same neighbours."""
    if source[kept].end - source[kept].first != source[twin].end - source[twin].first:
        return False
    same = True
    for side in range(2):
        node = twin if side else kept
        for a in range(source[node].first, source[node].end):
            edge = source[arc[a].to]
            other = arc[edge.first].to + arc[edge.end - 1].to - node
            same &= edge.end - edge.first == 2 and (side == 0 or cut[other].mask == twin)
            if same:
                cut[other].mask = twin
    return same


@part
def renumbered_piece(store: Store, piece: int, mask: int, places: Ints, target: int) -> int:
    """The piece after boundary node `i` of its subgraph becomes `places[i]`, or NONE.

    `mask` and `target` are the nodes that it meets before and after. Nodes that go to one place
    must have the same neighbours, and only the first keeps its edges.
    """
    source, cut, rank = store.vertex[vertices_of(store, piece)], store.cut, store.piece[piece].rank
    spend(store.used, len(source))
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
                    if not _same_neighbours(source, store.arc, cut, kept, v):
                        return NONE
                    cut[v].local = NONE
                    for a in range(source[v].first, source[v].end):
                        cut[store.arc[a].to].local = NONE
            new_rank += cut[v].local != NONE
            v += 1
    end = int64(0)
    for v in range(rank, len(source)):
        if cut[v].local != NONE:
            cut[end].order = v
            end += 1
    return stored_piece(store, source, int64(0), end, new_rank)
