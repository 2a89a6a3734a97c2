"""Labels that stand over themselves in one span, as in `NP → S → NP`.

Inside times outside is a label's expected count in a span, which is more than the probability that
it is there. Every occurrence but the lowest has a next one below it, so

    P(label is in the span) = expected count − Σ outside[A] · Q[A, B] · inside[B]

over the symbols `A` and `B` with that label. `Q[A, B]` is the weight of the unary chains from `A`
down to `B` that do not pass through the label.
"""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Ints, distinct, group, ints, sums
from lcparse.chart.dense.outside import UnaryChains
from lcparse.chart.factored import NONE
from lcparse.chart.model import ChartModel
from lcparse.forest.ordering import components

_BELOW_ONE = 1 - 1e-15  # keeps a cycle with no way out from making the system singular


class Repeats(NamedTuple):
    phrases: UnaryChains
    tags: UnaryChains  # whose `lower` is a terminal, since a tag may have the label of a phrase


def _on_cycles(above: Ints, below: Ints, size: int) -> Ints:
    """The labels that lead back to themselves, where label `above[u]` can stand over `below[u]`."""
    at, order = group(above, size)
    labels, bounds = components(at, below[order].astype(np.uint32), distinct(above))
    sizes = np.diff(bounds)
    return distinct(np.append(labels[sizes.repeat(sizes) > 1], above[above == below]))


def find_repeats(model: ChartModel, label: Ints) -> Repeats | None:
    """The chains `Q` of a model whose symbols have these labels, or None if there are none.

    A symbol whose label is NONE is not shown in trees.
    """
    rules, layout = model.formalism.rules, model.charts.layout
    rule, context = model.formalism.rule_and_context(layout.keys)
    unary = rules.is_unary[rule]
    parent, child = rules.lhs[rule[unary]], rules.corner[rule[unary]]
    context, weight = context[unary], model.rule_weights[unary] * _BELOW_ONE
    repeated = _on_cycles(label[parent] + 1, label[child] + 1, label.max() + 2) - 1
    if not (repeated != NONE).any():
        return None
    from scipy.sparse import csc_array, eye_array  # slow to import, and most grammars do without
    from scipy.sparse.linalg import splu

    slots, is_phrase = int(layout.slot_at[-1]), child < rules.spines
    symbol_of = np.arange(rules.spines).repeat(np.diff(layout.slot_at))
    upper = layout.origin[parent] + context
    lower = layout.origin[np.where(is_phrase, child, 0)] + context
    parts = []
    for wanted in repeated[repeated != NONE].tolist():
        ends = label[child] == wanted
        passes = is_phrase & ~ends
        chains = csc_array((weight[passes], (upper[passes], lower[passes])), shape=(slots, slots))
        # Contexts never meet, so one column serves a symbol in all of them.
        symbols, column = np.unique(child[ends], return_inverse=True)
        last_rules = sums(upper[ends] * len(symbols) + column, weight[ends], slots * len(symbols))
        # Pivoting on the diagonal keeps the signs of all other entries, so zeros stay exact.
        system = eye_array(slots, format="csc") - chains
        solved = splu(system, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(
            last_rules.reshape(slots, -1)
        )
        slot, column = np.nonzero((solved > 0) & (label[symbol_of] == wanted)[:, None])
        parts.append((slot, symbols[column], np.full(len(slot), wanted), solved[slot, column]))
    slot, symbol, labels, weights = map(np.concatenate, zip(*parts, strict=True))
    phrase = symbol < rules.spines
    below = slot + layout.origin[np.where(phrase, symbol, 0)] - layout.origin[symbol_of[slot]]
    terminal = symbol - rules.nonterminals
    return Repeats(
        UnaryChains(ints(slot[phrase]), below[phrase], labels[phrase], weights[phrase]),
        UnaryChains(slot[~phrase], terminal[~phrase], labels[~phrase], weights[~phrase]),
    )
