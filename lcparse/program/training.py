"""Handing a program's observations and switches to the learner."""

import reprlib
from collections import Counter
from collections.abc import Sequence
from itertools import repeat

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, ints
from lcparse.errors import InputError
from lcparse.forest.switches import FIXED, Switches
from lcparse.learn.em import Data, Settings, learn
from lcparse.learn.progress import Callback, Training
from lcparse.messages import log
from lcparse.program.forests import ForestBuilder, Query
from lcparse.program.runner import Call

_MAX_REPORTED = 5  # impossible observations


class Observations:
    """Turns queries into the learner's data.

    If runs can fail, probabilities are conditional on success, as in failure-adjusted maximisation.
    The probability of success depends on a query's *case*: its call, and its length if the program
    asks more(). `condition` covers the cases of all the queries that were passed in before it.
    """

    def __init__(self, forests: ForestBuilder, threads: int | None = None) -> None:
        self._forests, self._threads = forests, threads
        self._cases: dict[tuple[Call, int], int] = {}

    def _numbered(self, queries: Sequence[Query]) -> Ints:
        asks_length, numbers = self._forests.table.asks_length, self._cases
        cases = [(call, len(seen) if asks_length else 0) for call, seen in queries]
        return ints([numbers.setdefault(case, len(numbers)) for case in cases])

    def data(self, counted: Counter[Query]) -> tuple[list[Query], Data]:
        """The distinct queries, in the order of their data."""
        pairs = list(counted.items())
        if self._forests.emits:  # sequences that end alike share most
            number = self._forests.table.tokens.get
            pairs.sort(key=lambda pair: [*map(number, pair[0].seen[:-17:-1], repeat(-1))])
        queries, times = [query for query, _ in pairs], np.array([n for _, n in pairs], np.float64)
        forest = self._forests.forest(queries, self._threads)
        return queries, Data(forest, times, forest.outcomes, self._numbered(queries))

    def condition(self) -> Data:
        forest = self._forests.successes(list(self._cases), self._threads)
        return Data(forest, np.ones(len(forest)), forest.outcomes)

    def log_successes(self, queries: Sequence[Query]) -> Floats:
        cases = self._numbered(queries)
        return self.condition().log_probs(self._forests.probs())[cases]

    def log_scales(self, queries: Sequence[Query]) -> Floats:
        """The log-probability of success for each query, or 0 if no run can fail."""
        if not self._forests.table.fails:
            return np.zeros(len(queries))
        return np.nan_to_num(self.log_successes(queries), neginf=0)


def _switches(forests: ForestBuilder, settings: Settings, noise: float) -> Switches:
    """The learner's starting point. Switches that were never set get log-normal noise."""
    sizes, groups = np.diff(forests.at), forests.groups
    switch = ints([FIXED if group.fixed else s for s, group in enumerate(groups)]).repeat(sizes)
    unset = ints([not group.is_set for group in groups]).repeat(sizes)
    switches = Switches(switch, forests.probs(), (switch != FIXED) * float(settings.prior or 0))
    jitter = np.random.default_rng(settings.seed).lognormal(0, noise, len(switch))
    return switches.normalised(switches.probs * jitter**unset)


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


def _report(forests: ForestBuilder, queries: Sequence[Query], left_out: Bools) -> None:
    reasons = [impossible(forests, queries[q]) for q in np.flatnonzero(left_out)[:_MAX_REPORTED]]
    if left_out.all():
        raise InputError(f"{reasons[0]}. No observation is possible; check the program and data")
    for reason in reasons:
        log.warning("%s, so it is left out", reason)
    if left_out.sum() > _MAX_REPORTED:
        log.warning("and so are %d others", left_out.sum() - _MAX_REPORTED)


def train(
    forests: ForestBuilder,
    seen: Counter[Query],
    unseen: Counter[Query],
    settings: Settings,
    noise: float,
    training: Training,
    callback: Callback,
) -> None:
    """Learn, and leave the probabilities in the switches."""
    with training.timing("parse"):
        observations, held_out = Observations(forests, settings.threads), None
        queries, data = observations.data(seen)
        callback.built(len(queries), len(queries))
        switches = _switches(forests, settings, noise)
        left_out = data.log_probs(switches.probs) == -np.inf
        _report(forests, queries, left_out)
        training.skipped = int(data.times[left_out].sum())
        if unseen:
            queries, held_out = observations.data(unseen)
            _report(forests, queries, held_out.log_probs(switches.probs) == -np.inf)
        condition = observations.condition() if forests.table.fails else None
        used = np.zeros(len(switches.probs), np.bool_)
        used[data.places] = True
        used[condition.places if condition else []] = True
        # A switch that no observation comes to has nothing to learn, and must not keep its noise.
        used = np.isin(switches.switch, switches.switch[used])
        switch = np.where(used, switches.switch, FIXED)
        probs = np.where(used, switches.probs, forests.probs())
        switches = Switches(switch, probs, switches.prior * used)
    last = training.follow(learn(data, switches, settings, held_out, condition), callback)
    for group, start in zip(forests.groups, forests.at.tolist(), strict=False):
        if switch[start] != FIXED:
            group.set(last.switches.probs[start : start + len(group.probs)].copy(), training)
