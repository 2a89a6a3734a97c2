"""Tables with a row for each word, as TSV that R and pandas read as it is."""

from collections.abc import Mapping, Sequence
from typing import Any

_FORMULA = ("=", "+", "-", "@")


def _text(word: str) -> str:
    """Quoted if a reader would take it for more than text.

    A spreadsheet runs even a quoted formula, so that gets the apostrophe that marks text there.
    """
    if word.startswith(_FORMULA) and any(mark in word[1:] for mark in "(|!+*&") | (
        word[0] == "=" and len(word) > 1
    ):
        word = "'" + word
    return '"' + word.replace('"', '""') + '"' if any(mark in word for mark in "\"'#") else word


def _cell(value: Any) -> str:
    if value is None:
        return "NA"
    if isinstance(value, float):
        return f"{value:.10g}"
    return _text(value) if isinstance(value, str) else str(int(value))


def format_readings(
    sentence: int | None, columns: Mapping[str, Sequence[Any]], header: bool = False
) -> str:
    """The rows of one sentence, each after the sentence's number and its own position."""
    rows = enumerate(zip(*(map(_cell, column) for column in columns.values()), strict=True), 1)
    lines = ["\t".join(("sentence", "position", *columns))] * header
    return "\n".join(lines + ["\t".join((str(sentence), str(i), *row)) for i, row in rows])


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Columns of text for people, the first flush left and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
        for first, *rest in rows
    )
