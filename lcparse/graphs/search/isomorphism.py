"""Kernels that tell whether two pieces are isomorphic, with their boundary nodes fixed.

The method is colour refinement with individualisation, in which a vertex is *pinned* by giving it
a colour of its own. Colours are hashes and only guide the search: two pieces are called isomorphic
only once a map between them has been checked arc by arc.
"""

from lcparse.graphs.search.store import NONE, Records, mix, spend
from lcparse.jit import int64, kernel, part

# Sweeps of refinement after a vertex is pinned, against 2 otherwise. More sweeps expose a wrong pin
# sooner. The number is a rule of thumb, and changes no answer.
_PINNED_SWEEPS = 8


@kernel
def refine_colours(vertex: Records, arc: Records, work: Records, rank: int, pins: int) -> int:
    """Give each vertex a `work.colour` that no renumbering changes, and return their sum.

    The boundary nodes and the first `pins` of `work.pin` start with colours of their own. A
    vertex's `layer` is its distance from them, or without them from the vertices of least colour.
    The vertices are swept in breadth-first `order`, outwards and then inwards, with

        colour[v] = mix(colour[v] + Σ colour[u] · (2 · port(v, u) + 1))

    where the sum is over the neighbours `u` in other layers.
    """
    size, least_colour, reached = len(vertex), 0, 0
    for v in range(size):
        work[v].colour = mix(vertex[v].kind + (vertex[v].end - vertex[v].first << 32))
        work[v].layer = NONE
        least_colour = min(least_colour, work[v].colour) if v else work[v].colour
    for index in range(rank + pins):
        v = index if index < rank else work[index - rank].pin
        work[v].colour = mix(work[v].colour + index)
        work[v].layer, work[index].order = 0, v
        reached += 1
    for v in range(size if rank + pins == 0 else 0):
        if work[v].colour == least_colour:
            work[v].layer, work[reached].order = 0, v
            reached += 1
    total = 0
    for sweep in range(_PINNED_SWEEPS if pins else 2):
        total = 0
        for turn in range(size):
            v = work[size - 1 - turn if sweep & 1 else turn].order
            colour, layer = work[v].colour, work[v].layer
            for a in range(vertex[v].first, vertex[v].end):
                other = work[arc[a].to]
                if other.layer == NONE:
                    other.layer, work[reached].order = layer + 1, arc[a].to
                    reached += 1
                if other.layer != layer:
                    colour += other.colour * (2 * arc[a].port + 1)
            work[v].colour = mix(colour)
            total += work[v].colour
    return total


@part
def _pair(vertex: Records, arc: Records, work: Records, v: int, image: int, token: int) -> None:
    """Map a vertex, and add to its neighbours' keys that they are next to `token`."""
    work[v].image = image
    for a in range(vertex[v].first, vertex[v].end):
        work[arc[a].to].key += token * (2 * arc[a].port + 1)


@part
def _is_isomorphism(
    one: Records, two: Records, arc: Records, ours: Records, theirs: Records
) -> bool:
    """Whether the one-to-one map in `ours.image` is an isomorphism."""
    for v in range(len(one)):
        vertex, image = one[v], two[ours[v].image]
        if vertex.kind != image.kind or vertex.end - vertex.first != image.end - image.first:
            return False
        for a in range(image.first, image.end):
            theirs[arc[a].to].mark = (v << 32) + arc[a].port
        for a in range(vertex.first, vertex.end):
            if theirs[ours[arc[a].to].image].mark != (v << 32) + arc[a].port:
                return False
    return True


@part
def _map_greedily(one: Records, two: Records, arc: Records, match: Records, rank: int) -> bool:
    """Try one map, with no backtracking, and tell whether it is an isomorphism.

    It goes depth first, and takes each vertex to the first candidate with the same `key`: a hash of
    its colour and of its neighbours that are mapped already. `order` is the stack, and `cursor` a
    vertex's next arc.
    """
    ours, theirs, size = match[0], match[1], len(one)
    for v in range(size):
        ours[v].key, ours[v].image, ours[v].cursor = ours[v].colour, NONE, one[v].first
        theirs[v].key, theirs[v].image, theirs[v].cursor = theirs[v].colour, NONE, two[v].first
        theirs[v].mark = NONE
    depth = 0
    for done in range(size):
        v = w = done
        if done == rank == 0:
            while w < size - 1 and theirs[w].key != ours[v].key:
                w += 1
        elif done >= rank:
            parent = int64(ours[depth - 1].order)
            while True:  # the piece is connected, so some mapped vertex has an unmapped neighbour
                if ours[parent].cursor == one[parent].end:
                    depth -= 1
                    parent = int64(ours[depth - 1].order)
                    continue
                v = int64(arc[ours[parent].cursor].to)
                ours[parent].cursor += 1
                if ours[v].image == NONE:
                    break
            image, w = ours[parent].image, NONE
            for a in range(theirs[image].cursor, two[image].end):
                if theirs[arc[a].to].image != NONE:
                    theirs[image].cursor += a == theirs[image].cursor
                elif theirs[arc[a].to].key == ours[v].key:
                    w = int64(arc[a].to)
                    break
            if w == NONE:
                return False
        _pair(one, arc, ours, v, w, mix(v))
        _pair(two, arc, theirs, w, v, mix(v))
        ours[depth].order = v
        depth += 1
    return _is_isomorphism(one, two, arc, ours, theirs)


@part
def _tied_vertex(work: Records, size: int, used: Records) -> int:
    """A vertex whose colour another has too, or NONE."""
    for v in range(size):
        spend(used, size // 4)
        for other in range(v + 1, size):
            if work[v].colour == work[other].colour:
                return v
    return NONE


@part
def isomorphic(
    one: Records, two: Records, arc: Records, match: Records, rank: int, used: Records
) -> bool:
    """Compare two pieces of one size, rank and hash, whose vertices hold their colours.

    The greedy map nearly always decides. Where it fails, a vertex that shares its colour is pinned
    to each vertex of the other piece in turn, and both are refined again.
    """
    ours, theirs, size, pins = match[0], match[1], len(one), int64(0)
    cost = 2 * (size + one[size - 1].end - one[0].first)
    for v in range(size):
        ours[v].colour, theirs[v].colour = one[v].colour, two[v].colour
    while True:
        spend(used, cost)
        if _map_greedily(one, two, arc, match, rank):
            return True
        v = _tied_vertex(ours, size, used)
        if v != NONE:
            ours[pins].pin, theirs[pins].pin = v, rank - 1
            pins += 1
        while True:
            if pins == 0:
                return False
            theirs[pins - 1].pin += 1
            w = theirs[pins - 1].pin
            if w == size:
                pins -= 1
                continue
            free = one[ours[pins - 1].pin].colour == two[w].colour
            for earlier in range(pins - 1):
                free &= theirs[earlier].pin != w
            if free:
                spend(used, _PINNED_SWEEPS * cost)
                if refine_colours(one, arc, ours, rank, pins) == refine_colours(
                    two, arc, theirs, rank, pins
                ):
                    break
