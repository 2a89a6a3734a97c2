"""`lcparse evaluate`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from . import common, treebanks

if TYPE_CHECKING:
    from lcparse.evaluate.brackets import Matches


def _record(scores: Matches) -> dict[str, Any]:
    fields = {
        name: {key: _record(part) for key, part in value.items()}
        if isinstance(value, dict)
        else value
        for name, value in vars(scores).items()
    }
    return {"f1": scores.f1, "precision": scores.precision, "recall": scores.recall, **fields}


def _row(name: str, scores: Matches) -> list[str]:
    return [
        name,
        *(f"{x:.2f}" for x in (scores.f1, scores.precision, scores.recall)),
        f"{scores.gold:,}",
    ]


@click.command()
@click.argument("model", required=False, type=common.PATH)
@treebanks.options("The gold trees", required=True)
@click.option("--parses", type=common.PATH, help="Score this file of trees, in place of a MODEL.")
@click.option("--gold-tags", is_flag=True, help="Give the model the treebank's tags.")
@click.option("--function-tags", is_flag=True, help="Compare whole labels, such as NP-SBJ.")
@click.option(
    "--punctuation",
    metavar="TAGS",
    help="The tags of the words to delete, between spaces.  "
    "[default: , : `` '' . PU PUNC E_S \" ']",
)
@common.decode
@common.threads
@common.encoding
@common.as_json
def evaluate(
    model: str | None,
    treebank: tuple[str, ...],
    parses: str | None,
    punctuation: str | None,
    function_tags: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Score a model's parses against a treebank, as EVALB does.

    The trees are read with the --leaves and --drop that the model was trained with, unless others
    are given.

    \b
    Examples:
      lcparse evaluate wsj.model --treebank test/
      lcparse evaluate --parses theirs.mrg --treebank test/
    """
    if (model is None) == (parses is None):
        raise click.UsageError("give either a MODEL or --parses")
    common.require_only_with(model, "a MODEL", "gold_tags", "decode")
    tags = None if punctuation is None else punctuation.split()
    reading = treebanks.taken_from(options)
    if function_tags:
        reading["function_tags"] = True
    if model:
        from lcparse.models.grammar_model import GrammarModel

        scores = GrammarModel.load(model, options["encoding"]).evaluate(
            treebank, punctuation=tags, **reading, **options
        )
    else:
        from lcparse.evaluate.brackets import score_brackets
        from lcparse.formats.treebanks.reading import read_parses, read_treebank

        gold = read_treebank(treebank, options["encoding"], **reading)
        proposed = read_parses(str(parses), len(gold), options["encoding"], **reading)
        scores = score_brackets(gold, proposed, tags, function_tags)
    if as_json:
        common.write_json(**_record(scores))
        return
    lengths = [_row(f"{name} words", part) for name, part in scores.by_length.items() if part.gold]
    labels = [_row(label, part) for label, part in scores.by_label.items()]
    gap, heading = [""] * 5, ["", "F1", "precision", "recall", "brackets"]
    common.write_table([heading, _row("all", scores), gap, *lengths, gap, *labels])
    common.write(
        f"\n{common.plural(scores.sentences, 'sentence')}, {scores.failed:,} with no parse: "
        f"F1 {scores.f1:.2f}, exact match {scores.exact_match:.2f}, "
        f"tagging {scores.tagging_accuracy:.2f}, crossing brackets {scores.crossing:.2f}"
    )
