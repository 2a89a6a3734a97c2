"""Which level of the hierarchy counts as a chunk. No gold segmentation is read here.

The generators that predict best are often longer than a word: *what's that* is one. So `segment`
may work at a lower level, of words or of phrases. Rules of thumb segment the training corpus at
that level, and its chunks become the generators of a second mixture, which segments new text.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr

from lcparse.arrays import Bools, Floats, Ints, log, offsets, sums
from lcparse.models.chunks.chart import START, SYMBOL
from lcparse.models.chunks.forests import ChunkBatch
from lcparse.models.chunks.search.candidates import Candidate
from lcparse.models.chunks.search.draft import MAX_EXPANSION, Draft, add_count
from lcparse.models.chunks.structure import BOUNDARY, PRIOR, Level, Mixture
from lcparse.models.chunks.trees import TreeNodes
from lcparse.run.backend import Backend

# These thresholds are no part of the probability model. They were tuned against gold
# segmentations: of the first half of Brent, of CoNLL-2000's training file, of Keyaki and Penn text
# outside their test files, and of small samples of English, German, Finnish, Turkish, Spanish and
# Korean. So scores on Brent and on CoNLL-2000 are not those of an untouched corpus.

# Words. `_segment_words` defines the freedom of a junction.
_SPLIT_FREEDOM = (0.01, 0.08, 0.08)  # above which a string is split, in each of three passes
_JOIN_FREEDOM = 0.02  # below which two adjacent units are one word
_FREEDOM_SMOOTHING = 5  # occurrences in which every string is assumed to have been bound
# A higher power gave the same mean F1 over 13 corpora, but bound Japanese particles to their hosts.
_SUFFIX_POWER = 0.25
# Phrases. F1 on CoNLL-2000's training file is flat in a wide range around this threshold.
_PHRASE_BOUNDARY_SCORE = -0.5
# The choice of a level.
_MAX_ENTROPY = 0.06  # in nats a symbol; a less certain segmentation suggests tags, not words
_MAX_TAGS = 500  # a larger vocabulary is not taken for a tag set
_SAME_LEVEL_OVERLAP = 0.9  # the Jaccard index of two levels' boundaries, above which they are one


def choose_level(
    stages: list[Candidate], symbols: str, level: Level | None, backend: Backend
) -> tuple[Level, Mixture | None]:
    """The given `level` or else the one that suits the corpus, and its mixture.

    `stages` has the search's first candidate and the best of each stage. The level "generators"
    needs no mixture of its own.
    """
    atomics, strings, abstractions, _ = stages
    if level is None:
        gain_of_strings = strings.objective - atomics.objective
        if symbols == "residues" or abstractions.objective - strings.objective > gain_of_strings:
            level = "generators"
        elif symbols == "tokens" and _looks_like_tags(strings):
            level = "phrases"
    if level == "generators":
        return level, None
    if level == "phrases":
        return level, _segment_phrases(atomics).mixture()
    words = _segment_words(strings, backend)
    if level is None:
        ours, theirs = words.boundaries(), abstractions.parsed.chunks.end
        if len(np.intersect1d(ours, theirs)) > _SAME_LEVEL_OVERLAP * len(np.union1d(ours, theirs)):
            return "generators", None
    return "words", words.mixture()


def _looks_like_tags(strings: Candidate) -> bool:
    """Whether the vocabulary is small and the posterior over segmentations has a high entropy."""
    step, used = strings.step, strings.step.counts > 0
    entropy = step.log_likelihood - step.counts[used] @ log(step.switches.probs[used])
    uncertain = entropy > _MAX_ENTROPY * strings.parsed.corpus.num_words
    return bool(uncertain) and len(strings.structure.words) <= _MAX_TAGS


class _Segmentation(NamedTuple):
    """A candidate's corpus cut into `units`, some of which are joined into longer chunks."""

    candidate: Candidate
    units: TreeNodes
    joined: Bools  # whether each unit but the last is in one chunk with the next

    def boundaries(self) -> Ints:
        """The positions at which chunks end. The end of a sequence always is one."""
        inner = self.units.end[:-1][~self.joined]
        return np.union1d(inner, self.candidate.parsed.corpus.lengths.cumsum())

    def mixture(self) -> Mixture:
        """A generator for each chunk, and for each unit and atomic, which new text may need."""
        structure, symbols = self.candidate.structure, self.units.symbol.tolist()
        draft = Draft(structure, self.candidate.step.counts)
        draft.generators = dict.fromkeys([*range(structure.first_superstructure), *symbols], 0.0)
        ends_chunk = np.isin(self.units.end, self.boundaries()).tolist()
        times = self.candidate.parsed.corpus.word_times[self.units.start].tolist()
        chunk = None
        for symbol, is_last, count in zip(symbols, ends_chunk, times, strict=True):
            chunk = symbol if chunk is None else draft.concatenate(chunk, symbol)
            if is_last or len(draft.expansion(chunk)) >= MAX_EXPANSION:
                add_count(draft.generators, chunk, count)
                chunk = None
        structure, counts = draft.finish()
        return Mixture(structure, structure.switches(counts + PRIOR).probs)


