"""`lcparse chunk`, and those of its commands that use a trained model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from . import common
from .chunk_train import column, train

if TYPE_CHECKING:
    from lcparse.formats.corpus import Form
    from lcparse.models.chunks.model import ChunkModel

generators = click.option(
    "--generators", is_flag=True, help="Take the generators as chunks, whatever the model's level."
)


def _load(model: str, column: int | None) -> ChunkModel:
    from lcparse.models.chunks.model import load_chunks

    loaded = load_chunks(model)
    if column:
        loaded.reading = loaded.reading._replace(column=column, forced=True)
    return loaded


@click.command()
@click.argument("model", type=common.PATH)
@common.sentences
@generators
@click.option("--boundaries", is_flag=True, help="Add the probability of a boundary at each gap.")
@column
@common.form_of_words
@common.threads
@common.encoding
@common.as_json
def segment(
    model: str,
    file: str,
    generators: bool,
    boundaries: bool,
    column: int | None,
    form: Form,
    threads: int | None,
    encoding: str,
    as_json: bool,
) -> None:
    """Split each sequence into its most probable chunks.

    A FASTA record keeps its header, on the line above.

    \b
    Example:
      lcparse chunk segment words.model unspaced.txt
    """
    from lcparse.formats.sequences.reading import format_chunks, headers
    from lcparse.formats.text import read_text

    loaded = _load(model, column)
    if form == "tokens":
        given = read_text(file, encoding)
        corpus, header_lines = loaded.read(given), headers(given, loaded.reading)
    else:
        corpus, header_lines = loaded.read(file, form, encoding), {}
    segmentations = loaded.segment_all(corpus, generators=generators, threads=threads)
    for sentence, chunks in zip(corpus.sentences, segmentations, strict=True):
        record: dict[str, Any] = {"chunks": chunks, **sentence.json_fields()}
        text = format_chunks(chunks or [], loaded.symbols)
        if header := header_lines.get(sentence.line):
            record["id"] = next(iter(header[1:].split()), "")
            text = f"{header}\n{text}"
        if chunks is None:
            record["reason"] = loaded.posterior(sentence).reason
        elif boundaries:
            record["boundaries"] = loaded.boundaries(sentence, generators=generators).tolist()
            text += "\t" + " ".join(f"{prob:.3f}" for prob in record["boundaries"])
        if as_json:
            common.write_json(**record)
        else:
            common.write(text)


@click.command()
@click.argument("model", type=common.PATH)
@click.option(
    "--gold",
    "--corpus",
    required=True,
    type=common.PATH,
    help="Chunks as `segment` prints them, columns with chunk tags last, or Morfessor's gold.",
)
@generators
@column
@common.threads
@common.encoding
@common.as_json
def evaluate(model: str, gold: str, column: int | None, as_json: bool, **options: Any) -> None:
    """Score a model's chunks against gold ones, without labels.

    The model sees only the symbols. Those in no gold chunk are deleted before scoring.

    \b
    Examples:
      lcparse chunk evaluate words.model --gold spaced.txt
      lcparse chunk evaluate tags.model --gold test.conll
    """
    scores = _load(model, column).evaluate(gold, **options)
    parts = {"chunks": scores, "boundaries": scores.boundaries, "lexicon": scores.lexicon}
    records = {
        name: {"f1": part.f1, "precision": part.precision, "recall": part.recall}
        for name, part in parts.items()
    }
    if as_json:
        whole = records.pop("chunks")
        common.write_json(**whole, **records, sentences=scores.sentences, failed=scores.failed)
        return
    rows = [
        [name, *(f"{x:.2f}" for x in records[name].values()), f"{part.gold:,}"]
        for name, part in parts.items()
    ]
    common.write_table([["", "F1", "precision", "recall", "gold"], *rows])


@click.command()
@click.argument("model", type=common.PATH)
@click.argument("symbols", nargs=-1)
@common.top(20, "The outcomes to list for each switch")
@click.option("--grammar", is_flag=True, help="Print the generators as a PCFG in NLTK's format.")
@click.option("--sequences", is_flag=True, help="With --grammar, the PCFG of whole sequences.")
@common.as_json
def show(
    model: str, symbols: tuple[str, ...], top: int, grammar: bool, sequences: bool, as_json: bool
) -> None:
    """Print a model's chunks, its generators, and the abstractions and links in them.

    SYMBOLS picks the abstractions and links of some symbols.

    \b
    Examples:
      lcparse chunk show fingers.model
      lcparse chunk show fingers.model --grammar > fingers.pcfg
    """
    from lcparse.formats.grammars.notation import format_grammar

    common.require_only_with(grammar, "--grammar", "sequences")
    loaded = _load(model, None)
    if not grammar:
        for text, record in loaded.show(top or None, symbols):
            if as_json:
                common.write_json(**record)
            else:
                common.write(text)
    elif as_json or symbols:
        raise click.UsageError("--grammar prints the whole grammar, as text")
    else:
        common.write(format_grammar(loaded.pcfg(sequences=sequences)).rstrip("\n"))


@click.command()
@click.argument("grammar", type=common.PATH)
@common.encoding
def asnf(grammar: str, encoding: str) -> None:
    """Put a grammar into the chunker's normal form, keeping its probabilities.

    \b
    Example:
      lcparse chunk asnf grammar.pcfg > normal.pcfg
    """
    from lcparse.formats.grammars.notation import format_grammar
    from lcparse.models.chunks.asnf import to_asnf
    from lcparse.models.grammar_model import GrammarModel

    converted = to_asnf(GrammarModel.load(grammar, encoding).engine.chart_model.grammar())
    common.write(format_grammar(converted).rstrip("\n"))


@click.group(commands=[asnf, evaluate, segment, show, train])
def chunk() -> None:
    """Find the recurring units of unlabelled text, tags or proteins.

    `lcparse perplexity` and `lcparse generate` take chunk models too.

    \b
    Example:
      lcparse chunk train --corpus unspaced.txt --characters --output words.model
      lcparse chunk segment words.model unspaced.txt
    """
