"""The inside-outside algorithm on a packed forest.

    inside[head]   = Σ_{its edges} inside[left] · inside[right]
    outside[child] = Σ_{edges that have it} outside[head] · inside[the other child]

A node's expected count is `outside · inside`, if each root starts with an outside value of
`times seen / inside[root]`. Where nodes form a cycle, their equations are solved together.

The sweeps use no logarithms. To avoid underflow, a node's inside value is `value · 2^power`, and
its outside value is kept in the opposite scale. Where plain doubles suffice, `power` is empty.
"""

import math
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints
from lcparse.forest.edges import LEAVES, ONE, ZERO, Edges
from lcparse.jit import allocating_kernel, int64, kernel, part

# All these follow from the precision and the range of doubles. None is tuned on data.
_EPSILON = 2e-16  # the relative spacing of doubles: a smaller step of Newton's changes nothing
_SINGULAR = 4e-15  # a cycle that keeps more than 1 minus this of its mass is taken never to end
_CRITICAL = 1e-7  # doubles locate a repeated root only to about the square root of their precision
_NEWTON_STEPS = 200  # ample, since each step gains at least one bit
_NO_POWER = -(2**40)  # below any real power
_MIN_SHIFT, _MAX_SHIFT = -4096, 1000  # the one makes any double zero; the other keeps 1 finite
COARSE = 256  # powers move by multiples of this, so that most terms of a sum have the same one
_MAX_SCALED = 1e40  # about 2^(COARSE / 2): a value beyond this, or its inverse, gets a new power
_MAX_PLAIN = 1e200  # roots within this and its inverse leave 100 digits of range to spare


class Inside(NamedTuple):
    """Node `v` has the inside value `value[v] · 2^power[v]`, or `value[v]` if `power` is empty."""

    value: Floats
    power: Ints


@part
def shifted(value: float, by: int) -> float:
    """`value · 2^by`, for any `by` that a sum of powers can give."""
    return value if by == 0 else math.ldexp(value, max(_MIN_SHIFT, min(by, _MAX_SHIFT)))


@part
def edge_scale(edges: Edges, power: Ints, e: int) -> float:
    """`2^(power[left] + power[right] − power[head])`, which puts an edge in its head's scale."""
    if len(power) == 0:
        return 1.0
    return shifted(1.0, power[edges.left[e]] + power[edges.right[e]] - power[edges.head[e]])


@part
def _solve(jacobian: Floats, x: Floats) -> None:
    """Replace `x` by `(I − J)⁻¹ x = (I + J + J² + …) x`, which is infinite where the sum diverges.

    This is Gaussian elimination with no pivoting, which overwrites the `jacobian` J. Eliminating
    unknown `p` sums its loops on itself, as `star = 1 / (1 − J[p, p])`.
    """
    m = len(x)
    for p in range(m):
        gap = 1 - jacobian[p, p]
        star = 1 / gap if gap > _SINGULAR else np.inf
        for b in range(p + 1, m):
            if jacobian[p, b]:
                jacobian[p, b] *= star
        if x[p]:
            x[p] *= star
        for a in range(p + 1, m):
            if jacobian[a, p]:
                for b in range(p + 1, m):
                    if jacobian[p, b]:
                        jacobian[a, b] += jacobian[a, p] * jacobian[p, b]
                if x[p]:
                    x[a] += jacobian[a, p] * x[p]
    for p in range(m - 1, -1, -1):
        for b in range(p + 1, m):
            if jacobian[p, b] and x[b]:
                x[p] += jacobian[p, b] * x[b]


@allocating_kernel
def _jacobian(edges: Edges, inside: Inside, first: int, end: int, transposed: bool) -> Floats:
    """`J[head, child] = ∂ inside[head] / ∂ inside[child]` for a cycle, at its present values."""
    low = int64(edges.head[first])
    m = edges.head[end - 1] + 1 - low
    jacobian = np.zeros((m, m))
    for e in range(first, end):
        head, left, right = edges.head[e] - low, edges.left[e], edges.right[e]
        for child, other in ((left, right), (right, left)):
            if child >= low and inside.value[other]:
                a, b = (child - low, head) if transposed else (head, child - low)
                jacobian[a, b] += inside.value[other] * edge_scale(edges, inside.power, e)
    return jacobian


@allocating_kernel
def _inside_cycle(edges: Edges, inside: Inside, first: int, end: int) -> None:
    """The least solution of `x = f(x)`, by Newton's steps `x += (I − f'(x))⁻¹ (f(x) − x)` from 0.

    Here `x` holds the inside values of the cycle whose edges go from `first` to `end`, and
    `f(x)[head] = Σ x[left] · x[right]`. If no edge has both children in the cycle, it is linear:
    one step solves it. The nodes of a cycle share one power. At a critical point, as in the uniform
    `A → A A | ε`, the steps stop just short of 1, and the values are then set to exactly 1.
    """
    value, power = inside
    low, high = int64(edges.head[first]), edges.head[end - 1] + 1
    linear, top_power = True, _NO_POWER
    for e in range(first, end):
        left, right = edges.left[e], edges.right[e]
        linear &= min(left, right) < low
        if len(power) and value[left] and value[right]:
            top_power = max(
                top_power, power[left] + power[right] + math.frexp(value[left] * value[right])[1]
            )
    if top_power > _NO_POWER:
        for node in range(low, high):
            power[node] = top_power
    step = np.zeros(high - low)
    for _ in range(1 if linear else _NEWTON_STEPS):
        for node in range(low, high):
            step[node - low] = -value[node]
        for e in range(first, end):
            if value[edges.left[e]] and value[edges.right[e]]:
                product = value[edges.left[e]] * value[edges.right[e]]
                step[edges.head[e] - low] += product * edge_scale(edges, power, e)
        moving = False
        for node in range(low, high):
            moving |= step[node - low] > _EPSILON * value[node]
        if not moving:
            break
        _solve(_jacobian(edges, inside, first, end, False), step)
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
    """Whether a solved cycle is at a critical point, where `(I − J)⁻¹ · 1` is all but infinite."""
    jacobian = _jacobian(edges, inside, first, end, False)
    visits = np.zeros(len(jacobian))
    for node in range(len(visits)):
        visits[node] = 1
    _solve(jacobian, visits)
    return bool(visits[0] > 0.1 / _CRITICAL)


