"""Corpora: one sentence on each line that is not blank."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from lcparse.errors import InputError
from lcparse.formats.text import excerpt, source_of, stream_lines
from lcparse.formats.trees import escape, split_brackets, unescape
from lcparse.messages import report

_TREE = re.compile(r"\s*(\(\s*)?\([A-Z][^\s()]*\s+\([^\s()]")


class Sentence(NamedTuple):
    """Words, with their tags or partial brackets (half-open spans) where the text gave them."""

    words: tuple[str, ...]
    line: int | None = None
    tags: tuple[str, ...] | None = None
    brackets: tuple[tuple[int, int], ...] = ()


class Corpus(NamedTuple):
    sentences: list[Sentence]
    source: str | None


class Stream(NamedTuple):
    """A corpus that may be read only once, and so need never be held whole."""

    sentences: Iterable[Sentence]
    source: str | None


def read_corpus(
    path: str | os.PathLike[str], encoding: str = "utf-8", form: str = "tokens"
) -> Corpus:
    """Read sentences written in one of the `FORMS`."""
    return Corpus(list(chain.from_iterable(stream_corpus(path, encoding, form))), source_of(path))


def stream_corpus(
    path: str | os.PathLike[str], encoding: str = "utf-8", form: str = "tokens"
) -> Iterator[list[Sentence]]:
    """The sentences of `read_corpus` in runs: those that have arrived, up to about a megabyte."""
    source = source_of(path)
    for first, lines in stream_lines(path, encoding):
        numbered = ((line, text) for line, text in enumerate(lines, first) if text.strip())
        if first == 1 and form == "tokens" and _TREE.match("\n".join(lines[:9])):
            report("expected plain sentences, but this looks like a treebank", source, None)
        if run := [parse_sentence(text, form, source, line) for line, text in numbered]:
            yield run


def parse_sentence(
    text: str, form: str = "tokens", source: str | None = None, line: int | None = None
) -> Sentence:
    if form not in FORMS:
        raise InputError(f"unknown form {form!r}; choose from {', '.join(FORMS)}")
    try:
        return FORMS[form](text, line)
    except InputError as error:
        raise InputError(error.cause, source, line) from None


def format_sentence(sentence: Sentence) -> str:
    """One line: tagged if the sentence has tags, in brackets if it has those, and else plain."""
    if sentence.tags:
        return " ".join(map("/".join, zip(sentence.words, sentence.tags, strict=True)))
    if not sentence.brackets:
        return " ".join(sentence.words)
    words = list(map(escape, sentence.words))
    for start, end in sentence.brackets:
        words[start] = "( " + words[start]
        words[end - 1] += " )"
    return " ".join(words)


def _tokens(text: str, line: int | None) -> Sentence:
    return Sentence(tuple(text.split()), line)


def _tagged(text: str, line: int | None) -> Sentence:
    words, tags = [], []
    for token in text.split():
        word, _, tag = token.rpartition("/")
        if not (word and tag):
            raise InputError(f"{excerpt(token)} is not a tagged word; write word/TAG, as in dog/NN")
        words.append(word)
        tags.append(tag)
    return Sentence(tuple(words), line, tuple(tags))


def _raw(text: str, line: int | None) -> Sentence:
    from nltk.tokenize import word_tokenize

    # Taking the line as one sentence spares the sentence splitter, whose data is a download.
    return Sentence(tuple(word_tokenize(text, preserve_line=True)), line)


def _brackets(text: str, line: int | None) -> Sentence:
    words: list[str] = []
    starts, spans = [], set()
    for token in split_brackets(text):
        if token == "(":
            starts.append(len(words))
        elif token != ")":
            words.append(unescape(token))
        elif not starts:
            raise InputError(r"a ')' closes nothing; remove it, or write \) if it is a word")
        elif (start := starts.pop()) == len(words):
            raise InputError(r"'( )' holds no word; remove it, or write \( \) if these are words")
        else:
            spans.add((start, len(words)))
    if starts:
        raise InputError(r"a '(' never closes; add a ')', or write \( if it is a word")
    return Sentence(tuple(words), line, brackets=tuple(sorted(spans)))


FORMS: dict[str, Callable[[str, int | None], Sentence]] = {
    "tokens": _tokens,
    "tagged": _tagged,
    "raw": _raw,
    "brackets": _brackets,
}
