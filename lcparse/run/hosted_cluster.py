"""Work on a Dask cluster. Workers keep their forests, so only probabilities and counts travel."""

from __future__ import annotations

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Self

import cloudpickle
from distributed import Client, Future, KilledWorker

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.forest.interface import Expectation
from lcparse.learn.settings import Scheduler
from lcparse.messages import log
from lcparse.run import hosting
from lcparse.run.spill import Budget
from lcparse.run.threads import Part, Sweep, Team

_WAIT = 60  # seconds for a cluster to have a worker
_CHECK = 1  # seconds of silence after which to ask whether a worker is still there
_TRIES = 4  # of one sweep
_PARCEL = 16  # parts in one message, which share whatever they have in common
_LOST = (OSError, CancelledError, KilledWorker, RuntimeError)  # what Dask raises for a lost worker


class Cluster:
    """A connection to a scheduler. A `Client` that was given stays open."""

    def __init__(self, scheduler: Scheduler, budget: int) -> None:
        self.budget, self._own = budget, isinstance(scheduler, str)
        self._demand: Future | None = None
        if not isinstance(scheduler, str | Client):
            raise InputError("a scheduler is an address or a Dask Client")
        try:
            self.client: Client = (
                Client(scheduler, direct_to_workers=True) if self._own else scheduler
            )
        except (OSError, ValueError) as error:
            cause = f"no Dask scheduler answers here ({error}); check the address"
            raise InputError(cause, str(scheduler)) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._demand = None
        if self._own:
            self.client.close()

    def workers(self) -> dict[str, int]:
        """The address and the number of threads of each worker, once there is one."""
        try:
            # An adaptive cluster starts a worker only for a task, and keeps it while it has data.
            self._demand = self._demand or self.client.submit(int, pure=False)
            self.client.wait_for_workers(1, timeout=_WAIT)
            return dict(self.client.nthreads())
        except _LOST:
            raise InputError("the cluster has no workers; start some with `dask worker`") from None

    def share(self, value: object) -> Future:
        """An object for `map`, which Dask makes again if it is lost."""
        return self.client.submit(pickle.loads, pickle.dumps(value), pure=False)

    def map(self, work: Callable[..., Any], shared: Future, jobs: Iterable[Any]) -> Iterator[Any]:
        """`work(shared, job)` for each job, in order, only a few jobs ahead of the reader."""
        running, ahead = deque[Future](), 4 * sum(self.workers().values())
        with _reported():
            for job in jobs:
                running.append(self.client.submit(work, shared, job, pure=False))
                if len(running) > ahead:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()

    def team(self, parts: Sequence[Part]) -> Workers:
        return Workers(self, parts)


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except (*_LOST, ImportError) as error:
        raise InputError(
            f"the cluster failed ({error}); check that its workers run this version of lcparse"
        ) from None


class _Keeper:
    """The actor on a worker. Messages are pickled whole, which is quicker than Dask's own way."""

    def __init__(self, budget: int, threads: int) -> None:
        self._host, self._team = hosting.Host(Budget(budget)), Team([], threads)

    def add(self, message: bytes) -> None:
        token = hosting.current.set(self._host)
        try:
            parts = pickle.loads(message)
        finally:
            hosting.current.reset(token)
        self._team.parts += [Part(self._host.budget.keep(one), places) for one, places in parts]

    def sweep(self, message: bytes) -> bytes:
        return pickle.dumps(list(self._team.sweep(*pickle.loads(message))))


class _Share(NamedTuple):
    address: str
    future: Future  # the actor lives as long as this does
    keeper: Any
    members: list[int]


class Workers:
    """A `Team` on a cluster. If a worker is lost, the parts are dealt again to those there are."""

    def __init__(self, cluster: Cluster, parts: Sequence[Part]) -> None:
        self._cluster, self._parts, self._shares = cluster, parts, list[_Share]()

    def sweep(self, kind: Sweep, weights: Floats, times: Sequence[Floats]) -> list[Expectation]:
        with _reported():
            for _ in range(_TRIES - 1):
                with suppress(*_LOST):
                    return self._sweep(kind, weights, times)
                log.warning("A worker was lost, so the forests are being sent again.")
                self._shares = []
            return self._sweep(kind, weights, times)

    def _sweep(self, kind: Sweep, weights: Floats, times: Sequence[Floats]) -> list[Expectation]:
        self._shares = self._shares or self._deal()
        calls = [
            share.keeper.sweep(pickle.dumps((kind, weights, [times[p] for p in share.members])))
            for share in self._shares
        ]
        found: dict[int, Expectation] = {}
        for share, call in zip(self._shares, calls, strict=True):
            results = pickle.loads(self._result(share.address, call))
            found.update(zip(share.members, results, strict=True))
        return [found[p] for p in range(len(self._parts))]

    def _deal(self) -> list[_Share]:
        client, workers = self._cluster.client, self._cluster.workers()
        most = max(workers.values())
        seats = [one for turn in range(most) for one, threads in workers.items() if turn < threads]
        members: dict[str, list[int]] = {}
        for p in range(len(self._parts)):
            members.setdefault(seats[p % len(seats)], []).append(p)
        shares = []
        for address, own in members.items():
            means = self._cluster.budget, workers[address]
            future = client.submit(_Keeper, *means, actor=True, workers=[address], pure=False)
            keeper = self._result(address, future)
            for start in range(0, len(own), _PARCEL):
                parcel = [self._parts[p] for p in own[start : start + _PARCEL]]
                self._result(address, keeper.add(cloudpickle.dumps(parcel)))
            shares.append(_Share(address, future, keeper, own))
        return shares

    def _result(self, address: str, call: Any) -> Any:
        """A call to a dead worker may never return, so silence is checked with the scheduler."""
        client = self._cluster.client
        while True:
            with suppress(TimeoutError), client.as_current():
                return call.result(timeout=_CHECK)
            if address not in client.nthreads():
                raise ConnectionError(f"{address} is gone")
