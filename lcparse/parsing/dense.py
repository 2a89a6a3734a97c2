"""Dense charts: forests whose edges are implied by the grammar and the spans."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, log, sums
from lcparse.forest.interface import Expectation
from lcparse.forest.packed import Packed
from lcparse.parsing import inside, outside
from lcparse.parsing.family import EMISSIONS, NONEMPTY, Family
from lcparse.parsing.inside import Best, Chart, Words
from lcparse.parsing.lattice import Lattice, Observation
from lcparse.parsing.outside import Slopes
from lcparse.parsing.rows import Layout, Rows, Weights
from lcparse.simd import WIDTH

# A scaled sentence is worth about one word. Far from that, the scales did not fit it.
_LEAST, _MOST = 1e-150, 1e150


def aligned(size: int) -> Floats:
    """Zeros in which no block straddles two cache lines."""
    spare = np.zeros(size + WIDTH)
    return spare[-spare.ctypes.data // 8 % WIDTH :][:size]


def chart_size(rows: Rows, length: int) -> tuple[int, int]:
    """The doubles in the cells and in the rows of a chart."""
    return length * (length + 1) // 2 * rows.cell, (length + 1) * rows.row


class Sweeper:
    """Room for the dense charts of a lattice's sentences, one at a time."""

    filled: tuple[Rows, Weights, Words, Chart]  # for the last sentence

    def __init__(
        self, layout: Layout, lattice: Lattice, observations: Sequence[Observation], arcs: Floats
    ) -> None:
        self.layout, self.lattice = layout, lattice
        self.observations, self.arcs = observations, arcs
        sizes = chart_size(layout.rows, max(len(tokens) for tokens, _ in observations))
        self.chart, self.outside = (Chart(*map(aligned, sizes)) for _ in range(2))
        self.slopes = Slopes(aligned(layout.size), np.zeros(len(arcs)), np.zeros((0, 0)))

    def fill(self, s: int, weights: Weights, best: Best = None) -> float | None:
        """Fill the chart of sentence `s`. The result is its log-probability, without `NONEMPTY`.

        It is None if there is no parse, or none that these charts can be trusted with.
        """
        (first, end), observation = self.lattice.starts[s : s + 2], self.observations[s]
        open_ = observation.open_spans() if observation.brackets else np.zeros(0, np.bool_)
        at, scale = self.lattice.at[first : end + 1], np.empty(end - first)
        words = Words(at, self.lattice.terminal, self.arcs, scale, open_, np.zeros(0))
        self.filled = self.layout.rows, weights, words, self.chart
        self._value, self._best = inside.fill(*self.filled, best), best
        if not _LEAST < self._value < _MOST:
            return None
        return math.log(self._value) - float(np.log(scale).sum())

    def descend(self, times: float = 1, least: float = 0) -> None:
        """Find outside values for the last sentence filled, and add to `slopes`."""
        seed = times / self._value
        outside.descend(*self.filled, self.outside, self.slopes, seed, float(least), self._best)

    def shares(self, least: float = 0) -> Floats:
        """For each span and spine symbol of the last sentence filled, its expected count.

        If the chart holds best derivations, it is the probability of the best one through there
        over that of the best of all. Shares below `least` may come out too low.
        """
        self.descend(least=least)
        length, starts = len(self.filled[2].scale), self.layout.lane_at
        result = np.empty((length * (length + 1) // 2, len(starts) - 1))
        outside.shares(self.layout.rows, starts, self.chart, self.outside, result, self._best)
        return result

    def likely(self, least: float) -> Bools:
        """For each span and nonterminal, tails too, whether its share is above `least`."""
        rows, length = self.layout.rows, len(self.filled[2].scale)
        tails = np.zeros((length * (length + 1) // 2, rows.empty - len(rows.goal_lane)))
        self.slopes = self.slopes._replace(tails=tails)
        spines = self.shares(least / 100)
        self.slopes = self.slopes._replace(tails=np.zeros((0, 0)))
        return np.hstack((spines, tails)) > least

    def within(self, slack: float) -> Bools:
        """Where derivations go whose log-probability is within `slack` of the best one's."""
        least = math.exp(-slack) * (1 - 1e-9)  # rounding must not lose one of equal derivations
        return self.shares(least) > least


class Dense:
    """A forest over sentences that are not empty, recomputed at every sweep.

    `rescue` builds the packed forest of a sentence that the charts cannot be trusted with, and
    `narrow` that of a lattice's sentences with only some constituents allowed.
    """

    def __init__(
        self,
        family: Family,
        layout: Layout,
        observations: Sequence[Observation],
        rescue: Callable[[Observation], Packed | None],
        narrow: Callable[[Lattice, Sequence[Bools]], Packed | None],
    ) -> None:
        self.family, self.layout, self.observations = family, layout, observations
        self.rescue, self.narrow = rescue, narrow
        self.lattice = family.vocabulary.lattice(observations)
        # An arc that is CERTAIN gets the key just below the emissions, which is set aside for it.
        self._arc_keys, self._arc_places = np.unique(
            np.append(EMISSIONS + self.lattice.emission, NONEMPTY), return_inverse=True
        )

    @property
    def outcomes(self) -> Ints:
        return np.concatenate((self._arc_keys, self.family.rule_keys + self.layout.keys))

    def __len__(self) -> int:
        return len(self.observations)

    def log_probs(self, weights: Floats) -> Floats:
        return self.expect(weights, np.zeros(len(self))).log_probs

    def select(self, observations: Ints) -> "Dense":
        chosen = [self.observations[s] for s in observations]
        return Dense(self.family, self.layout, chosen, self.rescue, self.narrow)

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
            if sweeper.fill(s, laid_out, True) is None:
                packed = self.rescue(observation)
            else:
                lattice = self.family.vocabulary.lattice([observation])
                packed = self.narrow(lattice, [sweeper.within(0)])
            if packed:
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
        for s, observation in enumerate(self.observations if words[0] else ()):
            if (log_prob := sweeper.fill(s, laid_out)) is not None:
                log_probs[s] = log_prob + nonempty
                if times[s]:
                    sweeper.descend(times[s])
                    counts[0] += times[s]
            elif packed := self.rescue(observation):
                own = self.outcomes.searchsorted(packed.outcomes)
                (log_probs[s],), more = packed.expect(weights[own], times[s : s + 1])
                counts[own] += more
        counts[1 : len(words)] += sums(places, arcs * sweeper.slopes.arcs, len(words))[1:]
        counts[len(words) :] += rules * sweeper.slopes.rules[self.layout.places]
        return Expectation(log_probs, counts)
