"""Sentences as charts read them: at each position, the terminals that the word may be."""

from typing import NamedTuple, TypeVar

import numpy as np

from lcparse.arrays import Bools, Ints
from lcparse.jit import part

CERTAIN = -1  # the emission of a word that is itself the terminal

Position = TypeVar("Position", int, Ints)


def span_index(i: Position, j: Position) -> Position:
    """The number of the span from `i` to `j`. Spans are numbered by end, and then by start."""
    return j * (j - 1) // 2 + i


span_number = part(span_index)  # the same, for kernels


def span_count(length: int) -> int:
    """The number of spans in a sentence."""
    return span_index(length, length)


class Observation(NamedTuple):
    """A sentence as token numbers. No constituent may cross its brackets."""

    tokens: tuple[int, ...]
    brackets: tuple[tuple[int, int], ...] = ()

    def open_spans(self) -> Bools:
        """For each span, in the order of `span_index`, whether it crosses no bracket."""
        end, start = np.tril_indices(len(self.tokens) + 1, -1)
        crossing = np.zeros(len(start), np.bool_)
        for i, j in self.brackets:
            crossing |= (start < i) & (i < end) & (end < j) | (i < start) & (start < j) & (j < end)
        return ~crossing


class Lattice(NamedTuple):
    """Some sentences, end to end. Each position has an *arc* for each terminal that it may be.

    Sentence `s` has the positions from `starts[s]`, and position `p` has the arcs from `at[p]`.
    """

    starts: Ints
    token: Ints  # positions with the same token have the same arcs
    at: Ints
    terminal: Ints
    emission: Ints  # the arc's entry in the lexicon, or CERTAIN
