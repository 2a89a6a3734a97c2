"""Training a chunk model: its structure, unless that is given, and then its probabilities."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Unpack

import numpy as np

from lcparse.errors import InputError
from lcparse.formats.corpus import Corpus, Form
from lcparse.formats.prose.tokenizer import no_vocabulary
from lcparse.formats.sequences.reading import SequenceFormat
from lcparse.grammar.rules import first_spellings
from lcparse.learn.em import Settings, Step, learn
from lcparse.learn.objective import Data
from lcparse.learn.progress import Callback, Training
from lcparse.learn.settings import Options
from lcparse.messages import report
from lcparse.model.data import Failure
from lcparse.models.chunks import asnf, levels
from lcparse.models.chunks.forests import Sequences, batches, observed
from lcparse.models.chunks.model import (
    LEVELS,
    ChunkModel,
    as_known,
    as_sequences,
    numbered,
    why_not,
)
from lcparse.models.chunks.search import linking
from lcparse.models.chunks.search.evidence import Fit
from lcparse.models.chunks.search.rounds import Search
from lcparse.models.chunks.structure import PRIOR, Atomics, Mixture
from lcparse.models.grammar_model import GrammarLike, GrammarModel
from lcparse.models.sentences import CorpusLike, nothing_parses
from lcparse.run.hosting import hosted

_UNSPACED = 0.8  # the share of one-token lines past which text seems to have no spaces
_SETTLED = 1e-5  # the tolerance after a search, as a share of the log-likelihood


class _Run:
    """The steps of training. `mixture` is always that of the last one, so it can be cut short."""

    mixture: Mixture

    def __init__(
        self, corpus: Corpus, words: tuple[str, ...], held_out: Corpus | None, settings: Settings
    ) -> None:
        self.corpus, self.settings, self.skipped = corpus, settings, 0
        self.sequences = numbered(corpus, words)
        self.held_out = numbered(held_out, words) if held_out else None
        self.fits: list[Fit] = []

    def searched(self, weight: float, dependent: bool) -> Iterator[Step]:
        settings, penalty = self.settings, weight * math.log(self.sequences.size + 1) / 2
        search = Search(self.sequences, penalty, dependent, settings)
        self.fits = search.progress.fits
        for step in search.steps():
            self.mixture = Mixture(self.fits[-1].structure, step.switches.probs)
            yield step._replace(checkpoint=search.checkpoint.written)
        if settings.tolerance is None and settings.iterations is None:
            settings = replace(settings, tolerance=_SETTLED * abs(self.fits[-1].objective))
        own = settings.checkpoint and f"{settings.checkpoint}.em"
        for step in self._learned(replace(settings, checkpoint=own)):
            # The search may have written its first checkpoint after its last step.
            first = search.checkpoint.written if step.number == 0 else None
            yield step._replace(checkpoint=first or step.checkpoint)

    def given(self, mixture: Mixture, dependent: bool) -> Iterator[Step]:
        self.mixture = linking.possible(mixture, self.sequences) if dependent else mixture
        yield from self._learned(self.settings)

    def _learned(self, settings: Settings) -> Iterator[Step]:
        (structure, probs), threads = self.mixture, settings.threads

        def data(sequences: Sequences) -> Data:
            return observed(batches(structure, sequences, threads), sequences, threads)

        switches = structure.switches(probs, PRIOR if settings.prior is None else settings.prior)
        held_out = data(self.held_out) if self.held_out else None
        for step in learn(data(self.sequences), switches, settings, held_out):
            if step.number == 0:
                self._report(step)
            self.mixture = Mixture(structure, (step.better or step).switches.probs)
            yield step

    def _report(self, step: Step) -> None:
        sentences, known = self.corpus.sentences, Atomics(self.mixture.structure.words)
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


def _vocabulary(corpus: Corpus) -> tuple[str, ...]:
    lone = [one for one in corpus.sentences if len(one.words) == 1 < len(one.words[0])]
    if len(lone) > _UNSPACED * len(corpus.sentences):
        cause = "most lines are a single token, with nothing to chunk; try --characters"
        report(cause, corpus.source, None)
    return tuple(sorted(first_spellings(w for one in corpus.sentences for w in one.words).values()))


def train_chunks(
    corpus: CorpusLike,
    grammar: GrammarLike | None = None,
    *,
    characters: bool = False,
    column: int | None = None,
    form: Form = "tokens",
    counts: bool = False,
    dependent: bool = False,
    level: str | None = None,
    penalty: float | None = None,
    held_out: CorpusLike | None = None,
    encoding: str = "utf-8",
    callback: Callback | None = None,
    **options: Unpack[Options],
) -> ChunkModel:
    """Learn a chunk model from unlabelled sequences.

    A file holds lines of tokens, lines of `characters`, FASTA, or CoNLL rows whose `column`, from
    1, is read. The generators are the alternatives of the start of `grammar`, or else are found by
    a search in which a rule costs `penalty`, or 1, times half the logarithm of the corpus's size.
    With `dependent`, each depends on the one before. `level` is what `segment` takes for a chunk,
    which is otherwise chosen from the data. `form`, `counts` and the rest are as for `train`.
    """
    settings = Settings(**options)
    if level not in ((None, *LEVELS) if grammar is None else (None, "generators")):
        choices = ", ".join(LEVELS) if grammar is None else "generators, since a grammar is given"
        raise InputError(f"there is no level '{level}' here; choose {choices}")
    if penalty is not None and grammar is not None:
        raise InputError("a penalty is for a search, and there is none when a grammar is given")
    if penalty is not None and not 0 < penalty < math.inf:
        raise InputError(f"penalty must be a number above 0, not {penalty}")
    reading = SequenceFormat(
        "characters" if characters else "tokens", column, forced=column is not None
    )
    start = None if grammar is None else GrammarModel.load(grammar, encoding)
    written = form, encoding, counts, start.word_weight if start else no_vocabulary
    sentences, reading = as_sequences(corpus, reading, *written)
    other = None if held_out is None else _nonempty(as_sequences(held_out, reading, *written)[0])
    names: dict[int, str] = {}
    if start is None:
        run = _Run(_nonempty(sentences), _vocabulary(sentences), other, settings)
        steps = run.searched(penalty or 1, dependent)
    else:
        mixture, names, _ = asnf.from_grammar(start.engine.chart_model.grammar())
        words = mixture.structure.words
        sentences = as_known(sentences, reading, Atomics(words))
        other = other and as_known(other, reading, Atomics(words))
        run = _Run(_nonempty(sentences), words, other, settings)
        steps = run.given(mixture, dependent)
    training = Training()
    with hosted(settings):
        counted = (step._replace(number=number) for number, step in enumerate(steps))
        training.follow(counted, callback or Callback())
    training.skipped = run.skipped
    level, units = levels.of(run.fits, reading.symbols, level) if run.fits else ("generators", None)
    model = ChunkModel(run.mixture, reading._replace(forced=False), names, level, units, training)
    if other and grammar is None:  # under a grammar, sequences with unknown symbols were left out
        spelled = model.spelling_log_probs(other.sentences) @ np.array(other.times)
        training.held_out = [value + float(spelled) for value in training.held_out]
    return model
