"""A candidate structure, with the statistics from which the next moves are scored."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, log, offsets, sums
from lcparse.learn.objective import Step
from lcparse.models.chunks.forests import EncodedCorpus
from lcparse.models.chunks.structure import BOUNDARY, Mixture, Structure
from lcparse.models.chunks.trees import TreeNodes, tree_nodes


class Bigrams(NamedTuple):
    """How often generator `left` came just before `right`. Either may be `BOUNDARY`."""

    left: Ints
    right: Ints
    counts: Floats


@dataclass(frozen=True)
class ParsedCorpus:
    """A corpus with one derivation of each distinct sequence, drawn from its posterior."""

    corpus: EncodedCorpus
    mixture: Mixture
    outcomes: Ints  # of all the derivations, end to end

    @cached_property
    def nodes(self) -> TreeNodes:
        return tree_nodes(self.mixture.structure, self.outcomes, int(self.corpus.lengths.sum()))

    @cached_property
    def chunks(self) -> TreeNodes:
        return self.nodes.chunks()

    @cached_property
    def bigrams(self) -> Bigrams:
        base = self.mixture.structure.num_symbols + 1
        first_chunks = self.chunks.start.searchsorted(offsets(self.corpus.lengths))
        # Subtracting BOUNDARY, which is -1, makes every symbol a digit in this base.
        symbols = np.insert(self.chunks.symbol, first_chunks, BOUNDARY) - BOUNDARY
        keys, bigram = np.unique(symbols[:-1] * base + symbols[1:], return_inverse=True)
        counts = sums(bigram, np.repeat(self.corpus.times, np.diff(first_chunks) + 1), len(keys))
        return Bigrams(keys // base + BOUNDARY, keys % base + BOUNDARY, counts)

    @cached_property
    def chunk_costs(self) -> Floats:
        """Minus the log-probability of each chunk, and of going on after it."""
        structure, probs = self.mixture
        assert not len(structure.links)  # links are added in the last stage
        chunk = np.cumsum(self.outcomes < structure.layout.members) - 1
        # The last chunk of a sequence is charged for going on too, like all the others.
        outcomes = self.outcomes + (self.outcomes == structure.layout.end)
        return sums(chunk, -log(probs)[outcomes], len(self.chunks.symbol))


class Proposal(NamedTuple):
    """A structure to try. The same proposal always gives the same `Candidate`."""

    structure: Structure
    counts: Floats  # estimated for each outcome, to start EM from
    seed: int  # for the sample of derivations


class Candidate(NamedTuple):
    """A proposal after a few steps of EM."""

    proposal: Proposal
    step: Step  # the last of those steps
    objective: float  # the penalised log-likelihood
    parsed: ParsedCorpus
    removal_losses: Floats  # for each outcome, the log-likelihood that removing it would lose

    @property
    def structure(self) -> Structure:
        return self.proposal.structure
