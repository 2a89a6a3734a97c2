"""`lcparse surprisal`."""

from itertools import chain, islice

import click

from . import common, outputs


@click.command()
@click.argument("model", type=common.PATH)
@common.sentences
@click.option("--plot", type=common.PATH, help="Draw up to 20 sentences, as .svg, .png or .pdf.")
@outputs.force
@common.form_of_words
@common.threads
@common.encoding
@common.as_json
def surprisal(
    model: str,
    file: str,
    plot: str | None,
    form: str,
    threads: int | None,
    encoding: str,
    as_json: bool,
) -> None:
    """Print word-by-word surprisal, in bits, as a TSV table.

    Each word has a row, and so has the end of each sentence, as </s>. `sentence` is the line of
    FILE, `entropy` is that of the next word just before this one, and `depth` is the expected size
    of the left-corner stack. From a word that makes its sentence impossible, the values are NA.

    \b
    Example:
      lcparse surprisal wsj.model items.txt > items.tsv
    """
    from lcparse.evaluate import plots
    from lcparse.formats.tables import format_header, format_readings
    from lcparse.formats.text import source_of
    from lcparse.messages import report
    from lcparse.models.grammar_model import GrammarModel

    if plot:
        outputs.require_plot_output(plot, [model, file])
    loaded, source = GrammarModel.load(model, encoding), source_of(file)
    reader = loaded.engine.reader
    readings = common.answers(lambda run: reader.read(run, threads), file, form, encoding, loaded)
    first = list(islice(readings, plots.MAX_SENTENCES + 1 if plot else 1))
    if plot:
        plots.plot_surprisal([reading for _, reading in first], plot)
    if not as_json:
        common.write(format_header(reader.columns))
    for sentence, reading in chain(first, readings):
        if reading.reason:
            report(reading.reason, source, sentence.line)
        if as_json:
            fields = reading._asdict() | sentence.json_fields()
            common.write_json(**fields, approximate=loaded.engine.pruned)
        else:
            common.write(format_readings(sentence.number, reading.columns()))
