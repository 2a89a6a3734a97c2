"""The outside pass on a dense chart, which is backpropagation through `inside.py`.

For each inside term `head += left · right`, it adds `α[head] · right` to `α[left]` and
`α[head] · left` to `α[right]`. The outside values `α` are a second chart of the same shape. Inside
times outside is an entry's *marginal*: its expected count or, under MAX, the probability of the
best derivation through it, relative to the best of all.
"""

from typing import NamedTuple

from lcparse.arrays import Floats, Ints
from lcparse.chart.dense.inside import (
    Chart,
    Words,
    accumulate,
    blocks,
    clear,
    fill_column,
    rule_lists,
    rules_at,
    unsigned,
)
from lcparse.chart.dense.layout import DenseGrammar, DenseWeights
from lcparse.chart.lattice import span_number
from lcparse.jit import kernel, part
from lcparse.simd import MAX, WIDTH, Semiring, add_product, is_max, load, reduce, store, zeros


class Gradients(NamedTuple):
    """The derivative of the log-probability by each weight. It is not found under MAX."""

    rules: Floats
    arcs: Floats
    tails: Floats  # [span, tail]: the marginal of each; empty if they are not wanted


class UnaryChains(NamedTuple):
    """Unary chains from the slot `upper` down to `lower`, the next with the same `label`."""

    upper: Ints
    lower: Ints
    label: Ints
    weight: Floats  # of all such chains between the two


@part
def _largest_marginal(inside: Floats, outside: Floats, start: int, end: int) -> float:
    top = zeros(True)
    for index in range(start, end, WIDTH):
        top = add_product(top, load(inside, index, top), load(outside, index, top), MAX)
    return float(reduce(top, MAX))


@part
def _clear_row(grammar: DenseGrammar, words: Words, outer: Floats, i: int) -> None:
    """Clear the parts of a row that will be read, which are not those of absent terminals."""
    row = i * grammar.row_size
    clear(outer, row, row + grammar.first_at[grammar.empty])
    clear(outer, row + len(grammar.remainder), row + grammar.row_size)
    for arc in range(words.at[i], words.at[min(i + 1, len(words.scale))]):
        word = grammar.empty + words.terminal[arc]
        for s in unsigned(grammar.first_at[word], grammar.first_at[word + 1]):
            store(outer, row + s, 0.0)


@part
def _through_rule(
    grammar: DenseGrammar,
    weights: DenseWeights,
    outer: Floats,
    gradients: Gradients,
    r: int,
    start: int,
    suffix: float,
    semiring: Semiring,
) -> float:
    """The outside value that rule `r` gives its suffix: `Σ_c α[target, c] · weight[c, r]`.

    It also adds `α[target, c] · suffix` to the gradient of each weight. The target is in the cell
    or row of `outer` that begins at `start`.
    """
    total = zero = zeros(grammar.wide)
    for c in blocks(grammar.wide, grammar.slots[r]):
        alpha = load(outer, start + grammar.target[r] + c, zero)
        total = add_product(
            total, alpha, load(weights.values, grammar.weight[r] + c, zero), semiring
        )
        if not is_max(semiring):
            accumulate(gradients.rules, grammar.weight[r] + c, suffix, alpha, semiring)
    return float(reduce(total, semiring))


@part
def _projections(
    grammar: DenseGrammar,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    outside: Chart,
    gradients: Gradients,
    i: int,
    semiring: Semiring,
) -> None:
    """`α suffix[β] += Σ_c α projection[c,B,A] · weight[c, A → B β]`, in the row of `i`.

    First the outside values of the copied remainders go back to their originals.
    """
    rows, outer, row = chart.rows, outside.rows, i * grammar.row_size
    for s in unsigned(grammar.first_at[0], grammar.projections - grammar.copies):
        accumulate(
            outer,
            row + grammar.remainder[s],
            1.0,
            load(outer, row + grammar.copies + s, 0.0),
            semiring,
        )
    for number in rule_lists(words, i):
        for r in rules_at(grammar.projection_at, words, i, number):
            suffix = load(rows, row + grammar.suffix[r], 0.0)
            if grammar.wide is None or suffix:
                alpha = _through_rule(grammar, weights, outer, gradients, r, row, suffix, semiring)
                accumulate(outer, row + grammar.suffix[r], 1.0, alpha, semiring)


