"""Training a graph grammar with the shared learner."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Unpack

import numpy as np

from lcparse.arrays import ints
from lcparse.errors import InputError
from lcparse.forest.interface import Forest
from lcparse.forest.switches import Switches
from lcparse.graphs.formats.files import GraphsLike, as_graphs
from lcparse.graphs.grammar import HRG
from lcparse.graphs.graph import Graph
from lcparse.graphs.limits import BUDGET, PRIOR
from lcparse.graphs.model import GraphModel, ModelLike, load
from lcparse.graphs.search.forests import NO_DERIVATION, parse_batches
from lcparse.graphs.sizes import by_size
from lcparse.learn.em import Data, learn
from lcparse.learn.hosting import hosted
from lcparse.learn.progress import Training, Watcher
from lcparse.learn.settings import Options, Settings
from lcparse.learn.threads import Batches
from lcparse.messages import report


def train(
    grammar: ModelLike,
    graphs: GraphsLike,
    *,
    held_out: GraphsLike | None = None,
    capped_at: int | None = None,
    budget: float = BUDGET,
    watcher: Watcher | None = None,
    **options: Unpack[Options],
) -> GraphModel:
    """Learn probabilities from graphs, by EM. Those with no parse are logged and left out.

    `grammar` is a grammar, or a model to go on from, and `options` are the fields of `Settings`.
    With `held_out` graphs, the step that does best on them is kept. If graphs larger than
    `capped_at` were dropped from the data, saying so corrects for it. A KeyboardInterrupt ends
    training with the model so far. The result's `training` tells how it went.
    """
    if isinstance(graphs, GraphModel):
        raise InputError("the grammar comes before the graphs: write train(model, graphs)")
    settings, start, training = Settings(**options), load(grammar), Training()
    watcher, threads = watcher or Watcher(), settings.threads
    seen, unseen = as_graphs(graphs), None if held_out is None else as_graphs(held_out)
    prior = PRIOR if settings.prior is None else settings.prior
    priors = np.where(start.probs > 0, prior, 0.0)
    switches = Switches(ints(start.grammar.switch), start.probs, priors)
    with hosted(settings):
        with training.timing("parse"):
            condition = test = None
            if capped_at is not None:
                condition = _data([by_size(start.grammar, capped_at)], threads)
                _require_within(start, [*seen, *(unseen or [])], capped_at)
            data, training.skipped = _observed(start, seen, budget, threads, watcher)
            if unseen is not None:
                test, _ = _observed(start, unseen, budget, threads, Watcher())
        if condition and settings.iterations != 0:
            # Two settings can fit capped data equally well, and the plain estimate is near the
            # one whose derivations end.
            with training.timing("learn"):
                switches = deque(learn(data, switches, Settings()), 1).pop().switches
        last = training.follow(learn(data, switches, settings, test, condition), watcher)
    return GraphModel(start.grammar, last.switches.probs, training)


def _data(forests: Iterable[Forest], threads: int | None) -> Data:
    batches = Batches(forests, threads)
    return Data(batches, np.ones(len(batches)), batches.outcomes)


def _require_within(model: GraphModel, graphs: Iterable[Graph], cap: int) -> None:
    for graph in graphs:
        links = sum(len(nodes) != 1 for _, nodes in graph.edges)
        if (size := links if model.grammar.kind == HRG else graph.size) > cap:
            cause = f"a size of {size} is past the cap of {cap}; raise the cap"
            raise InputError(cause, graph.source, graph.line)


def _observed(
    model: GraphModel, graphs: list[Graph], budget: float, threads: int | None, watcher: Watcher
) -> tuple[Data, int]:
    """The graphs' forest, and the number that are left out, each of which is reported."""
    if not graphs:
        raise InputError("there are no graphs to learn from; check the file and its --format")
    reasons: dict[int, str] = {}

    def forests() -> Iterator[Forest]:
        done = 0
        for batch in parse_batches(model.plan, graphs, budget, threads):
            reasons.update(batch.reasons)
            for members, forest, _ in batch.parsed:
                impossible = forest.log_probs(model.probs[forest.outcomes]) == -np.inf
                reasons.update(dict.fromkeys(compress(members, impossible), NO_DERIVATION))
                yield forest
            watcher.built(done := done + batch.size, len(graphs))

    data = _data(forests(), threads)
    if len(reasons) == len(graphs):
        cause = f"{reasons[0]}. No graph parses, so check that they go with this grammar"
        raise InputError(cause, graphs[0].source, graphs[0].line)
    for member in sorted(reasons):
        report(reasons[member], graphs[member].source, graphs[member].line)
    return data, len(reasons)
