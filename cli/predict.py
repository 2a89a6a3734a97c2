"""`lcparse predict`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from . import common

if TYPE_CHECKING:
    from lcparse.formats.corpus import Form


@click.command()
@click.argument("model", type=common.PATH)
@common.sentences
@common.top(10, "The words to list")
@click.option(
    "--prefix", metavar="WORDS", help="Take this prefix, which may be empty, and no FILE."
)
@common.form_of_words
@common.encoding
@common.as_json
def predict(
    model: str, file: str, top: int, prefix: str | None, form: Form, encoding: str, as_json: bool
) -> None:
    """List the likely next words after each prefix.

    FILE has a prefix on each line. </s> is the end of the sentence, and <unk:…> a class of words
    that a treebank model has not seen.

    \b
    Example:
      lcparse predict travel.model --prefix "book a flight"
    """
    if prefix is not None and common.was_given("file"):
        raise click.UsageError("give FILE or --prefix, not both")

    from lcparse.errors import InputError
    from lcparse.formats.corpus import Sentence
    from lcparse.formats.text import source_of
    from lcparse.messages import report
    from lcparse.models.grammar_model import GrammarModel

    loaded, source = GrammarModel.load(model, encoding), source_of(file) if prefix is None else None
    sentences: Iterable[Sentence]
    if prefix is None:
        sentences = (one for one, _ in common.answers(list, file, form, encoding, loaded))
    else:
        sentences = [loaded.sentence(prefix, form)]
    for sentence in sentences:
        words, entropy, reason = {}, None, None
        try:
            state = loaded.start(sentence)
            words, entropy = state.next_words(top or None), state.entropy
        except InputError as error:
            report(reason := error.cause, source, sentence.line)
        if as_json:
            fields = {"prefix": sentence.words, "next": words, "entropy": entropy}
            common.write_json(
                **fields, **sentence.json_fields(), reason=reason, approximate=loaded.engine.pruned
            )
        else:
            common.write(" ".join([*sentence.words, "…"]))
            common.write("".join(f"  {prob:8.6f}  {word}\n" for word, prob in words.items()))
