"""A data set like keyaki860, made from any treebank."""

import random
from collections import Counter
from pathlib import Path

import click

from lcparse.formats.grammars.notation import format_grammar
from lcparse.formats.treebanks.reading import read_treebank
from lcparse.grammar.extraction import tags_as_words
from lcparse.grammar.rules import Grammar, Production, Word
from lcparse.tree import Tree, leaves, walk


def _rules(tree: Tree) -> list[Production]:
    return [
        Production(
            node.label, tuple(x.label if isinstance(x, Tree) else Word(x) for x in node.children)
        )
        for node in walk(tree)
        if isinstance(node, Tree)
    ]


@click.command()
@click.argument("treebank")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--rules", default=860, show_default=True)
def tags(treebank: str, folder: Path, rules: int) -> None:
    """Write to a new FOLDER a grammar of the commonest rules, and the tag sequences that it covers.

    A twelfth of the sequences are for testing.
    """
    if folder.exists():
        raise click.UsageError(f"{folder} exists; name a new folder")
    trees = list(map(tags_as_words, read_treebank(treebank)))
    uses = list(map(_rules, trees))
    kept = dict(Counter(rule for own in uses for rule in own).most_common(rules))
    lines = [
        " ".join(leaves(tree)) + "\n"
        for tree, own in zip(trees, uses, strict=True)
        if kept.keys() >= set(own)
    ]
    random.Random(0).shuffle(lines)
    texts = {
        "grammar.cfg": format_grammar(Grammar.intern(trees[0].label, kept)),
        "train.txt": "".join(lines[len(lines) // 12 :]),
        "test.txt": "".join(lines[: len(lines) // 12]),
    }
    folder.mkdir(parents=True)
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
