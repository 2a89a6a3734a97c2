"""The options of every command that reads a treebank."""

from collections.abc import Callable
from typing import Any, get_args

import click

from lcparse.formats.treebanks.conventions import Leaves

from .common import PATH, Command

NAMES = ("leaves", "drop", "skip_broken")


def options(what: str, required: bool = False) -> Callable[[Command], Command]:
    """`--treebank`, whose value is a tuple of paths, and the options that say how to read it."""
    declared = [
        click.option(
            "--treebank",
            multiple=True,
            required=required,
            type=PATH,
            help=f"{what}: a file, folder, glob or nltk:NAME. May be repeated.",
        ),
        click.option(
            "--leaves",
            type=click.Choice(get_args(Leaves)),
            help="What a leaf holds, if not one word. An error suggests the choice that fits.",
        ),
        click.option(
            "--drop",
            multiple=True,
            metavar="LABEL",
            help="Remove the nodes with this label, and their words. May be repeated.",
        ),
        click.option("--skip-broken", is_flag=True, help="Report each broken tree, and go on."),
    ]

    def decorate(command: Command) -> Command:
        for option in reversed(declared):
            command = option(command)
        return command

    return decorate


def taken_from(given: dict[str, Any]) -> dict[str, Any]:
    """Remove the reading options from a command's, and return those that are set."""
    return {name: value for name in NAMES if (value := given.pop(name))}
