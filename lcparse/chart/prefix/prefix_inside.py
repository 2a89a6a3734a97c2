"""Inside values of the sentences that start with some words, for sampling from.

A word that is not given is a wildcard: every terminal, with weight one.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints, offsets, sums
from lcparse.chart.dense import inside
from lcparse.chart.dense.forest import Sweeper
from lcparse.chart.dense.precision import DOUBLES, ROOTS, Arithmetic
from lcparse.chart.factored import NONE
from lcparse.chart.lattice import Lattice, Observation
from lcparse.chart.model import ChartModel
from lcparse.errors import InputError
from lcparse.grammar.partition import least_solution


class Spans:
    """The dense chart of some tokens and then wildcards, `length` words in all."""

    def __init__(
        self, model: ChartModel, observation: Observation, length: int, arithmetic: Arithmetic
    ) -> None:
        self.arithmetic = arithmetic
        if not model.charts.fits(length):
            raise InputError(model.charts.refusal(length))
        self.rows, given = (
            model.charts.layout.rows,
            model.formalism.vocabulary.lattice([observation]),
        )
        self.given, self.length = len(observation.tokens), length
        self.size, wild = len(model.formalism.grammar.words), length - self.given
        at = offsets(np.append(np.diff(given.at), np.full(wild, self.size)))
        terminal = np.append(given.terminal, np.tile(np.arange(self.size), wild))
        arcs = np.append(model.emissions[given.emission], np.ones(wild * self.size))
        lattice = Lattice(ints([0, length]), given.token, at, terminal, given.emission)
        whole = observation._replace(tokens=(0,) * length)
        self.sweeper = Sweeper(model.charts.layout, lattice, [whole], arcs)
        self.sweeper.fill(0, model.inside_weights, arithmetic)
        self._column = cache(self._column_of)

    def log_prob(self) -> float:
        """Of all these sentences, without `NONEMPTY`."""
        return self.sweeper.unscaled(self.cell(0, self.length)[self.rows.goals])

    def alike(self, i: int, j: int) -> tuple[int, int]:
        """The span that stands for this one: all those of so many wildcards are the same."""
        return (i, j) if i < self.given else (self.length - j + i, self.length)

    def splits(self, i: int, j: int) -> range:
        return range(i + 1, j + 1)

    def cell(self, i: int, j: int) -> Floats:
        start = (j * (j - 1) // 2 + i) * self.rows.cell
        return self.sweeper.chart.cells[start : start + self.rows.cell]

    def _column_of(self, j: int) -> Floats:
        inside.fill_column(*self.sweeper.filled, 0, j, True, self.arithmetic.semiring)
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


class _Terms(NamedTuple):
    """The recurrences of `factored` as terms `head += weight · left · right`.

    Places are those of a cell's lanes, and then of a row's rests. `left` is the place of the empty
    rest both for a term that starts with a `word` and for that of a tail, which has none.
    """

    head: Ints
    left: Ints
    right: Ints
    word: Ints
    weight: Floats


def _terms(model: ChartModel) -> _Terms:
    rules, layout = model.formalism.rules, model.charts.layout
    rule, context = model.formalism.rule_and_context(layout.keys)
    lanes, tail = layout.rows.goals, rules.corner[rule] == NONE
    rest = lanes + layout.place
    one, origin = rest[rules.empty], np.pad(layout.origin, (0, rules.symbols))
    corner = np.where(rules.corner[rule] >= rules.spines, NONE, rules.corner[rule])
    longer, spines = np.arange(rules.empty + 1, len(rest)), np.arange(rules.spines)
    first = rules.first[longer]
    kinds: list[tuple[Ints | int, ...]] = [
        (
            np.where(tail, lanes + rules.lhs[rule], origin[rules.lhs[rule]] + context),
            np.where(corner == NONE, one, origin[corner] + context),
            rest[rules.rest[rule]],
            rules.corner[rule],
        ),
        (rest[longer], rest[np.minimum(first, rules.empty)], rest[rules.then[longer]], first),
        (rest[spines], layout.rows.goal_lane, one, NONE),
    ]
    head, left, right, symbol = np.concatenate([np.broadcast_arrays(*k) for k in kinds], axis=1)
    weight = np.pad(model.rule_weights, (0, len(head) - len(rule)), constant_values=1)
    return _Terms(head, left, right, np.maximum(symbol - rules.nonterminals, NONE), weight)


class OpenSpans(Spans):
    """The chart of `n` tokens and then any number of wildcards, which loop at position `n`.

    The values of (n, n) are the probabilities that derivations end. Those of (i, n) depend on
    themselves, linearly, where a corner or a tail takes the whole span:

        head(i,n) = Σ weight · (Σ_{i<k<n} left(i,k) · right(k,n) + left(i,n) · right(n,n))
    """

    def __init__(self, model: ChartModel, observation: Observation, arithmetic: Arithmetic) -> None:
        self.arithmetic = arithmetic
        self.rows, self.size = model.charts.layout.rows, len(model.formalism.grammar.words)
        self.given = self.length = n = len(observation.tokens)
        self._open = np.zeros((n + 1, self.rows.goals + len(self.rows.then)))
        head, left, right, _, weight = terms = _terms(model)
        one, size = self.rows.goals + self.rows.empty, self._open.shape[1]
        term, factor = np.tile(np.arange(len(head)), 2), np.concatenate((left, right))
        kept = factor != one
        self._open[n] = least_solution(head, weight, term[kept], factor[kept], size)
        self._open[n, one] = 1
        if n:
            super().__init__(model, observation, n, arithmetic)
            live = self._open[n, head] * self._open[n, left] > 0  # the others may loop for ever
            self._solve(_Terms(*(column[live] for column in terms)), one)

    def _solve(self, terms: _Terms, one: int) -> None:
        from scipy.sparse import csc_array, eye_array
        from scipy.sparse.linalg import splu

        values, n, size, arithmetic = self._open, self.length, self._open.shape[1], self.arithmetic
        worded = _Terms(*(column[terms.word != NONE] for column in terms))
        head, left, right, _, weight = (column[terms.word == NONE] for column in terms)
        tail = left == one
        slopes = weight * np.where(tail, 1, values[n, right])
        own = csc_array((slopes, (head, np.where(tail, right, left))), shape=(size, size))
        # With the diagonal as pivots nothing is subtracted from the values, so zeros stay exact.
        solve = splu(
            eye_array(size, format="csc") - own,
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
        ).solve
        head, left, right, weight = (column[~tail] for column in (head, left, right, weight))
        heads, weights = np.append(head, worded.head), np.append(weight, worded.weight)

        def closed(products: Floats) -> Floats:
            return np.asarray(np.maximum(solve(sums(heads, weights * products, size)), 0))

        values[n] = arithmetic.stored(values[n])
        for i in reversed(range(n)):
            split = np.zeros(len(head))
            for k in range(i + 1, n):
                split = arithmetic.add(split, self.cell(i, k)[left] * values[k, right])
            first = self.words(i, i + 1)[worded.word] * values[i + 1, worded.right]
            values[i] = arithmetic.apply(closed, np.append(split, first))

    def log_prob(self) -> float:
        value = self.row(0, self.length)[0]
        return self.sweeper.unscaled(value) if self.length else float(self.arithmetic.log(value))

    def alike(self, i: int, j: int) -> tuple[int, int]:
        return i, j

    def splits(self, i: int, j: int) -> range:
        return range(min(i + 1, j), j + 1)

    def cell(self, i: int, j: int) -> Floats:
        return super().cell(i, j) if j < self.length else self._open[i, : self.rows.goals]

    def row(self, i: int, j: int) -> Floats:
        return super().row(i, j) if j < self.length else self._open[i, self.rows.goals :]

    def words(self, i: int, j: int) -> Floats:
        return np.ones(self.size) if i == self.length else super().words(i, j)


def spans_of(model: ChartModel, observation: Observation, length: int | None) -> Spans:
    """The chart of the sentences that start with some tokens, of one `length` or of any."""

    def filled(arithmetic: Arithmetic) -> Spans:
        if length is None:
            return OpenSpans(model, observation, arithmetic)
        return Spans(model, observation, length, arithmetic)

    with np.errstate(over="ignore", invalid="ignore"):
        spans = filled(DOUBLES)
        inexact = spans.length and spans.sweeper.may_be_inexact(spans.log_prob())
    return filled(ROOTS) if inexact else spans
