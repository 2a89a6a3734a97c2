"""Classes of words by their spelling, in any script, for words that a treebank lacks."""

import unicodedata
from collections.abc import Container
from functools import cache

LONGEST_SUFFIX = 4


@cache
def _kind(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Lo":  # a letter without case: its script says most about it
        return unicodedata.name(character, "?").split()[0].title()
    return {"Lu": "A", "Lt": "A", "Pd": "-"}.get(category) or {"L": "a", "M": "a", "N": "0"}.get(
        category[0], "."
    )


def classes(word: str, known: Container[str]) -> list[str]:
    """The classes of a word from the widest, which is "", to the narrowest.

    After its shape come ever longer suffixes. A shape gives the kinds of the first and the last
    character, any digit or hyphen between, and whether the word is a known one in other case.
    """
    kinds = [_kind(character) for character in word] or [""]
    lower = word.lower()
    inner = "".join(sorted({"0", "-"}.intersection(kinds[1:-1])))
    shape = kinds[0] + inner + kinds[-1] + "=" * (lower != word and lower in known)
    suffixes = range(1, min(LONGEST_SUFFIX, len(lower) - 1) + 1) if lower[-1:].isalpha() else ()
    return ["", shape, *(f"{shape} {lower[-size:]}" for size in suffixes)]


def widening(name: str) -> list[str]:
    """The classes below the widest that hold a class, from its shape down to itself."""
    shape, _, suffix = name.partition(" ")
    return [shape, *(f"{shape} {suffix[-size:]}" for size in range(1, len(suffix) + 1))] * bool(
        name
    )
