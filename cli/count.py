"""`lcparse count`."""

import math
import sys

import click

from . import common


@click.command()
@click.argument("grammar", type=common.PATH)
@common.sentences
@common.form
@common.threads
@common.encoding
@common.as_json
def count(
    grammar: str, file: str, form: str, threads: int | None, encoding: str, as_json: bool
) -> None:
    """Count each sentence's parses, exactly.

    GRAMMAR is a grammar or a model. FILE has a sentence on each line, and is standard input if
    missing.

    \b
    Example:
      lcparse count grammar.cfg sentences.txt
    """
    from lcparse.chart.counting import count_parses
    from lcparse.formats.text import source_of
    from lcparse.messages import report
    from lcparse.models.formalisms import for_counting
    from lcparse.models.grammar_model import GrammarModel

    loaded, source = GrammarModel.load(grammar, encoding), source_of(file)
    loaded.engine.warn_of_repeated_trees()
    model = for_counting(loaded.engine.chart_model)
    sys.set_int_max_str_digits(0)
    counts = common.answers(
        lambda run: count_parses(model, run, threads), file, form, encoding, loaded
    )
    for sentence, (parses, reason) in counts:
        if reason:
            report(reason, source, sentence.line)
        shown = "infinite" if parses == math.inf else parses
        if as_json:
            common.write_json(parses=shown, reason=reason, **sentence.json_fields())
        else:
            common.write(f"{'?' if shown is None else shown}\t{' '.join(sentence.words)}")
