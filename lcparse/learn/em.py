"""Graphical EM: the one entry to every method, with restarts and the rules for stopping."""

from collections.abc import Iterator

import numpy as np

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.forest.interface import Forest
from lcparse.forest.switches import FIXED, Switches
from lcparse.learn.checkpoints import Checkpoint
from lcparse.learn.methods import BY_NAME, random_start
from lcparse.learn.objective import Data, Objective, Step, chances
from lcparse.learn.settings import METHODS, Settings
from lcparse.learn.state import ScoredStep, State

__all__ = ["METHODS", "Data", "Settings", "Step", "em", "learn"]

_ADJUSTABLE = ("accelerated", "em", "map")
# To NumPy, [seed, 0] is the seed itself, from which a model may have drawn its starting point.
_FIRST_STREAM = 2**32 - 1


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
    """Run graphical EM, or another of its methods, on any forest.

    A job that finds its own checkpoint yields the figures of the steps in that, and goes on. The
    checkpoint stays at the end, since the result is not saved yet.

    Parameters
    ----------
    data : Data
        The forest, the count of each observation, and where its outcomes stand in `switches`.
    switches : Switches
        The starting probabilities and the prior.
    settings : Settings
        The method, and when to stop.
    held_out : Data, optional
        Other observations. The step that does best on them is the result.
    condition : Data, optional
        For failure-adjusted EM. An observation was seen only because one of the condition's
        observations held: the one that `data.cases` names, or else any of them, in which case
        they must exclude each other. The condition's own `times` are not read.
    parameters : int, optional
        The number of free parameters, for BIC, if `switches` do not list every outcome.

    Yields
    ------
    Step
        The state after 0, 1, … steps, with restarts in the same numbering. The last is the result,
        so an earlier step that was better is yielded once more.
    """
    if condition and settings.chosen not in _ADJUSTABLE:
        raise InputError(f"data seen on a condition need the method {' or '.join(_ADJUSTABLE)}")
    if settings.method in ("map", "vb") and settings.prior is None and not switches.prior.any():
        switches = switches._replace(prior=1.0 * (switches.switch != FIXED) * (switches.probs > 0))
    objective = Objective(data, switches, condition)
    parameters = switches.parameters if parameters is None else parameters
    first = _judge(objective.first._replace(parameters=parameters), held_out, condition)
    checkpoint = Checkpoint(settings, first, data.times)
    state = checkpoint.read() or State()
    if state.current:
        objective.passes = state.current.step.passes
        for number, (log_likelihood, unseen) in enumerate(state.history[:-1]):
            yield state.current.step._replace(
                number=number, log_likelihood=log_likelihood, held_out=unseen
            )
        yield state.last_step._replace(checkpoint=checkpoint.written)
    while state.run < settings.runs:
        for step in _run(objective, state, settings):
            number = len(state.history)
            step = step._replace(number=number, passes=objective.passes, parameters=parameters)
            state.record(_judge(step, held_out, condition), settings)
            checkpoint.write_if_due(state)
            yield state.last_step._replace(checkpoint=checkpoint.written)
        state.start_next_run()
    if better := state.last_step.better:
        yield better._replace(number=len(state.history), passes=objective.passes)


def _run(objective: Objective, state: State, settings: Settings) -> Iterator[Step]:
    """The steps of the present run that `state` has yet to take."""
    if state.steps_taken is None:
        state.random = np.random.default_rng([settings.seed, state.run or _FIRST_STREAM])
        start = objective.first
        yield objective.measure(random_start(start.switches, state.random)) if state.run else start
    steps = BY_NAME[settings.chosen](objective, state.last_step, settings, state.random)
    while not state.run_ended:
        yield next(steps)


def _judge(step: Step, held_out: Data | None, condition: Data | None) -> ScoredStep:
    if held_out is None:
        return ScoredStep(step, None)
    scores = held_out.log_probs(step.switches.probs)
    if condition:
        scores = scores - np.nan_to_num(chances(condition, held_out, step.switches.probs)[0])
    scores = held_out.times * scores
    if not np.isfinite(scores).any():
        raise InputError("every held-out observation has probability zero; check them, or smooth")
    return ScoredStep(step._replace(held_out=float(scores[np.isfinite(scores)].sum())), scores)
