"""`python -m experiments`."""

import click

from experiments.chunks import chunks
from experiments.graphs import graphs
from experiments.learners import learners
from experiments.parsers import accuracy, atr, latent, perplexity
from experiments.programs import programs
from experiments.tags import tags

_EXPERIMENTS = [accuracy, atr, chunks, graphs, latent, learners, perplexity, programs]


@click.group(commands=[*_EXPERIMENTS, tags])
def main() -> None:
    """Write tables and plots. All but the times are the same in every run.

    \b
    Example:
      python -m experiments atr --data path/to/data
    """


main()
