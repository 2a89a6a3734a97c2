"""The two places where work can run: this process's threads, or a Dask cluster.

A backend builds items, such as forests, from small picklable batches, and holds them where they
were built. Work is then sent to the items. The batches are fixed first and results come back in
their order, so no result depends on the number of threads or workers.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, Self, TypeVar

from lcparse.run.spill import MemoryBudget
from lcparse.run.threads import ThreadTeam, in_order

Item = TypeVar("Item")
Job = TypeVar("Job")
Result = TypeVar("Result")


class Held(ABC, Generic[Item]):
    """A list of items that stay where they were built.

    Every function that is passed in must be picklable. As with Python's `map`, it gets one
    argument from each of the `columns`, after the item. An item that is a packed forest may have
    been spilled to disk; `spill.loaded` maps it back.
    """

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def each(
        self, work: Callable[..., Result], *columns: Sequence[Any], at_once: int | None = None
    ) -> Iterator[Result]:
        """The result of `work` on each item. `at_once` bounds the results that wait to be read."""

    @abstractmethod
    def derive(self, make: Callable[..., Result], *columns: Sequence[Any]) -> Held[Result]:
        """Make a new item from each of these, and hold it in the same place."""


class Backend(ABC):
    """Where work runs. Use it in a `with` block."""

    is_remote = False  # whether functions and their arguments are pickled

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027
        """Give back whatever the backend holds."""

    @property
    @abstractmethod
    def threads(self) -> int:
        """The number of jobs that can run at once."""

    @abstractmethod
    def map(
        self, work: Callable[[Job], Result], jobs: Iterable[Job], ahead: int = 4
    ) -> Iterator[Result]:
        """`work` on each job, in order, at most `ahead` jobs for each thread before the reader."""

    @abstractmethod
    def hold(
        self,
        build: Callable[[Job], Item],
        batches: Sequence[Job],
        progress: Callable[[int], object] = int,
    ) -> Held[Item]:
        """Build an item from each batch. `progress` is told how many batches are done."""


class Threads(Backend):
    """This process, with so many threads and so many bytes for forests. None means all cores."""

    def __init__(self, threads: int | None = None, memory: int = 1 << 30) -> None:
        self.team, self.budget = ThreadTeam(threads), MemoryBudget(memory)

    @property
    def threads(self) -> int:
        return self.team.size

    def map(
        self, work: Callable[[Job], Result], jobs: Iterable[Job], ahead: int = 4
    ) -> Iterator[Result]:
        return in_order(work, jobs, self.team.asked, ahead)

    def hold(
        self,
        build: Callable[[Job], Item],
        batches: Sequence[Job],
        progress: Callable[[int], object] = int,
    ) -> Held[Item]:
        items = []
        for item in self.map(build, batches):
            items.append(self.budget.keep(item))
            progress(len(items))
        return _HeldHere(self, items)


class _HeldHere(Held[Item]):
    def __init__(self, backend: Threads, items: list[Item]) -> None:
        self._backend, self._items = backend, items

    def __len__(self) -> int:
        return len(self._items)

    def each(
        self, work: Callable[..., Result], *columns: Sequence[Any], at_once: int | None = None
    ) -> Iterator[Result]:
        calls, team = list(zip(self._items, *columns, strict=True)), self._backend.team
        turn = max(at_once, 8 * team.size) if at_once and at_once < len(calls) else len(calls) or 1
        for start in range(0, len(calls), turn):
            yield from team.starmap(work, calls[start : start + turn])

    def derive(self, make: Callable[..., Result], *columns: Sequence[Any]) -> Held[Result]:
        keep = self._backend.budget.keep
        items = self.each(lambda *arguments: keep(make(*arguments)), *columns)
        return _HeldHere(self._backend, list(items))
