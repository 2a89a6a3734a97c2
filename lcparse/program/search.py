"""The kernel that parses sequences with a program's rules, and writes their forest.

It is tabled top-down parsing, much like Earley's. A *call* asks where a symbol can end if it starts
at some position, and each such end is an *answer*. A rule that waits for the answers of a call is a
*consumer*. Each answer resumes each consumer of its call once, which gives

    node[x](i, k) = Σ over the rules x → left right, Σ_j  node[left](i, j) · node[right](j, k)

A call is *final* if nothing is emitted after it. It can end only at the end of the sequence, which
keeps right recursion linear.

A node's value depends on the tokens that it spans, and not on where they stand. So each distinct
short span or suffix gets a number, its *name*, and nodes are shared by name between sequences.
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
# The widest span that sequences share, unless it is a suffix. It is a rule of thumb, and changes
# only the size of the forest.
MAX_SHARED_SPAN = 32
# The arrays of a workspace, as indices into `used` and `peak`.
CALLS, CONSUMERS, ANSWERS, NODES, EDGES, NAMES = range(6)

# The columns of `calls`.
SYMBOL, START, IS_FINAL, FIRST_CONSUMER, FIRST_ANSWER = range(5)
# The columns of `consumers`. The rule belongs to CALLER. Either it waits for its left symbol, and
# RIGHT is still to come, or it has the node LEFT and waits for its right symbol. The other is NONE.
CALL, CALLER, LEFT, RIGHT, NEXT = range(5)
# The columns of `answers`, between CALL and NEXT. Only the answer that made a node adds its edges.
SPAN_END, NODE, OWNS_NODE = 1, 2, 3

_EMPTY_SPAN, _EMPTY_SUFFIX = 1, 2  # the names from which all others are built


class Sequences(NamedTuple):
    """Sequence `s` has the tokens from `at[s]`, and is to be the symbol `goal[s]`."""

    at: Ints
    token: Ints
    goal: Ints
    order: Ints  # in which to search them


class Workspace(NamedTuple):
    """The memory of a search. When an array is full, its last row takes the overflow."""

    calls: Rows
    consumers: Rows
    answers: Rows
    nodes: Rows  # (symbol, start, end), counting from the first node that is no leaf
    edges: Indices  # rows of head, left and right
    local: Ints  # a hash table of (key, stamp << 32 | value), for one sequence's calls and answers
    shared: Ints  # the same, for the names and the nodes of all the sequences
    names: Rows  # by start and width, or 0 if not yet made; the last column is for the suffix
    max_names: int
    used: Ints  # how many rows of each array are filled, and how many names are made
    peak: Ints  # the greatest value that each of those has had
    leaf: Ints  # for each outcome
    inner: int  # the first node that is no leaf
    sharing: bool


class _Current(NamedTuple):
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
def _add(work: Workspace, array: int, size: int) -> int:
    """Take the next row of one of the arrays."""
    row = work.used[array]
    work.used[array] = min(row + 1, size - 1)
    return int(row)


@part
def _full(work: Workspace) -> bool:
    used = work.used
    return bool(
        (used[CALLS] == len(work.calls) - 1)
        | (used[CONSUMERS] == len(work.consumers) - 1)
        | (used[ANSWERS] == len(work.answers) - 1)
        | (used[NODES] == len(work.nodes) - 1)
        | (used[EDGES] == work.edges.shape[1] - 1)
        | (used[NAMES] == work.max_names - 1)
    )


@part
def _extended_name(work: Workspace, name: int, token: int) -> int:
    """The name of the span that has one token more than the span called `name`."""
    key = ~(name << 32 | token + 1)
    slot = _slot(work.shared, int64(1), key)
    extended = _get(work.shared, int64(1), slot)
    if extended == NONE:
        extended = _put(work.shared, int64(1), slot, key, _add(work, NAMES, work.max_names))
    return extended


@part
def _name(rules: Rules, work: Workspace, here: _Current, i: int, j: int) -> int:
    """The name of a span, or 0 if it is not to be shared."""
    if not work.sharing:
        return 0
    if j == len(here.token) and (rules.asks_length or j - i > MAX_SHARED_SPAN):
        return int(work.names[i, MAX_SHARED_SPAN + 1])
    if j - i > MAX_SHARED_SPAN:
        return 0
    width = j - i
    while not work.names[i, width]:
        width -= 1
    for w in range(width, j - i):
        work.names[i, w + 1] = _extended_name(work, int64(work.names[i, w]), here.token[i + w])
    return int(work.names[i, j - i])


@kernel
def _answer(rules: Rules, work: Workspace, here: _Current, call: int, end: int) -> None:
    """Record that a call can end at `end`, and find or make `node[symbol](start, end)`."""
    symbol, start = int64(work.calls[call, SYMBOL]), int64(work.calls[call, START])
    name = _name(rules, work, here, start, end)
    if not name:  # the same span must still get one node, whether or not its call is final
        first_call = _first_call_here(work, here, call)
        table, stamp, key = work.local, here.stamp, ~(first_call << 32 | end)
    else:
        table, stamp, key = work.shared, int64(1), symbol << 32 | name
    slot = _slot(table, stamp, key)
    node = _get(table, stamp, slot)
    is_new = node == NONE
    if is_new:
        row = _add(work, NODES, len(work.nodes))
        work.nodes[row, 0], work.nodes[row, 1], work.nodes[row, 2] = symbol, start, end
        node = _put(table, stamp, slot, key, work.inner + row)
    entry = work.answers[_add(work, ANSWERS, len(work.answers))]
    entry[CALL], entry[SPAN_END], entry[NODE], entry[OWNS_NODE] = call, end, node, is_new


@part
def _call_key(symbol: int, start: int, is_final: int) -> int:
    return (2 * symbol + is_final + 2**30) << 32 | start


@part
def _first_call_here(work: Workspace, here: _Current, call: int) -> int:
    """The earlier of the final and the other call of this symbol at this position."""
    entry = work.calls[call]
    key = _call_key(int64(entry[SYMBOL]), int64(entry[START]), 1 - entry[IS_FINAL])
    slot = _slot(work.local, here.stamp, key)
    other = _get(work.local, here.stamp, slot)
    return call if other == NONE else min(call, other)


@kernel
def _derive(
    rules: Rules, work: Workspace, here: _Current, call: int, end: int, left: int, right: int
) -> None:
    """`node[symbol](start, end) += left · right`, for the symbol and the start of a call."""
    if work.calls[call, IS_FINAL] and end != len(here.token):
        return
    key = call << 32 | end
    slot = _slot(work.local, here.stamp, key)
    row = _get(work.local, here.stamp, slot)
    if row == NONE:
        if _full(work):
            return
        row = _put(work.local, here.stamp, slot, key, work.used[ANSWERS])
        _answer(rules, work, here, call, end)
    answer = work.answers[row]
    if answer[OWNS_NODE]:
        e = _add(work, EDGES, work.edges.shape[1])
        work.edges[0, e], work.edges[1, e], work.edges[2, e] = answer[NODE], left, right


@kernel
def _call(work: Workspace, here: _Current, symbol: int, start: int, is_final: int) -> int:
    """The row of a call. A new one is queued, to be expanded later."""
    key = _call_key(symbol, start, is_final)
    slot = _slot(work.local, here.stamp, key)
    call = _get(work.local, here.stamp, slot)
    if call == NONE:
        if _full(work):
            return 0
        call = _put(work.local, here.stamp, slot, key, _add(work, CALLS, len(work.calls)))
        entry = work.calls[call]
        entry[SYMBOL], entry[START], entry[IS_FINAL] = symbol, start, is_final
        entry[FIRST_CONSUMER] = entry[FIRST_ANSWER] = NONE
    return call


@part
def _add_consumer(work: Workspace, call: int, caller: int, left: int, right: int) -> None:
    entry = work.consumers[_add(work, CONSUMERS, len(work.consumers))]
    entry[CALL], entry[CALLER], entry[LEFT], entry[RIGHT] = call, caller, left, right


@part
def _may_start(rules: Rules, here: _Current, symbol: int, i: int) -> bool:
    """Whether the token at `i`, or the end, is in a symbol's FIRST set."""
    if i == len(here.token):
        return bool(rules.starts[symbol] < 0)
    return bool(here.token[i] == MISSING or rules.starts[symbol] >> here.token[i] % BITS & 1)


