"""Our side of a parsing benchmark, in a process of its own: the time after start-up."""

import gc
import json
import os
import time

import click

import lcparse
from lcparse.formats.trees import format_tree


@click.command()
@click.argument("grammar")
@click.argument("corpus")
@click.argument("threads", type=int)
@click.argument("summed", type=bool)
def main(grammar: str, corpus: str, threads: int, summed: bool) -> None:
    """Read, parse and format as `lcparse parse` does, and print the time and the scores."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(1_000_000)
    # The first round loads the kernels. The second has a new model, and so keeps nothing else.
    for _ in range(2):
        model = lcparse.load(grammar)
        start = time.perf_counter()
        parses = model.engine.decoder.best(model.read(corpus).sentences, threads, summed)
        found = [(p.tree and format_tree(p.tree), p.log_prob) for p in parses]
        seconds = time.perf_counter() - start
    click.echo(json.dumps({"seconds": seconds, "log_probs": [log_prob for _, log_prob in found]}))


if __name__ == "__main__":
    main()
