"""The factored rules laid out in rows, for dense charts.

A chart keeps a *cell* for every span: its spines, then its goals. While it works on the spans that
end at one position it keeps a *row* for each start: the rests; for each rest `X β`, its `β`,
copied to stand in the order of `X`; and the steps.

A spine symbol has a *lane* for each context that it occurs in, and so have its rules and steps.
With more than one context, lanes come in whole blocks.
"""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Indices, Ints, distinct, group, ints, offsets, ranges
from lcparse.chart.dense.precision import ROOTS
from lcparse.chart.factored import NONE, Factored
from lcparse.chart.formalism import Formalism
from lcparse.forest.ordering import components
from lcparse.simd import WIDTH


class Rows(NamedTuple):
    """Every `_at` array gives where each of a run of lists starts, and where the last one ends."""

    wide: bool | None  # None if there is one context, so that kernels compile for single doubles
    cell: int  # the size of a cell
    goals: int  # where a cell's goals start
    row: int  # the size of a row
    empty: int  # the place of the empty rest in a row
    copies: int  # a rest `X β` has the copy of its `β` this much further on
    steps: int  # where a row's steps start
    goal_lane: Ints  # for each spine symbol, the place of its own context in a cell
    first_at: Ints  # for each symbol, the rests that it starts, in whole blocks for a nonterminal
    then: Indices  # for each rest, its `β`
    leading: Ints  # the nonterminals that start a rest of two or more
    step: Ints  # rows of (its place in a row, that of `A` in a cell, that of `B`, lanes)
    step_at: Ints  # the rules of steps: those whose rest starts with no word, then word by word
    tail_at: Ints  # likewise the rules of tails
    word_at: Ints  # the rules whose corner is each word; after them come the rules `A → B`
    weight: Indices  # for each rule, the place of its weights,
    rest: Indices  # that of its rest,
    target: Indices  # that of its step or tail in a row, or else of its left side in a cell,
    corner: Indices  # and that of its corner in a cell, if that is a nonterminal
    lanes: Indices


class DenseWeights(NamedTuple):
    """Rule weights by lane, and the closure of the unary rules.

    Taken in turn, each of `moves` (to, from, place of its weights, lanes) adds a multiple of some
    of a cell's lanes to others. Together they solve `x = b + U x`, as Gaussian elimination does.
    """

    values: Floats
    moves: Ints


