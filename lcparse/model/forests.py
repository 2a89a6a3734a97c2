"""From data to forests, for any model: plan the batches, build them, and explain the failures."""

from __future__ import annotations

import math
import pickle
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, ints, offsets
from lcparse.errors import InputError
from lcparse.forest.interface import Forest
from lcparse.messages import report
from lcparse.model.data import Built, Dataset, Failure, Plan, Scores, all_impossible
from lcparse.model.definition import Definition
from lcparse.run.backend import Backend
from lcparse.run.batches import Batches, Bundle

# Past this many, neighbouring batches sum their counts first, so a cluster's traffic stops growing.
MAX_BUNDLES = 400
_MAX_REPORTED = 1000  # failures of training data that are named one by one


class _Sealed(NamedTuple):
    """A batch that the client passes on between workers, and need not unpickle."""

    data: bytes


def _opened(batch: Any) -> Sequence[Any]:
    items: Sequence[Any] = (
        pickle.loads(zlib.decompress(batch.data)) if isinstance(batch, _Sealed) else batch
    )
    return items


def bundled(build: Callable[[Any], Forest | Built], batches: Sequence[Any]) -> Bundle:
    """Build some batches, as one forest of all their items."""
    forests, failures, start = list[tuple[Ints, Forest]](), dict[int, str](), 0
    for batch in map(_opened, batches):
        built = build(batch)
        if not isinstance(built, Built):
            built = Built([(np.arange(len(batch)), built)], {})
        forests += [(start + members, forest) for members, forest in built.forests]
        failures |= {start + item: reason for item, reason in built.failures.items()}
        start += len(batch)
    return Bundle(start, forests, failures)


def _score_batch(model: Definition[Any, Any], batch: Any) -> tuple[Floats, dict[int, str]]:
    bundle = bundled(model.builder(), [batch])
    log_probs = bundle.log_probs(model.weights(bundle.outcomes))
    failed = np.flatnonzero(log_probs == -np.inf).tolist()
    return log_probs, {i: bundle.failures.get(i) or model.why_impossible(batch[i]) for i in failed}


def score(model: Definition[Any, Any], observations: Sequence[Any], backend: Backend) -> Scores:
    """Each forest is built, swept once and dropped."""
    plan = model.plan(observations, reused=False)
    by_batch, reasons, start = [], dict[int, str](), 0
    for log_probs, own in backend.map(partial(_score_batch, model), plan.batches):
        by_batch.append(log_probs)
        reasons |= {start + item: reason for item, reason in own.items()}
        start += len(log_probs)
    by_item = np.concatenate([*by_batch, [-np.inf]])
    if plan.cases:
        numbers: dict[Hashable, int] = {}
        case = ints([numbers.setdefault(case, len(numbers)) for case in plan.cases])
        condition = model.condition(list(numbers))
        chances = condition.log_probs(model.weights(condition.outcomes))
        by_item[:-1] -= np.nan_to_num(chances, neginf=0)[case]
    log_probs = by_item[plan.which] + (0 if plan.log_factors is None else plan.log_factors)
    failures = [
        Failure(observations[i], plan.reasons.get(i) or reasons[int(plan.which[i])])
        for i in np.flatnonzero(log_probs == -np.inf).tolist()
    ]
    return Scores(log_probs, failures)


class _Planned(NamedTuple):
    """The plan of one shard, with all that is kept of its observations."""

    plan: Plan
    sizes: list[int]  # of the batches
    times: Floats
    lines: Ints
    source: str | None
    sources: Sequence[str | None] | None

    def where(self, index: int) -> tuple[str | None, int]:
        return self.sources[index] if self.sources else self.source, int(self.lines[index])


def _narrow(values: Any) -> Any:
    """The same numbers in fewer bytes, if that is possible: one is kept for each observation."""
    for kind in (np.int8, np.int32):
        with np.errstate(invalid="ignore"):
            if np.array_equal(narrow := values.astype(kind), values):
                return narrow
    return values


def _plan_shard(model: Definition[Any, Any], cap: int | None, seal: bool, shard: Any) -> _Planned:
    observations, times, lines, source, sources = model.dataset(shard)
    if not times.all():
        seen = np.flatnonzero(times)
        sources = sources and [sources[i] for i in seen.tolist()]
        observations, times, lines = (
            [observations[i] for i in seen.tolist()],
            times[seen],
            lines[seen],
        )
    for index, observation in enumerate(observations if cap is not None else ()):
        if cap is not None and (size := model.size(observation)) > cap:
            cause = f"a size of {size} is past the cap of {cap}; raise the cap"
            raise InputError(cause, sources[index] if sources else source, int(lines[index]))
    plan = model.plan(observations, reused=True)
    sizes = list(map(len, plan.batches))
    if seal:
        plan = plan._replace(
            batches=[_Sealed(zlib.compress(pickle.dumps(batch), 1)) for batch in plan.batches]
        )
    plan = plan._replace(which=_narrow(plan.which))
    return _Planned(plan, sizes, _narrow(times), _narrow(lines), source, sources)


def _failures_of(bundle: Bundle) -> dict[int, str]:
    return bundle.failures


def _reasons(model: Definition[Any, Any], job: tuple[Any, list[int]]) -> list[str]:
    batch = _opened(job[0])
    return [model.why_impossible(batch[item]) for item in job[1]]


