"""The PCFG: a switch for each nonterminal, whose outcomes are its rules as they were written."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, ints
from lcparse.chart.family import EMISSIONS, Closure, Explained, Family
from lcparse.forest.builder import Builder
from lcparse.forest.derivations import samples
from lcparse.forest.edges import ONE, ZERO
from lcparse.forest.packed import Packed
from lcparse.grammar.core import PIECE


class PCFG(Family):
    kind = "pcfg"

    @cached_property
    def context(self) -> Ints:  # type: ignore[override]
        return np.zeros(self.rules.spines, np.int64)

    @property
    def occurs(self) -> Bools:
        return np.ones((1, self.rules.spines), np.bool_)

    def rule_probs(self, probs: Callable[[Ints], Floats]) -> Floats:
        return probs(self.entries + np.arange(len(self.grammar.rules)))

    def _over_origins(self, builder: Builder, leaves: Ints, rule: Ints) -> tuple[Ints, Ints]:
        roots = builder.include(self.core.forest, leaves)
        return roots[rule], ints([roots[len(self.core.rules)], ONE])

    def _weights(self, builder: Builder, rule: Ints, context: Ints) -> tuple[Ints, Ints]:
        if not self.core.nullable:
            return self._leaves(builder, self.core.sources[rule]), ints([ZERO, ONE])
        sources = self.core.sources[self.core.forest.outcomes]
        leaves = np.full(len(sources), ONE)
        leaves[sources != PIECE] = self._leaves(builder, sources[sources != PIECE])
        return self._over_origins(builder, leaves, rule)

    def explain(self, forest: Packed, probs: Callable[[Ints], Floats]) -> Explained:
        """Each way of deriving nothing is a tree of its own, so those ways join the forest."""
        if not self.core.nullable:
            return super().explain(forest, probs)
        builder, keys = Builder(), forest.outcomes
        leaves = builder.leaves(self.core.forest.outcomes)
        nodes, ends = self._over_origins(builder, leaves, np.maximum(keys - self.rule_keys, 0))
        nodes[keys < EMISSIONS] = ends[keys[keys < EMISSIONS]]
        whole = builder.pack(builder.include(forest, nodes))
        weights = self.core.origin_probs(self.rule_probs(probs), whole.outcomes)
        return Explained(whole, weights, [(origin,) for origin in whole.outcomes.tolist()])

    def origin_sampler(
        self, root: int, probs: Callable[[Ints], Floats], random: np.random.Generator
    ) -> Callable[[], Sequence[int]]:
        if not self.core.nullable:
            return lambda: (root,)
        forest = self.core.forest
        weights = self.core.origin_probs(self.rule_probs(probs), forest.outcomes)
        drawn = samples(forest, weights, random, root)
        return lambda: forest.outcomes[next(drawn).leaves].tolist()

    def future(self, probs: Callable[[Ints], Floats]) -> Closure:
        """`R[G, A]`, with each symbol conditioned on not being empty so that it has mass one."""
        rules, ends = self.core.conditioned(self.rule_probs(probs))
        goals = self.rules.goals
        reach = self.corners(goals, rules)
        goal, symbol = np.nonzero(reach)
        return Closure(rules, goals[goal], np.zeros_like(goal), symbol, reach[goal, symbol], ends)

    def _switch(self, own: Ints) -> Ints:
        return self.grammar.lhs[own]

    def _choices(self, own: Ints) -> Ints:
        return np.bincount(self.grammar.lhs)[self.grammar.lhs[own]]

    def _given(self, own: Ints) -> Floats:
        return self.grammar.weights[own]
