"""Kernels that put subgraphs together from pieces, and store each once."""

from lcparse.forest.hashing import first_entry, next_entry, put
from lcparse.graphs.search.pieces import components, stored_piece
from lcparse.graphs.search.store import (
    NONE,
    SUBGRAPHS,
    Records,
    Store,
    mix,
    require,
    spend,
    table_key,
)
from lcparse.jit import int64, kernel, part


@part
def add_part(store: Store, end: int, piece: int, mask: int, count: int) -> int:
    """Add copies of a piece to the subgraph that is being built, and return its new `end`.

    Its parts lie after the stored ones, up to `end`. They are kept sorted, so that equal multisets
    are equal arrays.
    """
    if count == 0:
        return end
    parts, index, key = store.part, end, (int64(piece) << 32) + mask
    while (
        index > store.used[0].parts
        and (parts[index - 1].piece << 32) + parts[index - 1].mask >= key
    ):
        index -= 1
    if index < end and parts[index].piece == piece and parts[index].mask == mask:
        parts[index].count += count
        return end
    require(end < len(parts))
    spend(store.used, 2 + end - index)
    for later in range(end, index, -1):
        parts[later] = parts[later - 1]
    parts[index].piece, parts[index].mask, parts[index].count = piece, mask, count
    return end + 1


@part
def _describe(store: Store, subgraph: Records) -> None:
    """Total the sizes of a new subgraph's pieces, and what meets each boundary node."""
    entry = subgraph[0]
    sides = store.side[entry.side : entry.side + entry.rank]
    entry.size = entry.pieces = entry.seen = 0
    for side in sides:
        side.degree = side.labels = 0
    for member in store.part[entry.first : entry.end]:
        piece = store.piece[member.piece]
        entry.size += member.count * (piece.size - piece.rank)
        entry.pieces += member.count
        v = piece.first
        for i in range(entry.rank):
            if member.mask >> i & 1:
                sides[i].degree += member.count * (store.vertex[v].end - store.vertex[v].first)
                sides[i].labels |= store.vertex[v].labels
                v += 1


@kernel
def stored_subgraph(store: Store, end: int, rank: int) -> int:
    """The number of the subgraph that `add_part` has built. It is stored if it is new."""
    used = store.used[0]
    new, hash_ = store.part[used.parts : end], mix(rank)
    spend(store.used, 8)
    for member in new:
        hash_ = mix(mix(hash_ + member.piece) + (member.count << 32) + member.mask)
    key = table_key(SUBGRAPHS, hash_)
    candidate = first_entry(store.table, key)
    while candidate:
        subgraph = int64(store.table.entries[candidate].value)
        old = store.subgraph[subgraph]
        same = old.rank == rank and old.end - old.first == len(new)
        for p in range(len(new) if same else 0):
            member, old_member = new[p], store.part[old.first + p]
            same &= (
                member.piece == old_member.piece
                and member.mask == old_member.mask
                and member.count == old_member.count
            )
        if same:
            return subgraph
        candidate = next_entry(store.table, candidate)
    require(used.subgraphs < len(store.subgraph) and used.sides + rank <= len(store.side))
    subgraph, entry = used.subgraphs, store.subgraph[used.subgraphs]
    entry.first, entry.end, entry.rank, entry.side = used.parts, end, rank, used.sides
    put(store.table, key, subgraph)
    _describe(store, store.subgraph[subgraph:])
    used.subgraphs += 1
    used.sides += rank
    used.parts = end
    return int64(subgraph)


@kernel
def cut_into_pieces(store: Store, source: Records, rank: int, node: int) -> int:
    """Store a graph whose boundary is its first `rank` vertices, and then `node` unless NONE.

    The result is the number of the subgraph: the multiset of the pieces that `components` finds.
    """
    cut, first, end, new_rank = store.cut, int64(0), store.used[0].parts, rank + (node != NONE)
    for component in range(components(source, store.arc, cut, rank, node)):
        piece_rank = int64(0)
        for i in range(new_rank):
            cut[i if i < rank else node].local = piece_rank
            piece_rank += cut[component].mask >> i & 1
        piece = stored_piece(store, source, first, int64(cut[component].end), piece_rank)
        end = add_part(store, end, piece, int64(cut[component].mask), int64(1))
        first = int64(cut[component].end)
    return stored_subgraph(store, end, new_rank)
