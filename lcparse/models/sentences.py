"""What every model of sentences can do."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.formats.corpus import (
    MAX_COUNT,
    Corpus,
    Sentence,
    Stream,
    parse_sentence,
    parse_text,
    require_form,
    split_count,
    stream_corpus,
)
from lcparse.formats.files import write_atomically
from lcparse.formats.model_file import Stored, encode
from lcparse.formats.prose.tokenizer import WordWeight, no_vocabulary
from lcparse.formats.text import source_of
from lcparse.messages import log
from lcparse.tree import Tree

if TYPE_CHECKING:
    import nltk

Path: TypeAlias = str | os.PathLike[str]
# A line of text, a list of words, or a list of (word, tag).
SentenceLike: TypeAlias = Sentence | str | Iterable[str] | Iterable[tuple[str, str]]
# A file, some sentences, or a mapping from sentences to their counts, such as a Counter.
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


def as_sentence(
    given: SentenceLike,
    form: str = "tokens",
    line: int | None = None,
    weight: WordWeight = no_vocabulary,
) -> Sentence:
    if isinstance(given, Sentence):
        return given
    if isinstance(given, str):
        return parse_sentence(given, form, line=line, weight=weight)
    tokens: list[Any] = list(given) if isinstance(given, Iterable) else [given]
    if all(isinstance(token, str) for token in tokens):
        return Sentence(tuple(tokens), line)
    if all(isinstance(token, tuple | list) and len(token) == 2 for token in tokens):
        words, tags = zip(*tokens, strict=True)
        return Sentence(words, line, tags)
    raise InputError("a sentence is a string, a list of words, or a list of (word, tag)", line=line)


def as_corpus(
    given: CorpusLike,
    form: str = "tokens",
    encoding: str = "utf-8",
    counts: bool = False,
    weight: WordWeight = no_vocabulary,
) -> Corpus:
    """A string names a file. Sentences in a list have their places, from 1, as their lines."""
    if isinstance(given, Corpus):
        return given
    sentences, source = as_stream(given, form, encoding, counts, weight)
    return Corpus(list(sentences), source)


def as_stream(
    given: CorpusLike,
    form: str = "tokens",
    encoding: str = "utf-8",
    counts: bool = False,
    weight: WordWeight = no_vocabulary,
) -> Stream:
    """`as_corpus`, read only as it is needed."""
    if isinstance(given, Corpus):
        return Stream(*given)
    if isinstance(given, str | os.PathLike):
        runs = stream_corpus(given, encoding, form, counts, weight)
        return Stream(chain.from_iterable(runs), source_of(given))
    require_form(form, counts)

    def sentences() -> Iterator[Sentence]:
        for line, one, times in counted_items(given, counts):
            if form == "text" and isinstance(one, str):
                found = [part._replace(line=line) for part in parse_text(one, weight)]
            else:
                found = [as_sentence(one, form, line, weight)]
            yield from found if times == 1 else (part._replace(times=times) for part in found)

    return Stream(sentences(), None)


def counted_items(
    given: Iterable[SentenceLike], counts: bool
) -> Iterator[tuple[int, SentenceLike, int]]:
    """The place, from 1, the sentence and the count of each item whose count is not zero."""
    for line, one in enumerate(given, 1):
        times: Any = 1
        if isinstance(given, Mapping):
            times = given[one]
        elif counts and isinstance(one, str):
            times, one = split_count(one, None, line)
        elif counts and not isinstance(one, Sentence):
            cause = "with counts, give strings like '12 the dog ran', or a Counter of sentences"
            raise InputError(cause, line=line)
        if not (isinstance(times, Integral) and 0 <= int(times) <= MAX_COUNT):
            cause = f"a count is a whole number from 0 to {MAX_COUNT:,}, not {times!r}"
            raise InputError(cause, line=line)
        if times:
            yield line, one, int(times)


def nothing_parses(corpus: Corpus | Stream, failures: Sequence[Failure]) -> InputError:
    if not failures:
        return InputError("there are no sentences; write one on each line", corpus.source)
    sentence, reason = failures[0]
    cause = f"{reason}. No sentence of the corpus parses, so check that it goes with this grammar"
    return InputError(cause, corpus.source, sentence.line)


class SentenceModel(ABC):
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

    @cached_property
    def mass(self) -> float:
        """The total probability of all sentences."""
        return 1.0

    @abstractmethod
    def is_known(self, word: str) -> bool:
        """Whether the word is in the model's vocabulary."""

    def word_weight(self, word: str) -> float:
        """Zero for a word that the model lacks, and more for a more usual one.

        It is no probability. It serves to choose among the spellings of a token, such as `"`
        and `“`, when text is tokenized for this model.
        """
        return float(self.is_known(word))

    def sentence(self, given: SentenceLike, form: str = "tokens") -> Sentence:
        """A sentence as this model takes it, with its `words` and their `offsets`."""
        return as_sentence(given, form, weight=self.word_weight)

    def read(
        self, path: CorpusLike, form: str = "tokens", encoding: str = "utf-8", counts: bool = False
    ) -> Corpus:
        """Read a corpus as this model takes it.

        Parameters
        ----------
        path
            A file, a list of sentences, or a mapping from sentences to their counts.
        form
            How strings and lines are written: "tokens", "tagged", "raw", "text" or "brackets".
        encoding
            That of a file with no byte order mark.
        counts
            Whether each line begins with the number of times that it occurs.

        Returns
        -------
        Corpus
            Every method that takes a corpus takes this too.
        """
        return as_corpus(path, form, encoding, counts, self.word_weight)

    def log_prob(self, sentence: SentenceLike, *, form: str = "tokens") -> float:
        """The log-probability of a sentence, which is minus infinity if it is impossible."""
        scores = self.score([self.sentence(sentence, form)])
        log_probs, failures = scores.log_probs, scores.failures
        for _, reason in failures:
            log.warning("%s", reason)
        return float(log_probs[0])

    def generate(
        self,
        n: int = 1,
        *,
        seed: int = 0,
        prefix: SentenceLike = (),
        length: int | None = None,
        form: str = "tokens",
    ) -> list[nltk.Tree]:
        """`sample` as NLTK's trees. A tree's `leaves()` are its sentence."""
        from lcparse.formats.nltk_objects import tree_to_nltk

        words = self.sentence(prefix, form).words
        return list(map(tree_to_nltk, self.sample(n, seed, words, length)))

    def perplexity(
        self,
        corpus: CorpusLike,
        *,
        form: str = "tokens",
        counts: bool = False,
        threads: int | None = None,
    ) -> float:
        """Perplexity by token, ends included. Sentences that fail are logged and left out."""
        from lcparse.evaluate.perplexity import perplexities

        return perplexities([self], self.read(corpus, form, counts=counts), threads)[0].perplexity

    def save(self, path: Path) -> None:
        """Write a model file. An old file is replaced only once the new one is whole."""
        write_atomically(path, encode(self.stored()))
        if training := getattr(self, "training", None):
            training.saved()
