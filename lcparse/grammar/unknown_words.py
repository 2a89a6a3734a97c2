"""The probability of an unknown word given its class.

A tag emits a class of unknown words (`shapes`), and the class emits one of its words:

    P(word | class) = S(word) / Z(class)

`S` is a character model of the vocabulary. `Z` is the sum of `S` over the strings whose narrowest
class this is, known words aside. There are infinitely many, so `Z` is solved on the automaton of
`S`. That reads words backwards, so a suffix is a path from its start state.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, product, starmap
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints, log, sums
from lcparse.grammar import shapes
from lcparse.grammar.automaton import read
from lcparse.grammar.spelling import CharacterModel

# A word's *flags* have a bit for each of `INNER_KINDS` that occurs between its ends.
_FLAG_SETS = 1 << len(shapes.INNER_KINDS)
_MAX_DRAWS = 100_000  # rejected draws, after which a class counts as empty
_MIN_BATCH, _MAX_BATCH = 16, 1024  # words drawn at once


class _Endings(NamedTuple):
    """Ways for a word to end, each read from the automaton's start."""

    probs: Floats
    states: Ints
    last_kind: Ints
    flags: Ints  # of the characters before the last


class _Recased(NamedTuple):
    """The unknown words that are known ones, capitalised or in capitals."""

    words: list[str]
    probs: Floats  # under `S`
    classes: Ints
    classes_by_shape: Ints  # where they would belong if their lower-case forms were unknown


