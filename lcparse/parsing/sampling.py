"""Sampling trees from the top down, by the inside values of a dense chart.

A word that is not given is a wildcard: every terminal, with weight one. With no length either, the
inside values are those over all spans at once: the probabilities that derivations end.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from lcparse.arrays import Floats, Ints, group, ints, log, offsets
from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence
from lcparse.grammar.mass import least_solution
from lcparse.parsing import inside
from lcparse.parsing.charts import TOO_LARGE
from lcparse.parsing.dense import Sweeper
from lcparse.parsing.factored import NONE
from lcparse.parsing.family import EMPTY, NONEMPTY
from lcparse.parsing.lattice import Lattice, Observation
from lcparse.parsing.model import ChartModel
from lcparse.parsing.trees import TreeMaker
from lcparse.parsing.vocabulary import LONGEST
from lcparse.tree import Tree

MOST_ADDED = 256  # words after a prefix, where no length is given
_TRIES = 200  # for a sample of at most LONGEST words


class _Inside(Protocol):
    """Inside values, as a dense chart lays them out."""

    def splits(self, i: int, j: int) -> range: ...
    def cell(self, i: int, j: int) -> Floats: ...
    def row(self, i: int, j: int) -> Floats: ...
    def words(self, i: int, j: int) -> Floats: ...


class _Totals:
    """Inside values summed over all spans. Every span is called (0, 0)."""

    def __init__(self, model: ChartModel) -> None:
        rules, layout = model.family.rules, model.charts.layout
        self._words = np.ones(rules.symbols - rules.nonterminals)
        rule, context = np.divmod(layout.keys, model.family.contexts)
        lanes, tail = layout.rows.goals, rules.corner[rule] == NONE
        rest = lanes + layout.place  # the unknowns are a cell's lanes and then a row's rests
        one, origin = rest[rules.empty], np.pad(layout.origin, (0, rules.symbols))
        corner = np.where(tail | (rules.corner[rule] >= rules.spines), NONE, rules.corner[rule])
        longer, spines = np.arange(rules.empty + 1, len(rest)), np.arange(rules.spines)
        first = np.minimum(rules.first[longer], rules.empty)
        terms: list[tuple[Ints | int, ...]] = [
            (
                np.where(tail, lanes + rules.lhs[rule], origin[rules.lhs[rule]] + context),
                np.where(corner == NONE, one, origin[corner] + context),
                rest[rules.rest[rule]],
            ),
            (rest[longer], rest[first], rest[rules.then[longer]]),
            (rest[spines], layout.rows.goal_lane, one),
        ]
        head, left, right = np.concatenate([np.broadcast_arrays(*term) for term in terms], axis=1)
        weights = np.pad(model.dense_weights, (0, len(head) - len(rule)), constant_values=1)
        term, factor = np.tile(np.arange(len(head)), 2), np.concatenate((left, right))
        size = lanes + len(layout.rows.then)
        values = least_solution(head, weights, term[factor != one], factor[factor != one], size)
        values[one] = 1
        self._cell, self._row = np.split(values, [lanes])

    def splits(self, i: int, j: int) -> range:
        return range(1)

    def cell(self, i: int, j: int) -> Floats:
        return self._cell

    def row(self, i: int, j: int) -> Floats:
        return self._row

    def words(self, i: int, j: int) -> Floats:
        return self._words


class _Spans:
    """The chart of some tokens and then wildcards, `length` words in all."""

    def __init__(self, model: ChartModel, observation: Observation, length: int) -> None:
        if not model.charts.fits(length):
            raise InputError(TOO_LARGE)
        self.rows, given = model.charts.layout.rows, model.family.vocabulary.lattice([observation])
        self.size, wild = len(model.family.grammar.words), length - len(observation.tokens)
        at = offsets(np.append(np.diff(given.at), np.full(wild, self.size)))
        terminal = np.append(given.terminal, np.tile(np.arange(self.size), wild))
        arcs = np.append(model.emissions[given.emission], np.ones(wild * self.size))
        lattice = Lattice(ints([0, length]), given.token, at, terminal, given.emission)
        whole = observation._replace(tokens=(0,) * length)
        self.sweeper = Sweeper(model.charts.layout, lattice, [whole], arcs)
        self.sweeper.fill(0, model.summing)
        self._column = cache(self._column_of)

    def log_probs(self) -> Floats:
        """Of the sentences of each length from 1 up, without `NONEMPTY`."""
        scale = self.sweeper.filled[2].scale
        values = [self.cell(0, j + 1)[self.rows.goals] for j in range(len(scale))]
        return np.asarray(log(np.array(values)) - np.log(scale).cumsum())

    def splits(self, i: int, j: int) -> range:
        return range(i + 1, j + 1)

    def cell(self, i: int, j: int) -> Floats:
        start = (j * (j - 1) // 2 + i) * self.rows.cell
        return self.sweeper.chart.cells[start : start + self.rows.cell]

    def _column_of(self, j: int) -> Floats:
        inside.fill_column(*self.sweeper.filled, 0, j, True, None)
        rows = self.sweeper.chart.rows[: (j + 1) * self.rows.row].reshape(j + 1, -1)
        column: Floats = rows[:, : len(self.rows.then)].copy()
        rows[j] = 0  # a row must be zero for the words that are not its own
        return column

    def row(self, i: int, j: int) -> Floats:
        row: Floats = self._column(j)[i]
        return row

    def words(self, i: int, j: int) -> Floats:
        words, values = self.sweeper.filled[2], np.zeros(self.size)
        if j == i + 1:
            own = slice(words.at[i], words.at[j])
            values[words.terminal[own]] = words.weight[own] * words.scale[i]
        return values


class _Item(NamedTuple):
    """A spine symbol in a context, or, where that is NONE, a rest."""

    number: int
    context: int
    i: int
    j: int


class _Walk:
    """Draws derivations from one set of inside values."""

    def __init__(self, model: ChartModel, values: _Inside, random: np.random.Generator) -> None:
        self.model, self.values, self.random = model, values, random
        self.rules, self.layout = model.family.rules, model.charts.layout
        self.at, self.order = group(self.rules.lhs, self.rules.nonterminals)
        self.options = cache(self._options)

    def _symbols(self, symbols: Ints, context: Ints | int, i: int, k: int) -> Floats:
        spine = symbols < self.rules.spines
        values = np.zeros(len(symbols))
        lanes = (self.layout.origin[symbols * spine] + context)[spine]
        values[spine] = self.values.cell(i, k)[lanes]
        values[~spine] = self.values.words(i, k)[symbols[~spine] - self.rules.nonterminals]
        return values

    def _options(self, item: _Item) -> tuple[Floats, list[tuple[int, int, int, int]], range]:
        """Running totals over splits and ways. A way is a rule, first symbol, context and rest."""
        rules, family, (number, context, i, j) = self.rules, self.model.family, item
        if number < rules.nonterminals:
            rule = self.order[self.at[number] : self.at[number + 1]]
            first, rest, context = rules.corner[rule], rules.rest[rule], max(context, 0)
            keys = self.layout.keys.searchsorted(rule * family.contexts + context)
            weights = self.model.dense_weights[keys]
        else:
            rule, first, rest = ints([NONE]), rules.first[[number]], rules.then[[number]]
            context, weights = (
                family.context[first[0]] if first[0] < rules.spines else 0,
                np.ones(1),
            )
        splits = (
            range(i, i + 1) if rules.spines <= number < rules.empty else self.values.splits(i, j)
        )
        totals = [
            weights
            * self.values.row(k, j)[self.layout.place[rest]]
            * (1 if first[0] == NONE else self._symbols(first, context, i, k))
            for k in splits
        ]
        columns = rule.tolist(), first.tolist(), [int(context)] * len(rule), rest.tolist()
        return np.cumsum(totals), list(zip(*columns, strict=True)), splits

    def derive(self, length: int) -> tuple[list[int], list[int]] | None:
        """The rules, as `TreeMaker` takes them, and the terminals; None past `LONGEST` words."""
        rules, contexts = self.rules, self.model.family.context
        chosen, terminals = list[int](), list[int]()
        stack: list[_Item | int] = [_Item(0, NONE, 0, length)]
        while stack:
            if len(terminals) > LONGEST or len(stack) > LONGEST:
                return None
            if isinstance(item := stack.pop(), int):
                terminals.append(item)
                continue
            if item.context == NONE and item.number < rules.spines:
                item = item._replace(context=int(contexts[item.number]))
            totals, ways, splits = self.options(item)
            drawn = totals.searchsorted(self.random.random() * totals[-1], "right")
            k, (rule, first, context, rest) = splits[drawn // len(ways)], ways[drawn % len(ways)]
            if rule != NONE:
                chosen.append(rule)
            if first >= rules.nonterminals:
                stack.append(first - rules.nonterminals)
            elif first != NONE:
                stack.append(_Item(first, context, item.i, k))
            if rest != rules.empty:
                stack.append(_Item(rest, NONE, k, item.j))
        return chosen, terminals[::-1]


class Sampler:
    def __init__(self, model: ChartModel, seed: int) -> None:
        model.charts.required_layout()
        self.model, self.family, self.random = model, model.family, np.random.default_rng(seed)
        self.trees = TreeMaker(model.family)
        self._emitted, self._origins = cache(self._emitted_by), cache(self._origins_of)

    def _origins_of(self, root: int) -> Callable[[], Sequence[int]]:
        return self.family.origin_sampler(root, self.model.probs, self.random)

    def _emitted_by(self, terminal: int) -> tuple[Ints, Floats]:
        entries = np.flatnonzero(self.family.emitter == terminal)
        return entries, self.model.emissions[entries].cumsum()

    def _word(self, terminal: int) -> str:
        if (lexicon := self.family.lexicon) is None:
            return self.family.grammar.words[terminal]
        entries, totals = self._emitted(terminal)
        entry = entries[totals.searchsorted(self.random.random() * totals[-1], "right")]
        return lexicon.name(lexicon.entry_types[entry])

    def _tree(self, walk: _Walk | None, length: int, given: Sequence[str]) -> Tree:
        if walk is None:
            return self.trees.of_origins(self._origins(len(self.family.core.rules))(), ())
        for _ in range(_TRIES):
            if found := walk.derive(length):
                rules, terminals = found
                words = [*given, *map(self._word, terminals[len(given) :])]
                return self.trees.of_origins([o for r in rules for o in self._origins(r)()], words)
        raise InputError(f"nearly all sentences are longer than {LONGEST:,} words; give a length")

    def _choices(self, prefix: Sentence, length: int | None) -> tuple[_Inside | None, Ints, Floats]:
        """Inside values, the lengths of the spans to draw from, and their log-probabilities."""
        model, observation = self.model, self.family.vocabulary.observe(prefix)
        given, nothing = len(observation.tokens), ints([])
        if not self.family.core.rules or length == 0 or (length or given) < given:
            return None, nothing, np.zeros(0)
        if length is not None:
            spans = _Spans(model, observation, length)
            return spans, ints([length]), spans.log_probs()[-1:]
        if not given:
            totals = _Totals(model)
            return totals, ints([0]), log(totals.row(0, 0)[:1])
        for added in (MOST_ADDED // 4, MOST_ADDED // 2, MOST_ADDED):
            spans = _Spans(model, observation, given + added)
            log_probs = spans.log_probs()[given - 1 :]
            if log_probs[-added // 4 :].max() < log_probs.max() - 9:
                break
        return spans, given + np.arange(len(log_probs)), log_probs

    def trees_given(self, prefix: Sentence, length: int | None) -> Iterator[Tree]:
        """Trees of sentences that start with `prefix` and have `length` words, if that is given."""
        values, lengths, log_probs = self._choices(prefix, length)
        empty, nonempty = log(self.model.weights(ints([EMPTY, NONEMPTY])))
        log_probs = np.append(log_probs + nonempty, -np.inf if prefix.words or length else empty)
        if log_probs.max() == -np.inf:
            wanted = [f"starts with '{' '.join(prefix.words)}'"] * bool(prefix.words)
            wanted += [f"has {length} words"] * (length is not None)
            raise InputError(f"the model has no sentence that {' and '.join(wanted) or 'ends'}")
        totals = np.exp(log_probs - log_probs.max()).cumsum()
        walk = _Walk(self.model, values, self.random) if values else None
        while True:
            drawn = totals.searchsorted(self.random.random() * totals[-1], "right")
            if drawn == len(lengths):
                yield self._tree(None, 0, ())
            else:
                yield self._tree(walk, int(lengths[drawn]), prefix.words)
