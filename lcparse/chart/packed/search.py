"""The tabled search: from each recognised sentence, top-down, the edges of its packed forest.

Only nodes on a complete derivation are made. A node's value depends on the words that it spans
and not on where they stand, so short spans are tabled by their words and sentences share them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Indices, Ints, offsets
from lcparse.chart.factored import NONE
from lcparse.chart.formalism import EMISSIONS, EMPTY, NONEMPTY
from lcparse.chart.lattice import CERTAIN, Lattice
from lcparse.chart.packed.items import Items
from lcparse.chart.packed.recognise import Found, forget, recognise, room, span_number, spans
from lcparse.chart.progress import reporting
from lcparse.forest.edges import LEAVES, ONE, ZERO
from lcparse.forest.packed import INNER, Packed, pack
from lcparse.jit import int64, kernel, part, trailing_zeros

MAX_KINDS = 2**30  # of items times contexts: a key holds one beside a span's name
_SHARED = 32  # the widest span that is tabled by its words
_NODES, _EDGES, _SPANS = 0, 1, 2
_DONE, _FULL, _TOO_SLOW = range(3)
_STEPS, _STEPS_AN_EDGE = 1e9, 50  # to recognise a sentence; a step takes a nanosecond or two


class Table(NamedTuple):
    """The nodes and edges so far. The last row of each takes what there is no room for."""

    slots: Ints  # a hash table of (key, node)
    nodes: Ints  # (item, context, start, end); the item is NONE if there is nothing to expand
    outcome: Ints
    edges: Indices  # three rows
    names: Ints  # [start, width - 1]: the name of a span of the present sentence, or 0
    used: Ints


@kernel
def _intern(table: Table, key: int, outcome: int, item: int, c: int, i: int, j: int) -> int:
    slots, mask = table.slots, len(table.slots) - 1
    slot = (key * -7046029254386353131 >> 32 ^ key >> 32) & mask
    while slots[slot, 0]:
        if slots[slot, 0] == key:
            return int(slots[slot, 1])
        slot = (slot + 1) & mask
    node = table.used[_NODES]
    if node < len(table.nodes) - 1:
        table.used[_NODES] += 1
        slots[slot, 0], slots[slot, 1], table.outcome[node] = key, node, outcome
        row = table.nodes[node]
        row[0], row[1], row[2], row[3] = item, c, i, j
    return int(node)


@part
def _plain(table: Table, key: int, outcome: int) -> int:
    """A node with nothing to expand."""
    none = int64(NONE)
    return _intern(table, key, outcome, none, none, none, none)


@part
def _leaf(table: Table, weight: int) -> int:
    return _plain(table, ~weight, weight)


@part
def _edge(table: Table, head: int, left: int, right: int) -> None:
    edges, e = table.edges, table.used[_EDGES]
    edges[0, e], edges[1, e], edges[2, e] = head, left, right
    table.used[_EDGES] = min(e + 1, edges.shape[1] - 1)


@kernel
def _node(
    items: Items, lattice: Lattice, table: Table, first: int, item: int, c: int, i: int, j: int
) -> int:
    """The node of a recognised item, in context `c`, or as a goal if that is NONE."""
    certain = lattice.emission[0] == CERTAIN
    while certain and items.spines <= item < items.words:  # a word adds nothing to a rest
        way = items.at[item]
        if items.right[way] == NONE or items.left[way] < items.words:
            break
        item, i = items.right[way], i + 1
    if item >= items.words:
        if certain:
            return ONE
        arc = lattice.at[first + i]
        while lattice.terminal[arc] != item - items.words:
            arc += 1
        return _leaf(table, EMISSIONS + lattice.emission[arc])
    c = items.context[item] if c == NONE else c
    name = table.names[i, j - i - 1] if j - i <= _SHARED else 0
    name = name or 2**31 + table.used[_SPANS] + span_number(i, j)
    key = (item * items.contexts + c) << 32 | name
    return _intern(table, key, int64(INNER), item, c, i, j)


@part
def _ways(items: Items, lattice: Lattice, item: int, position: int, turn: int) -> tuple[int, int]:
    """At turn 0, the ways of `item` that start with no word; then those of each arc in turn."""
    low, high = items.at[item], items.at[item + 1]
    word = items.words + lattice.terminal[lattice.at[position] + turn - 1] if turn else items.words
    start, end = low, high
    while start < end:
        middle = (start + end) >> 1
        if items.left[middle] < word:
            start = middle + 1
        else:
            end = middle
    if turn == 0:
        return low, start
    while end < high and items.left[end] == word:
        end += 1
    return start, end


@part
def _expand(
    items: Items, lattice: Lattice, found: Found, table: Table, first: int, rules: int, node: int
) -> None:
    """Add a node's edges, each with what comes later in the sentence on the left."""
    item, c, i, j = table.nodes[node]
    below = c if item < items.spines else int64(NONE)
    for turn in range(lattice.at[first + i + 1] - lattice.at[first + i] + 1):
        low, high = _ways(items, lattice, item, first + i, turn)
        for way in range(low, high):
            left, right = items.left[way], items.right[way]
            if right == NONE:
                if spans(found, left, i, j):
                    weight = _leaf(table, rules + items.rule[way] * items.contexts + c)
                    child = _node(items, lattice, table, first, left, below, i, j)
                    _edge(table, node, weight, child)
                continue
            for block in range(i >> 6, (j >> 6) + 1):
                splits = found.starts[j, right, block] & -1 << max(i - (block << 6), 0)
                while splits:
                    k = (block << 6) + trailing_zeros(splits)
                    splits &= splits - 1
                    if spans(found, left, i, k):
                        later = _node(items, lattice, table, first, right, below, k, j)
                        earlier = _node(items, lattice, table, first, left, below, i, k)
                        _edge(table, node, later, earlier)


