"""The move that turns strings into one run of abstractions: `p a`, `p e`, `t a`, `t e` into `B C`.

It works on the spellings of the alternatives of one switch, however they are bracketed.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import reduce

from lcparse.models.chunks.search.draft import Draft, Spelling, Terms
from lcparse.models.chunks.search.evidence import Fit
from lcparse.models.chunks.search.simplify import f

_LONGEST = 16
Places = list[dict[int, float]]  # the count of each symbol at each place


class _Switch:
    def __init__(self, draft: Draft, counts: dict[int, float], mentions: Counter[int]) -> None:
        self.draft, self.counts, self.mentions = draft, counts, mentions
        self.symbols = {
            draft.spelling(symbol): symbol for symbol in counts if symbol in draft.pairs
        }
        # The spellings that differ only in the atomic at one place.
        self.families: dict[tuple[Spelling, Spelling], list[Spelling]] = defaultdict(list)
        for spelling in self.symbols:
            for place, slot in enumerate(spelling if len(spelling) <= _LONGEST else ()):
                if slot <= len(draft.words):
                    self.families[spelling[:place], spelling[place + 1 :]].append(spelling)

    def places(self, product: list[Spelling]) -> Places:
        places: Places = [{} for _ in product[0]]
        for spelling in product:
            for place, slot in zip(places, spelling, strict=True):
                place[slot] = place.get(slot, 0) + self.counts[self.symbols[spelling]]
        return places

    def gain(self, product: list[Spelling], penalty: float, known: set[frozenset[int]]) -> float:
        """Abstractions with the members of `known` ones are free, since they may be merged."""
        symbols = [self.symbols[spelling] for spelling in product]
        counts, places = [self.counts[symbol] for symbol in symbols], self.places(product)
        gain = sum(f(n) for place in places for n in place.values()) - sum(map(f, counts))
        gain -= (len(places) - 1) * f(sum(counts))
        new = {frozenset(place) for place in places if len(place) > 1} - known
        saved = len(symbols) + self.draft.freed(symbols, self.mentions)
        return gain + penalty * (saved - len(places) - sum(map(len, new)))

    def grown(
        self, family: list[Spelling], penalty: float, known: set[frozenset[int]]
    ) -> tuple[float, list[Spelling]]:
        """Add a symbol at one place, with all the spellings that it brings, while that gains."""
        product, best, grew = family, self.gain(family, penalty, known), True
        while grew:
            grew = False
            for place in range(len(family[0])):
                present, slabs = {spelling[place] for spelling in product}, defaultdict(list)
                for rest in dict.fromkeys((one[:place], one[place + 1 :]) for one in product):
                    for other in self.families.get(rest, ()):
                        if other[place] not in present and other in self.symbols:
                            slabs[other[place]].append(other)
                for slab in slabs.values() if max(present) <= len(self.draft.words) else ():
                    if 2 * len(slab) * len(present) > len(product):
                        gain = self.gain(product + slab, penalty, known)
                        if gain >= best:
                            product, best, grew = product + slab, gain, True
        return best, product


def make(draft: Draft, _: Fit, terms: Terms) -> None:
    mentions, known = draft.mentions(), set(map(frozenset, draft.classes.values()))
    for counts in [draft.top, *draft.classes.values()]:
        switch = _Switch(draft, counts, mentions)
        families = [family for family in switch.families.values() if len(family) > 1]
        for family in sorted(families, key=len, reverse=True):
            family = [spelling for spelling in family if spelling in switch.symbols]
            if len(family) < 2 or not terms.dares():
                continue
            gain, product = switch.grown(family, terms.penalty, known)
            if gain > -1e-6:
                places = switch.places(product)
                known.update(map(frozenset, places))
                total = sum(counts.pop(switch.symbols.pop(spelling)) for spelling in product)
                symbol = reduce(draft.pair, map(draft.abstraction, places))
                counts[symbol] = counts.get(symbol, 0) + total
