"""`lcparse perplexity`."""

import click

from . import common


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=common.PATH)
@click.option("--corpus", required=True, type=common.PATH, help="Sentences, one a line.")
@common.form
@common.threads
@common.encoding
@common.as_json
def perplexity(
    models: tuple[str, ...],
    corpus: str,
    form: str,
    threads: int | None,
    encoding: str,
    as_json: bool,
) -> None:
    """Print each model's perplexity on a corpus.

    The end of a sentence counts as a token. All the models are scored on the same sentences: one
    that any of them cannot parse is reported and left out.

    \b
    Example:
      lcparse perplexity plcg.model pcfg.model --corpus test.txt
    """
    from lcparse.evaluate.perplexity import perplexities
    from lcparse.loading import load_any

    loaded = [load_any(model, encoding) for model in models]
    results = perplexities(loaded, loaded[0].read(corpus, form, encoding), threads)
    rows = [
        ["model", "perplexity", "log-likelihood", "tokens", "sentences", "unparsed", "left out"]
    ]
    for model, result in zip(models, results, strict=True):
        if as_json:
            common.write_json(model=model, **result._asdict())
        rows.append([model, *(f"{x:,.3f}" for x in result[:2]), *(f"{n:,}" for n in result[2:-1])])
    if not as_json:
        common.write_table(rows)
