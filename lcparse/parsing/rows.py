"""The factored rules laid out in rows, for dense charts.

A chart keeps a *cell* for every span: its spines, then its goals. While it works on the spans that
end at one position it keeps a *row* for each start: the rests; for each rest `X β`, its `β`,
copied to stand in the order of `X`; and the steps.

A spine symbol has a *lane* for each context that it occurs in, and so have its rules and steps.
With more than one context, lanes come in whole blocks.
"""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Floats, Indices, Ints, group, ints, offsets, ranges
from lcparse.forest.ordering import components
from lcparse.parsing.factored import NONE, Factored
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
    step_at: Ints  # the rules of each step
    word_at: Ints  # the rules whose corner is each word
    unary: int  # rules from here on are `A → B`
    tails: int  # and from here on, the rules of tails
    weight: Indices  # for each rule, the place of its weights,
    rest: Indices  # its rest,
    lhs: Indices  # the place of its left side in a cell, or of a tail in a row,
    corner: Indices  # and that of its corner, if that is a nonterminal
    lanes: Indices


class Weights(NamedTuple):
    """Rule weights by lane, and the closure of the unary rules.

    Taken in turn, each of `moves` (to, from, place of its weights, lanes) adds a multiple of some
    of a cell's lanes to others. Together they solve `x = b + U x`, as Gaussian elimination does.
    """

    values: Floats
    moves: Ints


def _blocks(sizes: Ints, width: int) -> Ints:
    return -(-sizes // width) * width


class Layout:
    """`rows` for the kernels, and the `keys` (rule · contexts + context) of the weights they read.

    `occurs[c, A]` says whether spine symbol `A` occurs in context `c`.
    """

    def __init__(self, rules: Factored, context: Ints, occurs: Bools) -> None:
        width = WIDTH if len(occurs) > 1 else 1
        self._low = low = occurs.argmax(axis=0) // width * width
        self._lanes = lanes = _blocks(len(occurs) - occurs[::-1].argmax(axis=0), width) - low
        lanes[~occurs.any(axis=0)] = width
        self.origin = origin = offsets(lanes)[:-1] - low  # where context 0 would be, in a cell
        goals = int(_blocks(lanes.sum(), WIDTH))

        longer = rules.empty + 1
        sizes = np.bincount(rules.first[longer:], minlength=rules.symbols)
        padded = np.where(np.arange(len(sizes)) < rules.spines, _blocks(sizes, WIDTH), sizes)
        first_at = _blocks(ints([longer]), WIDTH) + offsets(padded)
        place = np.concatenate((np.arange(longer), ranges(first_at[:-1], sizes)))
        rests = int(_blocks(first_at[-1], WIDTH))
        then = np.full(rests, rules.empty)  # padding: zero in every row that is copied from
        then[place[longer:]] = place[rules.then[longer:]]
        steps = rests + int(first_at[rules.spines] - first_at[0])

        tail, word = rules.corner == NONE, rules.corner >= rules.nonterminals
        kind = np.select([tail, word, rules.rest == rules.empty], [3, 1, 2], 0)
        order = np.lexsort((np.where(tail, rules.rest, rules.lhs), rules.corner, kind))
        order = order[np.lexsort((np.where(kind == 0, rules.lhs, 0)[order], kind[order]))]
        kind_at = offsets(np.bincount(kind, minlength=4))
        tail, word, corner = tail[order], word[order], rules.corner[order]
        spine = np.where(tail, 0, rules.lhs[order])
        below = np.where(tail | word, spine, corner)
        rule_lanes, rule_low = np.where(tail, 1, lanes[spine]), np.where(tail, 0, low[spine])
        lhs = np.where(tail, rules.lhs[order], origin[spine] + rule_low)
        weight = offsets(rule_lanes)

        pairs = (spine * rules.spines + below)[: kind_at[1]]
        starts = np.unique(pairs, return_index=True)[1]
        step_places = steps + offsets(rule_lanes[starts])
        columns = step_places[:-1], lhs[starts], (origin[below] + rule_low)[starts]
        words = corner[kind_at[1] : kind_at[2]] - rules.nonterminals
        self.rows = Rows(
            True if width > 1 else None,
            goals + int(_blocks(ints([rules.spines]), WIDTH)[0]),
            goals,
            int(_blocks(step_places[-1], WIDTH)),
            rules.empty,
            rests - int(first_at[0]),
            steps,
            origin + np.clip(context, low, low + lanes - 1),
            first_at,
            then.astype(np.uint32),
            np.flatnonzero(sizes[: rules.spines]),
            ints(np.column_stack((*columns, rule_lanes[starts]))),
            np.append(starts, kind_at[1]),
            kind_at[1] + group(words, rules.symbols - rules.nonterminals)[0],
            int(kind_at[2]),
            int(kind_at[3]),
            *(
                column.astype(np.uint32)
                for column in (
                    weight[:-1],
                    place[rules.rest[order]],
                    lhs,
                    origin[below] + rule_low,
                    rule_lanes,
                )
            ),
        )
        self.lane_at = offsets(lanes)
        self.size = int(weight[-1])
        contexts = ranges(rule_low, rule_lanes)
        owner = np.repeat(np.arange(len(order)), rule_lanes)
        real = np.pad(occurs, ((0, width), (0, 0)))[contexts, spine[owner]] | tail[owner]
        keys = (order[owner] * len(occurs) + contexts)[real]
        self.keys = np.sort(keys)
        self.places = np.flatnonzero(real)[keys.argsort()]  # of the weights that are not padding
        self._unary = spine[kind_at[2] : kind_at[3]], below[kind_at[2] : kind_at[3]]

    def weigh(self, weights: Floats, best: bool = False) -> Weights:
        """Lay out the weights of `keys`, to sum over derivations or find the best."""
        values = [np.zeros(self.size)]
        values[0][self.places] = weights
        rows, (lhs, corner) = self.rows, self._unary
        at, order = group(lhs, len(self._low))
        symbols, bounds = components(at, corner[order].astype(np.uint32), np.unique(lhs))
        moves, size = [], self.size
        for members in np.split(symbols, bounds[1:-1]):
            index = {a: i for i, a in enumerate(members.tolist())}
            if not index:
                continue
            low, lanes = self._low[members[0]], self._lanes[members[0]]
            within = np.zeros((len(index), len(index), lanes))
            for a in index:
                for u in order[at[a] : at[a + 1]]:
                    r = rows.unary + u
                    if corner[u] in index:
                        within[index[a], index[corner[u]]] = values[0][rows.weight[r] :][:lanes]
                    else:
                        moves.append((rows.lhs[r], rows.corner[r], rows.weight[r], lanes))
            places = self.origin[members] + low
            for a, b, multiple in _eliminate(within, best):
                moves.append((places[a], places[b], size, lanes))
                values.append(multiple)
                size += lanes
        return Weights(np.concatenate(values), ints(moves).reshape(-1, 4))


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
