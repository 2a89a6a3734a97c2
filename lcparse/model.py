"""What every model of sentences can do."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.formats.corpus import (
    Corpus,
    Sentence,
    Stream,
    parse_sentence,
    read_corpus,
    stream_corpus,
)
from lcparse.formats.files import write_atomically
from lcparse.formats.model_file import Stored, encode
from lcparse.formats.text import source_of
from lcparse.messages import log
from lcparse.tree import Tree

if TYPE_CHECKING:
    import nltk

Path: TypeAlias = str | os.PathLike[str]
# A line of text, a list of words, or a list of (word, tag).
SentenceLike: TypeAlias = Sentence | str | Iterable[str] | Iterable[tuple[str, str]]
CorpusLike: TypeAlias = Corpus | Path | Iterable[SentenceLike]


class Failure(NamedTuple):
    sentence: Sentence
    reason: str


class Scores(NamedTuple):
    log_probs: Floats  # of each sentence: minus infinity for the failures
    failures: list[Failure]


class Shown(NamedTuple):
    """Part of what a model has learned, as text for people and as a record for programs."""

    text: str
    record: dict[str, Any]


def as_sentence(given: SentenceLike, form: str = "tokens", line: int | None = None) -> Sentence:
    if isinstance(given, Sentence):
        return given
    if isinstance(given, str):
        return parse_sentence(given, form, line=line)
    tokens: list[Any] = list(given) if isinstance(given, Iterable) else [given]
    if all(isinstance(token, str) for token in tokens):
        return Sentence(tuple(tokens), line)
    if all(isinstance(token, tuple | list) and len(token) == 2 for token in tokens):
        words, tags = zip(*tokens, strict=True)
        return Sentence(words, line, tags)
    raise InputError("a sentence is a string, a list of words, or a list of (word, tag)", line=line)


def as_corpus(given: CorpusLike, form: str = "tokens", encoding: str = "utf-8") -> Corpus:
    """A string names a file. Sentences in a list have their places, from 1, as their lines."""
    if isinstance(given, Corpus):
        return given
    sentences, source = as_stream(given, form, encoding)
    return Corpus(list(sentences), source)


def as_stream(given: CorpusLike, form: str = "tokens", encoding: str = "utf-8") -> Stream:
    """`as_corpus`, read only as it is needed."""
    if isinstance(given, Corpus):
        return Stream(*given)
    if isinstance(given, str | os.PathLike):
        return Stream(chain.from_iterable(stream_corpus(given, encoding, form)), source_of(given))
    return Stream((as_sentence(one, form, line) for line, one in enumerate(given, 1)), None)


def nothing_parses(corpus: Corpus | Stream, failures: Sequence[Failure]) -> InputError:
    if not failures:
        return InputError("there are no sentences; write one on each line", corpus.source)
    sentence, reason = failures[0]
    cause = f"{reason}. No sentence of the corpus parses, so check that it goes with this grammar"
    return InputError(cause, corpus.source, sentence.line)


class Model(ABC):
    """A distribution over sentences. Logarithms are natural."""

    @property
    def approximate(self) -> bool:
        """Whether `score` is only near to the model's own probabilities."""
        return False

    @abstractmethod
    def score(self, corpus: CorpusLike, *, threads: int | None = None) -> Scores:
        """The log-probability of each sentence, and the reasons for those that have none."""

    @abstractmethod
    def stored(self) -> Stored:
        """What the model's file holds."""

    @abstractmethod
    def show(self, top: int | None = None, symbols: Sequence[str] = ()) -> Iterator[Shown]:
        """What the model has learned: the `top` outcomes of each switch, for these `symbols`."""

    @abstractmethod
    def sample(
        self, n: int, seed: int = 0, prefix: Sequence[str] = (), length: int | None = None
    ) -> Iterator[Tree]:
        """`n` random trees, of sentences that start with `prefix` and have `length` words."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets what the file holds and the plain attributes, and no caches."""
        from lcparse.loading import restore

        plain = {k: v for k, v in vars(self).items() if k in ("is_grammar", "training", "trees")}
        return restore, (self.stored(),), plain

    def read(self, path: Path, form: str = "tokens", encoding: str = "utf-8") -> Corpus:
        """Read a corpus as this model takes it."""
        return read_corpus(path, encoding, form)

    def log_prob(self, sentence: SentenceLike) -> float:
        """The log-probability of a sentence, which is minus infinity if it is impossible."""
        log_probs, failures = self.score([sentence])
        for _, reason in failures:
            log.warning("%s", reason)
        return float(log_probs[0])

    def generate(
        self, n: int = 1, *, seed: int = 0, prefix: SentenceLike = (), length: int | None = None
    ) -> list[nltk.Tree]:
        """`sample` as NLTK's trees. A tree's `leaves()` are its sentence."""
        from lcparse.formats.nltk_objects import tree_to_nltk

        return list(map(tree_to_nltk, self.sample(n, seed, as_sentence(prefix).words, length)))

    def perplexity(self, corpus: CorpusLike, *, threads: int | None = None) -> float:
        """Perplexity by token, ends included. Sentences that fail are logged and left out."""
        from lcparse.evaluate.perplexity import perplexities

        given = self.read(corpus) if isinstance(corpus, str | os.PathLike) else as_corpus(corpus)
        return perplexities([self], given, threads)[0].perplexity

    def save(self, path: Path) -> None:
        """Write a model file. An old file is replaced only once the new one is whole."""
        write_atomically(path, encode(self.stored()))
