"""A treebank model's lexicon: for each tag, a distribution over words and classes of words."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lcparse.arrays import Floats, Ints
from lcparse.grammar import shapes
from lcparse.grammar.rules import Grammar, Rule


@dataclass(frozen=True, eq=False)
class Lexicon:
    """The *types* are `words` and then `classes`. Any other word is its narrowest class here.

    Type `t` has the entries from `at[t]`: entry `e` is emitted by the grammar's terminal
    `terminal[e]` with probability `probs[e]`. `tags` are what trees show for the terminals.
    """

    words: tuple[str, ...]
    classes: tuple[str, ...]
    tags: tuple[str, ...]
    at: Ints
    terminal: Ints
    probs: Floats

    @cached_property
    def known(self) -> dict[str, int]:
        return {word: t for t, word in enumerate(self.words)}

    @cached_property
    def _class_types(self) -> dict[str, int]:
        return {name: t for t, name in enumerate(self.classes, len(self.words))}

    @cached_property
    def entry_types(self) -> Ints:
        return np.repeat(np.arange(len(self.at) - 1), np.diff(self.at))

    def class_types(self, word: str) -> list[int]:
        """The types of the classes that hold a word, narrowest first."""
        names = reversed(shapes.classes(word, self.known))
        return [self._class_types[name] for name in names if name in self._class_types]

    def likeliest_tag(self, type_: int) -> str:
        """A type's entries stand in order of how often they were seen."""
        return self.tags[int(self.terminal[self.at[type_]])]

    def name(self, type_: int) -> str:
        """A word, or a class written as `<unk:aa:ing>`."""
        if type_ < len(self.words):
            return self.words[type_]
        return f"<{':'.join(['unk', *self.classes[type_ - len(self.words)].split()])}>"

    def under(self, grammar: Grammar, probs: Floats) -> Grammar:
        """The grammar down to words: its terminals become nonterminals, and the entries rules."""
        names, size = dict.fromkeys(grammar.nonterminals), len(grammar.nonterminals)
        for name in grammar.words:
            while name in names:
                name += "^"
            names[name] = None
        rules = [
            Rule(lhs, tuple(x if x >= 0 else size + ~x for x in rhs)) for lhs, rhs in grammar.rules
        ]
        entries = zip(self.terminal.tolist(), self.entry_types.tolist(), strict=True)
        rules += [Rule(size + terminal, (~type_,)) for terminal, type_ in entries]
        words = tuple(map(self.name, range(len(self.at) - 1)))
        weights = None if grammar.probs is None else np.append(grammar.probs, probs)
        return Grammar(tuple(names), words, tuple(rules), weights)
