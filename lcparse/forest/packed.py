"""Packed forests: built once, and swept at every step."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, ints, log, sums
from lcparse.errors import InputError
from lcparse.forest import ordering, viterbi
from lcparse.forest.edges import LEAVES, ONE, Edges
from lcparse.forest.interface import Expectation
from lcparse.forest.sweeps import (
    COARSE,
    Inside,
    doubles_suffice,
    expect_unscaled,
    sweep_inside,
    sweep_outside,
)

INNER = -1  # the outcome of a node that is no leaf
MAX_CYCLE = 10_000  # nodes in one cycle, whose equations are a dense matrix of 800 MB
_MAX_SCRATCH = 1 << 22  # doubles that a thread keeps, which is 32 MB; a rule of thumb


class _Scratch(threading.local):
    """Memory that a thread reuses, since getting new pages would cost as much as a sweep."""

    kept: Floats = np.zeros(0)

    def take(self, size: int) -> Floats:
        if len(self.kept) < size <= _MAX_SCRATCH:
            self.kept = np.empty(size)
        return self.kept[:size] if size <= _MAX_SCRATCH else np.empty(size)


_scratch = _Scratch()


class Derivation(NamedTuple):
    """One derivation, as the leaves that it uses."""

    log_prob: float
    leaves: list[int]  # indices into the forest's `outcomes`, depth first and left first


@dataclass(frozen=True, eq=False)
class Packed:
    """A forest stored edge by edge. Observation `i` is node `roots[i]`, which may be `ZERO`.

    Leaf `k` holds `outcomes[k]`, and has the probability `weights[k]` in every method.
    """

    edges: Edges
    outcomes: Ints
    roots: Ints

    def __len__(self) -> int:
        return len(self.roots)

    @property
    def leaves(self) -> slice:
        """The nodes that are leaves."""
        return slice(LEAVES, LEAVES + len(self.outcomes))

    def inside(self, weights: Floats) -> Inside:
        """Every node's inside value: in plain doubles if they suffice, or else with powers."""
        inside = self._sweep(weights, np.zeros(0, np.int64))
        return inside if doubles_suffice(inside.value, self.roots) else self._scaled_inside(weights)

    def _scaled_inside(self, weights: Floats) -> Inside:
        power = np.zeros(self.edges.size, np.int64)
        power[self.leaves] = powers = (np.frexp(weights)[1] + COARSE // 2) // COARSE * COARSE
        return self._sweep(np.ldexp(weights, -powers), power)

    def _sweep(self, weights: Floats, power: Ints) -> Inside:
        inside = Inside(np.zeros(self.edges.size), power)
        inside.value[ONE] = 1
        inside.value[self.leaves] = weights
        sweep_inside(self.edges, inside)
        return inside

    def probs(self, weights: Floats) -> Floats:
        """The probability of each observation."""
        value, power = self.inside(weights)
        with np.errstate(over="ignore"):
            return np.ldexp(value[self.roots], power[self.roots] if len(power) else 0)

    def log_probs(self, weights: Floats) -> Floats:
        return log_inside(self.inside(weights), self.roots)

    def outside(self, inside: Inside, times: Floats) -> Floats:
        """Outside values, scaled so that `outside · inside.value` is a node's expected count."""
        outside = np.zeros(self.edges.size)
        sweep_outside(self.edges, inside, self.roots, np.asarray(times, np.float64), outside)
        return outside

    def expect(self, weights: Floats, times: Floats) -> Expectation:
        result = Expectation(np.empty(len(self)), np.array(weights, np.float64))
        scratch = _scratch.take(2 * self.edges.size)
        if expect_unscaled(self.edges, self.roots, np.asarray(times, np.float64), scratch, *result):
            return result
        inside = self._scaled_inside(weights)
        with np.errstate(invalid="ignore"):  # counts are not finite at a critical point
            counts = self.outside(inside, times)[self.leaves] * inside.value[self.leaves]
        return Expectation(log_inside(inside, self.roots), counts)

    def best_edges(self, weights: Floats) -> tuple[Floats, Ints]:
        """For every node, its Viterbi log-probability and its best edge, which is -1 if none."""
        score, best = np.full(self.edges.size, -np.inf), np.full(self.edges.size, -1)
        score[ONE] = 0
        score[self.leaves] = log(weights)
        viterbi.sweep_best(self.edges, score, best)
        return score, best

    def follow(self, chosen: Ints) -> tuple[Ints, Ints]:
        """`(at, leaves)`: observation `i` has `leaves[at[i]:at[i + 1]]` under the chosen edges."""
        walk = (self.edges, chosen, self.roots, self.leaves.stop)
        leaves = np.empty(viterbi.follow(*walk, np.zeros(0, np.int64))[-1], np.int64)
        return viterbi.follow(*walk, leaves), leaves

    def _best_leaves(self, weights: Floats) -> tuple[Floats, Ints, Ints]:
        score, best = self.best_edges(weights)
        return score[self.roots], *self.follow(best)

    def best(self, weights: Floats) -> list[Derivation]:
        """The best derivation of each observation. Its log-probability may be minus infinity."""
        scores, at, leaves = self._best_leaves(weights)
        flat = leaves.tolist()
        return [
            Derivation(log_prob, flat[start:end])
            for log_prob, (start, end) in zip(scores.tolist(), pairwise(at.tolist()), strict=True)
        ]

    def best_counts(self, weights: Floats, times: Floats) -> Expectation:
        scores, at, leaves = self._best_leaves(weights)
        uses = np.repeat(times * (scores > -np.inf), np.diff(at))
        return Expectation(scores, sums(leaves, uses, len(weights)))

    def select(self, observations: Ints) -> Packed:
        return self.repacked(slice(None), self.roots[observations])

    def repacked(self, kept: Bools | slice, roots: Ints) -> Packed:
        """The part of this forest that some roots reach by the `kept` edges."""
        outcome = np.full(self.edges.size, INNER)
        outcome[self.leaves] = self.outcomes
        head, left, right = (row[kept] for row in self.edges[:3])
        return pack(head, left, right, outcome, roots)


def log_inside(inside: Inside, nodes: Ints) -> Floats:
    """The logarithms of some nodes' inside values."""
    plain = log(inside.value[nodes])
    return plain + inside.power[nodes] * np.log(2) if len(inside.power) else plain


def pack(head: Any, left: Any, right: Any, outcome: Any, roots: Any) -> Packed:
    """Make a forest of edges in any order, keeping what `roots` reach.

    Node `v` is a leaf if `outcome[v]` is not `INNER`. Nodes 0 and 1 are `ZERO` and `ONE`.
    """
    head, left, right = (np.ascontiguousarray(row, np.uint32) for row in (head, left, right))
    outcome, roots = ints(outcome), ints(roots)
    at, children = ordering.children_by_head(head, left, right, len(outcome))
    order, bounds = ordering.components(at, children, roots)
    rows, cycles, outcomes, number = ordering.renumber(at, children, outcome, order, bounds)
    size = max(int(number.max()) + 1, LEAVES)
    edges = Edges(rows[0], rows[1], rows[2], cycles.reshape(-1, 2).copy(), size)
    if len(cycles) and (looping := int(np.diff(bounds).max())) > MAX_CYCLE:
        raise InputError(
            f"{looping:,} symbols or subgoals, and parts of them, derive each other in one loop; "
            f"at most {MAX_CYCLE:,} can be solved together, so make the loop smaller"
        )
    return Packed(edges, outcomes.copy(), number[roots])
