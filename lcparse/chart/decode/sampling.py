"""Sampling trees from the top down, by the inside values of a dense chart."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain, count
from typing import TypeAlias, cast

import numpy as np

from lcparse.arrays import Floats, Ints, group, ints, log
from lcparse.chart.decode.trees import TreeMaker
from lcparse.chart.factored import NONE
from lcparse.chart.formalism import EMPTY, NONEMPTY
from lcparse.chart.model import ChartModel
from lcparse.chart.prefix.prefix_inside import Spans, spans_of
from lcparse.chart.vocabulary import MAX_WORDS
from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence
from lcparse.grammar.lexicon import Lexicon
from lcparse.tree import Tree

MAX_STEPS = 50 * MAX_WORDS  # in one derivation, which may go round unary cycles
_BUDGET = 10 * MAX_STEPS  # for one sample, with the derivations that were too long

# A spine symbol, its context and a span; or a rest, `NONE` and a span.
_Item: TypeAlias = tuple[int, int, int, int]


def _running(weights: Floats) -> Sequence[float]:
    """Running totals that end in 1, in a form that Python reads quickly."""
    totals = np.cumsum(weights)
    return cast(Sequence[float], (totals / totals[-1]).data)


class _Walk:
    """Draws derivations from one set of inside values."""

    def __init__(self, model: ChartModel, values: Spans, uniform: Callable[[], float]) -> None:
        self.model, self.values, self.uniform = model, values, uniform
        self.rules, self.layout = model.formalism.rules, model.charts.layout
        self.at, self.order = group(self.rules.lhs, self.rules.nonterminals)
        self.ways, self.totals = cache(self._ways), cache(self._totals)
        self.move = cache(self._move)

    def _ways(self, number: int, context: int) -> tuple[Ints, Ints, Ints, Floats, int]:
        """The rule, first symbol, rest and weight of each way, and the first symbols' context."""
        rules, formalism = self.rules, self.model.formalism
        if number < rules.spines and context == NONE:
            context = int(formalism.context[number])
        if number >= rules.nonterminals:
            first = rules.first[[number]]
            context = int(formalism.context[first[0]]) if first[0] < rules.spines else 0
            return ints([NONE]), first, rules.then[[number]], np.ones(1), context
        rule, context = self.order[self.at[number] : self.at[number + 1]], max(context, 0)
        keys = self.layout.keys.searchsorted(formalism.rule_key(rule, context))
        return rule, rules.corner[rule], rules.rest[rule], self.model.rule_weights[keys], context

    def _splits(self, number: int, i: int, j: int) -> range:
        is_tail = self.rules.spines <= number < self.rules.empty
        return range(i, i + 1) if is_tail else self.values.splits(i, j)

    def _totals(self, item: _Item) -> Sequence[float]:
        """Over the splits of an item, and within each over its ways."""
        (number, context, i, j), values = item, self.values
        _, first, rest, weights, context = self.ways(number, context)
        splits, places = self._splits(number, i, j), self.layout.place[rest]
        products = values.arithmetic.stored(weights) * np.array(
            [values.row(k, j)[places] for k in splits]
        )
        spine = (first != NONE) & (first < self.rules.spines)
        if spine.any():
            lanes = self.layout.origin[first[spine]] + context
            products[:, spine] *= [values.cell(i, k)[lanes] for k in splits]
        word = first >= self.rules.nonterminals
        products[0, word] *= values.words(i, splits[0])[first[word] - self.rules.nonterminals]
        products[1:, word] = 0
        return _running(values.arithmetic.plain(products / products.max()))

    def _move(self, item: _Item, drawn: int) -> tuple[list[int], list[_Item | int]]:
        """The rule that a draw uses, if any, and the items and terminal that it leaves to do."""
        (number, context, i, j), rules = item, self.rules
        *ways, _, context = self.ways(number, context)
        split, way = divmod(drawn, len(ways[0]))
        k, (rule, first, rest) = self._splits(number, i, j)[split], (int(x[way]) for x in ways)
        below: list[_Item | int] = []
        if first >= rules.nonterminals:
            below.append(first - rules.nonterminals)
        elif first != NONE:
            below.append((first, context, *self.values.alike(i, k)))
        if rest != rules.empty:
            below.append((rest, NONE, *self.values.alike(k, j)))
        return [rule] * (rule != NONE), below

    def derive(self) -> tuple[list[int], list[int]]:
        """The rules, as `TreeMaker` takes them, and the terminals, of at most `MAX_WORDS` words."""
        totals, move, uniform, spent = self.totals, self.move, self.uniform, 0
        while spent < _BUDGET:
            chosen, terminals = list[int](), list[int]()
            stack: list[_Item | int] = [(0, NONE, 0, self.values.length)]
            for _ in range(MAX_STEPS):
                if isinstance(item := stack.pop(), int):
                    terminals.append(item)
                    # Whatever is on the stack brings a word at least.
                    if len(terminals) + len(stack) > MAX_WORDS:
                        break
                    if not stack:
                        return chosen, terminals[::-1]
                else:
                    rule, below = move(item, bisect(totals(item), uniform()))
                    chosen += rule
                    stack += below
            spent += len(chosen)
        raise InputError(
            f"nearly all derivations pass the limit of {MAX_WORDS:,} words or {MAX_STEPS:,} steps; "
            "give a length, or make recursion less likely"
        )


