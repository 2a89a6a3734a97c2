"""The move that turns strings into a product of abstractions.

For example, `p a`, `p e`, `t a` and `t e` become `B C`, with `B → p | t` and `C → a | e`. The move
looks at the expansions of the outcomes of one switch, so their bracketing does not matter.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import reduce

from lcparse.models.chunks.search.candidates import Candidate
from lcparse.models.chunks.search.draft import Draft, Expansion, SymbolCounts, add_count
from lcparse.models.chunks.search.gains import MIN_GAIN, MoveSettings, xlogx

_MAX_LENGTH = 16  # of the strings that are compared


class _ProductFinder:
    """Finds products among the strings of one switch, which has these `counts`.

    An abstraction with the same members as one in `existing` costs nothing, as the two can merge.
    """

    def __init__(
        self,
        draft: Draft,
        counts: SymbolCounts,
        references: Counter[int],
        existing: set[frozenset[int]],
        penalty: float,
    ) -> None:
        self.draft, self.counts, self.references = draft, counts, references
        self.existing, self.penalty = existing, penalty
        self.symbols = {
            draft.expansion(symbol): symbol for symbol in counts if symbol in draft.superstructures
        }
        # Minimal sets: the strings that differ only in one atomic, by what is before and after it.
        self.minimal_sets: dict[tuple[Expansion, Expansion], list[Expansion]] = defaultdict(list)
        num_atomics = len(draft.words) + 1
        for string in self.symbols:
            for position, symbol in enumerate(string if len(string) <= _MAX_LENGTH else ()):
                if symbol < num_atomics:
                    self.minimal_sets[string[:position], string[position + 1 :]].append(string)

    def columns(self, strings: list[Expansion]) -> list[SymbolCounts]:
        """The count of each symbol at each position of some strings of one length."""
        columns: list[SymbolCounts] = [{} for _ in strings[0]]
        for string in strings:
            count = self.counts[self.symbols[string]]
            for column, symbol in zip(columns, string, strict=True):
                column[symbol] = column.get(symbol, 0) + count
        return columns

    def gain(self, strings: list[Expansion]) -> float:
        """The gain in the objective from drawing the positions of these strings independently."""
        symbols = [self.symbols[string] for string in strings]
        counts, columns = [self.counts[symbol] for symbol in symbols], self.columns(strings)
        gain = sum(xlogx(n) for column in columns for n in column.values()) - sum(
            map(xlogx, counts)
        )
        gain -= (len(columns) - 1) * xlogx(sum(counts))
        new = {frozenset(column) for column in columns if len(column) > 1} - self.existing
        rules_saved = len(symbols) + self.draft.rules_freed(symbols, self.references)
        return gain + self.penalty * (rules_saved - len(columns) - sum(map(len, new)))

    def grow(self, minimal_set: list[Expansion]) -> tuple[float, list[Expansion]]:
        """While it gains, allow one more atomic at one position. Return the gain and strings."""
        product, best_gain, grew = minimal_set, self.gain(minimal_set), True
        while grew:
            grew = False
            for position in range(len(minimal_set[0])):
                present = {string[position] for string in product}
                if not self.draft.is_atomic(max(present)):
                    continue
                additions = defaultdict(list)  # the strings that each new atomic would bring
                contexts = dict.fromkeys((one[:position], one[position + 1 :]) for one in product)
                for context in contexts:
                    for string in self.minimal_sets.get(context, ()):
                        if string[position] not in present and string in self.symbols:
                            additions[string[position]].append(string)
                for addition in additions.values():
                    # It must bring over half as many strings as the average atomic there has.
                    if 2 * len(addition) * len(present) > len(product):
                        gain = self.gain(product + addition)
                        if gain >= best_gain:
                            product, best_gain, grew = product + addition, gain, True
        return best_gain, product


def add_products(draft: Draft, _: Candidate, settings: MoveSettings) -> None:
    """In the mixture and in each abstraction, replace strings by the products that lose nothing."""
    references = draft.reference_counts()
    existing = set(map(frozenset, draft.abstractions.values()))
    for counts in [draft.generators, *draft.abstractions.values()]:
        finder = _ProductFinder(draft, counts, references, existing, settings.penalty)
        minimal_sets = [strings for strings in finder.minimal_sets.values() if len(strings) > 1]
        for strings in sorted(minimal_sets, key=len, reverse=True):
            remaining = [string for string in strings if string in finder.symbols]
            if len(remaining) < 2 or not settings.keeps_move():
                continue
            gain, product = finder.grow(remaining)
            if gain > -MIN_GAIN:
                columns = finder.columns(product)
                existing.update(map(frozenset, columns))
                total = sum(counts.pop(finder.symbols.pop(string)) for string in product)
                add_count(counts, reduce(draft.concatenate, map(draft.abstract, columns)), total)
