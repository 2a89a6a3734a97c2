"""Training a chunk model: its structure, unless that is given, and then its probabilities."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Unpack

import numpy as np

from lcparse.chunking import asnf, levels, linking
from lcparse.chunking.api import LEVELS, ChunkModel, as_sequences, why_not
from lcparse.chunking.forests import Sequences, batches, observed
from lcparse.chunking.search import Fit, Search
from lcparse.chunking.structure import Mixture, Structure
from lcparse.errors import InputError
from lcparse.formats.corpus import Corpus
from lcparse.formats.sequences import Reading
from lcparse.learn.em import Settings, Step, learn
from lcparse.learn.objective import Data
from lcparse.learn.progress import Training, Watcher
from lcparse.learn.settings import Options
from lcparse.loading import GrammarLike, load
from lcparse.messages import report
from lcparse.model import CorpusLike, Failure, nothing_parses

PRIOR = 0.1
_SETTLED = 1e-5  # the tolerance after a search, as a share of the log-likelihood


class _Run:
    """The steps of training. `mixture` is always that of the last one, so it can be cut short."""

    mixture: Mixture

    def __init__(self, corpus: Corpus, words: tuple[str, ...], settings: Settings) -> None:
        self.corpus, self.settings = corpus, settings
        self.sequences = Sequences(words, [one.words for one in corpus.sentences])
        self.fits: list[Fit] = []  # before the search, after its strings, after its abstractions
        self.skipped = 0

    def searched(self, words: tuple[str, ...], weight: float, dependent: bool) -> Iterator[Step]:
        size = self.sequences.times @ self.sequences.lengths
        random = np.random.default_rng(self.settings.seed)
        penalty = weight * math.log(size + 1) / 2
        search = Search(self.sequences, penalty, self.settings.threads, random)
        fit = search.atomics(words)
        self.fits = [fit] * 3
        yield self._taken(fit.structure, fit.step)
        for number, stage in enumerate([search.strings, search.abstractions, search.links], 1):
            for fit in stage(fit) if dependent or number < 3 else ():  # noqa: B020
                self.fits[number:] = [fit] * (3 - number)
                yield self._taken(fit.structure, fit.step)
        if self.settings.tolerance is None and self.settings.iterations is None:
            self.settings = replace(self.settings, tolerance=_SETTLED * abs(fit.objective))

    def _taken(self, structure: Structure, step: Step) -> Step:
        self.mixture = Mixture(structure, (step.better or step).switches.probs)
        return step

    def _data(self, sequences: Sequences) -> Data:
        threads = self.settings.threads
        return observed(
            list(batches(self.mixture.structure, sequences, threads)), sequences, threads
        )

    def learned(self, held_out: Corpus | None) -> Iterator[Step]:
        structure, probs = self.mixture
        prior = PRIOR if self.settings.prior is None else self.settings.prior
        other = held_out and self._data(Sequences(structure.words, [s.words for s in held_out[0]]))
        switches = structure.switches(probs, prior)
        for step in learn(self._data(self.sequences), switches, self.settings, other):
            if step.number == 0:
                self._report(step)
            yield self._taken(structure, step)

    def _report(self, step: Step) -> None:
        sentences, known = self.corpus.sentences, self.mixture.structure.words
        failed = [sentences[i] for i in np.flatnonzero(step.left_out[self.sequences.which])]
        failures = [Failure(one, why_not(one.words, known)) for one in failed]
        if step.left_out.all():
            raise nothing_parses(self.corpus, failures)
        for sentence, reason in failures:
            report(reason, self.corpus.source, sentence.line)
        self.skipped = len(failures)


def _nonempty(corpus: Corpus) -> Corpus:
    sentences = [one for one in corpus.sentences if one.words]
    if not sentences:
        raise nothing_parses(corpus, [])
    return corpus._replace(sentences=sentences)


def train_chunks(
    corpus: CorpusLike,
    grammar: GrammarLike | None = None,
    *,
    characters: bool = False,
    column: int | None = None,
    dependent: bool = False,
    level: str | None = None,
    penalty: float = 1.0,
    held_out: CorpusLike | None = None,
    encoding: str = "utf-8",
    watcher: Watcher | None = None,
    **options: Unpack[Options],
) -> ChunkModel:
    """Learn a chunk model from unlabelled sequences.

    A file holds lines of tokens, lines of `characters`, FASTA, or CoNLL rows whose `column`, from
    1, is read. The generators are the alternatives of the start of `grammar`, or else are found by
    a search in which a rule costs `penalty` times half the logarithm of the size of the corpus.
    With `dependent`, each depends on the one before. `level` is what `segment` takes for a chunk,
    which is otherwise chosen from the data. The rest is as for `train`.
    """
    settings = Settings(**options)
    if level not in ((None, *LEVELS) if grammar is None else (None, "generators")):
        choices = ", ".join(LEVELS) if grammar is None else "generators, since a grammar is given"
        raise InputError(f"there is no level '{level}' here; choose {choices}")
    if not 0 < penalty < math.inf:
        raise InputError(f"penalty must be a number above 0, not {penalty}")
    reading = Reading("characters" if characters else "tokens", column, forced=column is not None)
    sentences, reading = as_sequences(corpus, reading, encoding)
    other = None if held_out is None else _nonempty(as_sequences(held_out, reading, encoding)[0])
    names: dict[int, str] = {}
    if grammar is None:
        words = tuple(sorted({word for one in sentences.sentences for word in one.words}))
        run = _Run(_nonempty(sentences), words, settings)
    else:
        mixture, names, _ = asnf.from_grammar(load(grammar, encoding).chart_model.grammar())
        run = _Run(_nonempty(sentences), mixture.structure.words, settings)
        run.mixture = linking.possible(mixture, run.sequences) if dependent else mixture

    def steps() -> Iterator[Step]:
        if grammar is None:
            yield from run.searched(words, penalty, dependent)
        yield from run.learned(other)

    training = Training()
    numbered = (step._replace(number=number) for number, step in enumerate(steps()))
    training.follow(numbered, watcher or Watcher())
    training.skipped = run.skipped
    if level is None:
        level = levels.choose(reading.symbols, *run.fits) if run.fits else "generators"
    units = None
    if level != "generators":
        units = levels.words(run.fits[1]) if level == "words" else levels.phrases(run.fits[0])
    return ChunkModel(run.mixture, reading._replace(forced=False), names, level, units, training)