@part
def _suffixes(
    grammar: DenseGrammar,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    outside: Chart,
    gradients: Gradients,
    i: int,
    j: int,
    semiring: Semiring,
) -> None:
    """Send the outside values of one span's suffixes down: through tails, words, and then

    α goal[X](i,k)   += Σ_β α suffix[X β](i,j) · suffix[β](k,j)
    α suffix[β](k,j) += α suffix[X β](i,j) · goal[X](i,k)
    """
    rows, outer, zero = chart.rows, outside.rows, zeros(True)
    row, next_row = i * grammar.row_size, (i + 1) * grammar.row_size
    for number in rule_lists(words, i):
        for r in rules_at(grammar.tail_at, words, i, number):
            alpha, suffix = load(outer, row + grammar.target[r], 0.0), row + grammar.suffix[r]
            accumulate(outer, suffix, alpha, load(weights.values, grammar.weight[r], 0.0), semiring)
            if not is_max(semiring):
                accumulate(
                    gradients.rules, grammar.weight[r], alpha, load(rows, suffix, 0.0), semiring
                )
    for t in range(gradients.tails.shape[1]):
        tail = row + len(grammar.goal_slot) + t
        gradients.tails[span_number(i, j), t] = load(rows, tail, 0.0) * load(outer, tail, 0.0)
    for arc in range(words.at[i], words.at[i + 1]):
        word, weight = grammar.empty + words.terminal[arc], words.weight[arc] * words.scale[i]
        gradient = 0.0
        for s in unsigned(grammar.first_at[word], grammar.first_at[word + 1]):
            alpha, remainder = load(outer, row + s, 0.0), next_row + grammar.remainder[s]
            accumulate(outer, remainder, weight, alpha, semiring)
            gradient = add_product(gradient, alpha, load(rows, remainder, 0.0), semiring)
        if not is_max(semiring):
            accumulate(gradients.arcs, arc, gradient, words.scale[i], semiring)
    for x in grammar.leading:
        start, end = grammar.first_at[x], grammar.first_at[x + 1]
        if is_max(semiring) and not _largest_marginal(rows, outer, row + start, row + end):
            continue
        left, right = (
            span_number(i, i + 1) * grammar.cell_size + grammar.goals + x,
            next_row + grammar.copies,
        )
        for k in range(i + 1, j):
            goal = load(chart.cells, left, 0.0)
            if goal:
                total = zero
                for s in range(start, end, WIDTH):
                    alphas = load(outer, row + s, zero)
                    total = add_product(total, alphas, load(rows, right + s, zero), semiring)
                    accumulate(outer, right + s, goal, alphas, semiring)
                accumulate(outside.cells, left, 1.0, reduce(total, semiring), semiring)
            left, right = left + k * grammar.cell_size, right + grammar.row_size
    goals = span_number(i, j) * grammar.cell_size + grammar.goals
    for a in range(len(grammar.goal_slot)):
        accumulate(outside.cells, goals + a, 1.0, load(outer, row + a, 0.0), semiring)


@part
def _spines(
    grammar: DenseGrammar,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    outside: Chart,
    gradients: Gradients,
    i: int,
    j: int,
    semiring: Semiring,
) -> None:
    """Send the outside values of one span's cell down: through unary rules, words, and then

    α spine[c,B](i,k)        += α spine[c,A](i,j) · projection[c,B,A](k,j)
    α projection[c,B,A](k,j) += α spine[c,A](i,j) · spine[c,B](i,k)
    """
    cells, outer, values, zero = chart.cells, outside.cells, weights.values, zeros(grammar.wide)
    cell, next_row = span_number(i, j) * grammar.cell_size, (i + 1) * grammar.row_size
    for a in range(len(grammar.goal_slot)):
        accumulate(
            outer,
            cell + grammar.goal_slot[a],
            1.0,
            load(outer, cell + grammar.goals + a, 0.0),
            semiring,
        )
    for m in range(len(weights.unary) - 1, -1, -1):
        to, source, index, slots = weights.unary[m]
        for c in blocks(grammar.wide, slots):
            multiple = load(values, index + c, zero)
            accumulate(
                outer, cell + source + c, multiple, load(outer, cell + to + c, zero), semiring
            )
    if not is_max(semiring):
        for r in unsigned(grammar.word_at[-1], len(grammar.suffix)):
            for c in blocks(grammar.wide, grammar.slots[r]):
                alpha = load(outer, cell + grammar.target[r] + c, zero)
                corner = load(cells, cell + grammar.corner[r] + c, zero)
                accumulate(gradients.rules, grammar.weight[r] + c, alpha, corner, semiring)
    for arc in range(words.at[i], words.at[i + 1]):
        word, weight = words.terminal[arc], words.weight[arc] * words.scale[i]
        gradient = 0.0
        for r in unsigned(grammar.word_at[word], grammar.word_at[word + 1]):
            suffix = load(chart.rows, next_row + grammar.suffix[r], 0.0)
            if grammar.wide is None or suffix:
                alpha = _through_rule(
                    grammar, weights, outer, gradients, r, cell, weight * suffix, semiring
                )
                accumulate(outside.rows, next_row + grammar.suffix[r], weight, alpha, semiring)
                gradient = add_product(gradient, suffix, alpha, semiring)
        if not is_max(semiring):
            accumulate(gradients.arcs, arc, gradient, words.scale[i], semiring)
    shortest = span_number(i, i + 1) * grammar.cell_size
    for s in range(len(grammar.projection)):
        projection, lhs, corner, slots = grammar.projection[s]
        for c in blocks(grammar.wide, slots):
            alpha = load(outer, cell + lhs + c, zero)
            left, right = shortest + corner + c, next_row + projection + c
            for k in range(i + 1, j):
                accumulate(outer, left, alpha, load(chart.rows, right, zero), semiring)
                accumulate(outside.rows, right, alpha, load(cells, left, zero), semiring)
                left, right = left + k * grammar.cell_size, right + grammar.row_size


