"""A structure in a form that moves can edit: dictionaries of rules, with their expected counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import numpy as np

from lcparse.arrays import Floats, ints
from lcparse.models.chunks.structure import Structure, as_pairs

# The atomics and abstractions that are left when all of a symbol's super-structures are rewritten.
Expansion = tuple[int, ...]
# The expected count of each outcome of one switch, by its symbol.
SymbolCounts = dict[int, float]

MAX_EXPANSION = 64  # the longest expansion that a move may give a super-structure
NO_SYMBOL = -1


def add_count(counts: SymbolCounts, symbol: int, count: float) -> None:
    counts[symbol] = counts.get(symbol, 0) + count


class Draft:
    """An editable structure with no links. `finish` drops whatever no generator reaches."""

    def __init__(self, structure: Structure, counts: Floats) -> None:
        layout = structure.layout
        self.words, self.num_symbols = structure.words, structure.num_symbols
        self.generators: SymbolCounts = dict(
            zip(structure.generators.tolist(), counts[: layout.members].tolist(), strict=True)
        )
        numbered = enumerate(structure.superstructures.tolist(), structure.first_superstructure)
        self.superstructures: dict[int, tuple[int, int]] = {
            symbol: (left, right) for symbol, (left, right) in numbered
        }
        self.abstractions: dict[int, SymbolCounts] = {}
        member_counts = counts[layout.members : layout.links].tolist()
        for (symbol, member), count in zip(structure.members.tolist(), member_counts, strict=True):
            self.abstractions.setdefault(symbol, {})[member] = count
        self._num_sequences = float(counts[layout.end])
        self._expansions: dict[int, Expansion] = {}
        self._by_expansion = {self.expansion(symbol): symbol for symbol in self.superstructures}

    def is_atomic(self, symbol: int) -> bool:
        return symbol <= len(self.words)

    def expansion(self, symbol: int) -> Expansion:
        if expansion := self._expansions.get(symbol):
            return expansion
        if children := self.superstructures.get(symbol):
            expansion = self.expansion(children[0]) + self.expansion(children[1])
        else:
            expansion = (symbol,)
        self._expansions[symbol] = expansion
        return expansion

    def symbol_for(self, expansion: Expansion) -> int:
        """The symbol with this expansion, or `NO_SYMBOL`."""
        return expansion[0] if len(expansion) == 1 else self._by_expansion.get(expansion, NO_SYMBOL)

    def new_symbol(self) -> int:
        self.num_symbols += 1
        return self.num_symbols - 1

    def concatenate(self, left: int, right: int) -> int:
        """The super-structure `left right`. One with the same expansion is reused."""
        expansion = self.expansion(left) + self.expansion(right)
        if expansion not in self._by_expansion:
            self._by_expansion[expansion] = symbol = self.new_symbol()
            self.superstructures[symbol] = left, right
        return self._by_expansion[expansion]

    def abstract(self, members: SymbolCounts) -> int:
        """A new abstraction of these members, or the member itself if there is only one."""
        if len(members) == 1:
            return next(iter(members))
        self.abstractions[symbol := self.new_symbol()] = members
        return symbol

    def _children(self, symbol: int) -> Iterable[int]:
        return self.superstructures.get(symbol) or self.abstractions.get(symbol, ())

    def reference_counts(self) -> Counter[int]:
        """How often each symbol is on the right of a rule that a generator reaches, or is one."""
        references, expanded = list(self.generators), set[int]()
        for symbol in references:  # the list grows as symbols are reached
            if symbol not in expanded:
                expanded.add(symbol)
                references += self._children(symbol)
        return Counter(references)

    def rules_freed(self, symbols: Iterable[int], references: Counter[int]) -> int:
        """How many rules would become unreachable if each of these symbols lost one reference."""
        agenda, lost, freed = list(symbols), dict[int, int](), 0
        while agenda:
            symbol = agenda.pop()
            lost[symbol] = lost.get(symbol, 0) + 1
            if lost[symbol] == references[symbol]:
                agenda += self._children(symbol)
                freed += (symbol in self.superstructures) + len(self.abstractions.get(symbol, ()))
        return freed

    def finish(self) -> tuple[Structure, Floats]:
        """Number the reachable symbols anew, and return the structure and its outcomes' counts.

        An abstraction with one member is replaced by that member. Super-structures that then have
        the same children become one.
        """
        replacements = {
            symbol: next(iter(members))
            for symbol, members in self.abstractions.items()
            if len(members) == 1
        }

        def replaced(symbol: int) -> int:
            while symbol in replacements:
                symbol = replacements[symbol]
            return symbol

        reachable = sorted(self.reference_counts())
        binary = [symbol for symbol in reachable if symbol in self.superstructures]
        by_children = {self.superstructures[symbol]: symbol for symbol in binary}
        num_applied = 0
        while num_applied < len(replacements):
            num_applied, by_children = len(replacements), {}
            for symbol in binary:
                if symbol not in replacements:
                    left, right = self.superstructures[symbol]
                    first = by_children.setdefault((replaced(left), replaced(right)), symbol)
                    if first != symbol:
                        replacements[symbol] = first
        abstractions = [a for a in reachable if a in self.abstractions and a not in replacements]
        kept = [*range(len(self.words) + 1), *by_children.values(), *abstractions]
        numbers = np.zeros(self.num_symbols, np.int64)
        numbers[kept] = np.arange(len(kept))
        numbers[list(replacements)] = numbers[list(map(replaced, replacements))]
        number = numbers.tolist()

        generators: SymbolCounts = {}
        for symbol, count in self.generators.items():
            add_count(generators, number[symbol], count)
        members: dict[tuple[int, int], float] = {}
        for abstraction in abstractions:
            for member, count in self.abstractions[abstraction].items():
                rule = number[abstraction], number[member]
                members[rule] = members.get(rule, 0) + count
        structure = Structure(
            words=self.words,
            superstructures=numbers[as_pairs(list(by_children))],
            members=as_pairs(list(members)),
            generators=ints(list(generators)),
        )
        end_counts = self._num_sequences, max(0, sum(generators.values()) - self._num_sequences)
        return structure, np.array([*generators.values(), *members.values(), *end_counts])
