"""The PCFG: a switch for each nonterminal, whose outcomes are its rules as they were written."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, ints
from lcparse.chart.factored import NONE
from lcparse.chart.formalism import (
    EMISSIONS,
    Draws,
    Formalism,
    LeftCornerClosure,
    OutcomeNames,
    Probs,
    TreeForest,
)
from lcparse.forest.builder import Builder
from lcparse.forest.derivations import samples
from lcparse.forest.edges import ONE, ZERO
from lcparse.forest.packed import Packed
from lcparse.grammar.core import PIECE
from lcparse.grammar.transforms import Transform
from lcparse.tree import Tree


class PCFG(Formalism):
    """All goals share one context. The own outcomes are the written rules, in their order."""

    kind = "pcfg"
    states_on_goals = False

    @cached_property
    def context(self) -> Ints:  # type: ignore[override]
        return np.zeros(self.rules.spines, np.int64)

    @property
    def occurs(self) -> Bools:
        return np.ones((1, self.rules.spines), np.bool_)

    def _sum_over_origins(self, builder: Builder, leaves: Ints, rule: Ints) -> tuple[Ints, Ints]:
        """As `_weights`, where a core rule sums the written rules that it comes from.

        Each of those is times the probability that the symbols which it drops derive nothing.
        """
        roots = builder.include(self.core.forest, leaves)
        return roots[rule], ints([roots[len(self.core.rules)], ONE])

    def _weights(self, builder: Builder, rule: Ints, context: Ints) -> tuple[Ints, Ints]:
        if not self.core.nullable:
            return self._leaves(builder, self.core.sources[rule]), ints([ZERO, ONE])
        sources = self.core.sources[self.core.forest.outcomes]
        leaves = np.full(len(sources), ONE)
        leaves[sources != PIECE] = self._leaves(builder, sources[sources != PIECE])
        return self._sum_over_origins(builder, leaves, rule)

    def _switch(self, own: Ints) -> Ints:
        return self.grammar.lhs[own]

    def _choices(self, own: Ints) -> Ints:
        return np.bincount(self.grammar.lhs)[self.grammar.lhs[own]]

    def _pcfg_probs(self, own: Ints) -> Floats:
        return self.grammar.weights[own]

    def rule_probs(self, probs: Probs) -> Floats:
        return probs(self.entries + np.arange(len(self.grammar.rules)))

    def parameters(self, stored: int, uniform: bool) -> int:
        return self.entries + len(self.grammar.rules)

    @staticmethod
    def default_transform(trees: Sequence[Tree]) -> Transform:
        return Transform("all", tag_parents=True, markov=1, unary=True, words=100)

    def tree_forest(self, forest: Packed, probs: Probs) -> TreeForest:
        """Each derivation of an empty constituent is a tree of its own, so they join the forest."""
        if not self.core.nullable:
            return super().tree_forest(forest, probs)
        builder, keys = Builder(), forest.outcomes
        leaves = builder.leaves(self.core.forest.outcomes)
        rule = np.maximum(self.rule_and_context(keys)[0], 0)
        nodes, ends = self._sum_over_origins(builder, leaves, rule)
        nodes[keys < EMISSIONS] = ends[keys[keys < EMISSIONS]]
        whole = builder.pack(builder.include(forest, nodes))
        weights = self.core.origin_probs(self.rule_probs(probs), whole.outcomes)
        return TreeForest(whole, weights, [(origin,) for origin in whole.outcomes.tolist()])

    def origin_sampler(
        self, root: int, probs: Probs, random: np.random.Generator
    ) -> Callable[[], Sequence[int]]:
        if not self.core.nullable:
            return lambda: (root,)
        forest = self.core.forest
        weights = self.core.origin_probs(self.rule_probs(probs), forest.outcomes)
        drawn = samples(forest, weights, random, root)
        return lambda: forest.outcomes[next(drawn).leaves].tolist()

    def closure(self, probs: Probs) -> LeftCornerClosure:
        """`R[G, A]`, with each symbol conditioned on not being empty so that it has mass one."""
        rule_weights, ends = self.core.conditioned(self.rule_probs(probs))
        goals = self.rules.goals
        reach = self.left_corners(goals, rule_weights)
        row, symbol = np.nonzero(reach)
        context = np.zeros_like(row)
        return LeftCornerClosure(
            rule_weights, goals[row], context, symbol, reach[row, symbol], ends
        )

    def rule_outcomes(self, rule: Ints, context: Ints) -> tuple[Ints, Ints]:
        return self.entries + self.core.sources[rule], np.full(len(rule), NONE)

    def draws(self, own: Ints) -> Draws:
        rule = self.core.sources.searchsorted(own)
        no_word, never = np.full(len(own), NONE), np.zeros(len(own), np.bool_)
        return Draws(rule, no_word, given=self.rules.lhs[rule], corner_given=never)

    def _describe(self, own: int) -> OutcomeNames:
        return self._describe_rule(self.grammar.rules[own])

    def listed_outcomes(self, used: Callable[[], Ints]) -> Ints:
        return np.arange(self.entries + len(self.grammar.rules))
