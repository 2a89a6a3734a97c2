"""The grammars and sentences that both sides are given."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click

from lcparse.formats.corpus import read_corpus
from lcparse.formats.grammars.notation import read_grammar
from lcparse.grammar.rules import Grammar

data = click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The folder that holds keyaki860 and wsj-tags.",
)
first = click.option(
    "--first",
    type=click.IntRange(min=1),
    metavar="N",
    help="Take only the first N sentences. The targets are for the usual number.",
)
only = click.option(
    "--only", type=click.Choice(["keyaki860", "wsj-tags"]), help="Run one corpus, not both."
)


class Job(NamedTuple):
    """Sentences, written to `corpus` in a scratch `folder`, and their grammar."""

    title: str
    folder: Path
    grammar_file: Path
    grammar: Grammar
    corpus: Path
    sentences: list[tuple[str, ...]]

    def write(self, name: str, lines: Iterable[str]) -> Path:
        (self.folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return self.folder / name


@contextmanager
def prepared(source: Path, first: int | None) -> Iterator[Job]:
    """The `first` sentences of a corpus, with the grammar.cfg beside it."""
    grammar = source.with_name("grammar.cfg")
    sentences = [sentence.words for sentence in read_corpus(source).sentences[:first]]
    title = f"{source.parent.name}/{source.name}, {len(sentences):,} sentences"
    with TemporaryDirectory() as name:
        folder = Path(name)
        job = Job(title, folder, grammar, read_grammar(grammar), folder / "corpus.txt", sentences)
        job.write(job.corpus.name, map(" ".join, sentences))
        yield job


def symbol(number: int) -> str:
    """A name that any peer can read, for a nonterminal or for the preterminal of a word."""
    return f"n{number}" if number >= 0 else f"t{~number}"


def weighted_rules(grammar: Grammar) -> Iterator[tuple[float, str, str]]:
    """Each rule's probability and two sides, over preterminals. The start's come first."""
    for (lhs, rhs), prob in sorted(zip(grammar.rules, grammar.weights.tolist(), strict=True)):
        yield prob, symbol(lhs), " ".join(map(symbol, rhs))


def preterminals(grammar: Grammar) -> dict[str, str]:
    return {word: symbol(~number) for number, word in enumerate(grammar.words)}
