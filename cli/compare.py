"""`lcparse compare`."""

from typing import Any

import click

from . import common, treebanks
from .common import PATH


@click.command()
@click.option("--grammar", type=PATH, help="A grammar in NLTK's format, to train on --corpus.")
@click.option("--corpus", type=PATH, help="Sentences, one a line.")
@treebanks.options("Bracketed trees to count on")
@click.option("--test", type=PATH, help="What to score.  [default: a tenth of the data]")
@click.option(
    "--held-out",
    type=PATH,
    help="What to choose the n-gram and the weights on.  [default: a tenth of the training data]",
)
@click.option(
    "--order", type=int, default=5, show_default=True, metavar="N", help="The longest n-gram."
)
@click.option(
    "--latent",
    type=click.IntRange(0, 8),
    default=0,
    metavar="ROUNDS",
    help="Give both grammars hidden states.",
)
@click.option(
    "--prior", type=float, metavar="A", help="Add A to every expected count.  [default: 0.1]"
)
@click.option("--iterations", type=int, metavar="N", help="Take N steps of EM.")
@click.option("--tolerance", type=float, metavar="T", help="Stop EM at a gain below T.")
@common.form
@common.counts
@common.seed
@common.threads
@common.encoding
@common.as_json
def compare(as_json: bool, **options: Any) -> None:
    """Compare a PLCG, a PCFG, n-grams and their mixtures by perplexity.

    All are trained on the same sentences, share one vocabulary and score the same tokens. With
    --treebank, --test and --held-out are treebanks too. Intervals come from a paired bootstrap.

    \b
    Examples:
      lcparse compare --grammar grammar.cfg --corpus train.txt --test test.txt
      lcparse compare --treebank train/ --held-out dev/ --test test/
    """
    options["treebank"] = options["treebank"] or None
    given = [name for name in ("grammar", "corpus", "treebank") if options[name] is not None]
    if given not in (["grammar", "corpus"], ["treebank"]):
        raise click.UsageError("give --grammar and --corpus, or else --treebank")
    with_corpus = "prior", "iterations", "tolerance", "form", "counts"
    common.require_only_with(options["corpus"], "--corpus", *with_corpus)
    common.require_only_with(options["treebank"], "--treebank", *treebanks.NAMES)
    reading = treebanks.taken_from(options)

    from lcparse.comparison import compare as library

    comparison = library.compare(progress=common.say, **reading, **options)
    if not as_json:
        common.write(str(comparison))
        return
    shared = comparison._asdict()
    for row in shared.pop("rows"):
        common.write_json(**row._asdict(), **shared)