@part
def _name_spans(lattice: Lattice, table: Table, first: int, length: int, shared: bool) -> None:
    """Name each short span by its words: by the span one shorter, and the last token."""
    for i in range(length):
        name = int64(0)
        for width in range(min(_SHARED, length - i)):
            if shared:
                key = (MAX_KINDS + name) << 32 | lattice.token[first + i + width]
                name = _plain(table, key, int64(INNER))
            table.names[i, width] = name


@kernel
def _search(
    items: Items,
    lattice: Lattice,
    allowed_at: Ints,
    allowed: Bools,
    found: Found,
    table: Table,
    rules: int,
    roots: Ints,
    budget: float,
) -> int:
    """Fill `table` and `roots`. The result is `_DONE`, `_FULL` or `_TOO_SLOW`."""
    for s in range(len(roots)):
        first, length = lattice.starts[s], lattice.starts[s + 1] - lattice.starts[s]
        if length == 0:
            roots[s] = _leaf(table, int64(EMPTY))
            continue
        own = allowed[allowed_at[s] : allowed_at[s + 1]]
        if not recognise(items, lattice, s, own, found, budget):
            return _TOO_SLOW
        if found.starts[length, 0, 0] & 1:
            _name_spans(lattice, table, first, length, len(own) == 0)
            roots[s] = node = _plain(table, (2**31 - 1) << 32 | s, int64(INNER))
            start = _node(items, lattice, table, first, int64(0), int64(NONE), int64(0), length)
            _edge(table, node, _leaf(table, int64(NONEMPTY)), start)
            while node < table.used[_NODES]:
                if table.nodes[node, 0] != NONE:
                    _expand(items, lattice, found, table, first, rules, node)
                node += 1
                full = table.used[_EDGES] == table.edges.shape[1] - 1
                if full or table.used[_NODES] == len(table.nodes) - 1:
                    return _FULL
            table.used[_SPANS] += span_number(length, length)
        forget(found, length)
    return _DONE if table.used[_NODES] < len(table.nodes) - 1 else _FULL


def search(
    items: Items,
    lattice: Lattice,
    allowed: Sequence[Bools],
    rules: int,
    guess: int,
    most: int,
) -> Packed | None:
    """The forest of a lattice's sentences, or None if it has more than about `most` edges,
    or would take as long to find as those.

    `allowed` is as for `recognise`, for each sentence. The weights of rules have the keys from
    `rules` on. `guess` is the number of edges to make room for at first.
    """
    longest = int(np.diff(lattice.starts).max())
    limits = offsets([len(mask) for mask in allowed]), np.concatenate(allowed)
    edges, nodes = min(guess, most) + 64, 2**21
    while True:
        nodes = min(nodes, edges + _SHARED * len(lattice.token))
        table = Table(
            np.zeros((1 << (3 * nodes // 2).bit_length(), 2), np.int64),
            np.empty((nodes, 4), np.int64),
            np.empty(nodes, np.int64),
            np.empty((3, edges), np.uint32),
            np.zeros((longest, _SHARED), np.int64),
            np.array([LEAVES, 0, 0]),
        )
        table.outcome[:LEAVES] = INNER
        roots = np.full(len(lattice.starts) - 1, ZERO)
        with reporting("Search", longest) as column:
            found, budget = room(items, longest, column), _STEPS + _STEPS_AN_EDGE * most
            status = _search(items, lattice, *limits, found, table, rules, roots, budget)
        if status == _DONE:
            head, left, right = table.edges[:, : table.used[_EDGES]]
            return pack(head, left, right, table.outcome[: table.used[_NODES]], roots)
        if status == _TOO_SLOW or edges > most:
            return None
        edges = min(4 * edges, most + 64)
        nodes *= 4 if table.used[_NODES] == nodes - 1 else 1
