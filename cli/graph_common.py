"""The options and the output that the graph commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lcparse.graphs.formats.names import SUFFIXES
from lcparse.graphs.limits import BUDGET

from . import common, outputs
from .common import Command

if TYPE_CHECKING:
    from lcparse.graphs.graph import Graph

budget = click.option(
    "--budget",
    default=BUDGET,
    show_default=True,
    metavar="M",
    help="Give up on a graph after M million steps.",
)
output = click.option(
    "--output", type=common.PATH, help="The model file to write.  [default: a new name]"
)


def reading(command: Command) -> Command:
    """The options of `reader`."""
    for part in ("edge", "node"):
        text = f"The attribute or column that holds {part} labels, or '' for none."
        command = click.option(
            f"--{part}-label", default="label", show_default=True, metavar="NAME", help=text
        )(command)
    text = "How the graphs are written.  [default: by the file's ending, or text]"
    form = click.option("--format", "form", type=click.Choice(list(SUFFIXES)), help=text)
    counts = click.option("--counts", is_flag=True, help="Each graph comes after its count.")
    skip_broken = click.option(
        "--skip-broken", is_flag=True, help="Report each broken line or record, and go on."
    )
    return form(common.encoding(counts(skip_broken(command))))


def reader(options: dict[str, Any]) -> Callable[[str], list["Graph"]]:
    """Take the options of `reading` out of a command's, and give a function that reads by them.

    A broken record that is skipped keeps its place, and whatever uses the graphs reports it.
    """
    from lcparse.graphs.formats.files import read_records
    from lcparse.graphs.formats.records import ReadOptions

    form, encoding = options.pop("form"), options.pop("encoding")
    names = "node_label", "edge_label", "counts", "skip_broken"
    chosen = ReadOptions(**{name: options.pop(name) for name in names})
    return lambda path: read_records(path, form, encoding, chosen)


def write_numbered(folder: str, number: int, suffix: str, text: str) -> None:
    """Write one of a run of documents, in place of one that an earlier run wrote."""
    from lcparse.formats.files import make_folder

    make_folder(folder)
    outputs.write_picture(path := Path(folder, f"{number:04}.{suffix}"), text)
    common.say(f"Saved {path}")
