"""The probabilistic left-corner grammar (Manning & Carpenter 1997; Sato 2005).

Its switches are `first(G)`, which draws the first word of a goal; `lc(G, B)`, which draws a rule
whose left corner is `B`; and `attach(G)`, which either attaches a finished `G` or projects it as
the left corner of a larger one. Each goal draws from `first` once and attaches once, so both
factors go into the chart's weight for the lowest rule of its left spine:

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
from lcparse.chart.formalism import (
    EMPTY,
    NONEMPTY,
    Draws,
    Formalism,
    LeftCornerClosure,
    OutcomeNames,
    Probs,
    TreeForest,
)
from lcparse.errors import InputError
from lcparse.forest.builder import Builder
from lcparse.forest.edges import ONE, ZERO
from lcparse.forest.packed import Packed
from lcparse.formats.grammars.notation import format_symbol
from lcparse.grammar.lexicon import Lexicon
from lcparse.grammar.rules import START, Grammar
from lcparse.grammar.transforms import Parents, Transform, branches_left
from lcparse.tree import Tree

MAX_PAIRS = 200_000_000  # of a goal and a symbol, each of which takes 8 bytes in several arrays

# An outcome is a goal and an *event*. The events are the core's rules, then the words of `first`,
# and then these four decisions. A tail's rules and the empty sentence have the start as their goal.
ATTACH, PROJECT, IS_EMPTY, IS_NONEMPTY = range(4)
_DECISIONS = ("attach", "project", "empty", "not empty")
# A goal has a switch for each symbol, as a left corner or as a tail, and then these.
_OTHER_SWITCHES = ("first", "attach", "empty")


class _FromPCFG(NamedTuple):
    """The quantities that map a PCFG to the PLCG with the same probability for every tree."""

    probs: Floats  # of each core rule
    reach: Floats  # the left-corner closure R[G, A]
    totals: Floats  # the normaliser of each switch, Z[G, B]
    ends: Floats  # the probabilities of the empty sentence and of any other


class PLCG(Formalism):
    """Each goal is a context of its own, and `goals[c]` is the goal of context `c`."""

    kind = "plcg"
    states_on_goals = True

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
        occurs = self.left_corners(goals) > 0
        # A dense chart stores each symbol for a run of neighbouring contexts. Sorting the goals by
        # their number of left corners keeps those runs short.
        order = np.argsort(-occurs.sum(axis=1), kind="stable")
        self.goals, self._occurs = goals[order], occurs[order]
        self.context = np.zeros(rules.spines, np.int64)
        self.context[self.goals] = np.arange(len(goals))
        # Where the events of each sort start.
        self._words = len(rules.lhs)
        self._decisions = self._words + len(grammar.words)
        self._events = self._decisions + len(_DECISIONS)
        self._switches = rules.symbols + len(_OTHER_SWITCHES)
        self._event_switch = np.concatenate(
            (
                np.where(rules.corner == NONE, rules.lhs, rules.corner),
                np.full(len(grammar.words), rules.symbols),
                rules.symbols + ints([1, 1, 2, 2]),
            )
        )

    @property
    def occurs(self) -> Bools:
        return self._occurs

    def _outcome(self, goal: Ints | int, event: Ints | int) -> Ints:
        """The own outcome of each event under its goal."""
        return ints(goal * self._events + event)

    def _goal_and_event(self, own: Ints) -> tuple[Ints, Ints]:
        return np.divmod(own, self._events)

    def _word_event(self, symbol: Ints) -> Ints:
        return self._words + symbol - self.rules.nonterminals

    def _event_word(self, event: Ints) -> Ints:
        return event - self._words + self.rules.nonterminals

    def _totals(self, reach: Floats | Bools, probs: Floats) -> Floats:
        """The normaliser of each context's switches: `Z[G, B] = Σ R[G, A] · p(A → B β)`.

        If `reach` is Boolean and the probabilities are 1, it is the number of their outcomes.
        """
        rules, counting = self.rules, reach.dtype == bool
        tail = rules.corner == NONE
        pairs, pair_of = np.unique(
            (rules.corner * rules.spines + rules.lhs)[~tail], return_inverse=True
        )
        (corner, lhs), mass = np.divmod(pairs, rules.spines), sums(pair_of, probs[~tail], 0)
        totals = np.array([sums(corner, row[lhs] * mass, self._switches) for row in reach])
        totals[self.context[START]] += sums(rules.lhs[tail], probs[tail], self._switches)
        words = totals[:, rules.nonterminals : rules.symbols]
        totals[:, rules.symbols] = (words > 0 if counting else words).sum(axis=1)
        totals[:, rules.symbols + 1 :] = 2 if counting else 1
        return totals

    @cached_property
    def _sizes(self) -> Floats:
        """The number of outcomes of each context's switches."""
        return self._totals(self.occurs, np.ones(len(self.rules.lhs)))

    @cached_property
    def _left_recursive(self) -> Bools:
        """For each context, whether its goal is its own left corner, and so has `attach`."""
        return self._sizes[range(self.contexts), self.goals] > 0

    @cached_property
    def _from_pcfg(self) -> _FromPCFG:
        probs, ends = self.core.conditioned(self.grammar.weights)
        probs = ratio(probs, sums(self.core.lhs, probs, 0)[self.core.lhs])
        reach = self.left_corners(self.goals, probs)
        return _FromPCFG(probs, reach, self._totals(reach, probs), ends)

    def rule_outcomes(self, rule: Ints, context: Ints) -> tuple[Ints, Ints]:
        """The outcomes of `lc` and of `first`."""
        corner = self.rules.corner[rule]
        goal = np.where(corner == NONE, START, self.goals[context])
        first = self.entries + self._outcome(goal, self._word_event(corner))
        first[corner < self.rules.nonterminals] = NONE
        return self.entries + self._outcome(goal, rule), first

    def _weights(self, builder: Builder, rule: Ints, context: Ints) -> tuple[Ints, Ints]:
        lc, first = self.rule_outcomes(rule, context)
        goal, is_lowest = self.goals[context], first != NONE
        first_node, decision_node = np.full((2, len(rule)), ONE)
        first_node[is_lowest] = self._leaves(builder, first[is_lowest] - self.entries)
        attaches = is_lowest & self._left_recursive[context]
        for decision, drawn in ((ATTACH, attaches), (PROJECT, self.rules.corner[rule] == goal)):
            own = self._outcome(goal[drawn], self._decisions + decision)
            decision_node[drawn] = self._leaves(builder, own)
        ends = ints([ZERO, ONE])
        if START in self.core.nullable:
            own = self._outcome(START, self._decisions + ints([IS_EMPTY, IS_NONEMPTY]))
            ends = self._leaves(builder, own)
        return builder.products([builder.leaves(lc), first_node, decision_node]), ends

    def _switch(self, own: Ints) -> Ints:
        goal, event = self._goal_and_event(own)
        switch: Ints = goal * self._switches + self._event_switch[event]
        return switch

    def _choices(self, own: Ints) -> Ints:
        goal, event = self._goal_and_event(own)
        return ints(self._sizes[self.context[goal], self._event_switch[event]])

    def _pcfg_probs(self, own: Ints) -> Floats:
        """`first(G, w) = Z[G, w]`, `lc ∝ R[G, A] · p(A → B β)` and `attach(G) = 1 / R[G, G]`."""
        (goal, event), rules = self._goal_and_event(own), self.rules
        context, (probs, reach, totals, ends) = self.context[goal], self._from_pcfg
        mass = np.empty(len(own))
        is_rule, is_decision = event < self._words, event >= self._decisions
        is_word, rule = ~is_rule & ~is_decision, event[is_rule]
        tail = rules.corner[rule] == NONE
        lhs = np.where(tail, START, rules.lhs[rule])
        mass[is_rule] = probs[rule] * np.where(tail, 1, reach[context[is_rule], lhs])
        mass[is_word] = totals[context[is_word], self._event_word(event[is_word])]
        # Z[G, G] equals R[G, G] − 1, and does not lose a small value to rounding.
        again = totals[context[is_decision], goal[is_decision]]
        mass[is_decision] = np.choose(
            event[is_decision] - self._decisions, [1 / (1 + again), again / (1 + again), *ends]
        )
        total = totals[context, self._event_switch[event]]
        # A switch that the PCFG never comes to is uniform.
        return np.where(total > 0, ratio(mass, total), 1 / self._choices(own))

    def rule_probs(self, probs: Probs) -> None:
        return None

    def parameters(self, stored: int, uniform: bool) -> int:
        """The outcomes that training met, and the rules of any PCFG that they back off to."""
        return stored + self.entries + (0 if stored and uniform else len(self.grammar.rules))

    @staticmethod
    def default_transform(trees: Sequence[Tree]) -> Transform:
        """Only goals are annotated with their parent, which makes charts much smaller.

        A first child is conditioned on its goal instead. That is too little in a left-branching
        treebank, where most left spines are long.
        """
        parents: Parents = "all" if branches_left(trees) else "goals"
        return Transform(parents, tag_parents=True, markov=1, words=100)

    @cached_property
    def _best_origins(self) -> list[tuple[int, ...]]:
        """For each root of `Core.forest`, the likeliest written rules that give it."""
        forest = self.core.forest
        probs = self.core.origin_probs(np.maximum(self.grammar.weights, 1e-300), forest.outcomes)
        return [tuple(forest.outcomes[leaves].tolist()) for _, leaves in forest.best(probs)]

    def tree_forest(self, forest: Packed, probs: Probs) -> TreeForest:
        """Each rule gets back the empty constituents that the grammar finds likeliest."""
        trees = super().tree_forest(forest, probs)
        if not self.core.nullable:
            return trees
        best = self._best_origins
        origins = [best[rule[0]] if rule else () for rule in trees.origins]
        for leaf in np.flatnonzero(forest.outcomes == EMPTY):
            origins[leaf] = best[len(self.core.rules) + START]
        return trees._replace(origins=origins)

    def origin_sampler(
        self, root: int, probs: Probs, random: np.random.Generator
    ) -> Callable[[], Sequence[int]]:
        origins = self._best_origins[root] if self.core.nullable else (root,)
        return lambda: origins

    def closure(self, probs: Probs) -> LeftCornerClosure:
        """The factor is `1 / attach(G)` for every symbol on the left spine of `G`.

        What lies above a node has total probability one, since switches sum to one. But the chart
        charges `attach(G)` at the bottom of the spine, before it is drawn, so that is divided out.
        """
        attach, recursive = np.ones(self.contexts), self._left_recursive
        own = self._outcome(self.goals[recursive], self._decisions + ATTACH)
        attach[recursive] = probs(self.entries + own)
        context, symbol = np.nonzero(self.occurs)
        factor = ratio(np.ones(len(context)), attach[context])
        end_weights = self.weights(ints([EMPTY, NONEMPTY]))
        ends = end_weights.probs(probs(end_weights.outcomes))
        return LeftCornerClosure(None, self.goals[context], context, symbol, factor, ends)

    def draws(self, own: Ints) -> Draws:
        goal, event = self._goal_and_event(own)
        is_word = event >= self._words
        rule = np.where(is_word, NONE, event)
        is_tail = ~is_word & (self.rules.corner[rule] == NONE)
        return Draws(
            rule,
            word=np.where(is_word, self._event_word(event), NONE),
            given=np.where(is_tail, self.rules.lhs[rule], goal),
            corner_given=~is_word & ~is_tail,
        )

    def _describe(self, own: int) -> OutcomeNames:
        number, event = divmod(own, self._events)
        goal = self.nonterminal_names[self.rules.core_symbol[number]]
        if event >= self._words:
            switch = _OTHER_SWITCHES[self._event_switch[event] - self.rules.symbols]
            if event >= self._decisions:
                outcome = _DECISIONS[event - self._decisions]
            else:
                outcome = format_symbol(self._symbol(~(event - self._words)))
            return OutcomeNames(goal, f"{switch}({format_symbol(goal)})", outcome)
        rule = self.core.rules[event]
        if self.rules.corner[event] == NONE:
            return self._describe_rule(rule)
        switch = f"lc({format_symbol(goal)}, {format_symbol(self._symbol(rule.rhs[0]))})"
        return OutcomeNames(goal, switch, self._format_rule(rule))

    def listed_outcomes(self, used: Callable[[], Ints]) -> Ints:
        """There are goals times rules outcomes, and nearly all are unused."""
        return used()

    def switch_order(self, switches: Ints) -> Ints:
        """Under each goal, `first` and `attach` come before `lc`."""
        goal, switch = np.divmod(switches - len(self.grammar.words), self._switches)
        return ints(goal * self._switches + (switch + len(_OTHER_SWITCHES)) % self._switches)
