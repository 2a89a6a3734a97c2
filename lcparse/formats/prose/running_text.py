"""Finding the sentences of running text, whose lines may be wrapped anywhere."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lcparse.formats.prose.tokenizer import DOUBLE_QUOTES, SINGLE_QUOTES
from lcparse.messages import report

MAX_PENDING = 20_000  # characters that are held back while a sentence or parenthesis is open

_QUOTES = DOUBLE_QUOTES + SINGLE_QUOTES + "`«»‹›"
# sentencex never splits inside a quotation, however long, but treebanks do. So we mask what it
# sees: quotation marks and line ends become spaces, and an apostrophe within a word a letter.
_BLANKED = str.maketrans(dict.fromkeys(_QUOTES + "\n", " "))
_APOSTROPHE = re.compile(rf"(?<=\w)[{SINGLE_QUOTES}](?=\w)")
# Nor does it split between parentheses, so those of emoticons such as :( are masked too.
_EMOTICON = re.compile(r"(?<!\S)[:;]-?[()]+(?!\w)")
_CLOSING = re.compile(rf"(?:[{_QUOTES})\]]+(?!\w)|[»›]|\s+»(?!\w))*")
_NEXT_WORD = re.compile(rf"\s*[\s{_QUOTES}]?(.?)")
_NON_SPACE = re.compile(r"\S")


class Passage(NamedTuple):
    """A sentence as it was written, with the offset and the line of its first character."""

    text: str
    start: int
    line: int


def sentence_spans(paragraph: str) -> list[tuple[int, int]]:
    """Where each sentence of a paragraph starts and ends, without the space around it."""
    from sentencex import get_sentence_boundaries  # type: ignore[import-untyped]

    masked = _APOSTROPHE.sub("x", _without_emoticons(paragraph)).translate(_BLANKED)
    ends = []
    for found in get_sentence_boundaries("en", masked)[:-1]:
        stop = found["start_index"] + len(found["text"].rstrip())
        closing = _CLOSING.match(paragraph, stop)
        end = closing.end() if closing else stop
        following = _NEXT_WORD.match(paragraph, end)
        # A sentence goes on after a quotation, as in: "Why?" she asked.
        if not (end > stop and following and (following[1].islower() or following[1] in ",;:")):
            ends.append(end)
    spans, start = [], 0
    for end in [*ends, len(paragraph.rstrip())]:
        if first := _NON_SPACE.search(paragraph, start, end):
            spans.append((first.start(), start := end))
    return spans


def _without_emoticons(text: str) -> str:
    return _EMOTICON.sub(lambda emoticon: "x" * len(emoticon[0]), text)


class SentenceSplitter:
    """Takes lines one by one, and gives each sentence once the next one has begun.

    A blank line ends a paragraph, and so a sentence. Offsets count a line end as one character.
    """

    def __init__(self, source: str | None = None) -> None:
        self._source = source
        self._pending, self._start, self._line = "", 0, 1

    def feed(self, line: str) -> list[Passage]:
        """The sentences that this line, given without its end, completes."""
        self._pending += line + "\n"
        if not line.strip():
            return self.finish()
        is_long = len(self._pending) > MAX_PENDING
        masked = _without_emoticons(self._pending)
        if not is_long and masked.rfind("(") > masked.rfind(")"):
            return []
        *spans, (rest, _) = sentence_spans(self._pending)
        if len(self._pending) - rest > MAX_PENDING:
            cause = f"no sentence ends within {MAX_PENDING:,} characters, so one is cut off here"
            line_number = self._line + self._pending.count("\n") - 1
            advice = "if each line is a sentence, use --form raw"
            report(f"{cause}; {advice}", self._source, line_number)
            return self.finish()
        return list(self._take(spans, rest))

    def finish(self) -> list[Passage]:
        """The sentences that are left at the end of a paragraph or of the text."""
        return list(self._take(sentence_spans(self._pending), len(self._pending)))

    def _take(self, spans: list[tuple[int, int]], rest: int) -> Iterator[Passage]:
        """Remove these sentences from the pending text, which then starts at `rest`."""
        text, counted = self._pending, 0
        for start, end in spans:
            self._line += text.count("\n", counted, start)
            counted = start
            yield Passage(text[start:end], self._start + start, self._line)
        self._line += text.count("\n", counted, rest)
        self._pending, self._start = text[rest:], self._start + rest


def split_sentences(text: str) -> list[Passage]:
    """The sentences of a whole text, such as a cell of a table. Offsets are into `text`."""
    splitter = SentenceSplitter()
    return [one for line in text.split("\n") for one in splitter.feed(line)] + splitter.finish()
