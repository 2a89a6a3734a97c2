"""Kernels for prefix probabilities: forward probabilities beside the dense chart (Stolcke 1995).

After `j` words, `waiting[j][β]` is the probability of having emitted them and being about to
generate the suffix `β`, like that of an Earley item with `β` after its dot. `predicted[j][c,A]` is
that of a left spine which starts at `j` going up through `A` in context `c`. The other names are
those of `lcparse/chart/factored.py`, and `word[w]` is the weight of word `j` as terminal `w`:

    waiting[j][β]     = Σ_i Σ_c Σ_{A → B β} predicted[i][c,A] · spine[c,B](i,j) · weight[c, A → B β]
                      + Σ_k Σ_X waiting[k][X β] · goal[X](k,j)
                      + Σ_w Σ_c Σ_{A → w β} predicted[j−1][c,A] · word[w] · weight[c, A → w β]
                      + Σ_w waiting[j−1][w β] · word[w]
                      + Σ_{T → β} waiting[j][T] · weight[T → β]
    predicted[j][c,A] = Σ_G Σ_β waiting[j][G β] · closure[G; c,A]

The first two terms complete a left corner and a goal, the next two scan the word, and the fifth
expands a tail `T`. The left-corner closure has summed all left recursion. Each word is scaled by
one over its probability, so that all of these values are conditional on the words so far.

There is no factor for the symbols that are still to be expanded, since the probabilities of all the
ways to go on from them sum to one. This does not assume a consistent grammar: derivations that
never end are among those ways, and count towards a prefix (see `docs/models.md`).

The pass is linear, so it can carry three *moments* of each value. `MASS` is the probability. `TOP`
is the part of it in which the rule is the top one of its goal's spine. `DEPTH` is the probability
times the depth of the left-corner stack. A goal is one deeper than the rule that waits for it,
unless it is the last symbol of a top rule, and so takes the place of that rule's own goal.

For example, let the goal be NP, with the rules `NP → Det N` and `NP → NP PP`. After a Det, the
`MASS` of `waiting[N]` covers two cases: `Det N` is the whole goal, or it is the left corner of a
larger NP. `TOP` covers only the first. There N has the depth of the goal NP, and in the second case
it is one deeper.

`lcparse/simd.py` explains `load`, `add_product` and the semirings. This pass runs under `SUM`,
which is None, or where doubles would underflow under `ROOT_SUM`, which stores each number as a
root.
"""

import math
from typing import NamedTuple

from lcparse.arrays import Floats, Indices, Ints
from lcparse.chart.dense.inside import (
    MOMENTS,
    Chart,
    Words,
    accumulate,
    blocks,
    clear,
    fill_column,
    raise_to,
    unsigned,
)
from lcparse.chart.dense.layout import DenseGrammar, DenseWeights
from lcparse.chart.lattice import span_number
from lcparse.jit import int64, kernel, part
from lcparse.simd import ROOT_SUM, WIDTH, Semiring, add_product, load, reduce, store, zeros

MASS, TOP, DEPTH = range(MOMENTS)
# What is measured at a position. Of the word that ends there: its probability, the expected stack
# depth, and its lexical surprisal. Of what follows: its entropy, and the probability of the end.
PROB, STACK, LEXICAL, ENTROPY, END = range(5)


class Prediction(NamedTuple):
    """The left-corner closure, `closure[goal[f]; slot[f]] = factor[f]`, and the lexicon.

    Word types that have the same emission probabilities form a *group*, so that entropy needs one
    logarithm for them all. Group `g` has the `terminal` and `emission` entries from `group_at[g]`.
    """

    goal: Ints
    slot: Ints
    factor: Floats
    empty: float  # the probability of the empty sentence
    nonempty: float
    group_at: Indices
    members: Floats  # the number of types in each group
    terminal: Indices
    emission: Floats
    tag: Indices  # of each terminal


class Forward(NamedTuple):
    """The values of the forward pass over one sentence."""

    waiting: Floats  # [position, moment, suffix]
    predicted: Floats  # [position, moment, slot]
    measures: Floats  # [position, column]
    terminals: Floats  # [position, terminal]: the probability that it comes next
    sums: Floats  # scratch: a chart row for each moment
    wanted: Floats  # scratch: [moment, goal]
    tags: Floats  # scratch: [tag, (prior, joint with the word)]


