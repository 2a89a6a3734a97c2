"""A forest whose weights are themselves sums of products of outcomes."""

import numpy as np

from lcparse.arrays import Floats, Ints, find, sums
from lcparse.forest.interface import Expectation, Forest
from lcparse.forest.packed import Packed


class Layered:
    """Two forests, of which `lower` computes the weights of `upper`.

    The weight of the `i`-th outcome of `upper` is the inside value of the `i`-th root of `lower`.
    So what all observations share, such as the probability that a symbol derives the empty string,
    is solved once in each step. By the chain rule, the expected counts of `upper` say how often
    each root of `lower` was seen. `outcomes` are those of `lower`, sorted and distinct.
    """

    def __init__(self, upper: Forest, lower: Packed) -> None:
        self.upper, self.lower = upper, lower
        self.outcomes, self._outcome_of_leaf = np.unique(lower.outcomes, return_inverse=True)

    def __len__(self) -> int:
        return len(self.upper)

    def log_probs(self, weights: Floats) -> Floats:
        return self.upper.log_probs(self.lower.probs(weights[self._outcome_of_leaf]))

    def expect(self, weights: Floats, times: Floats) -> Expectation:
        leaves = weights[self._outcome_of_leaf]
        log_probs, uses = self.upper.expect(self.lower.probs(leaves), times)
        counts = self.lower.expect(leaves, uses).counts
        return Expectation(log_probs, sums(self._outcome_of_leaf, counts, len(weights)))

    def best_counts(self, weights: Floats, times: Floats) -> Expectation:
        leaves = weights[self._outcome_of_leaf]
        scores = self.lower.best_edges(leaves)[0][self.lower.roots]
        log_probs, uses = self.upper.best_counts(np.exp(scores), times)
        counts = self.lower.best_counts(leaves, uses).counts
        return Expectation(log_probs, sums(self._outcome_of_leaf, counts, len(weights)))

    def select(self, observations: Ints) -> "Layered":
        upper = self.upper.select(observations)
        return Layered(upper, self.lower.select(find(self.upper.outcomes, upper.outcomes)))
