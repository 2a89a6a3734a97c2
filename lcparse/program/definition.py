"""A program as the shared learner and scorer take it, once its rules for some data are known."""

import reprlib
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from lcparse.arrays import Floats, Ints, ints
from lcparse.forest.interface import Forest
from lcparse.forest.switches import FIXED, Switches
from lcparse.formats.model_file import Stored
from lcparse.learn.objective import Step
from lcparse.learn.settings import Settings
from lcparse.model.data import Plan, StartingPoint
from lcparse.model.definition import Definition
from lcparse.model.fitting import TrainingJob
from lcparse.model.forests import bundled
from lcparse.program import saving
from lcparse.program.explanations import Explanation
from lcparse.program.forests import ForestBuilder, Query, QueryBatch
from lcparse.run.backend import Backend
from lcparse.run.batches import Batches

# Sequences are sorted by this many of their last symbols, since those that end alike share most
# of their forests. It is a rule of thumb, and changes only the size of a forest.
_SORTED_SUFFIX = 16


class TabledProgram(Definition[Query, Explanation]):
    """The rules that tabling found for some queries. A key is an index into `forests.probs()`.

    If runs can fail, probabilities are conditional on success, as in failure-adjusted maximisation.
    The probability of success depends on a query's *case*: its call, and its length if the program
    asks more().
    """

    def __init__(self, forests: ForestBuilder, backend: Backend) -> None:
        self._forests, self._backend = forests, backend
        self._searcher, self._probs = forests.searcher, forests.probs()
        self._items: list[Query] = []  # of all the plans so far; a batch holds indices into it

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets only arrays, so it needs none of the user's code."""
        return {"_searcher": self._searcher, "_probs": self._probs}

    def plan(self, observations: Sequence[Query], reused: bool) -> Plan:
        forests, items = self._forests, list(dict.fromkeys(observations))
        if forests.emits:
            number, last = forests.table.tokens.get, slice(None, -_SORTED_SUFFIX - 1, -1)
            items.sort(key=lambda query: [*map(number, query.seen[last], repeat(-1))])
        index = {query: i for i, query in enumerate(items)}
        batches = forests.batches(items, len(self._items))
        self._items += items
        cases = list(map(self._case, items)) if forests.table.fails else None
        return Plan(batches, ints([index[query] for query in observations]), {}, cases=cases)

    def _case(self, query: Query) -> Hashable:
        return query.call, len(query.seen) if self._forests.table.asks_length else 0

    def builder(self) -> Callable[[QueryBatch], Forest]:
        return self._searcher.build

    def weights(self, keys: Ints) -> Floats:
        return self._probs[keys]

    def condition(self, cases: Sequence[Any]) -> Forest:
        """The forest of all the runs that succeed, in each case."""
        batches = [[batch] for batch in self._forests.successes(cases)]
        return Batches(self._backend.hold(partial(bundled, self.builder()), batches))

    def log_success(self, query: Query) -> float:
        """The log-probability that a run succeeds, in this query's case."""
        forest = self.condition([self._case(query)])
        return float(forest.log_probs(self.weights(forest.outcomes))[0])

    def stored(self) -> Stored:
        return saving.stored(saving.owners(self._forests.table.first_outcome))


class ProgramInTraining(TabledProgram):
    """Its result is left in the program's own switches. Those that were never set get `noise`."""

    def __init__(self, forests: ForestBuilder, job: TrainingJob, noise: float) -> None:
        super().__init__(forests, job.backend)
        self._training, self._noise = job.training, noise

    def why_impossible(self, item: int) -> str:
        return impossible(self._forests, self._items[item])

    def starting_point(self, outcomes: Ints, trained: Ints, settings: Settings) -> StartingPoint:
        groups, at = self._forests.groups, self._forests.at
        group_of = np.arange(len(groups)).repeat(np.diff(at))
        # A switch that no observation comes to has nothing to learn, and gets no noise.
        learned = [g for g in np.unique(group_of[trained]).tolist() if not groups[g].fixed]
        switch = np.where(np.isin(group_of, learned), group_of, FIXED)
        is_unset = ints([not group.is_set for group in groups])[group_of]
        jitter = np.random.default_rng(settings.seed).lognormal(0, self._noise, len(switch))
        switches = Switches(switch, self._probs, (switch != FIXED) * float(settings.prior or 0))

        def fitted(step: Step) -> ProgramInTraining:
            for g in learned:
                groups[g].set(step.switches.probs[at[g] : at[g + 1]].copy(), self._training)
            return self

        return StartingPoint(switches.normalised(self._probs * jitter**is_unset), outcomes, fitted)


def impossible(forests: ForestBuilder, query: Query) -> str:
    """Why an observation has probability zero."""
    shown = reprlib.repr(tuple(query.seen) if forests.emits else query.seen)
    known = forests.table.tokens
    if forests.emits and not known:
        return f"{query.call} emits nothing; what a function returns is seen by a Program"
    if forests.emits and (new := [t for t in query.seen if t is not None and t not in known]):
        return f"{query.call} never emits {new[0]!r}, which is in {shown}"
    results = forests.table.roots[query.call].answers
    if not (results or forests.emits):
        return f"no run of {query.call} ends and succeeds, so {shown} has probability zero"
    if not forests.emits and query.seen not in results:
        return f"{query.call} never returns {shown}, but only {reprlib.repr([*results])[1:-1]}"
    return f"{shown} has probability zero under {query.call}"
