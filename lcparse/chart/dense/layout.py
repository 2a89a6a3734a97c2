"""The rules of `lcparse/chart/factored.py`, as offsets in the arrays of a dense CKY chart.

A chart keeps a *cell* for every span, which holds its spine values and then its goal values. While
it works on the spans that end at one position, it also keeps a *row* for each start. A row holds
the suffixes; then the remainder `β` of each suffix `X β`, copied so that those of one `X` lie side
by side; and then the projections.

A spine symbol has a *slot* for each context that it occurs in, and so have its rules and its
projections. Where there is more than one context, slots are padded to whole SIMD blocks.
"""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Indices, Ints, distinct, group, ints, offsets, ranges
from lcparse.chart.dense.precision import ROOTS
from lcparse.chart.factored import NONE, Factored
from lcparse.chart.formalism import Formalism
from lcparse.forest.ordering import components
from lcparse.simd import WIDTH


class DenseGrammar(NamedTuple):
    """What the kernels know of a grammar. An `_at` array has the bounds of a run of lists.

    Two offsets serve as counts too. A cell's goal values follow its spine slots, so `goals` is also
    the number of those slots, with their padding. The empty suffix follows one suffix for each
    nonterminal, so `empty` is also the number of nonterminals. Among symbols the terminals follow
    the nonterminals, so terminal `w` is the symbol `empty + w`.
    """

    wide: bool | None  # None if there is one context, so that kernels compile for single doubles
    cell_size: int
    goals: int  # where a cell's goal values start, and so the number of spine slots
    row_size: int
    empty: int  # the offset of the empty suffix in a row, and the symbol of the first terminal
    copies: int  # a suffix `X β` has the copy of its `β` this much further on
    projections: int  # where a row's projections start
    goal_slot: Ints  # for each spine symbol, the slot of its own context
    first_at: Ints  # for each symbol, the suffixes that start with it
    remainder: Indices  # for each suffix, the offset of its `β`
    leading: Ints  # the nonterminals that start a suffix of two or more symbols
    projection: Ints  # rows of (its offset in a row, that of `A` in a cell, that of `B`, slots)
    # The rules are sorted into three runs of lists, and the unary rules `A → B` come last.
    projection_at: Ints  # `A → B β`: where `β` starts with a nonterminal, then with each terminal
    tail_at: Ints  # likewise `T → β`
    word_at: Ints  # `A → w β`, for each terminal
    # These have an entry for each rule.
    weight: Indices  # the offset of its weights
    suffix: Indices  # the offset of its suffix in a row
    target: Indices  # that of its projection or tail in a row, or else of its left side in a cell
    corner: Indices  # that of its corner in a cell, if the corner is a nonterminal
    slots: Indices  # its number of slots


class Located(NamedTuple):
    """Some of `Factored.terms` in their contexts, as offsets in a cell and then a row."""

    head: Ints
    left: Ints  # NONE unless it is a nonterminal
    right: Ints
    word: Ints  # the terminal that stands on the left, or NONE


class DenseWeights(NamedTuple):
    """The weights of rules by slot, and the closure of the unary rules.

    Each row of `unary` is (to, from, offset of its weights, slots), and adds a multiple of some of
    a cell's slots to others. In order they solve `x = b + U x`, as Gaussian elimination does.
    """

    values: Floats
    unary: Ints


