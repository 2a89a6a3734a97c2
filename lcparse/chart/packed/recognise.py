"""A CKY recogniser: which items span which words, with no probabilities.

The starts of an item that end at one position are the bits of a few integers, so one OR combines
64 spans at once, as in BitPar (Schmid 2004). The search then builds only what this chart supports.
"""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Ints
from lcparse.chart.factored import NONE
from lcparse.chart.lattice import Lattice, span_number
from lcparse.chart.packed.items import Items
from lcparse.jit import kernel, part

# A rule of thumb: the first hundredth of the budget is too little to extrapolate from.
_TRIAL_SHARE = 100


class BitChart(NamedTuple):
    """The recogniser's chart for one sentence. `starts` and `ends` are zero between sentences."""

    starts: Ints  # [end, item, block]: where the item can start, 64 positions a block
    ends: Bools  # [end, item]: whether it can start anywhere
    ending: Ints  # the items that end at `j` are `ending[ending_at[j]:ending_at[j + 1]]`
    ending_at: Ints
    agenda: Ints  # the items of one span whose consequences are still to be drawn
    column: Ints  # one number, the word that has been reached, for reports of progress


def bit_chart(items: Items, length: int, column: Ints) -> BitChart:
    """An empty chart for sentences of up to `length` words."""
    shape = (length + 1, items.size)
    return BitChart(
        np.zeros((*shape, length // 64 + 1), np.int64),
        np.zeros(shape, np.bool_),
        np.empty(shape[0] * shape[1], np.int64),
        np.zeros(length + 2, np.int64),
        np.empty(items.size + len(items.head), np.int64),
        column,
    )


@part
def spans(chart: BitChart, item: int, i: int, j: int) -> bool:
    """Whether an item derives the words from `i` to `j`."""
    return bool(chart.starts[j, item, i >> 6] >> (i & 63) & 1)


@part
def _mark_ending(chart: BitChart, item: int, j: int) -> None:
    """List an item among those that end at `j`, unless it is there already."""
    if not chart.ends[j, item]:
        chart.ends[j, item] = True
        chart.ending[chart.ending_at[j + 1]] = item
        chart.ending_at[j + 1] += 1


@part
def _complete(items: Items, chart: BitChart, allowed: Bools, k: int, j: int) -> int:
    """Apply every rule whose last child spans the words from `k` to `j`.

        head → item          starts[j, head] ∪= {k}
        head → left item     starts[j, head] ∪= starts[k, left]

    The result is the number of steps that it took. Four blocks of bits count as one step.
    """
    steps = chart.ending_at[j + 1] - chart.ending_at[j]
    starts, agenda, waiting = chart.starts, chart.agenda, 0
    block, bit = k >> 6, 1 << (k & 63)
    for index in range(chart.ending_at[j], chart.ending_at[j + 1]):
        agenda[waiting] = chart.ending[index]
        waiting += spans(chart, chart.ending[index], k, j)
    while waiting:
        waiting -= 1
        item = agenda[waiting]
        if len(allowed) and item < allowed.shape[1] and not allowed[span_number(k, j), item]:
            starts[j, item, block] &= ~bit
            continue
        steps += (items.up_at[item + 1] - items.up_at[item]) * (1 + (block >> 2))
        for index in range(items.up_at[item], items.up_at[item + 1]):
            way = items.up[index]
            head, after = items.head[way], items.after[way]
            if after != NONE and not chart.ends[k, after]:
                continue
            _mark_ending(chart, head, j)
            if items.right[way] != NONE:
                for b in range(block + 1):
                    starts[j, head, b] |= starts[k, after, b]
            elif not starts[j, head, block] & bit:
                starts[j, head, block] |= bit
                agenda[waiting] = head
                waiting += 1
    return int(steps)


@kernel
def recognise(
    items: Items, lattice: Lattice, s: int, allowed: Bools, chart: BitChart, budget: float
) -> bool:
    """Fill the chart for sentence `s`, by ends from left to right and starts from right to left.

        spans(word, j − 1, j)    if the lattice has that word there
        spans(head, i, j)        if head → item, and spans(item, i, j)
        spans(head, i, j)        if head → left right, spans(left, i, k) and spans(right, k, j)

    Unless `allowed` is empty, a symbol may stand only where `allowed[span, symbol]` holds.

    The work grows at least as the square of the length. The result is False as soon as that shows
    that the whole sentence would take more steps than the `budget`.
    """
    first, length, steps = lattice.starts[s], lattice.starts[s + 1] - lattice.starts[s], 0
    for j in range(1, length + 1):
        if steps > budget / _TRIAL_SHARE and steps * (length / j) ** 2 > budget:
            return False
        chart.ending_at[j + 1], chart.column[0] = chart.ending_at[j], j
        for arc in range(lattice.at[first + j - 1], lattice.at[first + j]):
            word = items.words + lattice.terminal[arc]
            _mark_ending(chart, word, j)
            chart.starts[j, word, (j - 1) >> 6] = 1 << ((j - 1) & 63)
        for k in range(j - 1, -1, -1):
            steps += _complete(items, chart, allowed, k, j)
    return True


@part
def clear_chart(chart: BitChart, length: int) -> None:
    """Empty the chart after a sentence, touching only the items that it had."""
    for j in range(1, length + 1):
        for index in range(chart.ending_at[j], chart.ending_at[j + 1]):
            item = chart.ending[index]
            chart.ends[j, item] = False
            for b in range((j >> 6) + 1):
                chart.starts[j, item, b] = 0
