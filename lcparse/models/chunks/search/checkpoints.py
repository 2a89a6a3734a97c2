"""The state of the search between two turns, and the checkpoint from which it can go on."""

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
from lcparse.models.chunks.search.candidates import Candidate, Proposal

_STATE_FIELDS = ("run", "steps_without_gain", "history", "move_rates")
_NUM_STAGES = 3  # strings, abstractions and links


@dataclass
class SearchState(State):
    """Here a `run` is a stage of the search, and `steps_without_gain` counts its turns."""

    # The candidate of atomics alone, and then the best one up to the end of each stage.
    candidates: list[Candidate] = field(default_factory=list)
    move_rates: list[float] = field(default_factory=list)  # of each round of this stage

    def accept(self, candidate: Candidate) -> None:
        """Make this the best candidate of the present stage, and so of those to come."""
        for stage in range(self.run, _NUM_STAGES):
            self.candidates[1 + stage] = candidate
        self.history.append((candidate.step.log_likelihood, None))


class SearchCheckpoint(Checkpoint):
    """Stores only the proposal of each candidate, from which `evaluate` remakes it exactly.

    `options` are those of the search that `settings` lack. They help to recognise the job.
    """

    def __init__(
        self,
        settings: Settings,
        first: Candidate,
        options: tuple[float, ...],
        evaluate: Callable[[Proposal], Candidate],
    ) -> None:
        corpus = first.parsed.corpus
        fingerprint = np.concatenate((options, corpus.times, corpus.lengths, corpus.atomics))
        super().__init__(settings, ScoredStep(first.step, None), fingerprint)
        self._words, self._evaluate = corpus.words, evaluate
        self._initial = SearchState(
            random=np.random.default_rng(settings.seed),
            history=[(first.step.log_likelihood, None)],
            candidates=[first] * (1 + _NUM_STAGES),
        )

    def resume(self) -> SearchState:
        """The state that this job left, or else that of a new search."""
        return cast(SearchState, self.read() or self._initial)

    def _store(self, state: State) -> Stored:
        proposals = [candidate.proposal for candidate in cast(SearchState, state).candidates]
        fields = {name: getattr(state, name) for name in _STATE_FIELDS}
        fields |= {"job": self._job, "random": state.random.bit_generator.state}
        arrays = {"seeds": np.array([proposal.seed for proposal in proposals])}
        for index, (structure, counts, _) in enumerate(proposals):
            arrays |= saving.to_arrays(structure, counts, f"{index}.")
        return Stored(KIND, fields, arrays)

    def _restore(self, stored: Stored) -> SearchState:
        state = SearchState(**{name: stored.fields[name] for name in _STATE_FIELDS})
        for index, seed in enumerate(stored.arrays["seeds"].tolist()):
            structure, counts = saving.read_structure(self._words, stored.arrays, f"{index}.")
            state.candidates.append(self._evaluate(Proposal(structure, counts, seed)))
        state.random.bit_generator.state = stored.fields["random"]
        return state
