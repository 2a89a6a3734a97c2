"""Structural EM: rounds of moves scored from counts, each kept if the objective then is higher.

The objective is the log-likelihood less a `penalty` for each rule that is not atomic: for each
super-structure, member of an abstraction, generator and link.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, sums
from lcparse.chunking import joining, linking, motifs, nesting, products, tidying
from lcparse.chunking.chart import TooLargeError
from lcparse.chunking.draft import Draft
from lcparse.chunking.forests import Sequences, batches, observed
from lcparse.chunking.sample import Sample
from lcparse.chunking.structure import Structure, rows
from lcparse.forest import posteriors
from lcparse.forest.packed import Packed
from lcparse.learn.em import Settings, Step, learn
from lcparse.learn.threads import in_order

_PRIOR = 0.1
_STEPS = 2  # of EM in a round
_DENSITY = 400  # the most edges a word; a round that needs more is refused
_PATIENCE = 3  # turns in a row that gain next to nothing end a stage
_LITTLE = 3e-4  # as a share of the objective


class Fit(NamedTuple):
    """A structure with probabilities, and the evidence from which the next moves are scored."""

    structure: Structure
    step: Step
    objective: float
    sample: Sample
    losses: Floats  # what the log-likelihood would lose with each outcome


# A round: from a fit and the share of its moves to make, to a structure and its counts.
Round = Callable[[Fit, float], tuple[Structure, Floats]]
Rewriting = Callable[[Draft, float, np.random.Generator, float], None]


@dataclass
class Search:
    sequences: Sequences
    penalty: float
    threads: int | None
    random: np.random.Generator

    def atomics(self, words: tuple[str, ...]) -> Fit:
        """Where the search starts: every word is a generator."""
        structure = Structure(words, rows(), rows(), np.arange(len(words) + 1))
        return self._fit(structure, *self._trained(structure, np.ones(structure.layout.size)))

    def strings(self, fit: Fit) -> Iterator[Fit]:
        """The first stage, with no abstractions. They would blur strings that are still to come."""
        return self._stage(fit, [self._pairs, self._removals])

    def abstractions(self, fit: Fit) -> Iterator[Fit]:
        *first, last = map(self._rewriting, (products.make, nesting.make, tidying.factor))
        return self._stage(fit, [*first, self._motifs, self._removals, self._blocks, last])

    def links(self, fit: Fit) -> Iterator[Fit]:
        """The last stage, which makes generators dependent."""
        return self._stage(fit, [self._links])

    def _pairs(self, fit: Fit, boldness: float, abstract: bool = False) -> tuple[Structure, Floats]:
        draft = Draft(fit.structure, fit.step.counts)
        joining.join(draft, fit.sample.neighbours, self.penalty, abstract, self.random, boldness)
        return draft.finish()

    def _blocks(self, fit: Fit, boldness: float) -> tuple[Structure, Floats]:
        return self._pairs(fit, boldness, abstract=True)

    def _removals(self, fit: Fit, boldness: float) -> tuple[Structure, Floats]:
        draft = Draft(fit.structure, fit.step.counts)
        tidying.regroup(draft)
        chances = self.random.random(len(fit.losses)) / (0.7 * boldness)
        tidying.remove(draft, fit.structure, fit.losses, self.penalty, chances)
        tidying.merge(draft, self.penalty)
        return draft.finish()

    def _rewriting(self, move: Rewriting) -> Round:
        """The round of a move that needs only the rules and their counts."""

        def own(fit: Fit, boldness: float) -> tuple[Structure, Floats]:
            draft = Draft(fit.structure, fit.step.counts)
            move(draft, self.penalty, self.random, boldness)
            return draft.finish()

        return own

    def _motifs(self, fit: Fit, boldness: float) -> tuple[Structure, Floats]:
        draft = Draft(fit.structure, fit.step.counts)
        motifs.add(draft, fit.sample, self.penalty, self.random, boldness)
        return draft.finish()

    def _links(self, fit: Fit, _: float) -> tuple[Structure, Floats]:
        return linking.worthwhile(fit.sample, fit.step.counts, self.penalty)

    def _stage(self, fit: Fit, rounds: Sequence[Round]) -> Iterator[Fit]:
        """Take the rounds in turn while they gain. One that fails makes fewer moves next time."""
        boldness, idle = dict.fromkeys(rounds, 1.0), 0
        while idle < _PATIENCE:
            before = fit.objective
            for own in rounds:
                structure, counts = own(fit, boldness[own])
                if structure.same(fit.structure):
                    continue
                try:
                    step, parts = self._trained(structure, counts, _DENSITY)
                except TooLargeError:
                    boldness[own] /= 3
                    continue
                if self._objective(structure, step) > fit.objective:
                    boldness[own] = min(1, 1.5 * boldness[own])
                    yield (fit := self._fit(structure, step, parts))
                else:
                    boldness[own] /= 3
            idle = 0 if fit.objective - before > _LITTLE * abs(before) else idle + 1

    def _objective(self, structure: Structure, step: Step) -> float:
        return step.log_likelihood - self.penalty * structure.rules

    def _trained(
        self, structure: Structure, counts: Floats, density: int | None = None
    ) -> tuple[Step, list[Packed]]:
        parts = list(batches(structure, self.sequences, self.threads, density))
        data = observed(parts, self.sequences, self.threads)
        steps = learn(
            data, structure.switches(counts + _PRIOR, _PRIOR), Settings(iterations=_STEPS)
        )
        return deque(steps, 1)[0], parts

    def _fit(self, structure: Structure, step: Step, parts: list[Packed]) -> Fit:
        """Sample an explanation of each sequence from the posterior, and weigh every outcome."""
        probs, randoms = step.switches.probs, self.random.spawn(len(parts))

        def work(b: int) -> tuple[Ints, Floats]:
            forest, times = parts[b], self.sequences.times[self.sequences.batches[b]]
            chosen, losses = posteriors.survey(forest, probs[forest.outcomes], times, randoms[b])
            return posteriors.follow(forest, chosen)[1], losses

        outcomes, losses = zip(*in_order(work, range(len(parts)), self.threads), strict=True)
        sample = Sample(structure, probs, np.concatenate(outcomes), self.sequences)
        places = np.concatenate([part.outcomes for part in parts])
        lost = sums(places, np.concatenate(losses), len(probs))
        return Fit(structure, step, self._objective(structure, step), sample, lost)
