"""The derivations of a packed forest: their number, samples of them, and the k best."""

import heapq
import math
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, log, offsets
from lcparse.forest.edges import LEAVES, ONE
from lcparse.forest.packed import Derivation, Packed, log_inside
from lcparse.forest.sampling import Move, Moves, cumulative_shares, draw_top_down
from lcparse.memo import Memo

_LOG_MAX_EXACT = 52 * math.log(2)  # doubles count exactly this far; Python's integers do the rest


def _first_edges(forest: Packed) -> Ints:
    """Node `v` has the edges from `result[v]` up to `result[v + 1]`."""
    return offsets(np.bincount(forest.edges.head, minlength=forest.edges.size))


def count_derivations(forest: Packed) -> list[int | float]:
    """How many derivations each observation has: an exact integer, or `math.inf`."""
    ones = np.ones(len(forest.outcomes))
    inside = forest.inside(ones)
    log_counts = log_inside(inside, forest.roots)
    if not len(inside.power) and np.all(log_counts < _LOG_MAX_EXACT):
        return list(inside.value[forest.roots].astype(np.int64).tolist())
    counts = [0] * forest.edges.size
    counts[ONE : forest.leaves.stop] = [1] * (forest.leaves.stop - ONE)
    finite = np.isfinite(inside.value)[forest.edges.head]
    for head, left, right in zip(*(row[finite].data for row in forest.edges[:3]), strict=True):
        counts[head] += counts[left] * counts[right]
    return [
        math.inf if log_count == math.inf else counts[root]
        for root, log_count in zip(forest.roots.tolist(), log_counts, strict=True)
    ]


def samples(
    forest: Packed, weights: Floats, random: np.random.Generator, observation: int = 0
) -> Iterator[Derivation]:
    """Derivations of one possible observation, each drawn with its posterior probability."""
    _, left, right, _, size = forest.edges
    inside, scores = log_inside(forest.inside(weights), np.arange(size)), log(weights)
    at, inner = _first_edges(forest), forest.leaves.stop

    def move(first_edge: int, index: int) -> Move[int]:
        children = int(right[first_edge + index]), int(left[first_edge + index])
        pending, leaves = [child for child in children if child >= LEAVES], []
        while pending and pending[-1] < inner:  # a leaf that comes next needs no move of its own
            leaves.append(pending.pop() - LEAVES)
        return leaves, 0, pending

    def moves_of(node: int) -> Moves[int]:
        if node < inner:
            return (), [([node - LEAVES] if node >= LEAVES else [], 0, ())]
        edges = slice(at[node], at[node + 1])
        shares = np.exp(inside[left[edges]] + inside[right[edges]] - inside[node])
        return cumulative_shares(shares), Memo(partial(move, int(at[node])))

    for leaves in draw_top_down(int(forest.roots[observation]), Memo(moves_of), random.random):
        yield Derivation(float(scores[leaves].sum()), leaves)


class _Candidate(NamedTuple):
    """A derivation of a node: an edge, and the ranks of its children's derivations."""

    cost: float  # minus its log-probability
    edge: int
    ranks: tuple[int, int]


class _KBest:
    """Lazy k-best parsing: algorithm 3 of Huang & Chiang (2005), with a stack for its recursion.

    A node has the derivations that are `found` so far, best first, and a heap of `candidates` for
    the next. When one is taken, its neighbours, with one child's rank raised, become candidates.
    """

    def __init__(self, forest: Packed, weights: Floats) -> None:
        self.edges, self.inner = forest.edges, forest.leaves.stop
        self.at = _first_edges(forest)
        self.score, self.best = forest.best_edges(weights)
        self.found: dict[int, list[_Candidate]] = {}
        self.candidates: dict[int, list[_Candidate]] = {}
        self.exhausted: set[int] = set()

    def children(self, candidate: _Candidate) -> list[tuple[int, int]]:
        nodes = int(self.edges.left[candidate.edge]), int(self.edges.right[candidate.edge])
        return list(zip(nodes, candidate.ranks, strict=True))

    def known(self, node: int) -> list[_Candidate]:
        """The derivations of a node so far. The first is its Viterbi derivation."""
        if node not in self.found:
            self.found[node] = [_Candidate(-self.score[node], self.best[node], (0, 0))]
        return self.found[node]

    def is_pending(self, node: int, rank: int) -> bool:
        """Whether a derivation may exist but has not been looked for."""
        return node >= self.inner and node not in self.exhausted and rank >= len(self.known(node))

    def push(self, node: int, candidate: _Candidate) -> None:
        """Put a candidate on a node's heap, if its children have derivations of those ranks."""
        children = self.children(candidate)
        if all(rank < len(self.known(child)) for child, rank in children):
            cost = sum(self.known(child)[rank].cost for child, rank in children)
            if cost < math.inf:
                heapq.heappush(self.candidates[node], candidate._replace(cost=cost))

    def find_next(self, root: int) -> None:
        """Find the next derivation of `root`, or mark it as exhausted."""
        stack = [root]
        while stack:
            node = stack[-1]
            last = self.known(node)[-1]
            left, right = last.ranks
            # Each pair of ranks follows exactly one other, so none is offered twice.
            ranks = [(left, right + 1)] + [(left + 1, 0)] * (right == 0)
            neighbours = [last._replace(ranks=pair) for pair in ranks]
            needs = [need for candidate in neighbours for need in self.children(candidate)]
            if missing := [child for child, rank in needs if self.is_pending(child, rank)]:
                stack.append(missing[0])
                continue
            if node not in self.candidates:
                self.candidates[node] = []
                others = set(range(self.at[node], self.at[node + 1])) - {last.edge}
                neighbours += [_Candidate(0.0, edge, (0, 0)) for edge in others]
            for candidate in neighbours:
                self.push(node, candidate)
            if self.candidates[node]:
                self.found[node].append(heapq.heappop(self.candidates[node]))
            else:
                self.exhausted.add(node)
            stack.pop()

    def derivation(self, root: int, rank: int) -> Derivation:
        leaves, stack = [], [(root, rank)]
        while stack:
            node, node_rank = stack.pop()
            if node >= self.inner:
                stack += reversed(self.children(self.known(node)[node_rank]))
            elif node >= LEAVES:
                leaves.append(node - LEAVES)
        return Derivation(-float(self.known(root)[rank].cost), leaves)


def ranked(forest: Packed, weights: Floats, observation: int = 0) -> Iterator[Derivation]:
    """The derivations of one observation whose probability is not zero, lazily and best first."""
    ranking, root = _KBest(forest, weights), int(forest.roots[observation])
    if ranking.score[root] == -math.inf:
        return
    for rank in count():
        if ranking.is_pending(root, rank):
            ranking.find_next(root)
        if rank == len(ranking.known(root)):
            return
        yield ranking.derivation(root, rank)
