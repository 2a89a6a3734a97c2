"""Rows of fields between tabs, semicolons, commas or spaces, through the csv module."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_QUOTED = re.compile(r'"[^"]*"')


class Row(NamedTuple):
    line: int
    fields: list[str]
    fault: str | None = None  # why the row could not be split into fields


def delimiter_of(text: str) -> str:
    """The first of tab, semicolon and comma that stands outside quotes, or else a space."""
    unquoted = _QUOTED.sub("", text)
    return next((mark for mark in "\t;," if mark in unquoted), " ")


def split_rows(lines: Sequence[tuple[int, str]], delimiter: str) -> Iterator[Row]:
    """Split numbered lines into rows, leaving out those whose fields are all empty.

    A quoted field may run over several lines. After bad quotes, reading goes on at the next line.
    """
    texts = [text.replace("\t", " ") if delimiter == " " else text for _, text in lines]
    start = 0
    while start < len(lines):
        first = start
        rest = (texts[index].strip(" ") + "\n" for index in range(first, len(texts)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for fields in reader:
                if any(fields := [field.strip() for field in fields]):
                    yield Row(lines[start][0], fields)
                start = first + reader.line_num
        except csv.Error as error:
            yield Row(lines[start][0], [], f"check the quotes in this row ({error})")
            start += 1