@part
def _plain(value: float, semiring: Semiring) -> float:
    """The number that a value of the chart stands for.

    Under `SUM` that is the value itself. Under `ROOT_SUM` the chart holds `x^(1/p)` for `x`, and
    the constant `ROOT_SUM` is also that exponent `p`.
    """
    if semiring is None:  # SUM
        return value
    return value**ROOT_SUM


@part
def _minus(a: float, b: float, semiring: Semiring) -> float:
    """`a − b` for two values of the chart, as a value of the chart.

    For roots it is `(a^p − b^p)^(1/p) = a · (1 − (b/a)^p)^(1/p)`, which avoids the tiny `a^p`.
    """
    if semiring is None:  # SUM
        return a - b
    return float(a * max(0.0, 1 - _plain(b / a, semiring)) ** (1 / ROOT_SUM)) if a else 0.0


@part
def _weighted(
    grammar: DenseGrammar,
    weights: DenseWeights,
    r: int,
    slots: Floats,
    start: int,
    semiring: Semiring,
) -> float:
    """`Σ_c weight[c, r] · slots[start + target of r, c]`."""
    total = zero = zeros(grammar.wide)
    for c in blocks(grammar.wide, grammar.slots[r]):
        rule = load(weights.values, grammar.weight[r] + c, zero)
        total = add_product(total, load(slots, start + grammar.target[r] + c, zero), rule, semiring)
    return float(reduce(total, semiring))


@part
def _next_terminal(
    grammar: DenseGrammar,
    weights: DenseWeights,
    waiting: Floats,
    predicted: Floats,
    word: int,
    semiring: Semiring,
) -> float:
    """A moment of the event that terminal `w` comes next, in a suffix or as a left corner.

    Σ_β waiting[w β] + Σ_c Σ_{A → w β} predicted[c,A] · weight[c, A → w β]

    The terminals are the symbols from `grammar.empty` on, and `first_at` is indexed by symbol.
    """
    total = 0.0
    for s in unsigned(
        grammar.first_at[grammar.empty + word], grammar.first_at[grammar.empty + word + 1]
    ):
        total = add_product(total, 1.0, waiting[s], semiring)
    for r in unsigned(grammar.word_at[word], grammar.word_at[word + 1]):
        rule_sum = _weighted(grammar, weights, r, predicted, int64(0), semiring)
        total = add_product(total, 1.0, rule_sum, semiring)
    return total


@part
def _complete(
    grammar: DenseGrammar, chart: Chart, forward: Forward, j: int, semiring: Semiring
) -> None:
    """Earley's completion: fill `sums` from the constituents that end at `j`.

    sums[c,B,A] = Σ_i predicted[i][c,A] · spine[c,B](i,j)
    sums[X β]   = Σ_i waiting[i][X β] · goal[X](i,j)
    """
    cells, sums, zero = chart.cells, forward.sums, zeros(grammar.wide)
    # The cells of the spans that end at `j` lie side by side from `column`, ordered by start.
    predicted, column = forward.predicted, span_number(0, j) * grammar.cell_size
    for s in range(len(grammar.projection)):
        projection, lhs, corner, width = grammar.projection[s]
        for c in blocks(grammar.wide, width):
            mass = top = depth_sum = zero
            for i in range(j):
                spine, slot = (
                    load(cells, column + i * grammar.cell_size + corner + c, zero),
                    lhs + c,
                )
                mass = add_product(mass, load(predicted[i, MASS], slot, zero), spine, semiring)
                top = add_product(top, load(predicted[i, TOP], slot, zero), spine, semiring)
                depth_sum = add_product(
                    depth_sum, load(predicted[i, DEPTH], slot, zero), spine, semiring
                )
            store(sums[MASS], projection + c, mass)
            store(sums[TOP], projection + c, top)
            store(sums[DEPTH], projection + c, depth_sum)
    for x in grammar.leading:
        for m in range(MOMENTS):
            for s in range(grammar.first_at[x], grammar.first_at[x + 1], WIDTH):
                total = zeros(True)
                for i in range(j):
                    goal = load(cells, column + i * grammar.cell_size + grammar.goals + x, 0.0)
                    total = add_product(
                        total, goal, load(forward.waiting[i, m], s, total), semiring
                    )
                store(sums[m], s, total)


