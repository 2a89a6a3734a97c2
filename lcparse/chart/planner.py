"""The planner: it chooses a packed forest or a dense chart for each sentence, and cuts batches.

It packs a few sentences first, to learn how many edges this grammar gives for each split point.
"""

from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, ints
from lcparse.chart.dense.cky import chart_size
from lcparse.chart.dense.forest import Dense
from lcparse.chart.dense.layout import Layout
from lcparse.chart.formalism import Formalism
from lcparse.chart.lattice import Lattice, Observation
from lcparse.chart.packed.items import Items, tabulate
from lcparse.chart.packed.search import search
from lcparse.chart.vocabulary import MAX_WORDS
from lcparse.errors import InputError
from lcparse.forest.edges import ZERO
from lcparse.forest.interface import Forest
from lcparse.forest.packed import Packed
from lcparse.grammar.checks import start_hint
from lcparse.grammar.rules import START

MAX_EDGES = 200_000_000  # in one packed forest
MAX_BYTES = 8 << 30  # in one sentence's chart
KEPT_EDGES = 30_000_000  # training keeps packed forests of about this many edges, 12 bytes each
MAX_WEIGHTS = 30_000_000  # rules times contexts, in a dense chart
TOO_LARGE = f"its forest is past the limit of {MAX_EDGES:,} edges; split the sentence"
ANY_MODEL_TAKES = 250  # words, if there is room; the longest in the Penn sample has 249
MAX_FILL_TIME = 30e9  # for the dense chart of a longer sentence, in the nanoseconds below

# Rough times in nanoseconds, from one x86 core. They choose a storage form and the size of batches,
# and so change results only by rounding.
_BUILD, _SWEEP = 180, 5  # to build one edge of a packed forest, and to sweep it
_SPLIT, _SPAN = 0.12, 0.8  # to fill one entry of a dense row, for each split and for each span
_SHORT = 1e8  # a job shorter than this is not worth laying out dense charts for
_PROBED = 3000  # splits and spans to pack before trusting the number of edges that each brings


class Batch(NamedTuple):
    members: Ints  # places among all the observations
    dense: bool


def _work(lengths: Ints) -> Floats:
    """About the number of splits and spans of sentences."""
    return lengths**3 / 6 + lengths**2 + 1.0


