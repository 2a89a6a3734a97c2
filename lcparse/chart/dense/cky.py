"""Running the inside and outside kernels on one sentence at a time."""

import math
from collections.abc import Sequence

import numpy as np

from lcparse.arrays import Bools, Floats
from lcparse.chart.dense import inside, outside
from lcparse.chart.dense.inside import Chart, Words
from lcparse.chart.dense.layout import DenseGrammar, DenseWeights, Layout
from lcparse.chart.dense.outside import Gradients
from lcparse.chart.dense.precision import (
    BEST,
    DOUBLES,
    ROOTS,
    SAFE_LOG_PROB,
    UPPER_BOUND,
    VALUE_FLOOR,
    WEIGHT_FLOOR,
    Arithmetic,
    agree,
)
from lcparse.chart.lattice import Lattice, Observation, span_count
from lcparse.chart.progress import reporting
from lcparse.simd import WIDTH


def aligned(size: int) -> Floats:
    """Zeros in which no SIMD block straddles two cache lines."""
    padded = np.zeros(size + WIDTH)
    return padded[-padded.ctypes.data // 8 % WIDTH :][:size]


def chart_size(grammar: DenseGrammar, length: int) -> tuple[int, int]:
    """The number of doubles in the cells and in the rows of a sentence's chart."""
    return span_count(length) * grammar.cell_size, (length + 1) * grammar.row_size


class CKY:
    """One inside and one outside chart, which a lattice's sentences use in turn.

    `arcs` has the weight of each of the lattice's arcs. `inside` or `viterbi` fills the chart of a
    sentence, and the other methods are then about that sentence. `gradients` adds up over all.
    """

    # These are set whenever a chart is filled.
    weights: DenseWeights
    words: Words
    arithmetic: Arithmetic
    sentence_arcs: slice  # among the lattice's

    def __init__(
        self, layout: Layout, lattice: Lattice, observations: Sequence[Observation], arcs: Floats
    ) -> None:
        self.layout, self.grammar, self.lattice = layout, layout.grammar, lattice
        self.observations, self.arcs = observations, arcs
        sizes = chart_size(self.grammar, max(len(tokens) for tokens, _ in observations))
        self.chart, self.outside_chart = (Chart(*map(aligned, sizes)) for _ in range(2))
        self.gradients = Gradients(aligned(layout.size), np.zeros(len(arcs)), np.zeros((0, 0)))

    @property
    def length(self) -> int:
        return len(self.words.scale)

    def fill(self, s: int, weights: DenseWeights, arithmetic: Arithmetic) -> float:
        """Fill the chart of sentence `s`, and return its log-probability, without `NONEMPTY`."""
        (first, end), observation = self.lattice.starts[s : s + 2], self.observations[s]
        at = self.lattice.at[first : end + 1]
        self.sentence_arcs, self.arithmetic = slice(at[0], at[-1]), arithmetic
        if arithmetic is not BEST:  # Viterbi weights are stored as roots already
            weights = weights._replace(values=arithmetic.stored(weights.values))
        with reporting("Inside pass", end - first) as column:
            self.weights = weights
            self.words = Words(
                at=at - at[0],
                terminal=self.lattice.terminal[self.sentence_arcs],
                weight=arithmetic.stored(self.arcs[self.sentence_arcs]),
                scale=np.empty(end - first),
                open=observation.open_spans() if observation.brackets else np.zeros(0, np.bool_),
                predicted=np.zeros(0),
                floor=arithmetic.floor,
                column=column,
            )
            self._value = inside.inside_pass(
                self.grammar, weights, self.words, self.chart, arithmetic.semiring
            )
        return self.unscaled(self._value)

    def restore_rows(self, end: int) -> None:
        """Compute the rows of the spans that end at one position again."""
        filled = self.grammar, self.weights, self.words, self.chart
        inside.fill_column(*filled, 0, end, True, self.arithmetic.semiring)

    def unscaled(self, value: float) -> float:
        """The log-probability that a chart value over all the words stands for."""
        log = self.arithmetic.log
        return float(log(np.array(value)) - log(self.words.scale).sum())

    def may_be_inexact(self, log_prob: float) -> bool:
        """Whether underflow or overflow may have changed this result of the chart."""
        well_scaled = self._value == 0 or VALUE_FLOOR < self._value < 1 / VALUE_FLOOR
        if well_scaled and SAFE_LOG_PROB < log_prob < np.inf:
            return False
        cells = self.chart.cells[: chart_size(self.grammar, self.length)[0]]
        floors = (
            (cells, VALUE_FLOOR),
            (self.weights.values, WEIGHT_FLOOR),
            (self.words.weight, WEIGHT_FLOOR),
        )
        small = any(values.min(where=values > 0, initial=1) < floor for values, floor in floors)
        return small or not cells.max() < 1 / VALUE_FLOOR

    def inside(self, s: int, weights: DenseWeights) -> float | None:
        """Fill the chart that sums over derivations, safely from underflow (see `precision.py`).

        The result is as for `fill`, or None if there is no parse.
        """
        log_prob = self.fill(s, weights, DOUBLES)
        if self.may_be_inexact(log_prob):
            bound = self.fill(s, weights, UPPER_BOUND)
            if not agree(log_prob, bound):
                log_prob = self.fill(s, weights, ROOTS)
        return log_prob if log_prob > -np.inf else None

    def viterbi(self, s: int, weights: DenseWeights) -> float | None:
        """As `inside`, for the best derivation."""
        log_prob = self.fill(s, weights, BEST)
        return log_prob if log_prob > -np.inf else None

    def outside(self, times: float = 1, threshold: float = 0) -> None:
        """Fill the outside chart, and add the sentence's gradients so many `times`.

        Spans with no marginal above `threshold` are skipped.
        """
        arithmetic, weights, words = self.arithmetic, self.weights, self.words
        total = added = self.gradients._replace(arcs=self.gradients.arcs[self.sentence_arcs])
        if arithmetic is ROOTS:
            added = total._replace(rules=aligned(len(total.rules)), arcs=np.zeros(len(total.arcs)))
        seed, threshold = (float(x) ** (1 / arithmetic.power) for x in (times, threshold))
        with reporting("Outside pass", self.length) as column:
            filled = self.grammar, weights, words._replace(column=column), self.chart
            outside.outside_pass(
                *filled,
                self.outside_chart,
                added,
                seed / self._value,
                threshold,
                arithmetic.semiring,
            )
        if arithmetic is ROOTS:  # the gradient of a zero weight may be too large for a double
            total.rules[:] += ROOTS.plain(added.rules * (weights.values[: len(added.rules)] > 0))
            total.arcs[:] += ROOTS.plain(added.arcs * (words.weight > 0))

    def marginals(self, threshold: float = 0) -> Floats:
        """The expected count of each spine symbol in each span, as `arithmetic` stores numbers.

        In a Viterbi chart it is the max-marginal: the probability of the best derivation through
        there, over that of the best of all. Values below `threshold` may come out too low.
        """
        self.outside(threshold=threshold)
        starts, charts = self.layout.slot_at, (self.chart, self.outside_chart)
        result = np.empty((span_count(self.length), len(starts) - 1))
        outside.marginals(self.grammar, starts, *charts, result, self.arithmetic.semiring)
        return result

    def likely(self, threshold: float) -> Bools:
        """For each span and nonterminal, tails too, whether its marginal is above `threshold`."""
        tails = np.zeros(
            (span_count(self.length), self.grammar.empty - len(self.grammar.goal_slot))
        )
        self.gradients = self.gradients._replace(tails=tails)
        spines = self.marginals(threshold / 100)  # many skipped spans may add up to the threshold
        self.gradients = self.gradients._replace(tails=np.zeros((0, 0)))
        return self.arithmetic.plain(np.hstack((spines, tails))) > threshold

    def within(self, beam: float) -> Bools:
        """The constituents of the derivations within `beam` of the best in log-probability."""
        threshold = math.exp(-beam - 1e-8)  # rounding must not lose one of two equal derivations
        return np.greater(self.marginals(threshold), math.pow(threshold, 1 / self.arithmetic.power))
