"""What the symbols of a chunk model are called, in listings, trees and exported grammars."""

from collections.abc import Mapping

from lcparse.errors import InputError
from lcparse.grammar.rules import canonical
from lcparse.models.chunks.structure import Structure

UNKNOWN_WORD = "<unk>"


class SymbolNames:
    """A symbol has the name that a grammar gave it, or else a letter and a number.

    The letter is `W` for an atomic, `P` for a super-structure and `A` for an abstraction.
    """

    def __init__(self, structure: Structure, given: Mapping[int, str]) -> None:
        self.given, self._taken = dict(given), set(given.values())
        unknown = UNKNOWN_WORD
        while unknown in structure.words:  # some corpora have such a token of their own
            unknown += "_"
        self.words = (unknown, *structure.words)  # by atomic
        num_abstractions = structure.num_symbols - structure.first_abstraction
        defaults = [f"W{number}" for number in range(len(self.words))]
        defaults += [f"P{number + 1}" for number in range(len(structure.superstructures))]
        defaults += [f"A{number + 1}" for number in range(num_abstractions)]
        self.nonterminals = [  # by symbol
            given.get(symbol) or self.unused(name) for symbol, name in enumerate(defaults)
        ]
        self._symbols = {canonical(word): atomic for atomic, word in enumerate(self.words)}
        self._symbols |= {self.label(symbol): symbol for symbol in range(structure.num_symbols)}

    def unused(self, name: str) -> str:
        """This name, with underscores added while the grammar has it."""
        while name in self._taken:
            name += "_"
        return name

    def label(self, symbol: int) -> str:
        """The name of a symbol, or for an atomic its word."""
        return self.words[symbol] if symbol < len(self.words) else self.nonterminals[symbol]

    def symbol(self, label: str) -> int:
        """The inverse of `label`."""
        symbol = self._symbols.get(label, self._symbols.get(canonical(label)))
        if symbol is None:
            raise InputError(f"the model has no symbol '{label}'; `lcparse chunk show` lists them")
        return symbol
