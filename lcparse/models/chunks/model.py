"""The chunk model as programs use it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

import numpy as np

from lcparse.arrays import Floats, Ints, offsets, sums
from lcparse.errors import InputError
from lcparse.evaluate.segmentation import SegmentationScores, score_segmentation
from lcparse.forest.posteriors import follow
from lcparse.formats.corpus import Corpus, Form, Sentence
from lcparse.formats.model_file import Stored, require
from lcparse.formats.prose.tokenizer import WordWeight
from lcparse.formats.sequences.gold_chunks import closest_gold, read_gold
from lcparse.formats.sequences.reading import (
    SYMBOLS,
    SequenceFormat,
    parse_sequences,
    split_symbols,
    with_parts,
)
from lcparse.formats.text import Text, excerpt, read_text
from lcparse.grammar.rules import Grammar, canonical
from lcparse.learn.progress import Training
from lcparse.messages import report
from lcparse.model.base import Path
from lcparse.model.data import Failure, Scores
from lcparse.model.listing import Shown
from lcparse.models.chunks import asnf, saving, showing
from lcparse.models.chunks.analysis import Analysis
from lcparse.models.chunks.forests import Sequences, batches
from lcparse.models.chunks.nodes import ROOT, expand
from lcparse.models.chunks.structure import EDGE, UNKNOWN, Atomics, Mixture
from lcparse.models.sentences import (
    CorpusLike,
    SentenceLike,
    SentenceModel,
    as_corpus,
    as_sentence,
    counted_items,
)
from lcparse.tree import Tree

if TYPE_CHECKING:
    import nltk

    from lcparse.grammar.spelling import CharacterSpelling, Spelling

LEVELS = ("generators", "words", "phrases")
Chunks = list[list[str]]


def as_sequence(given: SentenceLike, symbols: str, line: int | None = None) -> Sentence:
    """A string is split into `symbols`, and so is a list, unless they are tokens."""
    if isinstance(given, str):
        return Sentence(split_symbols(given, symbols), line)
    sentence = as_sentence(given, line=line)
    if symbols == "tokens" or isinstance(given, Sentence):
        return sentence
    return Sentence(split_symbols("".join(sentence.words), symbols), line)


def as_sequences(
    given: CorpusLike,
    reading: SequenceFormat,
    form: Form,
    encoding: str,
    counts: bool,
    weight: WordWeight,
) -> tuple[Corpus, SequenceFormat]:
    """A corpus, and how it turned out to be written."""
    if isinstance(given, Corpus):
        return given, reading
    if form != "tokens":
        if reading.symbols != "tokens":
            raise InputError(f"this model reads {reading.symbols}, so it takes no --form")
        if reading.forced:
            raise InputError("a column holds tokens, so --column takes no --form")
        return as_corpus(given, form, encoding, counts, weight), reading
    if isinstance(given, str | os.PathLike):
        return parse_sequences(read_text(given, encoding), reading, counts, weight)
    sentences = []
    for line, one, times in counted_items(given, counts):
        sentence = as_sequence(one, reading.symbols, line)
        sentences.append(sentence if times == 1 else sentence._replace(times=times))
    return Corpus(sentences, None), reading


def as_known(corpus: Corpus, reading: SequenceFormat, known: Atomics) -> Corpus:
    """Decompose the characters that a model knows only in parts, such as `e` and an accent."""
    if reading.symbols != "characters" or all(map(str.isascii, known)):
        return corpus
    symbols = {symbol for sentence in corpus.sentences for symbol in sentence.words}
    decomposed = {one: tuple(normalize("NFD", one)) for one in symbols if known[one] == UNKNOWN}
    parts = {
        one: own for one, own in decomposed.items() if UNKNOWN not in map(known.__getitem__, own)
    }
    if not parts:
        return corpus
    sentences = [
        with_parts(one, [parts.get(x, (x,)) for x in one.words]) for one in corpus.sentences
    ]
    return corpus._replace(sentences=sentences)


def numbered(corpus: Corpus, words: tuple[str, ...]) -> Sequences:
    """A corpus as atomics. Any symbol is possible, so a wrong file gets only a warning."""
    sequences = Sequences(words, (one.words for one in corpus.sentences), corpus.times)
    if corpus.source and 2 * sequences.unknown() > sequences.size:
        cause = "most symbols here are new to the model; check that the two go together"
        report(cause, corpus.source, None)
    return sequences


def why_not(words: Sequence[str], known: Atomics | None) -> str:
    """Why a sequence has probability zero, under a model that yields only `known` words, or any."""
    if not words:
        return "the sequence is empty, and a chunk never is"
    if missing := [word for word in words if known is not None and known[word] == UNKNOWN]:
        return f"no generator yields {excerpt(missing[0])}"
    return "no run of generators yields this sequence"


class ChunkModel(SentenceModel, kinds=["chunks"]):
    """A mixture of generators. Get one from `lcparse.train_chunks` or `lcparse.load_chunks`.

    A sequence is a string or a list of strings, and is split as the training corpus was.
    A corpus is a list of sequences or the path of a file.
    """

    description = "a chunk model"

    def __init__(
        self,
        mixture: Mixture,
        reading: SequenceFormat,
        names: dict[int, str],
        level: str = "generators",
        units: Mixture | None = None,
        training: Training | None = None,
    ) -> None:
        self.mixture, self.reading = mixture, reading
        self.names = asnf.Names(mixture.structure, names)
        self.level = level  # what `segment` takes for a chunk
        self.units = units  # the mixture of that level, unless it is the generators
        self.training = training  # None unless the model was just trained

    def __repr__(self) -> str:
        return f"<chunk model with {self.mixture.structure.kinds:,} generators>"

    @property
    def dependent(self) -> bool:
        """Whether any generator depends on the one before it."""
        return bool(len(self.mixture.structure.links))

    @cached_property
    def _atomics(self) -> Atomics:
        return Atomics(self.mixture.structure.words)

    def is_known(self, word: str) -> bool:
        return self._atomics[word] != UNKNOWN

    @cached_property
    def _spelling(self) -> Spelling | CharacterSpelling:
        from lcparse.grammar.spelling import CharacterSpelling, Spelling

        kind = Spelling if self.reading.symbols == "tokens" else CharacterSpelling
        return kind(map(canonical, self.mixture.structure.words))

    def _spellings(self, words: Sequence[str]) -> Floats:
        """For each word, the log-probability that its atomic is spelled so: 0 if it is known."""
        unknown = [canonical(word) for word in set(words) if not self.is_known(word)]
        if not unknown:
            return np.zeros(len(words))
        costs = dict(zip(unknown, self._spelling.log_probs(unknown).tolist(), strict=True))
        return np.array([costs.get(canonical(word), 0.0) for word in words])

    def spelling_log_probs(self, sentences: Sequence[Sentence]) -> Floats:
        """The part of each sentence's log-probability that spells its unknown symbols."""
        words = [word for sentence in sentences for word in sentence.words]
        owners = np.arange(len(sentences)).repeat([len(sentence.words) for sentence in sentences])
        return sums(owners, self._spellings(words), len(sentences))

    def sentence(self, given: SentenceLike, form: Form = "tokens") -> Sentence:
        if form == "tokens":
            return self.read([given]).sentences[0]
        return self.read([super().sentence(given, form)], form).sentences[0]

    def read(
        self, path: CorpusLike, form: Form = "tokens", encoding: str = "utf-8", counts: bool = False
    ) -> Corpus:
        found = as_sequences(path, self.reading, form, encoding, counts, self.word_weight)
        return self._checked(*found)

    def _at(self, generators: bool) -> Mixture:
        return self.mixture if generators or self.units is None else self.units

    def score(
        self,
        corpus: CorpusLike,
        *,
        form: Form = "tokens",
        threads: int | None = None,
        scheduler: Any = None,
    ) -> Scores:
        (structure, probs), given = self.mixture, self.read(corpus, form)
        sequences = numbered(given, structure.words)
        parts = batches(structure, sequences, threads)
        found = [np.zeros(0), *(part.log_probs(probs[part.outcomes]) for part in parts)]
        log_probs = np.concatenate(found)[sequences.which]
        if sequences.unknown():
            log_probs += self.spelling_log_probs(given.sentences)
        failed = [given.sentences[i] for i in np.flatnonzero(log_probs == -np.inf)]
        return Scores(log_probs, [Failure(one, self.why_not(one.words)) for one in failed])

    def why_not(self, words: Sequence[str]) -> str:
        """Why a sequence has probability zero."""
        open_ended = self.mixture.shares()[UNKNOWN] > 0
        return why_not(words, None if open_ended else self._atomics)

    def sequences_in(self, text: Text) -> Corpus:
        """`read`, for a file that has been read already."""
        return self._checked(*parse_sequences(text, self.reading, weight=self.word_weight))

    def _checked(self, corpus: Corpus, reading: SequenceFormat) -> Corpus:
        if reading.symbols != self.reading.symbols:
            cause = f"this is FASTA, but the model was trained on {self.reading.symbols}"
            report(f"{cause}; check that the two go together", corpus.source, None)
        return as_known(corpus, reading, self._atomics)

    def segment(
        self, sequence: SentenceLike, *, form: Form = "tokens", generators: bool = False
    ) -> Chunks | None:
        """The most probable chunks, at the model's `level` or else as its `generators` yield them.

        The result is None if the sequence is impossible.
        """
        return self.segment_all([self.sentence(sequence, form)], generators=generators)[0]

    def segment_all(
        self,
        corpus: CorpusLike,
        *,
        form: Form = "tokens",
        generators: bool = False,
        threads: int | None = None,
    ) -> list[Chunks | None]:
        """`segment` for each sequence, much faster than one by one. Failures are logged."""
        (structure, probs), given = self._at(generators), self.read(corpus, form)
        sequences = numbered(given, structure.words)
        cuts: list[Ints] = []
        parts = batches(structure, sequences, threads)
        for batch, part in zip(sequences.batches, parts, strict=True):
            scores, best = part.best_edges(probs[part.outcomes])
            lengths = sequences.lengths[batch] * (scores[part.roots] > -np.inf)
            nodes = expand(structure, follow(part, best)[1], int(lengths.sum()))
            ends, at = nodes.end[nodes.parent == ROOT], offsets(lengths)
            own = np.split(ends, ends.searchsorted(at[1:-1], "right"))
            cuts += [np.append(0, one - start) for one, start in zip(own, at, strict=False)]
        results: list[Chunks | None] = []
        for sentence, which in zip(given.sentences, sequences.which.tolist(), strict=True):
            words = list(sentence.words)
            results.append([words[i:j] for i, j in pairwise(cuts[which].tolist())] or None)
            if results[-1] is None:
                report(self.why_not(words), given.source, sentence.line)
        return results

    def boundaries(
        self, sequence: SentenceLike, *, form: Form = "tokens", generators: bool = False
    ) -> Floats:
        """For each gap between symbols, the probability of a boundary, at `segment`'s level."""
        words = self.sentence(sequence, form).words
        return Analysis(self._at(generators), self.names, words).boundaries()

    def analyse(self, sequence: SentenceLike, *, form: Form = "tokens") -> Analysis:
        """α, β and η over the generators, with posteriors, the best explanation and samples."""
        words = self.sentence(sequence, form).words
        return Analysis(self.mixture, self.names, words, self._spellings(words))

    def evaluate(
        self,
        gold: Path,
        *,
        generators: bool = False,
        threads: int | None = None,
        encoding: str = "utf-8",
    ) -> SegmentationScores:
        """Segment the sequences of a segmented file, and score the result against it."""
        corpus = self.read(read_gold(gold, self.reading, encoding))
        found = self.segment_all(corpus, generators=generators, threads=threads)
        return score_segmentation(*closest_gold(corpus.sentences, found))

    def pcfg(self, *, sequences: bool = False) -> Grammar:
        """`grammar`, in our own form."""
        export = asnf.sequence_grammar if sequences else asnf.generator_grammar
        return export(self.mixture, self.names)

    def grammar(self, *, sequences: bool = False) -> nltk.PCFG:
        """The PCFG of a chunk, or else the one that gives whole `sequences` their probabilities."""
        from lcparse.formats.nltk_objects import grammar_to_nltk

        return grammar_to_nltk(self.pcfg(sequences=sequences))

    @cached_property
    def _whole(self) -> SentenceModel:
        from lcparse.models.grammar_model import GrammarModel

        return GrammarModel.from_source(self.pcfg(sequences=True))

    def random_trees(
        self, n: int, seed: int = 0, prefix: Sequence[str] = (), length: int | None = None
    ) -> Iterator[Tree]:
        if self.reading.symbols != "tokens":
            prefix = self.sentence("".join(prefix)).words
        words = self.names.words
        prefix = [words[w] if (w := self._atomics[word]) != UNKNOWN else word for word in prefix]
        return self._whole.random_trees(n, seed, prefix, length)

    def show(self, top: int | None = None, symbols: Sequence[str] = ()) -> Iterator[Shown]:
        patterns = showing.Patterns(self.mixture, self.names, self.reading.symbols)
        if symbols:
            yield from showing.switches(patterns, list(map(self.names.number, symbols)), top)
            return
        if self.units:
            names = asnf.Names(self.units.structure, {})
            units = showing.Patterns(self.units, names, self.reading.symbols)
            yield showing.generators(units, self.level, top)[0]
        shown, listed = showing.generators(patterns, "generators", top)
        yield shown
        if EDGE in (transitions := self.mixture.transitions()):
            yield from showing.switches(patterns, [EDGE], top)
            listed = showing.likeliest(transitions[EDGE][1])[:top] + listed
        yield showing.stop(self.mixture)
        if top is None:
            listed += range(self.mixture.structure.first_class, self.mixture.structure.size)
        yield from showing.switches(patterns, [*dict.fromkeys(listed)], top)

    def stored(self) -> Stored:
        fields: dict[str, Any] = {"words": self.mixture.structure.words, "level": self.level}
        fields |= {"names": list(self.names.given.items()), **self.reading._asdict()}
        del fields["forced"]
        arrays = saving.arrays_of(*self.mixture, "")
        if self.units:
            arrays |= saving.arrays_of(*self.units, "units.")
        return Stored("chunks", fields, arrays)

    @classmethod
    def restore(cls, stored: Stored) -> Any:
        return _restore(stored)

    @classmethod
    def from_source(cls, source: Any, encoding: str) -> Any:
        read_text(source, encoding)  # which says what is wrong with a path
        raise InputError("this is no chunk model; make one with `lcparse chunk train`", str(source))


def _restore(stored: Stored) -> ChunkModel:
    fields, arrays = stored.fields, stored.arrays
    words, names = tuple(fields["words"]), {int(s): name for s, name in fields["names"]}
    reading = SequenceFormat(fields["symbols"], fields["column"])
    for texts in (words, names.values()):
        require(len(set(map(str.encode, texts))) == len(texts))  # distinct, and fit to print
    require(fields["level"] in LEVELS and reading.symbols in SYMBOLS)
    require(reading.column is None or (isinstance(reading.column, int) and reading.column > 0))
    units = None if fields["level"] == "generators" else saving.mixture_of(words, arrays, "units.")
    return ChunkModel(saving.mixture_of(words, arrays, ""), reading, names, fields["level"], units)


def load_chunks(source: Path | ChunkModel) -> ChunkModel:
    """Open a chunk model's file."""
    return ChunkModel.load(source)
