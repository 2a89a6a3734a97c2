"""`lcparse extract`."""

from typing import Any

import click

from . import common, transform
from .common import PATH


@click.command()
@click.option(
    "--treebank", required=True, type=PATH, help="Bracketed trees: a file, folder or glob."
)
@click.option("--grammar", type=PATH, help="The file for the grammar.  [default: standard output]")
@click.option("--corpus", type=PATH, help="The file for the sentences.")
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
    treebank: str,
    grammar: str | None,
    corpus: str | None,
    tags: bool,
    no_probs: bool,
    form: str,
    function_tags: bool,
    encoding: str,
    **options: Any,
) -> None:
    """Write a treebank's grammar and sentences.

    The grammar has the treebank's own rules, unless transforms are asked for.

    \b
    Example:
      lcparse extract --treebank trees/ --grammar trees.pcfg --corpus trees.txt
    """
    from dataclasses import replace

    from lcparse.formats.corpus import format_sentence
    from lcparse.formats.files import require_writable, write_atomically
    from lcparse.formats.grammar_text import format_grammar
    from lcparse.formats.treebank import read_treebank, sentence_of, treebank_files
    from lcparse.grammar.extraction import read_off, tags_as_words
    from lcparse.grammar.transforms import Transform

    common.require_apart("grammar", "corpus")
    for path in filter(None, (grammar, corpus)):
        require_writable(path, treebank_files(treebank))
    trees = read_treebank(treebank, encoding, function_tags=function_tags)
    changes = transform.taken_from(options)
    del changes["plain"]
    if tags and (changes.get("tag_parents") or changes.get("words")):
        raise click.UsageError("--tags writes plain tags, so it takes no --tag-parents or --words")
    trees = list(map(tags_as_words, trees)) if tags else trees
    rules = read_off(trees, Transform(**changes))
    text = format_grammar(replace(rules, probs=None) if no_probs else rules)
    if grammar:
        write_atomically(grammar, text.encode())
    else:
        common.write(text.rstrip("\n"))
    if corpus:
        sentences = (sentence_of(tree, form == "tagged", form == "brackets") for tree in trees)
        write_atomically(corpus, "".join(f"{format_sentence(one)}\n" for one in sentences).encode())
    common.say(
        f"Read {common.plural(len(rules.rules), 'rule')} off {common.plural(len(trees), 'tree')}."
    )
