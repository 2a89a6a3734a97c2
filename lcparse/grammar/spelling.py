"""The spelling of words that a vocabulary lacks, which makes that vocabulary open."""

import math
from bisect import bisect
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from lcparse.arrays import Floats, offsets, sums
from lcparse.grammar.ngram import Automaton, NGram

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
        self._symbols = {character: s for s, character in enumerate(self.alphabet)}
        self._outside = 1 - sum(map(_code_point_weight, self.alphabet))
        self.end = len(self.alphabet) + len(self.kinds)
        training = list(map(self.symbols, vocabulary)) or [[]]
        self._ngram = NGram(training, ORDER, "Kneser-Ney", np.arange(self.end))

    def _escape(self, character: str) -> int:
        kind = self.kind_of(character)
        return len(self.alphabet) + (self.kinds.index(kind) if kind in self.kinds else 0)

    def symbols(self, word: str) -> list[int]:
        """The symbols of a word, last character first."""
        try:
            return list(map(self._symbols.__getitem__, word[::-1]))
        except KeyError:
            return [self._symbols[c] if c in self._symbols else self._escape(c) for c in word[::-1]]

    def log_probs(self, words: Sequence[str]) -> Floats:
        sizes = [len(word) + 1 for word in words]
        owners = np.arange(len(words)).repeat(sizes)
        totals = sums(owners, np.log(self._ngram.probs(list(map(self.symbols, words)))), len(words))
        if escaped := set(chain.from_iterable(words)).difference(self.alphabet):
            costs = {c: math.log(_code_point_weight(c) / self._outside) for c in escaped}
            totals += [sum(costs.get(c, 0) for c in word) for word in words]
        return totals

    @cached_property
    def automaton(self) -> Automaton:
        return self._ngram.automaton()

    @cached_property
    def _tables(self) -> tuple[list[int], list[float], list[int], list[float], dict[int, int]]:
        """The automaton as Python lists, with running totals of what each arc does not back off."""
        arcs = self.automaton
        source = arcs.keys // arcs.types
        own = arcs.probs - np.where(source, arcs.spare[source] * arcs.probs[arcs.lower], 0)
        return (
            arcs.backoff.tolist(),
            [0.0, *arcs.spare[1:].tolist()],
            offsets(np.bincount(source)).tolist(),
            np.append(0, own.clip(0).cumsum()).tolist(),
            dict(zip(arcs.keys.tolist(), arcs.target.tolist(), strict=True)),
        )

    def draw(self, uniform: Callable[[], float], state: int | None = None) -> str | None:
        """Draw a word, or what comes before the ending that led to a `state` of the automaton.

        The result is None if an escape is drawn: we make up no characters.
        """
        backoff, spare, first_arc, running, targets = self._tables
        keys, types, letters = self.automaton.keys.data, self.end + 1, list[str]()
        state = self.automaton.start if state is None else state
        while True:
            history = state
            while uniform() < spare[history]:
                history = backoff[history]
            low, high = first_arc[history], first_arc[history + 1]
            drawn = running[low] + uniform() * (running[high] - running[low])
            symbol = keys[bisect(running, drawn, low + 1, high) - 1] % types
            if symbol >= len(self.alphabet):
                return "".join(reversed(letters)) if symbol == self.end else None
            letters.append(self.alphabet[symbol])
            while state * types + symbol not in targets:
                state = backoff[state]
            state = targets[state * types + symbol]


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
    """`Spelling` for a model whose symbols are single characters, and so are never longer."""

    def __init__(self, vocabulary: Iterable[str]) -> None:
        self._total = 1 - sum(_code_point_weight(c) for c in set(vocabulary) if len(c) == 1)

    def log_probs(self, characters: Sequence[str]) -> Floats:
        weights = [math.prod(map(_code_point_weight, c)) for c in characters]
        return np.asarray(np.log(np.array(weights) / self._total))
