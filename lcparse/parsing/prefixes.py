"""Reading from left to right: word-by-word measures, and states that can be fed and branched."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints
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

    From the word at which the sentence becomes impossible, which `reason` names, they are None.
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
        rows, future = reader.rows, reader.future
        if not reader.model.charts.fits(size):
            raise Unreadable(TOO_LARGE)
        self.size, self.done, self.scale = size, 0, np.empty(size)
        self.chart = Chart(*map(aligned, chart_size(rows, size)))
        wait, ahead = (
            aligned((size + 1) * 3 * width).reshape(size + 1, 3, width)
            for width in (len(rows.then), rows.goals)
        )
        self.forward = Forward(
            wait,
            ahead,
            np.zeros((size + 1, 5)),
            np.zeros((3, len(rows.goal_lane))),
            np.zeros(len(future.tag)),
            np.zeros(len(future.type_at) - 1),
            np.zeros((len(future.tag), 2)),
        )
        forward.begin(rows, future, self.forward)

    def take(self, other: _Room, done: int, cells: int) -> None:
        """Copy the first `done` words of another room, which fill `cells` doubles."""
        self.done, self.scale[:done] = done, other.scale[:done]
        self.chart.cells[:cells] = other.chart.cells[:cells]
        for mine, theirs in zip(self.forward[:3], other.forward[:3], strict=True):
            mine[: done + 1] = theirs[: done + 1]


class Reader:
    def __init__(self, model: ChartModel) -> None:
        family, layout = model.family, model.charts.required_layout()
        self.model, self.rows, self.vocabulary = model, layout.rows, family.vocabulary
        rule_weights, goal, context, symbol, factor, ends = family.future(model.probs)
        self.weights = (
            model.summing if rule_weights is None else layout.weigh(rule_weights[layout.keys])
        )
        at, terminal, emission = self.vocabulary.arcs(np.arange(self.vocabulary.size))
        tags = family.lexicon.tags if family.lexicon else family.grammar.words
        self.future = Future(
            ints(goal),
            layout.origin[symbol] + context,
            factor,
            float(ends[0]),
            float(ends[1]),
            at,
            terminal,
            model.emissions[emission],
            ints(np.unique(np.array(tags, object), return_inverse=True)[1]),
        )

    def arcs(self, observations: Sequence[Observation]) -> tuple[Ints, Ints, Ints, Floats]:
        """A lattice's `starts`, `at` and `terminal`, and the weights of its arcs."""
        starts, _, at, terminal, emission = self.vocabulary.lattice(observations)
        return starts, at, terminal, self.model.emissions[emission]

    def advance(self, room: _Room, at: Ints, terminal: Ints, weight: Floats) -> None:
        expected = room.forward.ahead.reshape(-1)
        words = Words(at, terminal, weight, room.scale, np.zeros(0, np.bool_), expected)
        model = self.rows, self.weights, self.future
        room.done = forward.advance(*model, words, room.chart, room.forward, room.done)

    def predict(self, room: _Room, done: int) -> float:
        return forward.predict(self.rows, self.weights, self.future, room.forward, done)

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

    def _reading(self, room: _Room, words: tuple[str, ...], reason: str | None) -> Reading:
        done, size = room.done, len(words) + 1
        measures = room.forward.measures[: done + 1].tolist()
        end = measures[-1][END] if done == len(words) and reason is None else 0
        surprisal = [max(0.0, -math.log2(row[PROB])) for row in measures[1:]]
        entropy, depth, lexical = (
            [row[c] for row in measures[1:]] for c in (ENTROPY, STACK, LEXICAL)
        )
        entropy.append(self.predict(room, done))
        if end:
            for column, last in (
                (surprisal, max(0.0, -math.log2(end))),
                (depth, 0.0),
                (lexical, 0.0),
            ):
                column.append(last)
        elif done < len(words):
            reason = reason or f"no sentence goes on with '{words[done]}' at word {done + 1}"
        else:
            reason = reason or f"no sentence ends after word {done}"
        syntactic = [max(0.0, whole - own) for whole, own in zip(surprisal, lexical, strict=True)]
        columns = [
            [*column, *[None] * (size - len(column))]
            for column in (surprisal, entropy, depth, syntactic, lexical)
        ]
        unknown = [not self.vocabulary.is_known(word) for word in words] + [False]
        parts = columns[3:] if self.model.family.lexicon else (None, None)
        return Reading(
            words, columns[0], columns[1], columns[2], unknown, parts[0], parts[1], reason
        )

    def _read_batch(self, sentences: Sequence[Sentence]) -> list[Reading]:
        observations, reasons = zip(*map(self._readable, sentences), strict=True)
        starts, at, terminal, weight = self.arcs(observations)
        room, readings = _Room(self, int(np.diff(starts).max())), []
        for s, (sentence, reason) in enumerate(zip(sentences, reasons, strict=True)):
            room.done = 0
            self.advance(room, at[starts[s] : starts[s + 1] + 1], terminal, weight)
            stuck = room.done < len(observations[s].tokens)
            readings.append(self._reading(room, sentence.words, None if stuck else reason))
        return readings

    def read(self, sentences: Sequence[Sentence], threads: int | None = None) -> Iterator[Reading]:
        size = max(1, min(64, 200_000 // self.rows.row, len(sentences) // 8))
        batches = (sentences[start : start + size] for start in range(0, len(sentences), size))
        for readings in in_order(self._read_batch, batches, threads):
            yield from readings

    def start(self) -> Prefix:
        return Prefix((), 0.0, self, _Room(self, 16), ())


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
            room = _Room(reader, done + 4 + done // 4)
            room.take(self._room, done, chart_size(reader.rows, done)[0])
        reader.advance(room, *reader.arcs([Observation(tokens)])[1:])
        if room.done == done:
            raise InputError(f"no sentence goes on with '{word}' at word {done + 1}")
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

    @cached_property
    def _next(self) -> tuple[float, Floats]:
        return self._reader.predict(self._room, len(self.words)), self._room.forward.types.copy()

    @property
    def entropy(self) -> float:
        """The entropy of what comes next, in bits."""
        return self._next[0]

    def next_words(self, top: int | None = None) -> dict[str, float]:
        """What may come next, likeliest first, with the end of the sentence as "</s>"."""
        probs, name = np.append(self._next[1], self.end), self._reader.vocabulary.name
        order = np.argsort(-probs, kind="stable")[: np.count_nonzero(probs)][:top]
        found: dict[str, float] = {}
        for t, prob in zip(order.tolist(), probs[order].tolist(), strict=True):
            word = name(t) if t < len(probs) - 1 else END_OF_SENTENCE
            found[word] = found.get(word, 0) + prob
        return found
