"""What all samplers share: drawing a derivation from the top down, and seeding the draws.

Nothing here needs a kernel, so sampling from a grammar does not wait for Numba.
"""

import hashlib
import math
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

Item = TypeVar("Item")

# One way to rewrite an item: the labels that it adds to the derivation, such as a rule's number;
# how much it adds to the size; and the items that it leaves to rewrite, of which the last is next.
Move: TypeAlias = tuple[Sequence[int], int, Sequence[Item]]
# The running totals of the weights of an item's moves, and a function from an index to the move.
# An item with one certain move may have no totals, and then uses up no random number.
Moves: TypeAlias = tuple[Sequence[float], Callable[[int], Move[Item]]]


class Limits(NamedTuple):
    """Which derivations are rejected, and when to stop trying."""

    min_size: float = 0
    max_size: float = math.inf
    max_moves: int = 2**62  # in one derivation, which may grow while its size does not
    patience: float = math.inf  # the moves of all the rejected derivations before one sample


def question_seed(seed: int, *question: object) -> int:
    """A seed for each question, so that the draws for different ones are independent.

    The question's parts count by their `str`. The result is the same in every process, which
    Python's own hash of a string is not.

    >>> question_seed(0, "a", "cat") == question_seed(0, "a", "dog")
    False
    """
    if not question:
        return seed
    text = " ".join(map(str, (seed, *question)))
    return int.from_bytes(hashlib.sha256(text.encode(errors="surrogatepass")).digest())


def draw_top_down(
    root: Item,
    moves_of: Callable[[Item], Moves[Item]],
    uniform: Callable[[], float],
    limits: Limits | None = None,
) -> Iterator[list[int]]:
    """Draw derivations by rewriting items depth first, and reject those that pass a limit.

    Parameters
    ----------
    root : object
        The item to start from.
    moves_of : function
        Gives the moves of an item. It is called at every step, so it should be cached.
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
        for moves in range(1, max_moves + 1):  # noqa: B007
            totals, move = moves_of(pending.pop())
            added, growth, children = move(bisect(totals, uniform() * totals[-1]) if totals else 0)
            labels += added
            pending += children
            size += growth
            if not pending or size > max_size:
                break
        if pending or not min_size <= size <= max_size:
            wasted += moves
        else:
            wasted = 0
            yield labels
