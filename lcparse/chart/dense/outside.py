"""Kernels that send outside values down a filled dense chart: those of `inside`, run backwards.

`outside` mirrors `chart`, and the product of the two is the share of the sentence's probability
that goes through an entry or, under MAX, that of the best derivation through it.
"""

from typing import NamedTuple

from lcparse.arrays import Floats, Ints
from lcparse.chart.dense.inside import (
    Chart,
    Words,
    add_to,
    clear,
    each,
    fill_column,
    listed,
    places,
    turns,
)
from lcparse.chart.dense.layout import DenseWeights, Rows
from lcparse.chart.packed.recognise import span_number
from lcparse.jit import kernel, part
from lcparse.simd import MAX, WIDTH, Semiring, add_product, is_max, load, reduce, store, zeros


class Gradients(NamedTuple):
    """The derivative of the log-probability by each weight. It is not found under MAX."""

    rules: Floats
    arcs: Floats
    tails: Floats  # [span, tail]: the share of each, where there is room for it


class Returns(NamedTuple):
    """Unary chains from the lane `upper` down to `lower`, the next one with the same `label`."""

    upper: Ints
    lower: Ints
    label: Ints
    weight: Floats  # of all such chains between the two


@part
def _peak(inside: Floats, outside: Floats, start: int, end: int) -> float:
    top = zeros(True)
    for place in range(start, end, WIDTH):
        top = add_product(top, load(inside, place, top), load(outside, place, top), MAX)
    return float(reduce(top, MAX))


@part
def _clear_row(rows: Rows, words: Words, above: Floats, i: int) -> None:
    """Clear all of a row that is read: the rests that start with other words than its are not."""
    row = i * rows.row
    clear(above, row, row + rows.first_at[rows.empty])
    clear(above, row + len(rows.then), row + rows.row)
    for arc in range(words.at[i], words.at[min(i + 1, len(words.scale))]):
        word = rows.empty + words.terminal[arc]
        for s in places(rows.first_at[word], rows.first_at[word + 1]):
            store(above, row + s, 0.0)


@part
def _rule(
    rows: Rows,
    weights: DenseWeights,
    above: Floats,
    slopes: Gradients,
    r: int,
    start: int,
    rest: float,
    semiring: Semiring,
) -> float:
    """The outside value of a rest by way of rule `r`, whose target is in `above` from `start`."""
    total = zero = zeros(rows.wide)
    for c in each(rows.wide, rows.lanes[r]):
        share = load(above, start + rows.target[r] + c, zero)
        total = add_product(total, share, load(weights.values, rows.weight[r] + c, zero), semiring)
        if not is_max(semiring):
            add_to(slopes.rules, rows.weight[r] + c, rest, share, semiring)
    return float(reduce(total, semiring))


@part
def _steps(
    rows: Rows,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    outside: Chart,
    slopes: Gradients,
    i: int,
    semiring: Semiring,
) -> None:
    work, above, row = chart.rows, outside.rows, i * rows.row
    for s in places(rows.first_at[0], rows.steps - rows.copies):
        add_to(above, row + rows.then[s], 1.0, load(above, row + rows.copies + s, 0.0), semiring)
    for turn in turns(words, i):
        for r in listed(rows.step_at, words, i, turn):
            rest = load(work, row + rows.rest[r], 0.0)
            if rows.wide is None or rest:
                share = _rule(rows, weights, above, slopes, r, row, rest, semiring)
                add_to(above, row + rows.rest[r], 1.0, share, semiring)


@part
def _rests(
    rows: Rows,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    outside: Chart,
    slopes: Gradients,
    i: int,
    j: int,
    semiring: Semiring,
) -> None:
    work, above, zero = chart.rows, outside.rows, zeros(True)
    row, below = i * rows.row, (i + 1) * rows.row
    for turn in turns(words, i):
        for r in listed(rows.tail_at, words, i, turn):
            share, rest = load(above, row + rows.target[r], 0.0), row + rows.rest[r]
            add_to(above, rest, share, load(weights.values, rows.weight[r], 0.0), semiring)
            if not is_max(semiring):
                add_to(slopes.rules, rows.weight[r], share, load(work, rest, 0.0), semiring)
    for t in range(slopes.tails.shape[1]):
        tail = row + len(rows.goal_lane) + t
        slopes.tails[span_number(i, j), t] = load(work, tail, 0.0) * load(above, tail, 0.0)
    for arc in range(words.at[i], words.at[i + 1]):
        word, weight = rows.empty + words.terminal[arc], words.weight[arc] * words.scale[i]
        slope = 0.0
        for s in places(rows.first_at[word], rows.first_at[word + 1]):
            share, then = load(above, row + s, 0.0), below + rows.then[s]
            add_to(above, then, weight, share, semiring)
            slope = add_product(slope, share, load(work, then, 0.0), semiring)
        if not is_max(semiring):
            add_to(slopes.arcs, arc, slope, words.scale[i], semiring)
    for x in rows.leading:
        start, end = rows.first_at[x], rows.first_at[x + 1]
        if is_max(semiring) and not _peak(work, above, row + start, row + end):
            continue
        left, right = span_number(i, i + 1) * rows.cell + rows.goals + x, below + rows.copies
        for k in range(i + 1, j):
            goal = load(chart.cells, left, 0.0)
            if goal:
                total = zero
                for s in range(start, end, WIDTH):
                    shares = load(above, row + s, zero)
                    total = add_product(total, shares, load(work, right + s, zero), semiring)
                    add_to(above, right + s, goal, shares, semiring)
                add_to(outside.cells, left, 1.0, reduce(total, semiring), semiring)
            left, right = left + k * rows.cell, right + rows.row
    goals = span_number(i, j) * rows.cell + rows.goals
    for a in range(len(rows.goal_lane)):
        add_to(outside.cells, goals + a, 1.0, load(above, row + a, 0.0), semiring)


