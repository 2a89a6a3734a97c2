"""Kernels that sweep a forest whose nodes hold vectors.

Node `v` is `value[at[v]:at[v] + size[v]] · 2^power[v]`. An edge's left child says how it is joined
to the right one, where `p` and `n` run over the entries of a vector:

    CONTRACT   head[p]   += Σ_n right[n] · left[n, p]
    OUTER      head[n, p] += right[n] · left[p]
    PAIRWISE   head[p]   += right[p] · left[p]

Vectors lie end to end and are read in whole blocks, so what overruns one is masked to zero.
Cycles must run through right children only, which makes them linear.
"""

import math
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints
from lcparse.forest.edges import Edges
from lcparse.forest.sweeps import shifted
from lcparse.jit import int64, kernel, part
from lcparse.simd import WIDTH, add_product, load, reduce, store, zeros

CONTRACT, OUTER, PAIRWISE = 0, 1, 2

_MASKS = np.repeat([1.0, 0.0], WIDTH)
_NO_POWER = -(2**40)  # of a node that is zero
_ROUNDS = 100_000  # of a cycle


class Vectors(NamedTuple):
    """Where the nodes lie. From `spare` on there is room for two copies of the largest cycle."""

    at: Ints
    size: Ints
    join: Ints
    spare: int
    tolerance: float  # a cycle is summed until a round adds no more than this share


@part
def _mask(left: int) -> object:
    return load(_MASKS, max(WIDTH - left, 0), zeros(True))


@part
def _times(a: object, b: object) -> object:
    return add_product(zeros(True), a, b, None)


@part
def _add(array: Floats, place: int, a: object, b: object) -> None:
    store(array, place, add_product(load(array, place, b), a, b, None))


@kernel
def _join(
    value: Floats, how: int, head: int, left: int, p: int, right: int, n: int, factor: float
) -> None:
    """Add `factor` times one edge to `head`. `p` is the length of a row of `left`."""
    zero = zeros(True)
    for block in range(0, p, WIDTH):
        scale = _times(factor, _mask(p - block))
        if how == CONTRACT:
            total = zero
            for row in range(n):
                entries = load(value, left + row * p + block, zero)
                total = add_product(total, load(value, right + row, 0.0), entries, None)
            _add(value, head + block, scale, total)
            continue
        entries = _times(scale, load(value, left + block, zero))
        if how == PAIRWISE:
            _add(value, head + block, load(value, right + block, zero), entries)
        else:
            for row in range(n):
                _add(value, head + row * p + block, load(value, right + row, 0.0), entries)


@kernel
def _part(
    value: Floats,
    outside: Floats,
    how: int,
    head: int,
    left: int,
    p: int,
    right: int,
    n: int,
    factor: float,
    to: int,
    to_left: bool,
) -> float:
    """Send the outside values at `head` to `to`, for the right child, and `to_left` if asked.

    The result is the edge's expected count.
    """
    zero, count = zeros(True), 0.0
    if how == PAIRWISE:
        for block in range(0, p, WIDTH):
            above = _times(_times(factor, _mask(p - block)), load(outside, head + block, zero))
            share, own = (
                _times(above, load(value, left + block, zero)),
                load(value, right + block, zero),
            )
            _add(outside, to + block, 1.0, share)
            if to_left:
                _add(outside, left + block, above, own)
            count += reduce(_times(share, own), None)
        return count
    whole, last = (p - 1) // WIDTH * WIDTH, _mask((p - 1) % WIDTH + 1)
    for row in range(n):
        own = load(value, right + row, 0.0) * factor
        upper, lower = (head, left + row * p) if how == CONTRACT else (head + row * p, left)
        total = zero
        for block in range(0, p, WIDTH):
            above = load(outside, upper + block, zero)
            if block == whole:
                above = _times(above, last)
            total = add_product(total, above, load(value, lower + block, zero), None)
            if to_left:
                _add(outside, lower + block, own, above)
        share = reduce(total, None)
        store(outside, to + row, load(outside, to + row, 0.0) + share * factor)
        count += share * own
    return count


@part
def _row(vectors: Vectors, head: int, left: int) -> int:
    return int(vectors.size[head] if vectors.join[left] == CONTRACT else vectors.size[left])


@part
def _factor(edges: Edges, power: Ints, e: int) -> float:
    return shifted(1.0, power[edges.left[e]] + power[edges.right[e]] - power[edges.head[e]])


@part
def _total(array: Floats, start: int, size: int) -> float:
    total = zeros(True)
    for block in range(0, size, WIDTH):
        total = add_product(total, _mask(size - block), load(array, start + block, total), None)
    return float(reduce(total, None))


