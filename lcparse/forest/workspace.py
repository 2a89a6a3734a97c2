"""The memory in which a search kernel writes a forest, and what happens when it runs out.

A kernel cannot allocate, so its arrays are made beforehand. `Usage` counts the rows that are taken
in each. The last row of an array is spare: a full array hands it out again and again, so no write
needs a test. The kernel asks `overflowed` now and then, and `grow_and_retry` runs it again with
larger arrays.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lcparse.arrays import Indices
from lcparse.jit import int64, part

Result = TypeVar("Result")

# A record for each array: the rows that are `used`, and its `capacity`. The first record is that of
# the edges, and its `overflowed` speaks for all the arrays.
Usage: TypeAlias = NDArray[Any]
_USAGE = np.dtype([("used", "i8"), ("capacity", "i8"), ("overflowed", "i8")], align=True)
EDGES = 0

# A rule of thumb. The failed attempts together then do at most 4/3 of the work of the last one.
_GROWTH = 4


class OutOfRoom(Exception):
    """An array is full, and may not be made larger."""


def new_usage(capacities: ArrayLike) -> Usage:
    """The counters for empty arrays with so many rows, the edges first."""
    usage = np.zeros(np.size(capacities), _USAGE)
    usage["capacity"] = capacities
    return usage


def new_edges(usage: Usage) -> Indices:
    """Room for edges, as three rows: head, left child and right child."""
    return np.empty((3, usage["capacity"][EDGES]), np.uint32)


@part
def take_row(usage: Usage, array: int) -> int:
    """The next free row of an array, or its spare row if it is full."""
    counter = usage[array]
    row = int64(counter.used)
    if row + 1 < counter.capacity:
        counter.used = row + 1
    else:
        usage[EDGES].overflowed = 1
    return row


@part
def overflowed(usage: Usage) -> bool:
    """Whether any array has run out of rows, so that the search must be thrown away."""
    return bool(usage[EDGES].overflowed)


@part
def add_edge(edges: Indices, usage: Usage, head: int, left: int, right: int) -> None:
    """`node[head] += node[left] · node[right]`."""
    edge = np.uint64(take_row(usage, EDGES))
    edges[0, edge], edges[1, edge], edges[2, edge] = head, left, right


def grow_and_retry(
    search: Callable[[Usage], Result], capacities: ArrayLike, limits: ArrayLike
) -> Result:
    """Run a search with ever larger arrays, until none overflows.

    Parameters
    ----------
    search : function
        Makes arrays of the capacities in the `Usage` that it is given, and runs a kernel on them.
    capacities, limits : array of int
        The rows of each array at first and at most, the edges first. One limit may stand for all.

    Returns
    -------
    object
        The result of the run that had room.

    Raises
    ------
    OutOfRoom
        If an array overflows at its limit.
    """
    rows = np.minimum(capacities, limits)
    while True:
        result = search(usage := new_usage(rows))
        if not usage["overflowed"][EDGES]:
            return result
        del result  # it may hold the arrays, which should go before larger ones are made
        needed = usage["used"] + 1
        if ((needed >= rows) & (rows >= np.asarray(limits))).any():
            raise OutOfRoom
        rows = np.minimum(np.maximum(rows, _GROWTH * needed), limits)
