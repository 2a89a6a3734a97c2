"""The move that makes a recursive abstraction: `m`, `x m y`, `x x m y y` become `A → m | x A y`."""

from functools import reduce
from typing import NamedTuple

from lcparse.models.chunks.search.candidates import Candidate
from lcparse.models.chunks.search.draft import Draft, Expansion
from lcparse.models.chunks.search.gains import MoveSettings, xlogx

# The lengths of `x` and `y` that are tried: up to two symbols each, and not both empty.
_CONTEXT_LENGTHS = [(left, right) for left in range(3) for right in range(3) if left + right]
_MIN_DEPTH = 3  # fewer nested generators than this are no sign of recursion
# Deeper nestings are too rare to be generators, so their gain is missing from the estimate. To
# make up for that, a move may seem to lose one nat for every so many of its chunks.
_CHUNKS_PER_NAT_ALLOWED = 20


class _Nesting(NamedTuple):
    before: Expansion  # x
    after: Expansion  # y
    generators: list[int]  # m, x m y, x x m y y and so on


def _nestings(draft: Draft) -> list[_Nesting]:
    """All the chains of nested generators, deepest first."""
    generators = {draft.expansion(symbol): symbol for symbol in draft.generators}
    nestings = []
    for outer in generators:
        for left, right in _CONTEXT_LENGTHS:
            before, after = outer[:left], outer[len(outer) - right :]
            nested, chain = outer[left : len(outer) - right], []
            while nested in generators and len(outer) > left + right:
                chain.append(generators[nested])
                nested = before + nested + after
            if len(chain) >= _MIN_DEPTH:
                nestings.append(_Nesting(before, after, chain))
    return sorted(nestings, key=lambda nesting: -len(nesting.generators))


def add_recursion(draft: Draft, _: Candidate, settings: MoveSettings) -> None:
    """Replace each chain of nested generators by a recursive abstraction, where that gains."""
    references, replaced = draft.reference_counts(), set[int]()
    for before, after, chain in _nestings(draft):
        if not replaced.isdisjoint(chain) or not settings.keeps_move():
            continue
        counts = [draft.generators[symbol] for symbol in chain]
        total = sum(counts)  # uses of `A → m`
        recursions = sum(depth * count for depth, count in enumerate(counts))  # of `A → x A y`
        gain = 2 * xlogx(total) + xlogx(recursions) - xlogx(total + recursions)
        gain -= sum(map(xlogx, counts))
        rules_saved = len(chain) - 1 + draft.rules_freed(chain[1:], references)
        rules_saved -= len(before) + len(after) + 2
        if gain + settings.penalty * rules_saved > -total / _CHUNKS_PER_NAT_ALLOWED:
            replaced.update(chain)
            abstraction = draft.new_symbol()
            wrapped = reduce(draft.concatenate, (*before, abstraction, *after))
            draft.abstractions[abstraction] = {chain[0]: total, wrapped: recursions}
            # The generators become `m` and `x A y`. Were `A` itself one, a later move could make
            # it a member of another abstraction.
            for symbol in chain[1:]:
                del draft.generators[symbol]
            draft.generators[wrapped] = total - counts[0]
