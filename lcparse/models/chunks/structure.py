"""The rules of a chunk model, in Abstraction Super-structuring Normal Form, and their switches."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, distinct, ints, offsets, sums
from lcparse.forest.switches import Switches
from lcparse.grammar.rules import canonical

UNKNOWN = 0  # the atomic of every word that the model lacks
PRIOR = 0.1  # added to each expected count, in the search and by default after it
TABLES = ("pairs", "members", "generators", "links")  # of a structure
EDGE = -1  # in a link, the start or the end of the sequence


def rows(pairs: object = ()) -> Ints:
    return ints(pairs).reshape(-1, 2)


class Atomics(dict[str, int]):
    """The atomic of any word: its own, that of a canonically equivalent word, or `UNKNOWN`."""

    def __init__(self, words: tuple[str, ...]) -> None:
        super().__init__((word, w) for w, word in enumerate(words, 1))
        self._composed = {canonical(word): w for word, w in self.items()}

    def __missing__(self, word: str) -> int:
        return self._composed.get(canonical(word), UNKNOWN)


class Layout(NamedTuple):
    """Where each kind of outcome starts among a model's probabilities.

    After a chunk with links, its own switch takes a link or goes `afresh`. Afresh, one switch has
    the outcomes `end` and `end + 1`, which is to draw from the mixture of generators.
    """

    generators: int
    members: int
    links: int
    afresh: int
    end: int
    size: int


@dataclass(frozen=True, eq=False)
class Structure:
    """Symbols are numbered: the atomics, then the super-structures, then the abstractions.

    Atomic `w + 1` yields `words[w]`. With no `links`, generators are independent.
    """

    words: tuple[str, ...]
    pairs: Ints  # (left, right) for each super-structure, all distinct
    members: Ints  # (abstraction, member), sorted by abstraction
    generators: Ints
    links: Ints = field(default_factory=rows)  # (generator or EDGE, the next or EDGE)

    @property
    def first_pair(self) -> int:
        return len(self.words) + 1

    @property
    def first_class(self) -> int:
        return self.first_pair + len(self.pairs)

    @cached_property
    def size(self) -> int:
        return int(self.members[-1, 0]) + 1 if len(self.members) else self.first_class

    @property
    def rules(self) -> int:
        """The super-structures, generators, members and links, without the atomic generators."""
        atomic = int((self.generators < self.first_pair).sum())
        return len(self.pairs) + self.layout.afresh - atomic

    @property
    def kinds(self) -> int:
        """How many generators there are, apart from the unknown word."""
        return int((self.generators != UNKNOWN).sum())

    def same(self, other: Structure) -> bool:
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in TABLES)

    @cached_property
    def member_at(self) -> Ints:
        """Symbol `a` has the members from `member_at[a]` up to `member_at[a + 1]`."""
        return offsets(np.bincount(self.members[:, 0], minlength=self.size))

    @cached_property
    def linked(self) -> Ints:
        """The generators, and the start, that have links, ascending."""
        return distinct(self.links[:, 0])

    @cached_property
    def layout(self) -> Layout:
        parts = self.generators, self.members, self.links, self.linked
        return Layout(*offsets([*map(len, parts), 2]).tolist())

    @cached_property
    def drawn(self) -> Ints:
        """For each outcome, the generator that it draws, or `EDGE` if none."""
        result = np.full(self.layout.size, EDGE)
        result[: self.layout.members] = self.generators
        result[self.layout.links : self.layout.afresh] = self.links[:, 1]
        return result

    def switches(self, masses: Floats, prior: float = 0.0) -> Switches:
        """Probabilities in proportion to `masses`, with `prior` for every outcome."""
        after = self.size + self.linked.searchsorted(np.append(self.links[:, 0], self.linked))
        parts = np.zeros_like(self.generators), self.members[:, 0] + 2, after + 2, [1, 1]
        switch = ints(np.concatenate(parts))
        priors = np.full(len(switch), float(prior))
        # As in Witten-Bell smoothing, the more links there are, the likelier is one more.
        outcomes = np.bincount(after, minlength=self.size)[self.size :]
        priors[self.layout.afresh : self.layout.end] *= outcomes
        return Switches(switch, np.zeros(len(switch)), priors).normalised(masses)


class Mixture(NamedTuple):
    """A structure with the probability of each outcome."""

    structure: Structure
    probs: Floats

    def shares(self) -> Floats:
        """π for each symbol, which is zero for those that are no generators."""
        structure = self.structure
        return sums(structure.generators, self.probs[: structure.layout.members], structure.size)

    def members(self, abstraction: int) -> dict[int, float]:
        structure = self.structure
        own = slice(*structure.member_at[abstraction : abstraction + 2])
        probs = self.probs[structure.layout.members :][own]
        return dict(zip(structure.members[own, 1].tolist(), probs.tolist(), strict=True))

    def transitions(self) -> dict[int, tuple[float, dict[int, float]]]:
        """For each of `linked`, the probability of going afresh, and those of its links."""
        structure, layout = self.structure, self.structure.layout
        afresh = zip(structure.linked.tolist(), self.probs[layout.afresh :].tolist(), strict=False)
        found = {last: (prob, dict[int, float]()) for last, prob in afresh}
        links = zip(structure.links.tolist(), self.probs[layout.links :].tolist(), strict=False)
        for (last, following), prob in links:
            found[last][1][following] = prob
        return found
