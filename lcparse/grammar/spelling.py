"""The spelling of words that a vocabulary lacks, which makes that vocabulary open."""

import math
from bisect import bisect
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints, offsets, sums
from lcparse.grammar.automaton import Automaton
from lcparse.grammar.ngram import NGram

# An unknown word of the Penn and GUM dev sets costs one bit more under order 4. Order 6 saves under
# half a bit, with twice the states.
ORDER = 5

_CODE_POINTS = 0x110000


def _code_point_weight(character: str) -> float:
    """A distribution over all code points, in which the low ones are likelier."""
    return math.log1p(1 / (ord(character) + 1)) / math.log1p(_CODE_POINTS)


class _Sampler(NamedTuple):
    """The automaton in Python lists, which are quicker than arrays to read one item at a time."""

    backoff: list[int]
    backoff_weight: list[float]
    first_arc: list[int]
    symbol: list[int]
    cumulative: list[float]  # of the arcs' discounted probabilities
    targets: dict[int, int]  # by the state times the number of symbols, plus the symbol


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
    def _sampler(self) -> _Sampler:
        arcs, source = self.automaton, self.automaton.source
        backoff_weight = np.append(0, arcs.backoff_weight[1:])  # state 0 never backs off
        discounted = arcs.probs - backoff_weight[source] * arcs.probs[arcs.backoff_arc]
        keys = source * (self.end + 1) + arcs.symbol
        return _Sampler(
            arcs.backoff.tolist(),
            backoff_weight.tolist(),
            arcs.first_arc.tolist(),
            arcs.symbol.tolist(),
            np.append(0, discounted.clip(0).cumsum()).tolist(),
            dict(zip(keys.tolist(), arcs.target.tolist(), strict=True)),
        )

    def draw(self, uniform: Callable[[], float], state: int | None = None) -> str | None:
        """Draw a word, or what comes before the ending that led to a `state` of the automaton.

        The result is None if an escape is drawn, since we make up no characters.
        """
        backoff, backoff_weight, first_arc, symbols, cumulative, targets = self._sampler
        radix, letters = self.end + 1, list[str]()
        state = self.automaton.start if state is None else state
        while True:
            history = state
            while uniform() < backoff_weight[history]:
                history = backoff[history]
            low, high = first_arc[history], first_arc[history + 1]
            drawn = cumulative[low] + uniform() * (cumulative[high] - cumulative[low])
            symbol = symbols[bisect(cumulative, drawn, low + 1, high) - 1]
            if symbol >= len(self.alphabet):
                return "".join(reversed(letters)) if symbol == self.end else None
            letters.append(self.alphabet[symbol])
            while state * radix + symbol not in targets:
                state = backoff[state]
            state = targets[state * radix + symbol]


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
        while (word := self.characters.draw(random.random)) is None or word in self.known:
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
