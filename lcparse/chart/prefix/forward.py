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

from lcparse.arrays import Floats, Indices, Ints
from lcparse.chart.dense.inside import (
    Chart,
    Words,
    add_to,
    clear,
    each,
    fill_column,
    places,
    raise_to,
)
from lcparse.chart.dense.layout import DenseWeights, Rows
from lcparse.chart.packed.recognise import span_number
from lcparse.jit import int64, kernel, part
from lcparse.simd import ROOT_SUM, WIDTH, Semiring, add_product, load, reduce, store, zeros

MASS, TOP, DEPTH = 0, 1, 2
# The measures of a position: of the word that ends there, and then of what follows it.
PROB, STACK, LEXICAL, ENTROPY, END = range(5)


class Future(NamedTuple):
    """`future[goal[f]; lane[f]] = factor[f]`, and how terminals emit types.

    Types that are emitted alike form a *group*, which has the entries from `group_at`.
    """

    goal: Ints
    lane: Ints
    factor: Floats
    empty: float
    nonempty: float
    group_at: Indices
    members: Floats  # the number of types in each group
    terminal: Indices
    emission: Floats
    tag: Indices  # of each terminal


class Forward(NamedTuple):
    wait: Floats  # [position, moment, rest]
    ahead: Floats  # [position, moment, lane]
    measures: Floats  # [position, column]
    terminals: Floats  # [position, terminal]: the probability that it comes next
    sums: Floats  # room for a row for each moment,
    want: Floats  # for [moment, goal],
    tags: Floats  # and for [tag, (prior, joint with the word)]


@part
def _plain(value: float, semiring: Semiring) -> float:
    """The number that a value of the chart stands for."""
    if semiring is None:
        return value
    return value**ROOT_SUM


@part
def _minus(a: float, b: float, semiring: Semiring) -> float:
    if semiring is None:
        return a - b
    return float(a * max(0.0, 1 - _plain(b / a, semiring)) ** (1 / ROOT_SUM)) if a else 0.0


@part
def _weighted(
    rows: Rows, weights: DenseWeights, r: int, lanes: Floats, start: int, semiring: Semiring
) -> float:
    """The sum of rule `r`'s weights times the lanes of its target, counted from `start`."""
    total = zero = zeros(rows.wide)
    for c in each(rows.wide, rows.lanes[r]):
        rule = load(weights.values, rows.weight[r] + c, zero)
        total = add_product(total, load(lanes, start + rows.target[r] + c, zero), rule, semiring)
    return float(reduce(total, semiring))


@part
def _coming(
    rows: Rows, weights: DenseWeights, wait: Floats, ahead: Floats, word: int, semiring: Semiring
) -> float:
    """A moment of the event that a terminal comes next: in a rest, or as a left corner."""
    total = 0.0
    for s in places(rows.first_at[rows.empty + word], rows.first_at[rows.empty + word + 1]):
        total = add_product(total, 1.0, wait[s], semiring)
    for r in places(rows.word_at[word], rows.word_at[word + 1]):
        chosen = _weighted(rows, weights, r, ahead, int64(0), semiring)
        total = add_product(total, 1.0, chosen, semiring)
    return total


@part
def _completed(rows: Rows, chart: Chart, forward: Forward, j: int, semiring: Semiring) -> None:
    """Fill `sums` with the sums over the spans that end at `j`: by step, and by rest `X β`."""
    cells, sums, zero = chart.cells, forward.sums, zeros(rows.wide)
    ahead, column = forward.ahead, span_number(0, j) * rows.cell
    for s in range(len(rows.step)):
        step, lhs, corner, width = rows.step[s]
        for c in each(rows.wide, width):
            mass = top = deep = zero
            for i in range(j):
                spine, lane = load(cells, column + i * rows.cell + corner + c, zero), lhs + c
                mass = add_product(mass, load(ahead[i, MASS], lane, zero), spine, semiring)
                top = add_product(top, load(ahead[i, TOP], lane, zero), spine, semiring)
                deep = add_product(deep, load(ahead[i, DEPTH], lane, zero), spine, semiring)
            store(sums[MASS], step + c, mass)
            store(sums[TOP], step + c, top)
            store(sums[DEPTH], step + c, deep)
    for x in rows.leading:
        for m in range(3):
            for s in range(rows.first_at[x], rows.first_at[x + 1], WIDTH):
                total = zeros(True)
                for i in range(j):
                    goal = load(cells, column + i * rows.cell + rows.goals + x, 0.0)
                    total = add_product(total, goal, load(forward.wait[i, m], s, total), semiring)
                store(sums[m], s, total)


