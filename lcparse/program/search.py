"""The kernel that matches rules with sequences, and writes the edges of their forest.

A *call* asks where a symbol can end if it starts at a position, and each end is an *answer*. A rule
*waits* on the calls of its two symbols in turn, and each answer meets each wait once:

    node[x](i, k) = Σ over the rules of x, Σ_j  node[left](i, j) · node[right](j, k)

A call is `last` if nothing is emitted after it. It can end only with the sequence, which keeps
right recursion linear. A node's value depends on the tokens that it spans and not on where they
stand, so short spans and suffixes are named by their tokens, and sequences share their nodes.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcparse.arrays import Indices, Ints
from lcparse.forest.edges import ONE, ZERO
from lcparse.jit import int64, kernel, part
from lcparse.program.rules import BITS, Rules
from lcparse.program.tabling import EMISSION, END, MORE, OUTCOME, SUM, TOKEN

Rows: TypeAlias = NDArray[np.int32]

MISSING = -1  # a token that may be anything
NONE = -1
NAMED = 32  # the widest span that is named by its tokens, unless it is a suffix
CALLS, WAITS, ANSWERS, NODES, EDGES, NAMES = range(6)


class Sequences(NamedTuple):
    """Sequence `s` has the tokens from `at[s]`, and is to be the symbol `goal[s]`."""

    at: Ints
    token: Ints
    goal: Ints
    order: Ints  # in which to search them


class Room(NamedTuple):
    """The last row of a table takes what there is no room for. Lists are linked by `next`."""

    calls: Rows  # (symbol, start, last, its first wait, its first answer)
    waits: Rows  # (call, caller, the left node or NONE, the right symbol or NONE, next)
    answers: Rows  # (call, end, node, whether it is this call that gives the node its edges, next)
    nodes: Rows  # (symbol, start, end), counting from the first node that is no leaf
    edges: Indices  # three rows
    own: Ints  # a hash table of (key, stamp << 32 | value), for one sequence's calls and answers
    shared: Ints  # and one for the names and nodes of all
    names: Rows  # [start, width], or 0; that of the suffix is last
    most_names: int
    used: Ints  # the rows of each table, and the names
    peak: Ints  # the most that each has been
    leaf: Ints  # for each outcome
    inner: int  # the first node that is no leaf
    sharing: bool


class _Here(NamedTuple):
    """The sequence being searched."""

    token: Ints
    stamp: int
    first_node: int


@part
def _slot(table: Ints, stamp: int, key: int) -> int:
    """Where a key is, or would go. Slots with other stamps are free."""
    mask = len(table) - 1
    slot = (key ^ key >> 29) * -7046029254386353131 >> 32 & mask
    while table[slot, 1] >> 32 == stamp and table[slot, 0] != key:
        slot = (slot + 1) & mask
    return slot


@part
def _get(table: Ints, stamp: int, slot: int) -> int:
    return int(table[slot, 1] & 0xFFFFFFFF) if table[slot, 1] >> 32 == stamp else NONE


@part
def _put(table: Ints, stamp: int, slot: int, key: int, value: int) -> int:
    table[slot, 0], table[slot, 1] = key, stamp << 32 | value
    return value


@part
def _add(room: Room, which: int, size: int) -> int:
    row = room.used[which]
    room.used[which] = min(row + 1, size - 1)
    return int(row)


@part
def _full(room: Room) -> bool:
    used = room.used
    return bool(
        (used[CALLS] == len(room.calls) - 1)
        | (used[WAITS] == len(room.waits) - 1)
        | (used[ANSWERS] == len(room.answers) - 1)
        | (used[NODES] == len(room.nodes) - 1)
        | (used[EDGES] == room.edges.shape[1] - 1)
        | (used[NAMES] == room.most_names - 1)
    )


@part
def _longer(room: Room, name: int, token: int) -> int:
    """The name of the span that has one token more than the span called `name`."""
    key = ~(name << 32 | token + 1)
    slot = _slot(room.shared, int64(1), key)
    longer = _get(room.shared, int64(1), slot)
    if longer == NONE:
        longer = _put(room.shared, int64(1), slot, key, _add(room, NAMES, room.most_names))
    return longer


@part
def _name(rules: Rules, room: Room, here: _Here, i: int, j: int) -> int:
    """The name of a span, or 0 if it is not to be shared."""
    if not room.sharing:
        return 0
    if j == len(here.token) and (rules.asks_length or j - i > NAMED):
        return int(room.names[i, NAMED + 1])
    if j - i > NAMED:
        return 0
    width = j - i
    while not room.names[i, width]:
        width -= 1
    for w in range(width, j - i):
        room.names[i, w + 1] = _longer(room, int64(room.names[i, w]), here.token[i + w])
    return int(room.names[i, j - i])


@kernel
def _answer(rules: Rules, room: Room, here: _Here, call: int, end: int) -> None:
    """Add an answer, with its node."""
    symbol, start = int64(room.calls[call, 0]), int64(room.calls[call, 1])
    name = _name(rules, room, here, start, end)
    if not name:  # the same span must still get one node, whether or not its call is `last`
        table, stamp, key = room.own, here.stamp, ~(_twin(room, here, call) << 32 | end)
    else:
        table, stamp, key = room.shared, int64(1), symbol << 32 | name
    slot = _slot(table, stamp, key)
    node = _get(table, stamp, slot)
    fresh = node == NONE
    if fresh:
        row = _add(room, NODES, len(room.nodes))
        room.nodes[row, 0], room.nodes[row, 1], room.nodes[row, 2] = symbol, start, end
        node = _put(table, stamp, slot, key, room.inner + row)
    own = room.answers[_add(room, ANSWERS, len(room.answers))]
    own[0], own[1], own[2], own[3] = call, end, node, fresh


@part
def _call_key(symbol: int, start: int, last: int) -> int:
    return (2 * symbol + last + 2**30) << 32 | start


@part
def _twin(room: Room, here: _Here, call: int) -> int:
    """The first call of the same symbol at the same place."""
    own = room.calls[call]
    slot = _slot(room.own, here.stamp, _call_key(int64(own[0]), int64(own[1]), 1 - own[2]))
    twin = _get(room.own, here.stamp, slot)
    return call if twin == NONE else min(call, twin)


@kernel
def _derive(rules: Rules, room: Room, here: _Here, call: int, end: int, a: int, b: int) -> None:
    """The nodes `a` and `b` together answer a call."""
    if room.calls[call, 2] and end != len(here.token):
        return
    key = call << 32 | end
    slot = _slot(room.own, here.stamp, key)
    row = _get(room.own, here.stamp, slot)
    if row == NONE:
        if _full(room):
            return
        row = _put(room.own, here.stamp, slot, key, room.used[ANSWERS])
        _answer(rules, room, here, call, end)
    answer = room.answers[row]
    if answer[3]:
        e = _add(room, EDGES, room.edges.shape[1])
        room.edges[0, e], room.edges[1, e], room.edges[2, e] = answer[2], a, b


@kernel
def _call(room: Room, here: _Here, symbol: int, start: int, last: int) -> int:
    key = _call_key(symbol, start, last)
    slot = _slot(room.own, here.stamp, key)
    call = _get(room.own, here.stamp, slot)
    if call == NONE:
        if _full(room):
            return 0
        call = _put(room.own, here.stamp, slot, key, _add(room, CALLS, len(room.calls)))
        own = room.calls[call]
        own[0], own[1], own[2], own[3], own[4] = symbol, start, last, NONE, NONE
    return call


@part
def _wait(room: Room, call: int, caller: int, left: int, right: int) -> None:
    own = room.waits[_add(room, WAITS, len(room.waits))]
    own[0], own[1], own[2], own[3] = call, caller, left, right


@part
def _may_start(rules: Rules, here: _Here, symbol: int, i: int) -> bool:
    if i == len(here.token):
        return bool(rules.starts[symbol] < 0)
    return bool(here.token[i] == MISSING or rules.starts[symbol] >> here.token[i] % BITS & 1)


@part
def _match(rules: Rules, room: Room, here: _Here, symbol: int, i: int) -> tuple[int, int]:
    """The end and the node of a symbol that is no sum. The node is `ZERO` if it does not fit."""
    kind, ended = rules.kind[symbol], i == len(here.token)
    if kind == OUTCOME:
        return i, room.leaf[rules.number[symbol]]
    if kind < OUTCOME:
        return i, ZERO if kind == (MORE if ended else END) else ONE
    if ended:
        return i, ZERO
    token = here.token[i]
    if token == MISSING or (kind == TOKEN and token == rules.number[symbol]):
        return i + 1, ONE
    key, low, high = symbol << 32 | token, 0, len(rules.emissions) if kind == EMISSION else 0
    while low < high:
        middle = (low + high) >> 1
        if rules.emissions[middle] == key:
            return i + 1, room.leaf[rules.emitted[middle]]
        low, high = (middle + 1, high) if rules.emissions[middle] < key else (low, middle)
    return i, ZERO


@kernel
def _go_on(rules: Rules, room: Room, here: _Here, call: int, j: int, left: int, right: int) -> None:
    """A rule of `call` has the node `left` up to `j`, and needs the symbol `right`."""
    if rules.kind[right] != SUM:
        end, node = _match(rules, room, here, right, j)
        if node != ZERO:
            _derive(rules, room, here, call, end, left, node)
    elif _may_start(rules, here, right, j):
        _wait(room, _call(room, here, right, j, int64(room.calls[call, 2])), call, left, NONE)


@part
def _recalled(rules: Rules, room: Room, here: _Here, call: int) -> bool:
    """Settle a call that can end at only one place, if an earlier sequence has its node."""
    symbol, i, last = int64(room.calls[call, 0]), int64(room.calls[call, 1]), room.calls[call, 2]
    if rules.width[symbol] < 0 and not last:
        return False
    j = len(here.token) if last else i + rules.width[symbol]
    if j > len(here.token):
        return True
    slot = _slot(room.shared, int64(1), symbol << 32 | _name(rules, room, here, i, j))
    if not NONE < _get(room.shared, int64(1), slot) < here.first_node:
        return False
    _derive(rules, room, here, call, j, int64(ZERO), int64(ZERO))  # adds no edge to an old node
    return True


@part
def _expand(rules: Rules, room: Room, here: _Here, call: int) -> None:
    symbol, i = room.calls[call, 0], int64(room.calls[call, 1])
    for r in range(rules.at[symbol], rules.at[symbol + 1]):
        left, right = rules.left[r], rules.right[r]
        if rules.kind[left] != SUM:
            j, node = _match(rules, room, here, left, i)
            if node != ZERO and _may_start(rules, here, right, j):
                _go_on(rules, room, here, call, j, node, right)
        elif _may_start(rules, here, left, i):
            last = int64(room.calls[call, 2] and rules.width[right] == 0)
            _wait(room, _call(room, here, left, i, last), call, NONE, right)


@part
def _meet(rules: Rules, room: Room, here: _Here, wait: int, answer: int) -> None:
    caller, left, right = room.waits[wait, 1], room.waits[wait, 2], room.waits[wait, 3]
    end, node = int64(room.answers[answer, 1]), int64(room.answers[answer, 2])
    if right == NONE:
        _derive(rules, room, here, int64(caller), end, int64(left), node)
    elif _may_start(rules, here, right, end):
        _go_on(rules, room, here, int64(caller), end, node, int64(right))


@part
def _deduce(rules: Rules, room: Room, here: _Here) -> None:
    """Work through the calls, waits and answers, each in the order that they were made."""
    calls, waits, answers = room.calls, room.waits, room.answers
    call = wait = answer = int64(0)
    while not _full(room):
        if wait < room.used[WAITS]:
            own = calls[waits[wait, 0]]
            waits[wait, 4], own[3], other = own[3], wait, own[4]
            while other != NONE:
                _meet(rules, room, here, wait, int64(other))
                other = answers[other, 4]
            wait += 1
        elif answer < room.used[ANSWERS]:
            own = calls[answers[answer, 0]]
            answers[answer, 4], own[4], other = own[4], answer, own[3]
            while other != NONE:
                _meet(rules, room, here, int64(other), answer)
                other = waits[other, 4]
            answer += 1
        elif call < room.used[CALLS]:
            if not _recalled(rules, room, here, call):
                _expand(rules, room, here, call)
            call += 1
        else:
            return


@kernel
def search(rules: Rules, sequences: Sequences, room: Room, roots: Ints) -> bool:
    """Fill `room` and the `roots`, which start as `ZERO`. The result says if there was room.

    The hash table `shared` must hold the nodes, the names, and one sequence's suffixes more.
    """
    room.used[NAMES] = 3  # 1 is an empty span, and 2 the empty suffix
    for s in sequences.order:
        tokens = sequences.token[sequences.at[s] : sequences.at[s + 1]]
        here = _Here(tokens, s + 1, room.inner + room.used[NODES])
        length, suffix = len(here.token), int64(2)
        for i in range(length if room.sharing else -1, -1, -1):
            for width in range(NAMED + 1):
                room.names[i, width] = width == 0
            room.names[i, NAMED + 1] = suffix
            suffix = _longer(room, suffix, here.token[i - 1]) if i else suffix
        room.used[CALLS] = room.used[WAITS] = room.used[ANSWERS] = 0
        call = _call(room, here, sequences.goal[s], int64(0), int64(1))
        _deduce(rules, room, here)
        if _full(room):
            return False
        for table in range(len(room.used)):
            room.peak[table] = max(room.peak[table], room.used[table])
        if room.calls[call, 4] != NONE:
            roots[s] = room.answers[room.calls[call, 4], 2]
    return True