@part
def _inside_acyclic(edges: Edges, inside: Inside, first: int, end: int) -> None:
    """`inside[head] += inside[left] · inside[right]` over edges that are in no cycle."""
    head, left, right = edges.head[first:end], edges.left[first:end], edges.right[first:end]
    value, power = inside
    if len(power) == 0:
        for e in range(len(head)):
            value[head[e]] += value[left[e]] * value[right[e]]
        return
    at = np.uint64(0)
    while at < len(head):
        node, total, top_power = head[at], 0.0, 0
        while at < len(head) and head[at] == node:
            product, shift = value[left[at]] * value[right[at]], power[left[at]] + power[right[at]]
            at += np.uint64(1)
            if shift == top_power:
                total += product
            elif product and (total == 0 or shift > top_power):
                total, top_power = shifted(total, top_power - shift) + product, shift
            elif product:
                total += shifted(product, shift - top_power)
        if not 1 / _MAX_SCALED < total < _MAX_SCALED:
            more = (math.frexp(total)[1] + COARSE // 2) // COARSE * COARSE
            total, top_power = math.ldexp(total, -more), top_power + more
        value[node], power[node] = total, top_power


@allocating_kernel
def sweep_inside(edges: Edges, inside: Inside) -> None:
    """`inside[head] = Σ inside[left] · inside[right]`, from the leaves up.

    On entry `inside` holds the constants and the leaves, and is zero elsewhere.
    """
    done = int64(0)
    for c in range(len(edges.cycles)):
        _inside_acyclic(edges, inside, done, edges.cycles[c, 0])
        done = edges.cycles[c, 1]
        _inside_cycle(edges, inside, edges.cycles[c, 0], done)
    _inside_acyclic(edges, inside, done, len(edges.head))


@part
def _outside_acyclic(edges: Edges, inside: Inside, outside: Floats, first: int, end: int) -> None:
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
    _solve(_jacobian(edges, inside, first, end, True), outside[low:high])
    for e in range(first, end):
        left, right = edges.left[e], edges.right[e]
        for child, other in ((left, right), (right, left)):
            if child < low and value[child] and value[other]:
                scale = edge_scale(edges, inside.power, e)
                outside[child] += outside[edges.head[e]] * value[other] * scale


@allocating_kernel
def sweep_outside(
    edges: Edges, inside: Inside, roots: Ints, times: Floats, outside: Floats
) -> None:
    """`outside[child] = Σ outside[head] · inside[other child]`, from the roots down.

    On entry `outside` is zero. Each root starts at `times / inside[root]`, so that in the end
    `outside · value` is a node's expected count.
    """
    for r in range(len(roots)):
        if inside.value[roots[r]]:
            outside[roots[r]] += times[r] / inside.value[roots[r]]
    done = len(edges.head)
    for c in range(len(edges.cycles) - 1, -1, -1):
        _outside_acyclic(edges, inside, outside, edges.cycles[c, 1], done)
        done = edges.cycles[c, 0]
        _outside_cycle(edges, inside, outside, done, edges.cycles[c, 1])
    _outside_acyclic(edges, inside, outside, int64(0), done)


@kernel
def doubles_suffice(value: Floats, roots: Ints) -> bool:
    """Whether the roots are so far from underflow that no underflow below them can matter."""
    enough = True
    for root in roots:
        enough &= root == ZERO or 1 / _MAX_PLAIN < value[root] < _MAX_PLAIN
    return enough


@allocating_kernel
def expect_unscaled(
    edges: Edges, roots: Ints, times: Floats, scratch: Floats, log_probs: Floats, weights: Floats
) -> bool:
    """The whole E-step in plain doubles. It returns False, with no results, if they do not suffice.

    It fills in `log_probs`, and turns the `weights` into counts, each `weight · outside[leaf]`.
    `scratch` has two doubles for each node. This is one kernel so that threads with small forests
    seldom wait for the interpreter's lock.
    """
    for index in range(len(scratch)):
        scratch[index] = 0
    # `roots[:0]` is only an empty array of integers, for `power`: the values are plain doubles.
    inside, outside = Inside(scratch[: edges.size], roots[:0]), scratch[edges.size :]
    inside.value[ONE] = 1
    for leaf in range(len(weights)):
        inside.value[LEAVES + leaf] = weights[leaf]
    sweep_inside(edges, inside)
    if not doubles_suffice(inside.value, roots):
        return False
    sweep_outside(edges, inside, roots, times, outside)
    for r in range(len(roots)):
        log_probs[r] = np.log(inside.value[roots[r]])
    for leaf in range(len(weights)):
        weights[leaf] *= outside[LEAVES + leaf]
    return True
