"""The PLCG (Manning & Carpenter 1997): switches `first(G)`, `lc(G, B)` and `attach(G)`.

A goal is drawn once from `first` and attaches once, so the chart's weight for a rule in the
context of `G` takes in all that goes with the rule:

    weight[G, A → w β] = lc(G, w; A → w β) · first(G, w) · attach(G)
    weight[G, A → G β] = lc(G, G; A → G β) · project(G)
    weight[G, A → B β] = lc(G, B; A → B β)
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, ints, ratio, sums
from lcparse.chart.factored import NONE
from lcparse.chart.family import EMPTY, NONEMPTY, Closure, Explained, Family
from lcparse.errors import InputError
from lcparse.forest.builder import Builder
from lcparse.forest.edges import ONE, ZERO
from lcparse.forest.packed import Packed
from lcparse.grammar.lexicon import Lexicon
from lcparse.grammar.rules import START, Grammar

MAX_PAIRS = 200_000_000  # of a goal and a symbol

# An outcome's key is `goal · events + event`. The events are the core's rules, then the words of
# `first`, then these. The switches of a tail and of the empty sentence stand under the start.
ATTACH, PROJECT, IS_EMPTY, IS_NONEMPTY = range(4)


class _Mapped(NamedTuple):
    """A PCFG as a PLCG: `p` by rule, `R[G, A]`, `Z[G, B]`, and the start's `e` and `1 − e`."""

    probs: Floats
    reach: Floats
    totals: Floats
    ends: Floats


