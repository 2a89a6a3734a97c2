"""From words to the numbers and lattices that charts read."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Final
from unicodedata import normalize

import numpy as np

from lcparse.arrays import Ints, ints, offsets, ranges
from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence
from lcparse.grammar.lexicon import Lexicon
from lcparse.grammar.rules import Grammar
from lcparse.parsing.lattice import CERTAIN, Lattice, Observation

LONGEST = 10_000  # words in a sentence
_FORMS: Final = "NFC", "NFD"

# Treebanks write these for the brackets of their own notation.
_BRACKETS = dict(zip("(){}[]", ("-LRB-", "-RRB-", "-LCB-", "-RCB-", "-LSB-", "-RSB-"), strict=True))


class Unreadable(InputError):
    """A sentence that a model cannot take. The message is the reason."""


class Terminals:
    """The vocabulary of a plain grammar, in which a word's type and token are its terminal."""

    def __init__(self, grammar: Grammar) -> None:
        self.known = {word: w for w, word in enumerate(grammar.words)}
        self.size = len(grammar.words)
        self.name: Callable[[int], str] = grammar.words.__getitem__

    def type_of(self, word: str) -> int | None:
        return self.known.get(word)

    def is_known(self, word: str) -> bool:
        return word in self.known

    def _tokens(self, sentence: Sentence) -> tuple[int, ...]:
        if sentence.tags is not None:
            raise Unreadable("tagged words need a model trained on a treebank")
        try:
            return tuple(map(self.known.__getitem__, sentence.words))
        except KeyError:
            lacking = dict.fromkeys(word for word in sentence.words if word not in self.known)
            names = ", ".join(f"'{word}'" for word in lacking)
            cause = f"unknown word{'s' * (len(lacking) > 1)} {names}"
            if any(normalize(form, word) in self.known for form in _FORMS for word in lacking):
                cause += "; the grammar codes its accents otherwise, so save both files as NFC"
            raise Unreadable(cause) from None

    def observe(self, sentence: Sentence) -> Observation:
        if len(sentence.words) > LONGEST:
            raise Unreadable(
                f"{len(sentence.words):,} words is past the limit of {LONGEST:,}; "
                "put each sentence on a line of its own"
            )
        return Observation(self._tokens(sentence), tuple(sentence.brackets))

    def lattice(self, observations: Sequence[Observation]) -> Lattice:
        token = ints(list(chain.from_iterable(tokens for tokens, _ in observations)))
        starts = offsets([len(tokens) for tokens, _ in observations])
        return Lattice(starts, token, *self.arcs(token))

    def arcs(self, token: Ints) -> tuple[Ints, Ints, Ints]:
        """A lattice's `at`, `terminal` and `emission`."""
        return np.arange(len(token) + 1), token, np.full(len(token), CERTAIN)


class Tagged(Terminals):
    """The vocabulary of a lexicon. A token is a type, plus `size` times a given tag's number."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.known, self.size, self.name = lexicon.known, len(lexicon.at) - 1, lexicon.name
        self._tags = {tag: t for t, tag in enumerate(dict.fromkeys(lexicon.tags), 1)}
        self._entry_tags = ints([self._tags[tag] for tag in lexicon.tags])[lexicon.terminal]

    def _spelling(self, word: str) -> str:
        return word if word in self.known else _BRACKETS.get(word, word)

    def is_known(self, word: str) -> bool:
        return self._spelling(word) in self.known

    def type_of(self, word: str) -> int:
        type_ = self.known.get(self._spelling(word))
        return self.lexicon.class_types(word)[0] if type_ is None else type_

    def _tagged(self, word: str, tag: str) -> int:
        """Where the lexicon never gives a word its tag, the word counts as an unknown one."""
        number, at = self._tags.get(_BRACKETS.get(tag, tag)) or self._tags.get(tag), self.lexicon.at
        if number is None:
            raise Unreadable(f"unknown tag '{tag}'")
        types = self.type_of(word), *self.lexicon.class_types(word)
        return number * self.size + next(
            t for t in types if number in self._entry_tags[at[t] : at[t + 1]]
        )

    def _tokens(self, sentence: Sentence) -> tuple[int, ...]:
        if sentence.tags is None:
            return tuple(map(self.type_of, sentence.words))
        return tuple(map(self._tagged, sentence.words, sentence.tags))

    def arcs(self, token: Ints) -> tuple[Ints, Ints, Ints]:
        tag, type_ = np.divmod(token, self.size)
        sizes = self.lexicon.at[type_ + 1] - self.lexicon.at[type_]
        entry = ranges(self.lexicon.at[type_], sizes)
        position = np.repeat(np.arange(len(token)), sizes)
        fits = (tag[position] == 0) | (tag[position] == self._entry_tags[entry])
        at = offsets(np.bincount(position[fits], minlength=len(token)))
        return at, self.lexicon.terminal[entry[fits]], entry[fits]
