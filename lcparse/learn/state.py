"""Where learning stands between two steps: which run, which step is best, and whether to stop."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats
from lcparse.learn.objective import Step
from lcparse.learn.settings import Settings


class Judged(NamedTuple):
    step: Step
    scores: Floats | None  # each held-out observation's part of the log-likelihood

    def beats(self, other: Judged) -> bool:
        if self.scores is None or other.scores is None:
            # A run's start has the plain objective, which is no match for a method's own.
            alike = (self.step.free_energy is None) == (other.step.free_energy is None)
            return alike and self.step.objective > other.step.objective
        # With no prior, one step can make held-out observations impossible for good.
        both = np.isfinite(self.scores) & np.isfinite(other.scores)
        return bool(self.scores[both].sum() > other.scores[both].sum())


@dataclass
class State:
    """All that the steps to come depend on."""

    run: int = 0
    taken: int | None = None  # steps in this run; None before its start
    waited: int = 0  # steps since the last gain on held-out data
    ended: bool = False  # whether this run has
    now: Judged | None = None
    own: Judged | None = None  # the best step of this run
    best: Judged | None = None  # of the runs before it
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    # The log-likelihood of every step, and that of its held-out data.
    history: list[tuple[float, float | None]] = field(default_factory=list)

    @property
    def leader(self) -> Judged:
        assert self.own is not None
        return self.own if self.best is None or self.own.beats(self.best) else self.best

    @property
    def shown(self) -> Step:
        """The last step, which points to the best one if that is another."""
        assert self.now is not None
        step, leader = self.now.step, self.leader.step
        return step if leader.number == step.number else step._replace(better=leader)

    def take(self, now: Judged, settings: Settings) -> None:
        step, converged = now.step, False
        if self.taken is None or self.now is None or self.own is None:
            self.taken, self.own, self.waited = 0, now, 0
        else:
            self.taken, last = self.taken + 1, self.now.step
            if now.scores is None or now.beats(self.own):
                self.own, self.waited = now, 0
            elif not step.warming:
                self.waited += 1
            if not (last.critical or last.warming or step.warming):
                converged = settings.stops(step.log_likelihood, step.objective - last.objective)
        self.now = now
        self.history.append((step.log_likelihood, step.held_out))
        self.ended = (
            converged or self.taken == settings.iterations or self.waited >= settings.patience
        )
