"""Graphical EM: the one entry to every method, with restarts and the rules for stopping."""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.forest.interface import Forest
from lcparse.forest.switches import FIXED, Switches
from lcparse.learn.methods import BY_NAME, drawn
from lcparse.learn.objective import Data, Objective, Step
from lcparse.learn.settings import METHODS, Settings

__all__ = ["METHODS", "Data", "Settings", "Step", "em", "learn"]

_ADJUSTABLE = ("accelerated", "em", "map")


def em(forest: Forest, times: Floats, switches: Switches, settings: Settings) -> Iterator[Step]:
    """`learn`, where `switches` holds the forest's outcomes first, and then any others."""
    return learn(Data(forest, times, np.arange(len(forest.outcomes))), switches, settings)


def learn(
    data: Data,
    switches: Switches,
    settings: Settings,
    held_out: Data | None = None,
    condition: Data | None = None,
    parameters: int | None = None,
) -> Iterator[Step]:
    """Yield the state after 0, 1, … steps. The last state is the result.

    Restarts go on in the same numbering. If the best run, or the best step on `held_out`, was
    not the last, it is yielded once more. The data, held-out ones too, were seen only on the
    `condition` that one of its observations holds; they exclude each other, and have no `times`.
    `parameters` is the number of free ones, for BIC, where `switches` do not list every outcome.
    """
    if condition and settings.chosen not in _ADJUSTABLE:
        raise InputError(f"data seen on a condition need the method {' or '.join(_ADJUSTABLE)}")
    if settings.method in ("map", "vb") and settings.prior is None and not switches.prior.any():
        switches = switches._replace(prior=1.0 * (switches.switch != FIXED) * (switches.probs > 0))
    objective, numbers = Objective(data, switches, condition), count()
    parameters = switches.parameters if parameters is None else parameters
    best: _Judged | None = None
    for run in range(settings.runs):
        random = np.random.default_rng([settings.seed, run])
        start = objective.measure(drawn(switches, random)) if run else objective.first
        own: _Judged | None = None
        waited = 0
        for step in _run(objective, start, settings, random):
            step = step._replace(
                number=next(numbers), passes=objective.passes, parameters=parameters
            )
            now = _judge(step, held_out, condition)
            if own is None or held_out is None or now.beats(own):
                own, waited = now, 0
            elif not step.warming:
                waited += 1
            leader = own if best is None or own.beats(best) else best
            yield now.step if leader is now else now.step._replace(better=leader.step)
            if waited >= settings.patience:
                break
        best = leader
    if leader is not now:
        yield leader.step._replace(number=next(numbers), passes=objective.passes)


def _run(
    objective: Objective, last: Step, settings: Settings, random: np.random.Generator
) -> Iterator[Step]:
    yield last
    steps = BY_NAME[settings.chosen](objective, last, settings, random)
    for step in islice(steps, settings.iterations):
        yield step
        unsure = last.critical or last.warming or step.warming
        if not unsure and settings.stops(step.log_likelihood, step.objective - last.objective):
            return
        last = step


class _Judged(NamedTuple):
    step: Step
    scores: Floats | None  # each held-out observation's part of the log-likelihood

    def beats(self, other: "_Judged") -> bool:
        if self.scores is None or other.scores is None:
            # A run's start has the plain objective, which is no match for a method's own.
            alike = (self.step.free_energy is None) == (other.step.free_energy is None)
            return alike and self.step.objective > other.step.objective
        # With no prior, one step can make held-out observations impossible for good.
        both = np.isfinite(self.scores) & np.isfinite(other.scores)
        return bool(self.scores[both].sum() > other.scores[both].sum())


def _judge(step: Step, held_out: Data | None, condition: Data | None) -> _Judged:
    if held_out is None:
        return _Judged(step, None)
    scores = held_out.log_probs(step.switches.probs)
    if condition:
        scores = scores - np.logaddexp.reduce(condition.log_probs(step.switches.probs))
    scores = held_out.times * scores
    if not np.isfinite(scores).any():
        raise InputError("every held-out observation has probability zero; check them, or smooth")
    return _Judged(step._replace(held_out=float(scores[np.isfinite(scores)].sum())), scores)
