"""Inside and outside kernels for a forest whose nodes hold vectors over hidden states.

Node `v` is `value[at[v]:at[v] + size[v]] · 2^power[v]`. An edge's left child says how it is joined
to the right one, where `p` and `n` run over the entries of a vector:

    CONTRACT   head[p]    += Σ_n right[n] · left[n, p]
    OUTER      head[n, p] += right[n] · left[p]
    PAIRWISE   head[p]    += right[p] · left[p]

Vectors lie end to end and are read in whole SIMD blocks, so what overruns one is masked to zero.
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

_MASKS = np.repeat([1.0, 0.0], WIDTH)  # a block loaded from here is some ones and then zeros
_ZERO_POWER = -(2**40)  # the exponent of a node that is zero
_MAX_ITERATIONS = 100_000  # for the sum over one cycle


class Vectors(NamedTuple):
    """Where the nodes lie. From `scratch` on there is space for two copies of the largest cycle."""

    at: Ints
    size: Ints
    join: Ints
    scratch: int
    tolerance: float  # a cycle is summed until an iteration adds no more than this share


@part
def _mask(left: int) -> object:
    """A block of ones for the `left` entries that remain of a vector, and then zeros."""
    return load(_MASKS, max(WIDTH - left, 0), zeros(True))


@part
def _times(a: object, b: object) -> object:
    return add_product(zeros(True), a, b, None)


@part
def _add(array: Floats, index: int, a: object, b: object) -> None:
    store(array, index, add_product(load(array, index, b), a, b, None))


@kernel
def _join(
    value: Floats, join: int, head: int, left: int, p: int, right: int, n: int, factor: float
) -> None:
    """Add `factor` times one edge to `head`, by one of the three formulas above.

    `head`, `left` and `right` are offsets in `value`. `p` and `n` are the ranges of those indices.
    """
    zero = zeros(True)
    for block in range(0, p, WIDTH):
        scale = _times(factor, _mask(p - block))
        if join == CONTRACT:
            total = zero
            for row in range(n):
                entries = load(value, left + row * p + block, zero)
                total = add_product(total, load(value, right + row, 0.0), entries, None)
            _add(value, head + block, scale, total)
            continue
        entries = _times(scale, load(value, left + block, zero))
        if join == PAIRWISE:
            _add(value, head + block, load(value, right + block, zero), entries)
        else:
            for row in range(n):
                _add(value, head + row * p + block, load(value, right + row, 0.0), entries)


@kernel
def _join_outside(
    value: Floats,
    outside: Floats,
    join: int,
    head: int,
    left: int,
    p: int,
    right: int,
    n: int,
    factor: float,
    to: int,
    to_left: bool,
) -> float:
    """The derivative of `_join`, which returns the edge's expected count. For CONTRACT:

        α right[n]   += Σ_p α head[p] · left[n, p]
        α left[n, p] += α head[p] · right[n]

    The right child's outside values go to the offset `to`. The left child's are optional.
    """
    zero, count = zeros(True), 0.0
    if join == PAIRWISE:
        for block in range(0, p, WIDTH):
            above = _times(_times(factor, _mask(p - block)), load(outside, head + block, zero))
            alpha, right_value = (
                _times(above, load(value, left + block, zero)),
                load(value, right + block, zero),
            )
            _add(outside, to + block, 1.0, alpha)
            if to_left:
                _add(outside, left + block, above, right_value)
            count += reduce(_times(alpha, right_value), None)
        return count
    whole, last = (p - 1) // WIDTH * WIDTH, _mask((p - 1) % WIDTH + 1)
    for row in range(n):
        right_value = load(value, right + row, 0.0) * factor
        upper, lower = (head, left + row * p) if join == CONTRACT else (head + row * p, left)
        total = zero
        for block in range(0, p, WIDTH):
            above = load(outside, upper + block, zero)
            if block == whole:
                above = _times(above, last)
            total = add_product(total, above, load(value, lower + block, zero), None)
            if to_left:
                _add(outside, lower + block, right_value, above)
        alpha = reduce(total, None)
        store(outside, to + row, load(outside, to + row, 0.0) + alpha * factor)
        count += alpha * right_value
    return count


@part
def _row_length(vectors: Vectors, head: int, left: int) -> int:
    return int(vectors.size[head] if vectors.join[left] == CONTRACT else vectors.size[left])


@part
def _factor(edges: Edges, power: Ints, e: int) -> float:
    """The power of two that brings the product of an edge's children to the scale of its head."""
    return shifted(1.0, power[edges.left[e]] + power[edges.right[e]] - power[edges.head[e]])


@part
def _total(array: Floats, start: int, size: int) -> float:
    total = zeros(True)
    for block in range(0, size, WIDTH):
        total = add_product(total, _mask(size - block), load(array, start + block, total), None)
    return float(reduce(total, None))


