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
from lcparse.forest.hashing import ABSENT, HashTable, clear, get, put
from lcparse.forest.workspace import Usage, add_edge, overflowed, take_row
from lcparse.jit import int64, kernel, part
from lcparse.program.rules import BITS, Rules
from lcparse.program.tabling import EMISSION, END, MORE, OUTCOME, SUM, TOKEN

Rows: TypeAlias = NDArray[np.int32]

MISSING = -1  # a token that may be anything
NONE = -1
# The widest span that sequences share, unless it is a suffix. It is a rule of thumb, and changes
# only the size of the forest.
MAX_SHARED_SPAN = 32
# The arrays of a workspace, after the edges, as indices into `usage` and `peak`.
NODES, NAMES, CALLS, CONSUMERS, ANSWERS = range(1, 6)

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
    """The memory of a search."""

    calls: Rows
    consumers: Rows
    answers: Rows
    nodes: Rows  # (symbol, start, end), counting from the first node that is no leaf
    edges: Indices  # rows of head, left and right
    local: HashTable  # for one sequence's calls and answers
    shared: HashTable  # for the names and the nodes of all the sequences
    names: Rows  # by start and width, or 0 if not yet made; the last column is for the suffix
    usage: Usage  # how many rows of each array are filled, and how many names are made
    peak: Ints  # the greatest value that each of those has had
    leaf: Ints  # for each outcome
    inner: int  # the first node that is no leaf
    sharing: bool


class _Current(NamedTuple):
    """The sequence being searched."""

    token: Ints
    first_node: int


@part
def _extended_name(work: Workspace, name: int, token: int) -> int:
    """The name of the span that has one token more than the span called `name`."""
    key = ~(name << 32 | token + 1)
    extended = get(work.shared, key)
    if extended == ABSENT:
        extended = put(work.shared, key, take_row(work.usage, NAMES))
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
        first_call = _first_call_here(work, call)
        table, key = work.local, ~(first_call << 32 | end)
    else:
        table, key = work.shared, symbol << 32 | name
    node = get(table, key)
    is_new = node == ABSENT
    if is_new:
        row = take_row(work.usage, NODES)
        work.nodes[row, 0], work.nodes[row, 1], work.nodes[row, 2] = symbol, start, end
        node = put(table, key, work.inner + row)
    entry = work.answers[take_row(work.usage, ANSWERS)]
    entry[CALL], entry[SPAN_END], entry[NODE], entry[OWNS_NODE] = call, end, node, is_new


@part
def _call_key(symbol: int, start: int, is_final: int) -> int:
    return (2 * symbol + is_final + 2**30) << 32 | start


@part
def _first_call_here(work: Workspace, call: int) -> int:
    """The earlier of the final and the other call of this symbol at this position."""
    entry = work.calls[call]
    key = _call_key(int64(entry[SYMBOL]), int64(entry[START]), 1 - entry[IS_FINAL])
    other = get(work.local, key)
    return call if other == ABSENT else min(call, other)


@kernel
def _derive(
    rules: Rules, work: Workspace, here: _Current, call: int, end: int, left: int, right: int
) -> None:
    """`node[symbol](start, end) += left · right`, for the symbol and the start of a call."""
    if work.calls[call, IS_FINAL] and end != len(here.token):
        return
    key = call << 32 | end
    row = get(work.local, key)
    if row == ABSENT:
        if overflowed(work.usage):
            return
        row = put(work.local, key, work.usage[ANSWERS].used)
        _answer(rules, work, here, call, end)
    answer = work.answers[row]
    if answer[OWNS_NODE]:
        add_edge(work.edges, work.usage, answer[NODE], left, right)


@kernel
def _call(work: Workspace, symbol: int, start: int, is_final: int) -> int:
    """The row of a call. A new one is queued, to be expanded later."""
    key = _call_key(symbol, start, is_final)
    call = get(work.local, key)
    if call == ABSENT:
        if overflowed(work.usage):
            return 0
        call = put(work.local, key, take_row(work.usage, CALLS))
        entry = work.calls[call]
        entry[SYMBOL], entry[START], entry[IS_FINAL] = symbol, start, is_final
        entry[FIRST_CONSUMER] = entry[FIRST_ANSWER] = NONE
    return call


@part
def _add_consumer(work: Workspace, call: int, caller: int, left: int, right: int) -> None:
    entry = work.consumers[take_row(work.usage, CONSUMERS)]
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
            work, _call(work, right, j, int64(work.calls[call, IS_FINAL])), call, left, NONE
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
    node = get(work.shared, symbol << 32 | _name(rules, work, here, i, j))
    if not ABSENT < node < here.first_node:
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
            _add_consumer(work, _call(work, left, i, is_final), call, NONE, right)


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
    while not overflowed(work.usage):
        if consumer < work.usage[CONSUMERS].used:
            entry = calls[consumers[consumer, CALL]]
            consumers[consumer, NEXT], entry[FIRST_CONSUMER] = entry[FIRST_CONSUMER], consumer
            other = entry[FIRST_ANSWER]
            while other != NONE:
                _resume(rules, work, here, consumer, int64(other))
                other = answers[other, NEXT]
            consumer += 1
        elif answer < work.usage[ANSWERS].used:
            entry = calls[answers[answer, CALL]]
            answers[answer, NEXT], entry[FIRST_ANSWER] = entry[FIRST_ANSWER], answer
            other = entry[FIRST_CONSUMER]
            while other != NONE:
                _resume(rules, work, here, int64(other), answer)
                other = consumers[other, NEXT]
            answer += 1
        elif call < work.usage[CALLS].used:
            if not _reuse_node(rules, work, here, call):
                _expand(rules, work, here, call)
            call += 1
        else:
            return


@kernel
def search(rules: Rules, sequences: Sequences, work: Workspace, roots: Ints) -> None:
    """Parse each sequence, so that its root is `node[goal](0, length)`, or stays `ZERO`.

    The recurrence is at the top of this file. The search stops if the workspace overflows.
    """
    work.usage[NAMES].used = _EMPTY_SUFFIX + 1
    for s in sequences.order:
        tokens = sequences.token[sequences.at[s] : sequences.at[s + 1]]
        here = _Current(tokens, work.inner + work.usage[NODES].used)
        length, suffix = len(here.token), int64(_EMPTY_SUFFIX)
        for i in range(length if work.sharing else -1, -1, -1):
            for width in range(MAX_SHARED_SPAN + 1):
                work.names[i, width] = _EMPTY_SPAN if width == 0 else 0
            work.names[i, MAX_SHARED_SPAN + 1] = suffix
            suffix = _extended_name(work, suffix, here.token[i - 1]) if i else suffix
        work.usage[CALLS].used = work.usage[CONSUMERS].used = work.usage[ANSWERS].used = 0
        clear(work.local)
        call = _call(work, sequences.goal[s], int64(0), int64(1))
        _deduce(rules, work, here)
        if overflowed(work.usage):
            return
        for array in range(len(work.usage)):
            work.peak[array] = max(work.peak[array], work.usage[array].used)
        if work.calls[call, FIRST_ANSWER] != NONE:
            roots[s] = work.answers[work.calls[call, FIRST_ANSWER], NODE]