class Sampler:
    def __init__(self, model: ChartModel, random: np.random.Generator) -> None:
        model.charts.required_layout()
        self.model, self.formalism, self.random = model, model.formalism, random
        self.uniform = chain.from_iterable(
            self.random.random(512).tolist() for _ in count()
        ).__next__
        self.trees = TreeMaker(model.formalism)
        self._emitted, self._origins = cache(self._emitted_by), cache(self._origins_of)

    def _origins_of(self, root: int) -> Callable[[], Sequence[int]]:
        return self.formalism.origin_sampler(root, self.model.probs, self.random)

    def _emitted_by(self, terminal: int) -> tuple[list[int], Sequence[float]]:
        lexicon = self.formalism.lexicon
        assert lexicon
        entries = np.flatnonzero(self.formalism.emitter == terminal)
        return lexicon.entry_types[entries].tolist(), _running(self.model.emissions[entries])

    def _word(self, lexicon: Lexicon, terminal: int) -> str:
        """Draw a type and, if it is a class, one of its words. A class with none is drawn again."""
        types, totals = self._emitted(terminal)
        while (type_ := types[bisect(totals, self.uniform())]) >= len(lexicon.words):
            if word := lexicon.unknown.draw(type_ - len(lexicon.words), self.uniform):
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

    def _spans(self, prefix: Sentence, length: int | None) -> Spans | None:
        """The inside values of the sentences that are not empty, unless there can be none."""
        observation = self.formalism.vocabulary.observe(prefix)
        too_short = length is not None and length < max(1, len(prefix.words))
        if too_short or not self.formalism.core.rules:
            return None
        return spans_of(self.model, observation, length)

    def trees_given(self, prefix: Sentence, length: int | None) -> Iterator[Tree]:
        """Trees of sentences that start with `prefix` and have `length` words, if that is given."""
        values, given = self._spans(prefix, length), prefix.words
        empty, nonempty = log(self.model.weights(ints([EMPTY, NONEMPTY])))
        empty = -np.inf if given or length else empty
        nonempty += values.log_prob() if values else -np.inf
        if not max(empty, nonempty) > -np.inf:
            wanted = [f"starts with '{' '.join(given)}'"] * bool(given)
            wanted += [f"has {length} word{'s' * (length != 1)}"] * (length is not None)
            raise InputError(f"the model has no sentence that {' and '.join(wanted) or 'ends'}")
        share = float(np.exp(empty - np.logaddexp(empty, nonempty)))
        walk = _Walk(self.model, values, self.uniform) if values else None
        while True:
            if walk is None or self.uniform() < share:
                yield self._tree([len(self.formalism.core.rules)], ())
            else:
                rules, terminals = walk.derive()
                yield self._tree(rules, [*given, *self._words(terminals[len(given) :])])
