"""Incremental parsing: surprisal and other word-by-word measures, and next-word prediction."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints, offsets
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
from lcparse.chart.prefix.forward import END, ENTROPY, LEXICAL, PROB, STACK
from lcparse.chart.prefix.workspace import Predictor, Workspace
from lcparse.chart.vocabulary import Unreadable
from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence
from lcparse.run.threads import in_order

END_OF_SENTENCE = "</s>"
# A batch shares one workspace and one thread. These sizes affect speed alone.
_MAX_BATCH = 128  # sentences
_BATCH_ENTRIES = 100_000  # sentences times the size of a row, so a large grammar gets small batches


class Reading(NamedTuple):
    """The word-by-word measures of one sentence, from `GrammarModel.readings`.

    Each list has a value for each word and then one for the end of the sentence. From the word at
    which the sentence becomes impossible they are None, except for the entropy before that word.

    Attributes
    ----------
    words : tuple of str
        The sentence.
    surprisal : list of float
        `−log₂ P(word | the words before it)`, in bits (Hale 2001).
    entropy : list of float
        The entropy of the next-word distribution just before the word, in bits.
    depth : list of float
        The expected size of the left-corner stack, given the words up to and including this one.
    unknown : list of bool
        Whether the word is outside the model's vocabulary.
    syntactic, lexical : list of float, or None
        For a treebank model, two parts that sum to the surprisal. `lexical` is the surprisal of the
        word given its tag, averaged over the tag's posterior.
    reason : str or None
        Why the sentence is impossible, if it is.

    Examples
    --------
    >>> import lcparse, nltk
    >>> model = lcparse.load(nltk.PCFG.fromstring("S -> 'a' S [0.5] | 'b' [0.5]"))
    >>> (reading,) = model.readings(["a b"])
    >>> reading.surprisal
    [1.0, 1.0, 0.0]
    """

    words: tuple[str, ...]
    surprisal: list[float | None]
    entropy: list[float | None]
    depth: list[float | None]
    unknown: list[bool]
    syntactic: list[float | None] | None
    lexical: list[float | None] | None
    reason: str | None

    def columns(self) -> dict[str, Sequence[Any]]:
        """A table with a row for each word and for the end, as `pandas.DataFrame` takes one."""
        measures = {name: getattr(self, name) for name in self._fields[1:-1]}
        present = {name: column for name, column in measures.items() if column is not None}
        return {"word": [*self.words, END_OF_SENTENCE], **present}


def _cannot_continue(word: str, done: int) -> str:
    return f"no sentence goes on with '{word}' at word {done + 1}"


def _bits(log_probs: Floats) -> Floats:
    return np.abs(np.minimum(log_probs, 0)) / math.log(2)


class IncrementalParser:
    """Computes the word-by-word measures of sentences under one model."""

    def __init__(self, model: ChartModel) -> None:
        self.model, self.vocabulary = model, model.formalism.vocabulary
        self.predictor = Predictor(model)

    def _measured(
        self, observations: Sequence[Observation], arithmetic: Arithmetic
    ) -> tuple[Ints, Floats]:
        """How many words of each are possible, and the measures of each word and each end.

        `PROB` holds log-probabilities.
        """
        lengths = ints([len(tokens) for tokens, _ in observations])
        workspace = self.predictor.start(arithmetic).copy(int(lengths.max()), 0)
        done, measures = workspace.advance(observations)
        # The kernel puts a word's measures at the position after it. Move them to the word's row.
        of_words, ends = [PROB, STACK, LEXICAL], offsets(lengths + 1)[1:] - 1
        measures[:, of_words] = np.roll(measures[:, of_words], -1, axis=0)
        measures[ends, PROB] = measures[ends, END]
        measures[:, PROB] = arithmetic.log(measures[:, PROB])
        return done, measures

    def _exact(self, observations: Sequence[Observation], at: Ints) -> tuple[Ints, Floats]:
        """`_measured`, checked for underflow as `dense.precision` describes.

        Sentence `s` has the rows of measures from `at[s]`.
        """
        done, measures = self._measured(observations, DOUBLES)
        with np.errstate(invalid="ignore"):
            totals = np.add.reduceat(measures[:, PROB], at[:-1])
        if doubtful := np.flatnonzero(~((totals > SAFE_LOG_PROB) & (totals < np.inf))).tolist():
            bounds = self._measured([observations[s] for s in doubtful], UPPER_BOUND)[1][:, PROB]
            cuts = offsets(np.diff(at)[doubtful])[1:-1]
            for s, bound in zip(doubtful, np.split(bounds, cuts), strict=True):
                rows = slice(at[s], at[s + 1])
                if not agree(measures[rows, PROB], bound):
                    (done[s],), measures[rows] = self._measured([observations[s]], ROOTS)
        return done, measures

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
        done, measures = self._exact(observations, at)
        surprisal = _bits(measures[:, PROB])
        columns = [surprisal, measures[:, ENTROPY], measures[:, STACK]]
        if self.model.formalism.lexicon:
            lexical = np.minimum(measures[:, LEXICAL], surprisal)
            columns += [surprisal - lexical, lexical]
            if by_word := self.vocabulary.spelling(sentences):
                read = (
                    values[: len(one.tokens)]
                    for values, one in zip(by_word, observations, strict=True)
                )
                spelling = _bits(
                    np.fromiter(chain.from_iterable((*values, 0) for values in read), float)
                )
                surprisal += spelling
                lexical += spelling
        lists = [column.tolist() for column in columns]
        return [
            self._reading(sentence.words, [values[start:end] for values in lists], read, reason)
            for sentence, (start, end), read, reason in zip(
                sentences, pairwise(at.tolist()), done.tolist(), reasons, strict=True
            )
        ]

    def _reading(
        self, words: tuple[str, ...], columns: list[list[Any]], done: int, reason: str | None
    ) -> Reading:
        """`columns` are for the words that were readable, of which `done` were possible."""
        if done + 1 < len(columns[0]):
            reason = _cannot_continue(words[done], done)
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
        """The measures of each sentence, in order."""
        size = max(
            1,
            min(_MAX_BATCH, _BATCH_ENTRIES // self.predictor.grammar.row_size, len(sentences) // 8),
        )
        batches = (sentences[start : start + size] for start in range(0, len(sentences), size))
        for readings in in_order(self._read_batch, batches, threads):
            yield from readings

    @property
    def columns(self) -> list[str]:
        """The names of the columns of any reading."""
        return list(self._read_batch([Sentence(())])[0].columns())

    def start(self, sentence: Sentence) -> Prefix:
        """The state after some first words, which are parsed in one pass."""
        empty = Prefix((), 0.0, 0.0, self, (self.predictor.start(DOUBLES),), ())
        return empty._after(sentence) if sentence.words else empty


@dataclass(frozen=True, eq=False, repr=False)
class Prefix:
    """The parser's state after the first words of a sentence, from `GrammarModel.start`.

    A state never changes, so one can be fed several different words to compare continuations.

    Attributes
    ----------
    words : tuple of str
        The words so far.
    log_prob : float
        The natural logarithm of the prefix probability: that a sentence starts with these words.
    surprisal : float
        The surprisal of the last word, in bits.

    Examples
    --------
    >>> import lcparse, nltk
    >>> model = lcparse.load(nltk.PCFG.fromstring("S -> 'a' S [0.75] | 'b' [0.25]"))
    >>> state = model.start("a")
    >>> {word: round(prob, 2) for word, prob in state.next_words().items()}
    {'a': 0.75, 'b': 0.25}
    >>> round(state.feed("b").surprisal, 2)
    2.0
    """

    words: tuple[str, ...]
    log_prob: float
    surprisal: float
    _parser: IncrementalParser
    _workspaces: tuple[Workspace, ...]  # a second has the upper bound of `dense.precision`, if any
    _tokens: tuple[int, ...]

    def __repr__(self) -> str:
        return f"<Prefix {' '.join(self.words)!r}, log-probability {self.log_prob:.4f}>"

    def feed(self, word: str, tag: str | None = None) -> Prefix:
        """The state after one more word.

        Parameters
        ----------
        word : str
            The next word.
        tag : str, optional
            Its part-of-speech tag, if it is given. Only a treebank model takes one.

        Returns
        -------
        Prefix
            A new state. This one is unchanged.

        Raises
        ------
        InputError
            If no sentence goes on with that word.
        """
        return self._after(Sentence((word,), tags=None if tag is None else (tag,)))

    def _after(self, sentence: Sentence) -> Prefix:
        """The state after some more words, checked for underflow as `dense.precision` describes."""
        parser, start, words = self._parser, len(self.words), self.words + sentence.words
        tokens, end = self._tokens + parser.vocabulary.observe(sentence).tokens, len(words)
        workspaces = [workspace.extended(start, tokens) for workspace in self._workspaces]
        log_probs = workspaces[0].log_probs(start, end)
        with np.errstate(invalid="ignore"):
            is_safe = SAFE_LOG_PROB < self.log_prob + log_probs.sum() < math.inf
        if workspaces[0].arithmetic is DOUBLES and not is_safe:
            if len(workspaces) == 1:
                workspaces.append(parser.predictor.start(UPPER_BOUND).extended(0, tokens))
            bounds = workspaces[1].log_probs(start, end)
            if len(bounds) != len(log_probs) or not agree(log_probs, bounds):
                workspaces = [parser.predictor.start(ROOTS).extended(0, tokens)]
                log_probs = workspaces[0].log_probs(start, end)
        if (done := workspaces[0].done) < end:
            raise InputError(_cannot_continue(words[done], done))
        if spelling := parser.vocabulary.spelling([sentence]):
            log_probs += spelling[0]
        log_prob, surprisal = self.log_prob + float(log_probs.sum()), float(_bits(log_probs)[-1])
        return Prefix(words, log_prob, surprisal, parser, tuple(workspaces), tokens)

    def _measure(self, column: int) -> float:
        return float(self._workspaces[0].forward.measures[len(self.words), column])

    @property
    def depth(self) -> float:
        """The expected size of the left-corner stack at the last word."""
        return self._measure(STACK)

    @property
    def end(self) -> float:
        """The probability that the sentence ends here."""
        return float(self._measure(END) ** self._workspaces[0].arithmetic.power)

    @property
    def entropy(self) -> float:
        """The entropy of `next_words`, in bits."""
        return self._measure(ENTROPY)

    def next_words(self, top: int | None = None) -> dict[str, float]:
        """The distribution of the next word.

        Parameters
        ----------
        top : int, optional
            How many of the likeliest words to give. The default is all that are possible.

        Returns
        -------
        dict of str to float
            Each word's probability, likeliest first. The end of the sentence is "</s>". An entry
            such as "<unk:aa:ing>" is the sum over all the unknown words of a class.
        """
        if top is not None and top < 0:
            raise InputError(f"top must be from 0 up, not {top}")
        workspace = self._workspaces[0]
        types = self._parser.predictor.type_probs(
            workspace.arithmetic.plain(workspace.forward.terminals[len(self.words)])
        )
        probs, name = np.append(types, self.end), self._parser.vocabulary.name
        order = np.argsort(-probs, kind="stable")[: np.count_nonzero(probs)][:top]
        next_words: dict[str, float] = {}
        for t, prob in zip(order.tolist(), probs[order].tolist(), strict=True):
            word = name(t) if t < len(probs) - 1 else END_OF_SENTENCE
            next_words[word] = next_words.get(word, 0) + prob
        return next_words
