"""Structural EM: rounds of moves scored from counts, each kept if the objective then is higher.

The objective is the log-likelihood less a `penalty` for each rule that is not atomic: for each
super-structure, member of an abstraction, generator and link.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import cast

import numpy as np

from lcparse.arrays import Floats, Ints, sums
from lcparse.forest import posteriors
from lcparse.forest.interface import Forest
from lcparse.forest.packed import Packed
from lcparse.learn.em import Settings, Step, learn
from lcparse.models.chunks.chart import TooLargeError
from lcparse.models.chunks.forests import Sequences, batches, observed
from lcparse.models.chunks.search import joining, linking, motifs, nesting, products
from lcparse.models.chunks.search import simplify as tidying
from lcparse.models.chunks.search.checkpoints import Progress, SearchCheckpoint
from lcparse.models.chunks.search.draft import Draft, Terms
from lcparse.models.chunks.search.evidence import Fit, Sample, Start
from lcparse.models.chunks.structure import PRIOR, Structure, rows
from lcparse.run import hosting
from lcparse.run.spill import Spilled
from lcparse.run.threads import in_order

_STEPS = 2  # of EM in a round
_DENSITY = 400  # the most edges a word; a round that needs more is refused
_PATIENCE = 3  # turns in a row that gain next to nothing end a stage
_LITTLE = 3e-4  # as a share of the objective

# A round: from a fit to a new structure and its counts.
Round = Callable[[Fit, Terms], tuple[Structure, Floats]]


def _editing(*moves: Callable[[Draft, Fit, Terms], None]) -> Round:
    def edit(fit: Fit, terms: Terms) -> tuple[Structure, Floats]:
        draft = Draft(fit.structure, fit.step.counts)
        for move in moves:
            move(draft, fit, terms)
        return draft.finish()

    return edit


_REMOVALS = _editing(tidying.regroup, tidying.remove, tidying.merge)
# Strings come first, since abstractions would blur those that are still to come.
_STRINGS = _editing(joining.join), _REMOVALS
_ABSTRACTIONS = (
    _editing(products.make, tidying.merge),
    _editing(nesting.make),
    _editing(motifs.add),
    _REMOVALS,
    _editing(partial(joining.join, abstract=True)),
    _editing(tidying.factor),
)
_LINKS = (linking.worthwhile,)


class Search:
    """`progress.fits` has the fit before the search, and then the latest of each stage."""

    def __init__(
        self, sequences: Sequences, penalty: float, dependent: bool, settings: Settings
    ) -> None:
        self._sequences, self._penalty, self._threads = sequences, penalty, settings.threads
        self._stages: list[Sequence[Round]] = [_STRINGS, _ABSTRACTIONS, *[_LINKS] * dependent]
        words = sequences.words
        atomics = Structure(words, rows(), rows(), np.arange(len(words) + 1))
        first = self._fit(Start(atomics, np.ones(atomics.layout.size), 0))
        self.checkpoint = SearchCheckpoint(settings, first, (penalty, dependent), self._fit)
        self.progress = self.checkpoint.resumed()

    def steps(self) -> Iterator[Step]:
        """The step of each round that is kept. Those before a checkpoint come first."""
        progress = self.progress
        for log_likelihood, _ in progress.history:
            yield progress.fits[-1].step._replace(log_likelihood=log_likelihood)
        while progress.run < len(self._stages):
            before = progress.fits[-1].objective
            yield from self._turn(self._stages[progress.run], progress)
            gained = progress.fits[-1].objective - before > _LITTLE * abs(before)
            progress.steps_without_gain = 0 if gained else progress.steps_without_gain + 1
            if progress.steps_without_gain == _PATIENCE:
                progress.run, progress.steps_without_gain, progress.boldness = (
                    progress.run + 1,
                    0,
                    [],
                )
            self.checkpoint.write_if_due(progress)

    def _turn(self, rounds: Sequence[Round], progress: Progress) -> Iterator[Step]:
        """Try each round once. One that fails makes fewer moves next time."""
        boldness = progress.boldness = progress.boldness or [1.0] * len(rounds)
        for r, propose in enumerate(rounds):
            fit, random = progress.fits[-1], progress.random
            structure, counts = propose(fit, Terms(self._penalty, random, boldness[r]))
            if structure.same(fit.structure):
                continue
            better = self._better(Start(structure, counts, int(random.integers(1 << 62))), fit)
            boldness[r] = min(1, 1.5 * boldness[r]) if better else boldness[r] / 3
            if better:
                progress.keep(better)
                yield better.step

    def _better(self, start: Start, rival: Fit) -> Fit | None:
        try:
            step, parts = self._trained(start)
        except TooLargeError:
            return None
        kept = self._objective(start.structure, step) > rival.objective
        return self._surveyed(start, step, parts) if kept else None

    def _fit(self, start: Start) -> Fit:
        return self._surveyed(start, *self._trained(start))

    def _objective(self, structure: Structure, step: Step) -> float:
        return step.log_likelihood - self._penalty * structure.rules

    def _trained(self, start: Start) -> tuple[Step, list[Forest]]:
        built = batches(start.structure, self._sequences, self._threads, _DENSITY)
        budget = hosting.current.get().budget
        parts = list[Forest](map(budget.keep, built))
        # These forests are swept only thrice, which takes less time than sending them to a cluster.
        data = observed(parts, self._sequences, self._threads, hosting.Host(budget))
        switches = start.structure.switches(start.counts + PRIOR, PRIOR)
        return deque(learn(data, switches, Settings(iterations=_STEPS)), 1)[0], parts

    def _surveyed(self, start: Start, step: Step, parts: list[Forest]) -> Fit:
        """Sample an explanation of each sequence from the posterior, and weigh every outcome."""
        probs, sequences = step.switches.probs, self._sequences

        def work(b: int) -> tuple[Ints, Floats]:
            part, random = parts[b], np.random.default_rng([start.seed, b])
            forest = part.packed() if isinstance(part, Spilled) else cast(Packed, part)
            times = sequences.times[sequences.batches[b]]
            chosen, losses = posteriors.survey(forest, probs[forest.outcomes], times, random)
            return posteriors.follow(forest, chosen)[1], losses

        outcomes, losses = zip(*in_order(work, range(len(parts)), self._threads), strict=True)
        sample = Sample(start.structure, probs, np.concatenate(outcomes), sequences)
        places = np.concatenate([part.outcomes for part in parts])
        lost = sums(places, np.concatenate(losses), len(probs))
        return Fit(start, step, self._objective(start.structure, step), sample, lost)
