"""Sampling trees from the top down, by the inside values of a dense chart."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, count
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from lcparse.arrays import Floats, Ints, ints, log
from lcparse.chart.decode.trees import TreeMaker
from lcparse.chart.dense.layout import Located
from lcparse.chart.factored import NONE
from lcparse.chart.formalism import EMPTY, NONEMPTY
from lcparse.chart.model import ChartModel
from lcparse.chart.prefix.prefix_inside import PrefixChart, prefix_chart
from lcparse.chart.vocabulary import MAX_WORDS
from lcparse.errors import InputError
from lcparse.forest.sampling import Limits, Move, Moves, cumulative_shares, draw_top_down
from lcparse.formats.corpus import Sentence
from lcparse.grammar.lexicon import Lexicon
from lcparse.memo import Memo
from lcparse.tree import Tree

MAX_STEPS = 50 * MAX_WORDS  # in one derivation, which may go round unary cycles
_BUDGET = 10 * MAX_STEPS  # steps for one sample, including the attempts that were too long

# A nonterminal or a suffix, its context, and its span. A goal or a suffix has the context NONE.
_Item: TypeAlias = tuple[int, int, int, int]


class _Expansions(NamedTuple):
    """The terms that add to one item in its context: which they are, where, and their weights."""

    terms: Ints
    context: int
    located: Located
    weights: Floats


# Expansions depend on the model alone, so all sentences share them for as long as it lives.
_EXPANSIONS = WeakKeyDictionary[ChartModel, dict[tuple[int, int], _Expansions]]()


class _Derivations:
    """Draws derivations from the top down, each term in proportion to its inside value."""

    def __init__(self, model: ChartModel, chart: PrefixChart, uniform: Callable[[], float]) -> None:
        self.model, self.chart = model, chart
        self.rules, self.layout = model.formalism.rules, model.charts.layout
        self._known = _EXPANSIONS.setdefault(model, {})
        # Each item yields at least one word, so a derivation has one more word than its size.
        limits = Limits(max_size=MAX_WORDS - 1, max_moves=MAX_STEPS, patience=_BUDGET)
        root: _Item | int = (0, NONE, 0, chart.length)
        self._drawn = draw_top_down(root, Memo(self._moves), uniform, limits)

    def expansions(self, head: int, context: int) -> _Expansions:
        if (head, context) not in self._known:
            self._known[head, context] = self._expansions(head, context)
        return self._known[head, context]

    def _expansions(self, head: int, context: int) -> _Expansions:
        formalism, terms, weights = self.model.formalism, self.rules.terms_of(head), np.ones(1)
        if context == NONE:
            context = int(formalism.context[head]) if head < self.rules.spines else 0
        if head < self.rules.nonterminals:
            keys = formalism.rule_key(terms, context)
            weights = self.model.rule_weights[self.layout.keys.searchsorted(keys)]
        return _Expansions(terms, context, self.layout.locate(terms, context), weights)

    def _splits(self, head: int, i: int, j: int) -> range:
        is_tail = self.rules.spines <= head < self.rules.nonterminals
        return range(i, i + 1) if is_tail else self.chart.splits(i, j)

    def _totals(self, item: _Item) -> Sequence[float]:
        """The cumulative distribution over an item's split points, and within each its terms."""
        (head, context, i, j), chart = item, self.chart
        _, _, (_, left, right, word), weights = self.expansions(head, context)
        splits, suffix = self._splits(head, i, j), right - self.layout.grammar.goals
        products = chart.arithmetic.stored(weights) * np.array(
            [chart.row(k, j)[suffix] for k in splits]
        )
        is_phrase, is_word = left != NONE, word != NONE
        if is_phrase.any():
            slots = left[is_phrase]
            products[:, is_phrase] *= [chart.cell(i, k)[slots] for k in splits]
        products[0, is_word] *= chart.words(i, splits[0])[word[is_word]]
        products[1:, is_word] = 0
        return cumulative_shares(chart.arithmetic.plain(products / products.max()))

    def _children(self, item: _Item, drawn: int) -> Move[_Item | int]:
        """The rule that a draw from `_totals` uses, if any, and the items or terminal below it."""
        (head, context, i, j), rules = item, self.rules
        terms, context, _, _ = self.expansions(head, context)
        split, index = divmod(drawn, len(terms))
        _, left, right, rule = (int(column[terms[index]]) for column in rules.terms)
        k = self._splits(head, i, j)[split]
        children: list[_Item | int] = []
        if left >= rules.nonterminals:
            children.append(left - rules.nonterminals)
        elif left != NONE:
            if rule == NONE:
                context = int(self.model.formalism.context[left])
            children.append((left, context, *self.chart.canonical(i, k)))
        if right != rules.empty:
            children.append((right, NONE, *self.chart.canonical(k, j)))
        return [] if rule == NONE else [rule], len(children) - 1, children

    def _moves(self, item: _Item | int) -> Moves[_Item | int]:
        if isinstance(item, int):  # a terminal, which is recorded as a negative label
            return (), [([~item], 0, [])]
        return self._totals(item), Memo(partial(self._children, item))

    def derive(self) -> tuple[list[int], list[int]]:
        """The rules of one derivation, in the order that `TreeMaker` takes, and its terminals."""
        if labels := next(self._drawn, None):
            return [x for x in labels if x >= 0], [~x for x in reversed(labels) if x < 0]
        raise InputError(
            f"nearly all derivations pass the limit of {MAX_WORDS:,} words or {MAX_STEPS:,} steps; "
            "give a length, or make recursion less likely"
        )


