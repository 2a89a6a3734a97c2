"""Training models with hidden states, on a treebank or on plain sentences."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from lcparse.errors import InputError
from lcparse.formats.corpus import Corpus, CorpusFile
from lcparse.grammar.extraction import extract
from lcparse.grammar.rules import Grammar
from lcparse.grammar.transforms import Transform, count_rules
from lcparse.learn.progress import Callback
from lcparse.learn.settings import Settings
from lcparse.messages import log
from lcparse.model.fitting import TrainingJob, fit, training_job
from lcparse.models import counting
from lcparse.models.engine import Engine
from lcparse.models.formalisms import chart_model_of, formalism_named
from lcparse.models.grammar_model import GrammarModel
from lcparse.models.latent.binarising import binarised
from lcparse.models.latent.forests import TrainingForests
from lcparse.models.latent.gold import gold_batches
from lcparse.models.latent.model import LatentEngine, LatentModel
from lcparse.models.latent.refinement import Refinement, Unsplit
from lcparse.models.latent.smoothing import Smoothing
from lcparse.models.latent.split_merge import Schedule, SplitMerge
from lcparse.tree import Tree

MAX_ROUNDS, MAX_GRAMMARS = 8, 32

# `--latent auto` holds out a tenth of the trees, up to about this many, and adds rounds while each
# gains enough F1 on them. These are limits on its cost, and were not tuned.
_MAX_HELD_OUT, _MAX_AUTO_ROUNDS, _MIN_F1_GAIN = 400, 5, 0.1

# On plain sentences, states are learned only on the edges to which the unsplit model gives a
# posterior above this. That is about a thirtieth of them, so training is that much faster.
MIN_EDGE_POSTERIOR = 1e-3

# These were chosen by F1 on dev sets and on held-out training files. Petrov et al. (2006) have the
# same scheme, but merge half of the splits and smooth only towards the mean of a symbol's states.
ON_TREES = Schedule(
    Smoothing(
        sibling_share=0.06,
        sibling_count=5,
        parent_count=10,
        outcome_count=0.1,
        word_count=7,
        class_count=15,
        max_rare_count=10,
    ),
    noise=0.9,
    steps_after_split=(30, 20),
    steps_after_merge=(15,),
    merged_share=0.55,
)
# These were chosen by perplexity on held-out sentences.
ON_SENTENCES = Schedule(
    Smoothing(sibling_share=0.1, sibling_count=2, parent_count=10, outcome_count=0.3),
    noise=0.9,
    steps_after_split=(50,),
)


def _check(rounds: int, product: int, settings: Settings) -> None:
    settings.require_fit_for_latent()
    if rounds not in range(1, MAX_ROUNDS + 1) or product not in range(1, MAX_GRAMMARS + 1):
        raise InputError(
            f"latent must be from 0 to {MAX_ROUNDS}, and product from 1 to {MAX_GRAMMARS}"
        )


def _learn(trainer: SplitMerge, rounds: int, product: int, job: TrainingJob) -> LatentModel:
    """A product of grammars from different random starts (Petrov 2010).

    After Ctrl-C it has those that were finished or, if none was, the first as far as it got.
    """
    refinements: list[Refinement] = []
    for run in range(product):
        last: Callable[[], Refinement] | None = None
        try:
            for last in islice(trainer.rounds(job, run), rounds):  # noqa: B007
                pass
            if last and not (job.training.interrupted and refinements):
                refinements.append(last())
        except KeyboardInterrupt:  # between two runs of EM
            if not refinements:
                if last is None:
                    raise
                refinements.append(last())
            job.training.interrupted = True
        if job.training.interrupted:
            break
    model = LatentModel(LatentEngine(trainer.unsplit, refinements))
    model.training = job.training
    return model


def _tree_trainer(
    trees: Sequence[Tree], kind: str, transform: Transform, job: TrainingJob
) -> SplitMerge:
    copies, markov = formalism_named(kind).states_on_goals, transform.markov or 0
    counts = count_rules(trees, replace(transform, markov=markov, binary=True, copies=copies))
    extracted = extract(counts, smooth=True)
    model = counting.estimate(kind, counts, extracted)
    batches = gold_batches(model.formalism, counts, extracted)
    forests = TrainingForests.of_trees(batches, job.backend)
    return SplitMerge(Unsplit(model), forests, ON_TREES)


def _f1(trees: Sequence[Tree], threads: int | None, model: LatentModel) -> float:
    return model.evaluate(trees, threads=threads).f1


def choose_rounds(
    trees: Sequence[Tree], kind: str, transform: Transform, settings: Settings, callback: Callback
) -> int:
    """The number of rounds after which one more gains too little in F1 on held-out trees."""
    settings.require_fit_for_latent()
    settings = replace(settings, checkpoint=None)  # it belongs to the training that follows
    stride = max(10, len(trees) // _MAX_HELD_OUT)
    if len(trees) < stride:
        return 1
    training_trees, best = [tree for index, tree in enumerate(trees) if index % stride], -1.0
    with training_job(settings, callback) as job:
        trainer = _tree_trainer(training_trees, kind, transform, job)
        held_out_f1 = partial(_f1, trees[::stride], settings.threads)
        for done, refinement in enumerate(islice(trainer.rounds(job), _MAX_AUTO_ROUNDS)):
            if job.training.interrupted:
                raise KeyboardInterrupt
            model = LatentModel(LatentEngine(trainer.unsplit, [refinement()]))
            (f1,) = job.backend.map(held_out_f1, [model])
            log.warning("Round %d has an F1 of %.2f on held-out trees.", done + 1, f1)
            if f1 < best + _MIN_F1_GAIN:
                return done
            best = f1
    return _MAX_AUTO_ROUNDS


def on_trees(
    trees: Sequence[Tree],
    kind: str,
    transform: Transform,
    rounds: int,
    product: int,
    settings: Settings,
    callback: Callback,
) -> LatentModel:
    """Count the unsplit model on binarised trees, and then learn its states on the same trees."""
    _check(rounds, product, settings)
    with training_job(settings, callback) as job:
        with job.training.timing("parse"):
            trainer = _tree_trainer(trees, kind, transform, job)
        callback.built(len(trees), len(trees))
        return _learn(trainer, rounds, product, job)


def on_sentences(
    grammar: Grammar,
    kind: str,
    corpus: Corpus | CorpusFile,
    rounds: int,
    product: int,
    settings: Settings,
    callback: Callback,
) -> LatentModel:
    """Fit the unsplit model by EM, and then learn its states on the edges that it finds likely."""
    _check(rounds, product, settings)
    start = chart_model_of(kind, binarised(grammar, formalism_named(kind).states_on_goals))
    with training_job(settings, callback) as job:
        model = fit(GrammarModel(Engine(start)), corpus, job).engine.chart_model
        with job.training.timing("parse"):
            forests = TrainingForests.of_sentences(model, corpus, MIN_EDGE_POSTERIOR, job.backend)
        return _learn(SplitMerge(Unsplit(model), forests, ON_SENTENCES), rounds, product, job)
