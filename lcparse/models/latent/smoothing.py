"""Priors that keep the states of one symbol from drifting further apart than the data warrant."""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints, ratio, sums
from lcparse.grammar import shapes
from lcparse.grammar.lexicon import Lexicon
from lcparse.models.latent.tensors import PARENT, Axes, Tensors


class Smoothing(NamedTuple):
    """The pseudo-counts that make up the Dirichlet prior of each switch in each state."""

    # Towards the mean of the same switch in its symbol's other states (its siblings): this share
    # of the switch's own count, and then this many more.
    sibling_share: float
    sibling_count: float
    # Towards the probabilities of the state that it was split from, for each switch.
    parent_count: float
    # For each outcome, spread over states by their overall frequencies.
    outcome_count: float
    # For each pair of a tag and a word, spread over states as in the word's unknown-word class.
    word_count: float = 0
    # The weight, in tokens, with which a class backs off to the next wider one.
    class_count: float = 0
    # A tagged word that is seen no more often than this is evidence for its classes.
    max_rare_count: float = 0


def _class_levels(lexicon: Lexicon, entries: Ints) -> list[Ints]:
    """For each level of the classes of words, a number for each entry's class and tag."""
    chains = [shapes.classes(word, lexicon.known)[1:] for word in lexicon.words]
    chains += [shapes.widening(name) for name in lexicon.classes]
    levels = []
    for level in range(shapes.LONGEST_SUFFIX + 1):
        numbers: dict[str | int, int] = {}
        # A type whose classes have run out is a class by itself at the deeper levels.
        type_class = ints(
            [
                numbers.setdefault(c[level] if level < len(c) else t, len(numbers))
                for t, c in enumerate(chains)
            ]
        )
        pairs = (
            type_class[lexicon.entry_types[entries]] * len(lexicon.tags) + lexicon.terminal[entries]
        )
        levels.append(np.unique(pairs, return_inverse=True)[1])
    return levels


class Smoother:
    """Computes priors for the tensors over some axes.

    `unseen` has a count for each outcome, to use in place of `outcome_count` if the data lack it.
    """

    def __init__(self, axes: Axes, smoothing: Smoothing, unseen: Floats | None = None) -> None:
        self.axes, self.smoothing, self.unseen = axes, smoothing, unseen
        lexicon, entries = axes.formalism.lexicon, axes.outcomes[axes.is_emission]
        self.levels = _class_levels(lexicon, entries) if lexicon else []

    def _by_class(self, tensors: Tensors, counts: Floats, shares: Floats, words: slice) -> Floats:
        """`P(state | tag, class)` for the entries of the lexicon, from the counts of rare words."""
        smoothing, sizes = self.smoothing, tensors.sizes[self.axes.is_emission]
        entry, state = np.arange(len(sizes)).repeat(sizes), tensors.state[PARENT][words]
        totals = sums(entry, counts[words], 0)
        rare = totals <= smoothing.max_rare_count
        local, probs = tensors.local_states[state], shares[state]
        for level in (self.axes.symbols[self.axes.is_emission, PARENT], *self.levels):
            cell = level[entry] * sizes.max() + local
            seen = sums(cell, counts[words] * rare[entry], 0)[cell]
            total = sums(level, totals * rare, 0)[level][entry]
            probs = (seen + smoothing.class_count * probs) / (total + smoothing.class_count)
        return probs

    def words(self, tensors: Tensors) -> slice:
        """The entries of the lexicon, which follow that of the root."""
        return slice(tensors.at[1], tensors.at[1 + self.axes.is_emission.sum()])

    def from_parent(self, tensors: Tensors, inherited: Floats) -> Floats:
        """The part of the prior that comes from the smoothed counts before the last split."""
        return self.smoothing.parent_count * tensors.normalised(inherited)

    def prior(self, tensors: Tensors, counts: Floats, inherited: Floats | None = None) -> Floats:
        """The pseudo-count of each entry, given the present expected counts."""
        smoothing, shares, words = self.smoothing, tensors.shares(counts), self.words(tensors)
        totals = sums(tensors.switch, counts, 0)[tensors.switch]
        mean = sums(tensors.row, ratio(counts, totals), 0)[tensors.row] / tensors.spread(
            tensors.given
        )
        pseudo = np.full(len(tensors.sizes), float(smoothing.outcome_count))
        if self.unseen is not None:
            pseudo = np.where(np.add.reduceat(counts, tensors.at[:-1]) > 0, pseudo, self.unseen)
        by_frequency = pseudo.repeat(tensors.sizes)
        for state in tensors.state:
            by_frequency *= shares[state]
        prior: Floats = (
            smoothing.sibling_share * totals + smoothing.sibling_count
        ) * mean + by_frequency
        if inherited is not None:
            prior += self.from_parent(tensors, inherited)
        if self.levels:
            prior[words] += (
                smoothing.word_count * self._by_class(tensors, counts, shares, words)
                - by_frequency[words]
            )
        return prior
