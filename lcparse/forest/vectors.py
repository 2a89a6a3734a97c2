"""Forests whose nodes hold vectors: a packed forest's edges, over hidden states."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, log, offsets, ratio
from lcparse.errors import InputError
from lcparse.forest.edges import LEAVES, ONE, Edges
from lcparse.forest.interface import Expectation
from lcparse.forest.packed import Packed
from lcparse.forest.vector_sweeps import Vectors, sweep_inside, sweep_outside
from lcparse.simd import WIDTH


class Shaped(NamedTuple):
    """A packed forest with each node's size and, for when it is a left child, its join.

    Leaf `i` is the weights from `starts[i]` on. Roots have size one.
    """

    forest: Packed
    size: Ints
    join: Ints
    starts: Ints


class Swept(NamedTuple):
    """One part's values, which the next part's overwrite. Node `v` lies at `at[v]`."""

    log_probs: Floats
    at: Ints
    inside: Floats
    outside: Floats
    edge_counts: Floats


def _lay_out(part: Shaped, weights: int, tolerance: float) -> Vectors:
    """After the weights lie the two constants, then the inner nodes, then scratch space."""
    starts = weights + LEAVES + offsets(part.size[part.forest.leaves.stop :])
    at = np.concatenate((weights + np.arange(LEAVES), part.starts, starts))
    return Vectors(at, part.size, part.join, int(at[-1]), tolerance)


def _doubles(edges: Edges, vectors: Vectors) -> int:
    """The size of the arrays of values that a sweep needs."""
    low, high = edges.head[edges.cycles[:, 0]], edges.head[edges.cycles[:, 1] - 1]
    largest_cycle = int((vectors.at[high + 1] - vectors.at[low]).max(initial=0))
    return vectors.scratch + 2 * largest_cycle + WIDTH


class VectorForest:
    """Some shaped forests, one after another, over `size` weights.

    A part may be given as a function that makes it. It is then made again for each sweep, and takes
    no memory in between.
    """

    def __init__(
        self, parts: Sequence[Shaped | Callable[[], Shaped]], size: int, tolerance: float = 1e-15
    ) -> None:
        self.parts, self.size, self.tolerance = parts, size, tolerance
        self._kept: dict[int, tuple[Packed, Vectors]] = {}
        self._lengths, self._doubles = list[int](), list[int]()
        for index, part in enumerate(parts):
            forest, vectors = self._laid_out(index)
            if isinstance(part, Shaped):
                self._kept[index] = forest, vectors
            self._lengths.append(len(forest))
            self._doubles.append(_doubles(forest.edges, vectors))

    def _shaped(self, index: int) -> Shaped:
        part = self.parts[index]
        return part if isinstance(part, Shaped) else part()

    def _laid_out(self, index: int) -> tuple[Packed, Vectors]:
        if index in self._kept:
            return self._kept[index]
        part = self._shaped(index)
        return part.forest, _lay_out(part, self.size, self.tolerance)

    @property
    def outcomes(self) -> Ints:
        return np.arange(self.size)

    def __len__(self) -> int:
        return sum(self._lengths)

    def sweeps(
        self, weights: Floats, times: Floats | None, counted: bool = False
    ) -> Iterator[Swept]:
        """Run the inside pass on each part, and the outside pass too if there are `times`.

        If `counted`, the first `size` outside values add up, over the parts, those of the weights.
        """
        doubles = max(self._doubles, default=self.size + LEAVES)
        value, outside = np.zeros(doubles), np.zeros(doubles)
        value[: self.size], value[self.size + ONE] = weights, 1
        done = 0
        for index, size in enumerate(self._doubles):
            forest, vectors = self._laid_out(index)
            value[self.size + LEAVES : size] = 0
            power = np.zeros(forest.edges.size, np.int64)
            sweep_inside(forest.edges, vectors, value, power)
            roots = vectors.at[forest.roots]
            log_probs = log(value[roots]) + power[forest.roots] * np.log(2)
            counts = np.empty(0 if times is None else len(forest.edges.head))
            if times is not None:
                outside[self.size : size] = 0
                np.add.at(outside, roots, ratio(times[done : done + len(forest)], value[roots]))
                lowest = 0 if counted else forest.leaves.stop
                sweep_outside(forest.edges, vectors, value, power, outside, lowest, counts)
            done += len(forest)
            yield Swept(log_probs, vectors.at, value, outside, counts)

    def log_probs(self, weights: Floats) -> Floats:
        return np.concatenate([[], *(swept.log_probs for swept in self.sweeps(weights, None))])

    def expect(self, weights: Floats, times: Floats) -> Expectation:
        log_probs, gradients = [np.zeros(0)], np.zeros(1)
        for swept in self.sweeps(weights, times, counted=True):
            log_probs.append(swept.log_probs)
            gradients = swept.outside[: self.size]
        return Expectation(np.concatenate(log_probs), gradients * weights)

    def best_counts(self, weights: Floats, times: Floats) -> Expectation:
        raise InputError("hidden states are summed over, so they cannot be trained on best trees")

    def select(self, observations: Ints) -> VectorForest:
        """The same edges under fewer roots."""
        starts = offsets(self._lengths)
        selected = np.split(observations, observations.searchsorted(starts[1:-1]))
        parts = []
        for index, roots in enumerate(selected):
            if len(roots):
                part = self._shaped(index)
                forest = replace(part.forest, roots=part.forest.roots[roots - starts[index]])
                parts.append(part._replace(forest=forest))
        return VectorForest(parts, self.size, self.tolerance)
