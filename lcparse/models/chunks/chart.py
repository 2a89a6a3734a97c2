"""The chart of a chunk model: bottom-up CKY for chunks, and a forward pass that strings them.

An item β[A](i, j) is made only if `A` yields the words from `i` to `j`, so the chart is linear in
the length of a sequence as long as chunks are bounded. The items, and the η that join them, are
the nodes of a forest. Graphical EM on that forest is the αβη algorithm.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Indices, Ints, group, ints, offsets
from lcparse.errors import InputError
from lcparse.forest.edges import LEAVES, ONE, ZERO
from lcparse.forest.hashing import ABSENT, HashTable, clear, get, hash_table, put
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
from lcparse.jit import int64, kernel, part
from lcparse.models.chunks.structure import Structure

MAX_EDGES = 1 << 27  # in one chart, which then takes 1.5 GiB for them

# The columns of `items`. ENTRY is the node for the words before the item and the draw of its
# symbol as a generator, or ZERO if it cannot be a chunk there.
SYMBOL, START, NODE, ENTRY = range(4)
_ITEMS, _LEFT_ITEMS, _ETAS, _NODES = range(EDGES + 1, EDGES + 5)  # what a `Usage` counts


class ChartTooLargeError(InputError):
    """A chart would have more edges than it may."""


class _RulesByChild(NamedTuple):
    """Symbol `x` is a child in the `rows` from `starts[x]` up to `starts[x + 1]`."""

    starts: Ints
    rows: Ints


class _RuleIndex(NamedTuple):
    """A structure, indexed from children to parents. Outcome `o` is the leaf `LEAVES + o`.

    An abstraction whose members are all atomics is a *word class*. Its β over a word is just the
    leaf of that member. So a super-structure looks the leaf up when it has its other child, and
    the class needs no item at each word. Motifs have very many such classes.
    """

    superstructure_of: HashTable  # by (left child, right child)
    member_leaf: HashTable  # by (abstraction, member)
    link_leaf: HashTable  # by (generator, the next), where `boundary` stands for both ends
    boundary: int
    is_left_child: Bools  # of a super-structure with no word class as a child
    is_right_child: Bools
    abstractions_of: _RulesByChild  # rows of (abstraction, leaf), by member
    after_word_class: _RulesByChild  # rows of (super-structure, word class), by right child
    before_word_class: _RulesByChild  # rows of (super-structure, word class), by left child
    generator_leaf: Ints  # π(g), or ZERO for a symbol that is no generator
    backoff_leaf: Ints  # backoff(g), or ONE for a symbol with no links; `boundary` has the last
    end_leaf: int
    continue_leaf: int


class ChunkChart(NamedTuple):
    """The chart of several sequences, which lie end to end.

    A sequence of `n` words has `n + 1` positions of its own. The rows of `items`, `left_items` and
    `etas` that end at position `j` run from `offsets[j]` up to `offsets[j + 1]` of their offsets.
    """

    edges: Indices  # three rows (head, left child, right child), in no order
    items: Indices  # a row for each β
    item_offsets: Ints
    left_items: Indices  # the items that can be the left child of a super-structure
    left_offsets: Ints
    etas: Indices  # (g, node) for each η[g](0, j) whose generator `g` has links
    eta_offsets: Ints
    ready: Ints  # by position: the node from which a generator is drawn from the mixture
    roots: Ints  # by sequence
    usage: Usage

    def item_ends(self) -> Ints:
        """The position at which each item ends."""
        return np.repeat(np.arange(len(self.item_offsets) - 1), np.diff(self.item_offsets))

    def forest(self, num_outcomes: int, roots: Ints | None = None) -> Packed:
        """The packed forest of the sequences, or of other `roots`."""
        outcomes = np.full(self.usage["used"][_NODES], INNER)
        outcomes[LEAVES : LEAVES + num_outcomes] = np.arange(num_outcomes)
        head, left, right = self.edges
        return pack(head, left, right, outcomes, self.roots if roots is None else roots)


@part
def _key(first: int, second: int) -> int:
    return int64(first) << 32 | int64(second)


@kernel
def _fill(table: HashTable, pairs: Ints, first_value: int) -> None:
    """`table[pairs[r]] = first_value + r`."""
    for row in range(len(pairs)):
        put(table, _key(pairs[row, 0], pairs[row, 1]), first_value + row)


def _numbered(pairs: Ints, first_value: int) -> HashTable:
    table = hash_table(len(pairs), expected=4 * len(pairs))  # sparse, since most look-ups miss
    _fill(table, ints(pairs), first_value)
    return table


@lru_cache(maxsize=2)  # all the batches of a corpus have one structure
def _index(structure: Structure, all_items: bool) -> _RuleIndex:
    size, layout = structure.num_symbols, structure.layout
    (left, right), (abstraction, member) = structure.superstructures.T, structure.members.T
    generator_leaf, backoff_leaf = np.full(size, ZERO), np.full(size + 1, ONE)
    generator_leaf[structure.generators] = LEAVES + np.arange(layout.members)
    backoff_leaf[structure.link_sources] = LEAVES + np.arange(layout.backoffs, layout.end)

    is_word_class = (np.arange(size) >= structure.first_abstraction) & (not all_items)
    is_word_class[abstraction[member >= structure.first_superstructure]] = False
    class_on_right = is_word_class[right]
    class_on_left = is_word_class[left] & ~class_on_right
    no_class = ~class_on_right & ~class_on_left
    # A word class still needs items as a generator, as a member, or before another word class.
    needs_items = ~is_word_class | (generator_leaf != ZERO)
    needs_items[left[class_on_right]] = needs_items[member] = True

    def by_child(children: Ints, kept: Bools, *columns: Ints) -> _RulesByChild:
        starts, order = group(children[kept], size)
        return _RulesByChild(starts, np.column_stack(columns)[kept][order])

    superstructure = np.arange(structure.first_superstructure, structure.first_abstraction)
    member_leaves = LEAVES + np.arange(layout.members, layout.links)
    return _RuleIndex(
        superstructure_of=_numbered(structure.superstructures, structure.first_superstructure),
        member_leaf=_numbered(structure.members, LEAVES + layout.members),
        link_leaf=_numbered(structure.links % (size + 1), LEAVES + layout.links),
        boundary=size,
        is_left_child=np.bincount(left[no_class], minlength=size) > 0,
        is_right_child=np.bincount(right[no_class], minlength=size) > 0,
        abstractions_of=by_child(member, needs_items[abstraction], abstraction, member_leaves),
        after_word_class=by_child(right, class_on_left, superstructure, left),
        before_word_class=by_child(left, class_on_right, superstructure, right),
        generator_leaf=generator_leaf,
        backoff_leaf=backoff_leaf,
        end_leaf=LEAVES + layout.end,
        continue_leaf=LEAVES + layout.end + 1,
    )


@part
def _add(chart: ChunkChart, head: int, left: int, right: int) -> int:
    """Add `left · right` to `head`, or to a new node if `head` is ZERO. Return that node."""
    if head == ZERO:
        head = take_row(chart.usage, _NODES)
    add_edge(chart.edges, chart.usage, head, left, right)
    return head


@part
def _new_item(chart: ChunkChart, symbol: int, start: int, node: int) -> int:
    item = chart.items[take_row(chart.usage, _ITEMS)]
    item[SYMBOL], item[START], item[NODE], item[ENTRY] = symbol, start, node, ZERO
    return node


@part
def _beta(chart: ChunkChart, column: HashTable, symbol: int, start: int) -> int:
    """The node β[symbol](start, j), made if need be. `column` has the items that end at `j`."""
    node = get(column, _key(symbol, start))
    if node == ABSENT:
        node = put(column, _key(symbol, start), take_row(chart.usage, _NODES))
        _new_item(chart, symbol, start, node)
    return node


@part
def _eta(chart: ChunkChart, eta_rows: Ints, generator: int, end: int) -> int:
    """The node η[generator](0, end), made if need be. `eta_rows` has each generator's latest."""
    if eta_rows[generator] < chart.eta_offsets[end]:
        eta_rows[generator] = row = take_row(chart.usage, _ETAS)
        chart.etas[row, 0], chart.etas[row, 1] = generator, take_row(chart.usage, _NODES)
    return int64(chart.etas[eta_rows[generator], 1])


