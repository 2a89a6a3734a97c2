"""A Dask cluster as a backend.

Each worker has one actor, which builds and holds its share of the items. The client keeps only
how each item was made, so that another worker can make it again if one is lost.
"""

from __future__ import annotations

import pickle
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count, cycle
from typing import Any, NamedTuple

import cloudpickle
from distributed import Client, Future, KilledWorker

from lcparse.errors import InputError
from lcparse.messages import log
from lcparse.run.backend import Backend, Held, Item, Job, Result, Threads

_WAIT = 60  # seconds for a cluster to have a worker
_CHECK = 1  # seconds of silence after which to ask whether a worker is still there
_TRIES = 4  # of one job
_WAVES = 10  # in which batches are sent, so that there is progress to report
_LOST = (OSError, CancelledError, KilledWorker, RuntimeError)  # what Dask raises for a lost worker


class _Request(NamedTuple):
    """Call a function on some items of the list `source`, and keep the results as `target`."""

    work: bytes | None  # the pickled function, or None for the one that was sent last
    source: int | None  # None if the calls have no item, only their arguments
    target: int | None  # None if the results go back
    arguments: dict[int, tuple[Any, ...]]  # by the index of the item
    unused: list[int]  # lists that may be dropped


class _Actor:
    """What runs on a worker. Messages are pickled whole, which is quicker than Dask's own way."""

    def __init__(self, threads: int, memory: int) -> None:
        self._local = Threads(threads, memory)
        self._lists = defaultdict[int, dict[int, Any]](dict)

    def serve(self, message: bytes) -> bytes:
        return _answer(self._serve, pickle.loads(message))

    def _serve(self, request: _Request) -> list[Any]:
        for name in request.unused:
            self._lists.pop(name, None)
        if request.work is not None:
            self._work = pickle.loads(request.work)
        calls = [
            arguments if request.source is None else (self._lists[request.source][i], *arguments)
            for i, arguments in request.arguments.items()
        ]
        if request.target is None:
            return self._local.team.starmap(self._work, calls)
        keep = self._local.budget.keep
        items = self._local.team.starmap(lambda *call: keep(self._work(*call)), calls)
        self._lists[request.target].update(zip(request.arguments, items, strict=True))
        return []


def _answer(work: Callable[[Any], Any], job: Any) -> bytes:
    """A result or an error, pickled, so that the job's own error is not taken for a lost worker."""
    try:
        return pickle.dumps((work(job), None))
    except Exception as error:
        return bytes(cloudpickle.dumps((None, error)))


def _run_job(work: Callable[[Any], Any], message: bytes) -> bytes:
    return _answer(work, pickle.loads(message))


def _opened(answer: bytes) -> Any:
    result, error = pickle.loads(answer)
    if error is not None:
        raise error
    return result


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except (*_LOST, ImportError) as error:
        raise InputError(
            f"the cluster failed ({error}); check that its workers run this version of lcparse"
        ) from None


@dataclass(eq=False)
class _Worker:
    address: str
    threads: int
    future: Future  # the actor lives as long as this does
    actor: Any
    work: bytes | None = None  # the function that it was sent last
    unused: list[int] = field(default_factory=list)


class _WorkerLostError(Exception):
    pass