class TrainingData:
    """Data as forests that a backend holds, to be swept at every step.

    `forest` has a root for each item, over the model's keys, and `times` says how often each item
    occurs. Of an observation only its line is kept, to report it if it turns out to be impossible.
    """

    def __init__(
        self,
        model: Definition[Any, Any],
        data: Any,
        backend: Backend,
        cap: int | None = None,
        progress: Callable[[int, int], object] = max,
        build: Callable[[Any], Forest | Built] | None = None,
        max_bundles: Callable[[int], int] = lambda items: MAX_BUNDLES,
    ) -> None:
        """`progress` gets the items done and their total. `build` replaces the model's own.

        `max_bundles` gives the limit on bundles for a number of items.
        """
        self._model, self._backend = model, backend
        self._shards = list(self._planned(data, cap))
        self._batches = [batch for shard in self._shards for batch in shard.plan.batches]
        self._starts = offsets([size for shard in self._shards for size in shard.sizes])
        items, count = int(self._starts[-1]), len(self._batches)
        firsts = offsets([sum(shard.sizes) for shard in self._shards]).tolist()
        self._which = [
            _narrow(np.where(shard.plan.which < 0, items, ints(shard.plan.which) + first))
            for shard, first in zip(self._shards, firsts, strict=False)
        ]
        self.times = self._by_item([shard.times for shard in self._shards])
        self.cases = list(chain.from_iterable(shard.plan.cases or () for shard in self._shards))
        bundles = min(count, max_bundles(items))
        self._cuts = [count * b // max(bundles, 1) for b in range(bundles + 1)]
        self.bundles = backend.hold(
            partial(bundled, build or model.builder()),
            [self._batches[start:end] for start, end in pairwise(self._cuts)],
            lambda done: progress(int(self._starts[self._cuts[done]]), items),
        )
        self.forest = Batches(self.bundles)

    def _planned(self, data: Any, cap: int | None) -> Iterator[_Planned]:
        """Planning is plain Python, so threads would not speed it up, but workers do."""
        shards = iter(self._model.shards(data))
        for first in shards:
            on_workers = self._backend.is_remote and not isinstance(first, Dataset)
            work, jobs = partial(_plan_shard, self._model, cap, on_workers), chain([first], shards)
            yield from self._backend.map(work, jobs, ahead=1) if on_workers else map(work, jobs)

    def _by_item(self, values: Sequence[Floats]) -> Floats:
        totals = np.zeros(self._starts[-1] + 1)
        for which, own in zip(self._which, values, strict=True):
            np.add.at(totals, which, own.astype(np.float64))
        return totals[:-1]

    def log_factor(self, impossible: Bools) -> float:
        """What the factors outside the forests add to the log-likelihood of the possible items."""
        if all(shard.plan.log_factors is None for shard in self._shards):
            return 0.0
        factors = [
            shard.times * (0 if shard.plan.log_factors is None else shard.plan.log_factors)
            for shard in self._shards
        ]
        return float(self._by_item(factors)[~impossible].sum())

    def report(self, impossible: Bools) -> int:
        """Log the observations that are left out, and count them. It is an error if all are."""
        is_out = np.append(impossible, True)
        failed = [np.flatnonzero(is_out[which]) for which in self._which]
        named = [(s, i) for s, own in enumerate(failed) for i in own[:_MAX_REPORTED].tolist()]
        named = named[: 1 if impossible.all() else _MAX_REPORTED]
        reasons = self._explained({int(self._which[s][i]) for s, i in named} - {len(impossible)})
        for s, i in named:
            shard = self._shards[s]
            reason = shard.plan.reasons.get(i) or reasons[int(self._which[s][i])]
            source, line = shard.where(i)
            if impossible.all():
                raise all_impossible(self._model.unit, source, (line, reason))
            report(reason, source, line)
        source = self._shards[0].source if self._shards else None
        if impossible.all():
            raise all_impossible(self._model.unit, source, None)
        if more := sum(map(len, failed)) - len(named):
            report(f"{more:,} more {self._model.unit}s are left out", source, None)
        times = [one.times[own].sum() for one, own in zip(self._shards, failed, strict=True)]
        return math.ceil(sum(times))  # a fractional count is not lost

    def _explained(self, items: set[int]) -> dict[int, str]:
        if not items:
            return {}
        reasons = {
            int(self._starts[cut]) + item: reason
            for cut, own in zip(self._cuts, self.bundles.each(_failures_of), strict=False)
            for item, reason in own.items()
        }
        by_batch = defaultdict[int, list[int]](list)
        for item in sorted(items.difference(reasons)):
            batch = int(self._starts.searchsorted(item, "right")) - 1
            by_batch[batch].append(item - int(self._starts[batch]))
        jobs = [(self._batches[batch], own) for batch, own in by_batch.items()]
        work, on_workers = (
            partial(_reasons, self._model),
            any(isinstance(b, _Sealed) for b, _ in jobs),
        )
        found = self._backend.map(work, jobs) if on_workers else map(work, jobs)
        for (batch, own), texts in zip(by_batch.items(), found, strict=True):
            reasons.update(zip((self._starts[batch] + own).tolist(), texts, strict=True))
        return reasons
