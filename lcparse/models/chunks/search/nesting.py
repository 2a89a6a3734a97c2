"""The move that makes a recursive abstraction: `m`, `x m y`, `x x m y y` become `A → m | x A y`."""

from functools import reduce

from lcparse.models.chunks.search.draft import Draft, Spelling, Terms
from lcparse.models.chunks.search.evidence import Fit
from lcparse.models.chunks.search.simplify import f

_SIDES = [(left, right) for left in range(3) for right in range(3) if left + right]
_DEEPEST = 3  # fewer levels than this are no sign of recursion


def make(draft: Draft, _: Fit, terms: Terms) -> None:
    mentions = draft.mentions()
    generators = {draft.spelling(symbol): symbol for symbol in draft.top}
    chains: list[tuple[Spelling, Spelling, list[int]]] = []
    for outer in generators:
        for left, right in _SIDES:
            before, after = outer[:left], outer[len(outer) - right :]
            level, chain = outer[left : len(outer) - right], []
            while level in generators and len(outer) > left + right:
                chain.append(generators[level])
                level = before + level + after
            if len(chain) >= _DEEPEST:
                chains.append((before, after, chain))
    taken: set[int] = set()
    for before, after, chain in sorted(chains, key=lambda one: -len(one[2])):
        if not taken.isdisjoint(chain) or not terms.dares():
            continue
        counts = [draft.top[symbol] for symbol in chain]
        total, deeper = sum(counts), sum(depth * n for depth, n in enumerate(counts))
        gain = 2 * f(total) + f(deeper) - f(total + deeper) - sum(map(f, counts))
        saved = len(chain) - 1 + draft.freed(chain[1:], mentions)
        # The deepest levels are too rare to be generators, and would gain too; so be hopeful.
        if gain + terms.penalty * (saved - len(before) - len(after) - 2) > -total / 20:
            taken.update(chain)
            symbol = draft.fresh()
            wrapped = reduce(draft.pair, (*before, symbol, *after))
            draft.classes[symbol] = {chain[0]: total, wrapped: deeper}
            # The generators are the abstraction's members, so that no member is an abstraction.
            for inner in chain[1:]:
                del draft.top[inner]
            draft.top[wrapped] = total - counts[0]