def _round_up(sizes: Ints, width: int) -> Ints:
    return -(-sizes // width) * width


def _odd_blocks(size: int) -> int:
    """A size rounded up to an odd number of blocks.

    The same offset in successive cells or rows then falls in different sets of the processor's
    cache.
    """
    return int(-(-size // WIDTH) | 1) * WIDTH


def _place_suffixes(rules: Factored) -> tuple[Ints, Ints, Indices]:
    """Each suffix's offset in a row, and the `first_at` and `remainder` of `DenseGrammar`."""
    longer = rules.empty + 1
    sizes = np.bincount(rules.first[longer:], minlength=rules.symbols)
    padded = np.where(np.arange(len(sizes)) < rules.spines, _round_up(sizes, WIDTH), sizes)
    first_at = _round_up(ints([longer]), WIDTH) + offsets(padded)
    offset = np.concatenate((np.arange(longer), ranges(first_at[:-1], sizes)))
    # Padding copies the empty suffix, which is zero in every row that is copied from.
    remainder = np.full(_round_up(first_at[-1], WIDTH), rules.empty, np.uint32)
    remainder[offset[longer:]] = offset[rules.remainder[longer:]]
    return offset, first_at, remainder


def _sort_rules(rules: Factored) -> tuple[Ints, Ints, Ints, Ints]:
    """The order of the rules, and `projection_at`, `tail_at` and `word_at` for that order."""
    lists = rules.symbols - rules.nonterminals + 1
    by_suffix = np.maximum(rules.first[rules.suffix] - rules.nonterminals + 1, 0)
    by_corner = rules.corner - rules.nonterminals
    label = np.select(
        [rules.corner == NONE, by_corner >= 0, rules.is_unary],
        [lists + by_suffix, 2 * lists + by_corner, 3 * lists - 1],
        by_suffix,
    )
    at = offsets(np.bincount(label, minlength=3 * lists))
    # Each list is shuffled by a multiplicative hash. Neighbouring rules then add to different
    # targets, so the processor need not wait for one sum before it starts the next.
    order = np.lexsort((np.arange(len(label)) * 40503 % 65536, label))
    return order, at[: lists + 1], at[lists : 2 * lists + 1], at[2 * lists : 3 * lists]


class Layout:
    """Where a formalism's symbols and weights lie in dense charts.

    Attributes
    ----------
    grammar
        The offsets that kernels read.
    keys
        The sorted keys of the weights of all rules, in all the contexts that they occur in.
    weight_offsets
        The offset of each of those among the `size` values of `DenseWeights`. The others are
        padding.
    slot_at, origin
        The slots of spine symbol `A` start at `slot_at[A]`, and that of context `c` is `origin[A] +
        c`.
    suffix_offset
        The offset of each suffix in a row.
    """

    def __init__(self, formalism: Formalism) -> None:
        rules, context, occurs = formalism.rules, formalism.context, formalism.occurs
        self._rules, width = rules, WIDTH if len(occurs) > 1 else 1
        self._low = low = occurs.argmax(axis=0) // width * width
        self._slots = slots = _round_up(len(occurs) - occurs[::-1].argmax(axis=0), width) - low
        slots[~occurs.any(axis=0)] = width
        self.slot_at = offsets(slots)
        self.origin = origin = self.slot_at[:-1] - low
        goals = int(_round_up(slots.sum(), WIDTH))
        offset, first_at, remainder = _place_suffixes(rules)
        self.suffix_offset = offset
        projections = len(remainder) + int(first_at[rules.spines] - first_at[0])

        order, projection_at, tail_at, word_at = _sort_rules(rules)
        lhs, corner = rules.lhs[order], rules.corner[order]
        tail = corner == NONE
        spine = np.where(tail, 0, lhs)
        below = np.where(tail | (corner >= rules.spines), spine, corner)
        rule_slots, rule_low = np.where(tail, 1, slots[spine]), np.where(tail, 0, low[spine])
        target, source = np.where(tail, lhs, origin[spine] + rule_low), origin[below] + rule_low
        pairs = (spine * rules.spines + below)[: projection_at[-1]]
        _, firsts, projection_of = np.unique(pairs, return_index=True, return_inverse=True)
        projection_offsets = projections + offsets(rule_slots[firsts])
        projection = projection_offsets[:-1], target[firsts], source[firsts], rule_slots[firsts]
        target[: len(pairs)] = projection_offsets[projection_of]
        weight = offsets(rule_slots)
        by_rule = weight[:-1], offset[rules.suffix[order]], target, source, rule_slots
        self.grammar = DenseGrammar(
            True if width > 1 else None,
            _odd_blocks(goals + rules.spines),
            goals,
            _odd_blocks(projection_offsets[-1]),
            rules.empty,
            len(remainder) - int(first_at[0]),
            projections,
            origin + np.clip(context, low, low + slots - 1),
            first_at,
            remainder,
            np.flatnonzero(np.diff(first_at[: rules.spines + 1])),
            ints(np.column_stack(projection)),
            projection_at,
            tail_at,
            word_at,
            *(column.astype(np.uint32) for column in by_rule),
        )
        self.size = int(weight[-1])
        contexts, owner = ranges(rule_low, rule_slots), np.arange(len(order)).repeat(rule_slots)
        real = np.pad(occurs, ((0, width), (0, 0)))[contexts, spine[owner]] | tail[owner]
        keys = formalism.rule_key(order[owner], contexts)[real]
        self.keys = np.sort(keys)
        self.weight_offsets = np.flatnonzero(real)[keys.argsort()]
        self._unary = spine[word_at[-1] :], below[word_at[-1] :]

    def locate(self, terms: Ints, context: Ints | int) -> Located:
        """Where the values of these terms lie. Only a spine symbol's rules use `context`."""
        rules, cell = self._rules, self.grammar.goals
        head, left, right, rule = (column[terms] for column in rules.terms)
        spine_head, spine_left = rules.is_spine(head), rules.is_spine(left)
        head_slot = self.origin[head * spine_head] + context
        symbol = left * spine_left
        left_slot = np.where(
            rule == NONE, self.grammar.goal_slot[symbol], self.origin[symbol] + context
        )
        return Located(
            head=np.where(spine_head, head_slot, cell + self.suffix_offset[head]),
            left=np.where(spine_left, left_slot, NONE),
            right=cell + self.suffix_offset[right],
            word=np.maximum(left - rules.nonterminals, NONE),
        )

    def weigh(self, weights: Floats, best: bool = False) -> DenseWeights:
        """Lay out the weights of `keys`, for the inside sum or else for the `best` derivation."""
        weights = ROOTS.stored(weights) if best else weights
        values = [np.zeros(self.size)]
        values[0][self.weight_offsets] = weights
        grammar, (lhs, corner) = self.grammar, self._unary
        at, order = group(lhs, len(self._low))
        symbols, bounds = components(at, corner[order].astype(np.uint32), distinct(lhs))
        updates, size = [], self.size
        for members in np.split(symbols, bounds[1:-1]):
            index = {a: i for i, a in enumerate(members.tolist())}
            if not index:
                continue
            low, slots = self._low[members[0]], self._slots[members[0]]
            within = np.zeros((len(index), len(index), slots))
            for a in index:
                for u in order[at[a] : at[a + 1]]:
                    r = grammar.word_at[-1] + u
                    if corner[u] in index:
                        within[index[a], index[corner[u]]] = values[0][grammar.weight[r] :][:slots]
                    else:
                        updates.append(
                            (grammar.target[r], grammar.corner[r], grammar.weight[r], slots)
                        )
            first_slots = self.origin[members] + low
            for a, b, multiple in _eliminate(within, best):
                updates.append((first_slots[a], first_slots[b], size, slots))
                values.append(multiple)
                size += slots
        return DenseWeights(np.concatenate(values), ints(updates).reshape(-1, 4))


def _eliminate(unary: Floats, best: bool) -> list[tuple[int, int, Floats]]:
    """Updates `x[a] += multiple · x[b]` that close `x` under `unary[a, b]`, in each slot."""
    plus = np.maximum if best else np.add
    down, up = [], []
    for p in range(len(unary)):
        if not best:
            gap = 1 - unary[p, p]
            loops = np.divide(unary[p, p], gap, out=np.zeros(len(gap)), where=gap > 0)
            unary[p, p + 1 :] *= 1 + loops
            down += [(p, p, loops)] * bool(loops.any())
        users = p + 1 + np.flatnonzero(unary[p + 1 :, p].any(axis=1))
        used = p + 1 + np.flatnonzero(unary[p, p + 1 :].any(axis=1))
        through = np.ix_(users, used)
        unary[through] = plus(unary[through], unary[users, p, None] * unary[p, used])
        down += [(a, p, unary[a, p]) for a in users.tolist()]
        up += [(p, b, unary[p, b]) for b in used.tolist()]
    return down + up[::-1]
