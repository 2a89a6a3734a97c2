"""Training models with hidden states, on a treebank or on plain sentences."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from lcparse.chart.corpus import Observed
from lcparse.errors import InputError
from lcparse.forest.packed import Packed
from lcparse.forest.pruning import prune_by_posterior
from lcparse.formats.corpus import Corpus
from lcparse.grammar.extraction import extract
from lcparse.grammar.rules import Grammar
from lcparse.grammar.transforms import Transform, count_rules
from lcparse.learn.progress import Callback, Training
from lcparse.learn.settings import Settings
from lcparse.messages import log
from lcparse.model.fitting import fit, training_job
from lcparse.models import counting
from lcparse.models.engine import Engine
from lcparse.models.formalisms import chart_model_of, formalism_named
from lcparse.models.grammar_model import GrammarModel
from lcparse.models.latent.binarising import ready
from lcparse.models.latent.gold import gold_forests
from lcparse.models.latent.model import LatentEngine, LatentModel
from lcparse.models.latent.refinement import Refinement, Unsplit, packed_forests
from lcparse.models.latent.smoothing import Strengths
from lcparse.models.latent.splitting import Schedule, Splitter
from lcparse.tree import Tree

MAX_ROUNDS, MAX_GRAMMARS = 8, 32
_HELD_OUT, _MAX_CHOSEN, _GAIN = 400, 5, 0.1  # trees, rounds and F1, to choose the rounds
LEAST_POSTERIOR = 1e-3  # with no states, of an edge that states are learned on

ON_TREES = Schedule(Strengths(0.06, 5, 10, 0.1, 7, 15, 10), 0.9, (30, 20), (15,), 0.55)
ON_SENTENCES = Schedule(Strengths(0.1, 2, 10, 0.3), 0.9, (50,), ())


def _checked(rounds: int, product: int, settings: Settings) -> None:
    settings.require_fit_for_latent()
    if rounds not in range(1, MAX_ROUNDS + 1) or product not in range(1, MAX_GRAMMARS + 1):
        raise InputError(
            f"latent must be from 0 to {MAX_ROUNDS}, and product from 1 to {MAX_GRAMMARS}"
        )


def _learn(
    splitter: Splitter,
    rounds: int,
    product: int,
    settings: Settings,
    record: Training,
    callback: Callback,
) -> LatentModel:
    refinements: list[Refinement] = []
    for run in range(product):
        last: Callable[[], Refinement] | None = None
        try:
            for last in islice(splitter.rounds(settings, record, callback, run), rounds):  # noqa: B007
                pass
            if last and not (record.interrupted and refinements):  # it would spoil a product
                refinements.append(last())
        except KeyboardInterrupt:  # between steps of EM
            if not refinements:
                if last is None:
                    raise
                refinements.append(last())
            record.interrupted = True
        if record.interrupted:
            break
    model = LatentModel(LatentEngine(splitter.unsplit, refinements))
    model.training = record
    return model


def _tree_splitter(trees: Sequence[Tree], kind: str, transform: Transform) -> Splitter:
    markov = transform.markov or 0
    counts = count_rules(
        trees,
        replace(
            transform, markov=markov, binary=True, copies=formalism_named(kind).states_on_goals
        ),
    )
    extracted = extract(counts, smooth=True)
    model = counting.estimate(kind, counts, extracted)
    forests = gold_forests(model.formalism, counts, extracted)
    return Splitter(Unsplit(model), forests, np.ones(len(trees)), ON_TREES)


def choose_rounds(
    trees: Sequence[Tree], kind: str, transform: Transform, settings: Settings, callback: Callback
) -> int:
    """The number of rounds after which one more gains nothing in F1 on held-out trees."""
    settings.require_fit_for_latent()
    settings = replace(settings, checkpoint=None)  # it belongs to the training that follows
    every = max(10, len(trees) // _HELD_OUT)
    if len(trees) < every:
        return 1
    kept = [tree for place, tree in enumerate(trees) if place % every]
    splitter, record, best = _tree_splitter(kept, kind, transform), Training(), -1.0
    for done, result in enumerate(islice(splitter.rounds(settings, record, callback), _MAX_CHOSEN)):
        if record.interrupted:
            raise KeyboardInterrupt
        f1 = (
            LatentModel(LatentEngine(splitter.unsplit, [result()]))
            .evaluate(trees[::every], threads=settings.threads)
            .f1
        )
        log.warning("Round %d has an F1 of %.2f on held-out trees.", done + 1, f1)
        if f1 < best + _GAIN:
            return done
        best = f1
    return _MAX_CHOSEN


def on_trees(
    trees: Sequence[Tree],
    kind: str,
    transform: Transform,
    rounds: int,
    product: int,
    settings: Settings,
    callback: Callback,
) -> LatentModel:
    _checked(rounds, product, settings)
    record = Training()
    with record.timing("parse"):
        splitter = _tree_splitter(trees, kind, transform)
    callback.built(len(trees), len(trees))
    return _learn(splitter, rounds, product, settings, record, callback)


def on_sentences(
    grammar: Grammar,
    kind: str,
    corpus: Corpus,
    rounds: int,
    product: int,
    settings: Settings,
    callback: Callback,
) -> LatentModel:
    """The `settings` govern the first training, with no states, and then each round."""
    _checked(rounds, product, settings)
    start = chart_model_of(kind, ready(grammar, formalism_named(kind).states_on_goals))
    with training_job(settings, callback) as job:
        fitted = fit(GrammarModel(Engine(start)), corpus, job)
    model, record = fitted.engine.chart_model, job.training

    def pruned(forest: Packed) -> Packed:
        return prune_by_posterior(forest, model.weights(forest.outcomes), LEAST_POSTERIOR)

    with record.timing("parse"):
        observed = Observed(model.charts, corpus.sentences)
        parts = packed_forests(observed, pruned, settings.threads)
        places, forests = zip(*parts, strict=True)
    times = observed.times[np.concatenate(places)]
    splitter = Splitter(Unsplit(model), forests, times, ON_SENTENCES)
    return _learn(splitter, rounds, product, settings, record, callback)
