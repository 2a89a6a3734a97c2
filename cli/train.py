"""`lcparse train`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import common, learning, transform, treebanks
from .common import PATH, plural, say

if TYPE_CHECKING:
    from lcparse.models.grammar_model import Kind

_WITH_TREES = ("threads", "seed", "scheduler")
_WITH_ROUNDS = ("method", "iterations", "tolerance", "checkpoint", "checkpoint_every", "memory")
_NEED_CORPUS = [name for name in learning.NAMES if name not in _WITH_TREES + _WITH_ROUNDS]
_NEED_CORPUS += ["held_out", "capped_at", "form", "counts", "plot"]


@click.command()
@click.option("--grammar", type=PATH, help="A grammar in NLTK's format, to train on --corpus.")
@click.option("--resume", type=PATH, help="A model to go on from, on --corpus.")
@click.option("--corpus", type=PATH, help="Sentences, one a line.")
@treebanks.options("Bracketed trees to count on")
@click.option(
    "--model", "kind", type=click.Choice(["plcg", "pcfg"]), help="What to train.  [default: plcg]"
)
@click.option("--output", type=PATH, help="The model file to write.  [default: a new name]")
@learning.options(prior="0.1, or a treebank model's own counts")
@click.option(
    "--capped-at",
    type=int,
    metavar="N",
    help="Correct for a corpus from which sentences of over N words were dropped.",
)
@click.option(
    "--latent",
    type=click.Choice([*map(str, range(9)), "auto"]),
    default="0",
    metavar="ROUNDS",
    help="Split symbols into hidden states, in up to 8 rounds. "
    "For a treebank, auto chooses on held-out trees.",
)
@click.option(
    "--product",
    type=click.IntRange(1, 32),
    default=1,
    metavar="N",
    help="Learn N sets of states, to parse with all.",
)
@click.option("--plot", type=PATH, help="Draw the learning curve, as .svg, .png or .pdf.")
@transform.options
@common.form
@common.counts
@common.encoding
@common.as_json
def train(
    grammar: str | None,
    resume: str | None,
    corpus: str | None,
    treebank: tuple[str, ...],
    kind: Kind | None,
    output: str | None,
    latent: str,
    product: int,
    plot: str | None,
    function_tags: bool,
    encoding: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Train a model from a grammar and sentences, or from a treebank.

    Ctrl-C stops EM and saves the model so far; one with hidden states goes beside any older model.
    With both --treebank and --corpus, EM goes on over the sentences from the treebank's counts.

    \b
    Examples:
      lcparse train --grammar grammar.cfg --corpus train.txt --output my.model
      lcparse train --resume my.model --corpus train.txt --output my.model
      lcparse train --treebank trees/ --model pcfg --latent 4
    """
    source = grammar or resume or next(iter(treebank), None)
    if source is None or [grammar, resume, treebank or None].count(None) != 2:
        raise click.UsageError("give one of --grammar, --resume and --treebank")
    if not treebank and corpus is None:
        raise click.UsageError("give the sentences to train on, with --corpus")
    common.require_only_with(
        treebank, "--treebank", *transform.NAMES, *treebanks.NAMES, "function_tags"
    )
    common.require_only_with(corpus, "--corpus", *_NEED_CORPUS)
    learns = corpus or latent != "0"
    common.require_only_with(learns, "--corpus or --latent", "scheduler", *_WITH_ROUNDS)
    common.require_only_with(latent != "0", "--latent", "product")
    learning.check(options)
    common.require_only_with(
        not (treebank and corpus), "--treebank or --corpus, not both", "latent"
    )
    if latent != "0":
        learning.check_latent(options)
    if latent == "auto" and not treebank:
        raise click.UsageError("--latent auto goes with --treebank")
    states: dict[str, Any] = {
        "latent": latent if latent == "auto" else int(latent),
        "product": product,
    }

    from lcparse import training
    from lcparse.formats.treebanks.reading import treebank_files

    from .progress import Bars

    given = treebank_files(*treebank) if treebank else [source]
    learning.require_outputs(options, [*given, corpus])
    changes = transform.taken_from(options) | treebanks.taken_from(options)
    record: dict[str, Any] = {}
    model: Any = source
    with Bars(None if states["latent"] else learning.steps(options)) as bars:
        if treebank:
            passed = _WITH_TREES + _WITH_ROUNDS if states["latent"] else _WITH_TREES
            changes |= {name: options[name] for name in passed}
            changes |= {"function_tags": function_tags, "encoding": encoding, **states}
            model = training.train_treebank(treebank, kind or "plcg", callback=bars, **changes)
            record["trees"] = model.trees
            say(f"Counted a {model.kind.upper()} on {plural(model.trees, 'tree')}.")
        if corpus:
            model = training.train(
                model, corpus, kind, encoding=encoding, callback=bars, **states, **options
            )

    def advice(saved: str) -> str:
        again = ["--resume", saved, "--corpus", str(corpus), "--output", saved]
        return f"To go on: lcparse train {shlex.join(again + _carried(options, encoding))}"

    stem = "".join(
        c for c in Path(source.removeprefix("nltk:")).stem if c.isalnum() or c in "_-"
    ).strip("-")
    learning.finish(
        model,
        model.training,
        what=f"a {model.kind.upper()}",
        unit="sentence",
        stem=f"{(stem or 'lcparse').removesuffix(f'-{model.kind}')}-{model.kind}",
        fields={"model": model.kind, **record},
        resume=None if model.engine.has_states else advice,
    )


def _carried(options: dict[str, Any], encoding: str) -> list[str]:
    """The options that a resumed run needs to do the same job."""
    given = {**options, "encoding": encoding, "iterations": None, "threads": None}
    plain = ["--method=em"] * (options["method"] is None and options["iterations"] is not None)
    return plain + [
        f"--{name.replace('_', '-')}" + f"={value}" * (value is not True)
        for name, value in given.items()
        if value is not None and common.was_given(name)
    ]
