"""Checkpoints: the learner's whole state in a file, so that a killed job can go on exactly."""

import hashlib
import os
import time
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.formats.files import require_writable, write_atomically
from lcparse.formats.model_file import Stored, encode, read_model, require
from lcparse.learn.settings import MEANS, Settings
from lcparse.learn.state import Judged, State
from lcparse.messages import log

KIND = "checkpoint"
_PLAIN = ("run", "taken", "waited", "ended", "history")  # of a state
_STEPS = ("now", "own", "best")
_FIGURES = ("number", "log_likelihood", "objective", "passes", "warming", "free_energy", "held_out")
_RARITY = 20  # learning gets at least this many times as long as writing
_ROUNDING = 1e-9  # far above the relative difference between two processors' results


class Checkpoint:
    """The checkpoint of the job whose `first` step this is. With no file it does nothing.

    That step's counts depend on the whole of the model and the data, so they tell jobs apart.
    Their last bits depend on the processor, so they are kept and compared, and never hashed.
    The file outlives the job: it is removed only once the model is saved.
    """

    def __init__(self, settings: Settings, first: Judged, times: Floats) -> None:
        self.path = Path(settings.checkpoint) if settings.checkpoint else None
        self._first, self._every = first, settings.checkpoint_every
        self._due = time.monotonic() + self._every
        self.written: Path | None = None  # the path, once it holds a state of this job
        self._aims = {name: value for name, value in vars(settings).items() if name not in MEANS}
        numbers = {
            "tolerance": self._aims.pop("tolerance"),  # a caller may have computed it
            "log_likelihood": first.step.log_likelihood,
            "probs": first.step.switches.probs,
            "prior": first.step.switches.prior,
            "counts": first.step.counts,
            "times": times,
            "scores": first.scores,
        }
        self._start = {name: np.asarray([] if x is None else x) for name, x in numbers.items()}

    @cached_property
    def _job(self) -> str:
        """A digest of what is exact about the job: its options and its switches."""
        switches = self._first.step.switches.switch.tobytes()
        return hashlib.sha256(repr(self._aims).encode() + switches).hexdigest()

    def read(self) -> State | None:
        """The state that this job left, if any. A file that is no checkpoint is refused."""
        if self.path is None:
            return None
        require_writable(self.path)
        if not os.path.lexists(self.path):
            return None
        try:
            state = read_model(self.path, self._resume)
        except InputError:
            cause = "this is not a whole checkpoint; remove it, or name another with --checkpoint"
            raise InputError(cause, str(self.path)) from None
        if state is None:
            log.warning("%s is from other data or options, so this run starts afresh.", self.path)
        else:
            log.warning("Going on from step %d, in %s.", len(state.history) - 1, self.path)
            self.written = self.path
        return state

    def offer(self, state: State) -> None:
        """Write the state if it is time. A failure to do so is not worth the run."""
        if self.path is None or (start := time.monotonic()) < self._due:
            return
        stored = self._store(state)
        stored.arrays.update({f"start.{name}": x for name, x in self._start.items()})
        try:
            write_atomically(self.path, encode(stored))
            self.written = self.path
        except InputError as error:
            log.warning("No checkpoint was written. %s", error)
        spent = time.monotonic() - start
        self._due = start + (self._every and max(self._every, _RARITY * spent))

    def _resume(self, stored: Stored) -> State | None:
        """The stored state, if its job is this one."""
        require(stored.kind == KIND)
        if stored.fields["job"] != self._job:
            return None
        for name, ours in self._start.items():
            theirs = stored.arrays[f"start.{name}"]
            if ours.shape != theirs.shape or not np.allclose(ours, theirs, _ROUNDING, 1e-12, True):
                return None
        return self._restore(stored)

    def _store(self, state: State) -> Stored:
        fields = {name: getattr(state, name) for name in _PLAIN}
        fields |= {"job": self._job, "random": state.random.bit_generator.state}
        arrays: dict[str, Any] = {}
        for name in _STEPS:
            if judged := getattr(state, name):
                step, scores = judged
                parts = {figure: getattr(step, figure) for figure in _FIGURES}
                parts |= {"probs": step.switches.probs, "counts": step.counts, "scores": scores}
                parts |= {f"carried.{key}": value for key, value in (step.carried or {}).items()}
                arrays |= {f"{name}.{k}": np.asarray(v) for k, v in parts.items() if v is not None}
        return Stored(KIND, fields, arrays)

    def _restore(self, stored: Stored) -> State | None:
        values = {key: one if one.ndim else one.item() for key, one in stored.arrays.items()}
        steps: dict[str, Any] = {name: self._judged(_under(name, values)) for name in _STEPS}
        require(steps["now"] is not None and steps["own"] is not None)
        state = State(**{name: stored.fields[name] for name in _PLAIN} | steps)
        state.random.bit_generator.state = stored.fields["random"]
        return state

    def _judged(self, parts: dict[str, Any]) -> Judged | None:
        if not parts:
            return None
        first, probs, counts = self._first.step, parts["probs"], parts["counts"]
        require(probs.shape == counts.shape == first.counts.shape)
        figures: dict[str, Any] = {figure: parts.get(figure) for figure in _FIGURES}
        switches, carried = first.switches._replace(probs=probs), _under("carried", parts)
        step = first._replace(switches=switches, counts=counts, carried=carried, **figures)
        return Judged(step, parts.get("scores"))


def _under(name: str, values: dict[str, Any]) -> dict[str, Any]:
    start = f"{name}."
    return {key.removeprefix(start): one for key, one in values.items() if key.startswith(start)}
