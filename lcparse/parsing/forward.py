"""Kernels for prefix probabilities: a forward pass beside the dense chart (Stolcke 1995).

After `j` words, `wait[j][β]` is the probability of having emitted them and being about to generate
the rest `β`, and `ahead[j][c,A]` that of a spine which starts there going up through `A`:

    wait[j][β] = Σ_i Σ_{A → B β} ahead[i][c,A] · spine[c,B](i,j) · weight[c, A → B β]
               + Σ_k Σ_X wait[k][X β] · goal[X](k,j)
    ahead[j][c,A] = Σ_G Σ_β wait[j][G β] · future[G; c,A]

What is unfinished has mass one, and `future` has closed left recursion. Each word is scaled by one
over its probability, so all of these are conditional on the words so far.

The pass is linear, and carries three *moments*: plain `MASS`; the mass whose rule is the `TOP` one
of its goal; and mass times `DEPTH`. A goal is one deeper than the rule that waits for it, unless it
is the last symbol of a top rule, and so takes the place of that rule's own goal.
"""

import math
from typing import NamedTuple

from lcparse.arrays import Floats, Ints
from lcparse.jit import int64, kernel, part
from lcparse.parsing.inside import Chart, Words, add_to, clear, each, fill_column, places
from lcparse.parsing.recognise import span_number
from lcparse.parsing.rows import Rows, Weights
from lcparse.simd import WIDTH, add_product, load, reduce, zeros

MASS, TOP, DEPTH = 0, 1, 2
# The columns of a word's measures. The first is its probability, and the last the end's after it.
PROB, ENTROPY, STACK, LEXICAL, END = range(5)


class Future(NamedTuple):
    """`future[goal[f]; lane[f]] = factor[f]`, and the model's words, by type as in a lexicon."""

    goal: Ints
    lane: Ints
    factor: Floats
    empty: float
    nonempty: float
    type_at: Ints
    terminal: Ints
    emission: Floats
    tag: Ints  # of each terminal


class Forward(NamedTuple):
    wait: Floats  # [position, moment, rest]
    ahead: Floats  # [position, moment, lane]
    measures: Floats  # [position, column]: of the word that ends there
    want: Floats  # room for [moment, goal]
    terminals: Floats  # room for the next terminal's distribution,
    types: Floats  # the next type's,
    tags: Floats  # and [tag, (prior, joint with the word)]


@part
def _weighted(rows: Rows, weights: Weights, r: int, lanes: Floats, start: int) -> float:
    """The sum of rule `r`'s weights times the lanes of its target, counted from `start`."""
    total = zero = zeros(rows.wide)
    for c in each(rows.wide, rows.lanes[r]):
        rule = load(weights.values, rows.weight[r] + c, zero)
        total = add_product(total, load(lanes, start + rows.target[r] + c, zero), rule, None)
    return float(reduce(total, None))


@part
def _coming(rows: Rows, weights: Weights, wait: Floats, ahead: Floats, word: int) -> float:
    """A moment of the event that a terminal comes next: in a rest, or as a left corner."""
    total = 0.0
    for s in places(rows.first_at[rows.empty + word], rows.first_at[rows.empty + word + 1]):
        total += wait[s]
    for r in places(rows.word_at[word], rows.word_at[word + 1]):
        total += _weighted(rows, weights, r, ahead, int64(0))
    return total


@part
def _wait(
    rows: Rows, weights: Weights, words: Words, chart: Chart, forward: Forward, j: int, m: int
) -> None:
    """Fill moment `m` of `wait[j]`. Row 0 of the chart, which no span uses, holds the steps."""
    wait, cells, zero = forward.wait[j, m], chart.cells, zeros(rows.wide)
    clear(wait, 0, len(wait))
    clear(chart.rows, 0, rows.row)
    for i in range(j):
        cell, ahead = span_number(i, j) * rows.cell, forward.ahead[i, m]
        for s in range(len(rows.step)):
            step, lhs, corner, lanes = rows.step[s]
            for c in each(rows.wide, lanes):
                spine = load(cells, cell + corner + c, zero)
                add_to(chart.rows, step + c, load(ahead, lhs + c, zero), spine, None)
        for x in rows.leading:
            goal = cells[cell + rows.goals + x]
            if goal:
                for s in range(rows.first_at[x], rows.first_at[x + 1], WIDTH):
                    add_to(chart.rows, s, goal, load(forward.wait[i, m], s, zeros(True)), None)
    for s in places(rows.first_at[0], rows.steps - rows.copies):
        wait[rows.then[s]] += chart.rows[s]
    for r in places(0, rows.step_at[-1]):
        wait[rows.rest[r]] += _weighted(rows, weights, r, chart.rows, int64(0))
    for arc in range(words.at[j - 1], words.at[j]):
        word, weight = words.terminal[arc], words.weight[arc] * words.scale[j - 1]
        for s in places(rows.first_at[rows.empty + word], rows.first_at[rows.empty + word + 1]):
            wait[rows.then[s]] += weight * forward.wait[j - 1, m, s]
        for r in places(rows.word_at[word], rows.word_at[word + 1]):
            chosen = _weighted(rows, weights, r, forward.ahead[j - 1, m], int64(0))
            wait[rows.rest[r]] += weight * chosen
    for r in places(rows.tail_at[0], rows.tail_at[-1]):
        wait[rows.rest[r]] += wait[rows.target[r]] * weights.values[rows.weight[r]]