@part
def _add_links(rules: _RuleIndex, chart: ChunkChart, head: int, position: int, target: int) -> int:
    """Add `Σ_f η[f](0, position) · link(f, target)` to `head`."""
    for row in range(chart.eta_offsets[position], chart.eta_offsets[position + 1]):
        leaf = get(rules.link_leaf, _key(chart.etas[row, 0], target))
        if leaf != ABSENT:
            head = _add(chart, head, int64(chart.etas[row, 1]), leaf)
    return head


@part
def _scan(rules: _RuleIndex, chart: ChunkChart, column: HashTable, word: int, j: int) -> None:
    """Read the word before position `j`. For its atomic `a` and each word class `C`:

    β[a](j−1, j) = 1          β[B C](i, j) += β[B](i, j−1) · p(C → a)
    """
    _new_item(chart, word, j - 1, int64(ONE))
    parents = rules.before_word_class
    for item in range(chart.item_offsets[j - 1], chart.item_offsets[j]):
        symbol, i = int64(chart.items[item, SYMBOL]), int64(chart.items[item, START])
        for row in range(parents.starts[symbol], parents.starts[symbol + 1]):
            leaf = get(rules.member_leaf, _key(parents.rows[row, 1], word))
            if leaf != ABSENT:
                head = _beta(chart, column, parents.rows[row, 0], i)
                _add(chart, head, int64(chart.items[item, NODE]), leaf)