def _blocks(sizes: Ints, width: int) -> Ints:
    return -(-sizes // width) * width


def _odd_blocks(size: int) -> int:
    """Rounded up so that the same place in many cells or rows falls in different cache sets."""
    return int(-(-size // WIDTH) | 1) * WIDTH


def _place_rests(rules: Factored) -> tuple[Ints, Ints, Indices]:
    """Each rest's place in a row, and `Rows.first_at` and `Rows.then`."""
    longer = rules.empty + 1
    sizes = np.bincount(rules.first[longer:], minlength=rules.symbols)
    padded = np.where(np.arange(len(sizes)) < rules.spines, _blocks(sizes, WIDTH), sizes)
    first_at = _blocks(ints([longer]), WIDTH) + offsets(padded)
    place = np.concatenate((np.arange(longer), ranges(first_at[:-1], sizes)))
    # Padding copies the empty rest, which is zero in every row that is copied from.
    then = np.full(_blocks(first_at[-1], WIDTH), rules.empty, np.uint32)
    then[place[longer:]] = place[rules.then[longer:]]
    return place, first_at, then


def _sort_rules(rules: Factored) -> tuple[Ints, Ints, Ints, Ints]:
    """The order of the rules, and `Rows.step_at`, `Rows.tail_at` and `Rows.word_at`."""
    lists = rules.symbols - rules.nonterminals + 1
    by_rest = np.maximum(rules.first[rules.rest] - rules.nonterminals + 1, 0)
    by_corner = rules.corner - rules.nonterminals
    label = np.select(
        [rules.corner == NONE, by_corner >= 0, rules.rest == rules.empty],
        [lists + by_rest, 2 * lists + by_corner, 3 * lists - 1],
        by_rest,
    )
    at = offsets(np.bincount(label, minlength=3 * lists))
    # Scattered within their lists, neighbours add to different places and need not wait in turn.
    order = np.lexsort((np.arange(len(label)) * 40503 % 65536, label))
    return order, at[: lists + 1], at[lists : 2 * lists + 1], at[2 * lists : 3 * lists]


class Layout:
    """`rows` for the kernels, and the `keys` of the weights they read.

    `occurs[c, A]` says whether spine symbol `A` occurs in context `c`. Its lanes in a cell start at
    `lane_at[A]`, and that of context `c` is `origin[A] + c`.
    """

    def __init__(self, formalism: Formalism) -> None:
        rules, context, occurs = formalism.rules, formalism.context, formalism.occurs
        width = WIDTH if len(occurs) > 1 else 1
        self._low = low = occurs.argmax(axis=0) // width * width
        self._lanes = lanes = _blocks(len(occurs) - occurs[::-1].argmax(axis=0), width) - low
        lanes[~occurs.any(axis=0)] = width
        self.lane_at = offsets(lanes)
        self.origin = origin = self.lane_at[:-1] - low
        goals = int(_blocks(lanes.sum(), WIDTH))
        place, first_at, then = _place_rests(rules)
        self.place = place  # of each rest in a row
        steps = len(then) + int(first_at[rules.spines] - first_at[0])

        order, step_at, tail_at, word_at = _sort_rules(rules)
        lhs, corner = rules.lhs[order], rules.corner[order]
        tail = corner == NONE
        spine = np.where(tail, 0, lhs)
        below = np.where(tail | (corner >= rules.spines), spine, corner)
        rule_lanes, rule_low = np.where(tail, 1, lanes[spine]), np.where(tail, 0, low[spine])
        target, source = np.where(tail, lhs, origin[spine] + rule_low), origin[below] + rule_low
        pairs = (spine * rules.spines + below)[: step_at[-1]]
        _, firsts, step_of = np.unique(pairs, return_index=True, return_inverse=True)
        step_places = steps + offsets(rule_lanes[firsts])
        step = step_places[:-1], target[firsts], source[firsts], rule_lanes[firsts]
        target[: len(pairs)] = step_places[step_of]
        weight = offsets(rule_lanes)
        by_rule = weight[:-1], place[rules.rest[order]], target, source, rule_lanes
        self.rows = Rows(
            True if width > 1 else None,
            _odd_blocks(goals + rules.spines),
            goals,
            _odd_blocks(step_places[-1]),
            rules.empty,
            len(then) - int(first_at[0]),
            steps,
            origin + np.clip(context, low, low + lanes - 1),
            first_at,
            then,
            np.flatnonzero(np.diff(first_at[: rules.spines + 1])),
            ints(np.column_stack(step)),
            step_at,
            tail_at,
            word_at,
            *(column.astype(np.uint32) for column in by_rule),
        )
        self.size = int(weight[-1])
        contexts, owner = ranges(rule_low, rule_lanes), np.arange(len(order)).repeat(rule_lanes)
        real = np.pad(occurs, ((0, width), (0, 0)))[contexts, spine[owner]] | tail[owner]
        keys = formalism.rule_key(order[owner], contexts)[real]
        self.keys = np.sort(keys)
        self.places = np.flatnonzero(real)[keys.argsort()]  # of the weights that are not padding
        self._unary = spine[word_at[-1] :], below[word_at[-1] :]

    def weigh(self, weights: Floats, best: bool = False) -> DenseWeights:
        """Lay out the weights of `keys`, to sum over derivations or, as roots, to find the best."""
        weights = ROOTS.stored(weights) if best else weights
        values = [np.zeros(self.size)]
        values[0][self.places] = weights
        rows, (lhs, corner) = self.rows, self._unary
        at, order = group(lhs, len(self._low))
        symbols, bounds = components(at, corner[order].astype(np.uint32), distinct(lhs))
        moves, size = [], self.size
        for members in np.split(symbols, bounds[1:-1]):
            index = {a: i for i, a in enumerate(members.tolist())}
            if not index:
                continue
            low, lanes = self._low[members[0]], self._lanes[members[0]]
            within = np.zeros((len(index), len(index), lanes))
            for a in index:
                for u in order[at[a] : at[a + 1]]:
                    r = rows.word_at[-1] + u
                    if corner[u] in index:
                        within[index[a], index[corner[u]]] = values[0][rows.weight[r] :][:lanes]
                    else:
                        moves.append((rows.target[r], rows.corner[r], rows.weight[r], lanes))
            places = self.origin[members] + low
            for a, b, multiple in _eliminate(within, best):
                moves.append((places[a], places[b], size, lanes))
                values.append(multiple)
                size += lanes
        return DenseWeights(np.concatenate(values), ints(moves).reshape(-1, 4))


def _eliminate(unary: Floats, best: bool) -> list[tuple[int, int, Floats]]:
    """Moves `x[a] += multiple · x[b]` that close `x` under `unary[a, b]`, in each lane."""
    plus = np.maximum if best else np.add
    down, up = [], []
    for p in range(len(unary)):
        if not best:
            gap = 1 - unary[p, p]
            rounds = np.divide(unary[p, p], gap, out=np.zeros(len(gap)), where=gap > 0)
            unary[p, p + 1 :] *= 1 + rounds
            down += [(p, p, rounds)] * bool(rounds.any())
        users = p + 1 + np.flatnonzero(unary[p + 1 :, p].any(axis=1))
        used = p + 1 + np.flatnonzero(unary[p, p + 1 :].any(axis=1))
        through = np.ix_(users, used)
        unary[through] = plus(unary[through], unary[users, p, None] * unary[p, used])
        down += [(a, p, unary[a, p]) for a in users.tolist()]
        up += [(p, b, unary[p, b]) for b in used.tolist()]
    return down + up[::-1]
