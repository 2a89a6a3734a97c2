"""The memory of a search. It is allocated once, at a size that follows from the budget."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcparse.arrays import Indices
from lcparse.forest.hashing import HashTable, hash_table
from lcparse.forest.workspace import Usage, new_edges, new_usage
from lcparse.jit import int64, part

Records: TypeAlias = NDArray[Any]

NODE = 0  # the kind of a vertex that is a node; that of an edge is its label's number
NONE = -1
PIECES, SUBGRAPHS, GOALS = range(3)  # the kinds of key in `Store.table`

# A rule of thumb, like the ratios in `make_store`. A full array ends a search, as spent steps do.
_STEPS_PER_VERTEX = 32


def record(small: str, large: str = "") -> np.dtype[Any]:
    """A record type whose fields are integers, of 32 bits if `small` and of 64 if `large`."""
    fields = [(name, "i8") for name in large.split()] + [(name, "i4") for name in small.split()]
    return np.dtype(fields, align=True)


# A piece is stored as an incidence graph. It has a vertex for each node and for each edge, with the
# boundary nodes first, and an arc each way between an edge and each of its nodes.
#   kind        NODE, or the number of an edge's label
#   first, end  the range of its arcs
#   near        a bit for each boundary node that an edge joins to this node
#   labels      the `label_bit` of each edge at this node
#   colour      a hash of its place in the piece, which isomorphisms preserve
#   opened      the subgraph that results if this node joins the boundary, or NONE until needed
#   tied        the boundary nodes that then still share a piece with another, likewise
VERTEX = record("kind first end near opened tied", "colour labels")
# `to` counts from the piece's first vertex, and `port` tells which of the edge's nodes this is.
ARC = record("to port")
# A piece has `size` vertices from `first`. `moved` caches its last renumbering, which was by the
# places at `moved_by`, for a part with `moved_mask`.
_PIECE = record("first size rank moved_by moved_mask moved")
# `mask` has a bit for each of the subgraph's boundary nodes that the piece meets.
_PART = record("piece mask count")
# A subgraph has the parts from `first` to `end`, and its boundary nodes are described from `side`.
# `size` counts its other vertices, `pieces` counts copies too, and `seen` is the last goal that
# made it by moving a node to the boundary.
_SUBGRAPH = record("first end rank side size pieces seen")
_BOUNDARY = record("degree", "labels")
_GOAL = record("state subgraph")
_USED = record("", "steps vertices arcs pieces parts subgraphs sides goals finished_edges")
# The fields of the scratch records are explained by the kernels that fill them.
_MATCH = record("order layer image cursor pin", "colour key mark")
_CUT = record("order local end mask")
_SPLIT = record("left left_mask right right_mask taken before")


class Store(NamedTuple):
    """The pieces, subgraphs and goals of a search. Number 0 of each is never used."""

    vertex: Records
    arc: Records
    piece: Records
    part: Records
    subgraph: Records
    side: Records  # the degree and the labels at each boundary node of each subgraph
    goal: Records
    edges: Indices  # of the forest: rows of head, left and right
    usage: Usage  # of `edges`
    table: HashTable  # finds pieces, subgraphs and goals by their `table_key`
    used: Records  # one record: how much of each array is filled, and the steps that are left
    match: Records  # scratch, for the two pieces that are being compared
    cut: Records  # scratch, for the piece that is being cut up
    split: Records  # scratch, for the subgraph that a JOIN is dividing between its two sides


class Exhausted(Exception):
    """The budget of steps is spent, or an array of the store is full."""


def make_store(steps: int, vertices: int) -> Store:
    """Room for a search of so many `steps`, on graphs of at most so many `vertices`."""
    used = np.zeros(1, _USED)
    used["steps"] = steps
    used["pieces"] = used["subgraphs"] = used["goals"] = 1
    room = max(steps // _STEPS_PER_VERTEX, 64)
    usage = new_usage([2 * room + 1])
    return Store(
        np.empty(room, VERTEX),
        np.empty(3 * room, ARC),
        np.empty(room // 4, _PIECE),
        np.empty(2 * room, _PART),
        np.empty(room // 2, _SUBGRAPH),
        np.empty(room, _BOUNDARY),
        np.empty(room, _GOAL),
        new_edges(usage),
        usage,
        hash_table(2 * room, expected=room // 8),
        used,
        np.empty((2, vertices + 1), _MATCH),
        np.empty(vertices + 1, _CUT),
        np.empty(vertices + 1, _SPLIT),
    )


@part
def require(room: bool) -> None:
    """End the search unless there is room."""
    if not room:
        raise Exhausted


@part
def spend(used: Records, steps: int) -> None:
    """Charge some steps to the budget. A step is roughly one vertex or arc that is visited."""
    used[0].steps -= steps
    require(used[0].steps >= 0)


@part
def mix(value: int) -> int:
    """A hash of 64 bits."""
    value = (int64(value) + 0x2545F4914F6CDD1D) * 0x5851F42D4C957F2D
    return value ^ (value >> 29 & 0x7FFFFFFFF)


@part
def table_key(kind: int, hash_: int) -> int:
    """The key for one of the `PIECES`, `SUBGRAPHS` or `GOALS`. No two kinds share a key."""
    return hash_ << 2 | kind


@part
def label_bit(kind: int, port: int) -> int:
    """The bit that stands for meeting an edge at a port. Labels may share one."""
    return 1 << (int64(kind) + 23 * int64(port)) % 63


@part
def bit_count(mask: int) -> int:
    """How many bits are set."""
    count, rest = 0, int64(mask)
    while rest:
        rest &= rest - 1
        count += 1
    return count