def _count_occurrences(batch: ChunkBatch) -> Floats:
    """Two rows: how often each symbol's string occurs, and how often it starts a sequence."""
    items, num_symbols = batch.chart().items, batch.structure.num_symbols
    symbols, starts = items[:, SYMBOL].astype(np.int64), items[:, START]
    times = np.repeat(batch.times, batch.lengths + 1)  # by position
    initial_times = np.zeros(len(times))
    initial_times[offsets(batch.lengths + 1)[:-1]] = batch.times
    return np.array([sums(symbols, each[starts], num_symbols) for each in (times, initial_times)])


def _segment_words(strings: Candidate, backend: Backend) -> _Segmentation:
    """Segment into minimal free forms, which is Bloomfield's definition of a word.

    `free(B)` is the share of the occurrences of a string in which it is a whole unit. The junction
    of `B C` has the freedom `free(B) · free(C) · initial(C)`. There `initial` is below 1 for a
    string that starts fewer sequences than chance would have it, as a suffix does.

    The units are at first the chunks. Each pass splits them at their free junctions, and estimates
    `free` from the units of the pass before. At the end, units are joined at bound junctions.
    """
    structure, parsed = strings.structure, strings.parsed
    corpus, nodes, times = parsed.corpus, parsed.nodes, parsed.corpus.word_times
    occurrences, as_initial = sum(
        backend.map(_count_occurrences, corpus.batches(structure)),
        start=np.zeros((2, structure.num_symbols)),
    )
    chance = corpus.times.sum() / (corpus.num_words + corpus.times.sum())
    initial = np.minimum(1, (as_initial + 1) / (occurrences * chance + 1)) ** _SUFFIX_POWER
    # Rare words are spelled letter by letter, so every letter is sometimes a unit. That is no sign
    # of freedom, and the count expected from it is discounted.
    is_atomic = np.arange(structure.num_symbols) < structure.first_superstructure
    spelled_share = times[parsed.chunks.start] @ is_atomic[parsed.chunks.symbol] / corpus.num_words
    from_spelling = spelled_share * occurrences * is_atomic

    def freedom(units: TreeNodes, left: Ints, right: Ints, discount: Floats | float) -> Floats:
        as_unit = sums(units.symbol, times[units.start], structure.num_symbols)
        free = np.maximum(as_unit - discount, 0) / (occurrences + _FREEDOM_SMOOTHING)
        return np.asarray(free[left] * free[right] * initial[right])

    (left, right), units = structure.superstructures.T, parsed.chunks
    superstructures = slice(structure.first_superstructure, structure.first_abstraction)
    for threshold in _SPLIT_FREEDOM:
        is_split = np.zeros(structure.num_symbols, np.bool_)
        to_split = freedom(units, left, right, discount=from_spelling) > threshold
        while (to_split != is_split[superstructures]).any():  # splitting a child splits its parent
            is_split[superstructures] = to_split
            to_split = to_split | is_split[left] | is_split[right]
        # A unit is a node that is not split, under one that is. The extra entry is for NO_PARENT.
        node_is_split = np.append(is_split[nodes.symbol], True)
        units = nodes.select(node_is_split[nodes.parent] & ~node_is_split[:-1])
    junctions = freedom(units, units.symbol[:-1], units.symbol[1:], discount=0)
    return _Segmentation(strings, units, joined=junctions < _JOIN_FREEDOM)


def _segment_phrases(atomics: Candidate) -> _Segmentation:
    """End a phrase where the next symbol is hard to predict, and is of another kind.

    With `H(a)` the entropy of the symbol after `a` (its branching entropy), and `BC(a, b)` the
    Bhattacharyya coefficient between what follows `a` and what follows `b`, a junction `a b` scores

        z(H(a)) − z(H(b)) / 2 − z(BC(a, b))

    where `z` standardises over all the junctions of the corpus.
    """
    left, right, counts = atomics.parsed.bigrams
    size = atomics.structure.num_symbols + 1
    rows, columns = left - BOUNDARY, right - BOUNDARY  # from 0, with the boundary first
    next_probs = counts / sums(rows, counts, size)[rows]
    entropy = sums(rows, entr(next_probs), size)
    root_probs = csr_array((np.sqrt(next_probs), (rows, columns)), shape=(size, size))
    inner = (left != BOUNDARY) & (right != BOUNDARY)
    a, b, counts = rows[inner], columns[inner], counts[inner]

    def z(values: Floats) -> Floats:
        total = max(counts.sum(), 1)
        centred = values - values @ counts / total
        return np.asarray(centred / (np.sqrt(centred**2 @ counts / total) + 1e-9))

    overlap = root_probs[a].multiply(root_probs[b]).sum(axis=1)
    scores = z(entropy[a]) - z(entropy[b]) / 2 - z(overlap)
    within_phrases = (left * size + right)[inner][scores <= _PHRASE_BOUNDARY_SCORE]
    units = atomics.parsed.chunks
    junctions = units.symbol[:-1] * size + units.symbol[1:]
    return _Segmentation(atomics, units, joined=np.isin(junctions, within_phrases))
