"""Switches: the categorical distributions that a model is made of."""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, distinct, log, sums

FIXED = -1  # the switch of an outcome whose weight is never learned
_MIN_PROB = 1e-300  # just above the denormal numbers, which are slow and have lost their precision


class Switches(NamedTuple):
    """For each outcome: the number of its switch, its probability, and its pseudo-count."""

    switch: Ints
    probs: Floats
    prior: Floats

    def normalised(self, masses: Floats) -> "Switches":
        """With probabilities in proportion to `masses`. A switch with no mass stays as it is."""
        groups = self.switch - FIXED
        totals = sums(groups, masses, 1)
        totals[0] = 0  # group 0 has the fixed outcomes
        totals = totals[groups]
        probs = np.divide(masses, totals, out=self.probs.copy(), where=totals > 0)
        probs[probs < _MIN_PROB] = 0
        return self._replace(probs=probs)

    def updated(self, counts: Floats) -> "Switches":
        """The M-step: each probability in proportion to its expected count plus pseudo-count."""
        return self.normalised(counts + self.prior)

    @property
    def parameters(self) -> int:
        """How many probabilities are free to be learned."""
        switch = self.switch[(self.switch != FIXED) & ((self.probs > 0) | (self.prior > 0))]
        return len(switch) - len(distinct(switch))

    def log_prior(self) -> float:
        """The logarithm of the Dirichlet prior's density, up to a constant."""
        smoothed = self.prior > 0
        return float((self.prior[smoothed] * log(self.probs[smoothed])).sum())
