"""Training a PLCG or a PCFG on plain or bracketed sentences."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, distinct, ints, lookup, offsets
from lcparse.chart.corpus import Observed
from lcparse.chart.estimate import Estimate, Pooled
from lcparse.chart.lattice import CERTAIN, Lattice, Observation
from lcparse.chart.model import ChartModel
from lcparse.errors import InputError
from lcparse.forest.interface import Forest
from lcparse.forest.layered import Layered
from lcparse.formats.corpus import Corpus, Sentence, Stream
from lcparse.learn.em import Data, Settings, Step, learn
from lcparse.learn.progress import Callback, Training
from lcparse.messages import report
from lcparse.models.sentences import Failure, nothing_parses
from lcparse.run.threads import Batches

PRIOR = 0.1
MAX_CAP = 200  # words


def _prior(model: ChartModel, outcomes: Ints, prior: float | None) -> tuple[Pooled, Floats]:
    """The shape of each switch's prior counts, and their total."""
    if prior is None and (counted := model.estimate.counted):
        pooled, layer = Pooled(model.formalism, outcomes, counted), counted.layers[0]
        return pooled, lookup(layer.switches, layer.evidence, pooled.keys, 1)
    prior = PRIOR if prior is None else float(prior)
    pooled = Pooled(model.formalism, outcomes, Estimate(uniform=True) if prior else model.estimate)
    return pooled, prior * pooled.choices.astype(np.float64)


class _Sentences:
    """A corpus as one forest over the model's outcomes. Of a sentence, only its line is kept."""

    def __init__(
        self,
        model: ChartModel,
        corpus: Corpus | Stream,
        cap: int | None,
        threads: int | None,
        callback: Callback,
    ) -> None:
        self.corpus, self._lines = corpus, array("q")
        self.observed, self._places = Observed(model.charts, self._read(cap)), [ints([])]
        batches = Batches(self._forests(threads, callback), threads)
        self.order = np.concatenate(self._places)  # of the forest's observations, among all
        if not len(batches):
            self.report(np.zeros(0, np.bool_))
        self.forest = Layered(batches, model.formalism.weights(batches.outcomes))

    def _read(self, cap: int | None) -> Iterator[Sentence]:
        for sentence in self.corpus.sentences:
            if cap is not None and len(sentence.words) > cap:
                cause = f"{len(sentence.words)} words are past the cap of {cap}; raise the cap"
                raise InputError(cause, self.corpus.source, sentence.line)
            self._lines.append(sentence.line or 0)
            yield sentence

    def _forests(self, threads: int | None, callback: Callback) -> Iterator[Forest]:
        done = 0
        for members, forest in self.observed.forests(threads):
            self._places.append(members)
            callback.built(done := done + len(members), len(self.observed.observations))
            yield forest

    def data(self, outcomes: Ints) -> Data:
        places = outcomes.searchsorted(self.forest.outcomes)
        return Data(self.forest, self.observed.times[self.order], places)

    def report(self, impossible: Bools) -> int:
        """Tell of the sentences that are left out, and count them."""
        possible = np.zeros(len(self.observed.observations), np.bool_)
        possible[self.order] = ~impossible
        failures = [
            Failure(Sentence((), self._lines[i] or None), self.observed.reason(i))
            for i in self.observed.failed(possible)
        ]
        if not possible.any():
            raise nothing_parses(self.corpus, failures)
        for sentence, reason in failures:
            report(reason, self.corpus.source, sentence.line)
        return len(failures)


def _any_sentence(model: ChartModel, cap: int) -> Layered:
    """A forest with an observation for each length up to `cap`: all sentences of that length."""
    if not 1 <= cap <= MAX_CAP:
        raise InputError(f"the cap on length must be from 1 to {MAX_CAP}, not {cap}")
    starts, words = offsets(np.arange(cap + 1)), len(model.formalism.grammar.words)
    size = int(starts[-1])
    terminal = np.tile(np.arange(words), size)
    at, certain = np.arange(size + 1) * words, np.full(len(terminal), CERTAIN)
    lattice = Lattice(starts, np.zeros(size, np.int64), at, terminal, certain)
    forest = model.charts.search(lattice, [model.charts.allowed(Observation(()))] * (cap + 1))
    if forest is None:
        raise InputError(f"the chart of all sentences of {cap} words is too large; lower the cap")
    return Layered(forest, model.formalism.weights(forest.outcomes))


def train(
    model: ChartModel,
    corpus: Corpus | Stream,
    settings: Settings,
    callback: Callback,
    held_out: Corpus | Stream | None = None,
    capped_at: int | None = None,
) -> tuple[ChartModel, Training]:
    """Learn from `model` on. A KeyboardInterrupt ends it early, with the model so far.

    The default prior adds `PRIOR` to every expected count, or, for a model that was counted on a
    treebank, the treebank's smoothed counts. Sentences longer than `capped_at` were never seen.
    """
    training, threads = Training(), settings.threads
    with training.timing("parse"):
        short = None if capped_at is None else _any_sentence(model, capped_at)
        seen = _Sentences(model, corpus, capped_at, threads, callback)
        unseen = held_out and _Sentences(model, held_out, capped_at, threads, Callback())
        forests = [seen.forest, *([unseen.forest] if unseen else []), *([short] if short else [])]
        outcomes = distinct(np.concatenate([forest.outcomes for forest in forests]))
        pooled, strength = _prior(model, outcomes, settings.prior)
        switches, data = pooled.switches(model.estimate, strength), seen.data(outcomes)
        test = unseen.data(outcomes) if unseen else None
        if unseen and test:
            unseen.report(test.log_probs(switches.probs) == -np.inf)
        condition = None
        if short:
            condition = Data(short, np.ones(len(short)), outcomes.searchsorted(short.outcomes))
        parameters = int((pooled.choices[distinct(pooled.switch[data.places])] - 1).sum())

    def reporting(steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if step.number == 0:
                training.skipped = seen.report(step.left_out)
            yield step

    steps = learn(data, switches, settings, test, condition, parameters)
    last = training.follow(reporting(steps), callback)
    if last.number:
        model = replace(model, estimate=pooled.estimate(last.switches))
    return model, training