class Charts:
    """Builds the packed forests and the dense charts of one grammar."""

    def __init__(self, formalism: Formalism) -> None:
        self.formalism = formalism
        self._edges = self._probed = 0.0

    @cached_property
    def items(self) -> Items:
        return tabulate(self.formalism)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.formalism)

    @property
    def has_layout(self) -> bool:
        return len(self.formalism.core.rules) * self.formalism.contexts <= MAX_WEIGHTS

    def required_layout(self) -> Layout:
        """The layout, for a job that only dense charts do."""
        if not self.has_layout:
            raise InputError(
                f"this job takes at most {MAX_WEIGHTS:,} rules times goals; use a PCFG instead"
            )
        return self.layout

    def fits(self, length: int) -> bool:
        """Whether there is time and room for a sentence's dense charts, inside and outside."""
        in_time = length <= ANY_MODEL_TAKES or self._fill_time(length) <= MAX_FILL_TIME
        return in_time and 16 * sum(chart_size(self.layout.grammar, length)) <= MAX_BYTES

    def _fill_time(self, length: int) -> float:
        dense = self.layout.grammar
        span = _SPAN * (len(dense.suffix) + len(dense.remainder)) + _SPLIT * self.layout.size
        return (
            _SPLIT * (dense.row_size - len(dense.remainder)) * length**3 / 6 + span * length**2 / 2
        )

    @cached_property
    def longest(self) -> int:
        """The longest sentence that `fits`. A longer one is taken only if its forest is small."""
        return bisect(range(1, MAX_WORDS + 1), False, key=lambda length: not self.fits(length))

    def refusal(self, length: int) -> str:
        """Why a sentence of this length got no chart."""
        if not self.has_layout or self.fits(length):
            return TOO_LARGE
        return (
            f"{length:,} words is past this model's limit of {self.longest:,}; "
            "put each sentence on a line of its own, or give --form text"
        )

    @property
    def density(self) -> float:
        """About how many edges each split of a sentence brings, from those that were probed."""
        return (self._edges + 1) / (self._probed + 1)

    def assume_density(self, density: float) -> None:
        """Take over the estimate of the process that made a plan, unless this one has its own."""
        if not self._probed:
            self._edges = density - 1

    @cached_property
    def start_hint(self) -> str | None:
        return start_hint(self.formalism.grammar)

    def allowed(self, observation: Observation) -> Bools:
        """For each span and symbol, whether it crosses none of the sentence's brackets.

        The hidden symbols that join the pieces of a long rule are no constituents, and may cross.
        With no brackets the result is empty, which allows everything.
        """
        rules = self.formalism.rules
        if not observation.brackets:
            return np.zeros((0, rules.spines), np.bool_)
        joint = np.arange(rules.spines) >= rules.spines - self.formalism.core.joints
        return observation.open_spans()[:, None] | joint

    def search(
        self, lattice: Lattice, allowed: Sequence[Bools], most: int = MAX_EDGES
    ) -> Packed | None:
        """The packed forest of a lattice, or None if it is too large."""
        lengths = np.diff(lattice.starts)
        if (lengths.max() + 1) * (lengths.max() // 8 + 17) * self.items.size > MAX_BYTES:
            return None
        guess = 1.5 * self.density * _work(lengths).sum()
        too_long = (
            lengths.max() > ANY_MODEL_TAKES and self.has_layout and lengths.max() > self.longest
        )
        if all(len(mask) for mask in allowed):
            guess = min(60 * sum(map(np.count_nonzero, allowed)), 2000 * lengths.sum())
        elif self.formalism.lexicon and (too_long or guess > 3 * MAX_EDGES):
            return None  # under a treebank's grammar nearly any words form a phrase
        if too_long:
            most = min(most, KEPT_EDGES)
        room = int(min(guess, KEPT_EDGES)) + 10_000
        forest = search(self.items, lattice, allowed, room, most)
        if forest and START not in self.formalism.core.nullable:
            forest.roots[lengths == 0] = ZERO  # no derivation, rather than one of weight zero
        return forest

    def packed(self, observations: Sequence[Observation], most: int = MAX_EDGES) -> Packed | None:
        allowed = [self.allowed(observation) for observation in observations]
        return self.search(self.formalism.vocabulary.lattice(observations), allowed, most)

    def packed_parts(
        self, observations: Sequence[Observation]
    ) -> Iterator[tuple[Sequence[Observation], Packed | None]]:
        """One packed forest for all these sentences or, if that is too large, one for each."""
        if (forest := self.packed(observations)) or len(observations) == 1:
            yield observations, forest
        else:
            yield from (([one], self.packed([one])) for one in observations)

    def dense(self, observations: Sequence[Observation]) -> Forest:
        return Dense(self.formalism, self.layout, observations, self.search)

    def _probe(self, observations: Sequence[Observation], lengths: Ints) -> None:
        """Learn how many edges a split brings, from a few sentences that are not long."""
        usual = np.argsort(abs(lengths - min(np.median(lengths), 12)), kind="stable")
        for s in usual[:16]:
            if self._probed > _PROBED or self._edges > 200_000:
                return
            work, most = float(_work(lengths)[s]), 300_000
            forest = self.packed([observations[s]], most)
            if forest is None or len(forest.edges.head):
                self._edges += len(forest.edges.head) if forest else most
                self._probed += work if forest else min(work, _PROBED / 8)

    def _dense_times(self, observations: Sequence[Observation], lengths: Ints) -> Floats:
        """The time to fill each sentence's dense chart, or infinity if it cannot have one."""
        formalism = self.formalism
        if not self.has_layout:
            return np.full(len(lengths), np.inf)
        sizes, which = np.unique(lengths, return_inverse=True)
        by_size = [self._fill_time(n) if n and self.fits(n) else np.inf for n in sizes.tolist()]
        times = np.array(by_size)[which]
        if formalism.core.joints:
            times[[bool(brackets) for _, brackets in observations]] = np.inf
        return np.asarray(times + 30_000)

    def plan(
        self, observations: Sequence[Observation], kept: bool, packed: bool = False
    ) -> list[Batch]:
        """Choose each sentence's storage form, and cut the sentences into batches.

        `kept` says that the forests will be swept many times, as in training, which favours packing
        them. `packed` rules dense charts out.
        """
        lengths = ints([len(tokens) for tokens, _ in observations])
        if not len(lengths):
            return []
        if kept:  # the plan must be the same in every process, whatever that has parsed before
            self._edges = self._probed = 0.0
        self._probe(observations, lengths)
        edges = self.density * _work(lengths)
        dense, times = np.zeros(len(lengths), np.bool_), edges * _BUILD
        if not packed and (times.sum() > _SHORT or ("layout" in vars(self) and not kept)):
            times = self._dense_times(observations, lengths)
            dense = 3 * times < edges * _SWEEP if kept else times < edges * _BUILD
            if kept:
                order = np.argsort(lengths, kind="stable")
                # Where dense charts are far slower, it pays to keep more, even on disk.
                most = KEPT_EDGES * np.where(times > 5 * _SWEEP * edges, 10, 1)
                dense[order] |= (edges * ~dense)[order].cumsum() > most[order]
                dense &= times < np.inf
        # Sentences that start alike share nodes, and dense charts of like size share their room.
        alike = ints(sorted(np.flatnonzero(~dense).tolist(), key=observations.__getitem__))
        size = np.clip(edges[alike].sum() / 8, 100_000, 600_000)
        longest = np.flatnonzero(dense)[np.argsort(-lengths[dense], kind="stable")]
        time = max(times[longest].sum() / (64 if kept else 16), 2e7)
        time = time if kept else min(time, 2e8)
        return [Batch(members, True) for members in _cut(longest, times, time)] + [
            Batch(members, False) for members in _cut(alike, edges, size)
        ]


def _cut(members: Ints, costs: Floats, size: float) -> list[Ints]:
    """Runs of `members` that each cost about `size`. A costlier member stands alone."""
    after = costs[members].cumsum() // size
    large = costs[members] > size
    cuts = np.flatnonzero((np.diff(after) > 0) | large[:-1]) + 1
    return np.split(members, cuts) if len(members) else []
