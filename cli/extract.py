"""`lcparse extract`."""

from typing import Any

import click

from . import common, outputs, transform, treebanks
from .common import PATH


@click.command()
@treebanks.options("Bracketed trees", required=True)
@click.option(
    "--output-grammar",
    "--grammar",
    type=PATH,
    help="A new file for the grammar.  [default: standard output]",
)
@click.option("--output-corpus", "--corpus", type=PATH, help="A new file for the sentences.")
@outputs.force
@click.option("--tags", is_flag=True, help="Take the tags as the words.")
@click.option("--no-probs", is_flag=True, help="Leave out the rules' relative frequencies.")
@click.option(
    "--form",
    type=click.Choice(["tokens", "tagged", "brackets"]),
    default="tokens",
    show_default=True,
    help="How to write the sentences.",
)
@transform.options
@common.encoding
def extract(
    treebank: tuple[str, ...],
    output_grammar: str | None,
    output_corpus: str | None,
    tags: bool,
    no_probs: bool,
    form: str,
    function_tags: bool,
    encoding: str,
    **options: Any,
) -> None:
    """Write a treebank's grammar and sentences.

    The grammar has the treebank's own rules, unless transforms are asked for. A file that
    exists is replaced only with --force.

    \b
    Example:
      lcparse extract --treebank trees/ --output-grammar trees.pcfg --output-corpus trees.txt
    """
    from dataclasses import replace

    from lcparse.formats.corpus import format_sentence
    from lcparse.formats.files import write_atomically
    from lcparse.formats.grammars.notation import format_grammar
    from lcparse.formats.treebanks.reading import read_treebank, sentence_of, treebank_files
    from lcparse.grammar.extraction import read_off, tags_as_words
    from lcparse.grammar.transforms import Transform

    common.require_apart("output_grammar", "output_corpus")
    for path in filter(None, (output_grammar, output_corpus)):
        outputs.require_replaceable(path, treebank_files(*treebank))
    changes = transform.taken_from(options)
    del changes["plain"]
    if tags and (changes.get("tag_parents") or changes.get("words")):
        raise click.UsageError("--tags writes plain tags, so it takes no --tag-parents or --words")
    reading = treebanks.taken_from(options)
    trees = read_treebank(treebank, encoding, function_tags=function_tags, **reading)
    trees = list(map(tags_as_words, trees)) if tags else trees
    rules = read_off(trees, Transform(**changes))
    text = format_grammar(replace(rules, probs=None) if no_probs else rules)
    if output_grammar:
        write_atomically(output_grammar, text.encode())
    else:
        common.write(text.rstrip("\n"))
    if output_corpus:
        sentences = (sentence_of(tree, form == "tagged", form == "brackets") for tree in trees)
        lines = "".join(f"{format_sentence(sentence)}\n" for sentence in sentences)
        write_atomically(output_corpus, lines.encode())
    common.say(
        f"Read {common.plural(len(rules.rules), 'rule')} off {common.plural(len(trees), 'tree')}."
    )
