"""The interface between a grammar formalism (the PCFG or the PLCG) and the charts.

Charts know nothing of switches. They read *weights*, and a formalism says how each weight is made
of the outcomes of its switches. Weights, outcomes and switches are named by integer keys:

    weights    EMPTY, for the empty sentence; NONEMPTY, used once by any other sentence;
               EMISSIONS + e, for entry e of the lexicon; then `rule_key(rule, context)`
    outcomes   the entries of the lexicon, and then the formalism's own
    switches   the preterminals, which emit words, and then the formalism's own

Model files hold the keys of outcomes and switches, so their numbering must never change. Methods
whose argument is called `own` number the formalism's own outcomes from zero.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcparse.arrays import Bools, Floats, Ints
from lcparse.chart.factored import Factored
from lcparse.chart.vocabulary import Tagged, Terminals
from lcparse.forest.builder import Builder
from lcparse.forest.packed import Packed
from lcparse.formats.grammars.notation import format_production, format_symbol
from lcparse.grammar import analysis
from lcparse.grammar.core import Core
from lcparse.grammar.left_corners import close_corners
from lcparse.grammar.lexicon import Lexicon
from lcparse.grammar.rules import Grammar, Production, Rule, Word
from lcparse.grammar.transforms import Transform
from lcparse.tree import Tree

EMPTY, NONEMPTY, EMISSIONS = 0, 1, 2

# A function from the keys of outcomes to their probabilities.
Probs: TypeAlias = Callable[[Ints], Floats]


class TreeForest(NamedTuple):
    """A forest with one derivation for each tree of the grammar as it was written.

    Leaf `i` has the weight `weights[i]`, and stands for the entries `origins[i]` of
    `Core.origins`, which are the written rules with their empty constituents marked.
    """

    forest: Packed
    weights: Floats
    origins: Sequence[tuple[int, ...]]


class LeftCornerClosure(NamedTuple):
    """The sparse matrix that prefix probabilities predict with (`R_L` in Stolcke 1995).

    Entry `i` says that where `goal[i]` is predicted, its left spine passes through `symbol[i]` in
    `context[i]` with the total weight `factor[i]`.
    """

    rule_weights: Floats | None  # for the core's rules, if they differ from the model's own
    goal: Ints
    context: Ints
    symbol: Ints
    factor: Floats
    ends: Floats  # the probabilities of the empty sentence and of any other


class OutcomeNames(NamedTuple):
    """An outcome as users see it, such as ("S", "lc(S, NP)", "S -> NP VP")."""

    symbol: str  # that the switch belongs to
    switch: str
    outcome: str


class Draws(NamedTuple):
    """What each of some outcomes draws, and what its switch is conditioned on."""

    rule: Ints  # the core rule that is drawn, or NONE
    word: Ints  # the symbol of the terminal that is drawn with no rule, or NONE
    given: Ints  # the symbol that the switch belongs to
    corner_given: Bools  # whether the switch is conditioned on the rule's left corner too


class Formalism(ABC):
    """A way to give probabilities to the trees of one grammar.

    Attributes
    ----------
    kind
        The name by which users and model files choose it.
    states_on_goals
        Whether a goal's hidden state holds for its whole left spine. If so, the grammar needs a
        separate copy of each goal that is never a left corner.
    core
        The grammar with its empty rules compiled out.
    rules
        The core's rules, factored for charts.
    context
        For each spine symbol, the context in which its spine is built when it is a goal.
    entries
        The number of entries in the lexicon, each a preterminal and a word type.
    emitter
        The preterminal of each entry.
    rule_keys
        The first key of a rule's weight.
    """

    kind: ClassVar[str]
    states_on_goals: ClassVar[bool]
    context: Ints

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
        """The number of contexts."""
        return int(self.context.max()) + 1

    @property
    @abstractmethod
    def occurs(self) -> Bools:
        """Whether each spine symbol (a column) occurs in each context (a row)."""

    # The weights of charts

    def rule_key(self, rule: Ints, context: Ints | int) -> Ints:
        """The key of the weight of each core rule in its context."""
        return self.rule_keys + rule * self.contexts + context

    def rule_and_context(self, keys: Ints) -> tuple[Ints, Ints]:
        """The inverse of `rule_key`. For any other weight, the rule is negative."""
        return np.divmod(keys - self.rule_keys, self.contexts)

    def weights(self, keys: Ints) -> Packed:
        """A forest over outcomes, with a root whose value is each of these weights."""
        builder, nodes = Builder(), np.empty(len(keys), np.int64)
        is_end, is_rule = keys < EMISSIONS, keys >= self.rule_keys
        is_word = ~is_end & ~is_rule
        nodes[is_word] = builder.leaves(keys[is_word] - EMISSIONS)
        nodes[is_rule], end_nodes = self._weights(builder, *self.rule_and_context(keys[is_rule]))
        nodes[is_end] = end_nodes[keys[is_end]]
        return builder.pack(nodes)

    @abstractmethod
    def _weights(self, builder: Builder, rule: Ints, context: Ints) -> tuple[Ints, Ints]:
        """Nodes for the weights of rules in contexts, and for `EMPTY` and `NONEMPTY`."""

    def _leaves(self, builder: Builder, own: Any) -> Ints:
        """A leaf for each of these outcomes. Equal outcomes share their leaf."""
        distinct, inverse = np.unique(own, return_inverse=True)
        return builder.leaves(self.entries + distinct)[inverse]

    # Switches and their outcomes

    def switch(self, outcomes: Ints) -> Ints:
        """The key of each outcome's switch."""
        words = len(self.grammar.words)
        return self._for_outcomes(outcomes, self.emitter, lambda own: words + self._switch(own))

    def choices(self, outcomes: Ints) -> Ints:
        """The number of outcomes that each outcome's switch has."""
        return self._for_outcomes(outcomes, np.bincount(self.emitter)[self.emitter], self._choices)

    def pcfg_probs(self, outcomes: Ints) -> Floats:
        """The probabilities that give each tree its probability under the grammar's own PCFG."""
        lexical = np.zeros(0) if self.lexicon is None else self.lexicon.probs
        return self._for_outcomes(outcomes, lexical, self._pcfg_probs)

    def _for_outcomes(
        self, outcomes: Ints, lexical: NDArray[Any], own: Callable[[Ints], NDArray[Any]]
    ) -> NDArray[Any]:
        """A value for each outcome: from `lexical` if it is an emission, and else from `own`."""
        values, is_emission = np.empty(len(outcomes), lexical.dtype), outcomes < self.entries
        values[is_emission] = lexical[outcomes[is_emission]]
        values[~is_emission] = own(outcomes[~is_emission] - self.entries)
        return values

    @abstractmethod
    def _switch(self, own: Ints) -> Ints: ...

    @abstractmethod
    def _choices(self, own: Ints) -> Ints: ...

    @abstractmethod
    def _pcfg_probs(self, own: Ints) -> Floats: ...

    @abstractmethod
    def rule_probs(self, probs: Probs) -> Floats | None:
        """The probability of each written rule, or None if it depends on the rule's context."""

    @abstractmethod
    def parameters(self, stored: int, uniform: bool) -> int:
        """The size of a model that stores so many outcomes, over `uniform` switches or a PCFG."""

    @staticmethod
    @abstractmethod
    def default_transform(trees: Sequence[Tree]) -> Transform:
        """The annotation and Markovisation that suit this formalism on a treebank."""

    # Trees

    def tree_forest(self, forest: Packed, probs: Probs) -> TreeForest:
        """A chart's forest, made ready for reading trees off."""
        weights = self.weights(forest.outcomes)
        rules = self.rule_and_context(forest.outcomes)[0].tolist()
        origins = [(rule,) if rule >= 0 else () for rule in rules]
        return TreeForest(forest, weights.probs(probs(weights.outcomes)), origins)

    @abstractmethod
    def origin_sampler(
        self, root: int, probs: Probs, random: np.random.Generator
    ) -> Callable[[], Sequence[int]]:
        """A function that draws the written rules behind one root of `Core.forest`."""

    # Prefix probabilities

    def left_corners(self, goals: Ints, probs: Floats | None = None) -> Floats:
        """The left-corner closure `R[G, A]`, under these probabilities of the core's rules.

        With no probabilities it is 1 where `A` is `G` or a left corner of `G`.
        """
        rules = self.rules
        chained = rules.is_spine(rules.corner)
        if probs is not None:
            # Left recursion with no way out would make `R` infinite.
            live = [rule for rule, p in zip(self.core.rules, probs, strict=True) if p]
            chained &= np.isin(self.core.lhs, list(analysis.productive(live))) & (probs > 0)
            probs = probs[chained]
        return close_corners(goals, rules.spines, rules.lhs[chained], rules.corner[chained], probs)

    @abstractmethod
    def closure(self, probs: Probs) -> LeftCornerClosure:
        """For each goal, the total weight of all that can lie above each node of its left spine."""

    # Hidden states

    @abstractmethod
    def rule_outcomes(self, rule: Ints, context: Ints) -> tuple[Ints, Ints]:
        """The outcome that draws each core rule in its context, and a second one or NONE.

        The second draws the rule's left corner, where that is a word that is drawn by itself.
        The grammar must have no empty rules.
        """

    @abstractmethod
    def draws(self, own: Ints) -> Draws:
        """What some outcomes from `rule_outcomes` draw, and what they are conditioned on."""

    # Showing a model

    @cached_property
    def nonterminal_names(self) -> list[str]:
        """The name of each of the core's nonterminals."""
        return [*self.grammar.nonterminals, *(f"joint<{n}>" for n in range(self.core.joints))]

    def _symbol(self, symbol: int) -> str | Word:
        return Word(self.grammar.words[~symbol]) if symbol < 0 else self.nonterminal_names[symbol]

    def _format_rule(self, rule: Rule) -> str:
        lhs = self.nonterminal_names[rule.lhs]
        return format_production(Production(lhs, list(map(self._symbol, rule.rhs))))

    def _describe_rule(self, rule: Rule) -> OutcomeNames:
        """A rule that is drawn given its left side alone."""
        lhs = self.nonterminal_names[rule.lhs]
        return OutcomeNames(lhs, format_symbol(lhs), self._format_rule(rule))

    def describe(self, outcome: int) -> OutcomeNames:
        """The names of an outcome, of its switch, and of the symbol that the switch belongs to."""
        if self.lexicon and outcome < self.entries:
            tag = self.grammar.words[self.emitter[outcome]]
            word = self.lexicon.name(self.lexicon.entry_types[outcome])
            return OutcomeNames(tag, f"emit({format_symbol(Word(tag))})", word)
        return self._describe(outcome - self.entries)

    @abstractmethod
    def _describe(self, own: int) -> OutcomeNames: ...

    @abstractmethod
    def listed_outcomes(self, used: Callable[[], Ints]) -> Ints:
        """The sorted outcomes to show. `used` finds those that the model has met."""

    def switch_order(self, switches: Ints) -> Ints:
        """A number for each switch, by which they are sorted when they are shown."""
        return switches
