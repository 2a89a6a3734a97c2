"""What the PLCG and the PCFG of one grammar have in common, and what each must supply.

Charts read *weights*, which a family makes of the outcomes of its switches. The keys of weights
are: `EMPTY` for the empty sentence; `NONEMPTY`, read once for any other; `EMISSIONS + e` for entry
`e` of the lexicon; and from `rule_keys` on, `rule · contexts + context`.

The keys of outcomes are the lexicon's entries, and then the family's own. Likewise the keys of
switches are the terminals, which emit, and then the family's own. Model files hold these keys.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcparse.arrays import Bools, Floats, Ints
from lcparse.chart.factored import NONE, Factored
from lcparse.chart.vocabulary import Tagged, Terminals
from lcparse.forest.builder import Builder
from lcparse.forest.packed import Packed
from lcparse.grammar import analysis
from lcparse.grammar.core import Core
from lcparse.grammar.left_corners import close_corners
from lcparse.grammar.lexicon import Lexicon
from lcparse.grammar.rules import Grammar

EMPTY, NONEMPTY, EMISSIONS = 0, 1, 2


class Explained(NamedTuple):
    """A forest whose derivations are trees: each leaf stands for some of the core's origins."""

    forest: Packed
    weights: Floats
    origins: Sequence[tuple[int, ...]]


class Closure(NamedTuple):
    """What reading from left to right needs: `future[goal; context, symbol] = factor`."""

    rules: Floats | None  # the weights to use for the core's rules, if not the model's own
    goal: Ints
    context: Ints
    symbol: Ints
    factor: Floats
    ends: Floats  # the probabilities of the empty sentence and of any other


class Family(ABC):
    kind: ClassVar[str]
    context: Ints  # of each spine symbol as a goal

    def __init__(self, grammar: Grammar, lexicon: Lexicon | None = None) -> None:
        self.grammar, self.lexicon = grammar, lexicon
        self.core = Core(grammar)
        self.rules = Factored(self.core)
        self.vocabulary = Terminals(grammar) if lexicon is None else Tagged(lexicon)
        self.emitter = np.zeros(0, np.int64) if lexicon is None else lexicon.terminal
        self.entries = len(self.emitter)
        self.rule_keys = EMISSIONS + self.entries

    @cached_property
    def contexts(self) -> int:
        return int(self.context.max()) + 1

    def corners(self, goals: Ints, probs: Floats | None = None) -> Floats:
        """`R[G, A]` under these probabilities of the core's rules; with none, 1 where positive."""
        rules = self.rules
        chained = (rules.corner != NONE) & (rules.corner < rules.spines)
        if probs is not None:
            # Left recursion with no way out would make `R` infinite.
            live = [rule for rule, p in zip(self.core.rules, probs, strict=True) if p]
            chained &= np.isin(self.core.lhs, list(analysis.productive(live))) & (probs > 0)
            probs = probs[chained]
        return close_corners(goals, rules.spines, rules.lhs[chained], rules.corner[chained], probs)

    def weights(self, keys: Ints) -> Packed:
        """A forest over outcomes with a root for each of these weights."""
        builder, nodes = Builder(), np.empty(len(keys), np.int64)
        ends, rules = keys < EMISSIONS, keys >= self.rule_keys
        words = ~ends & ~rules
        nodes[words] = builder.leaves(keys[words] - EMISSIONS)
        rule, context = np.divmod(keys[rules] - self.rule_keys, self.contexts)
        nodes[rules], end_nodes = self._weights(builder, rule, context)
        nodes[ends] = end_nodes[keys[ends]]
        return builder.pack(nodes)

    def _leaves(self, builder: Builder, own: Any) -> Ints:
        """Leaves for some of the family's own outcomes, one for each that is distinct."""
        distinct, places = np.unique(own, return_inverse=True)
        return builder.leaves(self.entries + distinct)[places]

    def _by_part(
        self, outcomes: Ints, lexical: NDArray[Any], own: Callable[[Ints], NDArray[Any]]
    ) -> NDArray[Any]:
        result, emitted = np.empty(len(outcomes), lexical.dtype), outcomes < self.entries
        result[emitted] = lexical[outcomes[emitted]]
        result[~emitted] = own(outcomes[~emitted] - self.entries)
        return result

    def switch(self, outcomes: Ints) -> Ints:
        words = len(self.grammar.words)
        return self._by_part(outcomes, self.emitter, lambda own: words + self._switch(own))

    def choices(self, outcomes: Ints) -> Ints:
        """The number of outcomes of the switch of each of these."""
        return self._by_part(outcomes, np.bincount(self.emitter)[self.emitter], self._choices)

    def given(self, outcomes: Ints) -> Floats:
        """The probabilities with which the family is the grammar's own PCFG."""
        lexical = np.zeros(0) if self.lexicon is None else self.lexicon.probs
        return self._by_part(outcomes, lexical, self._given)

    def rules_of(self, keys: Ints) -> list[int]:
        """The core rule of each weight, or a negative number."""
        return list(((keys - self.rule_keys) // self.contexts).tolist())

    def explain(self, forest: Packed, probs: Callable[[Ints], Floats]) -> Explained:
        """Ready a chart's forest for making trees, given the probabilities of outcomes."""
        lower = self.weights(forest.outcomes)
        origins = [(r,) if r >= 0 else () for r in self.rules_of(forest.outcomes)]
        return Explained(forest, lower.probs(probs(lower.outcomes)), origins)

    @abstractmethod
    def origin_sampler(
        self, root: int, probs: Callable[[Ints], Floats], random: np.random.Generator
    ) -> Callable[[], Sequence[int]]:
        """Draws the origins behind a root of the core's forest."""

    @abstractmethod
    def future(self, probs: Callable[[Ints], Floats]) -> Closure:
        """For a goal that is waited for, the mass of all that lies above each node of its spine."""

    @property
    @abstractmethod
    def occurs(self) -> Bools:
        """Whether each spine symbol (a column) occurs in each context (a row)."""

    @abstractmethod
    def _weights(self, builder: Builder, rule: Ints, context: Ints) -> tuple[Ints, Ints]:
        """Nodes for the weights of rules in contexts, and for `EMPTY` and `NONEMPTY`."""

    @abstractmethod
    def _switch(self, own: Ints) -> Ints: ...

    @abstractmethod
    def _choices(self, own: Ints) -> Ints: ...

    @abstractmethod
    def _given(self, own: Ints) -> Floats: ...
