"""The three messages of one sequence, α, β and η, and the posteriors that they give."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints, sums
from lcparse.errors import InputError
from lcparse.forest import derivations
from lcparse.forest.edges import ONE, ZERO
from lcparse.forest.packed import Derivation, Packed, log_inside
from lcparse.models.chunks import chart
from lcparse.models.chunks.asnf import Names
from lcparse.models.chunks.forests import Sequences, packed
from lcparse.models.chunks.nodes import ROOT, expand
from lcparse.models.chunks.structure import EDGE, Mixture
from lcparse.tree import Tree

if TYPE_CHECKING:
    import nltk


class Span(NamedTuple):
    """A symbol over the words from `start` up to `end`."""

    symbol: str
    start: int
    end: int
    posterior: float  # its expected count, which only a unary cycle takes above 1
    as_chunk: float  # the posterior that it is drawn there as a generator


class Analysis:
    """A sequence under a chunk model. Spans are half-open, and logarithms natural.

    A symbol is named as `show` names it, and an atomic by its word. `spellings` has, for each
    unknown word, the log-probability that `<unk>` is spelled so, and 0 for the other words.
    """

    def __init__(
        self, mixture: Mixture, names: Names, words: Sequence[str], spellings: Floats | None = None
    ) -> None:
        # The running total of the spellings, which is a constant factor of any span.
        self._spelled = np.append(
            0, np.zeros(len(words)) if spellings is None else spellings
        ).cumsum()
        self.words, self._mixture, self._names = tuple(words), mixture, names
        self._rules = chart.index(mixture.structure, every_item=True)
        (self._atomics,) = Sequences(mixture.structure.words, [self.words]).atomics
        self._chart = found = chart.build(self._rules, [self._atomics])
        self._symbols, self._starts, nodes, entries = ints(found.items.T)
        self._ends = found.ends()
        roots = np.concatenate((found.roots, nodes, entries))
        self._forest = packed(found, len(mixture.probs), roots)
        self._weights = mixture.probs[self._forest.outcomes]
        self._inside = self._forest.inside(self._weights)
        self._betas = log_inside(self._inside, self._forest.roots[1 : 1 + len(nodes)])
        self._betas += self._spelled[self._ends] - self._spelled[self._starts]
        self.log_prob = float(
            log_inside(self._inside, self._forest.roots[:1])[0] + self._spelled[-1]
        )

    def _check(self, start: int, end: int, least: int = 1) -> None:
        if not 0 <= start <= end - least <= len(self.words) - least:
            raise InputError(f"({start}, {end}) is no span of these {len(self.words)} words")

    def _item(self, symbol: str, start: int, end: int) -> Ints:
        self._check(start, end)
        own = np.arange(*self._chart.item_at[end : end + 2])
        number = self._names.number(symbol)
        return ints(own[(self._symbols[own] == number) & (self._starts[own] == start)])

    def log_beta(self, symbol: str, start: int, end: int) -> float:
        """Inside: the probability that the symbol yields the span."""
        return float(self._betas[self._item(symbol, start, end)].max(initial=-np.inf))

    def log_alpha(self, symbol: str, start: int, end: int) -> float:
        """Outside: the probability of the other words, with the symbol in the span's place."""
        self._check(start, end)
        form = self._atomics[:start], [self._names.number(symbol)], self._atomics[end:]
        found, probs = chart.build(self._rules, [np.concatenate(form)]), self._mixture.probs
        forest = packed(found, len(probs), found.roots)
        spelled = self._spelled[-1] - self._spelled[end] + self._spelled[start]
        return float(forest.log_probs(probs[forest.outcomes])[0] + spelled)

    def log_eta(self, start: int, end: int) -> float:
        """The probability that the span is a run of chunks, given that none ends the sequence.

        Past the start of the sequence, the first of its generators is drawn afresh.
        """
        self._check(start, end, least=0)
        shares, transitions = self._mixture.shares(), self._mixture.transitions()
        more = float(self._mixture.probs[-1])

        def chance(last: int | None, generator: int) -> float:
            if last is None or last not in transitions:
                return float(shares[generator])
            afresh, links = transitions[last]
            afresh *= 1 if last == EDGE else more
            total = afresh + sum(links.values()) - links.get(EDGE, 0)
            return float(afresh * shares[generator] + links.get(generator, 0)) / (total or 1)

        etas: dict[int, dict[int | None, float]] = {start: {None if start else EDGE: 0.0}}
        for item in range(self._chart.item_at[start + 1], self._chart.item_at[end + 1]):
            g, here = int(self._symbols[item]), etas.setdefault(int(self._ends[item]), {})
            key = g if g in transitions else None
            for last, eta in etas.get(int(self._starts[item]), {}).items():
                if prob := chance(last, g):
                    eta += math.log(prob) + self._betas[item]
                    here[key] = np.logaddexp(here.get(key, -np.inf), eta)
        return float(np.logaddexp.reduce([-np.inf, *etas.get(end, {}).values()]))

    def _require_possible(self) -> None:
        if self.log_prob == -np.inf:
            raise InputError("the model gives this sequence probability zero")

    @cached_property
    def _posteriors(self) -> tuple[Floats, Floats]:
        self._require_possible()
        roots = self._forest.roots
        outside = self._forest.outside(self._inside, 1.0 * (np.arange(len(roots)) == 0))
        counts = outside * self._inside.value
        counts[[ZERO, ONE]] = 0, 1
        anywhere, drawn = np.split(counts[roots[1:]], 2)
        return anywhere, drawn

    def posterior(self, symbol: str, start: int, end: int, *, as_chunk: bool = False) -> float:
        """`α · β / P`, or with `as_chunk` the part of it in which the symbol is the generator."""
        return float(self._posteriors[as_chunk][self._item(symbol, start, end)].sum())

    def spans(self, least: float = 0.01) -> list[Span]:
        """The spans with a posterior of at least `least`, from the left and longest first."""
        columns = self._symbols, self._starts, self._ends, *self._posteriors
        order = np.lexsort((-self._ends, self._starts))
        order = order[self._posteriors[0][order] >= max(least, 1e-300)]
        found = zip(*(column[order].tolist() for column in columns), strict=True)
        return [Span(self._names.label(symbol), *rest) for symbol, *rest in found]

    def boundaries(self) -> Floats:
        """For each gap between words, the probability that a chunk ends there."""
        return sums(self._ends, self._posteriors[1], len(self.words) + 1)[1:-1].clip(0, 1)

    def best(self) -> nltk.ProbabilisticTree:
        """The most probable explanation. The root's children are the chunks."""
        self._require_possible()
        return self._tree(self._root.best(self._weights_of_root())[0])

    def samples(self, n: int = 1, *, seed: int = 0) -> list[nltk.ProbabilisticTree]:
        """Explanations, each drawn with its probability given the sequence.

        Different sequences get independent draws from one `seed`.
        """
        self._require_possible()
        random = np.random.default_rng([seed, len(self.words), *"\0".join(self.words).encode()])
        drawn = derivations.samples(self._root, self._weights_of_root(), random)
        return list(map(self._tree, islice(drawn, n)))

    @cached_property
    def _root(self) -> Packed:
        return self._forest.select(ints([0]))

    def _weights_of_root(self) -> Floats:
        return self._mixture.probs[self._root.outcomes]

    def _tree(self, derivation: Derivation) -> nltk.ProbabilisticTree:
        from lcparse.formats.nltk_objects import tree_to_nltk

        structure = self._mixture.structure
        nodes = expand(structure, self._root.outcomes[derivation.leaves], len(self.words))
        root = Tree(self._names.fresh("SEQUENCE"), [])
        made = {ROOT: root}
        for node, (symbol, parent, start, _) in enumerate(np.column_stack(nodes).tolist()):
            if symbol < structure.first_pair:
                made[parent].children.append(self.words[start])
            else:
                made[node] = Tree(self._names.symbols[symbol], [])
                made[parent].children.append(made[node])
        return tree_to_nltk(root, derivation.log_prob + float(self._spelled[-1]))