class Cluster(Backend):
    """A connection to a scheduler. A `Client` that was given stays open."""

    is_remote = True

    def __init__(self, scheduler: str | Client, memory: int) -> None:
        self._memory, self._owns_client = memory, isinstance(scheduler, str)
        self._keep_alive: Future | None = None
        self._shared: tuple[object, Future] | None = None
        self.workers: dict[str, _Worker] = {}
        self.names = count()
        if not isinstance(scheduler, str | Client):
            raise InputError(
                "a scheduler is a Dask Client, or an address such as a scheduler_address"
            )
        try:
            self._client: Client = (
                Client(scheduler, direct_to_workers=True) if self._owns_client else scheduler
            )
        except (OSError, ValueError) as error:
            cause = f"no Dask scheduler answers here ({error}); check the address"
            raise InputError(cause, str(scheduler)) from None

    def __exit__(self, *_: object) -> None:
        for worker in self.workers.values():
            worker.future.release()
        self._keep_alive = self._shared = None
        self.workers.clear()
        if self._owns_client:
            self._client.close()

    def _addresses(self) -> dict[str, int]:
        """The address and the number of threads of each worker, once there is one."""
        try:
            # An adaptive cluster starts a worker only for a task, and keeps it while it has data.
            self._keep_alive = self._keep_alive or self._client.submit(int, pure=False)
            self._client.wait_for_workers(1, timeout=_WAIT)
            return dict(self._client.nthreads())
        except _LOST:
            raise InputError("the cluster has no workers; start some with `dask worker`") from None

    @property
    def threads(self) -> int:
        return sum(self._addresses().values())

    def map(
        self, work: Callable[[Job], Result], jobs: Iterable[Job], ahead: int = 4
    ) -> Iterator[Result]:
        submit, running, most = self._client.submit, deque[Future](), ahead * self.threads
        if self._shared is None or self._shared[0] is not work:
            self._shared = work, submit(pickle.loads, cloudpickle.dumps(work), pure=False)
        shared = self._shared[1]

        def oldest() -> Result:
            with _reported():
                answer = running.popleft().result()
            result: Result = _opened(answer)
            return result

        for job in jobs:
            running.append(submit(_run_job, shared, cloudpickle.dumps(job), pure=False))
            if len(running) > most:
                yield oldest()
        while running:
            yield oldest()

    def hold(
        self,
        build: Callable[[Job], Item],
        batches: Sequence[Job],
        progress: Callable[[int], object] = int,
    ) -> Held[Item]:
        held = _HeldThere[Item](self, build, None, [(batch,) for batch in batches])
        wave = max(len(batches) // _WAVES + 1, 2 * self.threads)
        for start in range(0, len(batches), wave):
            self.retrying(held.ensure, range(len(batches))[start : start + wave])
            progress(min(start + wave, len(batches)))
        return held

    def worker_per_thread(self) -> list[_Worker]:
        """The workers that are there now, each as often as it has threads."""
        addresses = self._addresses()
        self.workers = {at: worker for at, worker in self.workers.items() if at in addresses}
        for address, threads in addresses.items():
            if address not in self.workers:
                resources = threads, self._memory
                future = self._client.submit(
                    _Actor, *resources, actor=True, workers=[address], pure=False
                )
                actor = self._wait(address, future)
                self.workers[address] = _Worker(address, threads, future, actor)
        workers = self.workers.values()
        most = max(worker.threads for worker in workers)
        return [worker for turn in range(most) for worker in workers if turn < worker.threads]

    def retrying(self, job: Callable[..., Result], *arguments: Any) -> Result:
        """Do a job again if a worker is lost during it."""
        for _ in range(_TRIES - 1):
            with suppress(_WorkerLostError):
                return job(*arguments)
            log.warning("A worker was lost, so others are building its forests again.")
        try:
            return job(*arguments)
        except _WorkerLostError as lost:
            with _reported():
                raise ConnectionError(*lost.args) from None

    def call(
        self, request: _Request, holders: Sequence[_Worker | None], done: Callable[..., object]
    ) -> None:
        """Send each worker its part of a request. `done` gets its indices and their results."""
        shares = defaultdict[_Worker, dict[int, tuple[Any, ...]]](dict)
        for index, arguments in request.arguments.items():
            holder = holders[index]
            assert holder is not None  # `ensure` has placed it
            shares[holder][index] = arguments
        calls: dict[_Worker, Any] = {}
        problem: Exception | None = None
        for worker, share in shares.items():
            work = None if worker.work is request.work else request.work
            own = request._replace(work=work, arguments=share, unused=worker.unused)
            worker.work, worker.unused = request.work, []
            message = cloudpickle.dumps(own)
            try:  # Dask raises here if it already knows that the worker is dead
                with self._watching(worker.address):
                    calls[worker] = worker.actor.serve(message)
            except _WorkerLostError as error:
                problem = error
        for worker, call in calls.items():
            try:  # every answer is awaited, so that no worker is still busy at the next request
                done(shares[worker], _opened(self._wait(worker.address, call)))
            except Exception as error:
                worker.work, problem = None, problem or error
        if problem:
            raise problem

    def _wait(self, address: str, call: Any) -> Any:
        """A call to a dead worker may never return, so silence is checked with the scheduler."""
        with self._watching(address):
            while True:
                with suppress(TimeoutError), self._client.as_current():
                    return call.result(timeout=_CHECK)
                if address not in self._client.nthreads():
                    raise ConnectionError(f"{address} is gone")

    @contextmanager
    def _watching(self, address: str) -> Iterator[None]:
        """Drop a worker if talking to it fails."""
        try:
            yield
        except (*_LOST, ImportError) as error:
            self.workers.pop(address, None)
            raise _WorkerLostError(str(error)) from None

    def forget(self, name: int) -> None:
        for worker in list(self.workers.values()):
            worker.unused.append(name)


class _HeldThere(Held[Item]):
    """The items `make(parent's item, *arguments)`. Each is held where its parent is."""

    def __init__(
        self,
        cluster: Cluster,
        make: Callable[..., Item],
        parent: _HeldThere[Any] | None,
        arguments: list[tuple[Any, ...]],
    ) -> None:
        self._cluster, self._parent, self._arguments = cluster, parent, arguments
        self._make, self._name = cloudpickle.dumps(make), next(cluster.names)
        self._holders: list[_Worker | None] = [None] * len(arguments)
        weakref.finalize(self, cluster.forget, self._name)

    def __len__(self) -> int:
        return len(self._holders)

    def ensure(self, indices: Sequence[int]) -> None:
        """Build those of some items that are not on a live worker."""
        live = set(self._cluster.workers.values())
        if not (missing := [index for index in indices if self._holders[index] not in live]):
            return
        if self._parent is None:
            holders: list[_Worker | None] = [None] * len(self)
            workers = cycle(self._cluster.worker_per_thread())
            for index in missing:
                holders[index] = next(workers)
        else:
            self._parent.ensure(missing)
            holders = self._parent._holders

        def settle(built: Iterable[int], _: object) -> None:
            for index in built:
                self._holders[index] = holders[index]

        source = None if self._parent is None else self._parent._name
        arguments = {index: self._arguments[index] for index in missing}
        self._cluster.call(_Request(self._make, source, self._name, arguments, []), holders, settle)

    def _rows(self, columns: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
        return [row[1:] for row in zip(range(len(self)), *columns, strict=True)]

    def each(
        self, work: Callable[..., Result], *columns: Sequence[Any], at_once: int | None = None
    ) -> Iterator[Result]:
        pickled, rows = cloudpickle.dumps(work), self._rows(columns)

        def attempt(indices: range) -> list[Result]:
            self.ensure(indices)
            found: dict[int, Result] = {}
            request = _Request(pickled, self._name, None, {i: rows[i] for i in indices}, [])
            self._cluster.call(
                request,
                self._holders,
                lambda own, results: found.update(zip(own, results, strict=True)),
            )
            return [found[index] for index in indices]

        threads = sum(worker.threads for worker in self._cluster.workers.values())
        turn = max(at_once or len(self), 8 * threads, 1)
        for start in range(0, len(self), turn):
            yield from self._cluster.retrying(attempt, range(len(self))[start : start + turn])

    def derive(self, make: Callable[..., Result], *columns: Sequence[Any]) -> Held[Result]:
        derived = _HeldThere(self._cluster, make, self, self._rows(columns))
        self._cluster.retrying(derived.ensure, range(len(self)))
        return derived
