"""Kernels that put regions together from pieces, and store each once."""

from lcparse.graphs.search.pieces import components, stored_piece
from lcparse.graphs.search.tables import NONE, REGIONS, Records, Tables, mix, require, spend
from lcparse.jit import int64, kernel, part


@part
def add_part(t: Tables, end: int, piece: int, mask: int, count: int) -> int:
    """Add to the sorted parts that lie past the stored ones, up to `end`. Return their new end."""
    if count == 0:
        return end
    parts, place, key = t.part, end, (int64(piece) << 32) + mask
    while place > t.used[0].parts and (parts[place - 1].piece << 32) + parts[place - 1].mask >= key:
        place -= 1
    if place < end and parts[place].piece == piece and parts[place].mask == mask:
        parts[place].count += count
        return end
    require(end < len(parts))
    spend(t.used, 2 + end - place)
    for later in range(end, place, -1):
        parts[later] = parts[later - 1]
    parts[place].piece, parts[place].mask, parts[place].count = piece, mask, count
    return end + 1


@part
def _describe(t: Tables, region: Records) -> None:
    """Total the sizes of a new region's pieces, and what meets each boundary node."""
    entry = region[0]
    sides = t.side[entry.side : entry.side + entry.rank]
    entry.size = entry.pieces = entry.seen = 0
    for side in sides:
        side.degree = side.labels = 0
    for one in t.part[entry.first : entry.end]:
        piece = t.piece[one.piece]
        entry.size += one.count * (piece.size - piece.rank)
        entry.pieces += one.count
        v = piece.first
        for i in range(entry.rank):
            if one.mask >> i & 1:
                sides[i].degree += one.count * (t.vertex[v].end - t.vertex[v].first)
                sides[i].labels |= t.vertex[v].labels
                v += 1


@kernel
def stored_region(t: Tables, end: int, rank: int) -> int:
    """The number of the region that has the parts which `add_part` has gathered."""
    used = t.used[0]
    new, code = t.part[used.parts : end], mix(rank)
    spend(t.used, 8)
    for one in new:
        code = mix(mix(code + one.piece) + (one.count << 32) + one.mask)
    slot = code & (t.chains.shape[1] - 1)
    region = int64(t.chains[REGIONS, slot])
    while region:
        old = t.region[region]
        same = old.hash == code and old.rank == rank and old.end - old.first == len(new)
        for p in range(len(new) if same else 0):
            one, two = new[p], t.part[old.first + p]
            same &= one.piece == two.piece and one.mask == two.mask and one.count == two.count
        if same:
            return region
        region = int64(old.next)
    require(used.regions < len(t.region) and used.sides + rank <= len(t.side))
    region, entry = used.regions, t.region[used.regions]
    entry.first, entry.end, entry.rank, entry.side = used.parts, end, rank, used.sides
    entry.hash, entry.next, t.chains[REGIONS, slot] = code, t.chains[REGIONS, slot], region
    _describe(t, t.region[region:])
    used.regions += 1
    used.sides += rank
    used.parts = end
    return int64(region)


@kernel
def cut_region(t: Tables, source: Records, rank: int, node: int) -> int:
    """The region of a graph whose boundary is its first `rank` vertices, then `node` if any."""
    cut, first, end, whole = t.cut, int64(0), t.used[0].parts, rank + (node != NONE)
    for c in range(components(source, t.arc, cut, rank, node)):
        met = int64(0)
        for i in range(whole):
            cut[i if i < rank else node].local = met
            met += cut[c].mask >> i & 1
        piece = stored_piece(t, source, first, int64(cut[c].end), met)
        end, first = add_part(t, end, piece, int64(cut[c].mask), int64(1)), int64(cut[c].end)
    return stored_region(t, end, whole)
