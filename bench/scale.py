"""The E-step on threads and on Dask's workers, and training on very many sentences."""

import json
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import numpy as np

import lcparse
from bench import inputs, timing
from bench.generated import TRAVEL, distinct_sentences
from lcparse.chart.corpus import Observed
from lcparse.forest.packed import Packed
from lcparse.formats.corpus import read_corpus
from lcparse.learn.settings import Settings
from lcparse.models.formalisms import converted
from lcparse.run.hosting import hosted
from lcparse.run.threads import Batches

_JOBS = (("keyaki860/train.txt", "plcg", None, 41), ("wsj-tags/sents.txt", "pcfg", 400, 7))


def _seconds(work: Callable[[], object], repeats: int) -> float:
    return median(timeit.repeat(work, number=1, repeat=repeats))


def _steps(corpus: Path, kind: str, first: int | None, repeats: int, scheduler: str) -> None:
    model = converted(lcparse.load(corpus.with_name("grammar.cfg")).engine.chart_model, kind)
    observed = Observed(model.charts, read_corpus(corpus).sentences[:first])
    forests = [forest for _, forest in observed.forests(None)]
    whole = Batches(forests)
    weights, times = model.weights(whole.outcomes), np.ones(len(whole))
    packed = [len(one.edges.head) for one in forests if isinstance(one, Packed)]
    back = sum(8 * (len(one.outcomes) + len(one)) for one in forests)
    click.echo(
        f"\n{corpus.parent.name}, {kind.upper()}, {len(whole):,} distinct sentences: "
        f"{len(packed)} packed forests of {sum(packed):,} edges, {len(forests) - len(packed)} dense"
        f"\n  {weights.nbytes:,} bytes go to each worker, and {back:,} come back from all"
    )
    for name, settings in {
        "1 thread": Settings(threads=1),
        "2 threads": Settings(threads=2),
        "2 threads, from disk": Settings(threads=2, memory=0),
        "2 workers": Settings(scheduler=scheduler),
    }.items():
        with hosted(settings):
            sweep = partial(Batches(forests, settings.threads).expect, weights, times)
            spent = _seconds(sweep, repeats)
        each = [f"{spent / sum(packed) * 1e9:.2f} ns/edge"] * (len(packed) == len(forests))
        timing.figures(name, f"{spent * 1e3:.1f} ms", *each)


@click.command()
@inputs.data
def step(data: Path) -> None:
    """One E-step: on 1 and 2 threads, from disk, and on 2 local workers."""
    from distributed import LocalCluster

    block = np.ones(40_000_000, np.int64)
    click.echo(f"A core reads {block.nbytes / _seconds(block.sum, 11) / 1e9:.1f} GB/s")
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        for corpus, *job in _JOBS:
            _steps(data / corpus, *job, cluster.scheduler_address)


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
