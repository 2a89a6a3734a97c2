"""A forest whose weights are themselves sums of products of outcomes."""

import numpy as np

from lcparse.arrays import Floats, Ints, find, sums
from lcparse.forest.interface import Expectation, Forest
from lcparse.forest.packed import Packed


class Layered:
    """`upper`, where the weight of its `i`-th outcome is the value of the `i`-th root of `lower`.

    What all observations share, such as the chance that a symbol derives nothing, is in `lower`
    and is solved once a step. `outcomes` are sorted and distinct.
    """

    def __init__(self, upper: Forest, lower: Packed) -> None:
        self.upper, self.lower = upper, lower
        self.outcomes, self._places = np.unique(lower.outcomes, return_inverse=True)

    def __len__(self) -> int:
        return len(self.upper)

    def log_probs(self, weights: Floats) -> Floats:
        return self.upper.log_probs(self.lower.probs(weights[self._places]))

    def expect(self, weights: Floats, times: Floats) -> Expectation:
        leaves = weights[self._places]
        log_probs, uses = self.upper.expect(self.lower.probs(leaves), times)
        counts = self.lower.expect(leaves, uses).counts
        return Expectation(log_probs, sums(self._places, counts, len(weights)))

    def best_counts(self, weights: Floats, times: Floats) -> Expectation:
        leaves = weights[self._places]
        scores = self.lower.best_edges(leaves)[0][self.lower.roots]
        log_probs, uses = self.upper.best_counts(np.exp(scores), times)
        counts = self.lower.best_counts(leaves, uses).counts
        return Expectation(log_probs, sums(self._places, counts, len(weights)))

    def select(self, observations: Ints) -> "Layered":
        upper = self.upper.select(observations)
        return Layered(upper, self.lower.select(find(self.upper.outcomes, upper.outcomes)))
