"""`lcparse show`."""

import click

from . import common


@click.command()
@click.argument("model", type=common.PATH)
@click.argument("symbols", nargs=-1)
@common.top(5, "The outcomes to list for each switch")
@click.option(
    "--grammar", is_flag=True, help="Print the model as a PCFG that has the same probabilities."
)
@click.option("--no-probs", is_flag=True, help="With --grammar, print the plain rules alone.")
@common.encoding
@common.as_json
def show(
    model: str,
    symbols: tuple[str, ...],
    top: int,
    grammar: bool,
    no_probs: bool,
    encoding: str,
    as_json: bool,
) -> None:
    """Print what a model has learned.

    Each switch is listed with its likeliest outcomes. SYMBOLS picks the switches of some symbols.

    \b
    Examples:
      lcparse show travel.model NP VP
      lcparse show pcfg.model --grammar > learned.pcfg
    """
    common.require_only_with(grammar, "--grammar", "no_probs")

    from dataclasses import replace

    from lcparse.formats.grammars.notation import format_grammar
    from lcparse.loading import load
    from lcparse.models.formalisms import exported
    from lcparse.models.grammar_model import GrammarModel

    if grammar:
        if as_json or symbols:
            raise click.UsageError("--grammar prints the whole grammar, as text")
        summed = GrammarModel.load(model, encoding).engine.summed_model
        rules = replace(exported(summed), probs=None) if no_probs else exported(summed, probs=True)
        if summed.grammar().probs is None and not no_probs:
            common.say(
                "A PLCG's probabilities depend on the goal, so this PCFG has a symbol A/G for each "
                "A on the left spine of a goal G. --no-probs prints the plain rules."
            )
        common.write(format_grammar(rules).rstrip("\n"))
        return
    for text, record in load(model, encoding).show(top or None, symbols):
        if as_json:
            common.write_json(**record)
        else:
            common.write(text)
