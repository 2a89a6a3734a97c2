"""A structure while it is edited: its rules by name, each with its expected count."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, ints
from lcparse.models.chunks.structure import Structure, rows

Spelling = tuple[int, ...]


class Terms(NamedTuple):
    """On what terms a round makes its moves."""

    penalty: float  # for each rule
    random: np.random.Generator
    boldness: float  # the share of its moves that it makes

    def dares(self) -> bool:
        return self.random.random() <= self.boldness


class Draft:
    """New symbols get new numbers, and `finish` drops what no generator reaches."""

    def __init__(self, structure: Structure, counts: Floats) -> None:
        layout, masses = structure.layout, counts.tolist()
        self.words, self.size = structure.words, structure.size
        self.top = dict(zip(structure.generators.tolist(), masses, strict=False))
        self.pairs: dict[int, tuple[int, int]] = {
            p: (b, c) for p, (b, c) in enumerate(structure.pairs.tolist(), structure.first_pair)
        }
        self.classes: dict[int, dict[int, float]] = {}
        for (a, b), mass in zip(structure.members.tolist(), masses[layout.members :], strict=False):
            self.classes.setdefault(a, {})[b] = mass
        self.ends = masses[layout.end]
        self._spellings: dict[int, Spelling] = {}
        self.spelled = {self.spelling(p): p for p in self.pairs}

    def spelling(self, symbol: int) -> Spelling:
        """The atomics and abstractions that a symbol is a run of."""
        if symbol not in self.pairs:
            return (symbol,)
        if symbol not in self._spellings:
            left, right = self.pairs[symbol]
            self._spellings[symbol] = self.spelling(left) + self.spelling(right)
        return self._spellings[symbol]

    def named(self, spelling: Spelling) -> int:
        """The symbol with this spelling, or -1."""
        return spelling[0] if len(spelling) == 1 else self.spelled.get(spelling, -1)

    def fresh(self) -> int:
        """The number for a new symbol."""
        self.size += 1
        return self.size - 1

    def pair(self, left: int, right: int) -> int:
        """The super-structure of two symbols: a new one, unless one is spelled the same."""
        spelling = self.spelling(left) + self.spelling(right)
        if spelling not in self.spelled:
            self.spelled[spelling] = symbol = self.fresh()
            self.pairs[symbol] = left, right
        return self.spelled[spelling]

    def abstraction(self, members: dict[int, float]) -> int:
        """A new abstraction, or its member if it has only one."""
        if len(members) == 1:
            return next(iter(members))
        self.classes[symbol := self.fresh()] = members
        return symbol

    def parts(self, symbol: int) -> Iterable[int]:
        return self.pairs.get(symbol) or self.classes.get(symbol, ())

    def mentions(self) -> Counter[int]:
        """How many rules name each symbol, among the rules that a generator reaches."""
        found = Counter(self.top.keys())
        agenda = list(found)
        while agenda:
            for part in self.parts(agenda.pop()):
                if part not in found:
                    agenda.append(part)
                found[part] += 1
        return found

    def freed(self, symbols: Iterable[int], mentions: Counter[int]) -> int:
        """How many rules would fall away if each of these symbols lost one of its `mentions`."""
        agenda, lost, rules = list(symbols), dict[int, int](), 0
        while agenda:
            symbol = agenda.pop()
            lost[symbol] = lost.get(symbol, 0) + 1
            if lost[symbol] == mentions[symbol]:
                agenda += self.parts(symbol)
                rules += (symbol in self.pairs) + len(self.classes.get(symbol, ()))
        return rules

    def finish(self) -> tuple[Structure, Floats]:
        """The structure and its counts. Symbols with the same rule become one."""
        same = {a: next(iter(of)) for a, of in self.classes.items() if len(of) == 1}

        def final(symbol: int) -> int:
            while symbol in same:
                symbol = same[symbol]
            return symbol

        live = sorted(self.mentions())
        pairs = {self.pairs[p]: p for p in live if p in self.pairs}
        before = 0
        while before < len(same):
            before, pairs = len(same), {}
            for p in live:
                if p in self.pairs and p not in same:
                    left, right = self.pairs[p]
                    if (first := pairs.setdefault((final(left), final(right)), p)) != p:
                        same[p] = first
        classes = [a for a in live if a in self.classes and a not in same]
        kept = [*range(len(self.words) + 1), *pairs.values(), *classes]
        number = np.zeros(self.size, np.int64)
        number[kept] = np.arange(len(kept))
        number[list(same)] = number[[final(symbol) for symbol in same]]
        new = number.tolist()
        top: dict[int, float] = {}
        for symbol, mass in self.top.items():
            top[new[symbol]] = top.get(new[symbol], 0) + mass
        members: dict[tuple[int, int], float] = {}
        for a in classes:
            for b, mass in self.classes[a].items():
                members[new[a], new[b]] = members.get((new[a], new[b]), 0) + mass
        structure = Structure(
            self.words, number[rows(list(pairs))], rows(list(members)), ints(list(top))
        )
        more = max(0, sum(top.values()) - self.ends)
        return structure, np.array([*top.values(), *members.values(), self.ends, more])
