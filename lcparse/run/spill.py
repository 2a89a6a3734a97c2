"""Packed forests within a budget of memory. Those past it lie on disk, and are mapped to sweep."""

from __future__ import annotations

import mmap
import tempfile
import weakref
from threading import RLock
from typing import Any

import numpy as np

from lcparse.arrays import Floats, Indices, Ints
from lcparse.errors import InputError
from lcparse.forest.edges import Edges
from lcparse.forest.interface import Expectation, Forest
from lcparse.forest.packed import Packed

_SHELF = 1 << 30  # bytes in one file, which is given back once none of its forests is in use
_SMALL = 4096  # bytes of edges that are not worth a page of disk


class _Shelf:
    """A temporary file with no name, so that not even a hard kill leaves it behind."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self.size = 0
        weakref.finalize(self, self._file.close)

    def put(self, rows: tuple[Indices, ...]) -> int:
        start = self._file.seek(self.size + -self.size % mmap.ALLOCATIONGRANULARITY)
        self.size = start + sum(self._file.write(row.data) for row in rows)
        self._file.flush()
        return start

    def rows(self, start: int, edges: int) -> Indices:
        """The mapping ends with the array. Kernels are compiled for writable arrays only."""
        mapped = mmap.mmap(self._file.fileno(), 12 * edges, access=mmap.ACCESS_COPY, offset=start)
        return np.frombuffer(mapped, np.uint32).reshape(3, edges)


class Shelved:
    """A packed forest whose edges take memory only while they are swept."""

    def __init__(self, forest: Packed, shelf: _Shelf) -> None:
        self.outcomes, self._roots, self._shelf = forest.outcomes, forest.roots, shelf
        self._place = shelf.put(forest.edges[:3]), len(forest.edges.head)
        self._rest = forest.edges.cycles, forest.edges.size

    def packed(self) -> Packed:
        head, left, right = self._shelf.rows(*self._place)
        return Packed(Edges(head, left, right, *self._rest), self.outcomes, self._roots)

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed, (self.packed().edges, self.outcomes, self._roots)

    def __len__(self) -> int:
        return len(self._roots)

    def log_probs(self, weights: Floats) -> Floats:
        return self.packed().log_probs(weights)

    def expect(self, weights: Floats, times: Floats) -> Expectation:
        return self.packed().expect(weights, times)

    def best_counts(self, weights: Floats, times: Floats) -> Expectation:
        return self.packed().best_counts(weights, times)

    def select(self, observations: Ints) -> Packed:
        return self.packed().select(observations)


class Budget:
    """The bytes that are `free` for edges. A forest gives its own back when it is dropped."""

    def __init__(self, free: int) -> None:
        self.free, self._lock = free, RLock()
        self._kept = weakref.WeakSet[Packed]()
        self._shelf: weakref.ref[_Shelf] | None = None

    def keep(self, forest: Forest) -> Forest:
        """The forest, or its like on disk. Only packed forests store their edges."""
        if not isinstance(forest, Packed) or (size := 12 * len(forest.edges.head)) < _SMALL:
            return forest
        with self._lock:
            if forest in self._kept:
                return forest
            if size > self.free:
                return self._shelve(forest)
            self.free -= size
            self._kept.add(forest)
        weakref.finalize(forest, self._give_back, size)
        return forest

    def _give_back(self, size: int) -> None:
        with self._lock:
            self.free += size

    def _shelve(self, forest: Packed) -> Shelved:
        try:
            shelf = self._shelf() if self._shelf else None
            if shelf is None or shelf.size > _SHELF:
                self._shelf = weakref.ref(shelf := _Shelf())
            return Shelved(forest, shelf)
        except OSError as error:
            raise InputError(
                f"forests past the memory budget cannot be written here ({error.strerror}); "
                "raise --memory, or set TMPDIR to a folder with room",
                tempfile.gettempdir(),
            ) from None
