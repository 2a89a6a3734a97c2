"""The CKY chunker. It makes only the items that the words support, so short chunks cost little."""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Indices, Ints, group, ints, offsets
from lcparse.errors import InputError
from lcparse.forest.edges import LEAVES, ONE, ZERO
from lcparse.jit import int64, kernel, part
from lcparse.models.chunks.structure import Structure

MAX_EDGES = 1 << 27  # in one chart
_EMPTY = -1


class TooLargeError(InputError):
    """A chart would have more edges than it may."""


class Table(NamedTuple):
    """A hash table from pairs of symbols to their rows."""

    pairs: Ints
    slots: Ints


class Lists(NamedTuple):
    """Symbol `x` has the rows from `at[x]` up to `at[x + 1]`."""

    at: Ints
    rows: Ints


class Rules(NamedTuple):
    """A structure, indexed from the bottom up. A leaf is `LEAVES` plus its outcome.

    An abstraction of atomics alone is *flat*. Its β is a leaf, so a super-structure looks it up
    beside its other child, and no item is made for it at each word.
    """

    pairs: Table
    members: Table
    links: Table  # where the edge of the sequence is the symbol after the last
    first_pair: int
    is_left: Bools
    is_right: Bools
    above: Lists  # (abstraction, leaf) for each member
    flat_left: Lists  # (super-structure, its flat left child) for each right child
    flat_right: Lists  # (super-structure, its flat right child) for each left child
    draw: Ints  # the leaf π(g), or ZERO for what is no generator
    afresh: Ints  # the leaf, or ONE for a symbol with no links; the start's is last
    first_member: int
    first_link: int
    end: int


class Chart(NamedTuple):
    """Edges in no order, and the items β, by their end. Positions run on through the sequences.

    Sequence `s` with words `at[s]` to `at[s + 1]` has the positions `at[s] + s` to `at[s + 1] + s`.
    """

    edges: Indices  # three rows: head, left, right
    items: Indices  # a row for each: symbol, start, node, and the node that draws it, or ZERO
    item_at: Ints  # by position
    lefts: Indices  # the items that can be left children
    left_at: Ints
    lasts: Indices  # a row for each η(0,j) that ends in a generator with links: generator, node
    last_at: Ints
    hubs: Ints  # by position: the node from which the next generator is drawn afresh
    roots: Ints
    used: Ints  # how many nodes, edges, items, lefts and lasts there are

    def ends(self) -> Ints:
        """The position at which each item ends."""
        return np.repeat(np.arange(len(self.item_at) - 1), np.diff(self.item_at))


_NODES, _EDGES, _ITEMS, _LEFTS, _LASTS = range(5)


@part
def _hash(a: int, b: int, slots: Ints) -> int:
    return ((a * 0x9E3779B1 + b * 0x85EBCA6B) >> 9) & (len(slots) - 1)


@part
def _slot(table: Table, a: int, b: int) -> int:
    slot = _hash(a, b, table.slots)
    while table.slots[slot] != _EMPTY:
        row = table.slots[slot]
        if table.pairs[row, 0] == a and table.pairs[row, 1] == b:
            break
        slot = (slot + 1) & (len(table.slots) - 1)
    return slot


@kernel
def _fill(table: Table) -> None:
    for row in range(len(table.pairs)):
        table.slots[_slot(table, table.pairs[row, 0], table.pairs[row, 1])] = row


def _slots(keys: int) -> Ints:
    return np.full(4 << keys.bit_length(), _EMPTY)


def _table(pairs: Ints) -> Table:
    table = Table(ints(pairs), _slots(len(pairs)))
    _fill(table)
    return table


def _lists(symbols: Ints, size: int, kept: Bools, *columns: Ints) -> Lists:
    at, order = group(symbols[kept], size)
    return Lists(at, np.column_stack(columns)[kept][order])


def index(structure: Structure, every_item: bool = False) -> Rules:
    """With `every_item`, flat abstractions get items as other symbols do."""
    size, layout = structure.size, structure.layout
    (left, right), (owner, member) = structure.pairs.T, structure.members.T
    draw, afresh = np.full(size, ZERO), np.full(size + 1, ONE)
    draw[structure.generators] = LEAVES + np.arange(layout.members)
    afresh[structure.linked] = LEAVES + np.arange(layout.afresh, layout.end)
    flat = (np.arange(size) >= structure.first_class) & (not every_item)
    flat[owner[member >= structure.first_pair]] = False
    by_right, by_left = flat[right], flat[left] & ~flat[right]
    plain = ~by_right & ~by_left
    is_left, is_right = (np.bincount(side[plain], minlength=size) > 0 for side in (left, right))
    made = ~flat | (draw != ZERO)
    made[left[by_right]] = made[member] = True
    pairs = np.arange(structure.first_pair, structure.first_class)
    leaves = LEAVES + np.arange(layout.members, layout.links)
    return Rules(
        pairs=_table(structure.pairs),
        members=_table(structure.members),
        links=_table(structure.links % (size + 1)),
        first_pair=structure.first_pair,
        is_left=is_left,
        is_right=is_right,
        above=_lists(member, size, made[owner], owner, leaves),
        flat_left=_lists(right, size, by_left, pairs, left),
        flat_right=_lists(left, size, by_right, pairs, right),
        draw=draw,
        afresh=afresh,
        first_member=LEAVES + layout.members,
        first_link=LEAVES + layout.links,
        end=LEAVES + layout.end,
    )


