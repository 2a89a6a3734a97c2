"""Graphical EM: the one learner."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Floats
from lcparse.errors import InputError
from lcparse.forest.interface import Forest
from lcparse.forest.switches import Switches

METHODS = ("em",)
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


@dataclass(frozen=True)
class Settings:
    """How to learn. None leaves the choice to the model or the machine."""

    method: str = "em"
    prior: float | None = None  # added to every expected count
    iterations: int | None = None  # the most steps; all are taken unless there is a tolerance too
    tolerance: float | None = None  # the least gain in the objective for one more step
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"there is no method '{self.method}'; choose {', '.join(METHODS)}")
        for name, least in (("prior", 0), ("iterations", 0), ("tolerance", 0), ("threads", 1)):
            value = getattr(self, name)
            if value is not None and not least <= value < math.inf:
                raise InputError(f"{name} must be a number from {least} up, not {value}")

    def stops(self, step: Step, gain: float) -> bool:
        if self.tolerance is None:
            least = GAIN_PER_NAT * max(1, -step.log_likelihood)
            return self.iterations is None and not gain >= least
        # With no limit on steps, a tolerance of zero must still end once nothing is gained.
        ended = self.iterations is None and not gain > 0
        return ended or (gain < self.tolerance and self.tolerance > 0)


def em(forest: Forest, times: Floats, switches: Switches, settings: Settings) -> Iterator[Step]:
    """Yield the state after 0, 1, … steps.

    `switches` holds the forest's outcomes first, and then any others of the same switches.
    Observation `i` was seen `times[i]` times.
    """
    iterations = settings.iterations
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
        if settings.stops(step, step.objective - last.objective) and not last.critical:
            return


def _tilts(step: Step) -> Iterator[Switches]:
    """A point on each side of a critical one, from which EM can go on."""
    tilt = np.random.default_rng(0).normal(0, 0.1, len(step.counts)) * ~np.isfinite(step.counts)
    for sign in (1, -1):
        yield step.switches.normalised(step.switches.probs * np.exp(sign * tilt))
