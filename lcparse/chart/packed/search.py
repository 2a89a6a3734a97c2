"""From recognised sentences to their packed forest, by a memoised top-down pass over the chart.

Only nodes on a complete derivation are made. With `c` the context that a rule's weight depends on,

    node[item, c](i, j) = Σ_{item → child}       weight(rule, c) · node[child](i, j)
                        + Σ_{item → left right}  Σ_k node[right](k, j) · node[left](i, k)

A node's value depends on the words that it spans and not on where they stand. So each distinct
short string of words gets a number, its *name*, and sentences share the nodes over such strings.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Indices, Ints, offsets
from lcparse.chart.factored import NONE
from lcparse.chart.formalism import EMISSIONS, EMPTY, NONEMPTY
from lcparse.chart.lattice import CERTAIN, Lattice, span_number
from lcparse.chart.packed.items import Items
from lcparse.chart.packed.recognise import (
    BitChart,
    bit_chart,
    clear_chart,
    recognise,
    spans,
)
from lcparse.chart.progress import reporting
from lcparse.forest.edges import LEAVES, ONE, ZERO
from lcparse.forest.hashing import ABSENT, HashTable, get, hash_table, put
from lcparse.forest.packed import INNER, Packed, pack
from lcparse.forest.workspace import (
    EDGES,
    OutOfRoom,
    Usage,
    add_edge,
    grow_and_retry,
    new_edges,
    overflowed,
    take_row,
)
from lcparse.jit import int64, kernel, part, trailing_zeros

# A node's key has its item and context in the upper 32 bits, and its span's name in the lower 32.
# Upper halves from `MAX_KINDS` on are for the keys of names, and the last is for those of roots.
MAX_KINDS = 2**30  # items times contexts
_ROOT_KIND = 2**31 - 1
_FIRST_UNSHARED_NAME = 2**31  # spans that are not shared are numbered from here, by position

# These three are rules of thumb. They change the size of a forest or of its arrays, and no result.
_MAX_SHARED_SPAN = 32  # words
_FIRST_NODES = 2**21  # the most nodes that the first attempt makes room for
_SPARE_EDGES = 64  # so that a tiny estimate still leaves room for a forest
# The recogniser's budget for a sentence, in steps of a nanosecond or two. It gets about a second,
# and on top of that about the time that it would take to build the largest forest that is allowed.
_BASE_STEPS, _STEPS_PER_EDGE = 1e9, 50

_NODES = EDGES + 1  # the second array that `Workspace.usage` counts


class Workspace(NamedTuple):
    """The forest so far."""

    table: HashTable  # the node for each key
    nodes: Ints  # (item, context, start, end); the item is NONE if there is nothing to expand
    outcome: Ints  # of each node that is a leaf, and otherwise INNER
    edges: Indices
    usage: Usage
    names: Ints  # [start, width - 1]: the name of a span of the present sentence, or 0
    earlier_spans: Ints  # one number: how many spans the sentences before this one have


@kernel
def _intern(work: Workspace, key: int, outcome: int, item: int, c: int, i: int, j: int) -> int:
    """The node with this key. A new one joins the queue of nodes to expand."""
    node = get(work.table, key)
    if node == ABSENT:
        node = put(work.table, key, take_row(work.usage, _NODES))
        row, work.outcome[node] = work.nodes[node], outcome
        row[0], row[1], row[2], row[3] = item, c, i, j
    return node


@part
def _unexpanded(work: Workspace, key: int, outcome: int) -> int:
    """A node with nothing to expand: a leaf, a root, or the name of a span."""
    none = int64(NONE)
    return _intern(work, key, outcome, none, none, none, none)


@part
def _leaf(work: Workspace, outcome: int) -> int:
    return _unexpanded(work, ~outcome, outcome)


@kernel
def _node(
    items: Items, lattice: Lattice, work: Workspace, first: int, item: int, c: int, i: int, j: int
) -> int:
    """`node[item, c](i, j)`, for an item that spans those words.

    If `c` is NONE, the item is a new goal and sets its own context. The sentence starts at position
    `first` of the lattice. Where words have no probabilities of their own, a word's node is `ONE`,
    and a rule suffix that starts with a word shares the node of what follows that word.
    """
    certain = lattice.emission[0] == CERTAIN
    while certain and items.spines <= item < items.words:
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
        return _leaf(work, EMISSIONS + lattice.emission[arc])
    c = items.context[item] if c == NONE else c
    name = work.names[i, j - i - 1] if j - i <= _MAX_SHARED_SPAN else 0
    name = name or _FIRST_UNSHARED_NAME + work.earlier_spans[0] + span_number(i, j)
    key = (item * items.contexts + c) << 32 | name
    return _intern(work, key, int64(INNER), item, c, i, j)


@part
def _ways(items: Items, lattice: Lattice, item: int, position: int, option: int) -> tuple[int, int]:
    """A range of the rules of `item`, by binary search on their first child.

    Option 0 gives those that start with no word. Option `n` gives those that start with the `n`-th
    terminal that the lattice has at this position.
    """
    low, high = items.at[item], items.at[item + 1]
    word = (
        items.words + lattice.terminal[lattice.at[position] + option - 1] if option else items.words
    )
    start, end = low, high
    while start < end:
        middle = (start + end) >> 1
        if items.left[middle] < word:
            start = middle + 1
        else:
            end = middle
    if option == 0:
        return low, start
    while end < high and items.left[end] == word:
        end += 1
    return start, end


@part
def _expand(
    items: Items,
    lattice: Lattice,
    chart: BitChart,
    work: Workspace,
    first: int,
    node: int,
) -> None:
    """Add a node's edges: one for each rule and split point that the chart supports.

    The child that comes later in the sentence is the edge's left one. That fixes the order in which
    a derivation lists its rules, on which the reading of trees relies.
    """
    item, c, i, j = work.nodes[node]
    child_context = c if item < items.spines else int64(NONE)
    for option in range(lattice.at[first + i + 1] - lattice.at[first + i] + 1):
        low, high = _ways(items, lattice, item, first + i, option)
        for way in range(low, high):
            left, right = items.left[way], items.right[way]
            if right == NONE:
                if spans(chart, left, i, j):
                    weight = _leaf(work, items.weight_key[way] + c)
                    child = _node(items, lattice, work, first, left, child_context, i, j)
                    add_edge(work.edges, work.usage, node, weight, child)
                continue
            for block in range(i >> 6, (j >> 6) + 1):
                splits = chart.starts[j, right, block] & -1 << max(i - (block << 6), 0)
                while splits:
                    k = (block << 6) + trailing_zeros(splits)
                    splits &= splits - 1
                    if spans(chart, left, i, k):
                        later = _node(items, lattice, work, first, right, child_context, k, j)
                        earlier = _node(items, lattice, work, first, left, child_context, i, k)
                        add_edge(work.edges, work.usage, node, later, earlier)


@part
def _name_spans(lattice: Lattice, work: Workspace, first: int, length: int, shared: bool) -> None:
    """`name(i, j) = number of the pair (name(i, j − 1), token[j − 1])`, for each short span.

    A sentence with constraints on its spans must not share nodes, so all its names are 0.
    """
    for i in range(length):
        name = int64(0)
        for width in range(min(_MAX_SHARED_SPAN, length - i)):
            if shared:
                key = (MAX_KINDS + name) << 32 | lattice.token[first + i + width]
                name = _unexpanded(work, key, int64(INNER))
            work.names[i, width] = name


@kernel
def _search(
    items: Items,
    lattice: Lattice,
    allowed_at: Ints,
    allowed: Bools,
    chart: BitChart,
    work: Workspace,
    roots: Ints,
    budget: float,
) -> bool:
    """Recognise each sentence, and expand its nodes by the recurrence at the top of this file.

        root = weight(NONEMPTY) · node[start symbol](0, length), or weight(EMPTY) with no words

    The search stops if the workspace overflows. It returns False if a sentence is past the budget.
    """
    for s in range(len(roots)):
        first, length = lattice.starts[s], lattice.starts[s + 1] - lattice.starts[s]
        if length == 0:
            roots[s] = _leaf(work, int64(EMPTY))
            continue
        mask = allowed[allowed_at[s] : allowed_at[s + 1]]
        if not recognise(items, lattice, s, mask, chart, budget):
            return False
        if chart.starts[length, 0, 0] & 1:  # the start symbol spans the whole sentence
            _name_spans(lattice, work, first, length, len(mask) == 0)
            roots[s] = node = _unexpanded(work, _ROOT_KIND << 32 | s, int64(INNER))
            start = _node(items, lattice, work, first, int64(0), int64(NONE), int64(0), length)
            add_edge(work.edges, work.usage, node, _leaf(work, int64(NONEMPTY)), start)
            while node < work.usage[_NODES].used and not overflowed(work.usage):
                if work.nodes[node, 0] != NONE:
                    _expand(items, lattice, chart, work, first, node)
                node += 1
            if overflowed(work.usage):
                break
            work.earlier_spans[0] += span_number(length, length)
        clear_chart(chart, length)
    return True


def search(
    items: Items,
    lattice: Lattice,
    allowed: Sequence[Bools],
    expected_edges: int,
    max_edges: int,
) -> Packed | None:
    """Build the packed forest of a lattice's sentences.

    Parameters
    ----------
    items : Items
        The grammar.
    lattice : Lattice
        The sentences.
    allowed : list of array
        For each sentence, where each symbol may stand, as for `recognise`.
    expected_edges, max_edges : int
        How many edges to make room for at first, and at most.

    Returns
    -------
    Packed or None
        None if the forest has over about `max_edges` edges, or would take as long to build as that.
    """
    longest = int(np.diff(lattice.starts).max())
    masks = offsets([len(mask) for mask in allowed]), np.concatenate(allowed)
    budget = _BASE_STEPS + _STEPS_PER_EDGE * max_edges

    def attempt(usage: Usage) -> tuple[Workspace, Ints] | None:
        nodes = int(usage["capacity"][_NODES])
        work = Workspace(
            table=hash_table(nodes),
            nodes=np.empty((nodes, 4), np.int64),
            outcome=np.empty(nodes, np.int64),
            edges=new_edges(usage),
            usage=usage,
            names=np.zeros((longest, _MAX_SHARED_SPAN), np.int64),
            earlier_spans=np.zeros(1, np.int64),
        )
        usage["used"][_NODES], work.outcome[:LEAVES] = LEAVES, INNER
        roots = np.full(len(lattice.starts) - 1, ZERO)
        with reporting("Search", longest) as column:
            chart = bit_chart(items, longest, column)
            in_time = _search(items, lattice, *masks, chart, work, roots, budget)
        return (work, roots) if in_time else None

    names = _MAX_SHARED_SPAN * len(lattice.token)
    edges, max_edges = expected_edges + _SPARE_EDGES, max_edges + _SPARE_EDGES
    capacities, limits = (edges, min(_FIRST_NODES, edges + names)), (max_edges, max_edges + names)
    try:
        finished = grow_and_retry(attempt, capacities, limits)
    except OutOfRoom:
        return None
    if finished is None:
        return None
    work, roots = finished
    edges, nodes = work.usage["used"]
    head, left, right = work.edges[:, :edges]
    return pack(head, left, right, work.outcome[:nodes], roots)
