"""A treebank model's lexicon: for each tag, a distribution over words and classes of words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lcparse.arrays import Floats, Ints
from lcparse.grammar.rules import Grammar, Rule, canonical, numbered
from lcparse.grammar.unknown_words import UnknownWords


@dataclass(frozen=True, eq=False)
class Lexicon:
    """`P(type | terminal)`, where a terminal is a tag with its annotations.

    The *types* are `words` and then `classes`. Any other word counts as its narrowest class.
    Type `t` has the entries from `at[t]` to `at[t + 1]`, and entry `e` says that `terminal[e]`
    emits it with probability `probs[e]`. `tags` are what trees show for the terminals.
    """

    words: tuple[str, ...]
    classes: tuple[str, ...]
    tags: tuple[str, ...]
    at: Ints
    terminal: Ints
    probs: Floats
    unknown: UnknownWords  # spells out the words of the classes

    @cached_property
    def known(self) -> dict[str, int]:
        return numbered(self.words)

    @cached_property
    def entry_types(self) -> Ints:
        return np.repeat(np.arange(len(self.at) - 1), np.diff(self.at))

    def class_types(self, word: str) -> list[int]:
        """The types of the classes that hold a word, narrowest first."""
        return [len(self.words) + number for number in self.unknown.classes_of(canonical(word))]

    def likeliest_tag(self, type_: int) -> str:
        """The tag that a type has most often, which is that of its first entry."""
        return self.tags[int(self.terminal[self.at[type_]])]

    def name(self, type_: int) -> str:
        """A word, or a class written as `<unk:aa:ing>`."""
        if type_ < len(self.words):
            return self.words[type_]
        return f"<{':'.join(['unk', *self.classes[type_ - len(self.words)].split()])}>"

    def under(self, grammar: Grammar, probs: Floats) -> Grammar:
        """One grammar from a grammar over tags and this lexicon, whose entries have `probs`."""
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


def has_second_routes(lexicon: Lexicon, terminals: Sequence[str]) -> bool:
    """Whether a word stands both under its own tag, such as `DT^the^NP`, and under `DT^NP`.

    Models of format version 1 have such words. Their trees then have several derivations.
    """
    types = lexicon.entry_types.tolist()
    entries = {(t, terminals[x]) for t, x in zip(types, lexicon.terminal.tolist(), strict=True)}
    return any(
        plain != name and (t, plain) in entries
        for t, name in entries
        if t < len(lexicon.words)
        for plain in [name.replace(f"^{lexicon.words[t]}", "", 1)]
    )
