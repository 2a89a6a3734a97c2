"""A program's rules as forests: those of some observations, and that of its runs that succeed."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Floats, Indices, Ints, distinct, ints, offsets
from lcparse.errors import InputError
from lcparse.forest.edges import LEAVES, ONE, ZERO
from lcparse.forest.interface import Forest
from lcparse.forest.levelled import levelled
from lcparse.forest.packed import INNER, Packed, pack
from lcparse.learn.threads import Batches, in_order
from lcparse.program import search
from lcparse.program.rules import rules_of
from lcparse.program.runner import Call
from lcparse.program.search import MISSING, NAMED, Room, Rows, Sequences
from lcparse.program.switches import Shared
from lcparse.program.tabling import OUTCOME, SUM, Table

MOST_ROWS = 1 << 27  # of any table in the search of one batch
_PROBED = 200, 1600, 12_800  # tokens, to learn how many edges one brings once nodes are shared
_START = 1000  # tokens of a long sequence, likewise
_BATCH = 1_000_000, 2_000_000  # the least and the most edges that a batch should find


class Query(NamedTuple):
    """An observation of a call: its result, or the tuple of its emissions."""

    call: Call
    seen: Any


class Found(NamedTuple):
    """Edges in any order. The nodes are the constants, a leaf for each outcome, and `nodes`."""

    edges: Indices  # three rows
    nodes: Rows  # (symbol, start, end)
    roots: Ints


class Forests:
    """Makes forests from a table. In packed forests, tied outcomes are one: a `parameter`."""

    def __init__(self, table: Table, emits: bool) -> None:
        self.table, self.emits = table, emits
        self.rules, self._roots = rules_of(table)
        self.inner = LEAVES + table.outcomes
        self.shared: list[Shared] = list(dict.fromkeys(s.shared for s in table.first_outcome))
        self.at = offsets([len(one.probs) for one in self.shared])
        starts = dict(zip(self.shared, self.at.tolist(), strict=False))
        self.parameter = ints(
            [starts[s.shared] + k for s in table.first_outcome for k in range(len(s.outcomes))]
        )
        # The rows that each table of the last search took for a token. It changes no result.
        self._density: Floats = np.zeros(search.NAMES + 1)

    def probs(self) -> Floats:
        """Of each parameter, as the switches are now."""
        return np.concatenate([np.zeros(0), *(one.probs for one in self.shared)])

    def find(self, queries: Sequence[Query], placed: bool = False) -> Found:
        """If `placed`, no node stands for two places, and no leaf for two tied outcomes."""
        leaf = LEAVES + (np.arange(len(self.parameter)) if placed else self.parameter)
        if self.emits:
            return self._searched(self._sequences(queries), leaf, not placed)
        goals = self.table.roots
        return self._unplaced([goals[call].answers.get(seen, -1) for call, seen in queries], leaf)

    def _unplaced(self, symbols: Sequence[int], leaf: Ints) -> Found:
        """The rules themselves as a forest, in which every emission is certain."""
        kind, number, at, left, right, *_ = self.rules
        node = np.append(np.where(kind == SUM, self.inner + np.arange(len(kind)), ONE), ZERO)
        node[:-1][kind == OUTCOME] = leaf[number[kind == OUTCOME]]
        edges = np.stack((node[:-1].repeat(np.diff(at)), node[left], node[right]))
        nodes = np.zeros((len(kind), 3), np.int32)
        nodes[:, 0] = np.arange(len(kind))
        return Found(edges.astype(np.uint32), nodes, node[ints(symbols)])

    def _sequences(self, queries: Sequence[Query]) -> Sequences:
        numbers = {**self.table.tokens, None: MISSING}
        seen = [query.seen for query in queries]
        tokens = map(numbers.get, chain.from_iterable(seen), repeat(len(numbers)))
        goals, lengths = (
            ints([self._roots[query.call] for query in queries]),
            ints([*map(len, seen)]),
        )
        order = np.argsort(-lengths, kind="stable")  # a lack of room then shows at once
        return Sequences(offsets(lengths), np.fromiter(tokens, np.int64), goals, order)

    def _searched(self, sequences: Sequences, leaf: Ints, sharing: bool) -> Found:
        """Search, with more room each time that there is too little."""
        longest, tokens = int(np.diff(sequences.at).max()), len(sequences.token)
        if longest > 8 * _START:  # the start of a long sequence tells what the whole will need
            s = sequences.order[:1]
            start = sequences.token[sequences.at[s[0]] :][:_START]
            self._searched(
                Sequences(ints([0, _START]), start, sequences.goal[s], s * 0), leaf, sharing
            )
        sizes = np.where(np.arange(len(self._density)) < search.NODES, longest, tokens)
        rows = ints(np.minimum(1.2 * self._density * sizes + longest + 1024, MOST_ROWS))
        while True:
            room, roots = (
                self._room(rows, longest, leaf, sharing),
                np.full(len(sequences.goal), ZERO),
            )
            enough, used = search.search(self.rules, sequences, room, roots), room.used
            if enough:
                self._density = room.peak / (sizes + 1)
                found = room.edges[:, : used[search.EDGES]], room.nodes[: used[search.NODES]]
                return Found(*found, roots)
            if (rows[used == rows - 1] >= MOST_ROWS).any():
                raise InputError("the forest is past the limit on memory; use shorter sequences")
            rows = np.minimum(np.maximum(rows, 4 * (used + 1)), MOST_ROWS)

    def _room(self, rows: Ints, longest: int, leaf: Ints, sharing: bool) -> Room:
        calls, waits, answers, nodes, edges, names = rows.tolist()
        return Room(
            np.empty((calls, 5), np.int32),
            np.empty((waits, 5), np.int32),
            np.empty((answers, 5), np.int32),
            np.empty((nodes, 3), np.int32),
            np.empty((3, edges), np.uint32),
            _hash_table(calls + 2 * answers),
            _hash_table((nodes + names + longest) * sharing),
            np.empty(((longest + 1) * sharing, NAMED + 2), np.int32),
            names,
            np.zeros(len(rows), np.int64),
            np.zeros(len(rows), np.int64),
            leaf,
            self.inner,
            sharing,
        )

    def _packed(self, found: Found) -> Packed:
        """Pack, without the nodes that only pass on the value of another."""
        (head, left, right), size = found.edges, self.inner + len(found.nodes)
        idle = (np.bincount(head, minlength=size) == 1)[head] & ((left == ONE) | (right == ONE))
        same = np.arange(size, dtype=np.uint32)
        same[head[idle]] = np.maximum(left[idle], right[idle])
        while not np.array_equal(further := same[same], same):
            same = further
        outcome = np.full(size, INNER)
        outcome[LEAVES : self.inner] = np.arange(self.inner - LEAVES)
        edges = head[~idle], same[left[~idle]], same[right[~idle]]
        return levelled(pack(*edges, outcome, same[found.roots]))

    def forest(self, queries: Sequence[Query], threads: int | None = None) -> Forest:
        """One forest for all the queries, which share most if they are sorted by their ends."""
        return Batches(self._batches(queries, threads), threads)

    def _batches(self, queries: Sequence[Query], threads: int | None) -> Iterable[Packed]:
        """An even number of like size, unless one is enough. The first queries tell the size."""
        ends = offsets([len(query.seen) + 1 if self.emits else 0 for query in queries])
        for tokens in _PROBED:
            probed = min(int(ends.searchsorted(tokens)), len(queries))
            first = self.find(queries[:probed])
            if probed == len(queries):
                return [self._packed(first)]
            if first.edges.shape[1] > _BATCH[0] / 50:
                break
        edges = ends[1:] * (first.edges.shape[1] / ends[probed])
        count = np.ceil(edges[-1] / np.clip(edges[-1] / 8, *_BATCH) / 2) * 2
        count = count if edges[-1] > _BATCH[0] else 1
        cuts = edges.searchsorted(edges[-1] * np.arange(1, count) / count)
        shares = (queries[start:end] for start, end in pairwise(distinct([0, *cuts, len(edges)])))
        return in_order(lambda share: self._packed(self.find(share)), shares, threads)

    def successes(self, cases: Sequence[tuple[Call, int]], threads: int | None) -> Forest:
        """A forest of all the runs that succeed, for each call and, if it asks, length."""
        if self.table.asks_length:
            return self.forest([Query(call, (None,) * length) for call, length in cases], threads)
        roots = [self._roots[call] for call, _ in cases]
        return Batches([self._packed(self._unplaced(roots, LEAVES + self.parameter))], threads)


def _hash_table(entries: int) -> Ints:
    return np.zeros((1 << (5 * entries // 4 + NAMED + 4).bit_length(), 2), np.int64)
