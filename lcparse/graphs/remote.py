"""Parsing many graphs on a Dask cluster."""

import pickle
from collections.abc import Iterator, Sequence

from lcparse.graphs.derivation import Derivation
from lcparse.graphs.graph import Graph
from lcparse.graphs.limits import BATCH
from lcparse.graphs.model import GraphModel, Parse
from lcparse.learn.hosting import connected
from lcparse.learn.settings import Scheduler


def parse_all(
    model: GraphModel, graphs: Sequence[Graph], budget: float, scheduler: Scheduler
) -> Iterator[Parse]:
    """A task is one batch of the local search, so the results are the local ones."""
    jobs = (pickle.dumps((graphs[s : s + BATCH], budget)) for s in range(0, len(graphs), BATCH))
    with connected(scheduler) as cluster:
        for message in cluster.map(_work, cluster.share(model), jobs):
            for rules, rest in pickle.loads(message):
                yield Parse(rules and Derivation(model.grammar, rules), *rest)


def _work(model: GraphModel, message: bytes) -> bytes:
    """Derivations go back without their grammar."""
    graphs, budget = pickle.loads(message)
    parses = model.parse_all(graphs, budget=budget, threads=1)
    return pickle.dumps([(one.derivation and one.derivation.rules, one[1:]) for one in parses])
