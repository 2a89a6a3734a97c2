"""The evidence from which moves are scored: counts, and one explanation of each sequence."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, log, offsets, sums
from lcparse.learn.objective import Step
from lcparse.models.chunks.forests import Sequences
from lcparse.models.chunks.nodes import ROOT, Nodes, expand
from lcparse.models.chunks.structure import EDGE, Structure


class Neighbours(NamedTuple):
    """How often each generator, or the `EDGE` of a sequence, came before each other."""

    left: Ints
    right: Ints
    counts: Floats


@dataclass(frozen=True)
class Sample:
    structure: Structure
    probs: Floats
    outcomes: Ints  # of all the derivations, end to end
    sequences: Sequences

    @cached_property
    def nodes(self) -> Nodes:
        return expand(self.structure, self.outcomes, int(self.sequences.lengths.sum()))

    @cached_property
    def chunks(self) -> Nodes:
        return self.nodes.where(self.nodes.parent == ROOT)

    @cached_property
    def neighbours(self) -> Neighbours:
        size, lengths = self.structure.size + 1, self.sequences.lengths
        at = self.chunks.start.searchsorted(offsets(lengths))
        symbols = np.insert(self.chunks.symbol, at, EDGE) - EDGE
        cells, place = np.unique(symbols[:-1] * size + symbols[1:], return_inverse=True)
        counts = sums(place, np.repeat(self.sequences.times, np.diff(at) + 1), len(cells))
        return Neighbours(cells // size + EDGE, cells % size + EDGE, counts)

    @cached_property
    def costs(self) -> Floats:
        """Minus the log-probability of each chunk, with the choice to go on after it."""
        layout, outcomes = self.structure.layout, self.outcomes
        assert not len(self.structure.links)  # links are added last
        chunk = np.cumsum(outcomes < layout.members) - 1
        outcomes = np.minimum(outcomes + (outcomes == layout.end), layout.size - 1)
        return sums(chunk, -log(self.probs)[outcomes], len(self.chunks.symbol))


class Start(NamedTuple):
    """All that a fit is made from."""

    structure: Structure
    counts: Floats
    seed: int


class Fit(NamedTuple):
    """A structure with probabilities, and the evidence for the next moves."""

    start: Start
    step: Step
    objective: float
    sample: Sample
    losses: Floats  # what the log-likelihood would lose with each outcome

    @property
    def structure(self) -> Structure:
        return self.start.structure
