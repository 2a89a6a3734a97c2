"""Array types, and the grouping that every table of lists is built from."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
# Numba checks a signed index for being negative, so hot loops index with unsigned numbers.
Indices: TypeAlias = NDArray[np.uint32]


def ints(values: Any) -> Ints:
    return np.ascontiguousarray(values, dtype=np.int64)


def offsets(sizes: Any) -> Ints:
    """Where each of a run of lists with these sizes starts, and where the last one ends."""
    return np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """The ranges with these starts and sizes, end to end."""
    at = offsets(sizes)
    result: Ints = np.arange(at[-1]) + np.repeat(starts - at[:-1], sizes)
    return result


def distinct(values: Any) -> Ints:
    """The sorted distinct numbers. `np.unique` hashes them, which is far slower for millions."""
    ordered = np.sort(values, axis=None)
    return ints(np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]))


def lookup(keys: Ints, values: Floats, wanted: Ints, default: Floats | float) -> Floats:
    """The values of some keys in a table whose `keys` are sorted."""
    places = keys.searchsorted(wanted)
    return np.where(np.append(keys, -1)[places] == wanted, np.append(values, 0)[places], default)


def find(keys: Ints, wanted: Ints) -> Ints:
    """The places of some of `keys`, which are distinct and in any order."""
    order = keys.argsort()
    return order[keys.searchsorted(wanted, sorter=order)]


def group(labels: Ints, size: int) -> tuple[Ints, Ints]:
    """`(at, order)`, where `order[at[x]:at[x + 1]]` are the places of label `x`, ascending."""
    return offsets(np.bincount(labels, minlength=size)), np.argsort(labels, kind="stable")


def sums(labels: Ints, values: Floats, size: int) -> Floats:
    """The total of the values of each label."""
    return np.bincount(labels, values, size).astype(np.float64, copy=False)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """`top / bottom`, and zero where `bottom` is."""
    result: Floats = np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom != 0)
    return result


def log_mean(logs: Any) -> Floats:
    """The logarithm of the mean of some rows, given as logarithms."""
    return np.asarray(np.logaddexp.reduce(logs) - np.log(len(logs)))


def log(values: Floats) -> Floats:
    """Natural logarithms, with no warning for zero."""
    with np.errstate(divide="ignore"):
        return np.log(values)
