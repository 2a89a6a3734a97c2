"""`lcparse parse`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lcparse.errors import InputError

from . import common, outputs

if TYPE_CHECKING:
    from lcparse.chart.decode.parses import Parse
    from lcparse.models.engine import Decoding


@click.command()
@click.argument("model", type=common.PATH)
@common.sentences
@common.decode
@click.option("--kbest", type=click.IntRange(min=1), metavar="K", help="List the K best trees.")
@click.option(
    "--sample", type=click.IntRange(min=1), metavar="N", help="List N trees drawn by probability."
)
@click.option(
    "--spans",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="List the constituents whose posterior is above P.",
)
@click.option("--draw", is_flag=True, help="Draw the trees as text.")
@click.option("--svg", type=common.PATH, metavar="FOLDER", help="Also draw each tree as LINE.svg.")
@click.option("--probs", is_flag=True, help="Put each tree's log-probability and a tab before it.")
@outputs.force
@common.seed
@common.form
@common.threads
@common.scheduler
@common.encoding
@common.as_json
def parse(
    model: str,
    file: str,
    decode: Decoding,
    kbest: int | None,
    sample: int | None,
    spans: float | None,
    draw: bool,
    svg: str | None,
    probs: bool,
    seed: int,
    form: str,
    threads: int | None,
    scheduler: str | None,
    encoding: str,
    as_json: bool,
) -> None:
    """Print the best tree of each sentence.

    MODEL is a model or a grammar. FILE has a sentence on each line, and is standard input if
    missing. A sentence with no parse is reported on standard error, and prints (()), or a flat
    fallback tree if the model comes from a treebank.

    \b
    Examples:
      echo "book a flight to kyoto" | lcparse parse travel.model --draw
      lcparse parse wsj.model news.txt --form raw --kbest 5 --probs
    """
    if kbest and sample:
        raise click.UsageError("give --kbest or --sample, not both")
    if (kbest or sample) and decode != "best":
        raise click.UsageError("--decode gives one tree, so it takes no --kbest or --sample")
    if sample and probs:
        raise click.UsageError("samples have no --probs; --kbest lists trees with theirs")

    from lcparse.chart.decode.parses import Parse
    from lcparse.formats.files import make_folder
    from lcparse.formats.text import source_of
    from lcparse.formats.trees import format_tree
    from lcparse.messages import report
    from lcparse.models.grammar_model import GrammarModel
    from lcparse.models.remote import decoding

    loaded, source = GrammarModel.load(model, encoding), source_of(file)
    if svg:
        make_folder(svg)
    opened = decoding(loaded, decode, threads, scheduler, as_json, as_json or probs)
    work = click.get_current_context().with_resource(opened)
    for sentence, found in common.answers(work, file, form, encoding, loaded):
        listed, more = [found], dict[str, Any]()
        if found.reason:
            report(
                found.reason + "; the tree is a fallback" * found.fallback, source, sentence.line
            )
        elif kbest:
            listed = list(loaded.engine.ranked(sentence, kbest))
        elif sample:
            listed = [Parse(tree) for tree in loaded.engine.samples(sentence, sample, seed)]
        if kbest or sample:
            more["parses"] = [
                {"tree": format_tree(one.tree), "log_prob": one.log_prob}
                for one in listed
                if one.tree
            ]
        if spans is not None:
            posteriors = {} if found.reason else loaded.spans(sentence, spans)
            more["spans"] = [[*span, p] for span, p in posteriors.items()]
        drawn = bool(draw or svg) and _drawable([found, *listed], source, sentence.line)
        if svg and found.tree and drawn:
            from lcparse.formats.pictures import draw_svg

            outputs.write_picture(Path(svg, f"{sentence.number}.svg"), draw_svg(found.tree))
        if as_json:
            tree = found.tree and format_tree(found.tree)
            common.write_json(**found._asdict() | {"tree": tree}, **sentence.json_fields(), **more)
            continue
        _write_trees(listed, draw and drawn, probs)
        for label, start, end, posterior in more.get("spans", ()):
            common.write(f"{posterior:.4f}\t{label}\t{' '.join(sentence.words[start:end])}")
        if more:
            common.write("")


def _drawable(parses: Sequence[Parse], source: str, line: int | None) -> bool:
    from lcparse.formats.pictures import require_drawable
    from lcparse.messages import report

    try:
        for parse in parses:
            if parse.tree:
                require_drawable(parse.tree)
    except InputError as error:
        report(error.cause, source, line)
        return False
    return True


def _write_trees(parses: Sequence[Parse], draw: bool, probs: bool) -> None:
    from lcparse.formats.trees import format_tree

    for tree, log_prob, *_ in parses:
        before = f"{'NA' if log_prob is None else log_prob}\t" * probs
        if draw and tree:
            from lcparse.formats.pictures import draw_text

            common.write(before.replace("\t", "\n") + draw_text(tree))
        else:
            common.write(before + (format_tree(tree) if tree else "(())"))
