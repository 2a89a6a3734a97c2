"""The record of a training job, and the callback that is told of its progress."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from lcparse.jit import compile_timer
from lcparse.learn.em import Step
from lcparse.messages import log


class Callback:
    """Is told how training goes. Subclass it, and override the methods that you need."""

    def built(self, done: int, total: int) -> None:
        """Forests are built for `done` of `total` distinct observations."""

    def stepped(self, step: Step) -> None:
        """A step is done. It has a `number`, from 0, and a `log_likelihood`."""


@dataclass
class Training:
    """How a model was trained.

    Attributes
    ----------
    log_likelihood : list of float
        After 0, 1, … steps, one run after another. The last is that of the final model.
    held_out : list of float
        The same for the held-out data.
    skipped : int
        The number of observations that were left out, since they are impossible.
    seconds : dict
        The time to `parse` and to `learn`, without compiling.
    interrupted : bool
        Whether Ctrl-C ended it.
    passes : int
        The number of E-steps.
    objective : float or None
        What the method maximises, at the end. It is None if that is not finite.
    bic : float or None
        The log-likelihood, less half the free parameters times the log of the observations.
    free_energy : float or None
        Under variational Bayes, a lower bound on the log marginal likelihood.
    checkpoints : list of str
        The files that are kept until the model is saved.
    """

    log_likelihood: list[float] = field(default_factory=list)
    skipped: int = 0
    seconds: dict[str, float] = field(default_factory=dict)
    interrupted: bool = False
    passes: int = 0
    objective: float | None = None
    bic: float | None = None
    free_energy: float | None = None
    held_out: list[float] = field(default_factory=list)
    checkpoints: list[str] = field(default_factory=list)

    def remove_checkpoints(self) -> None:
        """Remove the files from which this job could go on. Call it once the model is saved."""
        while self.checkpoints:
            with suppress(OSError):  # the model is safe, so a file that stays is no failure
                Path(self.checkpoints.pop()).unlink()

    def saved(self) -> None:
        """Note that the model is on disk. Only an interrupted job still needs its checkpoints."""
        if not self.interrupted:
            self.remove_checkpoints()

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        """Time a stage, leaving out the time to compile or load kernels."""
        compiling: list[float] = []
        start = time.perf_counter()
        try:
            with compile_timer(compiling.append):
                yield
        finally:
            spent = time.perf_counter() - start - sum(compiling)
            self.seconds[name] = self.seconds.get(name, 0) + spent

    def follow(self, steps: Iterable[Step], callback: Callback) -> Step:
        """Take all the steps, or those before a KeyboardInterrupt. The result is the last one."""
        last = None
        with self.timing("learn"):
            try:
                for step in steps:
                    last = self._record(step)
                    if step.critical:
                        log.warning(
                            "Step %d is at a critical point, where derivations are infinitely long "
                            "on average. Training moves off it.",
                            step.number,
                        )
                    callback.stepped(step)
            except KeyboardInterrupt:
                if last is None:
                    raise
                self.interrupted = True
        assert last is not None  # the learner always yields step 0
        if last.better:
            return self._record(last.better._replace(number=last.number + 1, passes=last.passes))
        return last

    def _record(self, step: Step) -> Step:
        self.log_likelihood.append(step.log_likelihood)
        if step.checkpoint and (path := str(step.checkpoint.absolute())) not in self.checkpoints:
            self.checkpoints.append(path)
        if step.held_out is not None:
            self.held_out.append(step.held_out)
        self.passes, self.free_energy = step.passes, step.free_energy
        self.objective = step.objective if math.isfinite(step.objective) else None
        if step.observations:
            penalty = step.parameters / 2 * math.log(step.observations)
            self.bic = step.log_likelihood - penalty
        return step
