"""Many forests as one, swept where they are held."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from lcparse.arrays import Floats, Ints, distinct, ints, offsets
from lcparse.forest.interface import Expectation, Forest
from lcparse.run.backend import Held
from lcparse.run.spill import Container, MemoryBudget

Sweep: TypeAlias = Literal["log_probs", "expect", "best_counts"]

_WAITING = 4_000_000  # counts that may wait to be summed, which take 32 MB


class _Part(NamedTuple):
    """A forest whose outcomes stand at `places` among those of a larger one."""

    forest: Forest
    places: Ints
    times: Floats

    def sweep(self, kind: Sweep, weights: Floats) -> Expectation:
        if kind == "log_probs":
            return Expectation(self.forest.log_probs(weights[self.places]), np.zeros(0))
        sweep = self.forest.expect if kind == "expect" else self.forest.best_counts
        return sweep(weights[self.places], self.times)


class _Union:
    """What every forest made of others has: the union of their outcomes, and the three sweeps."""

    def __init__(self, outcomes: Sequence[Ints], single: bool = False) -> None:
        """A `single` forest keeps its own outcomes, which need not be sorted or distinct."""
        self.outcomes = outcomes[0] if single else distinct(np.concatenate([ints([]), *outcomes]))
        self._places = [
            np.arange(len(own)) if single else self.outcomes.searchsorted(own) for own in outcomes
        ]

    def _swept(self, kind: Sweep, weights: Floats, times: Floats) -> Expectation:
        raise NotImplementedError

    def _summed(self, results: Iterable[Expectation]) -> tuple[list[Floats], Floats]:
        """Each forest's log-probabilities, and the sum of all their counts, taken in order."""
        log_probs, counts = [], np.zeros(len(self.outcomes))
        for places, result in zip(self._places, results, strict=True):
            log_probs.append(result.log_probs)
            if len(result.counts):
                np.add.at(counts, places, result.counts)
        return log_probs, counts

    def log_probs(self, weights: Floats) -> Floats:
        return self._swept("log_probs", weights, np.zeros(0)).log_probs

    def expect(self, weights: Floats, times: Floats) -> Expectation:
        return self._swept("expect", weights, times)

    def best_counts(self, weights: Floats, times: Floats) -> Expectation:
        return self._swept("best_counts", weights, times)


class Bundle(_Union, Container):
    """Some forests in one process, as a forest of `size` observations.

    Each of `forests` comes with the indices of its observations. Any other observation is
    impossible, and `failures` may say why.
    """

    def __init__(
        self, size: int, forests: Sequence[tuple[Ints, Forest]], failures: dict[int, str]
    ) -> None:
        super().__init__([forest.outcomes for _, forest in forests], len(forests) == 1)
        self.size, self.forests, self.failures = size, list(forests), failures
        self._is_plain = len(forests) == 1 and np.array_equal(forests[0][0], np.arange(size))

    def __len__(self) -> int:
        return self.size

    def spill(self, budget: MemoryBudget) -> None:
        self.forests = [(members, budget.keep(forest)) for members, forest in self.forests]

    def _swept(self, kind: Sweep, weights: Floats, times: Floats) -> Expectation:
        if self._is_plain:
            return _Part(self.forests[0][1], self._places[0], times).sweep(kind, weights)
        by_forest, counts = self._summed(
            _Part(forest, places, times[members] if len(times) else times).sweep(kind, weights)
            for (members, forest), places in zip(self.forests, self._places, strict=True)
        )
        log_probs = np.full(self.size, -np.inf)
        for (members, _), own in zip(self.forests, by_forest, strict=True):
            log_probs[members] = own
        return Expectation(log_probs, counts[: 0 if kind == "log_probs" else None])

    def select(self, observations: Ints) -> Bundle:
        forests = []
        for members, forest in self.forests:
            if len(kept := np.flatnonzero(np.isin(members, observations))):
                forests.append((observations.searchsorted(members[kept]), forest.select(kept)))
        return Bundle(len(observations), forests, {})


def _outline(forest: Forest) -> tuple[Ints, int]:
    return forest.outcomes, len(forest)


def _selected(forest: Forest, observations: Ints) -> Forest:
    return forest.select(observations) if len(observations) else Bundle(0, [], {})


class Batches(_Union):
    """Held forests, end to end. In a sweep only weights go to them, and only counts come back."""

    def __init__(self, forests: Held[Forest] | Held[Bundle]) -> None:
        outlines = list(forests.each(_outline))
        super().__init__([outcomes for outcomes, _ in outlines])
        self.forests, self._starts = forests, offsets([size for _, size in outlines])
        self._parts: Held[_Part] | None = None
        self._times = np.zeros(0)  # that the parts have

    def __len__(self) -> int:
        return int(self._starts[-1])

    def split(self, values: Floats) -> list[Floats]:
        """A value for each observation, cut into those of each forest."""
        return [values[start:end] for start, end in pairwise(self._starts.tolist())]

    def _swept(self, kind: Sweep, weights: Floats, times: Floats) -> Expectation:
        """`times` are sent only when they change, so a caller must never alter them in place."""
        is_new = not (
            kind == "log_probs" or times is self._times or np.array_equal(times, self._times)
        )
        if self._parts is None or is_new:
            self._times = times
            self._parts = self.forests.derive(_Part, self._places, self.split(self._times))
        sweep = partial(_Part.sweep, kind=kind, weights=weights)
        at_once = _WAITING // (len(weights) + 1) + 1
        log_probs, counts = self._summed(self._parts.each(sweep, at_once=at_once))
        return Expectation(np.concatenate([np.zeros(0), *log_probs]), counts)

    def select(self, observations: Ints) -> Batches:
        shares = np.split(observations, observations.searchsorted(self._starts[1:-1]))
        own = [share - start for share, start in zip(shares, self._starts, strict=False)]
        return Batches(self.forests.derive(_selected, own))
