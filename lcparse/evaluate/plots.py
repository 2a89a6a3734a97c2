"""Plots of learning curves and of surprisal. They need the extra `plot`."""

from __future__ import annotations

import io
import math
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lcparse.errors import InputError
from lcparse.extras import require
from lcparse.formats.files import SIGNATURE, require_writable, signed_xml, write_atomically
from lcparse.formats.pictures import printable
from lcparse.messages import log

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lcparse.chart.prefix.incremental import Reading
    from lcparse.learn.progress import Training

FORMATS = "svg", "png", "pdf"
MAX_SENTENCES = 20
MAX_WORDS = 200  # in each

# No date, so that a drawing always gives the same file, and a signature, so that it can be redrawn.
_METADATA: dict[str, dict[str, str | None]] = {
    "svg": {"Date": None},
    "png": {"Software": SIGNATURE},
    "pdf": {"CreationDate": None, "Creator": SIGNATURE},
}
_LONGEST_LABEL = 24
_BLUE, _PALE, _ORANGE = "#2b6ca3", "#a6c8e4", "#c8571b"


def require_plottable(path: str | os.PathLike[str]) -> None:
    """Refuse, before long work, a plot that could not be made."""
    require("matplotlib", "plot")
    if Path(path).suffix[1:].lower() not in FORMATS:
        endings = ", ".join(f".{ending}" for ending in FORMATS)
        raise InputError(f"a plot's name must end in one of {endings}", os.fspath(path))
    require_writable(path)


@contextmanager
def drawing(width: float, height: float, path: str | os.PathLike[str] | None) -> Iterator[Figure]:
    """A figure to draw on, which is then saved. The same drawing gives the same file."""
    require("matplotlib", "plot") if path is None else require_plottable(path)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(
        {
            "axes.spines.right": False,
            "axes.spines.top": False,
            "svg.fonttype": "none",  # the viewer's fonts then draw any script
            "svg.hashsalt": "lcparse",
            "text.parse_math": False,
            "text.usetex": False,
        }
    ):
        figure = Figure((width, height), layout="constrained")
        yield figure
        if path is not None:
            ending, data = Path(path).suffix[1:].lower(), io.BytesIO()
            with warnings.catch_warnings(record=True) as caught:
                warnings.filterwarnings("always", "Glyph .* missing")
                figure.savefig(data, format=ending, dpi=150, metadata=_METADATA[ending])
            if ending != "svg" and any("Glyph" in str(one.message) for one in caught):
                log.warning("The font lacks some letters, which show as boxes; SVG has them all.")
            picture = data.getvalue()
            write_atomically(path, signed_xml(picture) if ending == "svg" else picture)


def plot_learning(training: Training | None, path: str | os.PathLike[str] | None = None) -> Figure:
    """Draw a learning curve: the log-likelihood at each step, and that of any held-out data.

    Parameters
    ----------
    training
        The `training` attribute of a model that was just trained by EM.
    path
        A file to save the plot in, ending in .svg, .png or .pdf.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import lcparse, nltk
    >>> grammar = nltk.CFG.fromstring("S -> 'a' S | 'a'")
    >>> model = lcparse.train(grammar, ["a", "a a a a"], "pcfg", iterations=3)
    >>> plot_learning(model.training).axes[0].get_ylabel()
    'log-likelihood'
    """
    if training is None:
        raise InputError("only a model that was just trained by EM has a learning curve")
    curves = [("training", training.log_likelihood, _BLUE)]
    curves += [("held-out", training.held_out, _ORANGE)] * bool(training.held_out)
    with drawing(6.4, 1 + 2.4 * len(curves), path) as figure:
        panels = figure.subplots(len(curves), sharex=True, squeeze=False)[:, 0]
        for axes, (name, values, colour) in zip(panels, curves, strict=True):
            # The first step gains so much that the start would flatten all the others.
            first = int(len(values) > 2)
            axes.plot(range(first, len(values)), values[first:], ".-", color=colour, markersize=4)
            axes.set_title(f"{name}: from {values[0]:,.1f} to {values[-1]:,.1f}", loc="left")
            axes.set_ylabel("log-likelihood")
            axes.ticklabel_format(axis="y", style="plain", useOffset=False)
            axes.locator_params("x", integer=True, min_n_ticks=1)
        panels[-1].set_xlabel("step")
    return figure


def _label(word: str) -> str:
    return printable(word if len(word) <= _LONGEST_LABEL else word[: _LONGEST_LABEL - 1] + "…")


def plot_surprisal(
    readings: Sequence[Reading], path: str | os.PathLike[str] | None = None
) -> Figure:
    """Draw word-by-word surprisal: a panel for each sentence, with a bar for each word.

    Parameters
    ----------
    readings
        What a model's `readings` method returns, for up to 20 sentences of up to 200 words.
    path
        A file to save the plot in, ending in .svg, .png or .pdf.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import lcparse, nltk
    >>> model = lcparse.load(nltk.CFG.fromstring("S -> 'a' S | 'a'"))
    >>> len(plot_surprisal(model.readings(["a", "a a"])).axes)
    2
    """
    size = 1 + max((len(reading.words) for reading in readings), default=0)
    if not 1 <= len(readings) <= MAX_SENTENCES or size > MAX_WORDS + 1:
        limit = f"from 1 to {MAX_SENTENCES} sentences, of up to {MAX_WORDS} words"
        raise InputError(f"a plot holds {limit}; choose those that you want to see")
    with drawing(max(5, 1 + 0.6 * size), 0.4 + 2.2 * len(readings), path) as figure:
        panels = figure.subplots(len(readings), sharey=True, squeeze=False)[:, 0]
        for axes, reading in zip(panels, readings, strict=True):
            columns = reading.columns()
            whole, syntactic, entropy = (
                [math.nan if x is None else x for x in columns.get(name, ())]
                for name in ("surprisal", "syntactic", "entropy")
            )
            positions, labels = range(len(whole)), list(map(_label, columns["word"]))
            if syntactic:
                axes.bar(positions, whole, color=_PALE, label="lexical surprisal")
                axes.bar(positions, syntactic, color=_BLUE, label="syntactic surprisal")
            else:
                axes.bar(positions, whole, color=_BLUE, label="surprisal")
            axes.plot(positions, entropy, ".-", color=_ORANGE, linewidth=1, label="entropy")
            if reading.reason:
                first_impossible = reading.surprisal.index(None)
                axes.axvspan(first_impossible - 0.5, len(whole) - 0.5, color="0.9")
                axes.set_title(
                    f"impossible from '{labels[first_impossible]}'", loc="right", size="medium"
                )
            slant = {"rotation": 40, "ha": "right"} if max(map(len, labels)) > 7 else {}
            axes.set_xticks(positions, labels, rotation_mode="anchor", **slant)
            axes.set(xlim=(-0.6, size - 0.4), ylabel="bits")
        legend = panels[0].get_legend_handles_labels()
        figure.legend(*legend, loc="outside upper right", ncols=3, frameon=False)
    return figure
