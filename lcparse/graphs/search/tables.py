"""The memory of a search. It is made once, at a size that follows from the budget."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcparse.arrays import Indices
from lcparse.jit import int64, part

Records: TypeAlias = NDArray[Any]

NODE = 0  # the kind of a vertex that is a node; that of an edge is its label's number
NONE = -1
PIECES, REGIONS, GOALS = range(3)  # the rows of `Tables.chains`


def record(small: str, large: str = "") -> np.dtype[Any]:
    """A record with these fields of 32 and of 64 bits."""
    fields = [(name, "i8") for name in large.split()] + [(name, "i4") for name in small.split()]
    return np.dtype(fields, align=True)


# A piece is an incidence graph: a vertex for each node and each edge, boundary nodes first, and
# an arc each way between an edge and its nodes. `labels` has a bit for the edges at a node, and
# `near` one for each boundary node next to it. `opened` and `tied` are filled in when first needed.
VERTEX = record("kind first end near opened tied", "colour labels")
ARC = record("to port")  # `to` counts from the piece's first vertex
_PIECE = record("first size rank next moved_by moved_mask moved", "hash")
_PART = record("piece mask count")  # `mask` has a bit for each boundary node that the piece meets
_REGION = record("first end rank side size pieces next seen", "hash")
_SIDE = record("degree", "labels")
_GOAL = record("state region next")
_USED = record("", "steps vertices arcs pieces parts regions sides goals edges whole_edges")
_MATCH = record("order layer image cursor pin", "colour key mark")
_CUT = record("order local end mask")
_SHARE = record("left left_mask right right_mask take before")


class Tables(NamedTuple):
    vertex: Records
    arc: Records
    piece: Records
    part: Records
    region: Records
    side: Records  # what meets each boundary node of a region
    goal: Records
    edges: Indices  # of the forest: rows of head, left and right
    chains: NDArray[np.int32]  # hash tables; entry 0 of what they index is never used
    used: Records  # one record: how much of each table is filled, and the steps that are left
    match: Records  # scratch, for the two pieces that are being compared
    cut: Records  # scratch, for the piece that is being cut up
    share: Records  # scratch, for the region that is being shared out


class Exhausted(Exception):
    """The steps are spent, or a table is full."""


def make_tables(steps: int, vertices: int) -> Tables:
    """Room for a search of so many `steps`, on graphs of at most so many `vertices`."""
    used = np.zeros(1, _USED)
    used["steps"] = steps
    used["pieces"] = used["regions"] = used["goals"] = 1
    room = max(steps // 32, 64)
    return Tables(
        np.empty(room, VERTEX),
        np.empty(3 * room, ARC),
        np.empty(room // 4, _PIECE),
        np.empty(2 * room, _PART),
        np.empty(room // 2, _REGION),
        np.empty(room, _SIDE),
        np.empty(room, _GOAL),
        np.empty((3, 2 * room), np.uint32),
        np.zeros((3, 1 << (room // 16).bit_length()), np.int32),
        used,
        np.empty((2, vertices + 1), _MATCH),
        np.empty(vertices + 1, _CUT),
        np.empty(vertices + 1, _SHARE),
    )


@part
def require(room: bool) -> None:
    if not room:
        raise Exhausted


@part
def spend(used: Records, steps: int) -> None:
    used[0].steps -= steps
    require(used[0].steps >= 0)


@part
def mix(value: int) -> int:
    """A hash of 64 bits."""
    value = (int64(value) + 0x2545F4914F6CDD1D) * 0x5851F42D4C957F2D
    return value ^ (value >> 29 & 0x7FFFFFFFF)


@part
def label_bit(kind: int, port: int) -> int:
    """The bit that stands for meeting an edge at a port. Labels may share one."""
    return 1 << (int64(kind) + 23 * int64(port)) % 63


@part
def bits(mask: int) -> int:
    """How many bits are set."""
    count, rest = 0, int64(mask)
    while rest:
        rest &= rest - 1
        count += 1
    return count
