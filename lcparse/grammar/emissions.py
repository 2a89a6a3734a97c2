"""Estimating a lexicon from counts of tagged words.

Each type has a total count and a distribution over terminals, and Bayes' rule turns these into a
distribution over types for each terminal. A word's tags are smoothed towards those of its class,
and a class's towards those of the next wider one. Classes are counted on rare words, and together
take as much probability as the words that were seen once.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from lcparse.arrays import Floats, ints, offsets, ratio, sums
from lcparse.grammar import shapes
from lcparse.grammar.lexicon import Lexicon
from lcparse.grammar.transforms import Symbol
from lcparse.grammar.unknown_words import UnknownWords

RARE = 5  # a word seen no more often stands for unknown ones
CLASS_SIZE = 3  # the rare words that it takes to make a class
TO_WIDER = 3.0  # the weight, in words, of a wider class
TO_CLASS = 0.3  # the weight, in tokens, of a word's class
TO_TAG = 2.0  # the weight, in tokens, of how a tag at large divides among its terminals
LEAST = 3e-3  # an unseen terminal with a smaller share of a type's tokens is dropped


def _normalised(rows: Floats) -> Floats:
    return ratio(rows, rows.sum(axis=-1, keepdims=True))


def _classes(words: Sequence[str], tags: Floats) -> tuple[dict[str, Floats], list[str]]:
    """Each class's distribution over tags, and each word's narrowest class."""
    known = set(words)
    chains = [shapes.classes(word, known) for word in words]
    rare = np.flatnonzero(tags.sum(axis=1) <= RARE).tolist()
    members: dict[str, list[int]] = {}
    wider = {}
    for w in rare:
        for above, name in zip(chains[w], chains[w][1:], strict=False):
            members.setdefault(name, []).append(w)
            wider[name] = above
    shares = _normalised(tags)
    classes = {"": _normalised(shares[rare].sum(axis=0) + _normalised(tags.sum(axis=0)))}
    for name, own in members.items():
        if len(own) >= CLASS_SIZE:
            classes[name] = _normalised(shares[own].sum(axis=0) + TO_WIDER * classes[wider[name]])
    return classes, [next(name for name in chain[::-1] if name in classes) for chain in chains]


def estimate_lexicon(
    counts: Mapping[tuple[Symbol, str], int], terminals: Sequence[Symbol]
) -> tuple[Lexicon, Floats]:
    """The lexicon over these terminals, and the total count behind each one's switch."""
    words = list(dict.fromkeys(word for _, word in counts))
    labels = list(dict.fromkeys(symbol.label for symbol in terminals))
    number = {key: i for keys in (words, terminals) for i, key in enumerate(keys)}
    tag = ints([labels.index(symbol.label) for symbol in terminals])
    terminal, word = ints([(number[symbol], number[text]) for symbol, text in counts]).T
    seen = np.array(list(counts.values()), np.float64)
    tags = np.zeros((len(words), len(labels)))
    np.add.at(tags, (word, tag[terminal]), seen)
    classes, class_of = _classes(words, tags)

    # A terminal that belongs to one word is no part of its tag at large.
    open_ = np.array([symbol.mark is None for symbol in terminals])
    totals = sums(terminal, seen, len(terminals))
    division = ratio(totals * open_, sums(tag, totals * open_, 0)[tag])
    once = Counter(name for name, row in zip(class_of, tags, strict=True) if row.sum() == 1)
    sizes = np.append(tags.sum(axis=1), [once[name] + 0.5 for name in classes])
    priors = np.array([classes[name] for name in (*class_of, *classes)])
    tags = np.pad(tags, ((0, len(classes)), (0, 0)))
    shares = _normalised(tags + TO_CLASS * priors)

    # A tree has one derivation: of the terminals that differ only in the word that they belong
    # to, no two emit the same type. Other words go to the open one, or else to the commonest.
    alike: dict[Symbol, list[int]] = {}
    for t in np.lexsort((-totals, ~open_)).tolist():
        alike.setdefault(terminals[t]._replace(mark=None), []).append(t)

    types, emitters, masses = [], [], []
    for t, symbol in enumerate(terminals):
        takes_others, *marked = alike[symbol._replace(mark=None)]
        own = np.zeros(len(sizes))
        own[word[terminal == t]] = seen[terminal == t]
        share = shares[:, tag[t]] * (own + TO_TAG * division[t]) / (tags[:, tag[t]] + TO_TAG)
        share[len(words)] += 1e-6  # the widest class can take any tag
        kept = (own > 0) | (share > LEAST)
        kept[len(words)] = t == takes_others
        kept[[number[str(terminals[other].mark)] for other in marked if other != t]] = False
        types.append(np.flatnonzero(kept))
        emitters.append(np.full(kept.sum(), t))
        masses.append((share * sizes)[kept])
    type_, emitter, mass = map(np.concatenate, (types, emitters, masses))
    order = np.lexsort((-mass, type_))
    evidence = sums(emitter, mass, 0)
    lexicon = Lexicon(
        tuple(words),
        tuple(classes),
        tuple(symbol.label for symbol in terminals),
        offsets(np.bincount(type_, minlength=len(sizes))),
        emitter[order],
        (mass / evidence[emitter])[order],
        UnknownWords(words, tuple(classes)),
    )
    return lexicon, evidence
