"""Graphical EM: the one learner."""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Floats
from lcparse.forest.interface import Forest
from lcparse.forest.switches import Switches

GAIN_PER_NAT = 1e-7  # the default tolerance, as a share of the log-likelihood


class Step(NamedTuple):
    """The state of learning after `number` steps."""

    number: int
    switches: Switches
    log_likelihood: float
    objective: float  # the log-likelihood plus the log prior
    counts: Floats
    left_out: Bools  # the observations that were impossible at the start

    @property
    def critical(self) -> bool:
        """Whether derivations are infinitely long on average, so that counts are not finite."""
        return not np.isfinite(self.counts).all()


def em(
    forest: Forest,
    times: Floats,
    switches: Switches,
    iterations: int | None = None,
    tolerance: float | None = None,
) -> Iterator[Step]:
    """Yield the state after 0, 1, … steps, until `iterations` or a gain below `tolerance`.

    `switches` holds the forest's outcomes first, and then any others of the same switches.
    Observation `i` was seen `times[i]` times. With `iterations` alone, all of them are taken.
    """
    used, left_out = len(forest.outcomes), np.zeros(len(times), np.bool_)

    def measure(number: int, switches: Switches) -> Step:
        log_probs, counts = forest.expect(switches.probs[:used], times * ~left_out)
        if number == 0:
            left_out[:] = log_probs == -np.inf
        log_likelihood = float((times[~left_out] * log_probs[~left_out]).sum())
        objective = log_likelihood + switches.log_prior()
        counts = np.pad(counts, (0, len(switches.probs) - used))
        return Step(number, switches, log_likelihood, objective, counts, left_out)

    step = measure(0, switches)
    yield step
    for number in count(1) if iterations is None else range(1, iterations + 1):
        start = step
        if step.critical:
            nearby = (measure(number, tilted) for tilted in _tilts(step))
            start = max(nearby, key=lambda other: other.objective)
        last, step = step, measure(number, start.switches.normalised(start.counts + switches.prior))
        yield step
        least = tolerance
        if least is None:
            least = GAIN_PER_NAT * max(1, -step.log_likelihood) if iterations is None else -math.inf
        if step.objective - last.objective < least and not last.critical:
            return


def _tilts(step: Step) -> Iterator[Switches]:
    """A point on each side of a critical one, from which EM can go on."""
    tilt = np.random.default_rng(0).normal(0, 0.1, len(step.counts)) * ~np.isfinite(step.counts)
    for sign in (1, -1):
        yield step.switches.normalised(step.switches.probs * np.exp(sign * tilt))