@part
def _advance_dots(
    grammar: DenseGrammar,
    weights: DenseWeights,
    words: Words,
    forward: Forward,
    j: int,
    m: int,
    semiring: Semiring,
) -> None:
    """Fill moment `m` of `waiting[j]` from `sums`, and by scanning the word `w` before `j`.

    waiting[j][β] = Σ_X sums[X β] + Σ_{A → B β} sums[c,B,A] · weight[c, A → B β]
                  + word[w] · (waiting[j−1][w β] + Σ predicted[j−1][c,A] · weight[c, A → w β])
    """
    waiting, sums = forward.waiting[j, m], forward.sums[m]
    clear(waiting, 0, len(waiting))
    for s in unsigned(grammar.first_at[0], grammar.projections - grammar.copies):
        accumulate(waiting, grammar.remainder[s], 1.0, sums[s], semiring)
    for r in unsigned(0, grammar.projection_at[-1]):
        rule_sum = _weighted(grammar, weights, r, sums, int64(0), semiring)
        accumulate(waiting, grammar.suffix[r], 1.0, rule_sum, semiring)
    for arc in range(words.at[j - 1], words.at[j]):
        word, weight = words.terminal[arc], words.weight[arc] * words.scale[j - 1]
        for s in unsigned(
            grammar.first_at[grammar.empty + word], grammar.first_at[grammar.empty + word + 1]
        ):
            accumulate(
                waiting, grammar.remainder[s], weight, forward.waiting[j - 1, m, s], semiring
            )
        for r in unsigned(grammar.word_at[word], grammar.word_at[word + 1]):
            rule_sum = _weighted(
                grammar, weights, r, forward.predicted[j - 1, m], int64(0), semiring
            )
            accumulate(waiting, grammar.suffix[r], weight, rule_sum, semiring)


@part
def _expand_tails(
    grammar: DenseGrammar, weights: DenseWeights, waiting: Floats, semiring: Semiring
) -> None:
    """`waiting[β] += waiting[T] · weight[T → β]` for each tail `T`."""
    for r in unsigned(grammar.tail_at[0], grammar.tail_at[-1]):
        suffix, tail, weight = (
            grammar.suffix[r],
            grammar.target[r],
            weights.values[grammar.weight[r]],
        )
        for m in range(MOMENTS):
            accumulate(waiting[m], suffix, waiting[m, tail], weight, semiring)


@part
def _predict_spines(
    grammar: DenseGrammar, prediction: Prediction, forward: Forward, j: int, semiring: Semiring
) -> None:
    """Earley's prediction: `predicted[j][c,A] = Σ_G wanted[G] · closure[G; c,A]`.

    `wanted[G] = Σ_β waiting[j][G β]`. Its depth gains one, unless `G` ends a top rule.
    """
    waiting, predicted, wanted = forward.waiting[j], forward.predicted[j], forward.wanted
    for m in range(MOMENTS):
        clear(predicted[m], 0, grammar.goals)  # `goals` is also the number of spine slots
        for x in range(len(grammar.goal_slot)):
            wanted[m, x] = waiting[m, x]
            for s in unsigned(grammar.first_at[x], grammar.first_at[x + 1]):
                accumulate(wanted[m], x, 1.0, waiting[m, s], semiring)
    for x in range(len(grammar.goal_slot)):
        predicted[TOP, grammar.goal_slot[x]] = wanted[MASS, x]
        accumulate(
            wanted[DEPTH], x, 1.0, _minus(wanted[MASS, x], waiting[TOP, x], semiring), semiring
        )
    for f in range(len(prediction.goal)):
        for m in (MASS, DEPTH):
            accumulate(
                predicted[m],
                prediction.slot[f],
                wanted[m, prediction.goal[f]],
                prediction.factor[f],
                semiring,
            )


@part
def _next_terminals(
    grammar: DenseGrammar,
    weights: DenseWeights,
    prediction: Prediction,
    forward: Forward,
    j: int,
    semiring: Semiring,
) -> None:
    """Fill the probability of each terminal after `j` words, and the entropy of the next type."""
    waiting, predicted, terminals = (
        forward.waiting[j, MASS],
        forward.predicted[j, MASS],
        forward.terminals[j],
    )
    for word in range(len(terminals)):
        terminals[word] = _next_terminal(grammar, weights, waiting, predicted, word, semiring)
    end = _plain(forward.measures[j, END], semiring)
    entropy = -end * math.log(end) if end else 0.0
    for g in range(len(prediction.members)):
        prob = 0.0
        for e in unsigned(prediction.group_at[g], prediction.group_at[g + 1]):
            prob += _plain(terminals[prediction.terminal[e]], semiring) * prediction.emission[e]
        if prob:
            entropy -= prediction.members[g] * prob * math.log(prob)
    forward.measures[j, ENTROPY] = max(0.0, entropy / math.log(2))


