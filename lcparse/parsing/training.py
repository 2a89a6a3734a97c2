"""Training a model on plain or bracketed sentences."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
from numba.core import event

from lcparse.arrays import lookup
from lcparse.errors import InputError
from lcparse.forest.layered import Layered
from lcparse.formats.corpus import Corpus
from lcparse.learn.em import Step, em
from lcparse.learn.threads import Batches
from lcparse.parsing.corpus import Failure, Observed
from lcparse.parsing.estimate import Estimate, Pooled
from lcparse.parsing.model import GrammarModel

PRIOR = 0.1


class Watcher:
    """Is told how training goes, and does nothing about it."""

    def parsed(self, done: int, total: int) -> None:
        """Forests are built for `done` of `total` distinct sentences."""

    def skipped(self, failures: list[Failure]) -> None:
        """These sentences are left out."""

    def stepped(self, step: Step) -> None:
        """A step is done."""


@dataclass
class Training:
    """How a model was trained."""

    log_likelihood: list[float] = field(default_factory=list)  # after 0, 1, … steps
    skipped: list[Failure] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)  # to parse and to learn
    critical: bool = False  # whether it had to move off a point with infinite expected counts
    interrupted: bool = False

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        """Time a stage, leaving out the time to compile or load kernels."""
        compiling: list[float] = []
        start = time.perf_counter()
        try:
            with event.install_timer("numba:compiler_lock", compiling.append):
                yield
        finally:
            self.seconds[name] = time.perf_counter() - start - sum(compiling)


def nothing_parses(corpus: Corpus, failures: list[Failure]) -> InputError:
    if not failures:
        return InputError("there are no sentences; write one on each line", corpus.source)
    (sentence, reason), count = failures[0], len(failures)
    cause = f"{reason}. None of the {count:,} sentences parses" if count > 1 else reason
    return InputError(cause, corpus.source, sentence.line)


def train(
    model: GrammarModel,
    corpus: Corpus,
    prior: float | None = None,
    iterations: int | None = None,
    tolerance: float | None = None,
    threads: int | None = None,
    watcher: Watcher | None = None,
) -> tuple[GrammarModel, Training]:
    """Run EM from `model`. A KeyboardInterrupt after the first measurement ends it early.

    `prior` is added to every expected count. By default that is `PRIOR`, but a model that was
    counted on a treebank has the treebank's counts added instead.
    """
    for name, value in (("prior", prior), ("iterations", iterations), ("tolerance", tolerance)):
        if value is not None and not 0 <= value < math.inf:
            raise InputError(f"{name} must be a number from 0 up, not {value}")
    training, watcher, family = Training(), watcher or Watcher(), model.family
    with training.timing("parse"):
        observed = Observed(model.charts, corpus.sentences)
        possible = np.zeros(len(observed.observations), np.bool_)
        places, forests, done = [], [], 0
        for members, part in observed.forests(threads):
            places.append(members)
            forests.append(part)
            watcher.parsed(done := done + len(members), len(possible))
        if not forests:
            raise nothing_parses(corpus, observed.failures(possible))
        order, batches = np.concatenate(places), Batches(forests, threads)
        forest = Layered(batches, family.weights(batches.outcomes))
        if prior is None and (counted := model.estimate.counted):
            pooled, layer = Pooled(family, forest.outcomes, counted), counted.layers[0]
            strength = lookup(layer.switches, layer.evidence, pooled.keys, 1)
        else:
            prior = PRIOR if prior is None else prior
            pooled = Pooled(family, forest.outcomes, Estimate(True) if prior else model.estimate)
            strength = float(prior) * pooled.choices
        switches = pooled.switches(model.estimate, strength)

    steps, last = em(forest, observed.times[order], switches, iterations, tolerance), None
    with training.timing("learn"):
        try:
            for step in steps:
                last = step
                training.log_likelihood.append(step.log_likelihood)
                training.critical |= step.critical
                if step.number == 0:
                    possible[order] = ~step.left_out
                    training.skipped = observed.failures(possible)
                    if not possible.any():
                        raise nothing_parses(corpus, training.skipped)
                    watcher.skipped(training.skipped)
                watcher.stepped(step)
        except KeyboardInterrupt:
            if last is None:
                raise
            training.interrupted = True
    if last and last.number:
        model = replace(model, estimate=pooled.estimate(last.switches))
    return model, training
