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
from bench.cluster import local_cluster
from bench.generated import TRAVEL, distinct_sentences
from lcparse.forest.packed import Packed
from lcparse.formats.corpus import read_corpus
from lcparse.model.forests import TrainingData
from lcparse.run.batches import Bundle
from lcparse.run.choice import backend_for

_JOBS = (("keyaki860/train.txt", "plcg", None, 41), ("wsj-tags/sents.txt", "pcfg", 400, 7))


def _seconds(work: Callable[[], object], repeats: int) -> float:
    return median(timeit.repeat(work, number=1, repeat=repeats))


def _sizes(bundle: Bundle) -> tuple[int, int]:
    """The edges that a bundle stores, and the bytes that come back from a sweep of it."""
    edges = sum(len(one.edges.head) for _, one in bundle.forests if isinstance(one, Packed))
    return edges, 8 * (len(bundle.outcomes) + len(bundle))


def _steps(corpus: Path, kind: str, first: int | None, repeats: int, scheduler: str) -> None:
    model = lcparse.load(corpus.with_name("grammar.cfg")).converted(kind)
    sentences = read_corpus(corpus).sentences[:first]
    click.echo(f"\n{corpus.parent.name}, {kind.upper()}")
    edges = None
    for name, options in {
        "1 thread": {"threads": 1},
        "2 threads": {"threads": 2},
        "2 threads, from disk": {"threads": 2, "memory": 0},
        "2 workers": {"scheduler": scheduler},
    }.items():
        with backend_for(**options) as backend:
            data = TrainingData(model, sentences, backend)
            weights = model.weights(data.forest.outcomes)
            if edges is None:
                edges, back = np.sum(list(data.bundles.each(_sizes)), axis=0).tolist()
                click.echo(
                    f"  {len(data.forest):,} distinct sentences in {len(data.bundles)} bundles, "
                    f"with {edges:,} packed edges\n  {weights.nbytes:,} bytes go to each worker, "
                    f"and {back:,} come back from all"
                )
            spent = _seconds(partial(data.forest.expect, weights, data.times), repeats)
        timing.figures(name, f"{spent * 1e3:.1f} ms")


@click.command()
@inputs.data
def step(data: Path) -> None:
    """One E-step: on 1 and 2 threads, from disk, and on 2 local workers."""
    block = np.ones(40_000_000, np.int64)
    click.echo(f"A core reads {block.nbytes / _seconds(block.sum, 11) / 1e9:.1f} GB/s")
    with local_cluster() as cluster:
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