@part
def _spines(
    rows: Rows,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    outside: Chart,
    slopes: Gradients,
    i: int,
    j: int,
    semiring: Semiring,
) -> None:
    cells, above, values, zero = chart.cells, outside.cells, weights.values, zeros(rows.wide)
    cell, below = span_number(i, j) * rows.cell, (i + 1) * rows.row
    for a in range(len(rows.goal_lane)):
        add_to(
            above, cell + rows.goal_lane[a], 1.0, load(above, cell + rows.goals + a, 0.0), semiring
        )
    for m in range(len(weights.moves) - 1, -1, -1):
        to, source, place, lanes = weights.moves[m]
        for c in each(rows.wide, lanes):
            multiple = load(values, place + c, zero)
            add_to(above, cell + source + c, multiple, load(above, cell + to + c, zero), semiring)
    if not is_max(semiring):
        for r in places(rows.word_at[-1], len(rows.rest)):
            for c in each(rows.wide, rows.lanes[r]):
                share = load(above, cell + rows.target[r] + c, zero)
                corner = load(cells, cell + rows.corner[r] + c, zero)
                add_to(slopes.rules, rows.weight[r] + c, share, corner, semiring)
    for arc in range(words.at[i], words.at[i + 1]):
        word, weight = words.terminal[arc], words.weight[arc] * words.scale[i]
        slope = 0.0
        for r in places(rows.word_at[word], rows.word_at[word + 1]):
            rest = load(chart.rows, below + rows.rest[r], 0.0)
            if rows.wide is None or rest:
                share = _rule(rows, weights, above, slopes, r, cell, weight * rest, semiring)
                add_to(outside.rows, below + rows.rest[r], weight, share, semiring)
                slope = add_product(slope, rest, share, semiring)
        if not is_max(semiring):
            add_to(slopes.arcs, arc, slope, words.scale[i], semiring)
    shortest = span_number(i, i + 1) * rows.cell
    for s in range(len(rows.step)):
        step, lhs, corner, lanes = rows.step[s]
        for c in each(rows.wide, lanes):
            share = load(above, cell + lhs + c, zero)
            left, right = shortest + corner + c, below + step + c
            for k in range(i + 1, j):
                add_to(above, left, share, load(chart.rows, right, zero), semiring)
                add_to(outside.rows, right, share, load(cells, left, zero), semiring)
                left, right = left + k * rows.cell, right + rows.row


@kernel
def descend(
    rows: Rows,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    outside: Chart,
    slopes: Gradients,
    seed: float,
    least: float,
    semiring: Semiring,
) -> None:
    """Fill `outside` from `seed` at the root, passing over spans with no share above `least`."""
    length = len(words.scale)
    clear(outside.cells, 0, span_number(length, length) * rows.cell)
    outside.cells[span_number(0, length) * rows.cell + rows.goals] = seed
    for j in range(length, 0, -1):
        low = j
        for i in range(j - 1, -1, -1):
            cell = span_number(i, j) * rows.cell
            if _peak(chart.cells, outside.cells, cell, cell + rows.cell) > least:
                low = i
        if low == j:
            continue
        if j < length:  # the rows of the last column are still there
            fill_column(rows, weights, words, chart, low, j, j > 0, semiring)
        for i in range(low + 1, j + 1):
            _clear_row(rows, words, outside.rows, i)
        for i in range(low, j):
            cell, row = span_number(i, j) * rows.cell, i * rows.row
            if i > low and (
                not is_max(semiring) or _peak(chart.rows, outside.rows, row, row + rows.row) > least
            ):
                _steps(rows, weights, words, chart, outside, slopes, i, semiring)
                _rests(rows, weights, words, chart, outside, slopes, i, j, semiring)
            if _peak(chart.cells, outside.cells, cell, cell + rows.cell) > least:
                _spines(rows, weights, words, chart, outside, slopes, i, j, semiring)


@kernel
def shares(
    rows: Rows, starts: Ints, chart: Chart, outside: Chart, result: Floats, semiring: Semiring
) -> None:
    """`result[span, A]`: the share of `A` over all its lanes, which start at `starts[A]`."""
    zero = zeros(rows.wide)
    for span in range(len(result)):
        for a in range(result.shape[1]):
            total = zero
            for c in each(rows.wide, starts[a + 1] - starts[a]):
                place = span * rows.cell + starts[a] + c
                inside, above = load(chart.cells, place, zero), load(outside.cells, place, zero)
                total = add_product(total, inside, above, semiring)
            result[span, a] = reduce(total, semiring)


@kernel
def repeats(
    rows: Rows, chart: Chart, outside: Chart, returns: Returns, result: Floats, semiring: Semiring
) -> None:
    """`result[span, label] = Σ outside[upper] · weight · inside[lower]` over the `returns`."""
    for span in range(len(result)):
        cell = span * rows.cell
        for r in range(len(returns.weight)):
            above = outside.cells[cell + returns.upper[r]] * returns.weight[r]
            add_to(
                result[span],
                returns.label[r],
                above,
                chart.cells[cell + returns.lower[r]],
                semiring,
            )
