"""Which subgoals can occur twice in one explanation, over the same part of a sequence.

For any other subgoal, the expected count is already the probability that it occurs.
"""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Ints, distinct
from lcparse.jit import allocating_kernel, part
from lcparse.program.rules import Rules, components_of
from lcparse.program.tabling import TOKEN

_WORD = 63  # the symbols that are followed at once, as the bits of an integer


class _Repeats(NamedTuple):
    """For each symbol asked about, how it can occur twice."""

    nested: Bools  # within itself, with the same span
    adjacent: Bools  # with no emission between the two


def may_repeat(rules: Rules, symbols: Ints, is_empty: Bools) -> Bools:
    """Whether each subgoal may repeat, given its symbol and whether its span is empty."""
    asked = distinct(symbols)
    repeats = _Repeats(np.zeros(len(asked), np.bool_), np.zeros(len(asked), np.bool_))
    _find_repeats(rules, *components_of(rules), asked, repeats)
    index = asked.searchsorted(symbols)
    return repeats.nested[index] | (repeats.adjacent[index] & is_empty)


@part
def _include(sets: Ints, symbol: int, members: int) -> bool:
    """Add to a symbol's set, and tell whether it grew."""
    grew = bool(members & ~sets[symbol])
    sets[symbol] |= members
    return grew


@allocating_kernel
def _find_repeats(rules: Rules, order: Ints, bounds: Ints, asked: Ints, repeats: _Repeats) -> None:
    """Fill in `repeats` from FIRST and LAST sets of subgoals, as in LL parsing.

    For each rule `x → l r`, where a symbol is *nullable* if it can emit nothing:

        first[x] ⊇ {x} ∪ first[l],  and first[r] if l is nullable
        last[x]  ⊇ {x} ∪ last[r],   and last[l] if r is nullable
        whole[x] ⊇ {l} ∪ whole[l] if r is nullable,  and {r} ∪ whole[r] if l is

    A symbol is nested if it is in its own `whole`, and adjacent if in `last[l] ∩ first[r]`.
    """
    nullable = rules.kind < TOKEN
    for start in range(0, len(asked), _WORD):
        block, bit = asked[start : start + _WORD], np.zeros(len(rules.kind), np.int64)
        for index, symbol in enumerate(block):
            bit[symbol] = 1 << index
        first, last, whole, adjacent = bit.copy(), bit.copy(), np.zeros_like(bit), 0
        for component in range(len(bounds) - 1):
            changed = True
            while changed:
                changed, is_cyclic = False, bounds[component + 1] - bounds[component] > 1
                for member in range(bounds[component], bounds[component + 1]):
                    x = order[member]
                    for rule in range(rules.at[x], rules.at[x + 1]):
                        left, right = rules.left[rule], rules.right[rule]
                        changed |= _include(first, x, first[left] | first[right] * nullable[left])
                        changed |= _include(last, x, last[right] | last[left] * nullable[right])
                        changed |= _include(whole, x, (bit[left] | whole[left]) * nullable[right])
                        changed |= _include(whole, x, (bit[right] | whole[right]) * nullable[left])
                        if nullable[left] and nullable[right] and not nullable[x]:
                            nullable[x] = changed = True
                        adjacent |= last[left] & first[right]
                        is_cyclic |= x in (left, right)
                changed &= is_cyclic
        for index, symbol in enumerate(block):
            repeats.nested[start + index] = whole[symbol] & bit[symbol] != 0
            repeats.adjacent[start + index] = adjacent & bit[symbol] != 0
