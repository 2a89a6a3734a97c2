"""Sentences as charts read them: at each position, the terminals that the word may be."""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Ints

CERTAIN = -1  # the emission of a word that is itself the terminal


class Observation(NamedTuple):
    """A sentence as token numbers. No constituent may cross its brackets."""

    tokens: tuple[int, ...]
    brackets: tuple[tuple[int, int], ...] = ()

    def open_spans(self) -> Bools:
        """For each span, in the order of `span_number`, whether it crosses no bracket."""
        end, start = np.tril_indices(len(self.tokens) + 1, -1)
        crossing = np.zeros(len(start), np.bool_)
        for i, j in self.brackets:
            crossing |= (start < i) & (i < end) & (end < j) | (i < start) & (start < j) & (j < end)
        return ~crossing


class Lattice(NamedTuple):
    """Sentence `s` has the positions from `starts[s]`; position `p` has the arcs from `at[p]`."""

    starts: Ints
    token: Ints  # positions with the same token have the same arcs
    at: Ints
    terminal: Ints
    emission: Ints  # the arc's entry in the lexicon, or CERTAIN
