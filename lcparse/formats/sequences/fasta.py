"""FASTA, as it comes: wrapped, in either case, aligned, numbered, or with stops."""

import re

from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence
from lcparse.formats.text import Text, excerpt
from lcparse.messages import report

_START = re.compile(r"\s*+(?:;.*+\s*+)*+>")
_FILLER = re.compile(r"[-.~\s\d]")  # gaps, and the spaces and numbers of a GenBank listing
_FOREIGN = re.compile(r"[^-.~\s\dA-Za-z*?]")


def is_fasta(content: str) -> bool:
    """Whether the first line, comments aside, is a header."""
    return _START.match(content) is not None


def residues(text: str) -> tuple[str, ...]:
    """Upper-case letters, without gaps or a last stop. `X` and an inner `*` are symbols."""
    return tuple(_FILLER.sub("", text).upper().rstrip("*"))


def parse_fasta(text: Text) -> list[Sentence]:
    """Each record, at the line of its header. One with no residues is reported and left out."""
    records: list[tuple[int, list[str]]] = []
    for line, row in enumerate(map(str.strip, text.content.split("\n")), 1):
        if row.startswith(">"):
            records.append((line, []))
        elif row and not row.startswith(";"):
            if foreign := _FOREIGN.search(row):
                raise InputError(
                    f"{excerpt(foreign[0])} is no residue. A file that starts with > is read as "
                    "FASTA; if this is other text, start it with another line",
                    text.source,
                    line,
                )
            records[-1][1].append(row)
    sentences = [Sentence(residues("".join(rows)), line) for line, rows in records]
    for sentence in sentences:
        if not sentence.words:
            report("this record has no residues, and is left out", text.source, sentence.line)
    return [sentence for sentence in sentences if sentence.words]
