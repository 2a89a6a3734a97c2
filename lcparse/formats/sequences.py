"""Sequences for the chunker: lines of tokens or characters, CoNLL columns, or FASTA."""

from __future__ import annotations

import os
from itertools import accumulate, pairwise
from typing import NamedTuple

from lcparse.errors import InputError
from lcparse.formats import conll, fasta
from lcparse.formats.corpus import Corpus, Sentence, parse_sentence
from lcparse.formats.text import Text, read_text
from lcparse.formats.trees import escape
from lcparse.messages import report

SYMBOLS = ("tokens", "characters", "residues")
_TOKEN_GOLD = (
    "write chunks of tokens as (the dog) (barks), "
    "or give CoNLL columns with the tags B-X, I-X and O in the last"
)


class Reading(NamedTuple):
    """How sequences are written."""

    symbols: str = "tokens"  # what a line is split into: one of `SYMBOLS`
    column: int | None = None  # to take from a file of CoNLL columns, from 1
    forced: bool = False  # whether the file is known to have columns


def split_symbols(text: str, symbols: str) -> tuple[str, ...]:
    """White space is never a symbol."""
    if symbols == "residues":
        return fasta.residues(text)
    return tuple(text.split() if symbols == "tokens" else "".join(text.split()))


def _column(text: Text, reading: Reading) -> int | None:
    """The column to read, if the text has columns."""
    (symbols, column, forced), content = reading, text.content
    if column is None:
        if conll.has_chunk_tags(content):
            cause = (
                "this file has CoNLL columns; read one as tokens, as with --column 2 for the tags"
            )
            raise InputError(cause, text.source)
        if conll.has_columns(content, 2):
            report("this looks like columns, but is read by lines; see --column", text.source, None)
        return None
    if column < 1 or symbols != "tokens":
        raise InputError("a column is a number from 1 up, and holds tokens, not characters")
    found = forced or conll.has_chunk_tags(content) or conll.has_columns(content, column)
    return column if found else None


def _is_fasta(text: Text, reading: Reading) -> bool:
    """Rows may start with `>` too."""
    if not fasta.is_fasta(text.content) or (reading.column and conll.has_columns(text.content, 2)):
        return False
    if reading.forced:
        raise InputError("this is FASTA, which has no columns; leave out --column", text.source)
    return True


def _lines(text: Text) -> list[tuple[int, str]]:
    return [(line, row) for line, row in enumerate(text.content.split("\n"), 1) if row.strip()]


def read_sequences(
    path: str | os.PathLike[str], reading: Reading, encoding: str = "utf-8"
) -> tuple[Corpus, Reading]:
    """`parse_sequences` for a file."""
    return parse_sequences(read_text(path, encoding), reading)


def headers(text: Text, reading: Reading) -> dict[int | None, str]:
    """If the text is FASTA, each header by its line, which is also that of its sequence."""
    rows = _lines(text) if _is_fasta(text, reading) else []
    return {line: row.strip() for line, row in rows if row.lstrip().startswith(">")}


def parse_sequences(text: Text, reading: Reading) -> tuple[Corpus, Reading]:
    """The sequences of a text, and how they were written. FASTA is known by its content."""
    if _is_fasta(text, reading):
        sentences, reading = fasta.parse_fasta(text), Reading("residues")
    elif column := _column(text, reading):
        sentences = conll.parse_conll(text, column)
    else:
        sentences = [Sentence(split_symbols(row, reading.symbols), n) for n, row in _lines(text)]
    return Corpus(sentences, text.source), reading


def _bracketed(row: str, source: str, line: int) -> Sentence:
    try:
        return parse_sentence(row, "brackets", source, line)
    except InputError as error:
        cause = f"{error.cause}. This model reads tokens, not characters: {_TOKEN_GOLD}"
        raise InputError(cause, source, line) from None


def read_gold(path: str | os.PathLike[str], reading: Reading, encoding: str = "utf-8") -> Corpus:
    """Sequences with their chunks as `brackets`: from CoNLL tags, or as `format_chunks` writes."""
    text = read_text(path, encoding)
    rows, named = _lines(text), headers(text, reading)
    if named:  # FASTA holds chunks only as `segment` prints it, with one line under each header
        rows = rows[1::2] if [line for line, _ in rows[::2]] == list(named) else []
    if not named and (column := _column(text, reading)):
        sentences = conll.parse_conll(text, column, chunks=True)
    elif reading.symbols == "tokens":
        sentences = [_bracketed(row, text.source, line) for line, row in rows]
        for sentence in sentences:
            if any(second[0] < first[1] for first, second in pairwise(sentence.brackets)):
                raise InputError("chunks cannot nest; remove a bracket", text.source, sentence.line)
    else:
        sentences = []
        for line, row in rows:
            chunks = [own for word in row.split() if (own := split_symbols(word, reading.symbols))]
            spans = tuple(pairwise(accumulate(map(len, chunks), initial=0)))
            words = tuple(symbol for chunk in chunks for symbol in chunk)
            sentences.append(Sentence(words, line, brackets=spans))
    # A line of characters with no space in it is one chunk, but a file of them is no gold.
    least = 1 if reading.symbols == "tokens" else 2
    if not any(len(sentence.brackets) >= least for sentence in sentences):
        remedy = _TOKEN_GOLD if reading.symbols == "tokens" else "put spaces between the chunks"
        raise InputError(f"there are no gold chunks; {remedy}", text.source)
    return Corpus(sentences, text.source)


def format_sequence(words: list[str], symbols: str) -> str:
    """Only tokens have spaces between them."""
    return (" " if symbols == "tokens" else "").join(words)


def format_chunks(chunks: list[list[str]], symbols: str) -> str:
    """Chunks of tokens go in brackets, and others between spaces."""
    if symbols == "tokens":
        return " ".join(f"({' '.join(map(escape, chunk))})" for chunk in chunks)
    return " ".join(map("".join, chunks))
