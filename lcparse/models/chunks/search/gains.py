"""What all moves share: the settings of a round, and the arithmetic of gains.

With `f(x) = x log x`, a switch whose outcomes have the counts `n` has, at its maximum, the
log-likelihood `Σ f(n) − f(Σ n)`. The gain of a move is a difference of such terms.
"""

import math
from typing import Any, NamedTuple

import numpy as np

MIN_GAIN = 1e-6  # a smaller gain or loss is taken for rounding


class MoveSettings(NamedTuple):
    """How a round chooses its moves."""

    penalty: float  # the cost of a rule, in nats
    random: np.random.Generator
    move_rate: float  # the probability of making a move that seems to gain

    def keeps_move(self) -> bool:
        """Decide at random whether to make one more move."""
        return self.random.random() <= self.move_rate


def xlogx(count: float) -> float:
    return count * math.log(count) if count > 0 else 0.0


def xlogx_array(counts: Any) -> Any:
    """`xlogx` of each element. On a single number it is many times as slow."""
    return counts * np.log(np.maximum(counts, 1e-300))
