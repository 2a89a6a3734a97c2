"""Dense charts: forests whose edges are implied by the grammar and the spans."""

from collections.abc import Callable, Sequence

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, log, sums
from lcparse.chart.dense.cky import CKY
from lcparse.chart.dense.layout import Layout
from lcparse.chart.formalism import EMISSIONS, NONEMPTY, Formalism
from lcparse.chart.lattice import Lattice, Observation
from lcparse.forest.interface import Expectation
from lcparse.forest.packed import Packed


class Dense:
    """A forest over sentences that are not empty, recomputed at every sweep.

    `pack_allowed` builds the packed forest of a lattice's sentences with only some constituents
    allowed.
    """

    def __init__(
        self,
        formalism: Formalism,
        layout: Layout,
        observations: Sequence[Observation],
        pack_allowed: Callable[[Lattice, Sequence[Bools]], Packed | None],
    ) -> None:
        self.formalism, self.layout, self.observations = formalism, layout, observations
        self.pack_allowed = pack_allowed
        self.lattice = formalism.vocabulary.lattice(observations)
        # An arc that is CERTAIN falls on the key NONEMPTY, at index 0. Its weight is 1 regardless.
        self._arc_keys, self._arc_indices = np.unique(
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
        return Dense(self.formalism, self.layout, chosen, self.pack_allowed)

    def _cky(self, words: Floats) -> CKY:
        indices = self._arc_indices[:-1]
        arcs = np.where(indices == 0, 1, words[indices])
        return CKY(self.layout, self.lattice, self.observations, arcs)

    def best_counts(self, weights: Floats, times: Floats) -> Expectation:
        words, rules = np.split(weights, [len(self._arc_keys)])
        cky, laid_out = self._cky(words), self.layout.weigh(rules, best=True)
        log_probs, counts = np.full(len(self), -np.inf), np.zeros(len(weights))
        outcomes = self.outcomes
        for s, observation in enumerate(self.observations):
            if cky.viterbi(s, laid_out) is None:
                continue
            lattice = self.formalism.vocabulary.lattice([observation])
            if packed := self.pack_allowed(lattice, [cky.within(0)]):
                indices = outcomes.searchsorted(packed.outcomes)
                (log_probs[s],), best = packed.best_counts(weights[indices], times[s : s + 1])
                counts[indices] += best
        return Expectation(log_probs, counts)

    def expect(self, weights: Floats, times: Floats) -> Expectation:
        words, rules = np.split(weights, [len(self._arc_keys)])
        cky = self._cky(words)
        indices, arcs = self._arc_indices[:-1], cky.arcs
        # The first weight, and the first count, is that of NONEMPTY.
        laid_out, nonempty = self.layout.weigh(rules), float(log(words[0]))
        log_probs, counts = np.full(len(self), -np.inf), np.zeros(len(weights))
        for s in range(len(self) if nonempty > -np.inf else 0):
            if (log_prob := cky.inside(s, laid_out)) is not None:
                log_probs[s] = log_prob + nonempty
                if times[s]:
                    cky.outside(times[s])
                    counts[0] += times[s]
        counts[1 : len(words)] += sums(indices, arcs * cky.gradients.arcs, len(words))[1:]
        counts[len(words) :] += rules * cky.gradients.rules[self.layout.weight_offsets]
        return Expectation(log_probs, counts)
