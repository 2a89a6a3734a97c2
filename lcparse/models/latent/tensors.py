"""A formalism's outcomes as tensors over hidden states, as in a PCFG with latent annotations.

Each outcome has four axes: up to two symbols of its rule's suffix, its corner, and the symbol that
it is drawn for. Its switch is conditioned on the states of the last axes, and draws the others:

    PCFG and tails   A → B β             given A,       draws the states of β and B
    PLCG             lc(G, B; A → B β)   given B and G, draws those of β
                     first(G, w)         given G,       draws that of the preterminal w
    lexicon          emit(T, word)       given T

In a PLCG only goals, tails and preterminals have states. A goal's state holds for its whole left
spine, so a goal must never be a corner: it is a copy of its label that stands only at the top.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, distinct, ints, offsets, ratio, sums
from lcparse.chart.factored import NONE
from lcparse.chart.formalism import EMISSIONS, Formalism

ROOT = -1  # the outcome that draws the state of the start
NO_FIRST = -2
CORNER, PARENT = 2, 3  # the last two axes, after those of the suffix


def has_states(formalism: Formalism) -> Bools:
    """For each symbol, whether it may be split."""
    rules = formalism.rules
    is_split = np.arange(rules.symbols) < (
        rules.symbols if formalism.lexicon else rules.nonterminals
    )
    if formalism.states_on_goals:
        is_split[: rules.spines] = np.isin(range(rules.spines), rules.goals)
    return is_split


def factors(formalism: Formalism, keys: Ints) -> tuple[Ints, Ints]:
    """The main outcome in each of a chart's weights, and its outcome of `first`, or NO_FIRST.

    The weight NONEMPTY, which every sentence uses once, stands for ROOT.
    """
    rule, context = formalism.rule_and_context(keys)
    is_rule = rule >= 0
    main, first = np.maximum(keys - EMISSIONS, ROOT), np.full(len(keys), NO_FIRST)
    main[is_rule], second = formalism.rule_outcomes(rule[is_rule], context[is_rule])
    first[is_rule] = np.where(second == NONE, NO_FIRST, second)
    return main, first


def outcomes_of(formalism: Formalism, keys: Ints) -> Ints:
    """The sorted outcomes in these weights, with ROOT first."""
    outcomes = distinct(np.concatenate(([ROOT], *factors(formalism, keys))))
    return ints(outcomes[outcomes != NO_FIRST])


def _rule_axes(formalism: Formalism) -> Ints:
    """The symbol on each axis of each rule, or NONE. Symbols with no states take no axis."""
    rules, is_split = formalism.rules, np.append(has_states(formalism), False)
    axes = np.full((len(rules.lhs), 4), NONE)
    axes[:, CORNER], axes[:, PARENT] = (
        np.where(is_split[rules.corner], rules.corner, NONE),
        rules.lhs,
    )
    suffix = rules.suffix
    while (unfinished := suffix != rules.empty).any():
        takes_axis = unfinished & is_split[rules.first[suffix]]
        axes[takes_axis, :2] = np.column_stack(
            (axes[takes_axis, 1], rules.first[suffix[takes_axis]])
        )
        suffix = np.where(unfinished, rules.remainder[suffix], suffix)
    return axes


class Axes:
    """The symbols on the axes of some sorted `outcomes`, which do not depend on their states.

    Attributes
    ----------
    symbols
        For each outcome, the symbol on each of its four axes, or NONE.
    given
        For each outcome, the number of final axes that its switch is conditioned on.
    switch
        Each outcome's switch, numbered from 0.
    """

    def __init__(self, formalism: Formalism, outcomes: Ints) -> None:
        self.formalism, self.outcomes, rules = formalism, outcomes, formalism.rules
        self.symbols, self.given = np.full((len(outcomes), 4), NONE), np.ones(len(outcomes), int)
        self.is_emission = (outcomes >= 0) & (outcomes < formalism.entries)
        self.symbols[self.is_emission, PARENT] = (
            rules.nonterminals + formalism.emitter[outcomes[self.is_emission]]
        )
        self.symbols[0, PARENT], self.given[0] = 0, 0
        is_own = outcomes >= formalism.entries
        draws = formalism.draws(outcomes[is_own] - formalism.entries)
        symbols, is_word = _rule_axes(formalism)[draws.rule], draws.rule == NONE
        symbols[is_word] = NONE
        symbols[is_word, CORNER], symbols[:, PARENT] = draws.word[is_word], draws.given
        self.symbols[is_own], self.given[is_own] = symbols, 1 + draws.corner_given
        self.switch = np.append(
            0, 1 + np.unique(formalism.switch(outcomes[1:]), return_inverse=True)[1]
        )


class Tensors:
    """The entries of all the tensors, end to end, where each symbol has `states[symbol]` states.

    All symbols' states are numbered in one run, in which those of symbol `x` start at `first[x]`.
    """

    def __init__(self, axes: Axes, states: Ints) -> None:
        self.axes, self.states, self.first = axes, states, offsets(states)
        self.dims = np.append(states, 1)[axes.symbols]
        self.sizes = self.dims.prod(axis=1)
        self.at = offsets(self.sizes)
        self.size = int(self.at[-1])
        self.given = np.where(np.arange(4) >= 4 - axes.given[:, None], self.dims, 1).prod(axis=1)

    def spread(self, values: Ints) -> Ints:
        """A value for each outcome, as one for each of its entries."""
        return values.repeat(self.sizes)

    @cached_property
    def _rows(self) -> tuple[Ints, Ints]:
        """Each entry's index within its tensor, split into its drawn and its given states."""
        return np.divmod(np.arange(self.size) - self.spread(self.at[:-1]), self.spread(self.given))

    @cached_property
    def switch(self) -> Ints:
        """Each entry's switch: that of its outcome, in its given states."""
        given = np.zeros(self.axes.switch.max() + 1, np.int64)
        given[self.axes.switch] = self.given
        return self.spread(offsets(given)[self.axes.switch]) + self._rows[1]

    @cached_property
    def row(self) -> Ints:
        """The same number for the entries of an outcome that differ only in given states."""
        return self.spread(offsets(self.sizes // self.given)[:-1]) + self._rows[0]

    @cached_property
    def state(self) -> list[Ints]:
        """Each entry's state on each axis. An axis with no symbol has the one after the last."""
        index, by_axis = np.arange(self.size) - self.spread(self.at[:-1]), []
        for axis in (3, 2, 1, 0):
            index, local = np.divmod(index, self.spread(self.dims[:, axis]))
            by_axis.append(local + self.spread(self.first[self.axes.symbols[:, axis]]))
        return by_axis[::-1]

    def index_in(self, other: Tensors, becomes: Ints) -> Ints:
        """Each entry's index in `other`, where state `s` is its symbol's state `becomes[s]`."""
        outcome = other.axes.outcomes.searchsorted(self.axes.outcomes)
        index, becomes = np.zeros(self.size, np.int64), np.append(becomes, 0)
        for axis, state in enumerate(self.state):
            index = index * self.spread(other.dims[outcome, axis]) + becomes[state]
        return index + self.spread(other.at[outcome])

    @property
    def local_states(self) -> Ints:
        """Each state's number within its symbol."""
        return ints(np.arange(self.first[-1]) - self.first[:-1].repeat(self.states))

    def normalised(self, counts: Floats) -> Floats:
        """The conditional probabilities that these counts give."""
        return ratio(counts, sums(self.switch, counts, 0)[self.switch])

    def shares(self, counts: Floats) -> Floats:
        """Each state's share of its symbol's count, and then 1 for an axis with no symbol."""
        totals = sums(self.state[PARENT], counts, int(self.first[-1])) + 1e-10
        return np.append(totals / np.add.reduceat(totals, self.first[:-1]).repeat(self.states), 1)


def is_binarised(formalism: Formalism) -> bool:
    """Whether the rules fit the four axes, as they do after `binarising.binarised`."""
    rules, is_split = formalism.rules, has_states(formalism)
    words = bool(is_split[-1]) and rules.symbols > rules.nonterminals
    short = all(sum(x >= 0 or words for x in rhs) <= 2 for _, rhs in formalism.core.rules)
    apart = not formalism.states_on_goals or not np.isin(rules.corner, rules.goals).any()
    return short and apart and not formalism.core.nullable
