"""Removing empty rules (ε-rules) and useless rules from a grammar.

We call the result the grammar's *core*, and charts are built over it. As in the textbook
construction, a rule gets one copy for each subset of its nullable symbols that derive nothing.
`e(A)` is the probability that `A` derives the empty string.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints
from lcparse.forest.builder import Builder
from lcparse.forest.edges import ONE
from lcparse.forest.packed import Packed
from lcparse.grammar import analysis
from lcparse.grammar.rules import Grammar, Rule

# A rule with k nullable symbols has 2^k copies, so one with more than this is split into pieces.
MAX_NULLABLE = 4
PIECE = -1  # the `source` of each piece after a rule's first; it has probability 1
_NEARLY_ONE = 1 - 1e-6  # above this, computing 1 − e would lose six digits or more


class Origin(NamedTuple):
    """A copy of the rule `source`, whose symbols at the positions `dropped` derive nothing."""

    lhs: int
    rhs: tuple[int, ...]
    source: int
    dropped: tuple[int, ...] = ()

    @property
    def rule(self) -> Rule:
        if not self.dropped:
            return Rule(self.lhs, self.rhs)
        return Rule(self.lhs, tuple(x for i, x in enumerate(self.rhs) if i not in self.dropped))


class Core:
    """A grammar's useful, non-empty `rules`, and the `origins` that they are copies of.

    Nonterminals keep their numbers. After them, up to `size`, come `joints` new ones, which link
    the pieces of rules that were split. With no empty rules, rule `r` has the one origin `r`.
    """

    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar
        self.size = len(grammar.nonterminals)
        sources = analysis.useful(grammar.rules)
        self.rules = [grammar.rules[r] for r in sources]
        self.nullable = analysis.nullable(self.rules)
        self.origins = [Origin(*grammar.rules[r], r) for r in sources]
        if self.nullable:
            pieces = [piece for origin in self.origins for piece in self._split_rule(origin)]
            self.origins = [
                origin for piece in pieces for origin in self._with_empty_subsets(piece)
            ]
            rules = list(dict.fromkeys(filter(lambda r: r.rhs, (o.rule for o in self.origins))))
            self.rules = [rules[r] for r in analysis.useful(rules)]
        self.joints = self.size - len(grammar.nonterminals)
        self.lhs = ints([rule.lhs for rule in self.rules])
        self.sources = ints([origin.source for origin in self.origins])

    def _split_rule(self, origin: Origin) -> Iterator[Origin]:
        lhs, rhs, source, _ = origin
        while len(positions := [i for i, x in enumerate(rhs) if x in self.nullable]) > MAX_NULLABLE:
            cut, joint = positions[MAX_NULLABLE - 1], self.size
            self.size += 1
            if self.nullable.issuperset(rhs[cut:]):
                self.nullable.add(joint)
            yield Origin(lhs, (*rhs[:cut], joint), source)
            lhs, rhs, source = joint, rhs[cut:], PIECE
        yield Origin(lhs, rhs, source)

    def _with_empty_subsets(self, piece: Origin) -> Iterator[Origin]:
        positions = [i for i, x in enumerate(piece.rhs) if x in self.nullable]
        for count in range(len(positions) + 1):
            for dropped in combinations(positions, count):
                yield piece._replace(dropped=dropped)

    @cached_property
    def forest(self) -> Packed:
        """A forest with a root for each core rule, and then one for each nonterminal.

        A rule's root sums over its origins, and a nonterminal's root is `e(A)`. The outcomes are
        origins. In a derivation, an origin is followed by those of the symbols that it drops, from
        right to left.
        """
        builder = Builder()
        leaves, empty = builder.leaves(range(len(self.origins))), builder.nodes(self.size)
        if not self.nullable:
            return builder.pack(np.concatenate((leaves, empty)))
        heads = builder.nodes(len(self.rules) + 1)  # the last collects the useless origins
        nodes = dict(zip(self.rules, heads, strict=False))
        nodes |= {Rule(a, ()): node for a, node in enumerate(empty)}
        factors = np.full((MAX_NULLABLE, len(leaves)), ONE)
        for o, origin in enumerate(self.origins):
            for place, i in enumerate(reversed(origin.dropped)):
                factors[place, o] = empty[origin.rhs[i]]
        targets = [nodes.get(origin.rule, heads[-1]) for origin in self.origins]
        builder.add(targets, leaves, builder.products(list(factors)))
        return builder.pack(np.concatenate((heads[:-1], empty)))

    def origin_probs(self, probs: Floats, origins: Ints) -> Floats:
        """The probabilities of some origins, given those of the grammar's rules."""
        return np.append(probs, 1)[self.sources[origins]]

    def _nonempty_probs(self, probs: Floats, empty: Floats) -> Floats:
        """The probability `f = 1 − e` that each symbol derives some word.

        Where the subtraction would lose `f` to rounding, it is found as the least solution of

            f(A) = Σ p(A → X1 … Xn) · Σ_i e(X1) ⋯ e(Xi−1) · f(Xi)
        """
        nonempty, small = np.maximum(1 - empty, 0), empty > _NEARLY_ONE
        if not small.any():
            return nonempty
        rules = [(*rule, p) for rule, p in zip(self.grammar.rules, probs.tolist(), strict=True)]
        rules += [
            (a, rhs, 1.0) for a, rhs, r, dropped in self.origins if r == PIECE and not dropped
        ]
        builder, terms = Builder(), []
        nodes = builder.nodes(self.size)
        for lhs, rhs, weight in rules:
            for x in rhs if small[lhs] else ():
                unknown = x >= 0 and small[x]
                known = 1 if unknown or x < 0 else nonempty[x]
                terms.append((nodes[lhs], nodes[x] if unknown else ONE, weight * known))
                weight *= empty[x] if x >= 0 else 0
        heads, below, weights = np.reshape(terms, (-1, 3)).T
        builder.add(heads, below, builder.leaves(range(len(weights))))
        forest = builder.pack(nodes)
        solved = forest.probs(weights[forest.outcomes])
        return np.where(small & np.isfinite(solved), solved, nonempty)

    def conditioned(self, probs: Floats) -> tuple[Floats, Floats]:
        """Each rule's probability given that no symbol is empty, and the start's `e, 1 − e`."""
        values = self.forest.probs(self.origin_probs(probs, self.forest.outcomes))
        weights, empty = np.split(values, [len(self.rules)])
        nonempty = self._nonempty_probs(probs, empty)
        if self.nullable:
            for r, (lhs, rhs) in enumerate(self.rules):
                kept = nonempty[[x for x in rhs if x >= 0]].prod()
                weights[r] *= kept / nonempty[lhs] if nonempty[lhs] else 0
        return weights, np.array([min(empty[0], 1), nonempty[0]])
