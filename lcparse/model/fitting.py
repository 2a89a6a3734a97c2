"""Training any model: from its data to forests, through the learner, and back to a model."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lcparse.arrays import Ints, distinct, ints
from lcparse.forest.interface import Forest
from lcparse.learn.em import learn
from lcparse.learn.objective import Data, Step
from lcparse.learn.progress import Callback, Training
from lcparse.learn.settings import Settings
from lcparse.model.definition import Definition
from lcparse.model.forests import TrainingData
from lcparse.run.backend import Backend
from lcparse.run.choice import backend_for

Fitted = TypeVar("Fitted", bound=Definition[Any, Any])


class TrainingJob(NamedTuple):
    """One training job. An outer loop, such as split-merge, may fit many models within it."""

    settings: Settings
    backend: Backend
    training: Training  # the record of all its steps
    callback: Callback


@contextmanager
def training_job(settings: Settings, callback: Callback | None = None) -> Iterator[TrainingJob]:
    with backend_for(settings.threads, settings.scheduler, settings.memory_bytes) as backend:
        yield TrainingJob(settings, backend, Training(), callback or Callback())


def fit(
    model: Fitted, data: Any, job: TrainingJob, held_out: Any = None, capped_at: int | None = None
) -> Fitted:
    """The model that the learner reaches from this one. Ctrl-C ends it with the model so far."""
    settings, backend, training, callback = job
    with training.timing("parse"):
        short = None if capped_at is None else model.capped(capped_at)
        seen = TrainingData(model, data, backend, capped_at, callback.built)
        sets = [seen]
        if held_out is not None:
            sets.append(TrainingData(model, held_out, backend, capped_at))
        for one in sets:
            if not len(one.forest.outcomes):
                one.report(one.forest.log_probs(np.zeros(0)) == -np.inf)
        numbers: dict[Hashable, int] = {}
        cases = [ints([numbers.setdefault(c, len(numbers)) for c in one.cases]) for one in sets]
        given = model.condition(list(numbers)) if numbers else short
        condition = None if given is None else model.over_outcomes(given)
        forests = [model.over_outcomes(one.forest) for one in sets]
        trained = _outcomes_of(forests[0], condition if numbers else None)
        outcomes = _outcomes_of(*forests, condition)
        start = model.starting_point(outcomes, trained, settings)

        def placed(forest: Forest, times: Any, case: Ints | None = None) -> Data:
            return Data(forest, times, start.places[outcomes.searchsorted(forest.outcomes)], case)

        observed, *tests = (
            placed(forest, one.times, case if numbers else None)
            for forest, one, case in zip(forests, sets, cases, strict=True)
        )
        required = None if condition is None else placed(condition, np.ones(len(condition)))
        switches, test, test_factor = start.switches, next(iter(tests), None), 0.0
        if test:
            sets[1].report(impossible := test.log_probs(switches.probs) == -np.inf)
            test_factor = sets[1].log_factor(impossible)
    if short is not None and model.starts_capped_from_plain and settings.iterations != 0:
        # Two settings can fit capped data equally well, and the plain estimate is near the one
        # whose derivations end.
        with training.timing("learn"):
            switches = deque(learn(observed, switches, Settings()), 1).pop().switches

    def reported(steps: Iterable[Step]) -> Iterator[Step]:
        factor = None
        for step in steps:
            if factor is None:
                training.skipped, factor = (
                    seen.report(step.left_out),
                    seen.log_factor(step.left_out),
                )
            yield with_factors(step, factor, test_factor)

    steps = learn(observed, switches, settings, test, required, start.parameters)
    fitted: Fitted = start.fitted(training.follow(reported(steps), callback))
    return fitted


def _outcomes_of(*forests: Forest | None) -> Ints:
    return distinct(np.concatenate([forest.outcomes for forest in forests if forest is not None]))


def with_factors(step: Step, factor: float, held_out_factor: float) -> Step:
    """A step whose figures include the log-factors outside the forests, as scores do."""
    if not (factor or held_out_factor):
        return step
    return step._replace(
        log_likelihood=step.log_likelihood + factor,
        objective=step.objective + factor,
        free_energy=None if step.free_energy is None else step.free_energy + factor,
        held_out=None if step.held_out is None else step.held_out + held_out_factor,
        better=step.better and with_factors(step.better, factor, held_out_factor),
    )
