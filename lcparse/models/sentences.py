"""What every model of sentences can do."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeGuard, Unpack

import numpy as np

from lcparse.arrays import ints
from lcparse.errors import InputError
from lcparse.formats.corpus import (
    MAX_COUNT,
    Corpus,
    CorpusFile,
    Form,
    LineBlock,
    Sentence,
    Stream,
    parse_sentence,
    parse_text,
    require_form,
    split_count,
    stream_corpus,
)
from lcparse.formats.prose.tokenizer import WordWeight, no_vocabulary
from lcparse.formats.text import read_text, source_of
from lcparse.learn.settings import Options, Scheduler
from lcparse.model.base import Model, Path
from lcparse.model.data import Dataset, Failure, Scores, all_impossible
from lcparse.tree import Tree, leaves

if TYPE_CHECKING:
    import nltk

    from lcparse.learn.progress import Callback

# A line of text, a list of words, or a list of (word, tag).
SentenceLike: TypeAlias = Sentence | str | Iterable[str] | Iterable[tuple[str, str]]
# A file, some sentences, or a mapping from sentences to their counts, such as a Counter.
CorpusLike: TypeAlias = Corpus | Path | Iterable[SentenceLike]


# Sentences in a shard, within which repeats are parsed once. A million make eight, enough for a
# few workers to plan at once, and one takes about 100 MB while it is planned.
SHARD = 1 << 17


def is_path(given: object) -> TypeGuard[Path]:
    return isinstance(given, str | os.PathLike)


def as_sentence(
    given: SentenceLike,
    form: Form = "tokens",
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
    form: Form = "tokens",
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
    form: Form = "tokens",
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
    first = (failures[0].observation.line, failures[0].reason) if failures else None
    return all_impossible(SentenceModel.unit, corpus.source, first)


def read_for_each(
    models: Sequence[SentenceModel], path: Path, form: Form, encoding: str, counts: bool
) -> list[Corpus]:
    """One file as each of some models reads it. It is read only once, since it may be a pipe."""
    if len(kinds := dict.fromkeys(model.symbols for model in models)) > 1:
        cause = f"these models read {' and '.join(kinds)}, so their figures cannot be compared"
        raise InputError(f"{cause}; score each alone")
    if len(models) == 1 or form not in ("raw", "text"):
        return [models[0].read(path, form, encoding, counts)] * len(models)
    require_form(form, counts)
    text, source = read_text(path, encoding)  # each model has its own spelling of quotes
    if form == "text":
        return [Corpus(parse_text(text, model.word_weight), source) for model in models]
    return [LineBlock(text, 1, source, form, counts).parsed(model.word_weight) for model in models]


class SentenceModel(Model[Sentence, Any]):
    """A `Model` whose observations are sentences, which it reads from strings, lists and files."""

    description = "a model of sentences"
    unit = "sentence"

    @property
    def approximate(self) -> bool:
        """Whether `score` is only near to the model's own probabilities."""
        return False

    @property
    def symbols(self) -> str:
        """What the model takes a sentence to be made of: "tokens", "characters" or "residues"."""
        return "tokens"

    @abstractmethod
    def random_trees(
        self, n: int, seed: int = 0, prefix: Sequence[str] = (), length: int | None = None
    ) -> Iterator[Tree]:
        """`generate`, lazily and in plain trees, which spares importing NLTK."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets what the file holds and the plain attributes, and no caches."""
        plain = {k: v for k, v in vars(self).items() if k in ("is_grammar", "training", "trees")}
        return type(self).restore, (self.stored(),), plain

    def _training_data(self, corpus: CorpusLike, form: Form, encoding: str, counts: bool) -> Any:
        """A corpus as `shards` takes it."""
        return self.read(corpus, form, encoding, counts)

    def shards(self, data: Any) -> Iterable[Any]:
        if isinstance(data, CorpusFile):
            return data.blocks(SHARD, self.word_weight)
        if isinstance(data, Stream):
            sentences = iter(data.sentences)
            runs = iter(lambda: list(islice(sentences, SHARD)), [])
            return (self.dataset(Corpus(run, data.source)) for run in runs)
        return super().shards(data)

    def dataset(self, data: Any) -> Dataset[Sentence]:
        if isinstance(data, Dataset):
            return data
        corpus = data.parsed(self.word_weight) if isinstance(data, LineBlock) else self.read(data)
        lines = ints([sentence.line or 0 for sentence in corpus.sentences])
        return Dataset(corpus.sentences, np.array(corpus.times, np.float64), lines, corpus.source)

    def fit(
        self,
        corpus: CorpusLike,
        *,
        held_out: CorpusLike | None = None,
        capped_at: int | None = None,
        callback: Callback | None = None,
        form: Form = "tokens",
        encoding: str = "utf-8",
        counts: bool = False,
        **options: Unpack[Options],
    ) -> Self:
        """`Model.fit` on a corpus. `form`, `encoding` and `counts` are as for `read`."""
        seen = self._training_data(corpus, form, encoding, counts)
        unseen = None if held_out is None else self._training_data(held_out, form, encoding, counts)
        return super().fit(seen, held_out=unseen, capped_at=capped_at, callback=callback, **options)

    def score(
        self,
        corpus: CorpusLike,
        *,
        form: Form = "tokens",
        threads: int | None = None,
        scheduler: Scheduler | None = None,
    ) -> Scores:
        """`Model.score` on a corpus. `form` is as for `read`."""
        return super().score(self.read(corpus, form), threads=threads, scheduler=scheduler)

    def sample(self, n: int = 1, *, seed: int = 0) -> list[list[str]]:
        """Draw `n` sentences, as lists of words. `generate` gives their trees."""
        return list(map(leaves, self.random_trees(n, seed)))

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

    def sentence(self, given: SentenceLike, form: Form = "tokens") -> Sentence:
        """A sentence as this model takes it, with its `words` and their `offsets`."""
        return as_sentence(given, form, weight=self.word_weight)

    def read(
        self, path: CorpusLike, form: Form = "tokens", encoding: str = "utf-8", counts: bool = False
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

    def log_prob(self, sentence: SentenceLike, *, form: Form = "tokens") -> float:
        """The log-probability of a sentence. If that is minus infinity, the reason is logged."""
        return super().log_prob(self.sentence(sentence, form))

    def generate(
        self,
        n: int = 1,
        *,
        seed: int = 0,
        prefix: SentenceLike = (),
        length: int | None = None,
        form: Form = "tokens",
    ) -> list[nltk.Tree]:
        """Draw random sentences with their trees.

        Parameters
        ----------
        n : int
            How many.
        seed : int
            The same seed gives the same trees.
        prefix : str or list
            The words that every sentence starts with, written in this `form`.
        length : int, optional
            The number of words in every sentence.

        Returns
        -------
        list of nltk.Tree
            A tree's `leaves()` are its sentence.
        """
        from lcparse.formats.nltk_objects import tree_to_nltk

        words = self.sentence(prefix, form).words
        return list(map(tree_to_nltk, self.random_trees(n, seed, words, length)))

    def perplexity(
        self,
        corpus: CorpusLike,
        *,
        form: Form = "tokens",
        counts: bool = False,
        threads: int | None = None,
    ) -> float:
        """Perplexity by token, ends included. Sentences that fail are logged and left out."""
        from lcparse.evaluate.perplexity import perplexities

        return perplexities([self], [self.read(corpus, form, counts=counts)], threads)[0].perplexity