@part
def _wait(
    rows: Rows,
    weights: DenseWeights,
    words: Words,
    forward: Forward,
    j: int,
    m: int,
    semiring: Semiring,
) -> None:
    """Fill moment `m` of `wait[j]` from `sums` and the word, but not yet through tails."""
    wait, sums = forward.wait[j, m], forward.sums[m]
    clear(wait, 0, len(wait))
    for s in places(rows.first_at[0], rows.steps - rows.copies):
        add_to(wait, rows.then[s], 1.0, sums[s], semiring)
    for r in places(0, rows.step_at[-1]):
        chosen = _weighted(rows, weights, r, sums, int64(0), semiring)
        add_to(wait, rows.rest[r], 1.0, chosen, semiring)
    for arc in range(words.at[j - 1], words.at[j]):
        word, weight = words.terminal[arc], words.weight[arc] * words.scale[j - 1]
        for s in places(rows.first_at[rows.empty + word], rows.first_at[rows.empty + word + 1]):
            add_to(wait, rows.then[s], weight, forward.wait[j - 1, m, s], semiring)
        for r in places(rows.word_at[word], rows.word_at[word + 1]):
            chosen = _weighted(rows, weights, r, forward.ahead[j - 1, m], int64(0), semiring)
            add_to(wait, rows.rest[r], weight, chosen, semiring)


@part
def _open_tails(rows: Rows, weights: DenseWeights, wait: Floats, semiring: Semiring) -> None:
    """To wait for a tail is to wait for the rests of its rules."""
    for r in places(rows.tail_at[0], rows.tail_at[-1]):
        rest, tail, weight = rows.rest[r], rows.target[r], weights.values[rows.weight[r]]
        for m in range(3):
            add_to(wait[m], rest, wait[m, tail], weight, semiring)


@part
def _ahead(rows: Rows, future: Future, forward: Forward, j: int, semiring: Semiring) -> None:
    wait, ahead, want = forward.wait[j], forward.ahead[j], forward.want
    for m in range(3):
        clear(ahead[m], 0, rows.goals)
        for x in range(len(rows.goal_lane)):
            want[m, x] = wait[m, x]
            for s in places(rows.first_at[x], rows.first_at[x + 1]):
                add_to(want[m], x, 1.0, wait[m, s], semiring)
    for x in range(len(rows.goal_lane)):
        ahead[TOP, rows.goal_lane[x]] = want[MASS, x]
        add_to(want[DEPTH], x, 1.0, _minus(want[MASS, x], wait[TOP, x], semiring), semiring)
    for f in range(len(future.goal)):
        for m in (MASS, DEPTH):
            add_to(ahead[m], future.lane[f], want[m, future.goal[f]], future.factor[f], semiring)


@part
def _predict(
    rows: Rows, weights: DenseWeights, future: Future, forward: Forward, j: int, semiring: Semiring
) -> None:
    """Fill the terminals that may follow `j` words, and the entropy of the next type."""
    wait, ahead, terminals = forward.wait[j, MASS], forward.ahead[j, MASS], forward.terminals[j]
    for word in range(len(terminals)):
        terminals[word] = _coming(rows, weights, wait, ahead, word, semiring)
    end = _plain(forward.measures[j, END], semiring)
    entropy = -end * math.log(end) if end else 0.0
    for g in range(len(future.members)):
        prob = 0.0
        for e in places(future.group_at[g], future.group_at[g + 1]):
            prob += _plain(terminals[future.terminal[e]], semiring) * future.emission[e]
        if prob:
            entropy -= future.members[g] * prob * math.log(prob)
    forward.measures[j, ENTROPY] = max(0.0, entropy / math.log(2))


