"""Gold segmentations: as `segment` prints them, as tags in columns, or as Morfessor's."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from itertools import accumulate, chain, groupby, pairwise

from lcparse.errors import InputError
from lcparse.formats.corpus import Corpus, Sentence, parse_sentence
from lcparse.formats.prose import hints
from lcparse.formats.sequences import conll
from lcparse.formats.sequences.reading import (
    SequenceFormat,
    column_of,
    headers,
    lines_of,
    require_readable_tags,
    split_cells,
    split_symbols,
)
from lcparse.formats.text import Text, excerpt, read_text
from lcparse.grammar.rules import canonical

_TOKEN_GOLD = (
    "write chunks of tokens as (the dog) (barks), "
    "or give CoNLL columns with the tags B-X, I-X and O in the last"
)
_LABELLED = re.compile(r"(.+?):\S+")  # Morpho Challenge's morph:label

Segmentation = Sequence[Sequence[str]] | None  # a sequence's chunks, or None if it has no analysis


def read_gold(
    path: str | os.PathLike[str], reading: SequenceFormat, encoding: str = "utf-8"
) -> Corpus:
    """Sequences with their chunks as `brackets`.

    A line with several right answers gives a sentence for each, all with that `line`.
    """
    text = read_text(path, encoding)
    rows, named = lines_of(text), headers(text, reading)
    if named:  # FASTA holds chunks only as `segment` prints it, with one line under each header
        rows = rows[1::2] if [line for line, _ in rows[::2]] == list(named) else []
    beginning = [row for _, row in rows[: hints.MAX_LINES]]
    if not named and (column := _gold_column(text, reading, beginning)):
        tagged = conll.parse_conll(text, column, chunks=True)
        sentences = [split_cells(sentence, reading.symbols) for sentence in tagged]
    elif reading.symbols == "tokens":
        sentences = [_bracketed(row, text.source, line) for line, row in rows]
    elif hints.has_counts(beginning):
        raise InputError("each line begins with a count, but gold has none; remove it", text.source)
    else:
        analyses = _annotations(rows, text.source) or [(line, row.split()) for line, row in rows]
        sentences = [_joined(chunks, reading.symbols, line) for line, chunks in analyses]
    # A line of characters with no space in it is one chunk, but a file of them is no gold.
    min_chunks = 1 if reading.symbols == "tokens" else 2
    if not any(len(sentence.brackets) >= min_chunks for sentence in sentences):
        remedy = _TOKEN_GOLD if reading.symbols == "tokens" else "put spaces between the chunks"
        raise InputError(f"there are no gold chunks; {remedy}", text.source)
    return Corpus(sentences, text.source)


def closest_gold(
    gold: Sequence[Sentence], proposed: Sequence[Segmentation]
) -> tuple[list[Sentence], list[Segmentation]]:
    """For each line with several right answers, keep the one nearest to the `proposed` chunks."""

    def differences(pair: tuple[Sentence, Segmentation]) -> int:
        spans = pairwise(accumulate(map(len, pair[1] or ()), initial=0))
        return len(set(pair[0].brackets).symmetric_difference(spans))

    lines = groupby(zip(gold, proposed, strict=True), lambda pair: pair[0].line)
    chosen = [min(pairs, key=differences) for _, pairs in lines]
    return [sentence for sentence, _ in chosen], [chunks for _, chunks in chosen]


def _gold_column(text: Text, reading: SequenceFormat, beginning: list[str]) -> int | None:
    """The column of symbols, if the file has columns. Two columns need no `--column`."""
    require_readable_tags(text)
    is_tagged = conll.has_chunk_tags(text.content) or conll.mostly_tagged(beginning)
    if is_tagged and not reading.forced and conll.width(text.content) == 2:
        return reading.column or 1
    column = column_of(text, reading)
    if is_tagged and column is None:
        cause = "most lines end in a chunk tag, but not all; remove any title, or give --column"
        raise InputError(cause, text.source)
    return column


def _bracketed(row: str, source: str, line: int) -> Sentence:
    try:
        sentence = parse_sentence(row, "brackets", source, line)
    except InputError as error:
        cause = f"{error.cause}. This model reads tokens, not characters: {_TOKEN_GOLD}"
        raise InputError(cause, source, line) from None
    if any(second[0] < first[1] for first, second in pairwise(sentence.brackets)):
        raise InputError("chunks cannot nest; remove a bracket", source, line)
    return sentence


def _joined(written: list[str], symbols: str, line: int) -> Sentence:
    chunks = [chunk for word in written if (chunk := split_symbols(word, symbols))]
    spans = tuple(pairwise(accumulate(map(len, chunks), initial=0)))
    return Sentence(tuple(chain.from_iterable(chunks)), line, brackets=spans)


def _annotations(rows: list[tuple[int, str]], source: str) -> list[tuple[int, list[str]]]:
    """The analyses of Morfessor's gold file, or none if most lines are not written its way.

    A line has a word and then its analyses, with commas between: `jumping jump ing, jum ping`.
    """
    parsed = [(line, row, _analyses(row)) for line, row in rows if not row.startswith("#")]
    valid = [analyses for *_, analyses in parsed if analyses]
    if 2 * len(valid) < len(parsed) or all(len(analyses[0]) == 1 for analyses in valid):
        return []
    for line, row, analyses in parsed:
        if not analyses:
            cause = f"the morphs of {excerpt(row)} do not spell its first word, as on other lines"
            raise InputError(f"{cause}; write it like 'walked walk ed'", source, line)
    return [(line, morphs) for line, _, analyses in parsed for morphs in analyses]


def _analyses(row: str) -> list[list[str]]:
    """The morphs of each analysis, or none unless they all spell the line's first word."""
    word, *rest = row.split()
    analyses = []
    for analysis in " ".join(rest).split(","):
        written = analysis.split()
        # In Morpho Challenge's files, ~ is a morph with no letters.
        labelled = filter(None, map(_LABELLED.fullmatch, written))
        bare = [match[1] for match in labelled if match[1] != "~"]
        fitting = [one for one in (written, bare) if canonical("".join(one)) == canonical(word)]
        if not fitting:
            return []
        analyses.append(fitting[0])
    return analyses
