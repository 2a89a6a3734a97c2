"""Where the forests of one training job are kept and swept, whichever model builds them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lcparse.extras import require
from lcparse.learn.settings import Scheduler, Settings
from lcparse.run.spill import Budget

if TYPE_CHECKING:
    from lcparse.run.hosted_cluster import Cluster


@dataclass
class Host:
    budget: Budget
    cluster: Cluster | None = None


_USUAL = Host(Budget(Settings().budget))
current = ContextVar("host", default=_USUAL)


@contextmanager
def hosted(settings: Settings) -> Iterator[None]:
    """Give the `Batches` that are made in this block the settings' memory and scheduler."""
    host = Host(Budget(settings.budget))
    with ExitStack() as stack:
        if settings.scheduler is not None:
            host.cluster = stack.enter_context(connected(settings.scheduler, settings.budget))
            stack.callback(setattr, host, "cluster", None)
        stack.callback(current.reset, current.set(host))
        yield


def connected(scheduler: Scheduler, budget: int = 0) -> Cluster:
    """A Dask cluster, for a `with` block. Each worker keeps forests within the `budget`."""
    require("distributed", "dask")
    from lcparse.run.hosted_cluster import Cluster

    return Cluster(scheduler, budget)
