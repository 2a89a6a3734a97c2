"""The recurrence of `factored` as the inference rules of a deductive parser, for packed forests."""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Ints, group, ints
from lcparse.chart.factored import NONE
from lcparse.chart.formalism import Formalism


class Items(NamedTuple):
    """Inference rules over items, with indices for the recogniser and the search.

    Items are numbered: the suffixes, of which the first `spines` are the spine symbols; then the
    projections; then, from `words` up to `size`, the terminals. Inference `n` derives `head[n]`
    from `left[n]` followed by `right[n]`. Where `right[n]` is NONE, it derives it from `left[n]`
    times a rule's weight, whose key in context `c` is `weight_key[n] + c`. The inferences of item
    `a` start at `at[a]`, and are sorted by `left`.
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
    weight_key: Ints
    up_at: Ints
    up: Ints  # the inferences, grouped by their last premise; those of `a` start at `up_at[a]`
    after: Ints  # the item that must end where an inference's last premise starts, or NONE


def tabulate(formalism: Formalism) -> Items:
    """Split each term into inferences with two factors."""
    rules, context = formalism.rules, formalism.context
    terms, suffixes = rules.terms, len(rules.first)
    (projected,) = np.nonzero(rules.has_projection)
    pairs, projection = np.unique(
        terms.left[projected] * rules.spines + terms.head[projected], return_inverse=True
    )
    words = suffixes + len(pairs)
    size = words + rules.symbols - rules.nonterminals
    symbol_item = ints(np.concatenate((range(rules.nonterminals), range(words, size), [NONE])))
    # A suffix of one symbol is that symbol's item.
    single = rules.remainder == rules.empty
    suffix_item = np.where(single, symbol_item[rules.first], np.arange(suffixes))
    head, left, right = terms.head, symbol_item[terms.left], suffix_item[terms.right]
    (direct,) = np.nonzero(~rules.has_projection)
    only_child = np.where(left == NONE, right, left)[direct]
    (longer,) = np.nonzero((terms.rule == NONE) & (terms.right != rules.empty))
    corner, lhs = symbol_item[pairs // rules.spines], pairs % rules.spines

    sorts: list[tuple[Ints | int, ...]] = [  # head, left, right, rule, after
        (lhs, corner, np.arange(suffixes, words), NONE, corner),
        (suffixes + projection, right[projected], NONE, projected, left[projected]),
        (head[direct], only_child, NONE, direct, NONE),
        (head[longer], left[longer], right[longer], NONE, left[longer]),
    ]
    columns = np.concatenate([ints(np.broadcast_arrays(*sort)) for sort in sorts], axis=1)
    head, left, right, rule, after = map(ints, columns[:, np.lexsort((columns[1], columns[0]))])
    return Items(
        rules.spines,
        words,
        size,
        formalism.contexts,
        np.pad(context, (0, size - len(context))),
        group(head, size)[0],
        head,
        left,
        right,
        formalism.rule_key(rule, 0),
        *group(np.where(right == NONE, left, right), size),
        after,
    )
