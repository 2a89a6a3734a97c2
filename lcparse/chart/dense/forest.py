"""Dense charts: forests whose edges are implied by the grammar and the spans."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, log, sums
from lcparse.chart.dense import inside, outside
from lcparse.chart.dense.inside import Chart, Words
from lcparse.chart.dense.layout import DenseWeights, Layout, Rows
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
from lcparse.chart.formalism import EMISSIONS, NONEMPTY, Formalism
from lcparse.chart.lattice import Lattice, Observation
from lcparse.chart.progress import reporting
from lcparse.forest.interface import Expectation
from lcparse.forest.packed import Packed
from lcparse.simd import WIDTH


def aligned(size: int) -> Floats:
    """Zeros in which no block straddles two cache lines."""
    spare = np.zeros(size + WIDTH)
    return spare[-spare.ctypes.data // 8 % WIDTH :][:size]


def chart_size(rows: Rows, length: int) -> tuple[int, int]:
    """The doubles in the cells and in the rows of a chart."""
    return length * (length + 1) // 2 * rows.cell, (length + 1) * rows.row


class Sweeper:
    """Room for the dense charts of a lattice's sentences, one at a time."""

    # These are for the last sentence that was filled.
    filled: tuple[Rows, DenseWeights, Words, Chart]
    arithmetic: Arithmetic
    own_arcs: slice  # among the lattice's

    def __init__(
        self, layout: Layout, lattice: Lattice, observations: Sequence[Observation], arcs: Floats
    ) -> None:
        self.layout, self.lattice = layout, lattice
        self.observations, self.arcs = observations, arcs
        sizes = chart_size(layout.rows, max(len(tokens) for tokens, _ in observations))
        self.chart, self.outside = (Chart(*map(aligned, sizes)) for _ in range(2))
        self.slopes = Gradients(aligned(layout.size), np.zeros(len(arcs)), np.zeros((0, 0)))

    def fill(self, s: int, weights: DenseWeights, arithmetic: Arithmetic) -> float:
        """Fill the chart of sentence `s`. The result is its log-probability, without `NONEMPTY`."""
        (first, end), observation = self.lattice.starts[s : s + 2], self.observations[s]
        open_ = observation.open_spans() if observation.brackets else np.zeros(0, np.bool_)
        at, scale = self.lattice.at[first : end + 1], np.empty(end - first)
        self.own_arcs = slice(at[0], at[-1])
        terminal, arcs = self.lattice.terminal[self.own_arcs], self.arcs[self.own_arcs]
        if arithmetic is not BEST:  # those are laid out as roots
            weights = weights._replace(values=arithmetic.stored(weights.values))
        with reporting("Inside pass", end - first) as column:
            arcs, floor = arithmetic.stored(arcs), arithmetic.floor
            words = Words(at - at[0], terminal, arcs, scale, open_, np.zeros(0), floor, column)
            self.filled, self.arithmetic = (
                (self.layout.rows, weights, words, self.chart),
                arithmetic,
            )
            self._value = inside.fill(*self.filled, arithmetic.semiring)
        return self.unscaled(self._value)

    def unscaled(self, value: float) -> float:
        """The log-probability that a value over all the words of the chart stands for."""
        scales = self.filled[2].scale
        return float(self.arithmetic.log(np.array(value)) - self.arithmetic.log(scales).sum())

    def may_be_inexact(self, log_prob: float) -> bool:
        """Whether underflow or overflow may have changed this result of the chart."""
        rows, weights, words, chart = self.filled
        well_scaled = self._value == 0 or VALUE_FLOOR < self._value < 1 / VALUE_FLOOR
        if well_scaled and SAFE_LOG_PROB < log_prob < np.inf:
            return False
        cells = chart.cells[: chart_size(rows, len(words.scale))[0]]
        floors = (cells, VALUE_FLOOR), (weights.values, WEIGHT_FLOOR), (words.weight, WEIGHT_FLOOR)
        small = any(values.min(where=values > 0, initial=1) < floor for values, floor in floors)
        return small or not cells.max() < 1 / VALUE_FLOOR

    def sum(self, s: int, weights: DenseWeights) -> float | None:
        """Fill the chart that sums over derivations, exactly (see `precision`).

        The result is as for `fill`, or None if there is no parse.
        """
        log_prob = self.fill(s, weights, DOUBLES)
        if self.may_be_inexact(log_prob):
            bound = self.fill(s, weights, UPPER_BOUND)
            if not agree(log_prob, bound):
                log_prob = self.fill(s, weights, ROOTS)
        return log_prob if log_prob > -np.inf else None

    def best(self, s: int, weights: DenseWeights) -> float | None:
        """As `sum`, for the best derivation."""
        log_prob = self.fill(s, weights, BEST)
        return log_prob if log_prob > -np.inf else None

    def descend(self, times: float = 1, least: float = 0) -> None:
        """Find outside values for the last sentence filled, and add to `slopes`."""
        rows, weights, words, chart = self.filled
        arithmetic, slopes = self.arithmetic, self.slopes
        slopes = own = slopes._replace(arcs=slopes.arcs[self.own_arcs])
        if arithmetic is ROOTS:
            own = slopes._replace(rules=aligned(len(slopes.rules)), arcs=np.zeros(len(slopes.arcs)))
        seed, least = (float(x) ** (1 / arithmetic.power) for x in (times, least))
        with reporting("Outside pass", len(words.scale)) as column:
            filled = rows, weights, words._replace(column=column), chart
            outside.descend(
                *filled, self.outside, own, seed / self._value, least, arithmetic.semiring
            )
        if arithmetic is ROOTS:  # the slope of a weight of zero may be too large for a double
            slopes.rules[:] += ROOTS.plain(own.rules * (weights.values[: len(own.rules)] > 0))
            slopes.arcs[:] += ROOTS.plain(own.arcs * (words.weight > 0))

    def shares(self, least: float = 0) -> Floats:
        """For each span and spine symbol of the last sentence filled, its expected count.

        If the chart holds best derivations, it is the probability of the best one through there
        over that of the best of all. Shares below `least` may come out too low. All are as the
        chart's `arithmetic` holds them.
        """
        self.descend(least=least)
        length, starts = len(self.filled[2].scale), self.layout.lane_at
        result = np.empty((length * (length + 1) // 2, len(starts) - 1))
        semiring = self.arithmetic.semiring
        outside.shares(self.layout.rows, starts, self.chart, self.outside, result, semiring)
        return result

    def likely(self, least: float) -> Bools:
        """For each span and nonterminal, tails too, whether its share is above `least`."""
        rows, length = self.layout.rows, len(self.filled[2].scale)
        tails = np.zeros((length * (length + 1) // 2, rows.empty - len(rows.goal_lane)))
        self.slopes = self.slopes._replace(tails=tails)
        spines = self.shares(least / 100)
        self.slopes = self.slopes._replace(tails=np.zeros((0, 0)))
        return self.arithmetic.plain(np.hstack((spines, tails))) > least

    def within(self, slack: float) -> Bools:
        """Where derivations go whose log-probability is within `slack` of the best one's."""
        least = math.exp(-slack - 1e-8)  # rounding must not lose one of equal derivations
        return np.greater(self.shares(least), math.pow(least, 1 / self.arithmetic.power))


class Dense:
    """A forest over sentences that are not empty, recomputed at every sweep.

    `narrow` builds the packed forest of a lattice's sentences with only some constituents allowed.
    """

    def __init__(
        self,
        formalism: Formalism,
        layout: Layout,
        observations: Sequence[Observation],
        narrow: Callable[[Lattice, Sequence[Bools]], Packed | None],
    ) -> None:
        self.formalism, self.layout, self.observations = formalism, layout, observations
        self.narrow = narrow
        self.lattice = formalism.vocabulary.lattice(observations)
        # An arc that is CERTAIN gets the key just below the emissions, which is set aside for it.
        self._arc_keys, self._arc_places = np.unique(
            np.append(EMISSIONS + self.lattice.emission, NONEMPTY), return_inverse=True
        )

    @property
    def outcomes(self) -> Ints:
        return np.concatenate((self._arc_keys, self.layout.keys))

    def __len__(self) -> int:
        return len(self.observations)

    def log_probs(self, weights: Floats) -> Floats:
        return self.expect(weights, np.zeros(len(self))).log_probs

    def select(self, observations: Ints) -> "Dense":
        chosen = [self.observations[s] for s in observations]
        return Dense(self.formalism, self.layout, chosen, self.narrow)

    def _sweeper(self, words: Floats) -> Sweeper:
        places = self._arc_places[:-1]
        arcs = np.where(places == 0, 1, words[places])
        return Sweeper(self.layout, self.lattice, self.observations, arcs)

    def best_counts(self, weights: Floats, times: Floats) -> Expectation:
        words, rules = np.split(weights, [len(self._arc_keys)])
        sweeper, laid_out = self._sweeper(words), self.layout.weigh(rules, best=True)
        log_probs, counts = np.full(len(self), -np.inf), np.zeros(len(weights))
        outcomes = self.outcomes
        for s, observation in enumerate(self.observations):
            if sweeper.best(s, laid_out) is None:
                continue
            lattice = self.formalism.vocabulary.lattice([observation])
            if packed := self.narrow(lattice, [sweeper.within(0)]):
                own = outcomes.searchsorted(packed.outcomes)
                (log_probs[s],), more = packed.best_counts(weights[own], times[s : s + 1])
                counts[own] += more
        return Expectation(log_probs, counts)

    def expect(self, weights: Floats, times: Floats) -> Expectation:
        words, rules = np.split(weights, [len(self._arc_keys)])
        sweeper = self._sweeper(words)
        places, arcs = self._arc_places[:-1], sweeper.arcs
        laid_out, nonempty = self.layout.weigh(rules), float(log(words[0]))
        log_probs, counts = np.full(len(self), -np.inf), np.zeros(len(weights))
        for s in range(len(self) if words[0] else 0):
            if (log_prob := sweeper.sum(s, laid_out)) is not None:
                log_probs[s] = log_prob + nonempty
                if times[s]:
                    sweeper.descend(times[s])
                    counts[0] += times[s]
        counts[1 : len(words)] += sums(places, arcs * sweeper.slopes.arcs, len(words))[1:]
        counts[len(words) :] += rules * sweeper.slopes.rules[self.layout.places]
        return Expectation(log_probs, counts)
