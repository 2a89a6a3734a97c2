"""`lcparse graph`."""

import click

from .graph_extract import extract
from .graph_parse import parse
from .graph_sample import sample
from .graph_show import draw, show
from .graph_train import train


@click.group(commands=[train, parse, sample, extract, show, draw])
def graph() -> None:
    """Train, parse with and sample graph grammars: HRG and NLC.

    \b
    Example:
      lcparse graph extract molecules.smi --output molecules.model
      lcparse graph parse molecules.model test.smi
      lcparse graph sample molecules.model -n 10 --format smiles
    """
