"""Training, from a grammar and sentences or from a treebank."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Literal, Unpack

from lcparse.errors import InputError
from lcparse.formats.corpus import Corpus, CorpusFile, Form
from lcparse.formats.treebanks.conventions import Conventions, Leaves
from lcparse.formats.treebanks.reading import TreebankSource, read_treebank
from lcparse.grammar.transforms import Transform, TransformOptions
from lcparse.learn.progress import Callback
from lcparse.learn.settings import Method, Options, Scheduler, Settings
from lcparse.models import counting
from lcparse.models.engine import Engine
from lcparse.models.formalisms import formalism_named
from lcparse.models.grammar_model import GrammarLike, GrammarModel, Kind
from lcparse.models.sentences import CorpusLike, is_path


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
    """Learn a grammar's probabilities from plain sentences, by inside-outside EM.

    Sentences with no parse are logged and left out. Ctrl-C ends training with the model so far.

    Parameters
    ----------
    grammar : path, nltk.CFG or GrammarModel
        The rules, or a model or its file to go on from.
    corpus : path, list or mapping
        The sentences. A mapping gives the count of each.
    model : {"plcg", "pcfg"}, optional
        What to train. The default is a PLCG, or the kind of the model that is given.
    latent : int
        The number of rounds that each split every symbol's hidden states in two.
    product : int
        With `latent`, the number of grammars to learn from different random starts.
    held_out : path, list or mapping, optional
        Other sentences. The step that does best on them is kept.
    capped_at : int, optional
        Sentences of more words than this were dropped from the corpus. Failure-adjusted EM
        corrects for that.
    form : {"tokens", "tagged", "raw", "text", "brackets"}
        How the sentences are written.
    counts : bool
        Whether each line begins with the number of times that it occurs.
    encoding : str
        The encoding of files that have no byte order mark.
    callback : Callback, optional
        Is told of the progress.
    **options
        The fields of `Settings`, such as `method`, `prior`, `iterations` and `threads`.

    Returns
    -------
    GrammarModel
        The trained model, whose `training` tells how it went.

    Examples
    --------
    >>> import nltk
    >>> grammar = nltk.CFG.fromstring("S -> 'a' S | 'a'")
    >>> print(train(grammar, ["a a a", "a"], "pcfg", prior=0).grammar().productions())
    [S -> 'a' S [0.5], S -> 'a' [0.5]]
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
        written = start.engine.chart_model.formalism.grammar
        # The corpus is read twice, which only a regular file allows.
        sentences: Corpus | CorpusFile
        if is_path(corpus) and Path(corpus).is_file() and form != "text":
            sentences = CorpusFile(corpus, encoding, form, counts)
        else:
            sentences = start.read(corpus, form, encoding, counts)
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
    method: Method | None = None,
    iterations: int | None = None,
    tolerance: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: float = Settings.checkpoint_every,
    memory: int | str = Settings.memory,
    function_tags: bool = False,
    leaves: Leaves | None = None,
    drop: Collection[str] | None = None,
    skip_broken: bool = False,
    encoding: str = "utf-8",
    plain: bool = False,
    callback: Callback | None = None,
    **changes: Unpack[TransformOptions],
) -> GrammarModel:
    """Estimate a parser and language model from a treebank.

    Parameters
    ----------
    treebank : path, NLTK corpus reader, or list of these or of trees
        The training trees. A path may be a file, a folder, a glob or `nltk:CORPUS`.
    model : {"plcg", "pcfg"}
        What to estimate.
    latent : int or "auto"
        The number of split-merge rounds that learn hidden states (a PCFG-LA). "auto" chooses it on
        held-out trees. With 0 the model is counted, and smoothed.
    product : int
        With `latent`, the number of grammars to learn from different random starts.
    seed, threads, scheduler, method, iterations, tolerance, checkpoint, checkpoint_every
        The fields of `Settings`, for each run of EM within the `latent` rounds.
    function_tags : bool
        Whether labels keep their function tags, as in `NP-SBJ`.
    leaves : str, optional
        What a leaf holds, where that is more than a word. The model keeps it for `evaluate`.
    drop : collection of str, optional
        The labels of nodes to remove. The model keeps them for `evaluate`.
    skip_broken : bool
        Whether a broken tree is logged and left out, and is no error.
    encoding : str
        The encoding of files that have no byte order mark.
    plain : bool
        Whether to start from no transforms, and not from those that suit the model.
    callback : Callback, optional
        Is told of the progress.
    **changes
        Transforms to change: `parents`, `tag_parents`, `markov`, `unary` and `words`.

    Returns
    -------
    GrammarModel

    Examples
    --------
    >>> import nltk
    >>> tree = nltk.Tree.fromstring("(S (NP (N owls)) (VP (V hunt)))")
    >>> train_treebank([tree]).parse("owls sleep").pos()
    [('owls', 'N'), ('sleep', 'V')]
    """
    settings = Settings(
        method=method,
        iterations=iterations,
        tolerance=tolerance,
        threads=threads,
        seed=seed,
        checkpoint=checkpoint,
        checkpoint_every=checkpoint_every,
        memory=memory,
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
