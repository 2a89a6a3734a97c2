"""Batches of work on threads. The batches are fixed first, so no result depends on the threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from lcparse.arrays import Floats, Ints, offsets
from lcparse.forest.interface import Expectation, Forest

Job = TypeVar("Job")
Result = TypeVar("Result")


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int | None = None
) -> Iterator[Result]:
    """`map` on threads, only a few jobs ahead of the reader. `None` means all cores."""
    threads, jobs = threads or cores(), iter(jobs)
    first = list(islice(jobs, 2))
    if threads == 1 or len(first) < 2:
        yield from map(work, chain(first, jobs))
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from _ahead(pool, 4 * threads, work, chain(first, jobs))


def _ahead(
    pool: ThreadPoolExecutor, most: int, work: Callable[[Job], Result], jobs: Iterable[Job]
) -> Iterator[Result]:
    running: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > most:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


class Batches:
    """Forests side by side as one forest, swept on threads."""

    def __init__(self, forests: Sequence[Forest], threads: int | None = None) -> None:
        self.forests, self.threads = forests, threads
        self.outcomes = np.unique(np.concatenate([forest.outcomes for forest in forests]))
        self._places = [self.outcomes.searchsorted(forest.outcomes) for forest in forests]
        self._starts = offsets([len(forest) for forest in forests])
        self._workers = threads or cores()
        self._pool = ThreadPoolExecutor(self._workers)  # kept, since a sweep may be very short

    def _each(self, work: Callable[[int], Result]) -> Iterator[Result]:
        batches = range(len(self.forests))
        if min(self._workers, len(batches)) == 1:
            return map(work, batches)
        return _ahead(self._pool, 4 * self._workers, work, batches)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def log_probs(self, weights: Floats) -> Floats:
        def work(b: int) -> Floats:
            return self.forests[b].log_probs(weights[self._places[b]])

        return np.concatenate(list(self._each(work)))

    def expect(self, weights: Floats, times: Floats) -> Expectation:
        return self._counted([forest.expect for forest in self.forests], weights, times)

    def best_counts(self, weights: Floats, times: Floats) -> Expectation:
        return self._counted([forest.best_counts for forest in self.forests], weights, times)

    def select(self, observations: Ints) -> "Batches":
        shares = np.split(observations, observations.searchsorted(self._starts[1:-1]))

        def work(b: int) -> Forest:
            return self.forests[b].select(shares[b] - self._starts[b])

        needed = [b for b, share in enumerate(shares) if len(share)]
        selected = Batches(list(in_order(work, needed, self.threads)), self.threads)
        selected._pool = self._pool
        return selected

    def _counted(
        self, sweeps: list[Callable[[Floats, Floats], Expectation]], weights: Floats, times: Floats
    ) -> Expectation:
        def work(b: int) -> Expectation:
            return sweeps[b](weights[self._places[b]], times[self._starts[b] : self._starts[b + 1]])

        log_probs, counts = [], np.zeros(len(weights))
        results = self._each(work)
        for places, result in zip(self._places, results, strict=True):
            log_probs.append(result.log_probs)
            np.add.at(counts, places, result.counts)
        return Expectation(np.concatenate(log_probs), counts)
