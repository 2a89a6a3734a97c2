"""The hash table that every search uses to find the items that it has already made.

It maps 64-bit keys to numbers from 0 up, by separate chaining. Entries are stored in the order in
which they come, so a table with room to spare touches little memory. A kernel cannot allocate, so
the capacity is fixed; `workspace.grow_and_retry` searches again when it proves too small.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcparse.arrays import Indices
from lcparse.jit import int64, part

ABSENT = -1  # the value of a key that is not in the table

_ENTRY = np.dtype([("key", "i8"), ("value", "i4"), ("next", "u4")], align=True)
_MULTIPLIER = -7046029254386353131  # 2^64 over the golden ratio, as in Knuth's Fibonacci hashing


class HashTable(NamedTuple):
    """Entry 0 ends every chain. Its value is `ABSENT`, and its key counts the other entries."""

    buckets: Indices  # the newest entry of each chain
    entries: NDArray[Any]


def hash_table(capacity: int, expected: int | None = None) -> HashTable:
    """An empty table for up to `capacity` entries, which is quickest up to the `expected` ones."""
    buckets = np.zeros(1 << (capacity if expected is None else expected).bit_length(), np.uint32)
    entries = np.empty(capacity + 1, _ENTRY)
    entries[0] = 0, ABSENT, 0
    return HashTable(buckets, entries)


@part
def _bucket(table: HashTable, key: int) -> np.uint64:
    return np.uint64((key ^ key >> 29) * _MULTIPLIER >> 32 & len(table.buckets) - 1)


@part
def _along_chain(table: HashTable, first: int, key: int) -> int:
    entry = first
    while entry and table.entries[entry].key != key:
        entry = table.entries[entry].next
    return entry


@part
def first_entry(table: HashTable, key: int) -> int:
    """The newest entry with this key, or 0. It is for keys that are themselves hashes."""
    return _along_chain(table, table.buckets[_bucket(table, key)], key)


@part
def next_entry(table: HashTable, entry: int) -> int:
    """The next older entry with the same key, or 0."""
    return _along_chain(table, table.entries[entry].next, table.entries[entry].key)


@part
def get(table: HashTable, key: int) -> int:
    """The value of a key, or `ABSENT`."""
    return int64(table.entries[first_entry(table, key)].value)


@part
def put(table: HashTable, key: int, value: int) -> int:
    """Add an entry, and return its value.

    A full table stays as it is. So give it room for all the rows of the arrays that it indexes:
    one of those then overflows first, and the search is thrown away.
    """
    number = table.entries[0].key + 1
    if number < len(table.entries):
        entry, bucket = table.entries[np.uint64(number)], _bucket(table, key)
        entry.key, entry.value, entry.next = key, value, table.buckets[bucket]
        table.buckets[bucket] = table.entries[0].key = number
    return value


@part
def clear(table: HashTable) -> None:
    """Remove every entry, in time proportional to their number."""
    for entry in table.entries[1 : table.entries[0].key + 1]:
        table.buckets[_bucket(table, entry.key)] = 0
    table.entries[0].key = 0
