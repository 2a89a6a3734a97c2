"""Which level of the hierarchy counts as a chunk. Nothing here sees a gold segmentation.

The generators that predict best are often longer than a word: *what's that* is one. So a level
below them is a mixture of its own, whose generators are the chunks that `segment` prints.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr

from lcparse.arrays import Bools, Floats, Ints, log, offsets, sums
from lcparse.models.chunks import chart
from lcparse.models.chunks.forests import Sequences
from lcparse.models.chunks.nodes import Nodes
from lcparse.models.chunks.search.draft import Draft
from lcparse.models.chunks.search.evidence import Fit
from lcparse.models.chunks.search.joining import LONGEST
from lcparse.models.chunks.structure import EDGE, PRIOR, Mixture, Structure

_FREE = (0.01, 0.08, 0.08)  # the least freedom that parts two words, pass by pass
_OPENING = 0.25  # the power of a suffix's sign; more would bind Japanese particles
_BOUND = 0.02  # the freedom below which two units are one word
_DOUBT = 5  # occurrences in which every string is taken to have been bound
_JOINT = -0.5  # the score above which a phrase ends
_VAGUE = 0.06  # nats a word of doubt about the generators, past which they are no units
_ALIKE = 0.9  # the share of their boundaries in which two levels must agree to be one
_MAX_TAGS = 500  # phrases are made of classes of words, and so need few symbols


def of(fits: list[Fit], symbols: str, level: str | None) -> tuple[str, Mixture | None]:
    """The `level`, or else the one chosen, and its mixture if that is not the generators'."""
    start, strings, abstractions, _ = fits
    level = level or _choose(symbols, start, strings, abstractions)
    if level == "generators":
        return level, None
    return level, (words(strings) if level == "words" else phrases(start)).mixture()


def _choose(symbols: str, start: Fit, strings: Fit, last: Fit) -> str:
    by_strings = strings.objective - start.objective
    if symbols == "residues" or last.objective - strings.objective > by_strings:
        return "generators"
    sequences, step = strings.sample.sequences, strings.step
    used = step.counts > 0
    entropy = step.log_likelihood - step.counts[used] @ log(step.switches.probs[used])
    vague = entropy > _VAGUE * sequences.size
    if vague and symbols == "tokens" and len(start.structure.words) <= _MAX_TAGS:
        return "phrases"
    ends, others = words(strings).ends(), last.sample.chunks.end
    alike = len(np.intersect1d(ends, others)) > _ALIKE * len(np.union1d(ends, others))
    return "generators" if alike else "words"


class Runs(NamedTuple):
    """The corpus of a fit as `units`. A run goes on past each unit whose joint is `closed`."""

    fit: Fit
    units: Nodes
    closed: Bools

    def ends(self) -> Ints:
        inner = self.units.end[:-1][~self.closed]
        return np.union1d(inner, self.fit.sample.sequences.lengths.cumsum())

    def mixture(self) -> Mixture:
        """Each run is a generator. So is each unit, to serve in other text."""
        draft, symbols = Draft(self.fit.structure, self.fit.step.counts), self.units.symbol.tolist()
        draft.top = dict.fromkeys([*range(self.fit.structure.first_pair), *symbols], 0.0)
        lasts = np.isin(self.units.end, self.ends()).tolist()
        times, run = self.fit.sample.sequences.weights[self.units.start].tolist(), None
        for symbol, last, n in zip(symbols, lasts, times, strict=True):
            run = symbol if run is None else draft.pair(run, symbol)
            if last or len(draft.spelling(run)) >= LONGEST:
                draft.top[run], run = draft.top.get(run, 0) + n, None
        structure, masses = draft.finish()
        return Mixture(structure, structure.switches(masses + PRIOR).probs)


