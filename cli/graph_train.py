"""`lcparse graph train`."""

from typing import Any

import click

from lcparse.graphs.limits import PRIOR

from . import common, graph_common, learning
from .common import PATH


@click.command()
@click.option(
    "--grammar", "--resume", type=PATH, required=True, help="A grammar, or a model to go on from."
)
@click.option("--corpus", type=PATH, required=True, help="Graphs: a file or a folder.")
@graph_common.output
@learning.options(prior=str(PRIOR))
@click.option(
    "--capped-at",
    type=int,
    metavar="N",
    help="Correct for a corpus from which graphs of over N edges (NLC: nodes) were dropped.",
)
@graph_common.budget
@graph_common.reading
@common.as_json
def train(grammar: str, corpus: str, output: str | None, as_json: bool, **options: Any) -> None:
    """Learn a grammar's probabilities from graphs.

    Ctrl-C stops EM and saves the model so far.

    \b
    Example:
      lcparse graph train --grammar rules.hrg --corpus train.graphs --output my.model
    """
    learning.check(options)

    from lcparse import graphs

    from .progress import Bars

    learning.require_outputs(options, [grammar, corpus])
    held_out = options.pop("held_out")
    start, read = graphs.load(grammar, options["encoding"]), graph_common.reader(options)
    seen, unseen = read(corpus), held_out and read(held_out)
    with Bars(learning.steps(options)) as bars:
        model = graphs.train(start, seen, held_out=unseen, callback=bars, **options)
    learning.finish(
        model,
        model.training,
        what=f"an {model.grammar.kind.upper()}",
        unit="graph",
        stem=f"graphs-{model.grammar.kind}",
        fields={"model": model.grammar.kind},
        resume=lambda saved: f"To go on, run this again with --resume {saved}",
    )
