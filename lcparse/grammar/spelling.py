"""The spelling of words that a vocabulary lacks, which makes that vocabulary open."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from itertools import count, islice

import numpy as np

from lcparse.arrays import Floats, Ints, ints, offsets, sums
from lcparse.grammar.automaton import Automaton, draw_strings
from lcparse.grammar.ngram import NGram

# An unknown word of the Penn and GUM dev sets costs one bit more under order 4. Order 6 saves under
# half a bit, with twice the states.
ORDER = 5

_CODE_POINTS = 0x110000


def _code_point_weight(character: str) -> float:
    """A distribution over all code points, in which the low ones are likelier."""
    return math.log1p(1 / (ord(character) + 1)) / math.log1p(_CODE_POINTS)


class CharacterModel:
    """A distribution over all strings: a Kneser-Ney n-gram over characters, from right to left.

    It is trained on each word of a vocabulary once, since new words look like rare ones. Its
    symbols are the `alphabet`, in both cases; then an escape for each of `kinds`; then the end.
    A character outside the alphabet costs the escape for its kind, and then its code point.
    """

    def __init__(
        self,
        vocabulary: Collection[str],
        kind_of: Callable[[str], str] = lambda character: "",
        kinds: Iterable[str] = (),
    ) -> None:
        seen = set("".join(vocabulary))
        self.alphabet = sorted(seen.union(*(c.lower() + c.upper() for c in seen)))
        self.kind_of = kind_of
        # The kind "" stands for any that is not listed.
        self.kinds = sorted({"", *kinds, *map(kind_of, self.alphabet)})
        self._outside = 1 - sum(map(_code_point_weight, self.alphabet))
        self.end = len(self.alphabet) + len(self.kinds)
        # The symbol of each code point up to the alphabet's last, and -1 for those outside it.
        code_points = list(map(ord, self.alphabet))
        self._symbol_of = np.full(max(code_points, default=0) + 2, -1)
        self._symbol_of[code_points] = range(len(code_points))
        training = self.encode(list(vocabulary) or [""])[0]
        self._ngram = NGram(training, ORDER, "Kneser-Ney", np.arange(self.end))

    def _escape(self, character: str) -> int:
        kind = self.kind_of(character)
        return len(self.alphabet) + (self.kinds.index(kind) if kind in self.kinds else 0)

    def encode(self, words: Sequence[str], ends: bool = True) -> tuple[Ints, Ints]:
        """The symbols of all the words in one array, and the offset at which each word starts.

        A word runs from its last character to its first. With `ends`, the end symbol follows it.
        """
        text = (" " * ends).join(["", *reversed(words)])[::-1]  # a space stands in for each end
        code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
        symbols = self._symbol_of.take(code_points, mode="clip")
        at = offsets(ints(list(map(len, words))) + ends)
        if ends:
            symbols[at[1:] - 1] = self.end
        for position in np.flatnonzero(symbols < 0).tolist():
            symbols[position] = self._escape(text[position])
        return symbols, at

    def log_probs(self, words: Sequence[str]) -> Floats:
        """The natural logarithm of each word's probability."""
        symbols, at = self.encode(words)
        word_of = np.arange(len(words)).repeat(np.diff(at))
        totals = sums(word_of, np.log(self._ngram.probs(symbols)), len(words))
        return totals + self.code_point_log_probs(words)

    def code_point_log_probs(self, words: Sequence[str]) -> Floats:
        """For each word, the log-probability of the code points that follow its escapes."""
        if not (escaped := set("".join(words)).difference(self.alphabet)):
            return np.zeros(len(words))
        costs = {c: math.log(_code_point_weight(c) / self._outside) for c in escaped}
        return np.array([sum(costs.get(c, 0.0) for c in word) for word in words])

    @cached_property
    def automaton(self) -> Automaton:
        return self._ngram.automaton()

    @cached_property
    def _cumulative_probs(self) -> Floats:
        return self.automaton.cumulative_probs()

    @cached_property
    def _spelled(self) -> tuple[Ints, str, str]:
        """Each symbol's code point, and two spare characters that stand for escapes and the end."""
        escape, end = islice((c for c in map(chr, count()) if c not in self.alphabet), 2)
        characters = [*self.alphabet, *escape * len(self.kinds), end]
        return ints(list(map(ord, characters))), escape, end

    def draw(self, states: Ints, random: np.random.Generator) -> list[str | None]:
        """For each state of the automaton, draw what comes before the ending that led to it.

        A draw is None if it has an escape, since we make up no characters.
        """
        code_points, escape, end = self._spelled
        symbols = draw_strings(self.automaton, self._cumulative_probs, states, random)
        text = code_points[symbols].astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        return [None if escape in word else word[::-1] for word in text.split(end)[:-1]]


class Spelling:
    """A distribution over the strings that are neither empty nor in a vocabulary."""

    def __init__(self, vocabulary: Iterable[str]) -> None:
        self.known = {"", *vocabulary}
        self.characters = CharacterModel(sorted(self.known - {""}))

    @cached_property
    def _log_total(self) -> float:
        return math.log1p(-np.exp(self.characters.log_probs(sorted(self.known))).sum())

    def log_probs(self, words: Sequence[str]) -> Floats:
        """The log-probability of each of these unknown words, given that it is unknown."""
        return self.characters.log_probs(words) - self._log_total

    def draw(self, random: np.random.Generator) -> str:
        """An unknown word in the vocabulary's own alphabet, which must not be empty."""
        start = ints([self.characters.automaton.start])
        while (word := self.characters.draw(start, random)[0]) is None or word in self.known:
            pass
        return word


class CharacterSpelling:
    """The unknown symbols of a model over single characters, weighted by code point alone."""

    def __init__(self, vocabulary: Iterable[str]) -> None:
        self.known = set(vocabulary)
        self._total = 1 - sum(_code_point_weight(c) for c in self.known if len(c) == 1)

    def log_probs(self, characters: Sequence[str]) -> Floats:
        weights = [math.prod(map(_code_point_weight, c)) for c in characters]
        return np.asarray(np.log(np.array(weights) / self._total))

    def draw(self, random: np.random.Generator) -> str:
        """An unknown character. One that cannot be printed, or is white space, is drawn again."""
        while True:
            # The weights of the code points below `c` sum to log(c + 1) / log(_CODE_POINTS + 1).
            character = chr(int((_CODE_POINTS + 1) ** random.random()) - 1)
            if character.isprintable() and character != " " and character not in self.known:
                return character
