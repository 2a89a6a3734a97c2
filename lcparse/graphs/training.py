"""Training a graph grammar with the shared learner."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from typing import NamedTuple, Unpack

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
from lcparse.learn.em import Data, Step, learn
from lcparse.learn.progress import Callback, Training
from lcparse.learn.settings import Options, Settings
from lcparse.messages import report
from lcparse.run.hosting import hosted
from lcparse.run.threads import Batches


def train(
    grammar: ModelLike,
    graphs: GraphsLike,
    *,
    held_out: GraphsLike | None = None,
    capped_at: int | None = None,
    budget: float = BUDGET,
    callback: Callback | None = None,
    **options: Unpack[Options],
) -> GraphModel:
    """Learn probabilities from graphs, by EM. Those with no parse are logged and left out.

    A KeyboardInterrupt ends training with the model so far.

    Parameters
    ----------
    grammar : path or GraphModel
        A grammar, or a model to go on from.
    graphs : path, list or dict
        The training graphs. A dict gives the count of each.
    held_out : path, list or dict, optional
        Other graphs. The step that does best on them is kept.
    capped_at : int, optional
        Graphs above this size were dropped from the data. Failure-adjusted EM corrects for that.
    budget : float
        The work allowed for parsing each graph, in millions of steps.
    callback : Callback, optional
        Is told of the progress.
    **options
        The fields of `Settings`, such as `method`, `prior` and `iterations`.

    Returns
    -------
    GraphModel
        A new model, whose `training` tells how it went.
    """
    if isinstance(graphs, GraphModel):
        raise InputError("the grammar comes before the graphs: write train(model, graphs)")
    settings, start, training = Settings(**options), load(grammar), Training()
    callback, threads = callback or Callback(), settings.threads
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
            observed = _observed(start, seen, budget, threads, callback)
            data, training.skipped = observed.data, observed.skipped
            if unseen is not None:
                test = _observed(start, unseen, budget, threads, Callback())
        if condition and settings.iterations != 0:
            # Two settings can fit capped data equally well, and the plain estimate is near the
            # one whose derivations end.
            with training.timing("learn"):
                switches = deque(learn(data, switches, Settings()), 1).pop().switches
        steps = learn(data, switches, settings, test.data if test else None, condition)
        last = training.follow((_with_unknown_labels(s, observed, test) for s in steps), callback)
    return replace(start, probs=last.switches.probs, training=training, style=None)


def _data(forests: Iterable[Forest], threads: int | None) -> Data:
    batches = Batches(forests, threads)
    return Data(batches, np.ones(len(batches)), batches.outcomes)


def _require_within(model: GraphModel, graphs: Iterable[Graph], cap: int) -> None:
    for graph in graphs:
        links = sum(len(nodes) != 1 for _, nodes in graph.edges)
        if (size := links if model.grammar.kind == HRG else graph.size) > cap:
            cause = f"a size of {size} is past the cap of {cap}; raise the cap"
            raise InputError(cause, graph.source, graph.line)


class _Observed(NamedTuple):
    data: Data
    skipped: int  # the observations that have no derivation
    log_unknown: float  # what unknown labels add to the log-likelihood, whatever the probabilities


def _observed(
    model: GraphModel, graphs: list[Graph], budget: float, threads: int | None, callback: Callback
) -> _Observed:
    """The forest of some graphs. Each one that has no derivation is reported."""
    if not (graphs := [graph for graph in graphs if graph.count]):
        raise InputError("there are no graphs to learn from; check the file and its --format")
    prepared = model.parser.prepare(graphs, budget, threads)
    reasons: dict[int, str] = {}
    in_forest: list[int] = []

    def forests() -> Iterator[Forest]:
        done = 0
        for batch in parse_batches(model.parser.compiled, prepared.graphs, budget, threads):
            reasons.update(batch.reasons)
            for indices, forest, _ in batch.parsed:
                impossible = forest.log_probs(model.probs[forest.outcomes]) == -np.inf
                reasons.update(dict.fromkeys(compress(indices, impossible), NO_DERIVATION))
                in_forest.extend(indices)
                yield forest
            callback.built(done := done + batch.size, len(graphs))

    data = _data(forests(), threads)
    if len(reasons) == len(graphs):
        cause = f"{reasons[0]}. No graph parses, so check that they go with this grammar"
        raise InputError(cause, graphs[0].source, graphs[0].line)
    for index in sorted(reasons):
        report(reasons[index], graphs[index].source, graphs[index].line)
    counts = np.array([graph.count for graph in graphs], np.float64)
    log_unknown = counts * (prepared.log_spellings + prepared.log_placements)
    return _Observed(
        data._replace(times=counts[in_forest]),
        sum(graphs[index].count for index in reasons),
        float(np.delete(log_unknown, list(reasons)).sum()),
    )


def _with_unknown_labels(step: Step, seen: _Observed, unseen: _Observed | None) -> Step:
    """A step whose figures include the cost of unknown labels, as those of parsing do."""
    held_out, free_energy = step.held_out, step.free_energy
    return step._replace(
        log_likelihood=step.log_likelihood + seen.log_unknown,
        objective=step.objective + seen.log_unknown,
        free_energy=None if free_energy is None else free_energy + seen.log_unknown,
        held_out=held_out + unseen.log_unknown if unseen and held_out is not None else None,
        better=step.better and _with_unknown_labels(step.better, seen, unseen),
    )
