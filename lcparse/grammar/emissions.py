"""Estimating a treebank model's lexicon from counts of tagged words.

A *type* is a word or a class of unknown words, and a *terminal* is a tag with its annotations.
Each type has a total count and a distribution over terminals, and Bayes' rule turns these into
`P(type | terminal)`. A word's tags are smoothed towards those of its class, and a class's towards
those of the next wider one. Classes are counted on rare words. As in Good-Turing estimation, they
together take as much probability as the words that were seen once.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from lcparse.arrays import Floats, ints, offsets, ratio, sums
from lcparse.grammar import shapes
from lcparse.grammar.lexicon import Lexicon
from lcparse.grammar.transforms import Symbol
from lcparse.grammar.unknown_words import UnknownWords

# These two were tuned on the development sets of the treebanks in the manual.
MAX_RARE_COUNT = 5  # words that are seen no more often stand in for unknown words
MIN_SHARE = 3e-3  # an unseen terminal with a smaller share of a type's tokens is dropped
# The others are round values, for which no tuning is on record.
MIN_CLASS_SIZE = 3  # the number of rare words that it takes to make a class
WIDER_CLASS_PRIOR = 3.0  # the weight, in words, of the next wider class in a class's tags
CLASS_PRIOR = 0.3  # the weight, in tokens, of a word's class in the word's tags
TAG_PRIOR = 2.0  # the weight, in tokens, of how all of a tag's words divide among its terminals
CLASS_PSEUDO_COUNT = 0.5  # added to the number of a class's words that were seen once
ANY_TAG_SHARE = 1e-6  # lets the widest class take any tag


def _normalised(rows: Floats) -> Floats:
    return ratio(rows, rows.sum(axis=-1, keepdims=True))


def _classes(words: Sequence[str], tags: Floats) -> tuple[dict[str, Floats], list[str]]:
    """Each class's distribution over tags, and each word's narrowest class."""
    known = set(words)
    chains = [shapes.classes(word, known) for word in words]
    rare = np.flatnonzero(tags.sum(axis=1) <= MAX_RARE_COUNT).tolist()
    members: dict[str, list[int]] = {}
    wider = {}
    for w in rare:
        for above, name in zip(chains[w], chains[w][1:], strict=False):
            members.setdefault(name, []).append(w)
            wider[name] = above
    shares = _normalised(tags)
    classes = {"": _normalised(shares[rare].sum(axis=0) + _normalised(tags.sum(axis=0)))}
    for name, indices in members.items():
        if len(indices) >= MIN_CLASS_SIZE:
            classes[name] = _normalised(
                shares[indices].sum(axis=0) + WIDER_CLASS_PRIOR * classes[wider[name]]
            )
    return classes, [next(name for name in chain[::-1] if name in classes) for chain in chains]


def estimate_lexicon(
    counts: Mapping[tuple[Symbol, str], int], terminals: Sequence[Symbol]
) -> tuple[Lexicon, Floats]:
    """Estimate the lexicon, and give the total (smoothed) count of each terminal with it."""
    words = list(dict.fromkeys(word for _, word in counts))
    labels = list(dict.fromkeys(symbol.label for symbol in terminals))
    number = {key: i for keys in (words, terminals) for i, key in enumerate(keys)}
    tag = ints([labels.index(symbol.label) for symbol in terminals])
    terminal, word = ints([(number[symbol], number[text]) for symbol, text in counts]).T
    seen = np.array(list(counts.values()), np.float64)
    tags = np.zeros((len(words), len(labels)))
    np.add.at(tags, (word, tag[terminal]), seen)
    classes, class_of = _classes(words, tags)

    # A lexicalised terminal, such as DT^the, belongs to one word. The others are open to any.
    is_open = np.array([symbol.mark is None for symbol in terminals])
    totals = sums(terminal, seen, len(terminals))
    terminal_given_tag = ratio(totals * is_open, sums(tag, totals * is_open, 0)[tag])
    once = Counter(name for name, row in zip(class_of, tags, strict=True) if row.sum() == 1)
    sizes = np.append(tags.sum(axis=1), [once[name] + CLASS_PSEUDO_COUNT for name in classes])
    priors = np.array([classes[name] for name in (*class_of, *classes)])
    tags = np.pad(tags, ((0, len(classes)), (0, 0)))
    shares = _normalised(tags + CLASS_PRIOR * priors)

    # A tree must have only one derivation. So, of the terminals that differ only in the word that
    # they are lexicalised for, no two emit the same type. Unknown words go to the first variant,
    # which is the open one if there is one, and otherwise the commonest.
    variants: dict[Symbol, list[int]] = {}
    for t in np.lexsort((-totals, ~is_open)).tolist():
        variants.setdefault(terminals[t]._replace(mark=None), []).append(t)

    types, emitters, masses = [], [], []
    for t, symbol in enumerate(terminals):
        default_terminal, *marked = variants[symbol._replace(mark=None)]
        type_counts = np.zeros(len(sizes))
        type_counts[word[terminal == t]] = seen[terminal == t]
        share = (
            shares[:, tag[t]]
            * (type_counts + TAG_PRIOR * terminal_given_tag[t])
            / (tags[:, tag[t]] + TAG_PRIOR)
        )
        share[len(words)] += ANY_TAG_SHARE
        kept = (type_counts > 0) | (share > MIN_SHARE)
        kept[len(words)] = t == default_terminal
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
