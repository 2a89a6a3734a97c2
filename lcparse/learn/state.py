"""The learner's state between two steps: which run it is in, its best step, and whether to stop."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats
from lcparse.learn.objective import Step
from lcparse.learn.settings import Settings


class ScoredStep(NamedTuple):
    """A step, with the log-likelihood of each held-out observation if there are any."""

    step: Step
    held_out_scores: Floats | None

    def is_better_than(self, other: ScoredStep) -> bool:
        """Compare on held-out data if there are any, and otherwise by the training objective."""
        ours, theirs = self.held_out_scores, other.held_out_scores
        if ours is None or theirs is None:
            # A free energy cannot be compared with the log-likelihood with which a run starts.
            comparable = (self.step.free_energy is None) == (other.step.free_energy is None)
            return comparable and self.step.objective > other.step.objective
        # With no prior, a step can give some held-out observations probability zero from then on.
        possible = np.isfinite(ours) & np.isfinite(theirs)
        return bool(ours[possible].sum() > theirs[possible].sum())


@dataclass
class State:
    """Everything that later steps depend on, and so what a checkpoint must hold.

    A *run* is the steps from one starting point. Each restart begins another.
    """

    run: int = 0
    steps_taken: int | None = None  # in this run; None before its starting point is measured
    steps_without_gain: int = 0  # on held-out data, for early stopping
    run_ended: bool = False
    current: ScoredStep | None = None
    best_of_run: ScoredStep | None = None
    best_of_earlier_runs: ScoredStep | None = None
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    # For every step so far, the log-likelihood of the training data and of the held-out data.
    history: list[tuple[float, float | None]] = field(default_factory=list)

    @property
    def best(self) -> ScoredStep:
        """The best step of all the runs so far."""
        assert self.best_of_run is not None
        earlier = self.best_of_earlier_runs
        if earlier is None or self.best_of_run.is_better_than(earlier):
            return self.best_of_run
        return earlier

    @property
    def last_step(self) -> Step:
        """The latest step. If an earlier one was better, its field `better` holds that."""
        assert self.current is not None
        step, best = self.current.step, self.best.step
        return step if best.number == step.number else step._replace(better=best)

    def record(self, scored: ScoredStep, settings: Settings) -> None:
        """Note a new step, and decide whether the run ends with it."""
        step, converged = scored.step, False
        if self.steps_taken is None or self.current is None or self.best_of_run is None:
            self.steps_taken, self.best_of_run, self.steps_without_gain = 0, scored, 0
        else:
            self.steps_taken, previous = self.steps_taken + 1, self.current.step
            if scored.held_out_scores is None or scored.is_better_than(self.best_of_run):
                self.best_of_run, self.steps_without_gain = scored, 0
            elif not step.warming:
                self.steps_without_gain += 1
            if not (previous.critical or previous.warming or step.warming):
                converged = settings.stops(step.log_likelihood, step.objective - previous.objective)
        self.current = scored
        self.history.append((step.log_likelihood, step.held_out))
        self.run_ended = (
            converged
            or self.steps_taken == settings.iterations
            or self.steps_without_gain >= settings.patience
        )

    def start_next_run(self) -> None:
        self.run, self.steps_taken, self.best_of_earlier_runs = self.run + 1, None, self.best
