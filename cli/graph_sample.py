"""`lcparse graph sample`."""

from typing import get_args

import click

from lcparse.graphs.formats.names import DOCUMENTS, OutputFormat
from lcparse.graphs.limits import MAX_SIZE

from . import common, graph_common, outputs

_COUNT = click.IntRange(min=0)


@click.command()
@click.argument("model", type=common.PATH)
@click.option("-n", "count", type=_COUNT, default=10, show_default=True, help="How many to draw.")
@click.option("--min-size", type=_COUNT, default=0, metavar="N", help="Draw smaller ones again.")
@click.option(
    "--max-size",
    type=_COUNT,
    default=MAX_SIZE,
    show_default=True,
    metavar="N",
    help="Draw again at over N edges (NLC: nodes).",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(get_args(OutputFormat)),
    default="text",
    show_default=True,
    help="How to write the graphs.",
)
@click.option("--folder", type=common.PATH, help="Where graphml and svg go, a file a graph.")
@outputs.force
@common.seed
@common.encoding
@common.as_json
def sample(
    model: str,
    count: int,
    form: OutputFormat,
    folder: str | None,
    encoding: str,
    as_json: bool,
    **draws: int,
) -> None:
    """Draw graphs from a model or a grammar.

    A graph that the format cannot express is left out and counted; with --json it is null.

    \b
    Examples:
      lcparse graph sample series-parallel.hrg -n 100 --max-size 15 > train.graphs
      lcparse graph sample cliques.nlc -n 3 --format svg --folder pictures
    """
    if (form in DOCUMENTS) != bool(folder):
        raise click.UsageError(f"--folder and --format {' or '.join(DOCUMENTS)} go together")

    from lcparse.graphs import format_graph, load

    loaded, lost = load(model, encoding), 0
    if form == "text" and not as_json and not loaded.grammar.directed:
        common.write("%undirected")
    for number, derivation in enumerate(loaded.derivations(count, **draws), 1):
        text = format_graph(derivation.graph(), form)
        lost += text is None
        if folder and text:
            graph_common.write_numbered(folder, number, form, text)
        if as_json:
            common.write_json(graph=text, derivation=str(derivation))
        elif text and not folder:
            common.write(text + "\n" * (form == "penman"))
    if lost:
        common.say(f"{lost:,} of {common.plural(count, 'graph')} cannot be written as {form}.")
