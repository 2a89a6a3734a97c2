"""The move that adds a motif: a run of super-structures, with an abstraction at each place.

Residues that are conserved a few places apart gain nothing as neighbours, so this move looks
ahead. A random window of the corpus is refined by turns: find the sites that it would explain
better than the chunks now there, and count each place's words over those sites.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, log, offsets, sums
from lcparse.jit import kernel
from lcparse.models.chunks.search.draft import Draft, Terms
from lcparse.models.chunks.search.evidence import Fit, Sample
from lcparse.models.chunks.search.joining import f
from lcparse.models.chunks.structure import Mixture

_WIDEST = 12  # a site is lost if one word is new, so longer motifs are joined from short ones
_SEEDS = 30
_FAILURES = 8  # seeds in a row that gain nothing end the round
_TURNS = 8
_FIRST_SITES = 20
_WALL = -1e9  # the score of a place that no site may cover


class _Text(NamedTuple):
    """The sequences end to end, with walls between them."""

    words: Ints
    times: Floats
    # The nats that chunks save over atomics, summed up to the chunk at a place, and through it.
    before: Floats
    through: Floats


class _Motif(NamedTuple):
    gain: float
    sites: Ints
    counts: Floats  # (places, words)


@kernel
def _scan(text: _Text, odds: Floats, scores: Floats) -> None:
    """`score(i) = Σ_k odds[k, word(i + k)]`, less what the chunks that it would break save."""
    width = len(odds)
    for i in range(len(scores) - width):
        total = text.before[i] - text.through[i + width - 1]
        for k in range(width):
            total += odds[k, np.uint64(text.words[i + k])]
        scores[i] = total


class _Finder:
    def __init__(self, sample: Sample, penalty: float) -> None:
        structure, sequences, chunks = sample.structure, sample.sequences, sample.chunks
        self.penalty, self.wall = penalty, structure.first_pair
        self.more = float(sample.probs[-1])
        draw = Mixture(structure, sample.probs).shares()
        self.alone = -log(np.append(draw[: self.wall] * self.more, 1).clip(1e-12))
        words, times = np.concatenate(sequences.atomics), sequences.weights
        self.total = float(times[chunks.start].sum())
        self.background = sums(words, times, self.wall + 1) / times.sum()
        saved = np.add.reduceat(self.alone[words], chunks.start) - sample.costs
        through, sizes = np.cumsum(saved), chunks.end - chunks.start
        walls = offsets(sequences.lengths)
        walls = np.concatenate(
            (np.zeros(_WIDEST, np.int64), walls, np.full(2 * _WIDEST, walls[-1]))
        )
        self.text = _Text(
            np.insert(words, walls, self.wall),
            np.insert(times, walls, 0),
            *(np.insert(np.repeat(each, sizes), walls, 0) for each in (through - saved, through)),
        )
        self.scores = np.zeros(len(self.text.words))

    def _scored(self, probs: Floats) -> Floats:
        odds = np.maximum(log(probs) + self.alone, _WALL)
        odds[:, self.wall] = _WALL
        _scan(self.text, odds, self.scores)
        return self.scores[: -2 * _WIDEST]

    def _counted(self, sites: Ints, width: int) -> Floats:
        size, places = self.wall + 1, np.arange(width)
        cells = self.text.words[sites[:, None] + places] + places * size
        times = np.repeat(self.text.times[sites], width)
        return sums(cells.ravel(), times, width * size).reshape(width, size)

    def _shifted(self, sites: Ints, width: int) -> tuple[Ints, int]:
        """The best window near these sites, and those of them that have room for it."""
        reach = _WIDEST // 2
        sites, width = sites - reach, width + 2 * reach
        counts, times = self._counted(sites, width)[:, :-1], self.text.times[sites + reach]
        own = f(counts).sum(1) - f(counts.sum(1)) + counts @ self.alone[:-1]
        # So far the sites may be only a few of the motif's, so a member is charged as in AIC.
        own -= (counts > 0).sum(1)
        places = sites[:, None] + np.arange(width)
        inside = self.text.words[places] != self.wall
        best, window = -np.inf, (reach, width - reach)
        summed = np.append(0, own.cumsum())
        for first in range(width - 1):
            whole = np.logical_and.accumulate(inside[:, first : first + _WIDEST], axis=1)
            ends = places[:, first : first + _WIDEST]
            broken = self.text.through[ends] - self.text.before[places[:, [first]]]
            gains = summed[first + 1 : first + 1 + _WIDEST] - summed[first]
            gains = gains * (times @ whole) / times.sum() - times @ (broken * whole)
            if gains[last := 1 + int(gains[1:].argmax())] > best:
                best, window = gains[last], (first, first + last + 1)
        return sites[inside[:, slice(*window)].all(1)] + window[0], window[1] - window[0]

    def grown(self, start: int) -> _Motif | None:
        window = self.text.words[start : start + _WIDEST]
        window = window[: np.append(window == self.wall, True).argmax()]
        if len(window) < 2:
            return None
        probs = np.tile(self.background, (len(window), 1)) / 2
        probs[np.arange(len(window)), window] += 0.5
        scores, width = self._scored(probs), len(window)
        first = min(_FIRST_SITES, len(scores) - 1)
        sites = np.argpartition(-scores, first)[:first]
        sites = np.sort(sites[scores[sites] > _WALL / 2])
        for turn in range(_TURNS):
            if turn % 2:
                few = sites[:: 1 + len(sites) // 200]
                moved, width = self._shifted(few, width)
                if not len(moved):
                    return None
                scale, sites = len(sites) / len(few), moved
            else:
                scale = 1
            counts = self._counted(sites, width)
            m = counts[0].sum()
            scores = self._scored((counts + 5 * self.background) / (m + 5))
            share = min(1, max(m * scale, self.total / 2000) / self.total)
            sites = _apart(np.flatnonzero(scores > -np.log(share * self.more)), scores, width)
            if len(sites) < 2:
                return None
        counts, times = self._counted(sites, width), self.text.times[sites]
        m = times.sum()
        broken = times @ (self.text.through[sites + width - 1] - self.text.before[sites])
        gain = f(counts).sum() - width * f(m) + (counts @ self.alone).sum() - broken
        gain += m * np.log(self.more * m / self.total)
        members = (counts > 0).sum(1)
        gain -= self.penalty * (width + members[members > 1].sum())
        return _Motif(gain, sites, counts)


def _apart(sites: Ints, scores: Floats, width: int) -> Ints:
    """Of sites that overlap, the better."""
    while len(close := np.flatnonzero(np.diff(sites) < width)):
        sites = np.delete(sites, close + (scores[sites[close]] >= scores[sites[close + 1]]))
    return sites


def _chained(draft: Draft, counts: Floats, background: Floats) -> int:
    """A symbol for the motif. It grows outwards from its rarest place, so charts stay small."""
    places = [
        draft.abstraction({int(w): float(place[w]) for w in np.flatnonzero(place)})
        for place in counts
    ]
    chances = np.append((counts > 0) @ background, np.inf)
    low = high = int((chances[:-1] * chances[1:]).argmin())
    symbol = places[low]
    for _ in places[1:]:
        if chances[low - 1] < chances[high + 1]:
            symbol = draft.pair(places[low := low - 1], symbol)
        else:
            symbol = draft.pair(symbol, places[high := high + 1])
    return symbol


def add(draft: Draft, fit: Fit, terms: Terms) -> None:
    """Add the motifs that gain, on sites that do not overlap."""
    finder, failures = _Finder(fit.sample, terms.penalty), 0
    words = finder.text.words
    for _ in range(1 + int(_SEEDS * terms.boldness)):
        free = np.flatnonzero(words != finder.wall)
        if failures == _FAILURES or not len(free):
            return
        motif = finder.grown(int(terms.random.choice(free)))
        if motif is None or motif.gain <= 0:
            failures += 1
            continue
        failures = 0
        symbol = _chained(draft, motif.counts, finder.background)
        draft.top[symbol] = draft.top.get(symbol, 0) + motif.counts[0].sum()
        words[motif.sites[:, None] + np.arange(len(motif.counts))] = finder.wall
