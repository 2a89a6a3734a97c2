"""The probability of an unknown word given its class.

A tag emits a class of unknown words (`shapes`), and the class emits one of its words:

    P(word | class) = S(word) / Z(class)

`S` is a character model of the vocabulary. `Z` is the sum of `S` over the strings whose narrowest
class this is, known words aside. There are infinitely many, so `Z` is solved on the automaton of
`S`. That reads words backwards, so a suffix is a path from its start state.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints, log, offsets, sums
from lcparse.grammar import shapes
from lcparse.grammar.ngram import Automaton
from lcparse.grammar.spelling import CharacterModel

_FLAG_SETS = 1 << len(shapes.INNER_KINDS)  # a word's flags say which of these kinds are inside it
_MAX_DRAWS = 100_000  # before a class counts as empty


class _Endings(NamedTuple):
    """Ways for a word to end, each read from the automaton's start."""

    probs: Floats
    states: Ints
    last_kind: Ints
    flags: Ints  # of the characters before the last


def _beginnings(arcs: Automaton, kind: Ints, flag: Ints) -> Floats:
    """`V[h, k, f]`, the probability that state `h` goes on with one or more characters, of which
    the word's first has kind `k`, and the others have the flags `f`.

        V[h] = Σ_x P(x | h) · U(h, x)
        U(h, x) = [k is the kind of x, f is empty] · P(end | h x) + (V[h x] with the flag of x)

    The sum over the symbols that have no arc is that of the back-off state, less those with one.
    """
    from scipy.sparse import csr_array  # slow to import, and a saved model does not need it

    size, kinds, end = len(arcs.spare), int(kind.max()) + 1, arcs.types - 1
    source, symbol = np.divmod(arcs.keys, arcs.types)
    own = np.flatnonzero(symbol != end)
    backed = own[source[own] > 0]
    source, used = source[np.append(own, backed)], np.append(own, arcs.lower[backed])
    weight = arcs.probs[used] * np.append(np.ones(len(own)), -arcs.spare[source[len(own) :]])
    symbol, target = symbol[used], arcs.target[used]
    ends = arcs.step(np.arange(size), np.full(size, end))[0]
    # Column `a` sums the beginnings whose flags are all in the set `a`, so no flag is carried.
    first = sums(source * kinds + kind[symbol], weight * ends[target], size * kinds)
    within = np.zeros((_FLAG_SETS, size, kinds))
    for allowed, total in enumerate(within):
        kept = flag[symbol] & ~allowed == 0
        longer = csr_array((weight[kept], (source[kept], target[kept])), shape=(size, size))
        term = first.reshape(size, kinds).copy()
        while True:  # `term` is for the beginnings of one length, and then of the next
            for low, high in zip(arcs.levels[1:-1], arcs.levels[2:], strict=True):
                term[low:high] += arcs.spare[low:high, None] * term[arcs.backoff[low:high]]
            total += term
            if term.max() < 1e-10:
                break
            term = longer @ term
    for bit in range(len(shapes.INNER_KINDS)):  # by inclusion and exclusion, exactly these flags
        having = np.flatnonzero(np.arange(_FLAG_SETS) >> bit & 1)
        within[having] -= within[having ^ 1 << bit]
    return within.transpose(1, 2, 0)


