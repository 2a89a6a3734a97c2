"""Which level of the hierarchy counts as a chunk. Nothing here sees a gold segmentation.

The generators that predict best are often longer than a word: *what's that* is one. So a level
below them is a mixture of its own, whose generators are the chunks that `segment` prints.
"""

from __future__ import annotations

from collections import Counter
from itertools import pairwise

import numpy as np
from scipy.special import entr

from lcparse.arrays import Floats, log, offsets, sums
from lcparse.chunking import chart
from lcparse.chunking.draft import Draft
from lcparse.chunking.forests import Sequences
from lcparse.chunking.joining import LONGEST
from lcparse.chunking.search import Fit
from lcparse.chunking.structure import EDGE, Mixture, Structure

_PRIOR = 0.1
_FREE = (0.01, 0.08, 0.08)  # the least freedom that parts two words, pass by pass
_JOINT = -0.3  # the score above which a phrase ends
_VAGUE = 0.06  # nats a word of doubt about the generators, past which they are no units
_ALIKE = 1.1  # with fewer words than this to a generator, the two levels are one
_MOST_TAGS = 500  # phrases are made of classes of words, and so need few symbols


def choose(symbols: str, start: Fit, strings: Fit, last: Fit) -> str:
    """The level, from the fits before the search, after its strings and after its abstractions."""
    by_strings = strings.objective - start.objective
    if symbols == "residues" or last.objective - strings.objective > by_strings:
        return "generators"
    sequences, step = strings.sample.sequences, strings.step
    used = step.counts > 0
    entropy = step.log_likelihood - step.counts[used] @ log(step.switches.probs[used])
    vague = entropy > _VAGUE * (sequences.times @ sequences.lengths)
    if vague and symbols == "tokens" and len(start.structure.words) <= _MOST_TAGS:
        return "phrases"
    # The chance of the end is one over the number of chunks in a sequence.
    alike = last.step.switches.probs[-2] < _ALIKE * words(strings).probs[-2]
    return "generators" if alike else "words"


def _mixture(draft: Draft, counts: dict[int, float]) -> Mixture:
    draft.top = dict.fromkeys(range(len(draft.words) + 1), 0.0) | counts
    structure, masses = draft.finish()
    return Mixture(structure, structure.switches(masses + _PRIOR).probs)


def _occurrences(structure: Structure, sequences: Sequences) -> tuple[Floats, Floats]:
    """How often each symbol's string occurs in the corpus, and how often it starts a sequence."""
    rules, size = chart.index(structure), structure.size
    anywhere, first = np.zeros(size), np.zeros(size)
    for batch in sequences.batches:
        items, spans = (
            chart.build(rules, sequences.atomics[batch]).items,
            sequences.lengths[batch] + 1,
        )
        symbols, times = items[:, 0].astype(np.int64), np.repeat(sequences.times[batch], spans)
        opens = np.zeros(len(times))
        opens[offsets(spans)[:-1]] = 1
        anywhere += sums(symbols, times[items[:, 1]], size)
        first += sums(symbols, (times * opens)[items[:, 1]], size)
    return anywhere, first


def words(strings: Fit) -> Mixture:
    """The least free units: the largest super-structures with no free joint in them.

    A string is as free as the share of its occurrences in which it is a whole chunk. The joint of
    `B C` has the freedom `free(B) · free(C) · √opens(C)`, where `opens` falls below 1 for a string
    that starts fewer sequences than chance would have it, as a suffix does. The first pass takes
    the generators as the chunks, and each later one takes the words of the pass before.
    """
    structure, sequences = strings.structure, strings.sample.sequences
    draft = Draft(structure, strings.step.counts)
    anywhere, first = _occurrences(structure, sequences)
    chance = sequences.times.sum() / (sequences.times @ (sequences.lengths + 1))
    opens = np.sqrt(np.minimum(1, (first + 1) / (anywhere * chance + 1)))
    order = sorted(draft.pairs, key=lambda symbol: len(draft.spelling(symbol)))
    counts = drawn = sums(structure.generators, np.array(list(draft.top.values())), structure.size)
    for least in _FREE:
        free, parted = counts / np.maximum(anywhere, 1), set()
        for symbol in order:
            b, c = draft.pairs[symbol]
            if b in parted or c in parted or free[b] * free[c] * opens[c] > least:
                parted.add(symbol)
        counts = drawn.copy()
        for symbol in reversed(order):
            if symbol in parted:
                np.add.at(counts, list(draft.pairs[symbol]), counts[symbol])
                counts[symbol] = 0
    return _mixture(draft, {int(symbol): counts[symbol] for symbol in np.flatnonzero(counts)})


def phrases(start: Fit) -> Mixture:
    """Runs of symbols that end where the next is hard to predict and of another kind.

    The joint of `a b` scores the entropy of what follows `a`, less the overlap (Bhattacharyya's
    coefficient) between what follows `a` and what follows `b`, each in standard deviations.
    """
    from scipy.sparse import csr_array

    sequences, (last, following, times) = start.sample.sequences, start.sample.neighbours
    size = start.structure.size + 1
    shares = times / sums(last - EDGE, times, size)[last - EDGE]
    roots = csr_array((np.sqrt(shares), (last - EDGE, following - EDGE)), shape=(size, size))
    inner = (last != EDGE) & (following != EDGE)
    a, b, times = last[inner], following[inner], times[inner]

    def standard(values: Floats) -> Floats:
        values = values - values @ times / max(times.sum(), 1)
        return np.asarray(values / (np.sqrt(values**2 @ times / max(times.sum(), 1)) + 1e-9))

    doubt = sums(last - EDGE, entr(shares), size)[a - EDGE]
    overlap = roots[a - EDGE].multiply(roots[b - EDGE]).sum(axis=1)
    closed = standard(doubt) - standard(overlap) <= _JOINT
    joints = set(zip(a[closed].tolist(), b[closed].tolist(), strict=True))
    draft, counts = Draft(start.structure, start.step.counts), Counter[int]()
    for atomics, repeats in zip(sequences.atomics, sequences.times.tolist(), strict=True):
        symbol = int(atomics[0])
        for joint in pairwise(atomics.tolist()):
            if joint in joints and len(draft.spelling(symbol)) < LONGEST:
                symbol = draft.pair(symbol, joint[1])
            else:
                counts[symbol] += repeats
                symbol = joint[1]
        counts[symbol] += repeats
    return _mixture(draft, dict(counts))
