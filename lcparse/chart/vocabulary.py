"""From words to the numbers and lattices that charts read."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from lcparse.arrays import Ints, ints, offsets, ranges
from lcparse.chart.lattice import CERTAIN, Lattice, Observation
from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence
from lcparse.grammar.lexicon import Lexicon
from lcparse.grammar.rules import Grammar, canonical, numbered

MAX_WORDS = 10_000  # words in a sentence

# Treebanks write these for the brackets of their own notation.
_BRACKETS = dict(zip("(){}[]", ("-LRB-", "-RRB-", "-LCB-", "-RCB-", "-LSB-", "-RSB-"), strict=True))


class Unreadable(InputError):
    """A sentence that a model cannot take. The message is the reason."""


class Terminals:
    """The vocabulary of a plain grammar, in which a word's type and token are its terminal."""

    def __init__(self, grammar: Grammar) -> None:
        self.known = numbered(grammar.words)
        self.size = len(grammar.words)
        self.name: Callable[[int], str] = grammar.words.__getitem__

    def type_of(self, word: str) -> int | None:
        return self.known.get(self._listed(word))

    def _listed(self, word: str) -> str:
        """A word as the vocabulary would list it."""
        return word if word in self.known else canonical(word)

    def is_known(self, word: str) -> bool:
        return self._listed(word) in self.known

    def spelling(self, sentences: Sequence[Sentence]) -> list[list[float]] | None:
        """For each word, the log-probability of its spelling given its type, which is 0 if it is
        known. The result is None if all words are known, or if the vocabulary is closed.
        """
        return None

    def _tokens(self, sentence: Sentence) -> tuple[int, ...]:
        if sentence.tags is not None:
            raise Unreadable("tagged words need a model trained on a treebank")
        try:
            return tuple(map(self.known.__getitem__, sentence.words))
        except KeyError:
            lacking = dict.fromkeys(word for word in sentence.words if not self.is_known(word))
        if lacking:
            names = ", ".join(f"'{word}'" for word in lacking)
            raise Unreadable(f"unknown word{'s' * (len(lacking) > 1)} {names}")
        return tuple(self.known[self._listed(word)] for word in sentence.words)

    def observe(self, sentence: Sentence) -> Observation:
        """A sentence as tokens. It raises Unreadable if the model cannot take it."""
        if len(sentence.words) > MAX_WORDS:
            raise Unreadable(
                f"{len(sentence.words):,} words is past the limit of {MAX_WORDS:,}; "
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
    """The vocabulary of a treebank's lexicon, whose terminals are preterminals (tags).

    A word's *type* is the word itself if it is known, and otherwise its unknown-word class. Its
    token is that type, plus `size` times the number of its tag, from 1, if the input gives one.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.known, self.size, self.name = lexicon.known, len(lexicon.at) - 1, lexicon.name
        self._tags = {tag: t for t, tag in enumerate(dict.fromkeys(lexicon.tags), 1)}
        self._entry_tags = ints([self._tags[tag] for tag in lexicon.tags])[lexicon.terminal]

    def _listed(self, word: str) -> str:
        return word if word in self.known else _BRACKETS.get(word) or canonical(word)

    def type_of(self, word: str) -> int:
        type_ = self.known.get(self._listed(word))
        return self.lexicon.class_types(word)[0] if type_ is None else type_

    def _tagged(self, word: str, tag: str) -> int:
        """Where the lexicon never gives a word its tag, the word counts as an unknown one."""
        names, at = (_BRACKETS.get(tag), tag, canonical(tag)), self.lexicon.at
        number = next((self._tags[name] for name in names if name in self._tags), None)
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

    def spelling(self, sentences: Sequence[Sentence]) -> list[list[float]] | None:
        positions: list[tuple[int, int]] = []
        words, classes = [], []
        for s, sentence in enumerate(sentences):
            if sentence.tags is None and all(map(self.known.__contains__, sentence.words)):
                continue
            with suppress(Unreadable):  # such a sentence has no probability to add to
                for i, token in enumerate(self.observe(sentence).tokens):
                    if (number := token % self.size - len(self.lexicon.words)) >= 0:
                        positions.append((s, i))
                        words.append(canonical(sentence.words[i]))
                        classes.append(number)
        if not words:
            return None
        by_sentence = [[0.0] * len(sentence.words) for sentence in sentences]
        log_probs = self.lexicon.unknown.log_probs(words, ints(classes)).tolist()
        for (s, i), log_prob in zip(positions, log_probs, strict=True):
            by_sentence[s][i] = log_prob
        return by_sentence

    def arcs(self, token: Ints) -> tuple[Ints, Ints, Ints]:
        tag, type_ = np.divmod(token, self.size)
        sizes = self.lexicon.at[type_ + 1] - self.lexicon.at[type_]
        entry = ranges(self.lexicon.at[type_], sizes)
        position = np.repeat(np.arange(len(token)), sizes)
        fits = (tag[position] == 0) | (tag[position] == self._entry_tags[entry])
        at = offsets(np.bincount(position[fits], minlength=len(token)))
        return at, self.lexicon.terminal[entry[fits]], entry[fits]
