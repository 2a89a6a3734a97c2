"""Kernels that sweep a packed forest: inside values, outside values and the best derivation.

A node's inside value is `value[v] · 2^power[v]`. Where plain doubles suffice `power` is empty.
"""

import math
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints
from lcparse.forest.edges import LEAVES, ONE, ZERO, Edges
from lcparse.jit import allocating_kernel, int64, kernel, part

_SINGULAR = 4e-15  # a cycle that keeps more than 1 minus this of its mass never ends
_CRITICAL = 1e-7  # doubles place a double root only to about the square root of their precision
_NEWTON_STEPS = 200  # each gains at least one bit
_NO_POWER = -(2**40)
COARSE = 256  # powers move by multiples of this, so that most terms of a sum have the same one


class Inside(NamedTuple):
    value: Floats
    power: Ints


@part
def shifted(value: float, by: int) -> float:
    """`value · 2^by`, for any `by` that a sum of powers can give."""
    return value if by == 0 else math.ldexp(value, max(-4096, min(by, 1000)))


@part
def _scale(edges: Edges, power: Ints, e: int) -> float:
    """What turns the product of an edge's children into its head's scale."""
    if len(power) == 0:
        return 1.0
    return shifted(1.0, power[edges.left[e]] + power[edges.right[e]] - power[edges.head[e]])


@part
def _solve(slopes: Floats, x: Floats) -> None:
    """Replace `x` by `(I + J + J² + …) x` for `J = slopes`: infinite where that sum diverges."""
    m = len(x)
    for p in range(m):
        gap = 1 - slopes[p, p]
        star = 1 / gap if gap > _SINGULAR else np.inf
        for b in range(p + 1, m):
            if slopes[p, b]:
                slopes[p, b] *= star
        if x[p]:
            x[p] *= star
        for a in range(p + 1, m):
            if slopes[a, p]:
                for b in range(p + 1, m):
                    if slopes[p, b]:
                        slopes[a, b] += slopes[a, p] * slopes[p, b]
                if x[p]:
                    x[a] += slopes[a, p] * x[p]
    for p in range(m - 1, -1, -1):
        for b in range(p + 1, m):
            if slopes[p, b] and x[b]:
                x[p] += slopes[p, b] * x[b]


@allocating_kernel
def _slopes(edges: Edges, inside: Inside, first: int, end: int, transposed: bool) -> Floats:
    """The Jacobian of a cycle's equations at its present values."""
    low = int64(edges.head[first])
    m = edges.head[end - 1] + 1 - low
    slopes = np.zeros((m, m))
    for e in range(first, end):
        head, left, right = edges.head[e] - low, edges.left[e], edges.right[e]
        for child, other in ((left, right), (right, left)):
            if child >= low and inside.value[other]:
                a, b = (child - low, head) if transposed else (head, child - low)
                slopes[a, b] += inside.value[other] * _scale(edges, inside.power, e)
    return slopes


@allocating_kernel
def _inside_cycle(edges: Edges, inside: Inside, first: int, end: int) -> None:
    """The least solution of `x = f(x)`, by Newton's steps `x += (I − f'(x))⁻¹ (f(x) − x)` from 0.

    One step solves a linear cycle. The nodes of a cycle share one power.
    """
    value, power = inside
    low, high = int64(edges.head[first]), edges.head[end - 1] + 1
    linear, top = True, _NO_POWER
    for e in range(first, end):
        left, right = edges.left[e], edges.right[e]
        linear &= min(left, right) < low
        if len(power) and value[left] and value[right]:
            top = max(top, power[left] + power[right] + math.frexp(value[left] * value[right])[1])
    if top > _NO_POWER:
        for node in range(low, high):
            power[node] = top
    step = np.zeros(high - low)
    for _ in range(1 if linear else _NEWTON_STEPS):
        for node in range(low, high):
            step[node - low] = -value[node]
        for e in range(first, end):
            if value[edges.left[e]] and value[edges.right[e]]:
                product = value[edges.left[e]] * value[edges.right[e]]
                step[edges.head[e] - low] += product * _scale(edges, power, e)
        moving = False
        for node in range(low, high):
            moving |= step[node - low] > 2e-16 * value[node]
        if not moving:
            break
        _solve(_slopes(edges, inside, first, end, False), step)
        for node in range(low, high):
            value[node] += step[node - low]
    one = shifted(1.0, -power[low]) if len(power) else 1.0
    critical = not linear
    for node in range(low, high):
        critical &= abs(value[node] / one - 1) < _CRITICAL
    if critical and _diverges(edges, inside, first, end):
        for node in range(low, high):
            value[node] = one


@allocating_kernel
def _diverges(edges: Edges, inside: Inside, first: int, end: int) -> bool:
    """Whether a solved cycle is, as far as doubles can tell, at a critical point."""
    slopes = _slopes(edges, inside, first, end, False)
    visits = np.zeros(len(slopes))
    for node in range(len(visits)):
        visits[node] = 1
    _solve(slopes, visits)
    return bool(visits[0] > 0.1 / _CRITICAL)


