"""Context-free grammars whose symbols are interned: replaced by numbers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from lcparse.arrays import Floats, Ints, ints, sums
from lcparse.errors import InputError

START = 0
ROUNDING = 0.05  # how far from 1 a symbol's probabilities may sum, as when typed to two places
_EXACT = 1e-12  # sums this close to 1 are left alone, so that an export reads back bit for bit


def canonical(text: str) -> str:
    """Unicode's composed form (NFC), in which é is the same as e with a combining accent."""
    return normalize("NFC", text)


def first_spellings(words: Iterable[str]) -> dict[str, str]:
    """Map the canonical spelling of each word to the way in which it was first written."""
    spellings: dict[str, str] = {}
    for word in dict.fromkeys(words):
        spellings.setdefault(canonical(word), word)
    return spellings


def numbered(words: Sequence[str]) -> dict[str, int]:
    """Map each word to its index, under both its own spelling and its canonical one."""
    numbers = {word: number for number, word in enumerate(words)}
    return {canonical(w): number for w, number in numbers.items() if not w.isascii()} | numbers


class Word(NamedTuple):
    """A terminal in a rule that is not interned yet. A nonterminal there is a plain string."""

    text: str


class Production(NamedTuple):
    """A rule whose symbols are names, with its line if it came from a file."""

    lhs: str
    rhs: Sequence[str | Word]
    prob: float | None = None
    line: int | None = None


class Rule(NamedTuple):
    """A rule whose symbols are numbers. Nonterminal `a` is `a`, and word `w` is `~w` = -w - 1."""

    lhs: int
    rhs: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Grammar:
    """A CFG with distinct rules, or a PCFG if it has `probs`. Nonterminal 0 is the start.

    `tails` are the intermediate symbols that markovisation adds, such as `VP<VBD>` for the rest
    of a VP after its verb. A tail stands only last in a rule, and never alone. Every model expands
    it from the top down, so in a PLCG it is never a goal or a left corner.

    `labels` are what trees show for the nonterminals, if that is not their names. A node whose
    label is empty is replaced by its children.
    """

    nonterminals: tuple[str, ...]
    words: tuple[str, ...]
    rules: tuple[Rule, ...]
    probs: Floats | None = None
    tails: frozenset[int] = frozenset()
    labels: tuple[str, ...] | None = None

    @classmethod
    def intern(
        cls, start: str, productions: Iterable[Production], source: str | None = None
    ) -> Grammar:
        """Number the symbols, merge repeated rules, and make rounded probabilities sum to 1.

        Either every production has a probability or none has. `source` names the file in errors.
        """
        nonterminals = {start: START}
        words: dict[str, int] = {}
        merged: dict[Rule, float] = {}
        lines: dict[int, int | None] = {}
        weighted = False
        for name, symbols, prob, line in productions:
            lhs = nonterminals.setdefault(name, len(nonterminals))
            rhs = [
                ~words.setdefault(symbol.text, len(words))
                if isinstance(symbol, Word)
                else nonterminals.setdefault(symbol, len(nonterminals))
                for symbol in symbols
            ]
            rule = Rule(lhs, tuple(rhs))
            merged[rule] = merged.get(rule, 0.0) + (prob or 0.0)
            lines.setdefault(lhs, line)
            weighted |= prob is not None
        if not merged:
            raise InputError("the grammar has no rules; a rule looks like S -> NP 'runs'", source)
        names, rules = tuple(nonterminals), tuple(merged)
        if not weighted:
            return cls(names, tuple(words), rules)
        heads, probs = ints([rule.lhs for rule in rules]), np.array(list(merged.values()))
        totals = sums(heads, probs, len(names))
        for lhs, line in lines.items():
            if not abs(totals[lhs] - 1) <= ROUNDING:
                cause = f"the probabilities of {names[lhs]} sum to {totals[lhs]:.6g}, not 1"
                raise InputError(cause, source, line)
        totals[abs(totals - 1) < _EXACT] = 1
        return cls(names, tuple(words), rules, probs / totals[heads])

    @cached_property
    def lhs(self) -> Ints:
        return ints([rule.lhs for rule in self.rules])

    @cached_property
    def weights(self) -> Floats:
        """The rules' probabilities, uniform where the grammar has none."""
        return 1 / np.bincount(self.lhs)[self.lhs] if self.probs is None else self.probs

    def symbol(self, number: int) -> str | Word:
        return self.nonterminals[number] if number >= 0 else Word(self.words[~number])

    def productions(self) -> list[Production]:
        """The rules by names. Interning them gives this grammar again."""
        probs = [None] * len(self.rules) if self.probs is None else self.probs.tolist()
        return [
            Production(self.nonterminals[lhs], tuple(map(self.symbol, rhs)), prob)
            for (lhs, rhs), prob in zip(self.rules, probs, strict=True)
        ]
