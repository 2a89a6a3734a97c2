"""The factored rules as one table of ways to make an item, for the tabled search."""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Ints, group, ints
from lcparse.chart.factored import NONE, Factored


class Items(NamedTuple):
    """Items are the rests, nonterminals among them; then the steps; then, from `words`, words.

    Way `w` makes `head[w]` of `left[w]` and then `right[w]`, or, where that is `NONE`, of
    `left[w]` and the weight of `rule[w]`. The ways of item `a` start at `at[a]`, sorted by `left`.
    """

    spines: int
    words: int
    size: int
    contexts: int
    context: Ints  # of each item as a goal
    at: Ints
    head: Ints
    left: Ints
    right: Ints
    rule: Ints
    up_at: Ints
    up: Ints  # the ways by their last item
    after: Ints  # what must end just before a way's last item for it to be of use, or NONE


def tabulate(rules: Factored, context: Ints) -> Items:
    """`context` has the context of each spine symbol as a goal."""
    numbers = np.arange(len(rules.lhs))
    stepped = (rules.corner != NONE) & (rules.rest != rules.empty)
    steps, step = np.unique((rules.corner * rules.spines + rules.lhs)[stepped], return_inverse=True)
    words = len(rules.first) + len(steps)
    size = words + rules.symbols - rules.nonterminals
    symbol = np.concatenate((range(rules.nonterminals), range(words, size), [NONE])).astype(int)
    alone = rules.then == rules.empty
    rest = np.where(alone, symbol[rules.first], np.arange(len(alone)))
    (longer,) = np.nonzero(~alone & (rules.first != NONE))
    corner, lhs = symbol[steps // rules.spines], steps % rules.spines
    step_items = np.arange(len(rules.first), words)
    only = np.where(rules.corner == NONE, rest[rules.rest], symbol[rules.corner])
    first = symbol[rules.first[longer]]

    kinds: list[tuple[Ints | int, ...]] = [  # head, left, right, rule, after
        (lhs, corner, step_items, NONE, corner),
        (step_items[step], rest[rules.rest[stepped]], NONE, numbers[stepped], corner[step]),
        (rules.lhs[~stepped], only[~stepped], NONE, numbers[~stepped], NONE),
        (longer, first, rest[rules.then[longer]], NONE, first),
    ]
    ways = np.concatenate([ints(np.broadcast_arrays(*kind)) for kind in kinds], axis=1)
    head, left, right, rule, after = map(ints, ways[:, np.lexsort((ways[1], ways[0]))])
    return Items(
        rules.spines,
        words,
        size,
        int(context.max()) + 1,
        np.pad(context, (0, size - len(context))),
        group(head, size)[0],
        head,
        left,
        right,
        rule,
        *group(np.where(right == NONE, left, right), size),
        after,
    )