@part
def _inside_run(edges: Edges, inside: Inside, first: int, end: int) -> None:
    """`inside[head] += inside[left] · inside[right]` over edges that are in no cycle."""
    head, left, right = edges.head[first:end], edges.left[first:end], edges.right[first:end]
    value, power = inside
    if len(power) == 0:
        for e in range(len(head)):
            value[head[e]] += value[left[e]] * value[right[e]]
        return
    at = np.uint64(0)
    while at < len(head):
        node, total, top = head[at], 0.0, 0
        while at < len(head) and head[at] == node:
            product, shift = value[left[at]] * value[right[at]], power[left[at]] + power[right[at]]
            at += np.uint64(1)
            if shift == top:
                total += product
            elif product and (total == 0 or shift > top):
                total, top = shifted(total, top - shift) + product, shift
            elif product:
                total += shifted(product, shift - top)
        if not 1e-40 < total < 1e40:
            more = (math.frexp(total)[1] + COARSE // 2) // COARSE * COARSE
            total, top = math.ldexp(total, -more), top + more
        value[node], power[node] = total, top


@allocating_kernel
def sweep_inside(edges: Edges, inside: Inside) -> None:
    """Fill in `inside`, which holds the constants and the leaves, and is zero elsewhere."""
    done = int64(0)
    for c in range(len(edges.cycles)):
        _inside_run(edges, inside, done, edges.cycles[c, 0])
        done = edges.cycles[c, 1]
        _inside_cycle(edges, inside, edges.cycles[c, 0], done)
    _inside_run(edges, inside, done, len(edges.head))


@part
def _outside_run(edges: Edges, inside: Inside, outside: Floats, first: int, end: int) -> None:
    """`outside[child] += outside[head] · inside[other child]`, from the last edge to the first."""
    head, left, right = edges.head[first:end], edges.left[first:end], edges.right[first:end]
    value, power = inside
    if len(power) == 0:
        for back in range(len(head)):
            e = np.uint64(len(head) - 1 - back)
            a, b, above = left[e], right[e], outside[head[e]]
            to_a, to_b = above * value[b], above * value[a]  # read before either is written
            outside[a] += to_a
            outside[b] += to_b
        return
    for back in range(len(head)):
        e = np.uint64(len(head) - 1 - back)
        a, b, node = left[e], right[e], head[e]
        if value[a] and value[b]:
            above = outside[node] * shifted(1.0, power[a] + power[b] - power[node])
            to_a, to_b = above * value[b], above * value[a]
            outside[a] += to_a
            outside[b] += to_b


@allocating_kernel
def _outside_cycle(edges: Edges, inside: Inside, outside: Floats, first: int, end: int) -> None:
    """Solve `outside = given + f'(inside)ᵀ outside` in a cycle, and pass the result down."""
    value = inside.value
    low, high = int64(edges.head[first]), edges.head[end - 1] + 1
    _solve(_slopes(edges, inside, first, end, True), outside[low:high])
    for e in range(first, end):
        left, right = edges.left[e], edges.right[e]
        for child, other in ((left, right), (right, left)):
            if child < low and value[child] and value[other]:
                scale = _scale(edges, inside.power, e)
                outside[child] += outside[edges.head[e]] * value[other] * scale


@allocating_kernel
def sweep_outside(
    edges: Edges, inside: Inside, roots: Ints, times: Floats, outside: Floats
) -> None:
    """Fill in `outside`, which is zero, for roots that were seen so many `times`.

    Then `outside · value` is a node's expected count.
    """
    for r in range(len(roots)):
        if inside.value[roots[r]]:
            outside[roots[r]] += times[r] / inside.value[roots[r]]
    done = len(edges.head)
    for c in range(len(edges.cycles) - 1, -1, -1):
        _outside_run(edges, inside, outside, edges.cycles[c, 1], done)
        done = edges.cycles[c, 0]
        _outside_cycle(edges, inside, outside, done, edges.cycles[c, 1])
    _outside_run(edges, inside, outside, int64(0), done)


@kernel
def suffice(value: Floats, roots: Ints) -> bool:
    """Whether plain doubles do: whatever underflows below such roots is too small to matter."""
    enough = True
    for root in roots:
        enough &= root == ZERO or 1e-200 < value[root] < 1e200
    return enough


@allocating_kernel
def expect_plainly(
    edges: Edges, roots: Ints, times: Floats, room: Floats, log_probs: Floats, weights: Floats
) -> bool:
    """If plain doubles suffice, fill in `log_probs` and turn the `weights` into their counts.

    `room` has two doubles for each node. It is one call, so that threads with small forests seldom
    wait for the interpreter.
    """
    for place in range(len(room)):
        room[place] = 0
    inside, outside = Inside(room[: edges.size], roots[:0]), room[edges.size :]
    inside.value[ONE] = 1
    for leaf in range(len(weights)):
        inside.value[LEAVES + leaf] = weights[leaf]
    sweep_inside(edges, inside)
    if not suffice(inside.value, roots):
        return False
    sweep_outside(edges, inside, roots, times, outside)
    for r in range(len(roots)):
        log_probs[r] = np.log(inside.value[roots[r]])
    for leaf in range(len(weights)):
        weights[leaf] *= outside[LEAVES + leaf]
    return True
