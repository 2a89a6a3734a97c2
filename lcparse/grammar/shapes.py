"""Classes of unknown words by their shape and suffix, like the Berkeley parser's signatures.

A class is named by a shape and a suffix: "aa ing" holds the words that begin and end with a
lower-case letter and end in -ing. The classes form a tree, whose root "" holds every word.
"""

import unicodedata
from collections.abc import Container, Iterable
from functools import cache

LONGEST_SUFFIX = 4
INNER_KINDS = "-", "0"  # a shape shows whether a word has these between its ends
RECASED = "="  # ends the shape of a known word that is capitalised or in capitals


@cache
def kind_of(character: str) -> str:
    """A character's kind: A (capital), a (small), 0, - (dash), . (other) or its script."""
    category = unicodedata.category(character)
    if category == "Lo":  # a letter without case: its script says most about it
        return unicodedata.name(character, "?").split()[0].title()
    return {"Lu": "A", "Lt": "A", "Pd": "-"}.get(category) or {"L": "a", "M": "a", "N": "0"}.get(
        category[0], "."
    )


def shape(first: str, inner: Iterable[str], last: str) -> str:
    """A shape's name: the kinds of the first character, of some inner ones, and of the last."""
    return first + "".join(sorted(set(inner).intersection(INNER_KINDS)) if inner else ()) + last


def recasings(word: str) -> list[str]:
    """The forms that a lower-case word takes at the start of a sentence and in a heading."""
    if word != word.lower() or (upper := word.upper()) == word:
        return []
    return [upper] if (capitalised := word.capitalize()) in (word, upper) else [capitalised, upper]


def shape_and_suffix(word: str) -> tuple[str, str]:
    """A non-empty word's shape, and its longest suffix, in lower case, that a class may have."""
    lower = word.lower()
    if word.isalpha():  # the usual case, which has no inner kinds
        own = kind_of(word[0]) + kind_of(word[-1])
    else:
        own = shape(kind_of(word[0]), map(kind_of, word[1:-1]), kind_of(word[-1]))
    return own, lower[1:][-LONGEST_SUFFIX:] if lower[-1].isalpha() else ""


def is_recased(word: str, known: Container[str]) -> bool:
    """Whether a word is one of the `recasings` of a known word."""
    lower = word.lower()
    return lower != word and lower in known and word in recasings(lower)


def classes(word: str, known: Container[str]) -> list[str]:
    """The classes of a word, from the widest to the narrowest.

    >>> classes("Owls", known={"owls"})
    ['', 'Aa=', 'Aa= s', 'Aa= ls', 'Aa= wls']
    """
    if not word:
        return [""]
    own, suffix = shape_and_suffix(word)
    return ["", *_with_suffixes(own + RECASED * is_recased(word, known), suffix)]


def widening(name: str) -> list[str]:
    """A class and those that hold it, from the widest on, but without the root."""
    own, _, suffix = name.partition(" ")
    return _with_suffixes(own, suffix) if name else []


def _with_suffixes(own: str, suffix: str) -> list[str]:
    return [own, *[f"{own} {suffix[-size:]}" for size in range(1, len(suffix) + 1)]]
