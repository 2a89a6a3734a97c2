"""Inside values of all the sentences that start with some words, for sampling completions.

A word that is not given is a *wildcard*: it matches every terminal, with weight one.
"""

from functools import cache

import numpy as np

from lcparse.arrays import Bools, Floats, ints, offsets, sums
from lcparse.chart.dense.cky import CKY
from lcparse.chart.dense.layout import Located
from lcparse.chart.dense.precision import DOUBLES, ROOTS, Arithmetic
from lcparse.chart.factored import NONE
from lcparse.chart.lattice import Lattice, Observation, span_index
from lcparse.chart.model import ChartModel
from lcparse.errors import InputError
from lcparse.grammar.partition import least_solution


class PrefixChart:
    """The dense chart of some tokens and then wildcards, `length` words in all."""

    def __init__(
        self, model: ChartModel, observation: Observation, length: int, arithmetic: Arithmetic
    ) -> None:
        if not model.charts.fits(length):
            raise InputError(model.charts.refusal(length))
        self.arithmetic, self.grammar = arithmetic, model.charts.layout.grammar
        self.given, self.length = len(observation.tokens), length
        self.terminals, wildcards = len(model.formalism.grammar.words), length - self.given
        prefix = model.formalism.vocabulary.lattice([observation])
        at = offsets(np.append(np.diff(prefix.at), np.full(wildcards, self.terminals)))
        terminal = np.append(prefix.terminal, np.tile(np.arange(self.terminals), wildcards))
        arcs = np.append(model.emissions[prefix.emission], np.ones(wildcards * self.terminals))
        lattice = Lattice(ints([0, length]), prefix.token, at, terminal, prefix.emission)
        whole = observation._replace(tokens=(0,) * length)
        self.cky = CKY(model.charts.layout, lattice, [whole], arcs)
        self.cky.fill(0, model.inside_weights, arithmetic)
        self._column = cache(self._suffixes_ending_at)

    def log_prob(self) -> float:
        """The total log-probability of these sentences, without `NONEMPTY`."""
        return self.cky.unscaled(self.cell(0, self.length)[self.grammar.goals])

    def canonical(self, i: int, j: int) -> tuple[int, int]:
        """The span that stands for this one. All spans of equally many wildcards are the same."""
        return (i, j) if i < self.given else (self.length - j + i, self.length)

    def splits(self, i: int, j: int) -> range:
        """Where the left child of a span can end."""
        return range(i + 1, j + 1)

    def cell(self, i: int, j: int) -> Floats:
        """The spine values of a span, by slot."""
        start = span_index(i, j) * self.grammar.cell_size
        return self.cky.chart.cells[start : start + self.grammar.cell_size]

    def _suffixes_ending_at(self, j: int) -> Floats:
        self.cky.restore_rows(j)
        rows = self.cky.chart.rows[: (j + 1) * self.grammar.row_size].reshape(j + 1, -1)
        column: Floats = rows[:, : len(self.grammar.remainder)].copy()
        rows[j] = 0  # the kernels expect zeros in the suffixes of terminals that are not there
        return column

    def row(self, i: int, j: int) -> Floats:
        """The suffix values of a span."""
        row: Floats = self._column(j)[i]
        return row

    def words(self, i: int, j: int) -> Floats:
        """The value of each terminal over a span."""
        words, values = self.cky.words, np.zeros(self.terminals)
        if j == i + 1:
            arcs = slice(words.at[i], words.at[j])
            values[words.terminal[arcs]] = words.weight[arcs] * words.scale[i]
        return values


def _all_terms(model: ChartModel) -> tuple[Located, Floats]:
    """Every term of the recurrence in every context, and its weight."""
    rules, layout = model.formalism.rules, model.charts.layout
    rule, context = model.formalism.rule_and_context(layout.keys)
    (suffixes,) = np.nonzero(rules.terms.rule == NONE)
    terms = layout.locate(np.append(rule, suffixes), np.pad(context, (0, len(suffixes))))
    # A suffix of one nonterminal is a copy of that goal's value.
    row, spines = layout.grammar.goals, np.arange(rules.spines)
    copies = np.broadcast_arrays(row + spines, layout.grammar.goal_slot, row + rules.empty, NONE)
    terms = Located(*map(np.append, terms, copies))
    return terms, np.pad(model.rule_weights, (0, len(terms.head) - len(rule)), constant_values=1)


def _select(terms: Located, chosen: Bools) -> Located:
    return Located(*(column[chosen] for column in terms))


