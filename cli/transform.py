"""The options that say how a treebank's trees are transformed."""

from collections.abc import Callable
from typing import Any

import click

NAMES = ("plain", "parents", "tag_parents", "markov", "unary", "words")

_OPTIONS = [
    click.option(
        "--plain", is_flag=True, help="Start from no transforms, not the model's defaults."
    ),
    click.option(
        "--parents",
        type=click.Choice(["none", "goals", "all"]),
        help="Parent annotation, for all phrases or only goals (those that are not a first child).",
    ),
    click.option("--tag-parents/--no-tag-parents", default=None, help="Annotate tags too."),
    click.option(
        "--markov",
        type=click.IntRange(min=0),
        metavar="H",
        help="Horizontal markovisation: each child depends on the H before it.",
    ),
    click.option(
        "--unary/--no-unary", default=None, help="Whether to mark phrases with one child."
    ),
    click.option(
        "--words",
        type=click.IntRange(min=0),
        metavar="N",
        help="Give the N commonest words lexicalised tags.",
    ),
    click.option("--function-tags", is_flag=True, help="Keep function tags, as in NP-SBJ."),
]


def options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def taken_from(given: dict[str, Any]) -> dict[str, Any]:
    """Remove these options from a command's, and return those that are set."""
    return {name: value for name in NAMES if (value := given.pop(name)) is not None}
