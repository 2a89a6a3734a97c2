"""The files that commands write, and the one rule for replacing a file.

A model replaces an older model, and a picture one that lcparse drew, so that a command can be run
again. Any other file is replaced only under `--force`, and an input never is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import click

from lcparse.errors import InputError

from .common import say

if TYPE_CHECKING:
    from lcparse.formats.model_file import Stored

_FORCED = "lcparse.force"

# The command gets no argument for this option: `require_replaceable` reads it from the context.
force = click.option(
    "--force",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, given: context.meta.update({_FORCED: given}),
    help="Replace a file that would otherwise be kept.",
)


class Storable(Protocol):
    def stored(self) -> Stored: ...


def require_replaceable(
    path: str,
    inputs: Iterable[str | None] = (),
    is_ours: Callable[[str], bool] | None = None,
    what: str = "",
) -> None:
    """Refuse, before long work, a file that cannot be written or that should be kept.

    A file is replaced without `--force` if it is empty or if `is_ours` says so of its path.
    `what` names that sort of file in the message.
    """
    from lcparse.formats.files import require_writable

    names = list(filter(None, inputs))
    require_writable(path, names + _read_indirectly(path, names))
    if click.get_current_context().meta.get(_FORCED):
        return
    if Path(path).is_file() and Path(path).stat().st_size and not (is_ours and is_ours(path)):
        cause = "this file exists" + f" and is not {what}" * bool(what)
        raise InputError(f"{cause}; name another, or replace it with --force", path)


def _read_indirectly(path: str, inputs: list[str]) -> list[str]:
    """Files that may be read on account of the `inputs`: BitPar's lexicons, and NLTK's data."""
    from lcparse.formats.grammars.weighted import lexicon_beside
    from lcparse.formats.treebanks.conventions import NLTK_PREFIX

    if not Path(path).is_file():  # there is nothing to lose
        return []
    if any(name.startswith(NLTK_PREFIX) for name in inputs):
        from lcparse.formats.nltk_data import is_nltk_data

        if is_nltk_data(path):
            return [path]
    return [str(lexicon) for lexicon in map(lexicon_beside, inputs) if lexicon]


def require_model_output(path: str | None, inputs: Iterable[str | None] = ()) -> None:
    """Guard `--output`. A model among the `inputs` may be replaced, as when training goes on."""
    from lcparse.formats.files import require_writable
    from lcparse.formats.model_file import kind_of

    if path:
        texts = [one for one in inputs if one and not kind_of(one)]
        require_replaceable(path, texts, lambda old: bool(kind_of(old)), "an lcparse model")
    else:
        require_writable("new.model")


def require_plot_output(path: str, inputs: Iterable[str | None] = ()) -> None:
    """Guard `--plot`."""
    from lcparse.evaluate.plots import require_plottable

    require_plottable(path)
    _require_picture_output(path, inputs)


def _require_picture_output(path: str, inputs: Iterable[str | None] = ()) -> None:
    from lcparse.formats.files import is_own_picture

    require_replaceable(path, inputs, is_own_picture, "a picture as lcparse drew it")


def write_picture(path: str | Path, document: str) -> None:
    """Write one SVG or other XML document of a folder of them."""
    from lcparse.formats.files import signed_xml, write_atomically

    _require_picture_output(str(path))
    write_atomically(path, signed_xml(document.encode()))


def save_model(model: Storable, path: str | None, stem: str) -> str:
    """Save a model as `path`, or else under a free name that starts with `stem`, and say where."""
    from lcparse.formats.files import write_atomically, write_new
    from lcparse.formats.model_file import encode

    data = encode(model.stored())
    if path:
        write_atomically(path, data)
    else:
        path = str(write_new(stem, ".model", data))
    say(f"Saved {path}")
    return path
