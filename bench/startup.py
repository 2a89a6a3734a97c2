"""How long a user waits for the first answer."""

from pathlib import Path
from statistics import median

import click

from bench import inputs, timing
from bench.timing import LCPARSE

_TRAVEL = Path(__file__).resolve().parent.parent / "corpora/travel"


@click.command()
@click.option("--repeats", type=click.IntRange(min=1), default=5, show_default=True)
def startup(repeats: int) -> None:
    """Help, and first and later runs on the travel sample. Later runs give their median."""
    with inputs.prepared(_TRAVEL / "test.txt", 1) as job:
        parse = LCPARSE, "parse", job.grammar_file, job.corpus
        train = LCPARSE, "train", "--grammar", job.grammar_file, "--corpus", _TRAVEL / "train.txt"
        timing.heading("Start-up")
        helps = [timing.measure(LCPARSE, "--help").seconds for _ in range(repeats)]
        timing.duration("--help", median(helps), 0.2)
        for name, command in (("train", train), ("parse", parse)):
            cache = {"NUMBA_CACHE_DIR": str(job.folder / name)}
            cold = timing.measure(*command, folder=job.folder, env=cache)
            timing.duration(f"a first {name}, which compiles", cold.seconds, 30)
        runs = [timing.measure(*parse, env=cache) for _ in range(repeats)]
        timing.duration("a warm parse of one sentence", median(run.seconds for run in runs), 1)
        timing.memory("its peak memory", runs[-1])
