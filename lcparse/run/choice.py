"""Choosing a backend from a user's options."""

from __future__ import annotations

from typing import Any

from lcparse.extras import require
from lcparse.run.backend import Backend, Threads


def backend_for(
    threads: int | None = None, scheduler: Any = None, memory: int = 1 << 30
) -> Backend:
    """The Dask cluster of a `scheduler`, which is an address or a client, or else local threads.

    `memory` is the bytes that forests may take in each process.
    """
    if scheduler is None:
        return Threads(threads, memory)
    require("distributed", "dask")
    from lcparse.run.cluster import Cluster

    return Cluster(scheduler, memory)
