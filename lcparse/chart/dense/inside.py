"""Kernels that fill a dense chart, a column of spans at a time, by the recurrences of `factored`.

The `semiring` says whether they sum over derivations or take the best one. Each word's
weights are multiplied by its `scale`, a power of two that keeps the chart within doubles.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Bools, Floats, Ints
from lcparse.chart.dense.layout import DenseWeights, Rows
from lcparse.chart.packed.recognise import span_number
from lcparse.jit import int64, kernel, part
from lcparse.simd import MAX, WIDTH, Semiring, add_product, load, reduce, store, zeros

# Scales fit only the spines that are expected. Over a span this wide the others could overflow.
_FILTERED = 16


class Words(NamedTuple):
    """One sentence. Position `p` has the arcs from `at[p]`."""

    at: Ints
    terminal: Ints
    weight: Floats
    scale: Floats
    open: Bools  # for each span, whether it may hold a constituent; empty if all may
    expected: Floats  # `Forward.ahead`, flat, when reading from left to right; otherwise empty
    floor: float  # a value between zero and this is raised to it, for a bound (see `precision`)
    column: Ints  # one number, the end of the spans that are being filled, for reports of progress


class Chart(NamedTuple):
    cells: Floats  # for every span
    rows: Floats  # for every start, of the spans that end at one position


@part
def places(start: int, end: int) -> range:
    """A range of unsigned numbers, which Numba does not test for being negative as indices."""
    return range(np.uint32(start), np.uint32(end))


@part
def each(wide: bool | None, lanes: int) -> range:
    """Where each block of some lanes starts."""
    return range(0, 1, 1) if wide is None else range(0, int64(lanes), WIDTH)


@part
def listed(at: Ints, words: Words, i: int, turn: int) -> range:
    """The rules of `at` whose rests start with no word at turn 0, and then with each arc at `i`."""
    place = 1 + words.terminal[words.at[i] + turn - 1] if turn else 0
    return places(at[place], at[place + 1])


@part
def turns(words: Words, i: int) -> range:
    return range(words.at[i + 1] - words.at[i] + 1)


@part
def clear(array: Floats, start: int, end: int) -> None:
    for place in range(start, end, WIDTH):
        store(array, place, zeros(True))


@part
def add_to(array: Floats, place: int, a: Any, b: Any, semiring: Semiring) -> None:
    """`array[place] += a · b`, for doubles or blocks."""
    store(array, place, add_product(load(array, place, b), a, b, semiring))


@part
def raise_to(floor: float, array: Floats, start: int, end: int) -> None:
    if floor:
        for place in places(start, end):
            if 0 < array[place] < floor:
                array[place] = floor


@part
def largest(array: Floats, start: int, end: int) -> float:
    top = zeros(True)
    for place in range(start, end, WIDTH):
        top = add_product(top, 1.0, load(array, place, top), MAX)
    return float(reduce(top, MAX))


@part
def _spines(
    rows: Rows,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    i: int,
    j: int,
    semiring: Semiring,
) -> None:
    """Fill the cell of one span."""
    cells, values, zero = chart.cells, weights.values, zeros(rows.wide)
    cell, below = span_number(i, j) * rows.cell, (i + 1) * rows.row
    clear(cells, cell, cell + rows.cell)
    if len(words.open) and not words.open[span_number(i, j)]:
        return
    shortest = span_number(i, i + 1) * rows.cell
    for s in range(len(rows.step)):
        step, lhs, corner, lanes = rows.step[s]
        for c in each(rows.wide, lanes):
            total, left, right = zero, shortest + corner + c, below + step + c
            for k in range(i + 1, j):
                spine = load(cells, left, zero)
                total = add_product(total, spine, load(chart.rows, right, zero), semiring)
                left, right = left + k * rows.cell, right + rows.row
            add_to(cells, cell + lhs + c, 1.0, total, semiring)
    for arc in range(words.at[i], words.at[i + 1]):
        word, weight = words.terminal[arc], words.weight[arc] * words.scale[i]
        for r in places(rows.word_at[word], rows.word_at[word + 1]):
            rest = weight * load(chart.rows, below + rows.rest[r], 0.0)
            if rows.wide is None or rest:
                for c in each(rows.wide, rows.lanes[r]):
                    rule = load(values, rows.weight[r] + c, zero)
                    add_to(cells, cell + rows.target[r] + c, rest, rule, semiring)
    for m in range(len(weights.moves)):
        to, source, place, lanes = weights.moves[m]
        for c in each(rows.wide, lanes):
            multiple = load(values, place + c, zero)
            add_to(cells, cell + to + c, multiple, load(cells, cell + source + c, zero), semiring)
    if len(words.expected) and j - i > _FILTERED:
        for lane in range(rows.goals):
            if not words.expected[3 * i * rows.goals + lane]:
                cells[cell + lane] = 0
    raise_to(words.floor, cells, cell, cell + rows.goals)
    for a in range(len(rows.goal_lane)):
        store(cells, cell + rows.goals + a, load(cells, cell + rows.goal_lane[a], 0.0))


@part
def _rests(
    rows: Rows,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    i: int,
    j: int,
    semiring: Semiring,
) -> None:
    """Fill the rests of one span, whose cell is filled. Those of other words than its stay zero."""
    cells, work, zero = chart.cells, chart.rows, zeros(True)
    row, below = i * rows.row, (i + 1) * rows.row
    clear(work, row, row + rows.first_at[0])
    goals = span_number(i, j) * rows.cell + rows.goals
    for a in range(0, len(rows.goal_lane), WIDTH):
        store(work, row + a, load(cells, goals + a, zero))
    shortest = span_number(i, i + 1) * rows.cell + rows.goals
    for x in rows.leading:
        for s in range(rows.first_at[x], rows.first_at[x + 1], WIDTH):
            total, left, right = zero, shortest + x, below + rows.copies + s
            for k in range(i + 1, j):
                total = add_product(
                    total, load(cells, left, 0.0), load(work, right, zero), semiring
                )
                left, right = left + k * rows.cell, right + rows.row
            store(work, row + s, total)
    for arc in range(words.at[i], words.at[i + 1]):
        word, weight = rows.empty + words.terminal[arc], words.weight[arc] * words.scale[i]
        for s in places(rows.first_at[word], rows.first_at[word + 1]):
            store(work, row + s, weight * load(work, below + rows.then[s], 0.0))
    for turn in turns(words, i):
        for r in listed(rows.tail_at, words, i, turn):
            weight, rest = load(weights.values, rows.weight[r], 0.0), row + rows.rest[r]
            add_to(work, row + rows.target[r], weight, load(work, rest, 0.0), semiring)


@part
def _steps(
    rows: Rows, weights: DenseWeights, words: Words, chart: Chart, i: int, semiring: Semiring
) -> None:
    """Fill the copies and steps of one span, whose rests are filled."""
    work, row, zero = chart.rows, i * rows.row, zeros(rows.wide)
    for s in places(rows.first_at[0], rows.steps - rows.copies):
        store(work, row + rows.copies + s, load(work, row + rows.then[s], 0.0))
    clear(work, row + rows.steps, row + rows.row)
    for turn in turns(words, i):
        for r in listed(rows.step_at, words, i, turn):
            rest = load(work, row + rows.rest[r], 0.0)
            if rows.wide is None or rest:
                for c in each(rows.wide, rows.lanes[r]):
                    rule = load(weights.values, rows.weight[r] + c, zero)
                    add_to(work, row + rows.target[r] + c, rest, rule, semiring)


@kernel
def fill_column(
    rows: Rows,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    low: int,
    j: int,
    again: bool,
    semiring: Semiring,
) -> None:
    """Fill the spans from `low` on that end at `j`. If it is done `again`, fill only the rows."""
    clear(chart.rows, j * rows.row, j * rows.row + len(rows.then))
    chart.rows[j * rows.row + rows.empty], words.column[0] = 1, j
    for i in range(j - 1, low - 1, -1):
        if not again:
            _spines(rows, weights, words, chart, i, j, semiring)
        if i > low:
            _rests(rows, weights, words, chart, i, j, semiring)
            _steps(rows, weights, words, chart, i, semiring)
            raise_to(words.floor, chart.rows, i * rows.row, (i + 1) * rows.row)


@part
def counterweight(value: float) -> float:
    """The power of two that brings a value near to 1."""
    return math.ldexp(1.0, max(-500, min(-math.frexp(value)[1], 500)))


@kernel
def fill(
    rows: Rows, weights: DenseWeights, words: Words, chart: Chart, semiring: Semiring
) -> float:
    """Fill the chart and choose the scales. The result is the sentence's scaled value."""
    length, scale = len(words.scale), 1.0
    for j in range(1, length + 1):
        words.scale[j - 1] = scale
        fill_column(rows, weights, words, chart, int64(0), j, j == 0, semiring)
        for i in range(j):  # the next word makes up for the widest span so far
            cell = span_number(i, j) * rows.cell
            scale = largest(chart.cells, cell, cell + rows.goals)
            if scale:
                break
        scale = counterweight(scale)
    return float(chart.cells[span_number(0, length) * rows.cell + rows.goals])