@part
def _take(chart: Chart, kind: int) -> int:
    chart.used[kind] += 1
    return int64(chart.used[kind] - 1)


@part
def _add(chart: Chart, head: int, left: int, right: int) -> int:
    """Add `left · right` to `head`, or to a new node if that is ZERO."""
    if head == ZERO:
        head = _take(chart, _NODES)
    e = min(_take(chart, _EDGES), chart.edges.shape[1] - 1)  # a full chart is thrown away
    chart.edges[0, e], chart.edges[1, e], chart.edges[2, e] = head, left, right
    return head


@part
def _new_item(chart: Chart, symbol: int, start: int, node: int) -> int:
    item = chart.items[_take(chart, _ITEMS)]
    item[0], item[1], item[2], item[3] = symbol, start, node, ZERO
    return node


@part
def _item(chart: Chart, seen: Ints, symbol: int, start: int, end: int) -> int:
    """The node β[symbol](start, end). What `seen` holds for earlier ends counts as empty."""
    slot = _hash(symbol, end - start, seen)
    while seen[slot] >= chart.item_at[end]:
        item = seen[slot]
        if chart.items[item, 0] == symbol and chart.items[item, 1] == start:
            return int64(chart.items[item, 2])
        slot = (slot + 1) & (len(seen) - 1)
    if chart.used[_ITEMS] + len(chart.hubs) >= len(chart.items) or (
        2 * (chart.used[_ITEMS] - chart.item_at[end]) > len(seen)
    ):
        chart.used[_EDGES] = chart.edges.shape[1]
        return ONE
    seen[slot] = chart.used[_ITEMS]
    return _new_item(chart, symbol, start, _take(chart, _NODES))


@part
def _linked(rules: Rules, chart: Chart, head: int, position: int, following: int) -> int:
    """Add `Σ_g η[g](0, position) · link(g, following)` to `head`."""
    for last in range(chart.last_at[position], chart.last_at[position + 1]):
        link = rules.links.slots[_slot(rules.links, int64(chart.lasts[last, 0]), following)]
        if link != _EMPTY:
            head = _add(chart, head, int64(chart.lasts[last, 1]), rules.first_link + link)
    return head


@part
def _last(chart: Chart, place: Ints, generator: int, position: int) -> int:
    """The node η[generator](0, position)."""
    if place[generator] < chart.last_at[position]:
        last = _take(chart, _LASTS)
        place[generator] = last
        chart.lasts[last, 0], chart.lasts[last, 1] = generator, _take(chart, _NODES)
    return int64(chart.lasts[place[generator], 1])


@part
def _member(rules: Rules, abstraction: int, word: int) -> int:
    """The leaf `p(abstraction → word)`, or ZERO."""
    row = rules.members.slots[_slot(rules.members, abstraction, word)]
    return int64(ZERO if row == _EMPTY else rules.first_member + row)


