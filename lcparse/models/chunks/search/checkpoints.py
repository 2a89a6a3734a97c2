"""Where a search stands between two turns, and the checkpoint from which it can go on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from lcparse.formats.model_file import Stored
from lcparse.learn.checkpoints import KIND, Checkpoint
from lcparse.learn.settings import Settings
from lcparse.learn.state import ScoredStep, State
from lcparse.models.chunks import saving
from lcparse.models.chunks.search.evidence import Fit, Start

_PLAIN = ("run", "steps_without_gain", "history", "boldness")


@dataclass
class Progress(State):
    """A `run` is a stage, and `waited` counts its turns in a row that gained next to nothing."""

    fits: list[Fit] = field(default_factory=list)  # at the start, and the latest of each stage
    boldness: list[float] = field(default_factory=list)  # of each round of this stage

    def keep(self, fit: Fit) -> None:
        """The fit also stands for the stages to come, until they better it."""
        later = range(self.run + 1, len(self.fits))
        self.fits[later.start :] = [fit] * len(later)
        self.history.append((fit.step.log_likelihood, None))


class SearchCheckpoint(Checkpoint):
    """It holds the start of each fit, from which `fit` makes that again exactly."""

    def __init__(
        self, settings: Settings, first: Fit, aims: tuple[float, ...], fit: Callable[[Start], Fit]
    ) -> None:
        sequences = first.sample.sequences
        job = np.concatenate((aims, sequences.times, sequences.lengths, *sequences.atomics))
        super().__init__(settings, ScoredStep(first.step, None), job)
        self._words, self._fit = sequences.words, fit
        random, history = np.random.default_rng(settings.seed), [(first.step.log_likelihood, None)]
        self._fresh = Progress(random=random, history=[*history], fits=[first] * 4)

    def resumed(self) -> Progress:
        return cast(Progress, self.read() or self._fresh)

    def _store(self, state: State) -> Stored:
        starts = [fit.start for fit in cast(Progress, state).fits]
        fields = {name: getattr(state, name) for name in _PLAIN}
        fields |= {"job": self._job, "random": state.random.bit_generator.state}
        arrays = {"seeds": np.array([start.seed for start in starts])}
        for n, (structure, counts, _) in enumerate(starts):
            arrays |= saving.arrays_of(structure, counts, f"{n}.")
        return Stored(KIND, fields, arrays)

    def _restore(self, stored: Stored) -> Progress:
        fits = [
            self._fit(Start(*saving.structure_of(self._words, stored.arrays, f"{n}."), seed))
            for n, seed in enumerate(stored.arrays["seeds"].tolist())
        ]
        progress = Progress(fits=fits, **{name: stored.fields[name] for name in _PLAIN})
        progress.random.bit_generator.state = stored.fields["random"]
        return progress