class PLCG(Family):
    kind = "plcg"

    def __init__(self, grammar: Grammar, lexicon: Lexicon | None = None) -> None:
        super().__init__(grammar, lexicon)
        rules, goals = self.rules, self.rules.goals
        if len(goals) * (rules.symbols + len(rules.first)) > MAX_PAIRS * 5 or (
            len(goals) * rules.symbols > MAX_PAIRS
        ):
            raise InputError(
                f"{len(goals):,} goals over {rules.symbols:,} symbols is past the PLCG's limit; "
                "use --model pcfg"
            )
        occurs = self.corners(goals) > 0
        # Goals with like corners get neighbouring contexts, which keeps dense lanes short.
        order = np.argsort(-occurs.sum(axis=1), kind="stable")
        self.goals, self._occurs = goals[order], occurs[order]
        self.context = np.zeros(rules.spines, np.int64)
        self.context[self.goals] = np.arange(len(goals))
        self.firsts = len(rules.lhs)
        self.others = self.firsts + len(grammar.words)
        self.events = self.others + 4
        # Each event's switch under its goal: a corner, a tail, or one of three after the symbols.
        self.event_switch = np.concatenate(
            (
                np.where(rules.corner == NONE, rules.lhs, rules.corner),
                np.full(len(grammar.words), rules.symbols),
                rules.symbols + ints([1, 1, 2, 2]),
            )
        )

    @property
    def occurs(self) -> Bools:
        return self._occurs

    def _totals(self, reach: Floats | Bools, probs: Floats) -> Floats:
        """`Z[G, B] = Σ R[G, A] · p(A → B β)`, and the sums of the other switches after those."""
        rules = self.rules
        tail = rules.corner == NONE
        pairs, places = np.unique(
            (rules.corner * rules.spines + rules.lhs)[~tail], return_inverse=True
        )
        (corner, lhs), mass = np.divmod(pairs, rules.spines), sums(places, probs[~tail], 0)
        totals = np.array([sums(corner, row[lhs] * mass, rules.symbols + 3) for row in reach])
        totals[self.context[START]] += sums(rules.lhs[tail], probs[tail], rules.symbols + 3)
        words = totals[:, rules.nonterminals : rules.symbols]
        totals[:, -3] = (words > 0 if reach.dtype == bool else words).sum(axis=1)
        totals[:, -2:] = 2 if reach.dtype == bool else 1
        return totals

    @cached_property
    def _sizes(self) -> Floats:
        """The number of outcomes of each switch."""
        return self._totals(self.occurs, np.ones(self.firsts))

    @cached_property
    def projects(self) -> Bools:
        """For each context, whether its goal is its own left corner, and so has `attach`."""
        return self._sizes[range(self.contexts), self.goals] > 0

    @cached_property
    def _mapped(self) -> _Mapped:
        probs, ends = self.core.conditioned(self.grammar.weights)
        probs = ratio(probs, sums(self.core.lhs, probs, 0)[self.core.lhs])
        reach = self.corners(self.goals, probs)
        return _Mapped(probs, reach, self._totals(reach, probs), ends)

    def _weights(self, builder: Builder, rule: Ints, context: Ints) -> tuple[Ints, Ints]:
        goal, corner = self.goals[context], self.rules.corner[rule]
        base = np.where(corner == NONE, START, goal) * self.events
        word = corner >= self.rules.nonterminals
        first, last = np.full((2, len(rule)), ONE)
        words = self.firsts + corner - self.rules.nonterminals
        first[word] = self._leaves(builder, (base + words)[word])
        for event, drawn in ((ATTACH, word & self.projects[context]), (PROJECT, corner == goal)):
            last[drawn] = self._leaves(builder, base[drawn] + self.others + event)
        ends = ints([ZERO, ONE])
        if START in self.core.nullable:
            ends = self._leaves(builder, self.others + ints([IS_EMPTY, IS_NONEMPTY]))
        return builder.products([builder.leaves(self.entries + base + rule), first, last]), ends

    @cached_property
    def _best_origins(self) -> list[tuple[int, ...]]:
        forest = self.core.forest
        probs = self.core.origin_probs(np.maximum(self.grammar.weights, 1e-300), forest.outcomes)
        return [tuple(forest.outcomes[leaves].tolist()) for _, leaves in forest.best(probs)]

    def explain(self, forest: Packed, probs: Callable[[Ints], Floats]) -> Explained:
        """Each rule gets back the empty constituents that the grammar finds likeliest."""
        explained = super().explain(forest, probs)
        if not self.core.nullable:
            return explained
        best, keys = self._best_origins, forest.outcomes
        origins = [best[r] if r >= 0 else () for r in self.rules_of(keys)]
        for leaf in np.flatnonzero(keys == EMPTY):
            origins[leaf] = best[len(self.core.rules) + START]
        return explained._replace(origins=origins)

    def origin_sampler(
        self, root: int, probs: Callable[[Ints], Floats], random: np.random.Generator
    ) -> Callable[[], Sequence[int]]:
        origins = self._best_origins[root] if self.core.nullable else (root,)
        return lambda: origins

    def future(self, probs: Callable[[Ints], Floats]) -> Closure:
        """One, since switches sum to one, over the `attach(G)` that a spine's weights hold."""
        attach = np.ones(self.contexts)
        keys = self.entries + self.goals[self.projects] * self.events + self.others + ATTACH
        attach[self.projects] = probs(keys)
        context, symbol = np.nonzero(self.occurs)
        factor = ratio(np.ones(len(context)), attach[context])
        ends = self.weights(ints([EMPTY, NONEMPTY]))
        goal = self.goals[context]
        return Closure(None, goal, context, symbol, factor, ends.probs(probs(ends.outcomes)))

    def _switch(self, own: Ints) -> Ints:
        goal, event = np.divmod(own, self.events)
        switch: Ints = goal * (self.rules.symbols + 3) + self.event_switch[event]
        return switch

    def _choices(self, own: Ints) -> Ints:
        goal, event = np.divmod(own, self.events)
        return ints(self._sizes[self.context[goal], self.event_switch[event]])

    def _given(self, own: Ints) -> Floats:
        (goal, event), rules = np.divmod(own, self.events), self.rules
        context, (probs, reach, totals, ends) = self.context[goal], self._mapped
        mass = np.empty(len(own))
        rule, other = event < self.firsts, event >= self.others
        first = ~rule & ~other
        tail = rules.corner[event[rule]] == NONE
        lhs = np.where(tail, START, rules.lhs[event[rule]])
        mass[rule] = probs[event[rule]] * np.where(tail, 1, reach[context[rule], lhs])
        mass[first] = totals[context[first], event[first] - self.firsts + rules.nonterminals]
        again = totals[context[other], goal[other]]  # R[G, G] − 1, with no rounding to lose it
        mass[other] = np.choose(
            event[other] - self.others, [1 / (1 + again), again / (1 + again), *ends]
        )
        total = totals[context, self.event_switch[event]]
        # A switch that the PCFG never comes to is uniform.
        return np.where(total > 0, ratio(mass, total), 1 / self._choices(own))
