"""What all samplers share: drawing a derivation from the top down, and seeding the draws.

Nothing here needs a kernel, so sampling from a grammar does not wait for Numba.
"""

import math
from bisect import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypeVar, cast

from lcparse.arrays import Floats

Item = TypeVar("Item")

# One way to rewrite an item: the labels that it adds to the derivation, such as a rule's number;
# how much it adds to the size; and the items that it leaves to rewrite, of which the last is next.
Move: TypeAlias = tuple[Sequence[int], int, Sequence[Item]]
# The cumulative probabilities of an item's moves, which end in exactly 1, and the moves by index.
# An item with one certain move may have no probabilities, and then uses up no random number.
Moves: TypeAlias = tuple[Sequence[float], Sequence[Move[Item]] | Mapping[int, Move[Item]]]


class Limits(NamedTuple):
    """Which derivations are rejected, and when to stop trying."""

    min_size: float = 0
    max_size: float = math.inf
    max_moves: int = 2**62  # in one derivation, which may grow while its size does not
    patience: float = math.inf  # the moves of all the rejected derivations before one sample


def cumulative_shares(weights: Floats) -> Sequence[float]:
    """Running totals that end in 1, as a memoryview, which `bisect` reads faster than an array."""
    totals = weights.cumsum()
    return cast(Sequence[float], (totals / totals[-1]).data)


def question_seed(seed: int, *question: object) -> int:
    """A seed for each question, so that the draws for different ones are independent.

    The question's parts count by their `str`. The result is the same in every process, which
    Python's own hash of a string is not.

    >>> question_seed(0, "a", "cat") == question_seed(0, "a", "dog")
    False
    """
    import hashlib  # only here, since loading OpenSSL would delay commands that never need it

    if not question:
        return seed
    text = " ".join(map(str, (seed, *question)))
    return int.from_bytes(hashlib.sha256(text.encode(errors="surrogatepass")).digest())


def draw_top_down(
    root: Item,
    moves_of: Mapping[Item, Moves[Item]],
    uniform: Callable[[], float],
    limits: Limits | None = None,
) -> Iterator[list[int]]:
    """Draw derivations by rewriting items depth first, and reject those that pass a limit.

    Parameters
    ----------
    root : object
        The item to start from.
    moves_of : mapping
        The moves of each item. A `Memo` finds them only for the items that are reached.
    uniform : function
        Gives a random number from 0 up to 1.
    limits : Limits, optional
        The default is none.

    Yields
    ------
    list of int
        The labels of a derivation's moves, in order. The samples end only if patience runs out.
    """
    min_size, max_size, max_moves, patience = limits or Limits()
    wasted = 0
    while wasted < patience:
        labels: list[int] = []
        pending, size = [root], 0
        for made in range(1, max_moves + 1):  # noqa: B007
            cumulative, moves = moves_of[pending.pop()]
            added, growth, children = moves[bisect(cumulative, uniform()) if cumulative else 0]
            labels += added
            pending += children
            size += growth
            if not pending or size > max_size:
                break
        if pending or not min_size <= size <= max_size:
            wasted += made
        else:
            wasted = 0
            yield labels
