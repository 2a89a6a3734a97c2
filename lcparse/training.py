"""Training, from a grammar and sentences or from a treebank."""

from dataclasses import replace
from typing import Unpack

from lcparse.formats.treebank import TreebankSource, read_treebank
from lcparse.grammar.transforms import Changes, Transform
from lcparse.learn.progress import Watcher
from lcparse.learn.settings import Options, Settings
from lcparse.loading import GrammarLike, load
from lcparse.model import CorpusLike, as_corpus
from lcparse.parsing import counting, training
from lcparse.parsing.api import GrammarModel
from lcparse.tree import Tree


def train(
    grammar: GrammarLike,
    corpus: CorpusLike,
    model: str | None = None,
    *,
    held_out: CorpusLike | None = None,
    capped_at: int | None = None,
    form: str = "tokens",
    encoding: str = "utf-8",
    watcher: Watcher | None = None,
    **options: Unpack[Options],
) -> GrammarModel:
    """Learn probabilities from sentences, by EM. Those with no parse are logged and left out.

    `grammar` is a grammar file or an NLTK grammar, and `model` is "plcg", the default, or "pcfg".
    Or `grammar` is a model or its file, to go on from. `prior` is added to every expected count.
    Training takes `iterations` steps, or stops at a gain below `tolerance`, or else by itself.
    `method` and the other `options` are the fields of `Settings`. With `held_out` sentences, the
    step that does best on them is kept. If longer sentences than `capped_at` words were dropped
    from the corpus, saying so corrects for it.
    A KeyboardInterrupt ends it with the model so far. The result's `training` tells how it went.
    """
    settings = Settings(**options)
    start = load(grammar, encoding)
    kind = model or ("plcg" if start.is_grammar else start.kind)
    sentences = as_corpus(corpus, form, encoding)
    chart_model = start.chart_model.converted(kind)
    unseen = None if held_out is None else as_corpus(held_out, form, encoding)
    watcher = watcher or Watcher()
    return GrammarModel(
        *training.train(chart_model, sentences, settings, watcher, unseen, capped_at)
    )


def train_treebank(
    treebank: TreebankSource,
    model: str = "plcg",
    *,
    function_tags: bool = False,
    encoding: str = "utf-8",
    plain: bool = False,
    **changes: Unpack[Changes],
) -> GrammarModel:
    """Count a smoothed "plcg" or "pcfg" on a file, folder, glob, NLTK corpus reader or trees.

    The trees are transformed as suits the model, or not at all if `plain`, and then by `changes`.
    """
    trees = read_treebank(treebank, encoding, function_tags=function_tags)
    return count_trees(trees, model, plain, **changes)


def count_trees(
    trees: list[Tree], model: str, plain: bool = False, **changes: Unpack[Changes]
) -> GrammarModel:
    """`train_treebank` on trees that `read_treebank` has cleaned."""
    transform = Transform() if plain else counting.DEFAULTS.get(model, Transform())
    return GrammarModel(counting.count(trees, model, replace(transform, **changes)))
