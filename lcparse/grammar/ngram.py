"""Interpolated n-gram models over numbered word types: Witten-Bell and modified Kneser-Ney.

    P(w | h) = discounted(h, w) + backoff_weight(h) · P(w | h without its oldest type)

An unseen history has the back-off weight 1, and the 1-gram backs off to the uniform distribution.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints, lookup, offsets, ranges, sums
from lcparse.grammar.automaton import Automaton

Smoothing = Literal["Witten-Bell", "Kneser-Ney"]

# A list of sentences, or their types in one array, with the end symbol after each sentence.
Sentences = Sequence[Sequence[int]] | Ints

_FALLBACK_DISCOUNTS = 0.5, 1.0, 1.5  # where data are too few to estimate any, as in KenLM


class _Level(NamedTuple):
    """The n-grams of one length, as sorted keys: a history's index times the radix, plus a type."""

    histories: Ints  # as the history one shorter and the oldest type
    backoff_weight: Floats
    grams: Ints  # as the history and the type that follows
    discounted: Floats


class _Counts(NamedTuple):
    """The distinct n-grams of one length in the training data."""

    histories: Ints
    grams: Ints
    counts: Ints
    gram_of_token: Ints
    example: Ints  # for each n-gram, a token at which it ends


def _discounts(counts: Ints) -> Floats:
    """Chen and Goodman's (1998) discounts for n-grams that were seen once, twice and more often."""
    n = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if not n.all():
        return np.array(_FALLBACK_DISCOUNTS)
    k = np.arange(1, 4)
    discounts: Floats = k - (k + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:3]
    return discounts if discounts.min() > 0 else np.array(_FALLBACK_DISCOUNTS)


def _ranked(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and each key's index among them. It is `np.unique`, faster.

    A plain sort is several times quicker than an argsort, so each key carries its own position.
    """
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.unique(keys, return_inverse=True)
    packed = np.sort(keys << bits | np.arange(len(keys)))
    ordered, ranks = packed >> bits, np.empty_like(keys)
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1])[: len(keys)])
    ranks[packed & (1 << bits) - 1] = np.arange(len(firsts)).repeat(
        np.diff(firsts, append=len(keys))
    )
    return ordered[firsts], ranks


class NGram:
    """A distribution over the types, and the end of a sentence, after any history.

    The end is the symbol `len(stand_in)`. Type `t` is counted as `stand_in[t]`, and acts as that in
    a history, as when rare words are replaced by `<unk>`. A type that is not its own stand-in is
    predicted as an unseen type is. Each sentence occurs `times` times, or once.
    """

    def __init__(
        self,
        sentences: Sentences,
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
        history, seen, counted = np.zeros(len(tokens), np.int64), [], self.stand_in[tokens]
        for oldest in self._oldest(tokens, position):
            histories, history = _ranked(history * self.radix + oldest)
            grams, gram = _ranked(history * self.radix + counted)
            example = np.empty_like(grams)
            example[gram] = np.arange(len(gram))
            seen.append(_Counts(histories, grams, ints(np.bincount(gram, weights)), gram, example))
        for size, (histories, grams, counts, gram, example) in enumerate(seen):
            history = grams // self.radix
            if smoothing == "Witten-Bell":
                counts, discount = counts + 1, np.ones(len(counts))
            else:
                if size + 1 < order:  # continuation counts, except at the start of a sentence
                    continuations = np.bincount(gram[seen[size + 1].example])
                    counts = np.where(position[example] < size, counts, continuations)
                # A history with two start marks says no more than that with one.
                padded = position[example] < size - 1
                discount = _discounts(counts[~padded])[np.minimum(counts, 3) - 1]
                discount[padded] = counts[padded]
            totals = sums(history, counts.astype(np.float64), 0)
            discounted = (counts - discount) / totals[history]
            self.levels.append(
                _Level(histories, sums(history, discount, 0) / totals, grams, discounted)
            )

    @property
    def parameters(self) -> int:
        """The number of n-grams, of all lengths, that have a probability of their own."""
        return sum(int(np.count_nonzero(level.discounted)) for level in self.levels)

    def _tokens(self, sentences: Sentences) -> tuple[Ints, Ints]:
        """The types and ends in one array, and the position of each in its sentence."""
        end = self.radix - 1
        if isinstance(sentences, np.ndarray) and sentences.ndim == 1:
            tokens = sentences
        else:
            tokens = np.fromiter(chain.from_iterable((*one, end) for one in sentences), np.int64)
        sizes = np.diff(np.flatnonzero(tokens == end), prepend=-1)
        return tokens, ranges(np.zeros_like(sizes), sizes)

    def _oldest(self, tokens: Ints, position: Ints) -> Iterator[Ints]:
        """The type that stands 0, 1, … indices before each token. The end symbol pads the start."""
        yield np.zeros_like(tokens)
        earlier, starts = self.stand_in[tokens], np.flatnonzero(position == 0)
        for _ in range(1, self.order):
            earlier = np.roll(earlier, 1)
            earlier[starts] = self.radix - 1
            yield earlier

    def probs(self, sentences: Sentences) -> Floats:
        """The probability of each type, and of each end, given what comes before it."""
        tokens, position = self._tokens(sentences)
        probs, history = np.full(len(tokens), 1 / self.radix), np.zeros(len(tokens), np.int64)
        for level, oldest in zip(self.levels, self._oldest(tokens, position), strict=True):
            # An unseen history gets the index after the last, which no key has.
            indices = np.arange(len(level.histories), dtype=np.float64)
            keys = history * self.radix + oldest
            history = ints(lookup(level.histories, indices, keys, len(indices)))
            discounted = lookup(level.grams, level.discounted, history * self.radix + tokens, 0)
            probs = discounted + np.append(level.backoff_weight, 1)[history] * probs
        return probs

    def automaton(self) -> Automaton:
        """The same model as an automaton. It needs an order above 1, and no stand-ins."""
        radix, (root, *longer) = self.radix, self.levels
        states = offsets([len(level.histories) for level in self.levels])
        grams = np.arange(radix)
        probs = lookup(root.grams, root.discounted, grams, 0) + root.backoff_weight / radix
        target = np.zeros(radix, np.int64)
        target[longer[0].histories] = np.arange(states[1], states[2])
        arcs, backoff, first_arc = [(grams, probs, target, grams)], [ints([0])], 0
        for size, level in enumerate(longer, 1):
            shorter, oldest = np.divmod(level.histories, radix)
            history, type_ = np.divmod(level.grams, radix)
            lower = grams.searchsorted(shorter[history] * radix + type_)
            probs, target = (
                level.discounted + level.backoff_weight[history] * probs[lower],
                target[lower],
            )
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
        keys, probs, target, backoff_arc = map(np.concatenate, zip(*arcs, strict=True))
        source, symbol = np.divmod(keys, radix)
        return Automaton(
            end=radix - 1,
            start=int(states[-2]) + start,
            backoff=np.concatenate(backoff),
            backoff_weight=np.concatenate([level.backoff_weight for level in self.levels]),
            first_arc=offsets(np.bincount(source, minlength=states[-1])),
            symbol=symbol,
            probs=probs,
            target=target,
            backoff_arc=backoff_arc,
        )
