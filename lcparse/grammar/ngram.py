"""Interpolated n-gram models over numbered types: Witten-Bell and modified Kneser-Ney.

    P(w | h) = kept(h, w) + spare(h) · P(w | h without its oldest type)

An unseen history has `spare` 1, and below the 1-gram lies the uniform distribution.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints, lookup, offsets, ranges, sums

Smoothing = Literal["Witten-Bell", "Kneser-Ney"]

_USUAL_DISCOUNTS = 0.5, 1.0, 1.5


class _Level(NamedTuple):
    """The n-grams of one length. A key is the place of a history, times the radix, plus a type."""

    histories: Ints  # as the history one shorter and the oldest type
    spare: Floats
    grams: Ints  # as the history and the type that follows
    kept: Floats


class Automaton(NamedTuple):
    """An n-gram model as a deterministic automaton with back-off (Allauzen et al. 2003).

    A state is a history that was seen. State 0 is the empty history, which has an arc for every
    type. Any other state has arcs for the types that followed it. For another type it moves to
    its `backoff` state, the history without its oldest type, with the weight `spare`.
    """

    types: int  # the end of a sentence is the last of them
    start: int
    levels: Ints  # the first state of each length of history, and then the number of states
    backoff: Ints
    spare: Floats
    keys: Ints  # of each arc, in ascending order: its state times `types`, plus its type
    probs: Floats  # of each arc, interpolation included
    target: Ints
    lower: Ints  # the arc for the same type from the back-off state

    def step(self, states: Ints, types: Ints) -> tuple[Floats, Ints]:
        """The probability of each type in each state, and the state that it leads to."""
        weights = np.ones(len(states))
        while True:
            keys = states * self.types + types
            arcs = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
            if not (missing := self.keys[arcs] != keys).any():
                return weights * self.probs[arcs], self.target[arcs]
            weights[missing] *= self.spare[states[missing]]
            states = np.where(missing, self.backoff[states], states)


def _discounts(counts: Ints) -> Floats:
    """Chen and Goodman's (1998) for counts of 1, 2 and more, if there are counts to tell them."""
    n = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if not n.all():
        return np.array(_USUAL_DISCOUNTS)
    k = np.arange(1, 4)
    found: Floats = k - (k + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:3]
    return found if found.min() > 0 else np.array(_USUAL_DISCOUNTS)


class NGram:
    """A distribution over the types, and the end of a sentence, after any history.

    Type `t` is counted as `stand_in[t]`, and acts as that in a history. One that is not its own
    stand-in is predicted as an unseen type is. Each sentence occurs `times` times, or once.
    """

    def __init__(
        self,
        sentences: Sequence[Sequence[int]],
        order: int,
        smoothing: Smoothing,
        stand_in: Ints,
        times: Ints | None = None,
    ) -> None:
        self.order, self.radix = order, len(stand_in) + 1
        self.stand_in = np.append(stand_in, len(stand_in))
        self.levels: list[_Level] = []
        tokens, position = self._tokens(sentences)
        weights = None if times is None else times[np.cumsum(position == 0) - 1]
        history, seen = np.zeros(len(tokens), np.int64), []
        for oldest in self._oldest(tokens, position):
            histories, history = np.unique(history * self.radix + oldest, return_inverse=True)
            found = np.unique_all(history * self.radix + self.stand_in[tokens])
            counts = ints(np.bincount(found.inverse_indices, weights))
            seen.append((histories, found._replace(counts=counts)))
        for size, (histories, (grams, first, gram, counts)) in enumerate(seen):
            history = grams // self.radix
            if smoothing == "Witten-Bell":
                counts, discount = counts + 1, np.ones(len(counts))
            else:
                if size + 1 < order:  # the types seen before it, unless it starts a sentence
                    before = np.bincount(gram[seen[size + 1][1].indices])
                    counts = np.where(position[first] < size, counts, before)
                # A history with two start marks says no more than that with one.
                padded = position[first] < size - 1
                discount = _discounts(counts[~padded])[np.minimum(counts, 3) - 1]
                discount[padded] = counts[padded]
            totals = sums(history, counts.astype(np.float64), 0)
            kept = (counts - discount) / totals[history]
            self.levels.append(_Level(histories, sums(history, discount, 0) / totals, grams, kept))

    @property
    def parameters(self) -> int:
        """The number of n-grams, of all lengths, that have a probability of their own."""
        return sum(int(np.count_nonzero(level.kept)) for level in self.levels)

    def _tokens(self, sentences: Sequence[Sequence[int]]) -> tuple[Ints, Ints]:
        """The types and ends in a row, and the position of each in its sentence."""
        sizes = ints([len(sentence) + 1 for sentence in sentences])
        ended = chain.from_iterable((*sentence, self.radix - 1) for sentence in sentences)
        return np.fromiter(ended, np.int64), ranges(np.zeros_like(sizes), sizes)

    def _oldest(self, tokens: Ints, position: Ints) -> Iterator[Ints]:
        """The oldest type of each token's history of 0, 1, … types. An end marks a start."""
        yield np.zeros_like(tokens)
        for size in range(1, self.order):
            yield np.where(position < size, self.radix - 1, np.roll(self.stand_in[tokens], size))

    def probs(self, sentences: Sequence[Sequence[int]]) -> Floats:
        """The probability of each type, and of each end, given what comes before it."""
        tokens, position = self._tokens(sentences)
        probs, history = np.full(len(tokens), 1 / self.radix), np.zeros(len(tokens), np.int64)
        for level, oldest in zip(self.levels, self._oldest(tokens, position), strict=True):
            # An unseen history takes the place after the last, which no key has.
            places = np.arange(len(level.histories), dtype=np.float64)
            keys = history * self.radix + oldest
            history = ints(lookup(level.histories, places, keys, len(places)))
            kept = lookup(level.grams, level.kept, history * self.radix + tokens, 0)
            probs = kept + np.append(level.spare, 1)[history] * probs
        return probs

    def automaton(self) -> Automaton:
        """The same model as an automaton. It needs an order above 1, and no stand-ins."""
        radix, (root, *longer) = self.radix, self.levels
        states = offsets([len(level.histories) for level in self.levels])
        grams = np.arange(radix)
        probs = lookup(root.grams, root.kept, grams, 0) + root.spare / radix
        target = np.zeros(radix, np.int64)
        target[longer[0].histories] = np.arange(states[1], states[2])
        arcs, backoff, first_arc = [(grams, probs, target, grams)], [ints([0])], 0
        for size, level in enumerate(longer, 1):
            shorter, oldest = np.divmod(level.histories, radix)
            history, type_ = np.divmod(level.grams, radix)
            lower = grams.searchsorted(shorter[history] * radix + type_)
            probs, target = level.kept + level.spare[history] * probs[lower], target[lower]
            if size + 1 < self.order:  # the target is the lower arc's, with one older type
                wanted = (target - states[size]) * radix + oldest[history]
                target = states[size + 1] + longer[size].histories.searchsorted(wanted)
            target[type_ == radix - 1] = states[size]  # nothing follows the end
            arcs.append((states[size] * radix + level.grams, probs, target, first_arc + lower))
            backoff.append(states[size - 1] + shorter)
            grams, first_arc = level.grams, first_arc + len(grams)
        start = 0
        for level in longer:
            start = int(level.histories.searchsorted(start * radix + radix - 1))
        return Automaton(
            radix,
            int(states[-2]) + start,
            states,
            np.concatenate(backoff),
            np.concatenate([level.spare for level in self.levels]),
            *map(np.concatenate, zip(*arcs, strict=True)),
        )
