"""What the chunk model supplies to `Model`: its forests, its switches and its file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast, get_args

import numpy as np

from lcparse.arrays import Floats, Ints, ints, sums
from lcparse.errors import InputError
from lcparse.forest.packed import Packed
from lcparse.formats.corpus import Corpus, Form, Sentence
from lcparse.formats.model_file import Stored, require
from lcparse.formats.sequences.reading import SYMBOLS, SequenceFormat
from lcparse.formats.text import Text, excerpt, read_text
from lcparse.grammar.rules import canonical
from lcparse.learn.objective import Step
from lcparse.learn.settings import Settings
from lcparse.messages import report
from lcparse.model.data import Dataset, Outcome, Plan, StartingPoint
from lcparse.models.chunks import saving
from lcparse.models.chunks.forests import ChunkBatch, EncodedCorpus
from lcparse.models.chunks.names import SymbolNames
from lcparse.models.chunks.reading import decompose_unknown, read_sequences
from lcparse.models.chunks.structure import BOUNDARY, PRIOR, UNKNOWN, AtomicIndex, Level, Mixture
from lcparse.models.chunks.trees import NO_PARENT, tree_nodes
from lcparse.models.sentences import CorpusLike, SentenceLike, SentenceModel, is_path
from lcparse.tree import Tree

if TYPE_CHECKING:
    import nltk

    from lcparse.grammar.spelling import CharacterSpelling, Spelling

_LEVEL_PREFIX = "units."  # of the arrays, in a model file, of the mixture that `segment` uses


class ChunkDefinition(SentenceModel):
    """The hooks of `Definition` for a mixture of generators. A forest's keys are its outcomes."""

    description = "a chunk model"
    unit = "sequence"

    def __init__(
        self,
        mixture: Mixture,
        reading: SequenceFormat,
        names: Mapping[int, str] | None = None,
        level: Level = "generators",
        level_mixture: Mixture | None = None,
    ) -> None:
        self.mixture, self.reading, self.level = mixture, reading, level
        self._given_names, self._level_mixture = names or {}, level_mixture

    @cached_property
    def names(self) -> SymbolNames:
        """What the symbols of `mixture` are called."""
        return SymbolNames(self.mixture.structure, self._given_names)

    # Reading sequences.

    @property
    def symbols(self) -> str:
        return self.reading.symbols

    def read(
        self,
        path: CorpusLike | Text,
        form: Form = "tokens",
        encoding: str = "utf-8",
        counts: bool = False,
    ) -> Corpus:
        corpus, actual = read_sequences(
            path, self.reading, form=form, encoding=encoding, counts=counts, weight=self.word_weight
        )
        if actual.symbols != self.reading.symbols:
            cause = f"this is FASTA, but the model was trained on {self.reading.symbols}"
            report(f"{cause}; check that the two go together", corpus.source, None)
        return (
            decompose_unknown(corpus, self._atomics) if actual.symbols == "characters" else corpus
        )

    def sentence(self, given: SentenceLike, form: Form = "tokens") -> Sentence:
        if form != "tokens":
            given = super().sentence(given, form)
        return self.read([given], form).sentences[0]

    def dataset(self, data: Any) -> Dataset[Sentence]:
        """Any symbol is possible, so a file that seems to be the wrong one gets only a warning."""
        dataset = super().dataset(data)
        if dataset.source and not isinstance(data, Dataset):
            sentences = dataset.observations
            if unknown := self._unknown_words(one.words for one in sentences):
                num_unknown = [sum(map(unknown.__contains__, one.words)) for one in sentences]
                lengths = [len(one.words) for one in sentences]
                if 2 * dataset.times @ num_unknown > dataset.times @ lengths:
                    cause = "most symbols here are new to the model; check that the two go together"
                    report(cause, dataset.source, None)
        return dataset

    # Unknown words, each of which costs the generator `<unk>` and then its spelling.

    @cached_property
    def _atomics(self) -> AtomicIndex:
        return AtomicIndex(self.mixture.structure.words)

    def is_known(self, word: str) -> bool:
        return self._atomics[word] != UNKNOWN

    def _unknown_words(self, sequences: Iterable[Sequence[str]]) -> set[str]:
        return {word for word in set[str]().union(*sequences) if not self.is_known(word)}

    @property
    def _is_open(self) -> bool:
        """Whether unknown words have any probability."""
        return bool(self.mixture.generator_probs()[UNKNOWN] > 0)

    @cached_property
    def _spelling(self) -> Spelling | CharacterSpelling:
        from lcparse.grammar.spelling import CharacterSpelling, Spelling

        spelling = Spelling if self.reading.symbols == "tokens" else CharacterSpelling
        return spelling(map(canonical, self.mixture.structure.words))

    def _spelling_log_probs(self, words: Sequence[str]) -> Floats:
        """For each word, the log-probability of its spelling given its atomic: 0 if it is known."""
        if not (unknown := list(self._unknown_words([words]))):
            return np.zeros(len(words))
        log_probs = self._spelling.log_probs(list(map(canonical, unknown)))
        by_word = dict(zip(unknown, log_probs.tolist(), strict=True))
        return np.array([by_word.get(word, 0.0) for word in words])

    # From sequences to forests.

    def plan(self, observations: Sequence[Sentence], reused: bool) -> Plan:
        plan = self._batched(observations)
        if not any(UNKNOWN in batch.atomics for batch in cast(list[ChunkBatch], plan.batches)):
            return plan
        words = [word for sentence in observations for word in sentence.words]
        owners = np.arange(len(observations)).repeat([len(one.words) for one in observations])
        spellings = sums(owners, self._spelling_log_probs(words), len(observations))
        return plan._replace(log_factors=spellings)

    def _batched(self, sentences: Sequence[Sentence]) -> Plan:
        """A plan without spellings. A sequence that is plainly impossible is in no batch."""
        structure, sequences = self.mixture.structure, [sentence.words for sentence in sentences]
        missing = set() if self._is_open else self._unknown_words(sequences)
        reasons = {}
        for index, words in enumerate(sequences):
            if not words:
                reasons[index] = "the sequence is empty, and a chunk never is"
            elif missing and not missing.isdisjoint(words):
                first = next(filter(missing.__contains__, words))
                reasons[index] = f"no generator yields {excerpt(first)}"
        kept = [index for index in range(len(sequences)) if index not in reasons]
        corpus = EncodedCorpus(structure.words, map(sequences.__getitem__, kept))
        which = np.full(len(sequences), -1)
        which[kept] = corpus.which
        return Plan(corpus.batches(structure), which, reasons)

    def builder(self) -> Callable[[ChunkBatch], Packed]:
        return ChunkBatch.forest  # a batch has its rules, so the model need not travel with it

    def why_impossible(self, item: Any) -> str:
        return "no run of generators yields this sequence"

    # From outcomes to probabilities, and to what people read.

    def weights(self, keys: Ints) -> Floats:
        return self.mixture.probs[keys]

    def starting_point(self, outcomes: Ints, trained: Ints, settings: Settings) -> StartingPoint:
        """All the switches are learned, and the rules stay as they are."""
        structure, probs = self.mixture

        def fitted(step: Step) -> ChunkDefinition:
            mixture = Mixture(structure, step.switches.probs)
            return type(self)(
                mixture, self.reading, self._given_names, self.level, self._level_mixture
            )

        prior = PRIOR if settings.prior is None else settings.prior
        return StartingPoint(structure.switches(probs, prior), outcomes, fitted)

    def decode(self, observation: Sentence, keys: Sequence[int]) -> nltk.ProbabilisticTree:
        """A tree whose root has the chunks as its children. An atomic is just its word."""
        from lcparse.formats.nltk_objects import tree_to_nltk

        (structure, probs), words, outcomes = self.mixture, observation.words, ints(keys)
        root = Tree(self.names.unused("SEQUENCE"), [])
        trees = {NO_PARENT: root}
        nodes = np.column_stack(tree_nodes(structure, outcomes, len(words))).tolist()
        for node, (symbol, parent, start, _) in enumerate(nodes):
            if symbol < structure.first_superstructure:
                trees[parent].children.append(words[start])
            else:
                trees[node] = Tree(self.names.label(symbol), [])
                trees[parent].children.append(trees[node])
        log_prob = np.log(probs[outcomes]).sum() + self._spelling_log_probs(words).sum()
        return tree_to_nltk(root, float(log_prob))

    def describe(self, outcome: int) -> Outcome:
        structure, label = self.mixture.structure, self.names.label
        layout = structure.layout
        if outcome < layout.members:
            return Outcome("generators", label(structure.generators[outcome]))
        if outcome < layout.links:
            abstraction, member = structure.members[outcome - layout.members]
            return Outcome(label(abstraction), label(member))
        if outcome >= layout.end:
            return Outcome("stop", "end" if outcome == layout.end else "more")
        if outcome < layout.backoffs:
            source, target = structure.links[outcome - layout.links]
            name = "(end)" if target == BOUNDARY else label(target)
        else:
            source, name = structure.link_sources[outcome - layout.backoffs], "(afresh)"
        return Outcome("first" if source == BOUNDARY else f"after {label(source)}", name)

    # To and from a file.

    def stored(self) -> Stored:
        fields = {
            "words": self.mixture.structure.words,
            "level": self.level,
            "names": list(self._given_names.items()),
            "symbols": self.reading.symbols,
            "column": self.reading.column,
        }
        arrays = saving.to_arrays(*self.mixture)
        if self._level_mixture:
            arrays |= saving.to_arrays(*self._level_mixture, _LEVEL_PREFIX)
        return Stored("chunks", fields, arrays)

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        fields, arrays = stored.fields, stored.arrays
        words, level = tuple(fields["words"]), fields["level"]
        names = {int(symbol): name for symbol, name in fields["names"]}
        reading = SequenceFormat(fields["symbols"], fields["column"])
        for texts in (words, names.values()):
            require(len(set(map(str.encode, texts))) == len(texts))  # distinct, and valid Unicode
        require(level in get_args(Level) and reading.symbols in SYMBOLS)
        require(reading.column is None or (isinstance(reading.column, int) and reading.column > 0))
        level_mixture = None
        if level != "generators":
            level_mixture = saving.read_mixture(words, arrays, _LEVEL_PREFIX)
        return cls(saving.read_mixture(words, arrays), reading, names, level, level_mixture)

    @classmethod
    def from_source(cls, source: Any, encoding: str) -> Self:
        cause = "this is no chunk model; make one with `lcparse chunk train`"
        if is_path(source):
            read_text(source, encoding)  # which says what is wrong with a path that cannot be read
            raise InputError(cause, os.fspath(source))
        raise InputError(cause)
