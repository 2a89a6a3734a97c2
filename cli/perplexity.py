"""`lcparse perplexity`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from . import common

if TYPE_CHECKING:
    from lcparse.formats.corpus import Form


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=common.PATH)
@click.option("--corpus", required=True, type=common.PATH, help="Sentences, one a line.")
@common.form
@common.counts
@common.threads
@common.encoding
@common.as_json
def perplexity(
    models: tuple[str, ...],
    corpus: str,
    form: Form,
    counts: bool,
    threads: int | None,
    encoding: str,
    as_json: bool,
) -> None:
    """Print each model's perplexity on a corpus.

    The end of a sentence counts as a token. All the models are scored on the same sentences: one
    that any of them cannot parse is reported and left out. A model from a treebank scores an
    unknown word by its spelling, so models with different vocabularies can be compared.

    \b
    Example:
      lcparse perplexity plcg.model pcfg.model --corpus test.txt
    """
    from lcparse.evaluate.perplexity import perplexities
    from lcparse.loading import load_sentence_model
    from lcparse.models.sentences import read_for_each

    loaded = [load_sentence_model(model, encoding) for model in models]
    results = perplexities(loaded, read_for_each(loaded, corpus, form, encoding, counts), threads)
    counted = "tokens", "unknown", "sentences", "unparsed", "left_out"
    rows = [["model", "perplexity", "log-likelihood", *(n.replace("_", " ") for n in counted)]]
    for model, result in zip(models, results, strict=True):
        if as_json:
            common.write_json(model=model, **result._asdict())
        figures = [f"{result.perplexity:,.3f}", f"{result.log_likelihood:,.3f}"]
        rows.append([model, *figures, *(f"{getattr(result, name):,}" for name in counted)])
    if not as_json:
        common.write_table(rows)