def _occurrences(structure: Structure, sequences: Sequences) -> tuple[Floats, Floats]:
    """How often each symbol's string occurs in the corpus, and how often it starts a sequence."""
    rules, size = chart.index(structure), structure.size
    anywhere, first = np.zeros(size), np.zeros(size)
    for batch in sequences.batches:
        items = chart.build(rules, sequences.atomics[batch]).items
        spans = sequences.lengths[batch] + 1
        symbols, times = items[:, 0].astype(np.int64), np.repeat(sequences.times[batch], spans)
        opens = np.zeros(len(times))
        opens[offsets(spans)[:-1]] = 1
        anywhere += sums(symbols, times[items[:, 1]], size)
        first += sums(symbols, (times * opens)[items[:, 1]], size)
    return anywhere, first


def words(strings: Fit) -> Runs:
    """The least free units: chunks are parted at their free joints, and joined at bound ones.

    A string is as free as the share of its occurrences in which it is a whole unit. The joint of
    `B C` has the freedom `free(B) · free(C) · opens(C)`, where `opens` falls below 1 for a string
    that starts fewer sequences than chance would have it, as a suffix does. The first pass takes
    the generators as the units, and each later one takes the units of the pass before.
    """
    structure, sequences, nodes = strings.structure, strings.sample.sequences, strings.sample.nodes
    anywhere, first = _occurrences(structure, sequences)
    chance = sequences.times.sum() / (sequences.size + sequences.times.sum())
    opens = np.minimum(1, (first + 1) / (anywhere * chance + 1)) ** _OPENING
    times = sequences.weights
    # Rare words are spelled out, which makes any atomic a unit now and then. That is no freedom.
    atomic, chunks = np.arange(structure.size) < structure.first_pair, strings.sample.chunks
    spelled = times[chunks.start] @ atomic[chunks.symbol] / sequences.size * anywhere * atomic

    def freedom(units: Nodes, discount: Floats | float, left: Ints, right: Ints) -> Floats:
        whole = sums(units.symbol, times[units.start], structure.size)
        free = np.maximum(whole - discount, 0) / (anywhere + _DOUBT)
        return np.asarray(free[left] * free[right] * opens[right])

    (left, right), units = structure.pairs.T, chunks
    pairs = slice(structure.first_pair, structure.first_class)
    for least in _FREE:
        parted = np.zeros(structure.size, np.bool_)
        loose = freedom(units, spelled, left, right) > least
        while (loose != parted[pairs]).any():  # whatever holds a parted string is parted too
            parted[pairs] = loose
            loose = loose | parted[left] | parted[right]
        within = np.append(parted[nodes.symbol], True)  # the last is for ROOT
        units = nodes.where(within[nodes.parent] & ~within[:-1])
    return Runs(strings, units, freedom(units, 0, units.symbol[:-1], units.symbol[1:]) < _BOUND)


def phrases(start: Fit) -> Runs:
    """Runs of symbols that end where the next is hard to predict and of another kind.

    The joint of `a b` scores the entropy of what follows `a`, less half that of what follows `b`,
    less the overlap (Bhattacharyya's coefficient) between the two, each in standard deviations.
    """
    last, following, times = start.sample.neighbours
    size = start.structure.size + 1
    shares = times / sums(last - EDGE, times, size)[last - EDGE]
    roots = csr_array((np.sqrt(shares), (last - EDGE, following - EDGE)), shape=(size, size))
    inner = (last != EDGE) & (following != EDGE)
    a, b, times = last[inner], following[inner], times[inner]

    def standard(values: Floats) -> Floats:
        values = values - values @ times / max(times.sum(), 1)
        return np.asarray(values / (np.sqrt(values**2 @ times / max(times.sum(), 1)) + 1e-9))

    doubt = sums(last - EDGE, entr(shares), size)
    overlap = roots[a - EDGE].multiply(roots[b - EDGE]).sum(axis=1)
    scores = standard(doubt[a - EDGE]) - standard(doubt[b - EDGE]) / 2 - standard(overlap)
    atomics = start.sample.chunks
    joints = atomics.symbol[:-1] * size + atomics.symbol[1:]
    return Runs(start, atomics, np.isin(joints, (a * size + b)[scores <= _JOINT]))