@kernel
def outside_pass(
    grammar: DenseGrammar,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    outside: Chart,
    gradients: Gradients,
    seed: float,
    threshold: float,
    semiring: Semiring,
) -> None:
    """Fill `outside` from `α goal[start](0,n) = seed`, and add to `gradients`.

    Spans go in the reverse of the inside order, and each column's rows are computed again when it
    is reached. A span with no marginal above `threshold` is skipped.
    """
    length = len(words.scale)
    clear(outside.cells, 0, span_number(length, length) * grammar.cell_size)
    outside.cells[span_number(0, length) * grammar.cell_size + grammar.goals] = seed
    for j in range(length, 0, -1):
        low = j
        for i in range(j - 1, -1, -1):
            cell = span_number(i, j) * grammar.cell_size
            if (
                _largest_marginal(chart.cells, outside.cells, cell, cell + grammar.cell_size)
                > threshold
            ):
                low = i
        if low == j:
            continue
        if j < length:  # the inside pass left the rows of the last column
            # `j > 0` is always True. A literal would make Numba compile `fill_column` once more.
            fill_column(grammar, weights, words, chart, low, j, j > 0, semiring)
        for i in range(low + 1, j + 1):
            _clear_row(grammar, words, outside.rows, i)
        for i in range(low, j):
            cell, row = span_number(i, j) * grammar.cell_size, i * grammar.row_size
            if i > low and (
                not is_max(semiring)
                or _largest_marginal(chart.rows, outside.rows, row, row + grammar.row_size)
                > threshold
            ):
                _projections(grammar, weights, words, chart, outside, gradients, i, semiring)
                _suffixes(grammar, weights, words, chart, outside, gradients, i, j, semiring)
            if (
                _largest_marginal(chart.cells, outside.cells, cell, cell + grammar.cell_size)
                > threshold
            ):
                _spines(grammar, weights, words, chart, outside, gradients, i, j, semiring)


@kernel
def marginals(
    grammar: DenseGrammar,
    starts: Ints,
    chart: Chart,
    outside: Chart,
    result: Floats,
    semiring: Semiring,
) -> None:
    """`result[span, A] = Σ_c spine[c,A] · α spine[c,A]`. The slots of `A` start at `starts[A]`."""
    zero = zeros(grammar.wide)
    for span in range(len(result)):
        for a in range(result.shape[1]):
            total = zero
            for c in blocks(grammar.wide, starts[a + 1] - starts[a]):
                index = span * grammar.cell_size + starts[a] + c
                inside, outer = load(chart.cells, index, zero), load(outside.cells, index, zero)
                total = add_product(total, inside, outer, semiring)
            result[span, a] = reduce(total, semiring)


@kernel
def repeated_labels(
    grammar: DenseGrammar,
    chart: Chart,
    outside: Chart,
    chains: UnaryChains,
    result: Floats,
    semiring: Semiring,
) -> None:
    """`result[span, label] = Σ α[upper] · weight · inside[lower]` over the `chains`."""
    for span in range(len(result)):
        cell = span * grammar.cell_size
        for r in range(len(chains.weight)):
            outer = outside.cells[cell + chains.upper[r]] * chains.weight[r]
            accumulate(
                result[span],
                chains.label[r],
                outer,
                chart.cells[cell + chains.lower[r]],
                semiring,
            )
