"""`python -m experiments`."""

import click

from experiments.parsers import accuracy, atr, latent, perplexity


@click.group(commands=[accuracy, atr, latent, perplexity])
def main() -> None:
    """Write tables and plots. All but the times are the same in every run.

    \b
    Example:
      python -m experiments atr --data path/to/data
    """


main()