@part
def _match(rules: Rules, work: Workspace, here: _Current, symbol: int, i: int) -> tuple[int, int]:
    """Scan a symbol that is no sum: give its end and its node, which is `ZERO` if it fails."""
    kind, ended = rules.kind[symbol], i == len(here.token)
    if kind == OUTCOME:
        return i, work.leaf[rules.number[symbol]]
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
            return i + 1, work.leaf[rules.emitted[middle]]
        low, high = (middle + 1, high) if rules.emissions[middle] < key else (low, middle)
    return i, ZERO


@kernel
def _continue_rule(
    rules: Rules, work: Workspace, here: _Current, call: int, j: int, left: int, right: int
) -> None:
    """Go on with a rule that has the node `left` up to `j`, and needs the symbol `right`.

    This adds `left · node[right](j, k)` for each `k`: at once by scanning, or later as a consumer.
    """
    if rules.kind[right] != SUM:
        end, node = _match(rules, work, here, right, j)
        if node != ZERO:
            _derive(rules, work, here, call, end, left, node)
    elif _may_start(rules, here, right, j):
        _add_consumer(
            work, _call(work, here, right, j, int64(work.calls[call, IS_FINAL])), call, left, NONE
        )


@part
def _reuse_node(rules: Rules, work: Workspace, here: _Current, call: int) -> bool:
    """Settle a call that can end at only one place, if an earlier sequence has its node."""
    entry = work.calls[call]
    symbol, i, is_final = int64(entry[SYMBOL]), int64(entry[START]), entry[IS_FINAL]
    if rules.width[symbol] < 0 and not is_final:
        return False
    j = len(here.token) if is_final else i + rules.width[symbol]
    if j > len(here.token):
        return True
    slot = _slot(work.shared, int64(1), symbol << 32 | _name(rules, work, here, i, j))
    if not NONE < _get(work.shared, int64(1), slot) < here.first_node:
        return False
    _derive(rules, work, here, call, j, int64(ZERO), int64(ZERO))  # this adds no edge
    return True


