"""Batches of work on threads. The batches are fixed first, so no result depends on the threads."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, cached_property
from itertools import chain, islice, pairwise
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from lcparse.arrays import Floats, Ints, distinct, ints, offsets
from lcparse.forest.interface import Expectation, Forest
from lcparse.run import hosting

Job = TypeVar("Job")
Result = TypeVar("Result")
Sweep: TypeAlias = Literal["log_probs", "expect", "best_counts"]

# Past this many, neighbouring forests sum their counts first, so a cluster's traffic stops growing.
MAX_PARTS = 400
_WAITING = 4_000_000  # counts that may wait to be summed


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


class Part(NamedTuple):
    """A forest whose outcomes stand at `places` among those of a larger one."""

    forest: Forest
    places: Ints

    def sweep(self, kind: Sweep, weights: Floats, times: Floats) -> Expectation:
        if kind == "log_probs":
            return Expectation(self.forest.log_probs(weights[self.places]), np.zeros(0))
        sweep = self.forest.expect if kind == "expect" else self.forest.best_counts
        return sweep(weights[self.places], times)


class Team:
    """Parts, and threads that wait between sweeps of them. The threads end with the team."""

    def __init__(self, parts: list[Part], threads: int | None) -> None:
        self.parts, self.threads = parts, threads or (cores() if len(parts) > 1 else 1)
        self._pool = ThreadPoolExecutor(self.threads)

    def sweep(self, kind: Sweep, weights: Floats, times: Sequence[Floats]) -> Iterator[Expectation]:
        """The result of each part, given its `times`."""
        turn = max(_WAITING // (len(weights) + 1), 8 * self.threads)
        for start in range(0, len(self.parts), turn):
            jobs = range(len(self.parts))[start : start + turn]
            yield from self._shared(lambda p: self.parts[p].sweep(kind, weights, times[p]), jobs)

    def _shared(self, work: Callable[[int], Result], jobs: range) -> list[Result]:
        """Each thread, this one too, takes the next job, so none is woken for every result."""
        waiting, found = iter(jobs), dict[int, Result]()

        def take() -> None:
            try:
                for job in waiting:
                    found[job] = work(job)
            finally:
                deque(waiting, 0)  # after an error or Ctrl-C, the others find nothing left

        others = [self._pool.submit(take) for _ in range(min(self.threads, len(jobs)) - 1)]
        take()
        for other in others:
            other.result()
        return [found[job] for job in jobs]


class Batches:
    """Forests side by side as one forest, which is kept and swept as `hosted` has arranged.

    For the memory budget to hold, give `forests` as they are built, and keep no other reference.
    """

    def __init__(
        self,
        forests: Iterable[Forest],
        threads: int | None = None,
        host: hosting.Host | None = None,
    ) -> None:
        self._host, self.threads = host or hosting.current.get(), threads
        self.forests = list(map(self._host.budget.keep, forests))
        if (size := len(self.forests)) > MAX_PARTS:
            cuts = pairwise(size * p // MAX_PARTS for p in range(MAX_PARTS + 1))
            inner = hosting.Host(self._host.budget)
            self.forests = [Batches(self.forests[start:end], 1, inner) for start, end in cuts]
        self.outcomes = distinct(np.concatenate([ints([]), *(f.outcomes for f in self.forests)]))
        parts = [Part(one, self.outcomes.searchsorted(one.outcomes)) for one in self.forests]
        self._starts = offsets([len(forest) for forest in self.forests])
        self._team = Team(parts, threads)
        self._workers = self._host.cluster.team(parts) if self._host.cluster else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Batches, (self.forests, self.threads)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def log_probs(self, weights: Floats) -> Floats:
        return self._swept("log_probs", weights, np.zeros(0)).log_probs

    def expect(self, weights: Floats, times: Floats) -> Expectation:
        return self._swept("expect", weights, times)

    def best_counts(self, weights: Floats, times: Floats) -> Expectation:
        return self._swept("best_counts", weights, times)

    def select(self, observations: Ints) -> Batches:
        shares = np.split(observations, observations.searchsorted(self._starts[1:-1]))

        def work(b: int) -> Forest:
            return self.forests[b].select(shares[b] - self._starts[b])

        needed = [b for b, share in enumerate(shares) if len(share)]
        return Batches(in_order(work, needed, self.threads), self.threads, self._host)

    def _swept(self, kind: Sweep, weights: Floats, times: Floats) -> Expectation:
        team = self._workers if self._workers and self._host.cluster else self._team
        shares = [times[start:end] for start, end in pairwise(self._starts.tolist())]
        log_probs, counts = [np.zeros(0)], np.zeros(len(weights))
        for part, result in zip(self._team.parts, team.sweep(kind, weights, shares), strict=True):
            log_probs.append(result.log_probs)
            if kind != "log_probs":
                np.add.at(counts, part.places, result.counts)
        return Expectation(np.concatenate(log_probs), counts)