@kernel
def _build(rules: Rules, words: Ints, at: Ints, chart: Chart, seen: Ints, place: Ints) -> None:
    """From left to right, for each end `j`:

    β[a](j−1,j) = 1      β[B C](i,j) = Σ_k β[B](i,k) · β[C](k,j)      β[A] = Σ_B p(A → B) · β[B]
    η[g](0,j)   = Σ_k (hub(k) · π(g) + Σ_f η[f](0,k) · link(f,g)) · β[g](k,j)
    free(j)     = Σ_g η[g](0,j) · afresh(g)      hub(j) = free(j) · (1 − end)
    root        = free(n) · end + Σ_g η[g](0,n) · link(g, end)
    """
    used = chart.used
    for s in range(len(at) - 1):
        first, free = at[s] + s, int64(ZERO)
        for j in range(first, at[s + 1] + s + 1):
            free = int64(ZERO)
            if j == first:
                chart.hubs[j] = rules.afresh[-1]
                if rules.afresh[-1] != ONE:
                    last = _take(chart, _LASTS)
                    chart.lasts[last, 0], chart.lasts[last, 1] = len(rules.draw), ONE
            else:
                _new_item(chart, words[j - s - 1], j - 1, int64(ONE))
                for item in range(chart.item_at[j - 1], chart.item_at[j]):
                    symbol, i = int64(chart.items[item, 0]), int64(chart.items[item, 1])
                    for m in range(rules.flat_right.at[symbol], rules.flat_right.at[symbol + 1]):
                        leaf = _member(rules, rules.flat_right.rows[m, 1], words[j - s - 1])
                        if leaf != ZERO:
                            head = _item(chart, seen, rules.flat_right.rows[m, 0], i, j)
                            _add(chart, head, int64(chart.items[item, 2]), leaf)
            item = chart.item_at[j]
            while item < used[_ITEMS]:
                symbol, k = int64(chart.items[item, 0]), int64(chart.items[item, 1])
                inside = int64(chart.items[item, 2])
                for m in range(rules.above.at[symbol], rules.above.at[symbol + 1]):
                    head = _item(chart, seen, rules.above.rows[m, 0], k, j)
                    _add(chart, head, rules.above.rows[m, 1], inside)
                if k > first:
                    for m in range(rules.flat_left.at[symbol], rules.flat_left.at[symbol + 1]):
                        leaf = _member(rules, rules.flat_left.rows[m, 1], words[k - s - 1])
                        if leaf != ZERO:
                            head = _item(chart, seen, rules.flat_left.rows[m, 0], k - 1, j)
                            _add(chart, head, leaf, inside)
                if rules.is_left[symbol]:
                    chart.lefts[_take(chart, _LEFTS)] = item
                if rules.is_right[symbol]:
                    for left in chart.lefts[chart.left_at[k] : chart.left_at[k + 1]]:
                        slot = _slot(rules.pairs, int64(chart.items[left, 0]), symbol)
                        pair = rules.pairs.slots[slot]
                        if pair != _EMPTY:
                            i = int64(chart.items[left, 1])
                            head = _item(chart, seen, rules.first_pair + pair, i, j)
                            _add(chart, head, int64(chart.items[left, 2]), inside)
                if rules.draw[symbol] != ZERO and chart.hubs[k] != ZERO:
                    entry = _add(chart, int64(ZERO), chart.hubs[k], rules.draw[symbol])
                    chart.items[item, 3] = _linked(rules, chart, entry, k, symbol)
                    if rules.afresh[symbol] == ONE:
                        free = _add(chart, free, entry, inside)
                    else:
                        _add(chart, _last(chart, place, symbol, j), entry, inside)
                item += 1
                if used[_EDGES] >= chart.edges.shape[1]:
                    return
            chart.item_at[j + 1], chart.left_at[j + 1] = used[_ITEMS], used[_LEFTS]
            chart.last_at[j + 1] = used[_LASTS]
            if j > first:
                for last in range(chart.last_at[j], used[_LASTS]):
                    afresh = rules.afresh[chart.lasts[last, 0]]
                    free = _add(chart, free, int64(chart.lasts[last, 1]), afresh)
                if free != ZERO:
                    chart.hubs[j] = _add(chart, int64(ZERO), free, rules.end + 1)
        if free != ZERO:
            root = _add(chart, int64(ZERO), free, rules.end)
            chart.roots[s] = _linked(rules, chart, root, at[s + 1] + s, len(rules.draw))


def build(rules: Rules, sequences: list[Ints], most: int = MAX_EDGES) -> Chart:
    """The chart of some sequences of atomics, with its edges and items cut to size."""
    words, at = np.concatenate(sequences), offsets([len(one) for one in sequences])
    positions = len(words) + len(sequences)
    room, column = min(most, 512 * positions + 1024, 16 * positions + (1 << 23)), 1024
    while True:
        # Memory that is never touched costs nothing, so there is room to spare.
        items = room // 2 + 2 * positions
        item_at, left_at, last_at, hubs = np.zeros((4, positions + 1), np.int64)
        chart = Chart(
            edges=np.empty((3, room), np.uint32),
            items=np.empty((items, 4), np.uint32),
            item_at=item_at,
            lefts=np.empty(items, np.uint32),
            left_at=left_at,
            lasts=np.empty((items + len(at), 2), np.uint32),
            last_at=last_at,
            hubs=hubs,
            roots=np.zeros(len(sequences), np.int64),
            used=ints([rules.end + 2, 0, 0, 0, 0]),
        )
        _build(rules, words, at, chart, _slots(column), np.full(len(rules.draw), -1))
        if chart.used[_EDGES] < room:
            edges, items = chart.used[_EDGES], chart.used[_ITEMS]
            return chart._replace(edges=chart.edges[:, :edges], items=chart.items[:items])
        if room == most:
            raise TooLargeError(
                f"the chart is past the limit of {most:,} edges; "
                "split long sequences, or use generators that are not recursive"
            )
        room, column = min(most, 8 * room), 8 * column
