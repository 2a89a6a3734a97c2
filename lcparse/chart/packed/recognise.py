"""Kernels that find, bottom-up and in bits, which items span which words."""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Ints
from lcparse.chart.factored import NONE
from lcparse.chart.lattice import Lattice
from lcparse.chart.packed.items import Items
from lcparse.jit import kernel, part


class Found(NamedTuple):
    """Room to recognise one sentence. It is all zero between sentences."""

    starts: Ints  # [end, item, block]: where the item can start, 64 positions a block
    ends: Bools  # [end, item]: whether it can start anywhere
    live: Ints  # the items of `ends`, by end
    live_at: Ints
    agenda: Ints
    column: Ints  # one number, the word that has been reached, for reports of progress


def room(items: Items, length: int, column: Ints) -> Found:
    shape = (length + 1, items.size)
    return Found(
        np.zeros((*shape, length // 64 + 1), np.int64),
        np.zeros(shape, np.bool_),
        np.empty(shape[0] * shape[1], np.int64),
        np.zeros(length + 2, np.int64),
        np.empty(items.size + len(items.head), np.int64),
        column,
    )


@part
def span_number(i: int, j: int) -> int:
    """Spans are numbered by their end, and then by their start."""
    return j * (j - 1) // 2 + i


@part
def spans(found: Found, item: int, i: int, j: int) -> bool:
    return bool(found.starts[j, item, i >> 6] >> (i & 63) & 1)


@part
def _enliven(found: Found, item: int, j: int) -> None:
    if not found.ends[j, item]:
        found.ends[j, item] = True
        found.live[found.live_at[j + 1]] = item
        found.live_at[j + 1] += 1


@part
def _close(items: Items, found: Found, allowed: Bools, k: int, j: int) -> int:
    """Follow up every item from `k` to `j`: in that span, and to spans that start earlier.

    The result is the number of steps that it took.
    """
    steps = found.live_at[j + 1] - found.live_at[j]
    starts, agenda, waiting = found.starts, found.agenda, 0
    block, bit = k >> 6, 1 << (k & 63)
    for place in range(found.live_at[j], found.live_at[j + 1]):
        agenda[waiting] = found.live[place]
        waiting += spans(found, found.live[place], k, j)
    while waiting:
        waiting -= 1
        item = agenda[waiting]
        if len(allowed) and item < allowed.shape[1] and not allowed[span_number(k, j), item]:
            starts[j, item, block] &= ~bit
            continue
        steps += (items.up_at[item + 1] - items.up_at[item]) * (1 + (block >> 2))
        for place in range(items.up_at[item], items.up_at[item + 1]):
            way = items.up[place]
            head, after = items.head[way], items.after[way]
            if after != NONE and not found.ends[k, after]:
                continue
            _enliven(found, head, j)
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
    items: Items, lattice: Lattice, s: int, allowed: Bools, found: Found, budget: float
) -> bool:
    """Fill `found` for sentence `s`. `allowed[span, symbol]` limits symbols, unless empty.

    Steps grow at least as the square of the length. As soon as that shows that the whole would
    take more than the `budget`, it gives up and returns False.
    """
    first, length, steps = lattice.starts[s], lattice.starts[s + 1] - lattice.starts[s], 0
    for j in range(1, length + 1):
        if steps > budget / 100 and steps * (length / j) ** 2 > budget:
            return False
        found.live_at[j + 1], found.column[0] = found.live_at[j], j
        for arc in range(lattice.at[first + j - 1], lattice.at[first + j]):
            word = items.words + lattice.terminal[arc]
            _enliven(found, word, j)
            found.starts[j, word, (j - 1) >> 6] = 1 << ((j - 1) & 63)
        for k in range(j - 1, -1, -1):
            steps += _close(items, found, allowed, k, j)
    return True


@part
def forget(found: Found, length: int) -> None:
    for j in range(1, length + 1):
        for place in range(found.live_at[j], found.live_at[j + 1]):
            item = found.live[place]
            found.ends[j, item] = False
            for b in range((j >> 6) + 1):
                found.starts[j, item, b] = 0
