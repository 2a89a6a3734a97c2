"""Forests whose nodes hold vectors: a packed forest's edges, over hidden states."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, log, offsets, ratio
from lcparse.errors import InputError
from lcparse.forest.edges import LEAVES, ONE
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


class VectorForest:
    """Some shaped forests, one after another, over `size` weights."""

    def __init__(self, parts: Sequence[Shaped], size: int, tolerance: float = 1e-15) -> None:
        self.parts, self.size, self.tolerance = parts, size, tolerance
        self._vectors = [self._lay_out(part) for part in parts]
        self._size = max(size for _, size in self._vectors)

    def _lay_out(self, part: Shaped) -> tuple[Vectors, int]:
        """After the weights lie the two constants, then the inner nodes, then scratch space."""
        edges, inner = part.forest.edges, part.forest.leaves.stop
        starts = self.size + LEAVES + offsets(part.size[inner:])
        at = np.concatenate((self.size + np.arange(LEAVES), part.starts, starts))
        low, high = edges.head[edges.cycles[:, 0]], edges.head[edges.cycles[:, 1] - 1]
        cycle = int((at[high + 1] - at[low]).max(initial=0))
        vectors = Vectors(at, part.size, part.join, int(at[-1]), self.tolerance)
        return vectors, vectors.scratch + 2 * cycle + WIDTH

    @property
    def outcomes(self) -> Ints:
        return np.arange(self.size)

    def __len__(self) -> int:
        return sum(len(part.forest) for part in self.parts)

    def sweeps(
        self, weights: Floats, times: Floats | None, counted: bool = False
    ) -> Iterator[Swept]:
        """Run the inside pass on each part, and the outside pass too if there are `times`.

        If `counted`, the first `size` outside values add up, over the parts, those of the weights.
        """
        value, outside = np.zeros(self._size), np.zeros(self._size)
        value[: self.size], value[self.size + ONE] = weights, 1
        done = 0
        for (forest, *_), (vectors, size) in zip(self.parts, self._vectors, strict=True):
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
        return np.concatenate([swept.log_probs for swept in self.sweeps(weights, None)])

    def expect(self, weights: Floats, times: Floats) -> Expectation:
        log_probs = []
        for swept in self.sweeps(weights, times, counted=True):
            log_probs.append(swept.log_probs)
        return Expectation(np.concatenate(log_probs), swept.outside[: self.size] * weights)

    def best_counts(self, weights: Floats, times: Floats) -> Expectation:
        raise InputError("hidden states are summed over, so they cannot be trained on best trees")

    def select(self, observations: Ints) -> VectorForest:
        """The same edges under fewer roots."""
        starts = offsets([len(part.forest) for part in self.parts])
        selected = np.split(observations, observations.searchsorted(starts[1:-1]))
        parts = [
            part._replace(forest=replace(part.forest, roots=part.forest.roots[roots - start]))
            for part, roots, start in zip(self.parts, selected, starts, strict=False)
            if len(roots)
        ]
        return VectorForest(parts, self.size, self.tolerance)
