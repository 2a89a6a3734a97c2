"""Classes of words by their spelling, in any script, for words that a treebank lacks."""

import unicodedata
from collections.abc import Container, Iterable
from functools import cache

LONGEST_SUFFIX = 4
INNER_KINDS = "-", "0"  # a shape shows whether a word has these between its ends
RECASED = "="  # ends the shape of a known word that is capitalised or in capitals


@cache
def kind_of(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Lo":  # a letter without case: its script says most about it
        return unicodedata.name(character, "?").split()[0].title()
    return {"Lu": "A", "Lt": "A", "Pd": "-"}.get(category) or {"L": "a", "M": "a", "N": "0"}.get(
        category[0], "."
    )


def shape(first: str, inner: Iterable[str], last: str) -> str:
    """The name of a shape, from the kinds of a word's characters."""
    return first + "".join(sorted(set(inner).intersection(INNER_KINDS)) if inner else ()) + last


def recasings(word: str) -> set[str]:
    """A word in lower case as it starts a sentence or stands in a heading."""
    return {word.capitalize(), word.upper()} - {word} if word == word.lower() else set()


def classes(word: str, known: Container[str]) -> list[str]:
    """The classes of a word from the widest, which is "", to the narrowest.

    After its shape come ever longer suffixes. A shape gives the kinds of the first and the last
    character, any digit or hyphen between, and whether the word is a known one in other case.
    """
    if not word:
        return [""]
    lower, inner = word.lower(), () if word.isalpha() else map(kind_of, word[1:-1])
    recased = lower != word and lower in known and word in recasings(lower)
    own = shape(kind_of(word[0]), inner, kind_of(word[-1])) + RECASED * recased
    suffixes = range(1, min(LONGEST_SUFFIX, len(lower) - 1) + 1) if lower[-1:].isalpha() else ()
    return ["", own, *[f"{own} {lower[-size:]}" for size in suffixes]]


def widening(name: str) -> list[str]:
    """The classes below the widest that hold a class, from its shape down to itself."""
    shape, _, suffix = name.partition(" ")
    return [shape, *(f"{shape} {suffix[-size:]}" for size in range(1, len(suffix) + 1))] * bool(
        name
    )
