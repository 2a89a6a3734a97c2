"""Corpora: a sentence on each line that is not blank, or running text."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from lcparse.errors import InputError
from lcparse.formats.prose import hints
from lcparse.formats.prose.running_text import Passage, SentenceSplitter, split_sentences
from lcparse.formats.prose.tokenizer import WordWeight, no_vocabulary, tokenize
from lcparse.formats.text import excerpt, source_of, stream_lines
from lcparse.formats.trees import escape, split_brackets, unescape
from lcparse.messages import report

Form: TypeAlias = Literal["tokens", "tagged", "raw", "text", "brackets"]

MAX_COUNT = 10**12

_COUNTED = re.compile(r"\s*0*([0-9]{1,13})(?:\.0*)?\s+(?=\S)")


class Sentence(NamedTuple):
    """Words, and whatever else the text gave. All spans are half-open."""

    words: tuple[str, ...]
    line: int | None = None  # where it starts
    tags: tuple[str, ...] | None = None
    brackets: tuple[tuple[int, int], ...] = ()  # partial ones, as spans of words
    times: int = 1  # how often it occurs, in a corpus with counts
    # The characters of each word: in its line for the form raw, and in the whole text for text.
    offsets: tuple[tuple[int, int], ...] | None = None
    ordinal: int | None = None  # in running text, where a line may hold several sentences

    @property
    def number(self) -> int | None:
        """What tells it from the other sentences of its file: its line, or its `ordinal`."""
        return self.ordinal or self.line

    def json_fields(self) -> dict[str, Any]:
        """Where it stands in its file, for a record of output."""
        tokens = {} if self.offsets is None else {"words": self.words, "offsets": self.offsets}
        return {"line": self.line, **tokens}


class Corpus(NamedTuple):
    sentences: list[Sentence]
    source: str | None

    @property
    def times(self) -> list[int]:
        """The count of each sentence."""
        return [sentence.times for sentence in self.sentences]


class Stream(NamedTuple):
    """A corpus that may be read only once, and so need never be held whole."""

    sentences: Iterable[Sentence]
    source: str | None


def read_corpus(
    path: str | os.PathLike[str],
    encoding: str = "utf-8",
    form: str = "tokens",
    counts: bool = False,
    weight: WordWeight = no_vocabulary,
) -> Corpus:
    """Read sentences written in one `Form`, each after its count if there are `counts`.

    `weight` is the `word_weight` of the model that they are for, whose spelling they take.
    """
    runs = stream_corpus(path, encoding, form, counts, weight)
    return Corpus(list(chain.from_iterable(runs)), source_of(path))


def stream_corpus(
    path: str | os.PathLike[str],
    encoding: str = "utf-8",
    form: str = "tokens",
    counts: bool = False,
    weight: WordWeight = no_vocabulary,
) -> Iterator[list[Sentence]]:
    """The sentences of `read_corpus` in runs: those that have arrived, up to about a megabyte."""
    require_form(form, counts)
    source = source_of(path)
    runs = _hinted(stream_lines(path, encoding), source, form, counts, weight)
    if form == "text":
        yield from filter(None, _running_text(runs, source, weight))
        return
    for first, lines in runs:
        if run := _parse_lines(lines, first, source, form, counts, weight):
            yield run


def _parse_lines(
    lines: list[str], first: int, source: str, form: str, counts: bool, weight: WordWeight
) -> list[Sentence]:
    numbered = ((line, text) for line, text in enumerate(lines, first) if text.strip())
    run = [parse_sentence(text, form, source, line, counts, weight) for line, text in numbered]
    return [sentence for sentence in run if sentence.times] if counts else run


def _hinted(
    runs: Iterable[tuple[int, list[str]]], source: str, form: str, counts: bool, weight: WordWeight
) -> Iterator[tuple[int, list[str]]]:
    """The same runs of lines. If the first ones are plainly in another form, that is said once."""
    beginning, wants_hint = list[str](), form in ("tokens", "raw", "text") and not counts
    for first, lines in runs:
        if wants_hint:
            beginning += islice(filter(str.strip, lines), hints.MAX_LINES - len(beginning))
            if form == "tokens":
                hint = hints.hint(beginning, weight)
            else:
                hint = hints.TABLE if hints.is_table(beginning) else None
            if hint:
                report(hint, source, None)
            wants_hint = not hint and len(beginning) < hints.MAX_LINES
        yield first, lines


class LineBlock(NamedTuple):
    """Some lines of a corpus, not yet parsed, so that they cost little to hand on."""

    text: str
    first: int  # the number of the first line
    source: str
    form: str
    counts: bool

    def parsed(self, weight: WordWeight) -> Corpus:
        lines = self.text.split("\n")
        sentences = _parse_lines(lines, self.first, self.source, self.form, self.counts, weight)
        return Corpus(sentences, self.source)


class CorpusFile(NamedTuple):
    """A file with a sentence on each line, and how it is written."""

    path: str | os.PathLike[str]
    encoding: str
    form: str
    counts: bool

    def blocks(self, size: int, weight: WordWeight) -> Iterator[LineBlock]:
        """The file in blocks of `size` lines, however its bytes arrive. There is at least one."""
        require_form(self.form, self.counts)
        source, lines_read = source_of(self.path), stream_lines(self.path, self.encoding)
        runs = _hinted(lines_read, source, self.form, self.counts, weight)
        lines, first = chain.from_iterable(run for _, run in runs), 1
        while (block := list(islice(lines, size))) or first == 1:
            text, block = "\n".join(block), []  # separate lines take several times the room
            yield LineBlock(text, first, source, self.form, self.counts)
            first += size


def _running_text(
    runs: Iterable[tuple[int, list[str]]], source: str, weight: WordWeight
) -> Iterator[list[Sentence]]:
    splitter, done = SentenceSplitter(source), 0
    for _, lines in chain(runs, [(0, [""])]):  # a blank line ends the last paragraph
        passages = [passage for line in lines for passage in splitter.feed(line)]
        yield _tokenized_all(passages, weight, done)
        done += len(passages)


def parse_text(text: str, weight: WordWeight = no_vocabulary) -> list[Sentence]:
    """Split running text into sentences of tokens.

    Parameters
    ----------
    text
        Any number of paragraphs, with blank lines between them.
    weight
        A model's `word_weight`, as for `tokenize`.

    Returns
    -------
    list of Sentence
        Word `i` of a sentence was written as `text[slice(*sentence.offsets[i])]`.
    """
    return _tokenized_all(split_sentences(text), weight, 0)


def _tokenized_all(passages: list[Passage], weight: WordWeight, done: int) -> list[Sentence]:
    return [
        _tokenized(text, line, weight, start)._replace(ordinal=ordinal)
        for ordinal, (text, start, line) in enumerate(passages, done + 1)
    ]


def _tokenized(text: str, line: int | None, weight: WordWeight, start: int = 0) -> Sentence:
    tokens = tokenize(text, weight)
    offsets = tuple([(start + left, start + right) for _, left, right in tokens])
    return Sentence(tuple([word for word, _, _ in tokens]), line, offsets=offsets)


def require_form(form: str, counts: bool = False) -> None:
    if form not in get_args(Form):
        raise InputError(f"unknown form {form!r}; choose from {', '.join(get_args(Form))}")
    if counts and form == "text":
        raise InputError("counts go with a sentence on each line; use the form raw, not text")


def split_count(text: str, source: str | None, line: int | None) -> tuple[int, str]:
    """The count that a line begins with, and the line with spaces in the count's place."""
    found = _COUNTED.match(text)
    if not found or int(found[1]) > MAX_COUNT:
        cause = (
            f"expected a count and then the text, like '12 the dog ran', but found {excerpt(text)}"
            f"; a count is a whole number up to {MAX_COUNT:,}, and comes first"
        )
        raise InputError(cause, source, line)
    return int(found[1]), " " * found.end() + text[found.end() :]


def parse_sentence(
    text: str,
    form: str = "tokens",
    source: str | None = None,
    line: int | None = None,
    counts: bool = False,
    weight: WordWeight = no_vocabulary,
) -> Sentence:
    """One sentence, as `read_corpus` reads it."""
    if counts:
        times, text = split_count(text, source, line)
        return parse_sentence(text, form, source, line, weight=weight)._replace(times=times)
    if form == "tokens":
        return Sentence(tuple(text.split()), line)
    require_form(form)
    try:
        if form == "text" and (found := len(split_sentences(text))) > 1:
            raise InputError(
                f"this text has {found:,} sentences, where one is wanted; "
                "give it in a list to a method that takes a corpus, or use the form raw"
            )
        if form in ("raw", "text"):
            return _tokenized(text, line, weight)
        return _tagged(text, line) if form == "tagged" else _brackets(text, line)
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


def _tagged(text: str, line: int | None) -> Sentence:
    words, tags = [], []
    for token in text.split():
        word, _, tag = token.rpartition("/")
        if not (word and tag):
            raise InputError(f"{excerpt(token)} is not a tagged word; write word/TAG, as in dog/NN")
        words.append(word)
        tags.append(tag)
    return Sentence(tuple(words), line, tuple(tags))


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
