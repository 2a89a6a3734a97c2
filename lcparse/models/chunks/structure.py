"""The rules of a chunk model, and their switches.

Rules are in Abstraction Super-structuring Normal Form (ASNF), which has three kinds of symbol:

    atomic             A → a           one rule, which yields a word
    super-structure    A → B C         one rule, which concatenates
    abstraction        A → B | C | …   a choice among its *members*

Any symbol may also be a *generator*, which is drawn from the mixture to yield a chunk. A *link*
lets one generator draw the next directly, as in a bigram model that backs off to the mixture.
"""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from lcparse.arrays import Floats, Ints, distinct, ints, offsets, sums
from lcparse.forest.switches import Switches
from lcparse.grammar.rules import canonical

Level: TypeAlias = Literal["generators", "words", "phrases"]  # what `segment` takes for a chunk

UNKNOWN = 0  # the atomic of every word that the model lacks
BOUNDARY = -1  # in place of a generator in a link: the start or the end of the sequence
# Added to each expected count, in the search and by default after it. No tuning is on record.
PRIOR = 0.1


def as_pairs(pairs: object = ()) -> Ints:
    """An array with two columns, even if there are no pairs."""
    return ints(pairs).reshape(-1, 2)


class AtomicIndex(dict[str, int]):
    """The atomic of any word: its own, that of a canonically equivalent word, or `UNKNOWN`."""

    def __init__(self, words: tuple[str, ...]) -> None:
        super().__init__((word, atomic) for atomic, word in enumerate(words, 1))
        self._canonical = {canonical(word): atomic for word, atomic in self.items()}

    def __missing__(self, word: str) -> int:
        return self._canonical.get(canonical(word), UNKNOWN)


class OutcomeLayout(NamedTuple):
    """The index at which each kind of outcome starts, in a model's array of probabilities."""

    generators: int  # π(g): the mixture
    members: int  # p(A → B), a switch for each abstraction
    links: int  # link(f, g); the links from `f` and its backoff are one switch
    backoffs: int  # backoff(f): take no link, and use the end switch and the mixture
    end: int  # the end switch: this outcome ends the sequence, and the next one goes on
    size: int


@dataclass(frozen=True, eq=False)
class Structure:
    """The rules of a chunk model, without their probabilities.

    Symbols are numbered: first the atomics, then the super-structures, then the abstractions.
    Atomic `w + 1` yields `words[w]`. With no `links`, generators are independent.
    """

    words: tuple[str, ...]
    superstructures: Ints  # (left child, right child) of each, all distinct
    members: Ints  # (abstraction, member), sorted by abstraction
    generators: Ints
    links: Ints = field(default_factory=as_pairs)  # (generator, the next); either may be BOUNDARY

    @property
    def first_superstructure(self) -> int:
        """The first symbol that is no atomic, and so the number of atomics."""
        return len(self.words) + 1

    @property
    def first_abstraction(self) -> int:
        return self.first_superstructure + len(self.superstructures)

    @cached_property
    def num_symbols(self) -> int:
        return int(self.members[-1, 0]) + 1 if len(self.members) else self.first_abstraction

    @property
    def num_penalised_rules(self) -> int:
        """How many super-structures, members, links and non-atomic generators there are."""
        generators = int((self.generators >= self.first_superstructure).sum())
        return len(self.superstructures) + len(self.members) + len(self.links) + generators

    @property
    def num_generators(self) -> int:
        """How many generators there are, apart from the unknown word."""
        return int((self.generators != UNKNOWN).sum())

    def has_same_rules(self, other: Structure) -> bool:
        """Whether two structures over the same words are equal."""
        names = (one.name for one in fields(self) if one.name != "words")
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in names)

    def children(self, superstructure: int) -> list[int]:
        return list(self.superstructures[superstructure - self.first_superstructure].tolist())

    @cached_property
    def member_offsets(self) -> Ints:
        """Symbol `a` has the rows of `members` from `result[a]` up to `result[a + 1]`."""
        return offsets(np.bincount(self.members[:, 0], minlength=self.num_symbols))

    @cached_property
    def link_sources(self) -> Ints:
        """The generators from which links start, ascending. `BOUNDARY` is the sequence's start."""
        return distinct(self.links[:, 0])

    @cached_property
    def layout(self) -> OutcomeLayout:
        groups = self.generators, self.members, self.links, self.link_sources
        return OutcomeLayout(*offsets([*map(len, groups), 2]).tolist())

    @cached_property
    def generator_of_outcome(self) -> Ints:
        """For each outcome, the generator that it draws, or `BOUNDARY` if it draws none."""
        generators = np.full(self.layout.size, BOUNDARY)
        generators[: self.layout.members] = self.generators
        generators[self.layout.links : self.layout.backoffs] = self.links[:, 1]
        return generators

    def switches(self, counts: Floats, prior: float = 0.0) -> Switches:
        """The switches, with probabilities in proportion to `counts` and this `prior`."""
        # Switch 0 is the mixture and 1 the end switch. Then come abstractions and link sources.
        sources = self.link_sources.searchsorted(np.append(self.links[:, 0], self.link_sources))
        of_members, of_links = 2 + self.members[:, 0], 2 + self.num_symbols + sources
        groups = np.zeros_like(self.generators), of_members, of_links, [1, 1]
        switch = ints(np.concatenate(groups))
        priors = np.full(len(switch), float(prior))
        # As in Witten-Bell smoothing, a generator with more links is likelier to back off.
        priors[self.layout.backoffs : self.layout.end] *= np.bincount(sources)
        return Switches(switch, np.zeros(len(switch)), priors).normalised(counts)


class Transitions(NamedTuple):
    """The switch after a generator that has links."""

    backoff: float  # the probability of taking no link
    links: dict[int, float]  # by the next generator, or `BOUNDARY` for the end


NO_LINKS = Transitions(backoff=1.0, links={})


class Mixture(NamedTuple):
    """A structure with the probability of each outcome, in the order of its `layout`."""

    structure: Structure
    probs: Floats

    @property
    def end_prob(self) -> float:
        """The probability that the sequence ends after a chunk, if no link is taken."""
        return float(self.probs[self.structure.layout.end])

    @property
    def continue_prob(self) -> float:
        """The other outcome of the end switch."""
        return float(self.probs[self.structure.layout.end + 1])

    def generator_probs(self) -> Floats:
        """π(g) for each symbol. It is zero for a symbol that is no generator."""
        structure = self.structure
        probs = self.probs[: structure.layout.members]
        return sums(structure.generators, probs, structure.num_symbols)

    def members(self, abstraction: int) -> dict[int, float]:
        """The probability of each member of an abstraction."""
        structure = self.structure
        rows = slice(*structure.member_offsets[abstraction : abstraction + 2])
        probs = self.probs[structure.layout.members :][rows]
        return dict(zip(structure.members[rows, 1].tolist(), probs.tolist(), strict=True))

    def transitions(self) -> dict[int, Transitions]:
        """The switch after each generator that has links, and after `BOUNDARY` if it has."""
        structure, layout = self.structure, self.structure.layout
        backoffs = self.probs[layout.backoffs : layout.end].tolist()
        sources = zip(structure.link_sources.tolist(), backoffs, strict=True)
        transitions = {source: Transitions(backoff, {}) for source, backoff in sources}
        link_probs = self.probs[layout.links : layout.backoffs].tolist()
        for (source, target), prob in zip(structure.links.tolist(), link_probs, strict=True):
            transitions[source].links[target] = prob
        return transitions
