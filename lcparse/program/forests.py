"""A program's rules as forests: those of some observations, and that of its runs that succeed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Floats, Indices, Ints, distinct, ints, offsets
from lcparse.errors import InputError
from lcparse.forest.edges import LEAVES, ONE, ZERO
from lcparse.forest.hashing import hash_table
from lcparse.forest.levelled import levelled
from lcparse.forest.packed import INNER, Packed
from lcparse.forest.pruning import pack_without_pass_through
from lcparse.forest.workspace import EDGES, OutOfRoom, Usage, grow_and_retry, new_edges
from lcparse.messages import log
from lcparse.program import search
from lcparse.program.rules import Rules, rules_of
from lcparse.program.runner import Call
from lcparse.program.search import MAX_SHARED_SPAN, MISSING, Rows, Sequences, Workspace
from lcparse.program.switches import Parameters
from lcparse.program.tabling import OUTCOME, SUM, SubgoalTable

MAX_ROWS = 1 << 27  # of any array in the search of one batch
# Measured on 650 symbols under S → S S, whose 46 million edges took 9 s of CPU and 2.9 GB.
_BYTES_PER_EDGE = 65
_NOTABLE_EDGES = 25_000_000  # so that a wait of more than a few seconds is announced
# These are rules of thumb with no recorded tuning. They affect only time and memory.
_PROBE_TOKENS = 200, 1600, 12_800  # ever larger samples of the data, to estimate edges per token
_PREFIX_TOKENS = 1000  # of a long sequence, searched first to size the workspace
_BATCH_EDGES = 1_000_000, 2_000_000  # the least and the most that a batch should have


class Query(NamedTuple):
    """An observation of a call: its result, or the tuple of its emissions."""

    call: Call
    seen: Any


class RawForest(NamedTuple):
    """Edges in any order. The nodes are the constants, a leaf for each outcome, and `nodes`."""

    edges: Indices  # rows of head, left and right
    nodes: Rows  # (symbol, start, end)
    roots: Ints


@dataclass(frozen=True)
class QueryBatch(Sequence[int]):
    """Consecutive queries, from the one numbered `first`, as arrays that a worker can take.

    Unless the `tokens_matter`, each root is the sum over all the runs that give its goal symbol.
    """

    first: int
    sequences: Sequences
    tokens_matter: bool

    def __len__(self) -> int:
        return len(self.sequences.goal)

    def __getitem__(self, index: Any) -> Any:
        return range(self.first, self.first + len(self))[index]


class Searcher:
    """Builds forests from a program's rules. It holds only arrays, and none of the user's code."""

    def __init__(self, rules: Rules, parameter: Ints) -> None:
        self.rules, self.inner = rules, LEAVES + len(parameter)
        self._tied_leaf = LEAVES + parameter
        # The rows for each token that the last search used of each array, to size the next.
        self._density: Floats = np.zeros(search.ANSWERS + 1)

    def build(self, batch: QueryBatch) -> Packed:
        """The forest of a batch, whose keys are indices of parameters."""
        return self._packed(self.find(batch))

    def find(self, batch: QueryBatch, placed: bool = False) -> RawForest:
        """The edges for a batch.

        With `placed`, each node has its own span and each outcome its own leaf, for explanations.
        Otherwise equal spans share a node, and tied outcomes a leaf.
        """
        leaf = np.arange(LEAVES, self.inner) if placed else self._tied_leaf
        if batch.tokens_matter:
            return self._searched(batch.sequences, leaf, not placed)
        return self._rules_as_forest(batch.sequences.goal, leaf)

    def _rules_as_forest(self, symbols: Ints, leaf: Ints) -> RawForest:
        """The rules themselves as a forest, in which every emission is certain."""
        kind, number, at, left, right, *_ = self.rules
        node = np.append(np.where(kind == SUM, self.inner + np.arange(len(kind)), ONE), ZERO)
        node[:-1][kind == OUTCOME] = leaf[number[kind == OUTCOME]]
        edges = np.stack((node[:-1].repeat(np.diff(at)), node[left], node[right]))
        nodes = np.zeros((len(kind), 3), np.int32)
        nodes[:, 0] = np.arange(len(kind))
        return RawForest(edges.astype(np.uint32), nodes, node[symbols])

    def _searched(
        self, sequences: Sequences, leaf: Ints, sharing: bool, length: int = 0
    ) -> RawForest:
        """Search, with a larger workspace each time that it is too small."""
        longest, tokens = int(np.diff(sequences.at).max()), len(sequences.token)
        length = length or longest  # for a message: that of the whole, if this is a prefix
        if longest > 8 * _PREFIX_TOKENS:  # its start tells what a long sequence will need
            s = sequences.order[:1]
            start = sequences.token[sequences.at[s[0]] :][:_PREFIX_TOKENS]
            self._searched(
                Sequences(ints([0, _PREFIX_TOKENS]), start, sequences.goal[s], s * 0),
                leaf,
                sharing,
                length,
            )
        # The forest grows with all the tokens, but the agenda starts anew for each sequence.
        sizes = np.where(np.arange(len(self._density)) < search.CALLS, tokens, longest)

        def attempt(usage: Usage) -> tuple[RawForest, Ints]:
            workspace = self._workspace(usage, longest, leaf, sharing)
            roots = np.full(len(sequences.goal), ZERO)
            search.search(self.rules, sequences, workspace, roots)
            edges, nodes = usage["used"][[EDGES, search.NODES]]
            forest = RawForest(workspace.edges[:, :edges], workspace.nodes[:nodes], roots)
            return forest, workspace.peak

        try:
            capacities = ints(1.2 * self._density * sizes + longest + 1024)
            forest, peak = grow_and_retry(attempt, capacities, MAX_ROWS)
        except OutOfRoom:
            raise InputError(
                f"the forest of a sequence of {length:,} symbols is past the limit of "
                f"{MAX_ROWS:,} edges or subgoals; use shorter sequences"
            ) from None
        self._density = peak / (sizes + 1)
        if (edges := forest.edges.shape[1]) > _NOTABLE_EDGES:
            gigabytes = edges * _BYTES_PER_EDGE / 1e9
            log.warning("Packing a forest of %s edges, in about %.1f GB.", f"{edges:,}", gigabytes)
        return forest

    def _workspace(self, usage: Usage, longest: int, leaf: Ints, sharing: bool) -> Workspace:
        _, nodes, names, calls, consumers, answers = usage["capacity"].tolist()
        return Workspace(
            calls=np.empty((calls, 5), np.int32),
            consumers=np.empty((consumers, 5), np.int32),
            answers=np.empty((answers, 5), np.int32),
            nodes=np.empty((nodes, 3), np.int32),
            edges=new_edges(usage),
            local=hash_table(calls + 2 * answers),
            shared=hash_table((nodes + names) * sharing),
            names=np.empty(((longest + 1) * sharing, MAX_SHARED_SPAN + 2), np.int32),
            usage=usage,
            peak=np.zeros(len(usage), np.int64),
            leaf=leaf,
            inner=self.inner,
            sharing=sharing,
        )

    def _packed(self, raw: RawForest) -> Packed:
        outcome = np.full(self.inner + len(raw.nodes), INNER)
        outcome[LEAVES : self.inner] = np.arange(self.inner - LEAVES)
        head, left, right = raw.edges
        return levelled(pack_without_pass_through(head, left, right, outcome, raw.roots))


class ForestBuilder:
    """Makes forests from the rules of a table of subgoals.

    Switches that are tied form one of `groups`, whose probabilities are laid end to end from `at`.
    `parameter` gives each outcome's index there. The leaves of a packed forest are those indices.
    """

    def __init__(self, table: SubgoalTable, emits: bool) -> None:
        self.table, self.emits = table, emits
        self.rules, self._roots = rules_of(table)
        self.inner = LEAVES + table.outcomes
        self.groups: list[Parameters] = list(
            dict.fromkeys(s.parameters for s in table.first_outcome)
        )
        self.at = offsets([len(group.probs) for group in self.groups])
        starts = dict(zip(self.groups, self.at.tolist(), strict=False))
        self.parameter = ints(
            [starts[s.parameters] + k for s in table.first_outcome for k in range(len(s.outcomes))]
        )
        self.searcher = Searcher(self.rules, self.parameter)

    def probs(self) -> Floats:
        """The probabilities of all the groups, as the switches have them now."""
        return np.concatenate([np.zeros(0), *(group.probs for group in self.groups)])

    def find(self, queries: Sequence[Query], placed: bool = False) -> RawForest:
        """The edges for some queries, as in `Searcher.find`."""
        return self.searcher.find(self._batch(queries, 0), placed)

    def _batch(self, queries: Sequence[Query], first: int) -> QueryBatch:
        """The queries as numbers. A symbol that is never emitted gets an unused one."""
        if not self.emits:
            goals = self.table.roots
            return _of_goals([goals[call].answers.get(seen, -1) for call, seen in queries], first)
        numbers = {**self.table.tokens, None: MISSING}
        seen = [query.seen for query in queries]
        tokens = map(numbers.get, chain.from_iterable(seen), repeat(len(numbers)))
        symbols = ints([self._roots[query.call] for query in queries])
        lengths = ints([*map(len, seen)])
        order = np.argsort(-lengths, kind="stable")  # a lack of room then shows at once
        sequences = Sequences(offsets(lengths), np.fromiter(tokens, np.int64), symbols, order)
        return QueryBatch(first, sequences, True)

    def batches(self, queries: Sequence[Query], first: int = 0) -> list[QueryBatch]:
        """Split queries, numbered from `first`, into batches whose forests are of like size."""
        bounds = pairwise(distinct([0, *self._cuts(queries), len(queries)]).tolist())
        return [self._batch(queries[start:end], first + start) for start, end in bounds]

    def _cuts(self, queries: Sequence[Query]) -> Ints:
        """Where to split, into one batch or an even number, by a search of the first few tokens."""
        ends = offsets([len(query.seen) + 1 if self.emits else 0 for query in queries])
        for tokens in _PROBE_TOKENS:
            if (probed := int(ends.searchsorted(tokens))) >= len(queries):
                return ints([])
            if (probed_edges := self.find(queries[:probed]).edges.shape[1]) > _BATCH_EDGES[0] / 50:
                break
        edges = ends[1:] * (probed_edges / ends[probed])
        count = np.ceil(edges[-1] / np.clip(edges[-1] / 8, *_BATCH_EDGES) / 2) * 2
        count = count if edges[-1] > _BATCH_EDGES[0] else 1
        return ints(edges.searchsorted(edges[-1] * np.arange(1, count) / count))

    def successes(self, cases: Sequence[tuple[Call, int]]) -> list[QueryBatch]:
        """Batches for all the runs that succeed, for each call and, if it asks, length."""
        if self.table.asks_length:
            return self.batches([Query(call, (None,) * length) for call, length in cases])
        return [_of_goals([self._roots[call] for call, _ in cases], 0)]


def _of_goals(symbols: Sequence[int], first: int) -> QueryBatch:
    nothing = ints([])
    return QueryBatch(first, Sequences(nothing, nothing, ints(symbols), nothing), False)
