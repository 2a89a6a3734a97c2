"""Priors that keep the states of one symbol from drifting further apart than the data warrant."""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints, ratio, sums
from lcparse.grammar import shapes
from lcparse.grammar.lexicon import Lexicon
from lcparse.models.latent.tensors import Axes, Tensors


class Strengths(NamedTuple):
    share: float  # of a switch's count goes to the mean of its siblings in other states,
    sibling: float  # and so many more counts
    parent: float  # counts for each switch, in the proportions that it had before the last split
    outcome: float  # counts for each seen outcome, in the states that its symbols have at large
    word: float = 0  # counts for each tagged word, in the states that its class has
    wider: float = 0  # the weight, in tokens, of a class's wider class
    rare: float = 0  # a tagged word seen no more often counts for its classes


def _class_levels(lexicon: Lexicon, entries: Ints) -> list[Ints]:
    """For each level of the classes of words, a number for each entry's class and tag."""
    chains = [shapes.classes(word, lexicon.known)[1:] for word in lexicon.words]
    chains += [shapes.widening(name) for name in lexicon.classes]
    levels = []
    for level in range(shapes.LONGEST_SUFFIX + 1):
        numbers: dict[str | int, int] = {}
        # A type whose classes have run out stands alone, and so keeps what it has.
        own = ints(
            [
                numbers.setdefault(c[level] if level < len(c) else t, len(numbers))
                for t, c in enumerate(chains)
            ]
        )
        pairs = own[lexicon.entry_types[entries]] * len(lexicon.tags) + lexicon.terminal[entries]
        levels.append(np.unique(pairs, return_inverse=True)[1])
    return levels


class Smoother:
    """Priors for the tensors of some axes. `pseudo` is the count for each outcome, if not seen."""

    def __init__(self, axes: Axes, strengths: Strengths, unseen: Floats | None = None) -> None:
        self.axes, self.strengths, self.unseen = axes, strengths, unseen
        lexicon, entries = axes.formalism.lexicon, axes.outcomes[axes.emitted]
        self.levels = _class_levels(lexicon, entries) if lexicon else []

    def _by_class(self, tensors: Tensors, counts: Floats, shares: Floats, words: slice) -> Floats:
        """`P(state | tag, class)` for the entries of the lexicon, from the counts of rare words."""
        strengths, sizes = self.strengths, tensors.sizes[self.axes.emitted]
        owner, state = np.arange(len(sizes)).repeat(sizes), tensors.state[3][words]
        totals = sums(owner, counts[words], 0)
        rare = totals <= strengths.rare
        own, probs = tensors.own_states[state], shares[state]
        for level in (self.axes.symbols[self.axes.emitted, 3], *self.levels):
            cell = level[owner] * sizes.max() + own
            seen = sums(cell, counts[words] * rare[owner], 0)[cell]
            total = sums(level, totals * rare, 0)[level][owner]
            probs = (seen + strengths.wider * probs) / (total + strengths.wider)
        return probs

    def words(self, tensors: Tensors) -> slice:
        """The entries of the lexicon, which follow that of the root."""
        return slice(tensors.at[1], tensors.at[1 + self.axes.emitted.sum()])

    def pull(self, tensors: Tensors, inherited: Floats) -> Floats:
        """The part of the prior that comes from the smoothed counts before the last split."""
        return self.strengths.parent * tensors.normalised(inherited)

    def prior(self, tensors: Tensors, counts: Floats, inherited: Floats | None = None) -> Floats:
        strengths, shares, words = self.strengths, tensors.shares(counts), self.words(tensors)
        totals = sums(tensors.switch, counts, 0)[tensors.switch]
        mean = sums(tensors.row, ratio(counts, totals), 0)[tensors.row] / tensors.spread(
            tensors.given
        )
        pseudo = np.full(len(tensors.sizes), float(strengths.outcome))
        if self.unseen is not None:
            pseudo = np.where(np.add.reduceat(counts, tensors.at[:-1]) > 0, pseudo, self.unseen)
        at_large = pseudo.repeat(tensors.sizes)
        for state in tensors.state:
            at_large *= shares[state]
        prior: Floats = (strengths.share * totals + strengths.sibling) * mean + at_large
        if inherited is not None:
            prior += self.pull(tensors, inherited)
        if self.levels:
            prior[words] += (
                strengths.word * self._by_class(tensors, counts, shares, words) - at_large[words]
            )
        return prior
