"""Training a PLCG or a PCFG on plain or bracketed sentences."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from lcparse.arrays import Floats, Ints, lookup
from lcparse.forest.layered import Layered
from lcparse.formats.corpus import Corpus
from lcparse.learn.em import Settings, Step, em
from lcparse.learn.progress import Training, Watcher
from lcparse.learn.threads import Batches
from lcparse.messages import report
from lcparse.model import nothing_parses
from lcparse.parsing.corpus import Observed
from lcparse.parsing.estimate import Estimate, Pooled
from lcparse.parsing.model import ChartModel

PRIOR = 0.1


def _prior(model: ChartModel, outcomes: Ints, prior: float | None) -> tuple[Pooled, Floats]:
    """The shape of each switch's prior counts, and their total."""
    if prior is None and (counted := model.estimate.counted):
        pooled, layer = Pooled(model.family, outcomes, counted), counted.layers[0]
        return pooled, lookup(layer.switches, layer.evidence, pooled.keys, 1)
    prior = PRIOR if prior is None else float(prior)
    pooled = Pooled(model.family, outcomes, Estimate(uniform=True) if prior else model.estimate)
    return pooled, prior * pooled.choices.astype(np.float64)


def train(
    model: ChartModel, corpus: Corpus, settings: Settings, watcher: Watcher
) -> tuple[ChartModel, Training]:
    """Learn from `model` on. A KeyboardInterrupt ends it early, with the model so far.

    The default prior adds `PRIOR` to every expected count, or, for a model that was counted on a
    treebank, the treebank's smoothed counts.
    """
    training = Training()
    with training.timing("parse"):
        observed = Observed(model.charts, corpus.sentences)
        possible = np.zeros(len(observed.observations), np.bool_)
        places, forests, done = [], [], 0
        for members, part in observed.forests(settings.threads):
            places.append(members)
            forests.append(part)
            watcher.built(done := done + len(members), len(possible))
        if not forests:
            raise nothing_parses(corpus, observed.failures(possible))
        order, batches = np.concatenate(places), Batches(forests, settings.threads)
        forest = Layered(batches, model.family.weights(batches.outcomes))
        pooled, strength = _prior(model, forest.outcomes, settings.prior)
        switches = pooled.switches(model.estimate, strength)

    def reporting(steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if step.number == 0:
                possible[order] = ~step.left_out
                failures = observed.failures(possible)
                if not possible.any():
                    raise nothing_parses(corpus, failures)
                for sentence, reason in failures:
                    report(reason, corpus.source, sentence.line)
                training.skipped = len(failures)
            yield step

    last = training.follow(
        reporting(em(forest, observed.times[order], switches, settings)), watcher
    )
    if last.number:
        model = replace(model, estimate=pooled.estimate(last.switches))
    return model, training
