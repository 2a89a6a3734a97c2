"""Keeping dense charts exact where doubles would underflow.

Each word's weights are scaled so that the leading analyses stay near 1. An analysis that falls far
behind them can still underflow, and later turn out to be the right one. So a result is checked:

1. If its probability is not tiny, nothing that underflowed can matter. Nor can anything have
   underflowed if no value or weight in the chart is small.
2. Otherwise the chart is filled again as `UPPER_BOUND`, with every small value raised to a floor.
   Underflow can only lower a result, and floors can only raise it, so if the two agree it is right,
   and the second chart, which differs by no more than rounding, serves for the outside pass.
3. Otherwise the chart is filled again with `ROOTS`, which do not underflow, but are slow.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, log
from lcparse.simd import MAX, ROOT_SUM, SUM, Semiring

SAFE_LOG_PROB = math.log(1e-250)  # a double reaches 1e-308
# A product of two values and two weights that are above these floors does not underflow.
VALUE_FLOOR, WEIGHT_FLOOR = 1e-120, 1e-30


class Arithmetic(NamedTuple):
    """How a chart stores numbers: as their `power`-th roots, and no lower than a `floor`."""

    semiring: Semiring
    power: int
    floor: float = 0.0

    def stored(self, weights: Floats) -> Floats:
        """Weights as the chart holds them."""
        if self.floor:
            return np.where(weights > 0, np.maximum(weights, WEIGHT_FLOOR), 0)
        return weights if self.power == 1 else weights ** (1 / self.power)

    def plain(self, values: Floats) -> Floats:
        return values if self.power == 1 else values**self.power

    def log(self, values: Floats) -> Floats:
        return self.power * log(values)

    def add(self, a: Floats, b: Floats) -> Floats:
        if self.power == 1:
            return a + b
        return np.exp(np.logaddexp(self.log(a), self.log(b)) / self.power)

    def apply(self, linear: Callable[[Floats], Floats], values: Floats) -> Floats:
        """A non-negative linear map of plain numbers, applied to values of the chart.

        Roots are split into bands of similar size, and each band is mapped as plain doubles.
        """
        if self.power == 1:
            return linear(values)
        total = linear(np.zeros(len(values)))
        while top := values.max(initial=0):
            scaled = self.plain(values / top)
            band = scaled > VALUE_FLOOR
            total = self.add(total, top * self.stored(linear(scaled * band)))
            values = values * ~band
        return total


DOUBLES = Arithmetic(SUM, 1)
UPPER_BOUND = Arithmetic(SUM, 1, VALUE_FLOOR)
ROOTS = Arithmetic(ROOT_SUM, ROOT_SUM)
BEST = Arithmetic(MAX, ROOT_SUM)  # roots cost a maximum nothing, so Viterbi never underflows


def agree(log_probs: Floats | float, bounds: Floats | float) -> bool:
    """Whether log-probabilities equal their upper bounds, but for rounding."""
    return bool(np.all(bounds < np.inf) and np.allclose(log_probs, bounds, rtol=1e-13, atol=1e-11))
