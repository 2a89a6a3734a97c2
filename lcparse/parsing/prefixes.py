"""Reading from left to right: word-by-word measures, and states that can be fed and branched."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Floats, Indices, Ints, ints, log, offsets, ranges, sums
from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence
from lcparse.learn.threads import in_order
from lcparse.parsing import forward
from lcparse.parsing.charts import TOO_LARGE
from lcparse.parsing.dense import aligned, chart_size
from lcparse.parsing.forward import END, ENTROPY, LEXICAL, PROB, STACK, Forward, Future
from lcparse.parsing.inside import Chart, Words
from lcparse.parsing.lattice import Observation
from lcparse.parsing.model import ChartModel
from lcparse.parsing.vocabulary import Unreadable

END_OF_SENTENCE = "</s>"


class Reading(NamedTuple):
    """A sentence's measures: for each word, and then for the end. Surprisal is in bits.

    From the word at which the sentence becomes impossible, which `reason` names, they are None,
    but for the entropy before that word.
    """

    words: tuple[str, ...]
    surprisal: list[float | None]
    entropy: list[float | None]  # of the next word, just before this one
    depth: list[float | None]  # the expected size of the left-corner stack at this word
    unknown: list[bool]
    syntactic: list[float | None] | None  # these two sum to the surprisal; treebank models only
    lexical: list[float | None] | None
    reason: str | None

    def columns(self) -> dict[str, Sequence[Any]]:
        """A table with a row for each word and for the end, as `pandas.DataFrame` takes one."""
        measures = {name: getattr(self, name) for name in self._fields[1:-1]}
        present = {name: column for name, column in measures.items() if column is not None}
        return {"word": [*self.words, END_OF_SENTENCE], **present}


class _Room:
    """Charts for up to `size` words, of which `done` are read."""

    def __init__(self, reader: Reader, size: int) -> None:
        rows, tag = reader.rows, reader.future.tag
        if not reader.model.charts.fits(size):
            raise Unreadable(TOO_LARGE)
        self.size, self.done, self.scale = size, -1, np.empty(size)
        self.chart = Chart(*map(aligned, chart_size(rows, size)))
        wait, ahead = (
            aligned((size + 1) * 3 * width).reshape(size + 1, 3, width)
            for width in (len(rows.then), rows.goals)
        )
        self.forward = Forward(
            wait,
            ahead,
            np.zeros((size + 1, END + 1)),
            np.zeros((size + 1, len(tag))),
            aligned(3 * rows.row).reshape(3, -1),
            np.zeros((3, len(rows.goal_lane))),
            np.zeros((int(tag.max(initial=0)) + 1, 2)),
        )

    def take(self, other: _Room, done: int, cells: int) -> None:
        """Copy the first `done` words of another room, which fill `cells` doubles."""
        self.done, self.scale[:done] = done, other.scale[:done]
        self.chart.cells[:cells] = other.chart.cells[:cells]
        for mine, theirs in zip(self.forward[:4], other.forward[:4], strict=True):
            mine[: done + 1] = theirs[: done + 1]


def _groups(at: Ints, terminal: Ints, emission: Floats) -> tuple[Indices, Floats, Indices, Floats]:
    """Those of `Future`. They are sorted by size, so that the processor foresees their ends."""
    pairs, width = np.column_stack((terminal, emission)).tobytes(), 16
    first: dict[bytes, int] = {}
    spans = enumerate(pairwise((at * width).tolist()))
    leaders = ints([first.setdefault(pairs[start:end], t) for t, (start, end) in spans])
    types, sizes = ints(list(first.values())), np.diff(at)
    types = types[sizes[types].argsort(kind="stable")]
    entries, members = ranges(at[types], sizes[types]), np.bincount(leaders)[types]
    group_at, emitter = (x.astype(np.uint32) for x in (offsets(sizes[types]), terminal[entries]))
    return group_at, members.astype(np.float64), emitter, emission[entries]


def _stuck(word: str, done: int) -> str:
    return f"no sentence goes on with '{word}' at word {done + 1}"


def _bits(probs: Floats) -> Floats:
    return np.abs(log(np.minimum(probs, 1))) / math.log(2)


class Reader:
    def __init__(self, model: ChartModel) -> None:
        family, layout = model.family, model.charts.required_layout()
        self.model, self.rows, self.vocabulary = model, layout.rows, family.vocabulary
        rule_weights, goal, context, symbol, factor, ends = family.future(model.probs)
        self.weights = (
            model.summing if rule_weights is None else layout.weigh(rule_weights[layout.keys])
        )
        at, terminal, entry = self.vocabulary.arcs(np.arange(self.vocabulary.size))
        emission = model.emissions[entry]
        self._entries = np.arange(len(at) - 1).repeat(np.diff(at)), terminal, emission
        tags = family.lexicon.tags if family.lexicon else ("",) * len(family.grammar.words)
        self.future = Future(
            ints(goal),
            layout.origin[symbol] + context,
            factor,
            float(ends[0]),
            float(ends[1]),
            *_groups(at, terminal, emission),
            np.unique(np.array(tags, object), return_inverse=True)[1].astype(np.uint32),
        )
        self._first = _Room(self, 0)
        self.advance(self._first, [Observation(())])

    def room(self, size: int, other: _Room, done: int) -> _Room:
        """A new room, in which the first `done` words of another are read."""
        room = _Room(self, size)
        room.take(other, done, chart_size(self.rows, done)[0])
        return room

    def advance(self, room: _Room, observations: Sequence[Observation]) -> tuple[Ints, Floats]:
        """Read each on from the room's words: how many it gets to, and its positions' measures."""
        starts, _, at, terminal, entry = self.vocabulary.lattice(observations)
        arcs, expected = self.model.emissions[entry], room.forward.ahead.reshape(-1)
        words = Words(at, terminal, arcs, room.scale, np.zeros(0, np.bool_), expected)
        done = np.full(len(observations), room.done)
        found = np.zeros((starts[-1] + len(done), END + 1))
        model = self.rows, self.weights, self.future
        forward.advance(*model, words, starts, room.chart, room.forward, done, found)
        room.done = int(done[-1])
        return done, found

    def types(self, terminals: Floats) -> Floats:
        """The probability of each type, from that of each terminal."""
        type_, terminal, emission = self._entries
        return sums(type_, terminals[terminal] * emission, self.vocabulary.size)

    def _readable(self, sentence: Sentence) -> tuple[Observation, str | None]:
        """As much of a sentence as can be read, and the reason if that is not all of it."""
        words, tags = sentence.words, sentence.tags
        try:
            observation = self.vocabulary.observe(sentence)
            if not self.model.charts.fits(len(words)):
                return Observation(()), TOO_LARGE
            return observation, None
        except Unreadable as reason:
            known = next((i for i, w in enumerate(words) if self.vocabulary.type_of(w) is None), 0)
            part = Sentence(words[: known if tags is None else 0])
            return self._readable(part)[0], reason.cause

    def _read_batch(self, sentences: Sequence[Sentence]) -> list[Reading]:
        observations, reasons = zip(*map(self._readable, sentences), strict=True)
        lengths = ints([len(tokens) for tokens, _ in observations])
        done, found = self.advance(self.room(int(lengths.max()), self._first, 0), observations)
        at = offsets(lengths + 1)
        # Now by token: a word has the measures of the position after it, and an end has its own.
        probs, depth, lexical = np.roll(found[:, [PROB, STACK, LEXICAL]], -1, axis=0).T
        probs[at[1:] - 1] = found[at[1:] - 1, END]
        surprisal = _bits(probs)
        columns = [surprisal, found[:, ENTROPY], depth]
        if self.model.family.lexicon:
            lexical = np.minimum(lexical, surprisal)
            columns += [surprisal - lexical, lexical]
        lists = [column.tolist() for column in columns]
        return [
            self._reading(sentence.words, [own[start:end] for own in lists], read, reason)
            for sentence, (start, end), read, reason in zip(
                sentences, pairwise(at.tolist()), done.tolist(), reasons, strict=True
            )
        ]

    def _reading(
        self, words: tuple[str, ...], columns: list[list[Any]], done: int, reason: str | None
    ) -> Reading:
        """`columns` are for the words that were readable, of which `done` were possible."""
        if done + 1 < len(columns[0]):
            reason = _stuck(words[done], done)
        elif reason is None and columns[0][done] == math.inf:
            reason = f"no sentence ends after word {done}" if done else "no sentence is empty"
        if reason:
            for c, column in enumerate(columns):
                kept = done + (c == 1)  # the entropy before the impossible word is known
                column[kept:] = [None] * (len(words) + 1 - kept)
        unknown = [not known for known in map(self.vocabulary.is_known, words)] + [False]
        syntactic, lexical = columns[3:] or (None, None)
        surprisal, entropy, depth = columns[:3]
        return Reading(words, surprisal, entropy, depth, unknown, syntactic, lexical, reason)

    def read(self, sentences: Sequence[Sentence], threads: int | None = None) -> Iterator[Reading]:
        size = max(1, min(128, 100_000 // self.rows.row, len(sentences) // 8))
        batches = (sentences[start : start + size] for start in range(0, len(sentences), size))
        for readings in in_order(self._read_batch, batches, threads):
            yield from readings

    @property
    def columns(self) -> list[str]:
        """The names of the columns of any reading."""
        return list(self._read_batch([Sentence(())])[0].columns())

    def start(self) -> Prefix:
        return Prefix((), 0.0, self, self._first, ())


@dataclass(frozen=True, eq=False, repr=False)
class Prefix:
    """The state after some `words`. It never changes, so it can be fed many times over."""

    words: tuple[str, ...]
    log_prob: float  # that a sentence starts with these words
    _reader: Reader
    _room: _Room
    _tokens: tuple[int, ...]

    def __repr__(self) -> str:
        return f"<Prefix {' '.join(self.words)!r}, log-probability {self.log_prob:.4f}>"

    def feed(self, word: str, tag: str | None = None) -> Prefix:
        """The state after one more word. It raises InputError if that word cannot come next."""
        reader, room, done = self._reader, self._room, len(self.words)
        sentence = Sentence((word,), tags=None if tag is None else (tag,))
        tokens = self._tokens + reader.vocabulary.observe(sentence).tokens
        if room.done > done or room.size == done:  # another state has gone on in this room
            room = reader.room(done + 4 + done // 4, room, done)
        reader.advance(room, [Observation(tokens)])
        if room.done == done:
            raise InputError(_stuck(word, done))
        log_prob = self.log_prob + math.log(room.forward.measures[done + 1, PROB])
        return Prefix((*self.words, word), log_prob, reader, room, tokens)

    def _measure(self, column: int) -> float:
        return float(self._room.forward.measures[len(self.words), column])

    @property
    def surprisal(self) -> float:
        """The surprisal of the last word, in bits."""
        return max(0.0, -math.log2(self._measure(PROB))) if self.words else 0.0

    @property
    def depth(self) -> float:
        """The expected size of the left-corner stack at the last word."""
        return self._measure(STACK)

    @property
    def end(self) -> float:
        """The probability that the sentence ends here."""
        return self._measure(END)

    @property
    def entropy(self) -> float:
        """The entropy of what comes next, in bits."""
        return self._measure(ENTROPY)

    def next_words(self, top: int | None = None) -> dict[str, float]:
        """What may come next, likeliest first, with the end of the sentence as "</s>"."""
        if top is not None and top < 0:
            raise InputError(f"top must be from 0 up, not {top}")
        types = self._reader.types(self._room.forward.terminals[len(self.words)])
        probs, name = np.append(types, self.end), self._reader.vocabulary.name
        order = np.argsort(-probs, kind="stable")[: np.count_nonzero(probs)][:top]
        found: dict[str, float] = {}
        for t, prob in zip(order.tolist(), probs[order].tolist(), strict=True):
            word = name(t) if t < len(probs) - 1 else END_OF_SENTENCE
            found[word] = found.get(word, 0) + prob
        return found