@part
def _lexical(
    prediction: Prediction, words: Words, forward: Forward, j: int, prob: float, semiring: Semiring
) -> float:
    """The surprisal of word `j` given its tag, averaged over the posterior of that tag."""
    tags, terminals, total = forward.tags, forward.terminals[j - 1], 0.0
    for tag in range(len(tags)):
        tags[tag, 0] = tags[tag, 1] = 0
    for word in range(len(terminals)):
        accumulate(tags[prediction.tag[word]], 0, 1.0, terminals[word], semiring)
    for arc in range(words.at[j - 1], words.at[j]):
        word = words.terminal[arc]
        accumulate(tags[prediction.tag[word]], 1, terminals[word], words.weight[arc], semiring)
    for tag in range(len(tags)):
        if tags[tag, 1]:
            posterior = _plain(tags[tag, 1] / prob, semiring)
            total -= posterior * math.log2(tags[tag, 1] / tags[tag, 0])
    # The logarithm of a number is `ROOT_SUM` times that of its root.
    return max(0.0, total * (1 if semiring is None else ROOT_SUM))


@part
def _measure(
    grammar: DenseGrammar,
    weights: DenseWeights,
    prediction: Prediction,
    words: Words,
    forward: Forward,
    j: int,
    semiring: Semiring,
) -> bool:
    """Measure and scale word `j`, and say whether its probability is within range."""
    measures, prob, depth = forward.measures[j], 0.0, 0.0
    waiting, predicted = forward.waiting[j - 1, DEPTH], forward.predicted[j - 1, DEPTH]
    for arc in range(words.at[j - 1], words.at[j]):
        word, weight = words.terminal[arc], words.weight[arc]
        prob = add_product(prob, weight, forward.terminals[j - 1, word], semiring)
        depth_sum = _next_terminal(grammar, weights, waiting, predicted, word, semiring)
        depth = add_product(depth, weight, depth_sum, semiring)
    measures[PROB] = prob
    if not 1e-300 < prob < math.inf:
        return False
    measures[STACK], words.scale[j - 1] = _plain(depth / prob, semiring), 1 / prob
    measures[LEXICAL] = _lexical(prediction, words, forward, j, prob, semiring)
    return True


@kernel
def advance(
    grammar: DenseGrammar,
    weights: DenseWeights,
    prediction: Prediction,
    all_words: Words,
    starts: Ints,
    chart: Chart,
    forward: Forward,
    done: Ints,
    measures: Floats,
    semiring: Semiring,
) -> None:
    """Parse each sentence on from its `done` words, up to an impossible one, and update `done`.

    For each word this fills a column of the chart, completes, scans and predicts, by the recurrence
    above. If `done` is -1, it first fills position 0, where only the start symbol is waited for.
    The `measures` of sentence `s` go to the rows from `starts[s] + s` on.
    """
    for s in range(len(done)):
        at = all_words.at[starts[s] : starts[s + 1] + 1]
        _, terminal, weight, scale, open_, predicted, floor, column = all_words
        words = Words(at, terminal, weight, scale, open_, predicted, floor, column)
        for j in range(done[s] + 1, len(at)):
            if j == 0:
                forward.waiting[0, MASS, 0], forward.measures[0, END] = (
                    prediction.nonempty,
                    prediction.empty,
                )
            elif _measure(grammar, weights, prediction, words, forward, j, semiring):
                # `j == 0` is False here. A literal would make Numba compile `fill_column` again.
                fill_column(grammar, weights, words, chart, int64(0), j, j == 0, semiring)
                whole = chart.cells[span_number(0, j) * grammar.cell_size + grammar.goals]
                forward.measures[j, END] = prediction.nonempty * whole
                _complete(grammar, chart, forward, j, semiring)
                for m in range(MOMENTS):
                    _advance_dots(grammar, weights, words, forward, j, m, semiring)
                _expand_tails(grammar, weights, forward.waiting[j], semiring)
                raise_to(floor, forward.waiting[j, MASS], int64(0), len(grammar.remainder))
            else:
                break
            _predict_spines(grammar, prediction, forward, j, semiring)
            _next_terminals(grammar, weights, prediction, forward, j, semiring)
            done[s] = j
        for j in range(done[s] + 1):
            for measure in range(END + 1):
                measures[starts[s] + s + j, measure] = forward.measures[j, measure]
        if done[s] + 1 < len(at):  # zero if the word is impossible, and not merely out of range
            measures[starts[s] + s + done[s] + 1, PROB] = forward.measures[done[s] + 1, PROB]