@part
def _lexical(
    future: Future, words: Words, forward: Forward, j: int, prob: float, semiring: Semiring
) -> float:
    """The surprisal of word `j` given its tag, averaged over the posterior of that tag."""
    tags, terminals, total = forward.tags, forward.terminals[j - 1], 0.0
    for tag in range(len(tags)):
        tags[tag, 0] = tags[tag, 1] = 0
    for word in range(len(terminals)):
        add_to(tags[future.tag[word]], 0, 1.0, terminals[word], semiring)
    for arc in range(words.at[j - 1], words.at[j]):
        word = words.terminal[arc]
        add_to(tags[future.tag[word]], 1, terminals[word], words.weight[arc], semiring)
    for tag in range(len(tags)):
        if tags[tag, 1]:
            posterior = _plain(tags[tag, 1] / prob, semiring)
            total -= posterior * math.log2(tags[tag, 1] / tags[tag, 0])
    return max(0.0, total * (1 if semiring is None else ROOT_SUM))


@part
def _measure(
    rows: Rows,
    weights: DenseWeights,
    future: Future,
    words: Words,
    forward: Forward,
    j: int,
    semiring: Semiring,
) -> bool:
    """Measure and scale word `j`, if it is possible."""
    measures, prob, depth = forward.measures[j], 0.0, 0.0
    wait, ahead = forward.wait[j - 1, DEPTH], forward.ahead[j - 1, DEPTH]
    for arc in range(words.at[j - 1], words.at[j]):
        word, weight = words.terminal[arc], words.weight[arc]
        prob = add_product(prob, weight, forward.terminals[j - 1, word], semiring)
        deep = _coming(rows, weights, wait, ahead, word, semiring)
        depth = add_product(depth, weight, deep, semiring)
    measures[PROB] = prob
    if not 1e-300 < prob < math.inf:
        return False
    measures[STACK], words.scale[j - 1] = _plain(depth / prob, semiring), 1 / prob
    measures[LEXICAL] = _lexical(future, words, forward, j, prob, semiring)
    return True


@kernel
def advance(
    rows: Rows,
    weights: DenseWeights,
    future: Future,
    all_words: Words,
    starts: Ints,
    chart: Chart,
    forward: Forward,
    done: Ints,
    found: Floats,
    semiring: Semiring,
) -> None:
    """Read each sentence on from its `done` words, up to an impossible one, and update `done`.

    With -1 done, position 0 is filled first: there the start symbol is waited for. `found` gets
    the measures of each sentence's positions, from `starts[s] + s` on.
    """
    for s in range(len(done)):
        at = all_words.at[starts[s] : starts[s + 1] + 1]
        _, terminal, weight, scale, open_, expected, floor, column = all_words
        words = Words(at, terminal, weight, scale, open_, expected, floor, column)
        for j in range(done[s] + 1, len(at)):
            if j == 0:
                forward.wait[0, MASS, 0], forward.measures[0, END] = future.nonempty, future.empty
            elif _measure(rows, weights, future, words, forward, j, semiring):
                fill_column(rows, weights, words, chart, int64(0), j, j == 0, semiring)
                whole = chart.cells[span_number(0, j) * rows.cell + rows.goals]
                forward.measures[j, END] = future.nonempty * whole
                _completed(rows, chart, forward, j, semiring)
                for m in range(3):
                    _wait(rows, weights, words, forward, j, m, semiring)
                _open_tails(rows, weights, forward.wait[j], semiring)
                raise_to(floor, forward.wait[j, MASS], int64(0), len(rows.then))
            else:
                break
            _ahead(rows, future, forward, j, semiring)
            _predict(rows, weights, future, forward, j, semiring)
            done[s] = j
        for j in range(done[s] + 1):
            for measure in range(END + 1):
                found[starts[s] + s + j, measure] = forward.measures[j, measure]
        if done[s] + 1 < len(at):  # it is zero if the word is impossible, and not past a double
            found[starts[s] + s + done[s] + 1, PROB] = forward.measures[done[s] + 1, PROB]
