"""`lcparse show`."""

import click

from . import common


@click.command()
@click.argument("model", type=common.PATH)
@click.argument("symbols", nargs=-1)
@common.top(5, "The outcomes to list for each switch")
@click.option(
    "--grammar", is_flag=True, help="Print the grammar as a file, with a PCFG's probabilities."
)
@common.encoding
@common.as_json
def show(
    model: str, symbols: tuple[str, ...], top: int, grammar: bool, encoding: str, as_json: bool
) -> None:
    """Print what a model has learned.

    Each switch is listed with its likeliest outcomes. SYMBOLS picks the switches of some symbols.

    \b
    Examples:
      lcparse show travel.model NP VP
      lcparse show pcfg.model --grammar > learned.pcfg
    """
    from lcparse.formats.grammar_text import format_grammar
    from lcparse.loading import load, load_any

    if grammar:
        if as_json or symbols:
            raise click.UsageError("--grammar prints the whole grammar, as text")
        common.write(format_grammar(load(model, encoding).summed_model.exported()).rstrip("\n"))
        return
    for text, record in load_any(model, encoding).show(top or None, symbols):
        if as_json:
            common.write_json(**record)
        else:
            common.write(text)
