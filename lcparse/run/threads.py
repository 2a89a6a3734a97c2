"""Running jobs on threads, with the results in the order of the jobs."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, cached_property
from itertools import chain, islice
from typing import Any, TypeVar

from lcparse.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")


@cache
def cores() -> int:
    """The number of cores that this process may use, within its affinity and any CPU quota."""
    import joblib  # only here, since a job of one batch need not wait for it

    return int(joblib.cpu_count())


def in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int | None = None, ahead: int = 4
) -> Iterator[Result]:
    """`map` on threads, each at most `ahead` jobs before the reader. `None` means all cores."""
    jobs = iter(jobs)
    first = list(islice(jobs, 2))
    threads = 1 if len(first) < 2 else threads or cores()
    if threads == 1:
        yield from map(work, chain(first, jobs))
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        try:
            for job in chain(first, jobs):
                running.append(pool.submit(work, job))
                if len(running) > ahead * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()


class ThreadTeam:
    """Threads that wait between many short jobs, such as sweeps. They end with the team."""

    def __init__(self, threads: int | None) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"threads must be a number from 1 up, not {threads}")
        self.asked = threads  # None for all cores

    @property
    def size(self) -> int:
        return self.asked or cores()

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.size)

    def starmap(self, work: Callable[..., Result], calls: Sequence[Sequence[Any]]) -> list[Result]:
        """Each thread, this one too, takes the next call, so none is woken for every result."""
        waiting, found = iter(range(len(calls))), dict[int, Result]()

        def take() -> None:
            try:
                for call in waiting:
                    found[call] = work(*calls[call])
            finally:
                deque(waiting, 0)  # after an error or Ctrl-C, the others find nothing left

        helpers = min(self.size, len(calls)) - 1 if len(calls) > 1 else 0
        others = [self._pool.submit(take) for _ in range(helpers)]
        take()
        for other in others:
            other.result()
        return [found[call] for call in range(len(calls))]
