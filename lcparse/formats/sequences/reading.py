"""Sequences for the chunker: lines of tokens or characters, CoNLL columns, or FASTA."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple
from unicodedata import is_normalized

from lcparse.errors import InputError
from lcparse.formats.corpus import Corpus, Sentence, split_count
from lcparse.formats.prose import hints
from lcparse.formats.prose.tokenizer import WordWeight, no_vocabulary
from lcparse.formats.sequences import conll, fasta
from lcparse.formats.text import Text
from lcparse.formats.trees import escape
from lcparse.grammar.rules import canonical
from lcparse.messages import report

SYMBOLS = ("tokens", "characters", "residues")


class SequenceFormat(NamedTuple):
    """How the sequences of a file are written."""

    symbols: str = "tokens"  # what a line is split into: one of `SYMBOLS`
    column: int | None = None  # to take from a file of CoNLL columns, from 1
    forced: bool = False  # whether `column` was given for this file, and not saved in a model


def split_symbols(text: str, symbols: str) -> tuple[str, ...]:
    """Split text into tokens, characters or residues. White space is never a symbol."""
    if symbols == "residues":
        return fasta.residues(text)
    if symbols == "tokens":
        return tuple(text.split())
    if is_normalized("NFC", text):
        return tuple("".join(text.split()))
    return tuple(chain.from_iterable(map(_characters, text.split())))


def _characters(word: str) -> Iterator[str]:
    """The code points of the composed (NFC) word, each as it was written if it can be."""
    import regex  # type: ignore[import-untyped]

    for cluster in regex.findall(r"\X", word):
        characters = canonical(cluster)
        yield from [cluster] if len(characters) == 1 else characters


def column_of(text: Text, reading: SequenceFormat) -> int | None:
    """The column to read, if the text has columns."""
    (_, column, forced), content = reading, text.content
    if column is None:
        if conll.is_conll_u(content):
            cause = "this is CoNLL-U; give --column 2 for the words, or --column 4 for the tags"
            raise InputError(cause, text.source)
        if conll.has_chunk_tags(content):
            cause = "this file has CoNLL columns; name one, as with --column 1 for the first"
            raise InputError(cause, text.source)
        require_readable_tags(text)
        return None
    if column < 1:
        raise InputError("a column is a number from 1 up")
    known = forced or conll.is_conll_u(content) or conll.has_chunk_tags(content)
    if known or conll.has_columns(content, column):
        return column
    require_readable_tags(text)
    return None


def require_readable_tags(text: Text) -> None:
    """Refuse a table of chunk tags that would otherwise be read as lines of text."""
    lines = filter(str.strip, text.content.split("\n", 2 * hints.MAX_LINES)[: 2 * hints.MAX_LINES])
    if cause := conll.misplaced_tags(list(lines)):
        raise InputError(cause, text.source)


def split_cells(sentence: Sentence, symbols: str) -> Sentence:
    """A sentence from a column, with each cell split into `symbols`."""
    if symbols == "tokens":
        return sentence
    return with_parts(sentence, [split_symbols(cell, symbols) for cell in sentence.words])


def with_parts(sentence: Sentence, parts: Sequence[Sequence[str]]) -> Sentence:
    """A sentence in which each word is replaced by its parts, inside the same brackets."""
    at = list(accumulate(map(len, parts), initial=0))
    brackets = tuple((at[start], at[end]) for start, end in sentence.brackets)
    return sentence._replace(words=tuple(chain.from_iterable(parts)), brackets=brackets)


def _is_fasta(text: Text, reading: SequenceFormat) -> bool:
    """Whether the text is FASTA, and not columns whose first token happens to be `>`."""
    if not fasta.is_fasta(text.content) or (reading.column and conll.has_columns(text.content, 2)):
        return False
    if reading.forced:
        raise InputError("this is FASTA, which has no columns; leave out --column", text.source)
    return True


def lines_of(text: Text) -> list[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    return [(line, row) for line, row in enumerate(text.content.split("\n"), 1) if row.strip()]


def headers(text: Text, reading: SequenceFormat) -> dict[int | None, str]:
    """If the text is FASTA, each header by its line, which is also that of its sequence."""
    rows = lines_of(text) if _is_fasta(text, reading) else []
    return {line: row.strip() for line, row in rows if row.lstrip().startswith(">")}


def parse_sequences(
    text: Text, reading: SequenceFormat, counts: bool = False, weight: WordWeight = no_vocabulary
) -> tuple[Corpus, SequenceFormat]:
    """The sequences of a text, and how they were written. FASTA is known by its content.

    With `counts`, each line begins with how often it occurs. `weight` is the `word_weight` of the
    model that will read them, which keeps its own symbols from causing hints.
    """
    if counts:
        if reading.forced:
            raise InputError("--counts goes with a sequence on each line, and not with --column")
        counted = [(line, *split_count(row, text.source, line)) for line, row in lines_of(text)]
        sentences = [
            Sentence(split_symbols(row, reading.symbols), line, times=times)
            for line, times, row in counted
            if times
        ]
    elif _is_fasta(text, reading):
        sentences, reading = fasta.parse_fasta(text), SequenceFormat("residues")
    elif column := column_of(text, reading):
        sentences = [split_cells(one, reading.symbols) for one in conll.parse_conll(text, column)]
    else:
        rows = lines_of(text)
        beginning = [row for _, row in rows[: hints.MAX_LINES]]
        if hints.has_counts(beginning, weight if reading.symbols == "tokens" else no_vocabulary):
            report(hints.COUNTS, text.source, None)
        elif reading.column is None and conll.has_columns(text.content, 2):
            report("this looks like columns, but is read by lines; see --column", text.source, None)
        elif reading.symbols == "tokens" and (hint := hints.hint(beginning, weight)):
            report(hint, text.source, None)
        elif hints.is_table(beginning):
            report(hints.TABLE, text.source, None)
        sentences = [Sentence(split_symbols(row, reading.symbols), line) for line, row in rows]
    return Corpus(sentences, text.source), reading


def format_sequence(words: list[str], symbols: str) -> str:
    """Only tokens have spaces between them."""
    return (" " if symbols == "tokens" else "").join(words)


def format_chunks(chunks: list[list[str]], symbols: str) -> str:
    """Chunks of tokens go in brackets, and others between spaces."""
    if symbols == "tokens":
        return " ".join(f"({' '.join(map(escape, chunk))})" for chunk in chunks)
    return " ".join(map("".join, chunks))
