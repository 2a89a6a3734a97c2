"""`lcparse graph parse`."""

from typing import Any

import click

from lcparse.errors import InputError

from . import common, graph_common, outputs


@click.command()
@click.argument("model", type=common.PATH)
@common.sentences
@click.option("--draw", is_flag=True, help="Draw the derivations as text.")
@click.option("--svg", type=common.PATH, metavar="FOLDER", help="Also draw each there as SVG.")
@click.option("--probs", is_flag=True, help="Put each graph's log-probability and a tab first.")
@outputs.force
@graph_common.budget
@graph_common.reading
@common.threads
@common.scheduler
@common.as_json
def parse(
    model: str, file: str, draw: bool, svg: str | None, probs: bool, as_json: bool, **options: Any
) -> None:
    """Print the best derivation of each graph, and at the end the log-likelihood.

    MODEL is a model or a grammar. FILE is a file or a folder of graphs, and is standard input if
    missing. In a derivation, S:2 is a use of the grammar's second rule. A graph that has none or
    is too costly prints (()) and is reported on standard error.

    \b
    Example:
      echo "(1,2) (2,3) (1,3)" | lcparse graph parse series-parallel.hrg --draw
    """
    from lcparse.formats.model_file import is_model_file
    from lcparse.graphs import load
    from lcparse.messages import report

    if draw or svg:
        from lcparse.formats.pictures import draw_svg, draw_text

    if is_model_file(file) or file.endswith((".hrg", ".nlc")):
        cause = "expected graphs, but this is a model; MODEL and FILE may be swapped"
        raise InputError(cause, file)
    loaded = load(model, options["encoding"])
    graphs = graph_common.reader(options)(file)
    parsed, spelled, total = 0, 0, 0.0
    loaded = loaded.with_budget(options.pop("budget"))
    parses = zip(graphs, loaded.parse_each(graphs, **options), strict=True)
    for number, (graph, result) in enumerate(parses, 1):
        best, text = result.derivation, result.derivation and str(result.derivation)
        if result.reason:
            report(result.reason, graph.source, graph.line)
        unknown = len(loaded.unknown_labels(graph))
        if result.graph_log_prob is not None:
            parsed += graph.count
            spelled += graph.count * unknown
            total += graph.count * result.graph_log_prob
        picture = None
        try:
            if best and svg:
                picture = draw_svg(best.tree())
            if best and draw and not as_json:
                text = "\n" * probs + draw_text(best.tree())
        except InputError as error:  # the tree is too large to draw
            report(error.cause, graph.source, graph.line)
        if svg and picture:
            graph_common.write_numbered(svg, number, "svg", picture)
        if as_json:
            fields = result._asdict() | {"derivation": text, "unknown": unknown}
            rules = best and [rule + 1 for rule in best.rules]
            common.write_json(**fields, rules=rules, source=graph.source, line=graph.line)
        else:
            score = f"{result.graph_log_prob}\t" if best else "NA\t"
            common.write(score * probs + (text or "(())"))
    common.say(
        f"Parsed {parsed:,} of {common.plural(sum(graph.count for graph in graphs), 'graph')}"
        + (f": log-likelihood {total:,.3f}, or {total / parsed:,.3f} a graph." if parsed else ".")
        + f" That includes the spelling of {common.plural(spelled, 'unknown label')}."
        * bool(spelled)
    )
