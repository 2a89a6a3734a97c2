"""Reading from left to right: word-by-word measures, and states that can be fed and branched."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Floats, Indices, Ints, ints, offsets, ranges, sums
from lcparse.chart.dense.forest import aligned, chart_size
from lcparse.chart.dense.inside import Chart, Words
from lcparse.chart.dense.layout import DenseWeights
from lcparse.chart.dense.precision import (
    DOUBLES,
    ROOTS,
    SAFE_LOG_PROB,
    UPPER_BOUND,
    Arithmetic,
    agree,
)
from lcparse.chart.lattice import Observation
from lcparse.chart.model import ChartModel
from lcparse.chart.prefix import forward
from lcparse.chart.prefix.forward import END, ENTROPY, LEXICAL, PROB, STACK, Forward, Future
from lcparse.chart.progress import reporting
from lcparse.chart.vocabulary import Unreadable
from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence
from lcparse.run.threads import in_order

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

    def __init__(self, reader: IncrementalParser, size: int, arithmetic: Arithmetic) -> None:
        rows, tag = reader.rows, reader.future.tag
        if not reader.model.charts.fits(size):
            raise Unreadable(reader.model.charts.refusal(size))
        self.size, self.done, self.scale = size, -1, np.empty(size)
        self.arithmetic = arithmetic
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

    def log_prob(self, word: int) -> float:
        """That of a word, from 1, given those before. It is NaN if the room did not get there."""
        if self.done < word - 1:
            return math.nan
        return float(self.arithmetic.log(self.forward.measures[word, PROB]))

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


def _bits(log_probs: Floats) -> Floats:
    return np.abs(np.minimum(log_probs, 0)) / math.log(2)


class IncrementalParser:
    def __init__(self, model: ChartModel) -> None:
        formalism, layout = model.formalism, model.charts.required_layout()
        self.model, self.rows, self.vocabulary = model, layout.rows, formalism.vocabulary
        rule_weights, goal, context, symbol, factor, ends = formalism.closure(model.probs)
        self.weights = (
            model.inside_weights
            if rule_weights is None
            else layout.weigh(rule_weights[formalism.rule_and_context(layout.keys)[0]])
        )
        at, terminal, entry = self.vocabulary.arcs(np.arange(self.vocabulary.size))
        emission = model.emissions[entry]
        self._entries = np.arange(len(at) - 1).repeat(np.diff(at)), terminal, emission
        tags = formalism.lexicon.tags if formalism.lexicon else ("",) * len(formalism.grammar.words)
        self.future = Future(
            ints(goal),
            layout.origin[symbol] + context,
            factor,
            float(ends[0]),
            float(ends[1]),
            *_groups(at, terminal, emission),
            np.unique(np.array(tags, object), return_inverse=True)[1].astype(np.uint32),
        )
        self.first, self._stored = cache(self._first), cache(self._stored_as)

    def _stored_as(self, arithmetic: Arithmetic) -> tuple[DenseWeights, Future]:
        future = self.future
        empty, nonempty = arithmetic.stored(np.array([future.empty, future.nonempty])).tolist()
        factor, values = map(arithmetic.stored, (future.factor, self.weights.values))
        stored = future._replace(factor=factor, empty=empty, nonempty=nonempty)
        return self.weights._replace(values=values), stored

    def _first(self, arithmetic: Arithmetic) -> _Room:
        """The room in which no word is read yet."""
        room = _Room(self, 0, arithmetic)
        self.advance(room, [Observation(())])
        return room

    def room(self, size: int, other: _Room, done: int) -> _Room:
        """A new room, in which the first `done` words of another are read."""
        room = _Room(self, size, other.arithmetic)
        room.take(other, done, chart_size(self.rows, done)[0])
        return room

    def extended(self, room: _Room, done: int, tokens: tuple[int, ...]) -> _Room:
        """A room in which `tokens` are read, from one that has the first `done` of them."""
        if room.done > done or room.size < len(tokens):  # another state has gone on in this room
            spare = len(tokens) + 3 + len(tokens) // 4
            room = self.room(spare if self.model.charts.fits(spare) else len(tokens), room, done)
        self.advance(room, [Observation(tokens)])
        return room

    def advance(self, room: _Room, observations: Sequence[Observation]) -> tuple[Ints, Floats]:
        """Read each on from the room's words: how many it gets to, and its positions' measures."""
        starts, _, at, terminal, entry = self.vocabulary.lattice(observations)
        arithmetic, expected = room.arithmetic, room.forward.ahead.reshape(-1)
        arcs, open_ = arithmetic.stored(self.model.emissions[entry]), np.zeros(0, np.bool_)
        done = np.full(len(observations), room.done)
        found = np.zeros((starts[-1] + len(done), END + 1))
        model, state = (self.rows, *self._stored(arithmetic)), (room.chart, room.forward, done)
        with reporting("Surprisal", room.size * (room.done < 1)) as column:
            words = Words(at, terminal, arcs, room.scale, open_, expected, arithmetic.floor, column)
            forward.advance(*model, words, starts, *state, found, arithmetic.semiring)
        room.done = int(done[-1])
        return done, found

    def _measured(
        self, observations: Sequence[Observation], arithmetic: Arithmetic
    ) -> tuple[Ints, Floats]:
        """How many words of each are possible, and the measures of each word and each end.

        `PROB` holds log-probabilities.
        """
        lengths = ints([len(tokens) for tokens, _ in observations])
        room = self.room(int(lengths.max()), self.first(arithmetic), 0)
        done, found = self.advance(room, observations)
        # A word has the measures of the position after it, and an end has its own.
        of_words, ends = [PROB, STACK, LEXICAL], offsets(lengths + 1)[1:] - 1
        found[:, of_words] = np.roll(found[:, of_words], -1, axis=0)
        found[ends, PROB] = found[ends, END]
        found[:, PROB] = arithmetic.log(found[:, PROB])
        return done, found

    def _exact(self, observations: Sequence[Observation], at: Ints) -> tuple[Ints, Floats]:
        """`_measured`, checked as `precision` says. Sentence `s` has the rows from `at[s]`."""
        done, found = self._measured(observations, DOUBLES)
        with np.errstate(invalid="ignore"):
            totals = np.add.reduceat(found[:, PROB], at[:-1])
        if doubtful := np.flatnonzero(~((totals > SAFE_LOG_PROB) & (totals < np.inf))).tolist():
            bounds = self._measured([observations[s] for s in doubtful], UPPER_BOUND)[1][:, PROB]
            cuts = offsets(np.diff(at)[doubtful])[1:-1]
            for s, bound in zip(doubtful, np.split(bounds, cuts), strict=True):
                own = slice(at[s], at[s + 1])
                if not agree(found[own, PROB], bound):
                    (done[s],), found[own] = self._measured([observations[s]], ROOTS)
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
                return Observation(()), self.model.charts.refusal(len(words))
            return observation, None
        except Unreadable as reason:
            known = next((i for i, w in enumerate(words) if self.vocabulary.type_of(w) is None), 0)
            part = Sentence(words[: known if tags is None else 0])
            return self._readable(part)[0], reason.cause

    def _read_batch(self, sentences: Sequence[Sentence]) -> list[Reading]:
        observations, reasons = zip(*map(self._readable, sentences), strict=True)
        at = offsets([len(tokens) + 1 for tokens, _ in observations])
        done, found = self._exact(observations, at)
        surprisal = _bits(found[:, PROB])
        columns = [surprisal, found[:, ENTROPY], found[:, STACK]]
        if self.model.formalism.lexicon:
            lexical = np.minimum(found[:, LEXICAL], surprisal)
            columns += [surprisal - lexical, lexical]
            if by_word := self.vocabulary.spelling(sentences):
                read = (
                    own[: len(one.tokens)] for own, one in zip(by_word, observations, strict=True)
                )
                spelling = _bits(np.fromiter(chain.from_iterable((*own, 0) for own in read), float))
                surprisal += spelling
                lexical += spelling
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
        return Prefix((), 0.0, 0.0, self, (self.first(DOUBLES),), ())


@dataclass(frozen=True, eq=False, repr=False)
class Prefix:
    """The state after some `words`. It never changes, so it can be fed many times over."""

    words: tuple[str, ...]
    log_prob: float  # that a sentence starts with these words
    surprisal: float  # of the last word, in bits
    _reader: IncrementalParser
    _rooms: tuple[_Room, ...]  # a second one holds the upper bound, once the probability is tiny
    _tokens: tuple[int, ...]

    def __repr__(self) -> str:
        return f"<Prefix {' '.join(self.words)!r}, log-probability {self.log_prob:.4f}>"

    def feed(self, word: str, tag: str | None = None) -> Prefix:
        """The state after one more word. It raises InputError if that word cannot come next."""
        reader, done = self._reader, len(self.words)
        sentence = Sentence((word,), tags=None if tag is None else (tag,))
        tokens = self._tokens + reader.vocabulary.observe(sentence).tokens
        rooms = [reader.extended(room, done, tokens) for room in self._rooms]
        log_prob = rooms[0].log_prob(done + 1)
        is_safe = SAFE_LOG_PROB < self.log_prob + log_prob < math.inf
        if rooms[0].arithmetic is DOUBLES and not is_safe:
            if len(rooms) == 1:
                rooms.append(reader.extended(reader.first(UPPER_BOUND), 0, tokens))
            if not agree(log_prob, rooms[1].log_prob(done + 1)):
                rooms = [reader.extended(reader.first(ROOTS), 0, tokens)]
                log_prob = rooms[0].log_prob(done + 1)
        if rooms[0].done <= done:
            raise InputError(_stuck(word, done))
        if spelling := reader.vocabulary.spelling([sentence]):
            log_prob += spelling[0][0]
        words, surprisal = (*self.words, word), max(0.0, -log_prob / math.log(2))
        return Prefix(words, self.log_prob + log_prob, surprisal, reader, tuple(rooms), tokens)

    def _measure(self, column: int) -> float:
        return float(self._rooms[0].forward.measures[len(self.words), column])

    @property
    def depth(self) -> float:
        """The expected size of the left-corner stack at the last word."""
        return self._measure(STACK)

    @property
    def end(self) -> float:
        """The probability that the sentence ends here."""
        return float(self._measure(END) ** self._rooms[0].arithmetic.power)

    @property
    def entropy(self) -> float:
        """The entropy of `next_words`, in bits."""
        return self._measure(ENTROPY)

    def next_words(self, top: int | None = None) -> dict[str, float]:
        """What may come next, likeliest first, with the end of the sentence as "</s>".

        An entry such as "<unk:aa:ing>" is the sum over all the unknown words of a class.
        """
        if top is not None and top < 0:
            raise InputError(f"top must be from 0 up, not {top}")
        room = self._rooms[0]
        types = self._reader.types(room.arithmetic.plain(room.forward.terminals[len(self.words)]))
        probs, name = np.append(types, self.end), self._reader.vocabulary.name
        order = np.argsort(-probs, kind="stable")[: np.count_nonzero(probs)][:top]
        found: dict[str, float] = {}
        for t, prob in zip(order.tolist(), probs[order].tolist(), strict=True):
            word = name(t) if t < len(probs) - 1 else END_OF_SENTENCE
            found[word] = found.get(word, 0) + prob
        return found