@kernel
def _sum_cycle(
    edges: Edges,
    vectors: Vectors,
    value: Floats,
    power: Ints,
    sums: Floats,
    first: int,
    end: int,
    inward: bool,
) -> None:
    """Replace a cycle's `x` in `sums` by `x + J x + J² x + …`, until the terms are negligible.

    `J` is the linear map of the edges from `first` to `end` that stay in the cycle. For outside
    values, which is when `inward` is false, it is transposed.
    """
    low, high = edges.head[first], edges.head[end - 1]
    start = vectors.at[low]
    size = vectors.at[high] + vectors.size[high] - start
    old, new = vectors.scratch, vectors.scratch + size
    for index in range(size):
        sums[old + index] = sums[start + index]
    for _ in range(_MAX_ITERATIONS):
        for index in range(size):
            sums[new + index] = 0
        for e in range(first, end):
            head, left, right = edges.head[e], edges.left[e], edges.right[e]
            if right >= low:
                upper, lower = vectors.at[head] - start, vectors.at[right] - start
                join, left_at, factor = (
                    vectors.join[left],
                    vectors.at[left],
                    _factor(edges, power, e),
                )
                p, n = _row_length(vectors, head, left), vectors.size[right]
                if inward:
                    _join(sums, join, new + upper, left_at, p, old + lower, n, factor)
                else:
                    to = new + lower
                    _join_outside(
                        value,
                        sums,
                        join,
                        old + upper,
                        left_at,
                        p,
                        start + lower,
                        n,
                        factor,
                        to,
                        n < 0,
                    )
        settled = True
        for index in range(size):
            sums[start + index] += sums[new + index]
            settled &= sums[new + index] <= vectors.tolerance * sums[start + index]
        if settled:
            break
        old, new = new, old


@kernel
def sweep_inside(edges: Edges, vectors: Vectors, value: Floats, power: Ints) -> None:
    """`value[head] = Σ_edges join(value[left], value[right])`, in topological order.

    Inner nodes must be zero at the start. A node is rescaled when its sum strays far from 1, and
    the nodes of a cycle share one power.
    """
    first = cycle = int64(0)
    while first < len(edges.head):
        low, end = edges.head[first], first + 1
        cyclic = cycle < len(edges.cycles) and edges.cycles[cycle, 0] == first
        if cyclic:
            end, cycle = edges.cycles[cycle, 1], cycle + 1
        while end < len(edges.head) and edges.head[end] == low:
            end += 1
        high, top = edges.head[end - 1], _ZERO_POWER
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
                    _row_length(vectors, head, left),
                    vectors.size[right],
                    _factor(edges, power, e),
                )
                _join(value, vectors.join[left], places[0], places[1], p, places[2], n, factor)
        if cyclic:
            _sum_cycle(edges, vectors, value, power, value, first, end, cyclic)
        start = vectors.at[low]
        size = vectors.at[high] + vectors.size[high] - start
        total = _total(value, start, size)
        if not 1e-30 < total < 1e30:
            shift = max(math.frexp(total)[1], -1000)
            for index in range(start, start + size):
                value[index] *= math.ldexp(1.0, -shift)
            for node in range(low, high + 1):
                power[node] = top + shift if total else _ZERO_POWER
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
    """Fill in `outside`, which is given at the roots, and the expected count of each edge.

    Edges go in reverse topological order, each through `_join_outside`. Left children below
    `lowest` get no outside values, which saves work when the counts of weights are not wanted.
    """
    cycle = len(edges.cycles) - 1
    for e in range(len(edges.head) - 1, -1, -1):
        if cycle >= 0 and e < edges.cycles[cycle, 0]:
            cycle -= 1
        head, left, right = edges.head[e], edges.left[e], edges.right[e]
        to = vectors.at[right]
        if cycle >= 0 and e < edges.cycles[cycle, 1]:
            first, end = edges.cycles[cycle, 0], edges.cycles[cycle, 1]
            if e == end - 1 and power[head] > _ZERO_POWER:
                _sum_cycle(edges, vectors, value, power, outside, first, end, e < 0)
            if right >= edges.head[first]:
                to = vectors.scratch  # the cycle's own outside values are already summed
        counts[e] = 0
        if min(power[head], power[left], power[right]) > _ZERO_POWER:
            join, p, n = vectors.join[left], _row_length(vectors, head, left), vectors.size[right]
            upper, left_at, lower = vectors.at[head], vectors.at[left], vectors.at[right]
            factor, wanted = _factor(edges, power, e), left >= lowest
            counts[e] = _join_outside(
                value, outside, join, upper, left_at, p, lower, n, factor, to, wanted
            )
