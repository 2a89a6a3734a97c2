"""Checkpoints: the learner's whole state in a file, so that a killed job can go on exactly."""

import hashlib
import os
import time
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.formats.files import require_writable, write_atomically
from lcparse.formats.model_file import Stored, encode, read_model, require
from lcparse.learn.settings import RESOURCES, Settings
from lcparse.learn.state import ScoredStep, State
from lcparse.messages import log

KIND = "checkpoint"
_STATE_FIELDS = ("run", "steps_taken", "steps_without_gain", "run_ended", "history")
_STORED_STEPS = ("current", "best_of_run", "best_of_earlier_runs")
_STEP_FIELDS = (
    "number", "log_likelihood", "objective", "passes", "warming", "free_energy", "held_out",
)  # fmt: skip
_FORMAT = 2  # part of a job's digest, so that a checkpoint in another format starts afresh
_MAX_WRITING_SHARE = 0.05  # of the time; slow writes make checkpoints less frequent
_ROUNDING = 1e-9  # far above the relative difference between two processors' results


class Checkpoint:
    """The checkpoint file of one training job. If the settings name no file, it does nothing.

    A job is recognised by its options and its `first` step, whose expected counts depend on all of
    the model and the data. Their last bits vary with the processor, so they are stored and
    compared with a tolerance instead of being hashed. The file is removed only once the trained
    model has been saved.
    """

    def __init__(self, settings: Settings, first: ScoredStep, times: Floats) -> None:
        self.path = Path(settings.checkpoint) if settings.checkpoint else None
        self._first, self._every = first, settings.checkpoint_every
        self._due = time.monotonic() + self._every
        self._holds_another_job = False
        self.written: Path | None = None  # the path, once it holds a state of this job
        # The options that affect the result, unlike the number of threads, say.
        self._options = {
            name: value for name, value in vars(settings).items() if name not in RESOURCES
        }
        numbers = {
            "tolerance": self._options.pop("tolerance"),  # a caller may have computed it
            "log_likelihood": first.step.log_likelihood,
            "probs": first.step.switches.probs,
            "prior": first.step.switches.prior,
            "counts": first.step.counts,
            "times": times,
            "scores": first.held_out_scores,
        }
        self._fingerprint = {
            name: np.asarray([] if x is None else x) for name, x in numbers.items()
        }

    @cached_property
    def _job(self) -> str:
        """A digest of the parts of the job that compare exactly: its options and switches."""
        switches = self._first.step.switches.switch.tobytes()
        return hashlib.sha256(repr((_FORMAT, self._options)).encode() + switches).hexdigest()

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
            self._holds_another_job = True
            log.warning("%s is from other data or options, so this run starts afresh.", self.path)
        else:
            log.warning("Going on from step %d, in %s.", len(state.history) - 1, self.path)
            self.written = self.path
        return state

    def write_if_due(self, state: State) -> None:
        """Write the state if a checkpoint is due. If that fails, warn and let training go on."""
        if self.path is None or (start := time.monotonic()) < self._due:
            return
        stored = self._store(state)
        stored.arrays.update({f"start.{name}": x for name, x in self._fingerprint.items()})
        try:
            if self._holds_another_job:
                _set_aside(self.path)
                self._holds_another_job = False
            write_atomically(self.path, encode(stored))
            self.written = self.path
        except (InputError, OSError) as error:
            log.warning("No checkpoint was written. %s", error)
        spent = time.monotonic() - start
        self._due = start + (self._every and max(self._every, spent / _MAX_WRITING_SHARE))

    def _resume(self, stored: Stored) -> State | None:
        """The stored state, or None if another job wrote it."""
        require(stored.kind == KIND)
        if stored.fields["job"] != self._job:
            return None
        for name, ours in self._fingerprint.items():
            theirs = stored.arrays[f"start.{name}"]
            if ours.shape != theirs.shape or not np.allclose(
                ours, theirs, rtol=_ROUNDING, atol=1e-12, equal_nan=True
            ):
                return None
        return self._restore(stored)

    def _store(self, state: State) -> Stored:
        fields = {name: getattr(state, name) for name in _STATE_FIELDS}
        fields |= {"job": self._job, "random": state.random.bit_generator.state}
        arrays: dict[str, Any] = {}
        for name in _STORED_STEPS:
            if scored := getattr(state, name):
                step, scores = scored
                parts = {key: getattr(step, key) for key in _STEP_FIELDS}
                parts |= {"probs": step.switches.probs, "counts": step.counts, "scores": scores}
                parts |= {f"carried.{key}": value for key, value in (step.carried or {}).items()}
                arrays |= {f"{name}.{k}": np.asarray(v) for k, v in parts.items() if v is not None}
        return Stored(KIND, fields, arrays)

    def _restore(self, stored: Stored) -> State | None:
        values = {key: one if one.ndim else one.item() for key, one in stored.arrays.items()}
        steps: dict[str, Any] = {
            name: self._restore_step(_with_prefix(name, values)) for name in _STORED_STEPS
        }
        require(steps["current"] is not None and steps["best_of_run"] is not None)
        state = State(**{name: stored.fields[name] for name in _STATE_FIELDS} | steps)
        state.random.bit_generator.state = stored.fields["random"]
        return state

    def _restore_step(self, parts: dict[str, Any]) -> ScoredStep | None:
        if not parts:
            return None
        first, probs, counts = self._first.step, parts["probs"], parts["counts"]
        require(probs.shape == counts.shape == first.counts.shape)
        fields: dict[str, Any] = {key: parts.get(key) for key in _STEP_FIELDS}
        switches, carried = first.switches._replace(probs=probs), _with_prefix("carried", parts)
        step = first._replace(switches=switches, counts=counts, carried=carried, **fields)
        return ScoredStep(step, parts.get("scores"))


def _set_aside(path: Path) -> None:
    """Rename another job's checkpoint, which may be hours of work, instead of replacing it."""
    names = (path.with_name(f"{path.name}.old{number or ''}") for number in count())
    unused = next(name for name in names if not os.path.lexists(name))
    with suppress(FileNotFoundError):  # its own job has finished in the meantime
        path.rename(unused)
        log.warning("The other job's checkpoint is now %s. Rename it back to go on.", unused)


def _with_prefix(name: str, values: dict[str, Any]) -> dict[str, Any]:
    """The entries whose keys are `name.KEY`, by KEY."""
    start = f"{name}."
    return {key.removeprefix(start): one for key, one in values.items() if key.startswith(start)}
