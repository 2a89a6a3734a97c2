"""What a Dask client spends on training, beside its workers."""

import json
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import psutil

from bench import timing
from bench.generated import TRAVEL, distinct_sentences


def local_cluster() -> Any:
    """Two worker processes of one thread each, on loopback."""
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


def _cpu_of_cluster() -> float:
    """The seconds that the workers have spent, and the scheduler, which runs in this process."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def _write_corpus(corpus: Path, grammar: Path, sentences: int) -> None:
    with corpus.open("w", encoding="utf-8") as file:
        file.writelines(distinct_sentences(grammar, sentences))


@click.command()
@click.option("--sentences", default=1_000_000, show_default=True)
def cluster(sentences: int) -> None:
    """Train a PLCG on distinct sentences of the travel grammar, with two worker processes."""
    with TemporaryDirectory() as folder:
        corpus, grammar = Path(folder, "corpus.txt"), TRAVEL / "grammar.cfg"
        # A child's peak memory starts from its parent's, so this process must stay small.
        with ProcessPoolExecutor(1) as other:
            other.submit(_write_corpus, corpus, grammar, sentences).result()
        with local_cluster() as workers:
            train = timing.LCPARSE, "train", "--grammar", grammar, "--corpus", corpus, "--json"
            where = (
                "--output",
                corpus.with_suffix(".model"),
                "--scheduler",
                workers.scheduler_address,
            )
            for name, steps in (("3 steps", 3), ("33 steps", 33), ("to convergence", None)):
                before = _cpu_of_cluster()
                run = timing.measure(*train, *where, *(("--iterations", steps) if steps else ()))
                others, record = _cpu_of_cluster() - before, json.loads(run.stdout)
                timing.heading(f"{name}: {record['passes']} passes, {run.seconds:.1f} s")
                timing.figures("CPU of the client", f"{run.cpu:.2f} s")
                timing.figures("of the workers and the scheduler", f"{others:.2f} s")
                timing.figures("the client's share", f"{run.cpu / (run.cpu + others):.1%}")
                timing.memory("the client's peak memory", run, most=300e6)
