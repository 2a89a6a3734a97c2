"""The inside pass of CKY on a dense chart, by the recurrence in `lcparse/chart/factored.py`.

That file defines spines, goals, contexts, suffixes and projections. `layout.py` describes the
cells, rows and slots that hold their values, and `docs/glossary.md` has all of these terms.

Spans are filled by their end, a column at a time, and within a column from the shortest. The
`semiring` chooses between the sum over derivations and the best one (Viterbi). Each word's weights
are multiplied by its `scale`, a power of two that keeps the chart within the range of doubles.

The arithmetic is that of `lcparse/simd.py`. `load(array, index, like)` always reads the array: its
last argument is no default, and only its type matters. With `0.0` it reads one double, and with a
block it reads a block of `WIDTH` doubles.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Bools, Floats, Ints
from lcparse.chart.dense.layout import DenseGrammar, DenseWeights
from lcparse.chart.lattice import span_number
from lcparse.jit import int64, kernel, part
from lcparse.simd import MAX, WIDTH, Semiring, add_product, load, reduce, store, zeros

# In incremental parsing, a word's scale is one over its probability given the words before it. A
# spine that is not predicted at its start has no part in that probability, and may fit the words
# far better, so its scaled value can grow with every word until it overflows. Such spines are set
# to zero in spans wider than this. The width is a safe guess, and not tuned.
_FILTERED_WIDTH = 16
MOMENTS = 3  # how many numbers `lcparse/chart/prefix/forward.py` keeps for each forward value


class Words(NamedTuple):
    """One sentence. Position `p` has the arcs from `at[p]`, each a terminal with its weight."""

    at: Ints
    terminal: Ints
    weight: Floats
    scale: Floats  # for each position
    open: Bools  # for each span, whether it may hold a constituent; empty if all may
    predicted: Floats  # `Forward.predicted`, flattened, in incremental parsing; otherwise empty
    floor: float  # a value between zero and this is raised to it, for a bound (`precision.py`)
    column: Ints  # one number, the end of the spans that are being filled, for reports of progress


class Chart(NamedTuple):
    """The values of a dense chart, as `layout.py` describes them."""

    cells: Floats  # for every span
    rows: Floats  # for every start, of the spans that end at one position


@part
def unsigned(start: int, end: int) -> range:
    """A range of unsigned numbers, which Numba does not test for being negative as indices."""
    return range(np.uint32(start), np.uint32(end))


@part
def blocks(wide: bool | None, slots: int) -> range:
    """The offset of each SIMD block in some slots. With one context there is one double."""
    return range(0, 1, 1) if wide is None else range(0, int64(slots), WIDTH)


@part
def rules_at(at: Ints, words: Words, i: int, number: int) -> range:
    """List `number` of the rules that can apply at position `i`.

    List 0 has the rules whose suffix starts with a nonterminal. Each later list has those whose
    suffix starts with the terminal of one of the position's arcs.
    """
    index = 1 + words.terminal[words.at[i] + number - 1] if number else 0
    return unsigned(at[index], at[index + 1])


@part
def rule_lists(words: Words, i: int) -> range:
    """The numbers of the lists that `rules_at` has for position `i`."""
    return range(words.at[i + 1] - words.at[i] + 1)


@part
def clear(array: Floats, start: int, end: int) -> None:
    for index in range(start, end, WIDTH):
        store(array, index, zeros(True))


@part
def accumulate(array: Floats, index: int, a: Any, b: Any, semiring: Semiring) -> None:
    """`array[index] += a · b`, for doubles or blocks."""
    store(array, index, add_product(load(array, index, b), a, b, semiring))


@part
def raise_to(floor: float, array: Floats, start: int, end: int) -> None:
    """Raise the positive values that are below `floor` to it."""
    if floor:
        for index in unsigned(start, end):
            if 0 < array[index] < floor:
                array[index] = floor


@part
def largest(array: Floats, start: int, end: int) -> float:
    top = zeros(True)
    for index in range(start, end, WIDTH):
        top = add_product(top, 1.0, load(array, index, top), MAX)
    return float(reduce(top, MAX))


@part
def _spines(
    grammar: DenseGrammar,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    i: int,
    j: int,
    semiring: Semiring,
) -> None:
    """Fill the cell of one span.

        spine[c,A](i,j) = Σ_B Σ_k spine[c,B](i,k) · projection[c,B,A](k,j)
                        + Σ_{A → w β} weight[c, A → w β] · word[w](i) · suffix[β](i+1,j)

    Then close it under the unary rules, and copy out `goal[G] = spine[context(G), G]`.
    """
    cells, values, zero = chart.cells, weights.values, zeros(grammar.wide)
    cell, next_row = span_number(i, j) * grammar.cell_size, (i + 1) * grammar.row_size
    clear(cells, cell, cell + grammar.cell_size)
    if len(words.open) and not words.open[span_number(i, j)]:
        return
    # Span (i,k) has the number k(k−1)/2 + i, so the cell of (i,k+1) is k cells after that of (i,k).
    # As the split point k moves, `left` follows the cell of (i,k), and `right` the row of (k,j).
    shortest = span_number(i, i + 1) * grammar.cell_size
    for s in range(len(grammar.projection)):
        projection, lhs, corner, slots = grammar.projection[s]
        for c in blocks(grammar.wide, slots):
            total, left, right = zero, shortest + corner + c, next_row + projection + c
            for k in range(i + 1, j):
                spine = load(cells, left, zero)
                total = add_product(total, spine, load(chart.rows, right, zero), semiring)
                left, right = left + k * grammar.cell_size, right + grammar.row_size
            accumulate(cells, cell + lhs + c, 1.0, total, semiring)
    for arc in range(words.at[i], words.at[i + 1]):
        word, weight = words.terminal[arc], words.weight[arc] * words.scale[i]
        for r in unsigned(grammar.word_at[word], grammar.word_at[word + 1]):
            suffix = weight * load(chart.rows, next_row + grammar.suffix[r], 0.0)
            if grammar.wide is None or suffix:
                for c in blocks(grammar.wide, grammar.slots[r]):
                    rule = load(values, grammar.weight[r] + c, zero)
                    accumulate(cells, cell + grammar.target[r] + c, suffix, rule, semiring)
    for m in range(len(weights.unary)):
        to, source, index, slots = weights.unary[m]
        for c in blocks(grammar.wide, slots):
            multiple = load(values, index + c, zero)
            accumulate(
                cells, cell + to + c, multiple, load(cells, cell + source + c, zero), semiring
            )
    if len(words.predicted) and j - i > _FILTERED_WIDTH:
        # `predicted` is [position, moment, slot], and the first moment is the probability.
        for slot in range(grammar.goals):  # the spine slots, which end where the goals start
            if not words.predicted[MOMENTS * i * grammar.goals + slot]:
                cells[cell + slot] = 0
    raise_to(words.floor, cells, cell, cell + grammar.goals)
    for a in range(len(grammar.goal_slot)):
        store(cells, cell + grammar.goals + a, load(cells, cell + grammar.goal_slot[a], 0.0))


@part
def _suffixes(
    grammar: DenseGrammar,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    i: int,
    j: int,
    semiring: Semiring,
) -> None:
    """Fill the suffixes of one span, whose cell is filled. `T` is a tail.

        suffix[X β](i,j) = Σ_k goal[X](i,k) · suffix[β](k,j)
        suffix[w β](i,j) = word[w](i) · suffix[β](i+1,j)
        suffix[T](i,j)   = Σ_{T → β} weight[T → β] · suffix[β](i,j)

    Suffixes that start with any other terminal than those at `i` are never written, and stay zero.
    """
    cells, rows, zero = chart.cells, chart.rows, zeros(True)
    row, next_row = i * grammar.row_size, (i + 1) * grammar.row_size
    clear(rows, row, row + grammar.first_at[0])
    goals = span_number(i, j) * grammar.cell_size + grammar.goals
    for a in range(0, len(grammar.goal_slot), WIDTH):
        store(rows, row + a, load(cells, goals + a, zero))
    shortest = span_number(i, i + 1) * grammar.cell_size + grammar.goals
    for x in grammar.leading:  # `left` and `right` follow the split point as they do in `_spines`
        for s in range(grammar.first_at[x], grammar.first_at[x + 1], WIDTH):
            total, left, right = zero, shortest + x, next_row + grammar.copies + s
            for k in range(i + 1, j):
                total = add_product(
                    total, load(cells, left, 0.0), load(rows, right, zero), semiring
                )
                left, right = left + k * grammar.cell_size, right + grammar.row_size
            store(rows, row + s, total)
    for arc in range(words.at[i], words.at[i + 1]):
        # `first_at` is indexed by symbol, and the terminals are the symbols from `grammar.empty`.
        symbol, weight = grammar.empty + words.terminal[arc], words.weight[arc] * words.scale[i]
        for s in unsigned(grammar.first_at[symbol], grammar.first_at[symbol + 1]):
            store(rows, row + s, weight * load(rows, next_row + grammar.remainder[s], 0.0))
    for number in rule_lists(words, i):
        for r in rules_at(grammar.tail_at, words, i, number):
            weight, suffix = load(weights.values, grammar.weight[r], 0.0), row + grammar.suffix[r]
            accumulate(rows, row + grammar.target[r], weight, load(rows, suffix, 0.0), semiring)


@part
def _projections(
    grammar: DenseGrammar,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    i: int,
    semiring: Semiring,
) -> None:
    """Fill the copies of remainders and the projections of one span, whose suffixes are filled.

    projection[c,B,A](i,j) = Σ_{A → B β} weight[c, A → B β] · suffix[β](i,j)
    """
    rows, row, zero = chart.rows, i * grammar.row_size, zeros(grammar.wide)
    for s in unsigned(grammar.first_at[0], grammar.projections - grammar.copies):
        store(rows, row + grammar.copies + s, load(rows, row + grammar.remainder[s], 0.0))
    clear(rows, row + grammar.projections, row + grammar.row_size)
    for number in rule_lists(words, i):
        for r in rules_at(grammar.projection_at, words, i, number):
            suffix = load(rows, row + grammar.suffix[r], 0.0)
            if grammar.wide is None or suffix:
                for c in blocks(grammar.wide, grammar.slots[r]):
                    rule = load(weights.values, grammar.weight[r] + c, zero)
                    accumulate(rows, row + grammar.target[r] + c, suffix, rule, semiring)


@kernel
def fill_column(
    grammar: DenseGrammar,
    weights: DenseWeights,
    words: Words,
    chart: Chart,
    low: int,
    j: int,
    rows_only: bool,
    semiring: Semiring,
) -> None:
    """Fill the spans `(i,j)` for `i` from `j − 1` down to `low`, from `suffix[ε](j,j) = 1`.

    Only one column's rows are kept. `rows_only` restores those of a column whose cells are filled.

    Numba would compile another copy of this kernel for each literal argument. So other kernels pass
    `int64(0)` for 0, and for `rows_only` a comparison whose result is always the same.
    """
    clear(chart.rows, j * grammar.row_size, j * grammar.row_size + len(grammar.remainder))
    chart.rows[j * grammar.row_size + grammar.empty], words.column[0] = 1, j
    for i in range(j - 1, low - 1, -1):
        if not rows_only:
            _spines(grammar, weights, words, chart, i, j, semiring)
        if i > low:
            _suffixes(grammar, weights, words, chart, i, j, semiring)
            _projections(grammar, weights, words, chart, i, semiring)
            raise_to(words.floor, chart.rows, i * grammar.row_size, (i + 1) * grammar.row_size)


@part
def rescaling(value: float) -> float:
    """The power of two that brings a value near to 1."""
    return math.ldexp(1.0, max(-500, min(-math.frexp(value)[1], 500)))


@kernel
def inside_pass(
    grammar: DenseGrammar, weights: DenseWeights, words: Words, chart: Chart, semiring: Semiring
) -> float:
    """Fill the chart, choose each word's scale, and return the scaled `goal[start](0,n)`.

    A word's scale undoes the size of the widest non-zero span that ends just before it.
    """
    length, scale = len(words.scale), 1.0
    for j in range(1, length + 1):
        words.scale[j - 1] = scale
        # `j == 0` is always False. A literal would make Numba compile `fill_column` once more.
        fill_column(grammar, weights, words, chart, int64(0), j, j == 0, semiring)
        for i in range(j):
            cell = span_number(i, j) * grammar.cell_size
            scale = largest(chart.cells, cell, cell + grammar.goals)
            if scale:
                break
        scale = rescaling(scale)
    return float(chart.cells[span_number(0, length) * grammar.cell_size + grammar.goals])
