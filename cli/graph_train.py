"""`lcparse graph train`."""

from pathlib import Path
from typing import Any

import click

from lcparse.graphs.limits import PRIOR

from . import common, graph_common, learning
from .common import PATH, plural, say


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
    from lcparse.formats.files import require_writable
    from lcparse.formats.model_file import is_model_file

    from .progress import Bars

    held_out = options.pop("held_out")
    inputs = [path for path in (grammar, corpus, held_out) if path and not is_model_file(path)]
    require_writable(output or "new.model", inputs)
    start, read = graphs.load(grammar, options["encoding"]), graph_common.reader(options)
    seen, unseen = read(corpus), held_out and read(held_out)
    with Bars(learning.steps(options)) as bars:
        model = graphs.train(start, seen, held_out=unseen, watcher=bars, **options)
    record = vars(model.training)
    steps, seconds = len(record["log_likelihood"]) - 1, sum(record["seconds"].values())
    say(
        f"{'Stopped' if record['interrupted'] else 'Trained'} after {plural(steps, 'step')} and "
        f"{seconds:.1f} s: log-likelihood {record['log_likelihood'][-1]:,.3f}, "
        f"{plural(record['skipped'], 'graph')} skipped.\n{learning.scores(record)}"
    )
    output = graph_common.save(model, output)
    if as_json:
        common.write_json(model=model.grammar.kind, output=output, **record)
    if record["interrupted"]:
        if options["checkpoint"]:  # the model that was just saved is newer
            Path(options["checkpoint"]).unlink(missing_ok=True)
        say(f"To go on, run this again with --resume {output}")
        raise click.exceptions.Exit(130)
