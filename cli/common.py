"""The options and the output that commands share."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

import click
from click.core import ParameterSource

from lcparse.formats.tables import aligned
from lcparse.messages import visible

if TYPE_CHECKING:
    from lcparse.formats.corpus import Sentence
    from lcparse.models.sentences import SentenceModel

Answer = TypeVar("Answer")
Command = TypeVar("Command", bound=Callable[..., Any])

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
encoding = click.option(
    "--encoding",
    default="utf-8",
    show_default=True,
    help="The encoding of text files that have no byte order mark.",
)
threads = click.option(
    "--threads", type=click.IntRange(min=1), metavar="N", help="Threads.  [default: all cores]"
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, such as tcp://host:8786."
)
seed = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    metavar="S",
    help="Seeds what is random.",
)
_form = partial(click.option, "--form", default="tokens", show_default=True)
_FORMS = (
    "How sentences are written: words between spaces (tokens), word/TAG (tagged), "
    "a sentence to tokenize on each line (raw), running text to split into sentences (text)"
)
form = _form(
    type=click.Choice(["tokens", "tagged", "raw", "text", "brackets"]),
    help=f"{_FORMS}, or words in partial brackets.",
)
form_of_words = _form(type=click.Choice(["tokens", "tagged", "raw", "text"]), help=f"{_FORMS}.")
counts = click.option(
    "--counts", is_flag=True, help="Each line of a corpus begins with how often it occurs."
)
decode = click.option(
    "--decode",
    type=click.Choice(["best", "constituents"]),
    default="best",
    show_default=True,
    help="Choose the most probable tree, or the one with the most expected correct constituents.",
)
sentences = click.argument("file", default="-", type=click.Path(allow_dash=True, readable=False))
PATH = click.Path(readable=False)  # the library reports what is wrong with a path

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def top(default: int, what: str) -> Callable[[Command], Command]:
    details: dict[str, Any] = {"type": click.IntRange(min=0), "default": default, "metavar": "N"}
    return click.option("--top", show_default=True, help=f"{what}; 0 lists all.", **details)


def answers(
    work: Callable[[list[Sentence]], Iterable[Answer]],
    file: str,
    form: str,
    encoding: str,
    model: SentenceModel | None = None,
) -> Iterator[tuple[Sentence, Answer]]:
    """Each sentence of a file with its answer. All output is sent before more input is awaited.

    Text is tokenized in the spelling of the `model`.
    """
    from lcparse.formats.corpus import stream_corpus
    from lcparse.formats.prose.tokenizer import no_vocabulary

    weight = model.word_weight if model else no_vocabulary
    for run in stream_corpus(file, encoding, form, weight=weight):
        yield from zip(run, work(run), strict=True)
        sys.stdout.flush()


def write(text: str) -> None:
    """Print a line of output. A pipe or a file gets it exactly, and a terminal gets it as text."""
    sys.stdout.write((visible(text) if _is_terminal(sys.stdout) else text) + "\n")


@lru_cache(maxsize=1)  # to ask is a system call, and lines come by the million
def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty()


def write_json(**fields: Any) -> None:
    write(_encode(fields))


def say(text: str) -> None:
    click.echo(visible(text), err=True)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def write_table(rows: list[list[str]]) -> None:
    write(aligned(rows))


def was_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT


def require_apart(*names: str) -> None:
    """Refuse one file for two outputs."""
    given = click.get_current_context().params
    paths = {name: Path(given[name]).resolve() for name in names if given.get(name)}
    for (one, first), (two, second) in combinations(paths.items(), 2):
        if first == second:
            raise click.UsageError(f"--{one} and --{two} must be different files".replace("_", "-"))


def require_only_with(value: object, option: str, *names: str) -> None:
    """Refuse options that would do nothing without another."""
    for name in names:
        if not value and was_given(name):
            raise click.UsageError(f"--{name.replace('_', '-')} goes with {option}")