@part
def _complete(
    rules: _RuleIndex, chart: ChunkChart, column: HashTable, item: int, before: int
) -> None:
    """Use an item β[C](k, j) as a last child. `before` is the word before `k`, or ABSENT.

    β[A](k, j)     += p(A → C) · β[C](k, j)             for an abstraction A
    β[B C](k−1, j) += p(B → before) · β[C](k, j)        for a word class B
    β[B C](i, j)   += β[B](i, k) · β[C](k, j)           for any other B
    """
    symbol, k = int64(chart.items[item, SYMBOL]), int64(chart.items[item, START])
    inside = int64(chart.items[item, NODE])
    parents = rules.abstractions_of
    for row in range(parents.starts[symbol], parents.starts[symbol + 1]):
        head = _beta(chart, column, parents.rows[row, 0], k)
        _add(chart, head, parents.rows[row, 1], inside)
    if before != ABSENT:
        parents = rules.after_word_class
        for row in range(parents.starts[symbol], parents.starts[symbol + 1]):
            leaf = get(rules.member_leaf, _key(parents.rows[row, 1], before))
            if leaf != ABSENT:
                _add(chart, _beta(chart, column, parents.rows[row, 0], k - 1), leaf, inside)
    if rules.is_left_child[symbol]:
        chart.left_items[take_row(chart.usage, _LEFT_ITEMS)] = item
    if rules.is_right_child[symbol]:
        for left in chart.left_items[chart.left_offsets[k] : chart.left_offsets[k + 1]]:
            parent = get(rules.superstructure_of, _key(chart.items[left, SYMBOL], symbol))
            if parent != ABSENT:
                head = _beta(chart, column, parent, int64(chart.items[left, START]))
                _add(chart, head, int64(chart.items[left, NODE]), inside)


