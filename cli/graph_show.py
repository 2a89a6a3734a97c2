"""`lcparse graph show` and `lcparse graph draw`."""

from typing import Any

import click

from lcparse.errors import InputError

from . import common, graph_common, outputs


@click.command()
@click.argument("model", type=common.PATH)
@common.encoding
def show(model: str, encoding: str) -> None:
    """Print a model as a grammar, which can be edited and used as it is.

    \b
    Example:
      lcparse graph show my.model > my.hrg
    """
    from lcparse.graphs import load

    common.write(str(load(model, encoding)).rstrip("\n"))


@click.command()
@common.sentences
@click.option("--folder", type=common.PATH, required=True, help="Where the pictures go.")
@outputs.force
@graph_common.reading
def draw(file: str, folder: str, **options: Any) -> None:
    """Draw each graph of FILE as SVG.

    \b
    Example:
      lcparse graph draw test.graphs --folder pictures
    """
    from lcparse.graphs.formats.pictures import draw_graph
    from lcparse.messages import report

    for number, graph in enumerate(graph_common.reader(options)(file), 1):
        try:
            picture = draw_graph(graph)
        except InputError as error:
            report(error.cause, graph.source, graph.line)
        else:
            graph_common.write_numbered(folder, number, "svg", picture)