class OpenEndedChart(PrefixChart):
    """The chart of `n` tokens and then any number of wildcards, which loop at position `n`.

    The values of `(n,n)` are the probabilities that derivations end: the partition function. Those
    of `(i,n)` are prefix inside values (Jelinek & Lafferty 1991). They depend on each other,
    linearly, where a corner or a tail takes the whole span:

        head(i,n) = Σ weight · (Σ_{i<k<n} left(i,k) · right(k,n) + left(i,n) · right(n,n))
    """

    def __init__(self, model: ChartModel, observation: Observation, arithmetic: Arithmetic) -> None:
        self.arithmetic, self.grammar = arithmetic, model.charts.layout.grammar
        self.terminals = len(model.formalism.grammar.words)
        self.given = self.length = n = len(observation.tokens)
        size = self.grammar.goals + len(self.grammar.remainder)
        empty = self.grammar.goals + self.grammar.empty
        self._to_end = np.zeros((n + 1, size))  # the cell and then the row of each span (i,n)
        terms, weight = _all_terms(model)
        term, factor = np.tile(np.arange(len(weight)), 2), np.append(terms.left, terms.right)
        unknown = (factor != NONE) & (factor != empty)
        ending = least_solution(terms.head, weight, term[unknown], factor[unknown], size)
        ending[empty] = 1
        self._to_end[n] = ending
        if n:
            super().__init__(model, observation, n, arithmetic)
            # A symbol that never ends may be left-recursive with probability 1, which is singular.
            ends = ending[terms.head] * np.append(ending, 1)[terms.left] > 0
            self._solve(_select(terms, ends), weight[ends])

    def _solve(self, terms: Located, weight: Floats) -> None:
        """Fill the spans `(i,n)` from right to left, solving one linear system for each."""
        from scipy.sparse import csc_array, eye_array
        from scipy.sparse.linalg import splu

        values, n, arithmetic = self._to_end, self.length, self.arithmetic
        size, is_lexical, is_binary = values.shape[1], terms.word != NONE, terms.left != NONE
        head, left, right, _ = _select(terms, ~is_lexical)
        coefficients = weight[~is_lexical] * np.where(left == NONE, 1, values[n, right])
        whole_span = np.where(left == NONE, right, left)
        recursion = csc_array((coefficients, (head, whole_span)), shape=(size, size))
        # Pivoting on the diagonal keeps the signs of all other entries, so zeros stay exact.
        solve = splu(
            eye_array(size, format="csc") - recursion,
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
        ).solve
        binary, lexical = _select(terms, is_binary), _select(terms, is_lexical)
        heads = np.append(binary.head, lexical.head)
        weights = np.append(weight[is_binary], weight[is_lexical])

        def closed(products: Floats) -> Floats:
            return np.asarray(np.maximum(solve(sums(heads, weights * products, size)), 0))

        values[n] = arithmetic.stored(values[n])
        for i in reversed(range(n)):
            split = np.zeros(len(binary.head))
            for k in range(i + 1, n):
                products = self.cell(i, k)[binary.left] * values[k, binary.right]
                split = arithmetic.add(split, products)
            scanned = self.words(i, i + 1)[lexical.word] * values[i + 1, lexical.right]
            values[i] = arithmetic.apply(closed, np.append(split, scanned))

    def log_prob(self) -> float:
        value = self.row(0, self.length)[0]
        return self.cky.unscaled(value) if self.length else float(self.arithmetic.log(value))

    def canonical(self, i: int, j: int) -> tuple[int, int]:
        return i, j

    def splits(self, i: int, j: int) -> range:
        return range(min(i + 1, j), j + 1)

    def cell(self, i: int, j: int) -> Floats:
        return super().cell(i, j) if j < self.length else self._to_end[i, : self.grammar.goals]

    def row(self, i: int, j: int) -> Floats:
        return super().row(i, j) if j < self.length else self._to_end[i, self.grammar.goals :]

    def words(self, i: int, j: int) -> Floats:
        return np.ones(self.terminals) if i == self.length else super().words(i, j)


def prefix_chart(model: ChartModel, observation: Observation, length: int | None) -> PrefixChart:
    """The chart of the sentences that start with some tokens, of one `length` or of any."""

    def filled(arithmetic: Arithmetic) -> PrefixChart:
        if length is None:
            return OpenEndedChart(model, observation, arithmetic)
        return PrefixChart(model, observation, length, arithmetic)

    with np.errstate(over="ignore", invalid="ignore"):
        chart = filled(DOUBLES)
        inexact = chart.length and chart.cky.may_be_inexact(chart.log_prob())
    return filled(ROOTS) if inexact else chart
