"""Packed forests within a budget of memory. Those past it lie on disk, and are mapped to sweep."""

from __future__ import annotations

import mmap
import tempfile
import weakref
from abc import ABC, abstractmethod
from threading import RLock
from typing import Any, TypeVar, cast

import numpy as np

from lcparse.arrays import Floats, Indices, Ints
from lcparse.errors import InputError
from lcparse.forest.edges import Edges
from lcparse.forest.interface import Expectation, Forest
from lcparse.forest.packed import Packed

Item = TypeVar("Item")

_FILE_SIZE = 1 << 30  # bytes in one file, which is given back once none of its forests is in use
_SMALL = 4096  # bytes of edges that are not worth a page of disk


class _SpillFile:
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


class Spilled:
    """A packed forest whose edges take memory only while they are swept."""

    def __init__(self, forest: Packed, spill_file: _SpillFile) -> None:
        self.outcomes, self._roots, self._spill_file = forest.outcomes, forest.roots, spill_file
        self._place = spill_file.put(forest.edges[:3]), len(forest.edges.head)
        self._rest = forest.edges.cycles, forest.edges.size

    def packed(self) -> Packed:
        head, left, right = self._spill_file.rows(*self._place)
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


def loaded(forest: Forest) -> Packed:
    """A packed forest that a backend holds, mapped back if it was spilled."""
    packed = forest.packed() if isinstance(forest, Spilled) else forest
    assert isinstance(packed, Packed)
    return packed


class Container(ABC):
    """An item that holds forests, and so has a part in the budget."""

    @abstractmethod
    def spill(self, budget: MemoryBudget) -> None:
        """Replace each forest by what `budget.keep` gives for it."""


class MemoryBudget:
    """The bytes that are `free` for edges. A forest gives its own back when it is dropped."""

    def __init__(self, free: int) -> None:
        self.free, self._lock = free, RLock()
        self._kept = weakref.WeakSet[Packed]()
        self._spill_file: weakref.ref[_SpillFile] | None = None

    def keep(self, item: Item) -> Item:
        """The item, or its like on disk. Only packed forests store their edges."""
        if isinstance(item, Container):
            item.spill(self)
        return cast(Item, self._keep_packed(item)) if isinstance(item, Packed) else item

    def _keep_packed(self, forest: Packed) -> Forest:
        if (size := 12 * len(forest.edges.head)) < _SMALL:
            return forest
        with self._lock:
            if forest in self._kept:
                return forest
            if size > self.free:
                return self._spill(forest)
            self.free -= size
            self._kept.add(forest)
        weakref.finalize(forest, self._give_back, size)
        return forest

    def _give_back(self, size: int) -> None:
        with self._lock:
            self.free += size

    def _spill(self, forest: Packed) -> Spilled:
        try:
            spill_file = self._spill_file() if self._spill_file else None
            if spill_file is None or spill_file.size > _FILE_SIZE:
                self._spill_file = weakref.ref(spill_file := _SpillFile())
            return Spilled(forest, spill_file)
        except OSError as error:
            raise InputError(
                f"forests past the memory budget cannot be written here ({error.strerror}); "
                "raise --memory, or set TMPDIR to a folder with room",
                tempfile.gettempdir(),
            ) from None
