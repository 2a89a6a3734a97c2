"""`lcparse parse`."""

import click

from . import common


@click.command()
@click.argument("model", type=common.PATH)
@common.sentences
@click.option("--draw", is_flag=True, help="Draw the trees as text.")
@click.option("--probs", is_flag=True, help="Put each tree's log-probability and a tab before it.")
@common.form
@common.threads
@common.encoding
@common.as_json
def parse(
    model: str,
    file: str,
    draw: bool,
    probs: bool,
    form: str,
    threads: int | None,
    encoding: str,
    as_json: bool,
) -> None:
    """Print the best tree of each sentence.

    MODEL is a model or a grammar. FILE has a sentence on each line, and is standard input if
    missing. A sentence with no parse prints (()) and is reported on standard error.

    \b
    Example:
      echo "book a flight to kyoto" | lcparse parse travel.model --draw
    """
    from lcparse.formats.trees import format_tree
    from lcparse.loading import load
    from lcparse.messages import report

    loaded = load(model, encoding)
    sentences, source = loaded.read(file, form, encoding)
    parses = loaded.decoder.best(sentences, threads, summed=as_json)
    for sentence, found in zip(sentences, parses, strict=True):
        if found.reason:
            report(found.reason, source, sentence.line)
        text = found.tree and format_tree(found.tree)
        if as_json:
            common.write_json(**found._asdict() | {"tree": text}, line=sentence.line)
        elif draw and found.tree:
            from lcparse.formats.pictures import draw_text

            common.write(draw_text(found.tree))
        else:
            common.write(f"{found.log_prob}\t" * probs + (text or "(())"))
