"""The derivations of a packed forest, one by one: in order, at random, or counted."""

import heapq
import math
from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, log, offsets
from lcparse.forest.edges import LEAVES, ONE
from lcparse.forest.packed import Derivation, Packed, logs
from lcparse.forest.sampling import Moves, draw_top_down


def _first_edges(forest: Packed) -> Ints:
    """Node `v` has the edges from `result[v]` up to `result[v + 1]`."""
    return offsets(np.bincount(forest.edges.head, minlength=forest.edges.size))


def count_derivations(forest: Packed) -> list[int | float]:
    """How many derivations each observation has: an exact integer, or `math.inf`."""
    ones = np.ones(len(forest.outcomes))
    inside = forest.inside(ones)
    sizes = logs(inside, forest.roots)
    if not len(inside.power) and np.all(sizes < 52 * math.log(2)):  # doubles are exact this far
        return list(inside.value[forest.roots].astype(np.int64).tolist())
    counts = [0] * forest.edges.size
    counts[ONE : forest.leaves.stop] = [1] * (forest.leaves.stop - ONE)
    finite = np.isfinite(inside.value)[forest.edges.head]
    for head, left, right in zip(*(row[finite].data for row in forest.edges[:3]), strict=True):
        counts[head] += counts[left] * counts[right]
    return [
        math.inf if size == math.inf else counts[root]
        for root, size in zip(forest.roots.tolist(), sizes, strict=True)
    ]


def samples(
    forest: Packed, weights: Floats, random: np.random.Generator, observation: int = 0
) -> Iterator[Derivation]:
    """Derivations of one possible observation, each drawn with its posterior probability."""
    _, left, right, _, size = forest.edges
    inside, scores = logs(forest.inside(weights), np.arange(size)), log(weights)
    at, inner = _first_edges(forest), forest.leaves.stop

    @cache
    def moves_of(node: int) -> Moves[int]:
        if node < inner:
            labels = [node - LEAVES] if node >= LEAVES else []
            return (), lambda _: (labels, 0, ())
        edges = slice(at[node], at[node + 1])
        shares = np.exp(inside[left[edges]] + inside[right[edges]] - inside[node])
        lefts, rights = left[edges].data, right[edges].data
        return shares.cumsum().tolist(), lambda edge: ((), 0, (rights[edge], lefts[edge]))

    for leaves in draw_top_down(int(forest.roots[observation]), moves_of, random.random):
        yield Derivation(float(scores[leaves].sum()), leaves)


class _Choice(NamedTuple):
    """A derivation of a node: an edge, and the ranks of its children's derivations."""

    cost: float
    edge: int
    ranks: tuple[int, int]


class _Ranking:
    """Each node's derivations, best first, found only when asked for (Huang & Chiang 2005)."""

    def __init__(self, forest: Packed, weights: Floats) -> None:
        self.edges, self.inner = forest.edges, forest.leaves.stop
        self.at = _first_edges(forest)
        self.score, self.best = forest.best_edges(weights)
        self.found: dict[int, list[_Choice]] = {}
        self.waiting: dict[int, list[_Choice]] = {}
        self.spent: set[int] = set()

    def children(self, choice: _Choice) -> list[tuple[int, int]]:
        nodes = int(self.edges.left[choice.edge]), int(self.edges.right[choice.edge])
        return list(zip(nodes, choice.ranks, strict=True))

    def known(self, node: int) -> list[_Choice]:
        if node not in self.found:
            self.found[node] = [_Choice(-self.score[node], self.best[node], (0, 0))]
        return self.found[node]

    def lacks(self, node: int, rank: int) -> bool:
        """Whether a derivation may exist but has not been looked for."""
        return node >= self.inner and node not in self.spent and rank >= len(self.known(node))

    def offer(self, node: int, choice: _Choice) -> None:
        children = self.children(choice)
        if all(rank < len(self.known(child)) for child, rank in children):
            cost = sum(self.known(child)[rank].cost for child, rank in children)
            if cost < math.inf:
                heapq.heappush(self.waiting[node], choice._replace(cost=cost))

    def extend(self, root: int) -> None:
        """Find the next derivation of `root`, or mark it as spent."""
        stack = [root]
        while stack:
            node = stack[-1]
            last = self.known(node)[-1]
            left, right = last.ranks
            # Each pair of ranks follows exactly one other, so none is offered twice.
            ranks = [(left, right + 1)] + [(left + 1, 0)] * (right == 0)
            following = [last._replace(ranks=pair) for pair in ranks]
            needs = [need for choice in following for need in self.children(choice)]
            if missing := [child for child, rank in needs if self.lacks(child, rank)]:
                stack.append(missing[0])
                continue
            if node not in self.waiting:
                self.waiting[node] = []
                others = set(range(self.at[node], self.at[node + 1])) - {last.edge}
                following += [_Choice(0.0, edge, (0, 0)) for edge in others]
            for choice in following:
                self.offer(node, choice)
            if self.waiting[node]:
                self.found[node].append(heapq.heappop(self.waiting[node]))
            else:
                self.spent.add(node)
            stack.pop()

    def derivation(self, root: int, rank: int) -> Derivation:
        leaves, stack = [], [(root, rank)]
        while stack:
            node, place = stack.pop()
            if node >= self.inner:
                stack += reversed(self.children(self.known(node)[place]))
            elif node >= LEAVES:
                leaves.append(node - LEAVES)
        return Derivation(-float(self.known(root)[rank].cost), leaves)


def ranked(forest: Packed, weights: Floats, observation: int = 0) -> Iterator[Derivation]:
    """The derivations of one observation whose probability is not zero, lazily and best first."""
    ranking, root = _Ranking(forest, weights), int(forest.roots[observation])
    if ranking.score[root] == -math.inf:
        return
    for rank in count():
        if ranking.lacks(root, rank):
            ranking.extend(root)
        if rank == len(ranking.known(root)):
            return
        yield ranking.derivation(root, rank)
