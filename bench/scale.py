"""The E-step on threads and on Dask's workers, and training on very many sentences."""

import json
import pickle
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import numpy as np

from bench import inputs, timing
from bench.generated import TRAVEL, distinct_sentences


def _seconds(work: Callable[[], object]) -> float:
    return median(_once(work) for _ in range(21))


def _once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@click.command()
@inputs.data
@inputs.first
def step(data: Path, first: int | None) -> None:
    """One E-step of the keyaki860 PLCG: on 1 and 2 threads, from disk, and on 2 local workers."""
    from distributed import LocalCluster

    import lcparse
    from lcparse.forest.packed import Packed
    from lcparse.formats.corpus import read_corpus
    from lcparse.learn.hosting import hosted
    from lcparse.learn.settings import Settings
    from lcparse.learn.threads import Batches
    from lcparse.parsing.corpus import Observed

    model = lcparse.load(data / "keyaki860/grammar.cfg").chart_model.converted("plcg")
    observed = Observed(model.charts, read_corpus(data / "keyaki860/train.txt").sentences[:first])
    forests = [forest for _, forest in observed.forests(None)]
    edges = sum(len(one.edges.head) for one in forests if isinstance(one, Packed))
    whole = Batches(forests)
    weights, times = model.weights(whole.outcomes), np.ones(len(whole))

    def show(name: str, settings: Settings) -> None:
        with hosted(settings):
            spent = _seconds(partial(Batches(forests, settings.threads).expect, weights, times))
        click.echo(f"{name:24}{spent * 1e3:8.2f} ms{spent / edges * 1e9:8.2f} ns an edge")

    block = np.ones(40_000_000, np.int64)
    click.echo(f"{edges:,} edges; a core reads {block.nbytes / _seconds(block.sum) / 1e9:.1f} GB/s")
    back = sum(
        len(pickle.dumps(one.expect(model.weights(one.outcomes), np.ones(len(one)))))
        for one in forests
    )
    click.echo(f"{weights.nbytes:,} bytes go to each worker, and {back:,} come back from all")
    show("1 thread", Settings(threads=1))
    show("2 threads", Settings(threads=2))
    show("2 threads, from disk", Settings(threads=2, memory=0))
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        show("2 workers", Settings(scheduler=cluster.scheduler_address))


@click.command()
@timing.threads
def million(threads: int) -> None:
    """Three PLCG steps on 100,000 and on 1,000,000 distinct sentences of the travel grammar."""
    with TemporaryDirectory() as folder:
        corpus, grammar = Path(folder, "corpus.txt"), TRAVEL / "grammar.cfg"
        for size in (100_000, 1_000_000):
            with corpus.open("w", encoding="utf-8") as file:
                file.writelines(distinct_sentences(grammar, size))
            run, record = timing.train(grammar, corpus, "plcg", 3, threads)
            timing.heading(f"{size:,} sentences")
            click.echo(f"  {run.seconds:.1f} s in all: {json.dumps(record['seconds'])}")
            timing.memory("peak memory", run, most=2e9)
