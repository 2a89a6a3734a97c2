"""`lcparse generate`."""

import click

from . import common


@click.command()
@click.argument("model", type=common.PATH)
@click.option("-n", type=click.IntRange(min=0), default=10, show_default=True, help="How many.")
@click.option("--prefix", default="", metavar="WORDS", help="The words that each starts with.")
@click.option("--length", type=click.IntRange(min=0), metavar="N", help="The words in each.")
@click.option("--trees", is_flag=True, help="Print trees in place of sentences.")
@common.seed
@common.encoding
@common.as_json
def generate(
    model: str,
    n: int,
    prefix: str,
    length: int | None,
    trees: bool,
    seed: int,
    encoding: str,
    as_json: bool,
) -> None:
    """Draw random sentences from a model.

    They are drawn from the derivations that end, within 10,000 words.

    \b
    Example:
      lcparse generate travel.model -n 5 --prefix "i want" --seed 1
    """
    from lcparse.formats.sequences.reading import SequenceFormat, format_sequence
    from lcparse.formats.trees import format_tree
    from lcparse.loading import load_sentence_model
    from lcparse.tree import leaves

    loaded = load_sentence_model(model, encoding)
    symbols = getattr(
        loaded, "reading", SequenceFormat()
    ).symbols  # only chunk models have other symbols
    for tree in loaded.random_trees(n, seed, prefix.split(), length):
        if as_json:
            common.write_json(words=leaves(tree), tree=format_tree(tree))
        else:
            common.write(format_tree(tree) if trees else format_sequence(leaves(tree), symbols))