class UnknownWords:
    """The words in the `classes` of a lexicon whose vocabulary is `known`.

    `masses` is `Z`, if it was saved. Otherwise it is computed when it is first needed.
    """

    def __init__(
        self, known: Sequence[str], classes: Sequence[str], masses: Floats | None = None
    ) -> None:
        self.known, self.classes = dict.fromkeys(known), classes
        self._numbers = {name: number for number, name in enumerate(classes)}
        self._by_shape: dict[str, dict[str, int]] = {}  # each class's number, by shape and suffix
        for name, number in self._numbers.items():
            shape, _, suffix = name.partition(" ")
            self._by_shape.setdefault(shape, {})[suffix] = number
        self._masses = masses
        self._starts: dict[int, tuple[list[str], Ints, Floats]] = {}

    def classes_of(self, word: str) -> list[int]:
        """The classes that hold a word, narrowest first."""
        names = reversed(shapes.classes(word, self.known))
        return [self._numbers[name] for name in names if name in self._numbers]

    def _narrowest(self, shape: str, suffix: str) -> int:
        """The first of `classes_of`, for a word with this shape and suffix."""
        if by_suffix := self._by_shape.get(shape):
            while suffix and suffix not in by_suffix:
                suffix = suffix[1:]
            return by_suffix[suffix]
        return self._numbers[""]

    @cached_property
    def _characters(self) -> CharacterModel:
        return CharacterModel(list(self.known), shapes.kind_of, shapes.INNER_KINDS)

    @cached_property
    def _kinds(self) -> tuple[Ints, Ints]:
        """The kind and the flag of each symbol of the character model."""
        model = self._characters
        names = [*map(shapes.kind_of, model.alphabet), *model.kinds]
        flags = {name: 1 << bit for bit, name in enumerate(shapes.INNER_KINDS)}
        return ints(list(map(model.kinds.index, names))), ints([flags.get(n, 0) for n in names])

    def _read(self, symbols: Ints, at: Ints) -> tuple[Floats, Ints]:
        """The probability of each encoded string from the automaton's start, and its last state."""
        automaton = self._characters.automaton
        return read(automaton, np.full(len(at) - 1, automaton.start), symbols, at)

    def _endings(self, symbols: Ints, at: Ints) -> _Endings:
        kind, flag = self._kinds
        inner = flag[symbols]
        inner[at[:-1]] = 0
        flags = np.bitwise_or.reduceat(inner, at[:-1])
        return _Endings(*self._read(symbols, at), kind[symbols[at[:-1]]], flags)

    def _beginnings(self, first_kinds: Ints, states: Ints) -> Floats:
        """`V[s, k, f]`: the probability that one or more characters come before an ending.

        The ending led to `states[s]`. The word's first character has the kind `first_kinds[k]`,
        and the others have the flags `f`.
        """
        kind, flag = self._kinds
        # First sum over the strings whose flags are any subset of `f`.
        is_allowed = flag[:, None] & ~np.arange(_FLAG_SETS) == 0
        totals = self._characters.automaton.completions(
            states,
            last_weights=(kind[:, None] == first_kinds).repeat(_FLAG_SETS, axis=1).astype(float),
            inner_weights=np.tile(is_allowed, len(first_kinds)).astype(float),
        ).reshape(len(states), len(first_kinds), _FLAG_SETS)
        for bit in range(len(shapes.INNER_KINDS)):  # inclusion-exclusion leaves exactly `f`
            having = np.flatnonzero(np.arange(_FLAG_SETS) >> bit & 1)
            totals[..., having] -= totals[..., having ^ 1 << bit]
        return totals

    def _shape_masses(self) -> Floats:
        """The sum of `S` over all strings with each class's shape and suffix, known words too."""
        model, kind = self._characters, self._kinds[0]
        kinds = len(model.kinds)
        cell_of = {
            shape: (last, flags, first)
            for last, first in product(range(1, kinds), repeat=2)
            for flags in range(_FLAG_SETS)
            for inner in [[k for bit, k in enumerate(shapes.INNER_KINDS) if flags >> bit & 1]]
            if (shape := shapes.shape(model.kinds[first], inner, model.kinds[last]))
            in self._by_shape
        }
        parts = [name.partition(" ")[::2] for name in self.classes]
        suffixes = {suffix: s for s, suffix in enumerate(dict.fromkeys(end for _, end in parts))}
        # A suffix is spelled in every mixture of cases. With no suffix, any one symbol ends a word.
        casings = {s: _casings(suffix) for suffix, s in suffixes.items() if suffix}
        suffix_of = ints([suffixes[""]] * model.end + [s for s in casings for _ in casings[s]])
        symbols, at = model.encode(list(chain.from_iterable(casings.values())), ends=False)
        singles = np.arange(model.end)
        endings = self._endings(np.append(singles, symbols), np.append(singles, model.end + at))

        first_kinds = ints(sorted({first for _, _, first in cell_of.values()}))
        states, index = np.unique(endings.states, return_inverse=True)
        beginnings = self._beginnings(first_kinds, states)[index] * endings.probs[:, None, None]
        table = np.zeros((len(suffixes), kinds, _FLAG_SETS, kinds))  # suffix, last, flags, first
        for flags in range(_FLAG_SETS):
            rows = suffix_of, endings.last_kind, endings.flags | flags
            np.add.at(table, (*(row[:, None] for row in rows), first_kinds), beginnings[..., flags])
        # A word of one character is its own first and last.
        alone = model.automaton.step(endings.states[singles], np.full(model.end, model.end))[0]
        np.add.at(table[suffixes[""], :, 0], (kind, kind), endings.probs[singles] * alone)
        masses = np.array(
            [table[suffixes[end]][cell_of[s]] if s in cell_of else 0.0 for s, end in parts]
        )
        masses[self._numbers[""]] = 1
        return masses

    def _listed(self, words: list[str]) -> tuple[Floats, list[tuple[str, str]]]:
        """`S` of many non-empty words, and the shape and suffix of each."""
        model = self._characters
        probs = self._read(*model.encode(words))[0] * np.exp(model.code_point_log_probs(words))
        return probs, list(map(shapes.shape_and_suffix, words))

    @cached_property
    def _recased(self) -> _Recased:
        lower_of = {
            form: word
            for word in self.known
            for form in shapes.recasings(word)
            if form not in self.known
        }
        words = list(lower_of)
        probs, parts = self._listed(words)
        by_shape = [self._narrowest(shape, suffix) for shape, suffix in parts]
        # "STRASSE" comes from "straße", but counts as recased only if "strasse" is known.
        classes = [
            self._narrowest(shape + shapes.RECASED, suffix)
            if word.lower() == lower_of[word] or shapes.is_recased(word, self.known)
            else plain
            for word, (shape, suffix), plain in zip(words, parts, by_shape, strict=True)
        ]
        return _Recased(words, probs, ints(classes), ints(by_shape))

    @property
    def masses(self) -> Floats:
        """`Z`: the mass of a class's shape and suffix, less narrower classes and known words.

        Known words in another case have classes of their own, so their mass is moved there.
        """
        if self._masses is None:
            masses, size, root = self._shape_masses(), len(self.classes), self._numbers[""]
            parents = [self._numbers[["", "", *shapes.widening(name)][-2]] for name in self.classes]
            masses -= sums(ints(parents), masses * (np.arange(size) != root), size)
            probs, parts = self._listed([word for word in self.known if word])
            masses -= sums(ints(list(starmap(self._narrowest, parts))), probs, size)
            masses[root] -= np.exp(self._characters.log_probs([""])[0])
            recased = self._recased
            masses -= sums(recased.classes_by_shape, recased.probs, size)
            self._masses = masses.clip(0) + sums(recased.classes, recased.probs, size)
        return self._masses

    def log_probs(self, words: Sequence[str], classes: Ints) -> Floats:
        """`log P(word | class)`.

        A given tag can force a word into a class that is not its narrowest. It then costs `S`.
        """
        narrowest = ints([-1 if word in self.known else self.classes_of(word)[0] for word in words])
        totals = np.where(narrowest == classes, log(self.masses[classes]), 0)
        return np.minimum(self._characters.log_probs(words) - totals, 0)

    def _starts_of(self, number: int) -> tuple[list[str], Ints, Floats]:
        """The endings that a class's words are drawn from, their states, and cumulative weights.

        A class of known words in another case is finite, and its endings are its words.
        """
        shape, _, suffix = self.classes[number].partition(" ")
        if shape.endswith(shapes.RECASED):
            words, probs, classes, _ = self._recased
            (own,) = np.nonzero(classes == number)
            return [words[w] for w in own], ints([]), probs[own].cumsum()
        if suffix:
            endings = _casings(suffix)
        else:  # a shape's name ends with the kind of the last character, and the root has none
            alphabet = self._characters.alphabet
            endings = [c for c in alphabet if not shape or shape.endswith(shapes.kind_of(c))]
        probs, states = self._read(*self._characters.encode(endings, ends=False))
        return endings, states, probs.cumsum()

    def _candidates(self, number: int, random: np.random.Generator) -> Iterator[str | None]:
        """Independent draws from `S`, given that the word has one of a class's endings."""
        if number not in self._starts:
            self._starts[number] = self._starts_of(number)
        endings, states, cumulative = self._starts[number]
        size = _MIN_BATCH
        while endings:
            chosen = cumulative.searchsorted(random.random(size) * cumulative[-1])
            starts = self._characters.draw(states[chosen], random) if len(states) else [""] * size
            for start, ending in zip(starts, chosen.tolist(), strict=True):
                yield None if start is None else start + endings[ending]
            size = min(2 * size, _MAX_BATCH)

    def sampler(self, number: int, random: np.random.Generator) -> Callable[[], str | None]:
        """A function that draws a word of a class by rejection sampling.

        It returns None if the class has no words, or next to none.
        """
        candidates = self._candidates(number, random)

        def draw() -> str | None:
            for word in islice(candidates, _MAX_DRAWS):
                if word and word not in self.known and self.classes_of(word)[0] == number:
                    return word
            return None

        return draw


def _casings(suffix: str) -> list[str]:
    """The strings whose lower case is this suffix."""
    letters = [c + upper if len(upper := c.upper()) == 1 and upper != c else c for c in suffix]
    return list(map("".join, product(*letters)))
