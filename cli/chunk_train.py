"""`lcparse chunk train`."""

from typing import Any

import click

from . import common, learning
from .common import PATH, plural, say

column = click.option(
    "--column", type=click.IntRange(min=1), metavar="N", help="Read column N of a CoNLL file."
)


@click.command()
@click.option("--corpus", required=True, type=PATH, help="Sequences: one a line, CoNLL or FASTA.")
@click.option("--output", required=True, type=PATH, help="The model file to write.")
@click.option("--characters", is_flag=True, help="Each character is a symbol; spaces are dropped.")
@column
@common.form_of_words
@common.counts
@click.option("--grammar", type=PATH, help="Take the start's alternatives as the generators.")
@click.option("--dependent", is_flag=True, help="Draw each generator given the one before.")
@click.option(
    "--level",
    type=click.Choice(["generators", "words", "phrases"]),
    help="What `segment` takes for a chunk.  [default: chosen from the data]",
)
@click.option(
    "--penalty",
    type=float,
    metavar="W",
    help="A rule costs W times half the logarithm of the number of symbols in the corpus.  "
    "[default: 1]",
)
@learning.options("0.1")
@click.option("--plot", type=PATH, help="Draw the learning curve, as .svg, .png or .pdf.")
@common.encoding
@common.as_json
def train(
    corpus: str, output: str, grammar: str | None, plot: str | None, as_json: bool, **options: Any
) -> None:
    """Learn generators and their probabilities from unlabelled sequences.

    The search for generators stops by itself. The options of EM govern only the steps after it.
    Ctrl-C saves the model so far, beside any older one, and the same command goes on from its
    checkpoint.

    \b
    Examples:
      lcparse chunk train --corpus unspaced.txt --characters --output words.model
      lcparse chunk train --corpus train.conll --column 2 --output tags.model
      lcparse chunk train --corpus family.fasta.gz --dependent --output family.model
    """
    common.require_only_with(not grammar, "a search, not with --grammar", "penalty")
    learning.check(options)

    from lcparse.models.chunks.training import train_chunks

    from .progress import Bars

    learning.require_outputs(options, [corpus, grammar])
    with Bars(learning.steps(options) if grammar else None) as bars:
        bars.built(1, 1)
        model = train_chunks(corpus, grammar, callback=bars, **options)
    structure = model.mixture.structure
    parts = (
        f"{plural(structure.num_generators, 'generator')}, with "
        f"{plural(structure.num_symbols - structure.first_abstraction, 'abstraction')} and "
        f"{plural(len(structure.links), 'link')},"
    )
    say(f"Chunks are {model.level}.")
    learning.finish(
        model,
        model.training,
        what=parts,
        unit="sequence",
        stem="chunks",
        fields={"model": "chunks", "level": model.level},
        resume=None,
    )
