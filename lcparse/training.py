"""Training, from a grammar and sentences or from a treebank."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import replace
from typing import Literal, Unpack

from lcparse.errors import InputError
from lcparse.formats.corpus import Form
from lcparse.formats.treebanks.conventions import Conventions, Leaves
from lcparse.formats.treebanks.reading import TreebankSource, read_treebank
from lcparse.grammar.transforms import Transform, TransformOptions
from lcparse.learn.progress import Callback
from lcparse.learn.settings import Options, Scheduler, Settings
from lcparse.models import counting
from lcparse.models.engine import Engine
from lcparse.models.formalisms import formalism_named
from lcparse.models.grammar_model import GrammarLike, GrammarModel, Kind
from lcparse.models.sentences import CorpusLike
from lcparse.run.hosting import hosted


def train(
    grammar: GrammarLike,
    corpus: CorpusLike,
    model: Kind | None = None,
    *,
    latent: int = 0,
    product: int = 1,
    held_out: CorpusLike | None = None,
    capped_at: int | None = None,
    form: Form = "tokens",
    counts: bool = False,
    encoding: str = "utf-8",
    callback: Callback | None = None,
    **options: Unpack[Options],
) -> GrammarModel:
    """Learn probabilities from sentences, by EM. Those with no parse are logged and left out.

    `grammar` is a grammar file or an NLTK grammar, and `model` is "plcg", the default, or "pcfg".
    Or `grammar` is a model or its file, to go on from. `prior` is added to every expected count.
    Training takes `iterations` steps, or stops at a gain below `tolerance`, or else by itself.
    `method` and the other `options` are the fields of `Settings`. With `held_out` sentences, the
    step that does best on them is kept. If longer sentences than `capped_at` words were dropped
    from the corpus, saying so corrects for it. `latent` rounds each double every symbol's states.
    With `counts`, each line of `corpus` and `held_out` begins with how often it occurs.
    A KeyboardInterrupt ends it with the model so far. The result's `training` tells how it went.
    """
    settings = Settings(**options)
    start = GrammarModel.load(grammar, encoding)
    kind = model or ("plcg" if start.is_grammar else start.kind)
    callback = callback or Callback()
    if start.engine.has_states:
        raise InputError("a model with hidden states cannot be trained further")
    if _is_latent(latent, product):
        from lcparse.models.latent.training import on_sentences

        if not start.is_grammar or held_out is not None or capped_at is not None:
            raise InputError("hidden states start from a grammar, with no held-out data or cap")
        written, sentences = (
            start.engine.chart_model.formalism.grammar,
            start.read(corpus, form, encoding, counts),
        )
        with hosted(settings):
            return on_sentences(written, kind, sentences, latent, product, settings, callback)
    return start.converted(kind).fit(
        corpus,
        held_out=held_out,
        capped_at=capped_at,
        callback=callback,
        form=form,
        encoding=encoding,
        counts=counts,
        **options,
    )


def train_treebank(
    treebank: TreebankSource,
    model: Kind = "plcg",
    *,
    latent: int | Literal["auto"] = 0,
    product: int = 1,
    seed: int = 0,
    threads: int | None = None,
    scheduler: Scheduler | None = None,
    method: str | None = None,
    iterations: int | None = None,
    tolerance: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: float = Settings.checkpoint_every,
    function_tags: bool = False,
    leaves: Leaves | None = None,
    drop: Collection[str] | None = None,
    skip_broken: bool = False,
    encoding: str = "utf-8",
    plain: bool = False,
    callback: Callback | None = None,
    **changes: Unpack[TransformOptions],
) -> GrammarModel:
    """Count a smoothed "plcg" or "pcfg" on a file, folder, glob, NLTK corpus reader or trees.

    The trees are transformed as suits the model, or not at all if `plain`, and then by `changes`.
    `latent` rounds of splitting and merging learn hidden states, for each of a `product` of
    grammars; "auto" chooses their number on held-out trees. `leaves`, `drop` and `skip_broken` say
    how to read the trees, as in `read_treebank`. The model keeps the first two for `evaluate`.
    `method`, `iterations`, `tolerance` and the checkpoint govern each run of EM in the rounds.
    """
    settings = Settings(
        method=method,
        iterations=iterations,
        tolerance=tolerance,
        threads=threads,
        seed=seed,
        checkpoint=checkpoint,
        checkpoint_every=checkpoint_every,
        scheduler=scheduler,
    )
    if not latent and (method, iterations, tolerance, checkpoint) != (None,) * 4:
        raise InputError("counting takes no steps of EM; its options go with the latent rounds")
    callback = callback or Callback()
    trees = read_treebank(
        treebank,
        encoding,
        function_tags=function_tags,
        leaves=leaves,
        drop=drop,
        skip_broken=skip_broken,
    )
    usual = Transform() if plain or latent else formalism_named(model).default_transform(trees)
    transform = replace(usual, **changes)
    trained: GrammarModel
    if _is_latent(latent, product):
        from lcparse.models.latent.training import choose_rounds, on_trees

        with hosted(settings):
            if latent == "auto":
                latent = choose_rounds(trees, model, transform, settings, callback)
            trained = on_trees(trees, model, transform, latent, product, settings, callback)
    else:
        trained = GrammarModel(Engine(counting.count(trees, model, transform)))
    trained.trees = len(trees)
    trained.conventions = Conventions().updated(leaves, drop)
    return trained


def _is_latent(latent: int | str, product: int) -> bool:
    if product != 1 and not latent:
        raise InputError("a product of grammars needs hidden states; give the latent rounds too")
    return bool(latent)
