"""Which subgoals can occur twice in one explanation, over the same part of a sequence.

For any other subgoal, the expected count is already the probability that it occurs.
"""

import numpy as np

from lcparse.arrays import Bools, Ints, distinct
from lcparse.jit import allocating_kernel, part
from lcparse.program.rules import Rules, components_of
from lcparse.program.tabling import TOKEN

_WORD = 63  # the symbols that are followed at once, as the bits of an integer


def may_repeat(rules: Rules, symbols: Ints, is_empty: Bools, has_cycles: bool) -> Bools:
    """Whether each subgoal may repeat, given its symbol and whether its span is empty.

    It can be *nested* within itself only if its forest has cycles. It can be *adjacent* to itself,
    with no emission between the two, only if it is empty. The others need no analysis.
    """
    suspects = is_empty | has_cycles
    if not suspects.any():
        return suspects
    asked, (order, bounds) = distinct(symbols[suspects]), components_of(rules)
    nested, adjacent = np.zeros((2, len(rules.kind)), np.bool_)
    # A first pass, with one bit for them all, shows whether any two of them are ever adjacent.
    if has_cycles or _find_repeats(rules, order, bounds, asked, np.ones_like(asked))[1]:
        for block in np.split(asked, range(_WORD, len(asked), _WORD)):
            bits = 1 << np.arange(len(block))
            nested_bits, adjacent_bits = _find_repeats(rules, order, bounds, block, bits)
            nested[block], adjacent[block] = bits & nested_bits, bits & adjacent_bits
    return nested[symbols] | (adjacent[symbols] & is_empty)


@part
def _include(sets: Ints, symbol: int, members: int) -> bool:
    """Add to a symbol's set, and tell whether it grew."""
    grew = bool(members & ~sets[symbol])
    sets[symbol] |= members
    return grew


@allocating_kernel
def _find_repeats(
    rules: Rules, order: Ints, bounds: Ints, asked: Ints, bits: Ints
) -> tuple[int, int]:
    """The `bits` of the `asked` symbols that are nested, and of those that are adjacent.

    They come from FIRST and LAST sets of subgoals, as in LL parsing.

    For each rule `x → l r`, where a symbol is *nullable* if it can emit nothing:

        first[x] ⊇ {x} ∪ first[l],  and first[r] if l is nullable
        last[x]  ⊇ {x} ∪ last[r],   and last[l] if r is nullable
        whole[x] ⊇ {l} ∪ whole[l] if r is nullable,  and {r} ∪ whole[r] if l is

    A symbol is nested if it is in its own `whole`, and adjacent if in `last[l] ∩ first[r]`.
    """
    nullable, bit = rules.kind < TOKEN, np.zeros(len(rules.kind), np.int64)
    for index, symbol in enumerate(asked):
        bit[symbol] = bits[index]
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
    nested = 0
    for symbol in asked:
        nested |= whole[symbol] & bit[symbol]
    return nested, adjacent