class UnknownWords:
    """The `classes` of a lexicon whose vocabulary is `known`. `masses` is `Z`, if it was saved."""

    def __init__(
        self, known: Sequence[str], classes: Sequence[str], masses: Floats | None = None
    ) -> None:
        self.known, self.classes = dict.fromkeys(known), classes
        self._numbers = {name: number for number, name in enumerate(classes)}
        self._masses = masses
        self._starts: dict[int, tuple[list[str], Ints, Floats]] = {}

    def classes_of(self, word: str) -> list[int]:
        """The classes that hold a word, narrowest first."""
        names = reversed(shapes.classes(word, self.known))
        return [self._numbers[name] for name in names if name in self._numbers]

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

    def _read(self, endings: Sequence[Sequence[int]]) -> _Endings:
        arcs, (kind, flag) = self._characters.automaton, self._kinds
        at, symbols = offsets(list(map(len, endings))), ints(list(chain.from_iterable(endings)))
        probs, states = np.ones(len(endings)), np.full(len(endings), arcs.start)
        flags = np.zeros(len(endings), np.int64)
        for position in range(shapes.LONGEST_SUFFIX):
            going = np.flatnonzero(np.diff(at) > position)
            symbol = symbols[at[going] + position]
            prob, states[going] = arcs.step(states[going], symbol)
            probs[going] *= prob
            flags[going] |= flag[symbol] * (position > 0)
        return _Endings(probs, states, kind[symbols[at[:-1]]], flags)

    def _shape_masses(self) -> Floats:
        """The sum of `S` over all strings with each class's shape and suffix, whatever is known."""
        model, kind = self._characters, self._kinds[0]
        beginnings = _beginnings(model.automaton, *self._kinds)
        parts = [name.partition(" ")[::2] for name in self.classes]
        suffixes = {suffix: s for s, suffix in enumerate(dict.fromkeys(end for _, end in parts))}
        owned = [(suffixes[""], [symbol]) for symbol in range(model.end)]
        owned += [
            (s, model.symbols(ending))
            for suffix, s in suffixes.items()
            for ending in _casings(suffix)
            if suffix
        ]
        owner, endings = ints([s for s, _ in owned]), self._read([ending for _, ending in owned])
        kinds = len(model.kinds)
        table = np.zeros((len(suffixes), kinds, _FLAG_SETS, kinds))  # suffix, last, flags, first
        for flags in range(_FLAG_SETS):
            masses = endings.probs[:, None] * beginnings[endings.states, :, flags]
            np.add.at(table, (owner, endings.last_kind, endings.flags | flags), masses)
        singles = slice(model.end)  # a word of one character is its own first and last
        alone = model.automaton.step(endings.states[singles], np.full(model.end, model.end))[0]
        np.add.at(table[suffixes[""], :, 0], (kind, kind), endings.probs[singles] * alone)
        cells = {
            shapes.shape(model.kinds[first], inner, model.kinds[last]): (last, flags, first)
            for last, first in product(range(1, kinds), repeat=2)
            for flags in range(_FLAG_SETS)
            for inner in [[k for bit, k in enumerate(shapes.INNER_KINDS) if flags >> bit & 1]]
        }
        found = np.array(
            [table[suffixes[end]][cells[s]] if s in cells else 0.0 for s, end in parts]
        )
        found[self._numbers[""]] = 1
        return found

    @cached_property
    def _recased(self) -> tuple[list[str], Ints, Floats]:
        """The unknown words that are known ones in another case, with their classes and `S`."""
        cased = (shapes.recasings(word) for word in self.known)
        words = [w for w in dict.fromkeys(chain.from_iterable(cased)) if w not in self.known]
        narrowest = ints([self.classes_of(word)[0] for word in words])
        return words, narrowest, np.exp(self._characters.log_probs(words))

    @property
    def masses(self) -> Floats:
        """`Z`: a class's shape and suffix, less narrower classes and the words of the vocabulary.

        Known words in another case have classes of their own, so their mass is moved there.
        """
        if self._masses is None:
            masses, size = self._shape_masses(), len(self.classes)
            wider = [["", "", *shapes.widening(name)][-2] for name in self.classes]
            narrower = masses * [bool(name) for name in self.classes]
            masses -= sums(ints([self._numbers[name] for name in wider]), narrower, size)
            recased, classes, probs = self._recased
            listed = [*recased, "", *self.known]
            others = np.exp(self._characters.log_probs(listed[len(recased) :]))
            by_shape = UnknownWords((), self.classes).classes_of
            taken = sums(ints([by_shape(w)[0] for w in listed]), np.append(probs, others), size)
            self._masses = (masses - taken).clip(0) + sums(classes, probs, size)
        return self._masses

    def log_probs(self, words: Sequence[str], classes: Ints) -> Floats:
        """`log P(word | class)`. A word that a given tag puts in another class has plain `S`."""
        own = ints([-1 if word in self.known else self.classes_of(word)[0] for word in words])
        totals = np.where(own == classes, log(self.masses[classes]), 0)
        return np.minimum(self._characters.log_probs(words) - totals, 0)

    def _starts_of(self, number: int) -> tuple[list[str], Ints, Floats]:
        """The endings that a class's words are drawn from, their states, and running weights.

        A class of known words in another case is finite, and its endings are its words.
        """
        shape, _, suffix = self.classes[number].partition(" ")
        if shape.endswith(shapes.RECASED):
            words, classes, probs = self._recased
            (own,) = np.nonzero(classes == number)
            return [words[w] for w in own], ints([]), probs[own].cumsum()
        if not suffix:
            return [""], ints([self._characters.automaton.start]), np.ones(1)
        endings = _casings(suffix)
        read = self._read(list(map(self._characters.symbols, endings)))
        return endings, read.states, read.probs.cumsum()

    def draw(self, number: int, uniform: Callable[[], float]) -> str | None:
        """A word of a class, by rejection. It is None if the class has none, or next to none."""
        if number not in self._starts:
            self._starts[number] = self._starts_of(number)
        endings, states, running = self._starts[number]
        for _ in range(_MAX_DRAWS if endings else 0):
            chosen = int(running.searchsorted(uniform() * running[-1]))
            start = self._characters.draw(uniform, int(states[chosen])) if len(states) else ""
            word = "" if start is None else start + endings[chosen]
            if word and word not in self.known and self.classes_of(word)[0] == number:
                return word
        return None


def _casings(suffix: str) -> list[str]:
    """The strings whose lower case is this suffix."""
    letters = (dict.fromkeys(x for x in (c, c.upper()) if len(x) == 1) for c in suffix)
    return ["".join(casing) for casing in product(*letters)]
