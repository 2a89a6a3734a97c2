"""Hints for a file that is read as tokenised sentences, but is clearly something else."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence

from lcparse.formats.prose.tokenizer import WordWeight, no_vocabulary
from lcparse.formats.text import excerpt

MAX_LINES = 50  # only the beginning of a file is looked at

TABLE = (
    "this looks like a table, but each whole line is read as a sentence; "
    "save the column of sentences as a file of its own, since there is no --table option yet"
)
COUNTS = (
    "each line begins with a number, which is read as part of the text; "
    "if it is a count, give --counts when you train or measure perplexity"
)

_TREE = re.compile(r"\s*(\(\s*)?\([A-Z][^\s()]*\s+\([^\s()]")
_COLUMN_NAME = re.compile(r"(?:[^\W\d](?:[\w .()/-]*[\w)])?)?")
_TAGGED = re.compile(r".+/[^a-z/]+")
CONLL_U_FIRST_ROW = re.compile(r"(?:1(?:-\d+)?|0\.1)(?:\t[^\t]+){9}")
# Punctuation on a word, or a full stop on the last word of a line.
_ATTACHED = re.compile(
    r"""(?<!\S)(?:\S*[^\W\d_]{2}(?:[,;?!]["'”’)]*|\.["'”’)]*(?=\s*$)|\.["”)])|["“¿¡«][^\W\d_]\S*)(?!\S)"""
)


def hint(lines: Sequence[str], weight: WordWeight = no_vocabulary) -> str | None:
    """The hint for a file that begins with these non-blank lines, or None if it looks right."""
    if _TREE.match("\n".join(lines[:9])):
        return "expected plain sentences, but this looks like a treebank"
    if any(map(CONLL_U_FIRST_ROW.fullmatch, lines)):
        return "this looks like CoNLL-U, but each line is read as a sentence; put one on each line"
    if is_table(lines):
        return TABLE
    if has_counts(lines, weight):
        return COUNTS
    tokens = [token for line in lines for token in line.split()]
    if len(tokens) > 1 and all(_TAGGED.fullmatch(token) and not weight(token) for token in tokens):
        return "these words seem to have tags, which are read as part of them; give --form tagged"
    attached = [found[0] for found in map(_ATTACHED.search, lines) if found]
    attached = [token for token in attached if not weight(token)]
    if 2 * len(attached) >= len(lines) > 0:
        return (
            f"this text does not seem to be tokenized, so {excerpt(attached[0])} is read as one "
            "word; give --form raw if each line is a sentence, or --form text for running text"
        )
    return None


def is_table(lines: Sequence[str]) -> bool:
    """Whether there are rows with equally many cells, under column names or between tabs."""
    if _is_headless_table([line.strip().split("\t") for line in lines]):
        return True
    for delimiter in ",;\t":
        try:
            header, *rows = list(csv.reader(lines, delimiter=delimiter)) or [[]]
        except csv.Error:  # a field past its limit
            return False
        cells = [cell.strip() for row in rows for cell in row]
        if (
            len(header) > 1
            and all(map(_COLUMN_NAME.fullmatch, header))
            and all(len(row) == len(header) for row in rows)
            # Tabs may also stand between the words of ordinary sentences.
            and any(delimiter != "\t" or " " in cell or cell.isdecimal() for cell in cells)
        ):
            return True
    return False


def _is_headless_table(rows: list[list[str]]) -> bool:
    """Tabs part cells, and not words, if spaces part the words. A count is not a cell."""
    if len(rows) < 2 or {len(row) for row in rows} != {len(rows[0])} or len(rows[0]) < 2:
        return False
    is_counted = len(rows[0]) == 2 and all(row[0].isdecimal() for row in rows)
    return not is_counted and any(" " in cell.strip() for row in rows for cell in row)


def has_counts(lines: Sequence[str], weight: WordWeight = no_vocabulary) -> bool:
    """Whether each of several lines is a number and then text, which is not made of numbers."""
    rows = [line.split() for line in lines]
    if len(rows) < 2 or not all(len(row) > 1 and row[0].isdecimal() for row in rows):
        return False
    numbers = [token for row in rows for token in row[1:] if token.isdecimal()]
    is_text = 3 * len(numbers) < sum(len(row) - 1 for row in rows)
    return is_text and not all(weight(row[0]) for row in rows)
