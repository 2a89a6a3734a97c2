"""All that the learner knows of a forest."""

from typing import NamedTuple, Protocol

from lcparse.arrays import Floats, Ints


class Expectation(NamedTuple):
    log_probs: Floats  # of each observation
    counts: Floats  # of each of the forest's outcomes, over all observations


class Forest(Protocol):
    """The derivations of some observations, each a product of outcomes.

    Every `weights` gives the probability of each of `outcomes`, in that order.
    """

    @property
    def outcomes(self) -> Ints:
        """The keys of the outcomes that occur. Only the model knows what they mean."""

    def __len__(self) -> int:
        """The number of observations."""

    def log_probs(self, weights: Floats) -> Floats:
        """The log-probability of each observation."""

    def expect(self, weights: Floats, times: Floats) -> Expectation:
        """Expected counts, where observation `i` was seen `times[i]` times."""

    def best_counts(self, weights: Floats, times: Floats) -> Expectation:
        """As `expect`, as if each observation had only its best derivation."""

    def select(self, observations: Ints) -> "Forest":
        """The forest of some observations, given in ascending order. It may have fewer outcomes."""