@kernel
def _build(
    rules: _RuleIndex,
    words: Ints,
    starts: Ints,
    chart: ChunkChart,
    column: HashTable,
    eta_rows: Ints,
) -> None:
    """Fill the chart of each sequence from left to right. Sequence `s` begins at `starts[s]`.

    `_scan` and `_complete` find β[A](i, j), the probability that `A` yields the span. Then
    η[g](0, j) is that of the first `j` words as a run of chunks, the last of them from `g`:

        entry[g](k)   = ready(k) · π(g) + Σ_f η[f](0, k) · link(f, g)
        η[g](0, j)    = Σ_k entry[g](k) · β[g](k, j)
        unlinked(j)   = Σ_g η[g](0, j) · backoff(g)
        ready(j)      = unlinked(j) · (1 − end)
        P(sequence)   = unlinked(n) · end + Σ_g η[g](0, n) · link(g, boundary)

    At the start, η[boundary](0, 0) = 1 and ready(0) = backoff(boundary). A generator with no links
    has backoff 1 and needs no η of its own, so its terms go straight into `unlinked`.
    """
    usage = chart.usage
    for s in range(len(starts) - 1):
        # The word before position `j` is words[j − s − 1].
        first, last, unlinked = starts[s] + s, starts[s + 1] + s, int64(ZERO)
        for j in range(first, last + 1):
            unlinked = int64(ZERO)
            clear(column)
            if j == first:
                chart.ready[j] = rules.backoff_leaf[rules.boundary]
                if chart.ready[j] != ONE:
                    row = take_row(usage, _ETAS)
                    chart.etas[row, 0], chart.etas[row, 1] = rules.boundary, ONE
            else:
                _scan(rules, chart, column, words[j - s - 1], j)
            item = chart.item_offsets[j]
            while item < usage[_ITEMS].used:  # completing an item may add more
                g, k = int64(chart.items[item, SYMBOL]), int64(chart.items[item, START])
                _complete(rules, chart, column, item, words[k - s - 1] if k > first else ABSENT)
                if rules.generator_leaf[g] != ZERO and chart.ready[k] != ZERO:
                    entry = _add(chart, int64(ZERO), chart.ready[k], rules.generator_leaf[g])
                    chart.items[item, ENTRY] = _add_links(rules, chart, entry, k, g)
                    inside = int64(chart.items[item, NODE])
                    if rules.backoff_leaf[g] == ONE:
                        unlinked = _add(chart, unlinked, entry, inside)
                    else:
                        _add(chart, _eta(chart, eta_rows, g, j), entry, inside)
                item += 1
                if overflowed(usage):
                    return
            chart.item_offsets[j + 1] = usage[_ITEMS].used
            chart.left_offsets[j + 1] = usage[_LEFT_ITEMS].used
            chart.eta_offsets[j + 1] = usage[_ETAS].used
            if j > first:
                for row in range(chart.eta_offsets[j], chart.eta_offsets[j + 1]):
                    backoff = rules.backoff_leaf[chart.etas[row, 0]]
                    unlinked = _add(chart, unlinked, int64(chart.etas[row, 1]), backoff)
                if unlinked != ZERO:
                    chart.ready[j] = _add(chart, int64(ZERO), unlinked, rules.continue_leaf)
        if unlinked != ZERO:
            root = _add(chart, int64(ZERO), unlinked, rules.end_leaf)
            chart.roots[s] = _add_links(rules, chart, root, last, rules.boundary)


def build_chart(
    structure: Structure,
    atomics: Ints,
    lengths: Ints,
    *,
    all_items: bool = False,
    max_edges: int = MAX_EDGES,
) -> ChunkChart:
    """The chart of some sequences, whose `atomics` lie end to end and which have these `lengths`.

    With `all_items`, word classes get items like any other symbol. A chart that needs more than
    `max_edges` raises `ChartTooLargeError`.
    """
    rules, num_positions = _index(structure, all_items), len(atomics) + len(lengths)

    def capacities(edges: int) -> list[int]:
        items = edges // 2 + 2 * num_positions
        return [edges, items, items, items + num_positions, 1 << 31]

    def search(usage: Usage) -> ChunkChart:
        capacity = usage["capacity"].tolist()
        usage["used"][_NODES] = LEAVES + structure.layout.size
        item_offsets, left_offsets, eta_offsets, ready = np.zeros((4, num_positions + 1), np.int64)
        chart = ChunkChart(
            edges=new_edges(usage),
            items=np.empty((capacity[_ITEMS], 4), np.uint32),
            item_offsets=item_offsets,
            left_items=np.empty(capacity[_LEFT_ITEMS], np.uint32),
            left_offsets=left_offsets,
            etas=np.empty((capacity[_ETAS], 2), np.uint32),
            eta_offsets=eta_offsets,
            ready=ready,
            roots=np.zeros(len(lengths), np.int64),
            usage=usage,
        )
        # At most one item for each symbol and start ends at a position, and usually far fewer do.
        # A table with few buckets stays in the cache.
        column_size = min(capacity[_ITEMS], structure.num_symbols * int(lengths.max(initial=0)))
        column = hash_table(column_size, expected=max(2048, capacity[_ITEMS] // 1024))
        eta_rows = np.full(structure.num_symbols, ABSENT)
        _build(rules, ints(atomics), offsets(lengths), chart, column, eta_rows)
        used = usage["used"]
        return chart._replace(
            edges=chart.edges[:, : used[EDGES]], items=chart.items[: used[_ITEMS]]
        )

    # Memory that is never touched costs nothing, so the first attempt is generous.
    expected_edges = min(512 * num_positions + 1024, 16 * num_positions + (1 << 23))
    try:
        return grow_and_retry(search, capacities(expected_edges), capacities(max_edges))
    except OutOfRoom:
        raise ChartTooLargeError(
            f"the chart is past the limit of {max_edges:,} edges; "
            "split long sequences, or use generators that are not recursive"
        ) from None
