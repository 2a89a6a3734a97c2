"""`lcparse graph extract`."""

from typing import Any, get_args

import click

from lcparse.graphs.limits import Style

from . import common, graph_common, outputs
from .common import plural


@click.command()
@common.sentences
@graph_common.output
@outputs.force
@click.option(
    "--style",
    type=click.Choice(get_args(Style)),
    help="How detailed the rules are, from most to least.  "
    "[default: the first that should cover 95% of new graphs]",
)
@graph_common.reading
@common.as_json
def extract(
    file: str, output: str | None, style: Style | None, as_json: bool, **options: Any
) -> None:
    """Read an HRG off graphs, by tree decomposition.

    FILE is a file or a folder of graphs, and is standard input if missing. The model is ready to
    use, and training it on the same graphs improves it.

    \b
    Example:
      lcparse graph extract train.smi --output first.model
      lcparse graph train --resume first.model --corpus train.smi --output molecules.model
    """
    from lcparse import graphs

    outputs.require_model_output(output, [file])
    corpus = graph_common.reader(options)(file)
    model = graphs.extract(corpus, style)
    observed = sum(graph.count for graph in corpus if not graph.unread)
    rules, heads = len(model.grammar.rules), len(model.grammar.choices)
    common.say(
        f"Read {plural(rules, 'rule')} of {plural(heads, 'nonterminal')} "
        f"off {plural(observed, 'graph')}, in the style '{model.style}'."
    )
    if model.style == "split" and not style:
        common.say("Its samples need not keep degrees or valences; for those, use --style whole.")
    output = outputs.save_model(model, output, f"graphs-{model.grammar.kind}")
    if as_json:
        common.write_json(
            output=output, graphs=observed, rules=rules, nonterminals=heads, style=model.style
        )
