"""`python -m bench`."""

import click

from bench.berkeley import berkeley
from bench.bitpar import bitpar
from bench.chunks import chunks
from bench.earleyx import earleyx
from bench.graphs import graphs
from bench.inside_outside import io
from bench.prism import prism
from bench.programs import programs
from bench.scale import million, step
from bench.startup import startup
from bench.suite import suite

_BESIDE_PEERS = [prism, io, bitpar, berkeley, earleyx, chunks, programs, graphs]


@click.group(commands=[*_BESIDE_PEERS, startup, step, million, suite])
def main() -> None:
    """Time lcparse beside a peer, with a warm cache, and check that their results agree.

    \b
    Example:
      python -m bench prism path/to/upprism --data path/to/data
    """


main()
