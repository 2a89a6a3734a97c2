"""CoNLL columns: a token on each line, and a blank line after each sentence."""

import re
from collections.abc import Iterator

from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence
from lcparse.formats.text import Text, excerpt

_CHUNK_TAG = re.compile(r"O|([BIESLU])(?:-(.+))?")
# In CoNLL-2000 "# # B-NP" is a pound sign, so a comment is one of CoNLL-U's "# key = value".
_SKIPPED = re.compile(r"-DOCSTART-|# ?\S[^\t]* = |# new(doc|par)\b|\d+[-.]\d+\t(.*\t){8}")

Row = tuple[int, list[str]]


def _blocks(content: str) -> Iterator[list[Row]]:
    block: list[Row] = []
    for line, text in enumerate([*map(str.strip, content.split("\n")), ""], 1):
        if text and not _SKIPPED.match(text):
            # CoNLL-U's ten columns may hold spaces.
            block.append((line, text.split("\t") if text.count("\t") == 9 else text.split()))
        elif block and not text:
            yield block
            block = []


def has_chunk_tags(content: str) -> bool:
    """Whether the first sentence has rows that end in tags like `B-NP`, `I-NP` and `O`."""
    rows = [row for _, row in next(_blocks(content[:100_000]), [])]
    tagged = all(len(row) > 1 and _CHUNK_TAG.fullmatch(row[-1]) for row in rows)
    return tagged and any("-" in row[-1] for row in rows)


def has_columns(content: str, least: int) -> bool:
    """Whether there are several sentences of rows, all as wide, with at least so many columns."""
    blocks = list(_blocks(content))
    widths = {len(row) for block in blocks for _, row in block}
    return len(blocks) > 1 and len(widths) == 1 and widths.pop() >= least


def parse_conll(text: Text, column: int, chunks: bool = False) -> list[Sentence]:
    """The symbols of a `column`, from 1. With `chunks`, the last column gives the `brackets`."""
    sentences = []
    for block in _blocks(text.content):
        first, width = block[0][0], len(block[0][1])
        for line, row in block:
            if len(row) < column + chunks:
                wanted = f"column {column}" + " and a chunk tag after it" * chunks
                raise InputError(f"this row has no {wanted}; check --column", text.source, line)
            if len(row) != width:
                cause = f"this row has {len(row)} columns, and line {first} has {width}"
                raise InputError(
                    f"{cause}; --column is for a token on each line", text.source, line
                )
        words = tuple(row[column - 1] for _, row in block)
        brackets = _chunks(block, text.source) if chunks else ()
        sentences.append(Sentence(words, first, brackets=brackets))
    return sentences


def _chunks(block: list[Row], source: str) -> tuple[tuple[int, int], ...]:
    spans: list[tuple[int, int]] = []
    inside = None  # the type of the chunk that is open
    for i, (line, row) in enumerate(block):
        if not (tag := _CHUNK_TAG.fullmatch(row[-1])):
            cause = f"{excerpt(row[-1])} is no chunk tag; the last column holds B-X, I-X or O"
            raise InputError(cause, source, line)
        place, kind = tag[1], tag[2] or ""
        if place in ("I", "E", "L") and inside == kind:
            spans[-1] = spans[-1][0], i + 1
        elif place:
            spans.append((i, i + 1))
        inside = kind if place in ("B", "I") else None
    return tuple(spans)
