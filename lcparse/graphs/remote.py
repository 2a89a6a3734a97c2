"""Parsing many graphs on a Dask cluster."""

import pickle
from collections.abc import Iterator, Sequence

from lcparse.graphs.derivation import Derivation, Parse
from lcparse.graphs.graph import Graph
from lcparse.graphs.limits import BATCH
from lcparse.graphs.parser import Parser
from lcparse.learn.settings import Scheduler
from lcparse.run.hosting import connected


def parse_on_cluster(
    parser: Parser, graphs: Sequence[Graph], budget: float, scheduler: Scheduler
) -> Iterator[Parse]:
    """Each task is one batch of the local search, so the results are the same as local ones."""
    starts = range(0, len(graphs), BATCH)
    jobs = (pickle.dumps((graphs[start : start + BATCH], budget)) for start in starts)
    with connected(scheduler) as cluster:
        for message in cluster.map(_parse_batch, cluster.share(parser), jobs):
            for derivation, scores in pickle.loads(message):
                yield Parse(derivation and Derivation(parser.grammar, *derivation), *scores)


def _parse_batch(parser: Parser, message: bytes) -> bytes:
    """Runs on a worker. Derivations go back without their grammar, which the client has."""
    graphs, budget = pickle.loads(message)
    results = [
        (derivation and (derivation.rules, derivation.spellings), scores)
        for derivation, *scores in parser.parse_all(graphs, budget, threads=1)
    ]
    return pickle.dumps(results)
