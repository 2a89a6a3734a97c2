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
    from lcparse.formats.text import source_of
    from lcparse.loading import load
    from lcparse.messages import report
    from lcparse.parsing.scoring import count_parses, for_counting

    model, source = for_counting(load(grammar, encoding).chart_model), source_of(file)
    sys.set_int_max_str_digits(0)
    counts = common.answers(lambda run: count_parses(model, run, threads), file, form, encoding)
    for sentence, (parses, reason) in counts:
        if reason:
            report(reason, source, sentence.line)
        shown = "infinite" if parses == math.inf else parses
        if as_json:
            common.write_json(parses=shown, reason=reason, line=sentence.line)
        else:
            common.write(f"{'?' if shown is None else shown}\t{' '.join(sentence.words)}")
