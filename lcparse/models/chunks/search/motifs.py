"""The move that adds a motif: a string with an abstraction at each position.

Residues that are conserved a few positions apart gain nothing as bigrams, so this move scores a
whole window at once, with a position weight matrix. It starts from a random window of the corpus
and alternates, as motif finders do: find the *sites* that the matrix explains better than the
chunks now there, and then estimate the matrix again from those sites.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, log, offsets, sums
from lcparse.jit import kernel
from lcparse.models.chunks.search.candidates import Candidate, ParsedCorpus
from lcparse.models.chunks.search.draft import Draft, add_count
from lcparse.models.chunks.search.gains import MoveSettings, xlogx_array

_MAX_WIDTH = 12  # one unseen word loses a whole site, so long motifs are joined from short ones
_SEEDS = 30  # random windows that a round starts from, at the full move rate
_MAX_FAILURES = 8  # a round ends after so many seeds in a row that gain nothing
_REFINEMENTS = 8  # alternations between the sites and the matrix
_INITIAL_SITES = 20  # the best matches of a seed, from which the first matrix is estimated
_SITES_FOR_SHIFTING = 200  # at most about so many sites decide where the window's ends go
_PSEUDOCOUNTS = 5  # sites' worth of the background distribution, which smooth the matrix
_CHUNKS_PER_SITE = 2000  # a motif is assumed to yield at least one in so many chunks
_FORBIDDEN = -1e9  # the score of a separator; it is finite, so that sites can still be ranked


class _JoinedCorpus(NamedTuple):
    """The sequences end to end, with separators between them that no site may cover.

    A chunk *saves* the nats by which it is cheaper than its words as chunks of their own.
    """

    words: Ints
    times: Floats  # how often the sequence at each position occurs
    saved_before: Floats  # by all the chunks before the one at each position
    saved_through: Floats  # by those and that one


class _Motif(NamedTuple):
    gain: float
    sites: Ints  # the position at which each starts
    counts: Floats  # of each word (column) at each position of the motif (row)


@kernel
def _score_sites(corpus: _JoinedCorpus, log_odds: Floats, scores: Floats) -> None:
    """Score a site of width `w` at each position `i`, less the savings of the chunks it breaks:

    score(i) = Σ_{k < w} log_odds[k, word(i + k)] − (saved_through(i + w − 1) − saved_before(i))
    """
    width = len(log_odds)
    for i in range(len(scores) - width):
        total = corpus.saved_before[i] - corpus.saved_through[i + width - 1]
        for k in range(width):
            total += log_odds[k, np.uint64(corpus.words[i + k])]
        scores[i] = total


class _MotifFinder:
    def __init__(self, parsed: ParsedCorpus, penalty: float) -> None:
        mixture, chunks = parsed.mixture, parsed.chunks
        words, times = parsed.corpus.atomics, parsed.corpus.word_times
        self.penalty, self.continue_prob = penalty, mixture.continue_prob
        self.separator = mixture.structure.first_superstructure  # the number after the atomics
        # Minus the log-probability of each word as a chunk of its own, and 0 for the separator.
        atomic_probs = mixture.generator_probs()[: self.separator] * self.continue_prob
        self.word_costs = -log(np.append(atomic_probs, 1).clip(1e-12))
        self.num_chunks = float(times[chunks.start].sum())
        self.background = sums(words, times, self.separator + 1) / times.sum()
        saved = np.add.reduceat(self.word_costs[words], chunks.start) - parsed.chunk_costs
        saved_through, chunk_lengths = np.cumsum(saved), chunks.end - chunks.start
        # More separators pad both ends, so that a shifted window stays within the arrays.
        gaps = offsets(parsed.corpus.lengths)
        gaps = np.concatenate(
            (np.zeros(_MAX_WIDTH, np.int64), gaps, np.full(2 * _MAX_WIDTH, gaps[-1]))
        )
        self.corpus = _JoinedCorpus(
            words=np.insert(words, gaps, self.separator),
            times=np.insert(times, gaps, 0),
            saved_before=np.insert(np.repeat(saved_through - saved, chunk_lengths), gaps, 0),
            saved_through=np.insert(np.repeat(saved_through, chunk_lengths), gaps, 0),
        )
        self._scores = np.zeros(len(self.corpus.words))

    def _site_scores(self, matrix: Floats) -> Floats:
        """The gain from a site at each position, given each word's probability at each offset."""
        log_odds = np.maximum(log(matrix) + self.word_costs, _FORBIDDEN)
        log_odds[:, self.separator] = _FORBIDDEN
        _score_sites(self.corpus, log_odds, self._scores)
        return self._scores[: -2 * _MAX_WIDTH]

    def _count_words(self, sites: Ints, width: int) -> Floats:
        """The count of each word (column) at each offset (row) from these sites."""
        num_words, offset = self.separator + 1, np.arange(width)
        cells = self.corpus.words[sites[:, None] + offset] + offset * num_words
        times = np.repeat(self.corpus.times[sites], width)
        return sums(cells.ravel(), times, width * num_words).reshape(width, num_words)

    def _shift_window(self, sites: Ints, width: int) -> tuple[Ints, int]:
        """Move the window's ends to where it gains most. Return its sites and its width."""
        margin = _MAX_WIDTH // 2
        sites, width = sites - margin, width + 2 * margin
        counts, times = self._count_words(sites, width)[:, :-1], self.corpus.times[sites + margin]
        offset_gains = xlogx_array(counts).sum(1) - xlogx_array(counts.sum(1))
        offset_gains += counts @ self.word_costs[:-1]
        # These may be only a few of the motif's sites, so a member costs one nat, as in AIC.
        offset_gains -= (counts > 0).sum(1)
        running_gain = np.append(0, offset_gains.cumsum())
        positions = sites[:, None] + np.arange(width)
        in_sequence = self.corpus.words[positions] != self.separator
        best_gain, start, end = -np.inf, margin, width - margin
        for first in range(width - 1):
            # Column `k` of these arrays is for the window from `first` through `first + k`.
            window = slice(first, first + _MAX_WIDTH)
            fits = np.logical_and.accumulate(in_sequence[:, window], axis=1)
            lost = self.corpus.saved_through[positions[:, window]]
            lost -= self.corpus.saved_before[positions[:, [first]]]
            gains = running_gain[1:][window] - running_gain[first]
            gains = gains * (times @ fits) / times.sum() - times @ (lost * fits)
            if gains[k := 1 + int(gains[1:].argmax())] > best_gain:
                best_gain, start, end = gains[k], first, first + k + 1
        return sites[in_sequence[:, start:end].all(1)] + start, end - start

    def grow(self, position: int) -> _Motif | None:
        """Refine the window at a position into a motif, or return None if it has too few sites."""
        seed = self.corpus.words[position : position + _MAX_WIDTH]
        seed = seed[: np.append(seed == self.separator, True).argmax()]
        if (width := len(seed)) < 2:
            return None
        # The first matrix is half the seed's own words, and half the background.
        matrix = np.tile(self.background, (width, 1)) / 2
        matrix[np.arange(width), seed] += 0.5
        scores = self._site_scores(matrix)
        num_sites = min(_INITIAL_SITES, len(scores) - 1)
        sites = np.argpartition(-scores, num_sites)[:num_sites]
        sites = np.sort(sites[scores[sites] > _FORBIDDEN / 2])
        for refinement in range(_REFINEMENTS):
            thinning = 1.0
            if refinement % 2:
                subset = sites[:: 1 + len(sites) // _SITES_FOR_SHIFTING]
                thinning = len(sites) / len(subset)
                sites, width = self._shift_window(subset, width)
                if not len(sites):
                    return None
            counts = self._count_words(sites, width)
            total = counts[0].sum()
            matrix = (counts + _PSEUDOCOUNTS * self.background) / (total + _PSEUDOCOUNTS)
            scores = self._site_scores(matrix)
            # A site must gain more than it costs to draw the motif from the mixture.
            expected_sites = max(total * thinning, self.num_chunks / _CHUNKS_PER_SITE)
            cost = -np.log(min(1, expected_sites / self.num_chunks) * self.continue_prob)
            sites = _without_overlaps(np.flatnonzero(scores > cost), scores, width)
            if len(sites) < 2:
                return None
        return self._scored_motif(sites, width)

    def _scored_motif(self, sites: Ints, width: int) -> _Motif:
        counts, times = self._count_words(sites, width), self.corpus.times[sites]
        total = times.sum()
        lost = self.corpus.saved_through[sites + width - 1] - self.corpus.saved_before[sites]
        gain = xlogx_array(counts).sum() - width * xlogx_array(total)
        gain = gain + (counts @ self.word_costs).sum() - times @ lost
        gain += total * np.log(self.continue_prob * total / self.num_chunks)
        num_members = (counts > 0).sum(1)
        gain -= self.penalty * (width + num_members[num_members > 1].sum())
        return _Motif(gain, sites, counts)


def _without_overlaps(sites: Ints, scores: Floats, width: int) -> Ints:
    """Where two sites overlap, drop the one with the lower score."""
    while len(close := np.flatnonzero(np.diff(sites) < width)):
        sites = np.delete(sites, close + (scores[sites[close]] >= scores[sites[close + 1]]))
    return sites


def _motif_symbol(draft: Draft, counts: Floats, background: Floats) -> int:
    """Add the rules of a motif, and return its symbol.

    It is bracketed outwards from its most selective positions, so that few chart items match.
    """
    symbols = [
        draft.abstract({int(word): float(row[word]) for word in np.flatnonzero(row)})
        for row in counts
    ]
    # The probability that each position matches a random word. The infinity guards both ends.
    match_probs = np.append((counts > 0) @ background, np.inf)
    first = last = int((match_probs[:-1] * match_probs[1:]).argmin())
    motif = symbols[first]
    for _ in symbols[1:]:
        if match_probs[first - 1] < match_probs[last + 1]:
            motif = draft.concatenate(symbols[first := first - 1], motif)
        else:
            motif = draft.concatenate(motif, symbols[last := last + 1])
    return motif


def add_motifs(draft: Draft, candidate: Candidate, settings: MoveSettings) -> None:
    """Add the motifs that gain. The sites of each are masked, so that later ones avoid them."""
    finder, failures = _MotifFinder(candidate.parsed, settings.penalty), 0
    words = finder.corpus.words
    for _ in range(1 + int(_SEEDS * settings.move_rate)):
        unmasked = np.flatnonzero(words != finder.separator)
        if failures == _MAX_FAILURES or not len(unmasked):
            return
        motif = finder.grow(int(settings.random.choice(unmasked)))
        if motif is None or motif.gain <= 0:
            failures += 1
            continue
        failures = 0
        symbol = _motif_symbol(draft, motif.counts, finder.background)
        add_count(draft.generators, symbol, motif.counts[0].sum())
        words[motif.sites[:, None] + np.arange(len(motif.counts))] = finder.separator