@kernel
def _go_round(
    edges: Edges,
    vectors: Vectors,
    value: Floats,
    power: Ints,
    sums: Floats,
    first: int,
    end: int,
    inward: bool,
) -> None:
    """Add `J x + J² x + …` to a cycle's `x` in `sums`; `J` is transposed unless `inward`."""
    low, high = edges.head[first], edges.head[end - 1]
    start = vectors.at[low]
    size = vectors.at[high] + vectors.size[high] - start
    old, new = vectors.spare, vectors.spare + size
    for place in range(size):
        sums[old + place] = sums[start + place]
    for _ in range(_ROUNDS):
        for place in range(size):
            sums[new + place] = 0
        for e in range(first, end):
            head, left, right = edges.head[e], edges.left[e], edges.right[e]
            if right >= low:
                upper, lower = vectors.at[head] - start, vectors.at[right] - start
                how, own, factor = vectors.join[left], vectors.at[left], _factor(edges, power, e)
                p, n = _row(vectors, head, left), vectors.size[right]
                if inward:
                    _join(sums, how, new + upper, own, p, old + lower, n, factor)
                else:
                    to = new + lower
                    _part(
                        value, sums, how, old + upper, own, p, start + lower, n, factor, to, n < 0
                    )
        settled = True
        for place in range(size):
            sums[start + place] += sums[new + place]
            settled &= sums[new + place] <= vectors.tolerance * sums[start + place]
        if settled:
            break
        old, new = new, old


@kernel
def sweep_inside(edges: Edges, vectors: Vectors, value: Floats, power: Ints) -> None:
    """Fill in the inner nodes, which are zero. The nodes of a cycle share one power."""
    first = cycle = int64(0)
    while first < len(edges.head):
        low, end = edges.head[first], first + 1
        cyclic = cycle < len(edges.cycles) and edges.cycles[cycle, 0] == first
        if cyclic:
            end, cycle = edges.cycles[cycle, 1], cycle + 1
        while end < len(edges.head) and edges.head[end] == low:
            end += 1
        high, top = edges.head[end - 1], _NO_POWER
        for e in range(first, end):
            if edges.right[e] < low:
                top = max(top, power[edges.left[e]] + power[edges.right[e]])
        for node in range(low, high + 1):
            power[node] = top
        for e in range(first, end):
            head, left, right = edges.head[e], edges.left[e], edges.right[e]
            if right < low:
                places = vectors.at[head], vectors.at[left], vectors.at[right]
                p, n, factor = (
                    _row(vectors, head, left),
                    vectors.size[right],
                    _factor(edges, power, e),
                )
                _join(value, vectors.join[left], places[0], places[1], p, places[2], n, factor)
        if cyclic:
            _go_round(edges, vectors, value, power, value, first, end, cyclic)
        start = vectors.at[low]
        size = vectors.at[high] + vectors.size[high] - start
        total = _total(value, start, size)
        if not 1e-30 < total < 1e30:
            more = max(math.frexp(total)[1], -1000)
            for place in range(start, start + size):
                value[place] *= math.ldexp(1.0, -more)
            for node in range(low, high + 1):
                power[node] = top + more if total else _NO_POWER
        first = end


@kernel
def sweep_outside(
    edges: Edges,
    vectors: Vectors,
    value: Floats,
    power: Ints,
    outside: Floats,
    lowest: int,
    counts: Floats,
) -> None:
    """Fill in `outside`, given at the roots, and the expected count of each edge.

    Left children below `lowest` get no outside values, which spares work if they are not wanted.
    """
    cycle = len(edges.cycles) - 1
    for e in range(len(edges.head) - 1, -1, -1):
        if cycle >= 0 and e < edges.cycles[cycle, 0]:
            cycle -= 1
        head, left, right = edges.head[e], edges.left[e], edges.right[e]
        to = vectors.at[right]
        if cycle >= 0 and e < edges.cycles[cycle, 1]:
            first, end = edges.cycles[cycle, 0], edges.cycles[cycle, 1]
            if e == end - 1 and power[head] > _NO_POWER:
                _go_round(edges, vectors, value, power, outside, first, end, e < 0)
            if right >= edges.head[first]:
                to = vectors.spare  # the cycle's own outside values are whole already
        counts[e] = 0
        if min(power[head], power[left], power[right]) > _NO_POWER:
            how, p, n = vectors.join[left], _row(vectors, head, left), vectors.size[right]
            upper, own, lower = vectors.at[head], vectors.at[left], vectors.at[right]
            factor, wanted = _factor(edges, power, e), left >= lowest
            counts[e] = _part(value, outside, how, upper, own, p, lower, n, factor, to, wanted)