@part
def _expand(rules: Rules, work: Workspace, here: _Current, call: int) -> None:
    """Predict: start each rule of a call's symbol."""
    symbol, i = work.calls[call, SYMBOL], int64(work.calls[call, START])
    for r in range(rules.at[symbol], rules.at[symbol + 1]):
        left, right = rules.left[r], rules.right[r]
        if rules.kind[left] != SUM:
            j, node = _match(rules, work, here, left, i)
            if node != ZERO and _may_start(rules, here, right, j):
                _continue_rule(rules, work, here, call, j, node, right)
        elif _may_start(rules, here, left, i):
            is_final = int64(work.calls[call, IS_FINAL] and rules.width[right] == 0)
            _add_consumer(work, _call(work, here, left, i, is_final), call, NONE, right)


@part
def _resume(rules: Rules, work: Workspace, here: _Current, consumer: int, answer: int) -> None:
    """Complete: give an answer to a rule that was waiting for it."""
    entry = work.consumers[consumer]
    caller, left, right = entry[CALLER], entry[LEFT], entry[RIGHT]
    end, node = int64(work.answers[answer, SPAN_END]), int64(work.answers[answer, NODE])
    if right == NONE:
        _derive(rules, work, here, int64(caller), end, int64(left), node)
    elif _may_start(rules, here, right, end):
        _continue_rule(rules, work, here, int64(caller), end, node, int64(right))


@part
def _deduce(rules: Rules, work: Workspace, here: _Current) -> None:
    """Work through the calls, consumers and answers, each in the order in which they came."""
    calls, consumers, answers = work.calls, work.consumers, work.answers
    call = consumer = answer = int64(0)
    while not _full(work):
        if consumer < work.used[CONSUMERS]:
            entry = calls[consumers[consumer, CALL]]
            consumers[consumer, NEXT], entry[FIRST_CONSUMER] = entry[FIRST_CONSUMER], consumer
            other = entry[FIRST_ANSWER]
            while other != NONE:
                _resume(rules, work, here, consumer, int64(other))
                other = answers[other, NEXT]
            consumer += 1
        elif answer < work.used[ANSWERS]:
            entry = calls[answers[answer, CALL]]
            answers[answer, NEXT], entry[FIRST_ANSWER] = entry[FIRST_ANSWER], answer
            other = entry[FIRST_CONSUMER]
            while other != NONE:
                _resume(rules, work, here, int64(other), answer)
                other = consumers[other, NEXT]
            answer += 1
        elif call < work.used[CALLS]:
            if not _reuse_node(rules, work, here, call):
                _expand(rules, work, here, call)
            call += 1
        else:
            return


@kernel
def search(rules: Rules, sequences: Sequences, work: Workspace, roots: Ints) -> bool:
    """Parse each sequence, so that its root is `node[goal](0, length)`, or stays `ZERO`.

    The recurrence is at the top of this file. The result is False if the workspace is too small.
    Its hash table `shared` must hold all nodes and names, and one more sequence's suffixes.
    """
    work.used[NAMES] = _EMPTY_SUFFIX + 1
    for s in sequences.order:
        tokens = sequences.token[sequences.at[s] : sequences.at[s + 1]]
        here = _Current(tokens, s + 1, work.inner + work.used[NODES])
        length, suffix = len(here.token), int64(_EMPTY_SUFFIX)
        for i in range(length if work.sharing else -1, -1, -1):
            for width in range(MAX_SHARED_SPAN + 1):
                work.names[i, width] = _EMPTY_SPAN if width == 0 else 0
            work.names[i, MAX_SHARED_SPAN + 1] = suffix
            suffix = _extended_name(work, suffix, here.token[i - 1]) if i else suffix
        work.used[CALLS] = work.used[CONSUMERS] = work.used[ANSWERS] = 0
        call = _call(work, here, sequences.goal[s], int64(0), int64(1))
        _deduce(rules, work, here)
        if _full(work):
            return False
        for table in range(len(work.used)):
            work.peak[table] = max(work.peak[table], work.used[table])
        if work.calls[call, FIRST_ANSWER] != NONE:
            roots[s] = work.answers[work.calls[call, FIRST_ANSWER], NODE]
    return True
