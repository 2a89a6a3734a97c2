"""Tables with a row for each word, as TSV that R and pandas read as it is."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import count, repeat
from typing import Any

# What a spreadsheet would run, even in quotes. Words like -LRB-, -- and +3 are left as they are.
_FORMULA = re.compile(r"=.|[-+@].*[(|!+*&]")
_SPECIAL = re.compile(r"""["'#\s]""")  # special to R or pandas, unless the cell is quoted
_FORMATS = {"word": "%s", "unknown": "%d"}
_NUMBER = "%.10g"


@lru_cache(maxsize=1 << 16)
def _word_cell(word: str) -> str:
    """A word as a cell. One that looks like a formula gets the apostrophe that marks plain text."""
    word = "'" + word if _FORMULA.match(word) else word
    return '"' + word.replace('"', '""') + '"' if _SPECIAL.search(word) else word


def format_header(names: Iterable[str]) -> str:
    return "\t".join(("sentence", "position", *names))


def format_readings(sentence: int | None, columns: Mapping[str, Sequence[Any]]) -> str:
    """The rows of one sentence, each after the sentence's number and its own position."""
    formats, cells = ["%s", "%d"], []
    for name, column in columns.items():
        form = _FORMATS.get(name, _NUMBER)
        if name == "word":
            column = list(map(_word_cell, column))
        elif column[-1] is None:
            form, column = "%s", ["NA" if x is None else form % x for x in column]
        formats.append(form)
        cells.append(column)
    return "\n".join(map("\t".join(formats).__mod__, zip(repeat(sentence), count(1), *cells)))


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Columns of text for people, the first flush left and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
        for first, *rest in rows
    )