@part
def _ahead(rows: Rows, future: Future, forward: Forward, j: int) -> None:
    wait, ahead, want = forward.wait[j], forward.ahead[j], forward.want
    for m in range(3):
        clear(ahead[m], 0, rows.goals)
        for x in range(len(rows.goal_lane)):
            want[m, x] = wait[m, x]
            for s in places(rows.first_at[x], rows.first_at[x + 1]):
                want[m, x] += wait[m, s]
    for x in range(len(rows.goal_lane)):
        ahead[TOP, rows.goal_lane[x]] = want[MASS, x]
        want[DEPTH, x] += want[MASS, x] - wait[TOP, x]
    for f in range(len(future.goal)):
        for m in (MASS, DEPTH):
            ahead[m, future.lane[f]] += want[m, future.goal[f]] * future.factor[f]


@kernel
def begin(rows: Rows, future: Future, forward: Forward) -> None:
    """Fill position 0, where the start symbol is waited for."""
    for m in range(3):
        clear(forward.wait[0, m], 0, len(rows.then))
    forward.wait[0, MASS, 0] = future.nonempty
    _ahead(rows, future, forward, int64(0))
    forward.measures[0, END] = future.empty


@kernel
def predict(rows: Rows, weights: Weights, future: Future, forward: Forward, j: int) -> float:
    """Fill `terminals` and `types` with what may follow `j` words. The result is the entropy."""
    wait, ahead = forward.wait[j, MASS], forward.ahead[j, MASS]
    for word in range(len(forward.terminals)):
        forward.terminals[word] = _coming(rows, weights, wait, ahead, word)
    end = forward.measures[j, END]
    entropy = -end * math.log2(end) if end else 0.0
    for t in range(len(forward.types)):
        prob = 0.0
        for e in places(future.type_at[t], future.type_at[t + 1]):
            prob += forward.terminals[future.terminal[e]] * future.emission[e]
        forward.types[t] = prob
        if prob:
            entropy -= prob * math.log2(prob)
    return max(entropy, 0.0)


@part
def _lexical(future: Future, words: Words, forward: Forward, j: int, prob: float) -> float:
    """The surprisal of word `j` given its tag, averaged over the posterior of that tag."""
    tags, total = forward.tags, 0.0
    for tag in range(len(tags)):
        tags[tag, 0] = tags[tag, 1] = 0
    for word in range(len(forward.terminals)):
        tags[future.tag[word], 0] += forward.terminals[word]
    for arc in range(words.at[j - 1], words.at[j]):
        word = words.terminal[arc]
        tags[future.tag[word], 1] += forward.terminals[word] * words.weight[arc]
    for tag in range(len(tags)):
        if tags[tag, 1]:
            total -= tags[tag, 1] / prob * math.log2(tags[tag, 1] / tags[tag, 0])
    return max(total, 0.0)


@kernel
def advance(
    rows: Rows,
    weights: Weights,
    future: Future,
    words: Words,
    chart: Chart,
    forward: Forward,
    done: int,
) -> int:
    """Read on from `done` words, up to an impossible one. The result is the new `done`."""
    for j in range(done + 1, len(words.at)):
        measures, prob, depth = forward.measures[j], 0.0, 0.0
        measures[ENTROPY] = predict(rows, weights, future, forward, j - 1)
        deep = forward.wait[j - 1, DEPTH], forward.ahead[j - 1, DEPTH]
        for arc in range(words.at[j - 1], words.at[j]):
            word, weight = words.terminal[arc], words.weight[arc]
            prob += weight * forward.terminals[word]
            depth += weight * _coming(rows, weights, deep[0], deep[1], word)
        if not prob > 1e-300:
            return j - 1
        measures[PROB], measures[STACK], words.scale[j - 1] = prob, depth / prob, 1 / prob
        measures[LEXICAL] = _lexical(future, words, forward, j, prob)
        fill_column(rows, weights, words, chart, int64(0), j, j == 0, None)
        for m in range(3):
            _wait(rows, weights, words, chart, forward, j, m)
        _ahead(rows, future, forward, j)
        measures[END] = future.nonempty * chart.cells[span_number(0, j) * rows.cell + rows.goals]
    return len(words.at) - 1
