"""The objective that every method maximises, and the E-step that gives its expected counts."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, find, ratio, sums
from lcparse.errors import InputError
from lcparse.forest.interface import Expectation, Forest
from lcparse.forest.switches import FIXED, Switches

_HALVINGS = 30  # of a step that lowers the objective, after which it is below rounding


class Step(NamedTuple):
    """The state of learning after `number` steps."""

    number: int
    switches: Switches
    log_likelihood: float
    objective: float  # the log-likelihood plus the log prior, or what the method has in its place
    counts: Floats
    left_out: Bools  # the observations that were impossible at the start
    observations: float = 0  # the number of the others, with their repeats
    parameters: int = 0  # that are free
    passes: int = 0  # over the data, so far
    warming: bool = False  # whether a small gain is no sign of convergence, as while annealing
    free_energy: float | None = None
    held_out: float | None = None  # the log-likelihood of the held-out data that are possible
    better: Step | None = None  # an earlier step, to take if learning is cut short here
    carried: dict[str, Any] | None = None  # numbers and arrays that the method needs to go on
    checkpoint: Path | None = None  # a file from which this job can go on

    @property
    def critical(self) -> bool:
        """Whether derivations are infinitely long on average, so that counts are not finite."""
        return not np.isfinite(self.counts).all()


class Data(NamedTuple):
    """Observation `i` of `forest` was seen `times[i]` times.

    The forest's outcomes stand at the distinct `places` among the outcomes of the switches.
    Observation `i` was seen only because observation `cases[i]` of some condition held, or with
    no `cases`, because any of them did.
    """

    forest: Forest
    times: Floats
    places: Ints
    cases: Ints | None = None

    def log_probs(self, weights: Floats) -> Floats:
        return self.forest.log_probs(weights[self.places])

    def expect(self, weights: Floats, best: bool = False) -> Expectation:
        """Counts of all the switches' outcomes, over all derivations or the `best` ones."""
        sweep = self.forest.best_counts if best else self.forest.expect
        log_probs, own = sweep(weights[self.places], self.times)
        counts = np.zeros(len(weights))
        counts[self.places] = own
        return Expectation(log_probs, counts)

    def select(self, observations: Ints) -> Data:
        forest = self.forest.select(observations)
        own = find(self.forest.outcomes, forest.outcomes)
        return Data(forest, self.times[observations], self.places[own])


class Objective:
    """Measures switches on `data`, leaving out the observations that `start` makes impossible.

    If the data were seen only on a `condition`, their probabilities are divided by its.
    """

    def __init__(self, data: Data, start: Switches, condition: Data | None = None) -> None:
        self.condition, self.passes = condition, 1
        log_probs, counts = data.expect(start.probs)
        self.left_out = log_probs == -np.inf
        self.data = (
            data._replace(times=data.times * ~self.left_out) if self.left_out.any() else data
        )
        self._counted = slice(None) if self.data.times.all() else self.data.times > 0
        self.seen = float(self.data.times.sum())
        self.first = self._step(start, log_probs, counts)

    def total(self, log_probs: Floats) -> float:
        """The log-likelihood of the observations that are not left out."""
        return float(np.einsum("i,i", self.data.times[self._counted], log_probs[self._counted]))

    def expect(self, weights: Floats, best: bool = False) -> Expectation:
        self.passes += 1
        return self.data.expect(weights, best)

    def measure(self, switches: Switches) -> Step:
        return self._step(switches, *self.expect(switches.probs))

    def report(self, switches: Switches, counts: Floats) -> Step:
        """A step whose counts come from the method itself, as in Viterbi training."""
        return self._step(switches, self.data.log_probs(switches.probs), counts)

    def _step(self, switches: Switches, log_probs: Floats, counts: Floats) -> Step:
        log_likelihood = self.total(log_probs)
        if self.condition and self.seen:
            log_chances, held = chances(self.condition, self.data, switches.probs)
            log_likelihood -= self.total(log_chances)
            counts = counts + _failures(self.condition._replace(times=held), switches)
        objective = log_likelihood + switches.log_prior()
        return Step(0, switches, log_likelihood, objective, counts, self.left_out, self.seen)

    def improve(self, step: Step) -> Step:
        """One step of EM."""
        if step.critical:
            step = max(map(self.measure, _perturbed(step)), key=lambda other: other.objective)
        switches = step.switches.updated(step.counts)
        for _ in range(_HALVINGS):
            after = self.measure(switches)
            if not self.condition or after.objective >= step.objective:
                return after
            # Failure-adjusted EM overshot. Assuming more unseen failures would halve its step.
            switches = switches.normalised(switches.probs + step.switches.probs)
        return step


def chances(condition: Data, data: Data, probs: Floats) -> tuple[Floats, Floats]:
    """The log-probability of each observation's condition, and how often each condition held."""
    log_probs = condition.log_probs(probs)
    if data.cases is not None:
        return log_probs[data.cases], sums(data.cases, data.times, len(log_probs))
    total = float(np.logaddexp.reduce(log_probs))
    if total == -math.inf:
        raise InputError("the condition on which the data were seen has probability zero")
    return np.full(len(data.times), total), data.times.sum() * np.exp(log_probs - total)


def _failures(condition: Data, switches: Switches) -> Floats:
    """The counts in the runs that failed, and so were not seen (Cussens 2001).

    Those counts are `D · p − s`, where `s` are the counts given the condition and `D` is the
    number of draws from the switch in all the runs. A forest of successes does not tell `D`, so
    it is taken as the least that leaves no count negative. The fixed points do not depend on it.
    """
    probs, slots = switches.probs, switches.switch - FIXED
    given = condition.expect(probs).counts
    draws = sums(slots, given, 1)
    with np.errstate(invalid="ignore"):  # at a critical point
        np.maximum.at(draws, slots, ratio(given, probs))
        return np.maximum(draws[slots] * probs - given, 0)


def _perturbed(step: Step) -> Iterator[Switches]:
    """A point on each side of a critical one, from which EM can go on."""
    tilt = np.random.default_rng(0).normal(0, 0.1, len(step.counts)) * ~np.isfinite(step.counts)
    for sign in (1, -1):
        yield step.switches.normalised(step.switches.probs * np.exp(sign * tilt))
