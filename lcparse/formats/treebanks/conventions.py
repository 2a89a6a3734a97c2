"""The conventions of public treebanks, and the options that say what a file cannot show.

In a well-formed tree each word stands alone under a preterminal, its tag. The tables here list
what else is recognised. Whatever is in none of them is refused, unless an option describes it.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

from lcparse.errors import InputError

Leaves = Literal[
    "word", "words", "spaced", "lemma", "hyphen-lemma", "tagged", "wrapped", "indexed"
]  # fmt: skip

NLTK_PREFIX = "nltk:"  # before the name of one of its corpora or grammars

TOP = "TOP"
# Labels that only wrap a sentence, compared in upper case. They are never scored as brackets.
ROOTS = frozenset({"", TOP, "ROOT", "VROOT", "S0", "S1"})

# Labels that are known to be phrases, so that words directly under them have no tags.
PHRASE = re.compile(r"S|SQ|SINV|SBARQ?|FRAG|UCP|(WH)?(N|V|P|A|D|I|C|T|Q|ADJ|ADV)P")

# Nodes that are removed with all that they hold.
EMPTY_LABEL = "-NONE-"  # and its subtypes, such as -NONE-ABAR-WH-
NOTES = frozenset({"METADATA", "LEMMA", "lemma", "exp_seg", "exp_abbrev", "-DFL-"})
ROOT_NOTES = frozenset({"ID", "CODE"})  # notes directly under the root, but tags elsewhere
CORPUS_SEARCH_NOTES = ROOT_NOTES | {"LB"}  # notes anywhere in a CorpusSearch tree

# Words that are empty elements under any label. Other starred words may be emphasis.
TRACE = re.compile(r"\*(0|\?|T|U|ICH|EXP|RNR|OP|PRO|pro)\*|\*([^*]+\*)?-\d+")
# A zero is empty under a clause or a wh-phrase, and in CorpusSearch under all but a numeral.
ZERO = re.compile(r"0(-\D.*)?")
ZERO_PARENT = re.compile(r"SBARQ?|WH\w+P")
NUMERAL = re.compile(r"NUM|CD")

# Blocks of comments between trees. `trees.scan` knows comment lines and markup.
COMMENT_BLOCK = re.compile(r"^[ \t]*/(~?)\*(?:(?!\n[ \t]*/~?\*).)*?\*\1/", re.M | re.S)

# TIGER's and Negra's tag for quotes, dashes and brackets is `$(`, often written with no backslash.
TAG_WITH_PARENTHESIS = re.compile(r"(?<=\(\$)\((?=[ \t]+(?:[^\s()]*[()]?)\))")
# A parenthesis that is a word and has no backslash, known by its punctuation tag.
BARE_PARENTHESIS = re.compile(
    r"(\((?:-?[LR]RB-?|PU|PUNCT?|PONCT|SYM|\$\\\(|\$\[)[ \t]+(?:\d+=)?)([()]\))"
)

# Likewise for a parenthesis that is a morpheme, as in Sejong's `(L (/SS)`.
BARE_TAGGED_PARENTHESIS = re.compile(r"(?<=[ \t+])[()](?=/[A-Z]+[\s+)])")

_FEATURES = re.compile(r"##.*##")
_INDICES = re.compile(r"(?<=\w)[-=]\d+(?=[-=;]|$)|;[*{].*")
_FUNCTION_TAGS = re.compile(r"(?<=[^-=])[-=].+")


@dataclass(frozen=True)
class Conventions:
    """What a treebank's leaves hold, and which labels to drop. A model keeps those of its trees."""

    leaves: Leaves = "word"
    drop: tuple[str, ...] = ()

    def updated(self, leaves: Leaves | None, drop: Collection[str] | None) -> Conventions:
        """These conventions, with each option that is given in place of its own."""
        if leaves not in (None, *get_args(Leaves)):
            raise InputError(f"leaves must be one of {', '.join(get_args(Leaves))}, not {leaves!r}")
        if drop is None:
            drop = self.drop
        labels = drop if isinstance(drop, str) else " ".join(drop)
        return Conventions(leaves or self.leaves, tuple(labels.split()))


def is_root(label: str) -> bool:
    """Whether a label only wraps a sentence. It may have an edge label, as in `VROOT:--`."""
    return (label.partition(":")[0] or label).upper() in ROOTS


@lru_cache(maxsize=4096)
def category(label: str, function_tags: bool = False) -> str:
    """A label without features and indices, and without its function tags unless they are kept."""
    label = unicodedata.normalize("NFC", label)
    label = _INDICES.sub("", _FEATURES.sub("", label)) or label
    return label if function_tags else _FUNCTION_TAGS.sub("", label)