class Sampler:
    """Draws sentences and their trees, conditioned on ending and on any given prefix or length."""

    def __init__(self, model: ChartModel, random: np.random.Generator) -> None:
        model.charts.required_layout()
        self.model, self.formalism, self.random = model, model.formalism, random
        self.uniform = chain.from_iterable(
            self.random.random(512).tolist() for _ in count()
        ).__next__
        self.trees = TreeMaker(model.formalism)
        self._emitted, self._origins = cache(self._emitted_by), cache(self._origins_of)
        self._spellings = cache(self._spellings_of)

    def _origins_of(self, root: int) -> Callable[[], Sequence[int]]:
        return self.formalism.origin_sampler(root, self.model.probs, self.random)

    def _spellings_of(self, word_class: int) -> Callable[[], str | None]:
        assert self.formalism.lexicon
        return self.formalism.lexicon.unknown.sampler(word_class, self.random)

    def _emitted_by(self, terminal: int) -> tuple[list[int], Sequence[float]]:
        """The word types that a preterminal emits, and their cumulative probabilities."""
        lexicon = self.formalism.lexicon
        assert lexicon
        entries = np.flatnonzero(self.formalism.emitter == terminal)
        return lexicon.entry_types[entries].tolist(), cumulative_shares(
            self.model.emissions[entries]
        )

    def _word(self, lexicon: Lexicon, terminal: int) -> str:
        """Draw a type and, if it is a class, one of its words. A class with none is drawn again."""
        types, totals = self._emitted(terminal)
        while (type_ := types[bisect(totals, self.uniform())]) >= len(lexicon.words):
            if word := self._spellings(type_ - len(lexicon.words))():
                return word
        return lexicon.words[type_]

    def _words(self, terminals: list[int]) -> list[str]:
        if (lexicon := self.formalism.lexicon) is None:
            return list(map(self.formalism.grammar.words.__getitem__, terminals))
        return [self._word(lexicon, terminal) for terminal in terminals]

    def _tree(self, rules: list[int], words: Sequence[str]) -> Tree:
        if self.formalism.core.nullable:
            rules = [origin for rule in rules for origin in self._origins(rule)()]
        return self.trees.of_origins(rules, words)

    def _chart(self, prefix: Sentence, length: int | None) -> PrefixChart | None:
        """The inside values of the sentences that are not empty, unless there can be none."""
        observation = self.formalism.vocabulary.observe(prefix)
        too_short = length is not None and length < max(1, len(prefix.words))
        if too_short or not self.formalism.core.rules:
            return None
        return prefix_chart(self.model, observation, length)

    def trees_given(self, prefix: Sentence, length: int | None) -> Iterator[Tree]:
        """Trees of sentences that start with `prefix` and have `length` words, if that is given."""
        chart, given = self._chart(prefix, length), prefix.words
        empty, nonempty = log(self.model.weights(ints([EMPTY, NONEMPTY])))
        empty = -np.inf if given or length else empty
        nonempty += chart.log_prob() if chart else -np.inf
        if not max(empty, nonempty) > -np.inf:
            wanted = [f"starts with '{' '.join(given)}'"] * bool(given)
            wanted += [f"has {length} word{'s' * (length != 1)}"] * (length is not None)
            raise InputError(f"the model has no sentence that {' and '.join(wanted) or 'ends'}")
        empty_prob = float(np.exp(empty - np.logaddexp(empty, nonempty)))
        derivations = _Derivations(self.model, chart, self.uniform) if chart else None
        while True:
            if derivations is None or self.uniform() < empty_prob:
                yield self._tree([len(self.formalism.core.rules)], ())
            else:
                rules, terminals = derivations.derive()
                yield self._tree(rules, [*given, *self._words(terminals[len(given) :])])
