"""The options of learning, for every command that trains. They are the fields of `Settings`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lcparse.errors import InputError
from lcparse.learn.settings import METHODS, RESTARTS, Options, Settings

from . import common
from .common import Command

NAMES = tuple(Options.__annotations__)


def options(prior: str) -> Callable[[Command], Command]:
    """`--threads`, `--seed` and the rest of `NAMES`, and `--held-out`. `prior` is its default."""
    flags = [
        _option(
            "--method",
            "How to learn.  [default: accelerated, or em with --iterations]",
            type=click.Choice(METHODS),
        ),
        _option(
            "--prior",
            f"Add A to every expected count; 0 is maximum likelihood.  [default: {prior}]",
            type=float,
            metavar="A",
        ),
        _option("--iterations", "Take N steps, unless --tolerance or --held-out stops it."),
        _option(
            "--tolerance",
            "Stop at a gain in the objective below T.  [default: 1e-7 of the log-likelihood]",
            type=float,
            metavar="T",
        ),
        _option(
            "--restarts",
            "Run N more times from random probabilities, and keep the best.  "
            f"[default: 0, or {RESTARTS} with --method restarts]",
        ),
        _option(
            "--held-out",
            "Keep the step that does best on this file.",
            type=common.PATH,
            metavar="FILE",
        ),
        _option("--patience", "Stop after N steps with no gain on --held-out.", Settings.patience),
        _option("--batches", "Updates in each step of --method online.", Settings.batches),
        _option(
            "--temperature",
            "Where --method anneal starts.",
            Settings.temperature,
            type=float,
            metavar="T",
        ),
        _option(
            "--checkpoint",
            "Keep a long run's state here, so that the same command can go on after a crash.  "
            "[default: beside --output]",
            type=common.PATH,
            metavar="FILE",
        ),
        _option(
            "--checkpoint-every",
            "The least time between checkpoints.",
            Settings.checkpoint_every,
            type=float,
            metavar="SECONDS",
        ),
        click.option(
            "--memory",
            default=Settings.memory,
            show_default=True,
            metavar="SIZE",
            help="Memory for forests. Those past it are mapped from a temporary file.",
        ),
        common.scheduler,
        common.seed,
        common.threads,
    ]

    def decorate(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate


def _option(
    name: str, text: str, default: float | None = None, **details: Any
) -> Callable[[Command], Command]:
    details = details or {"type": int, "metavar": "N"}
    return click.option(name, default=default, show_default=True, help=text, **details)


def check(given: dict[str, Any]) -> None:
    """Refuse options that are wrong or would do nothing, and fill in the default checkpoint."""
    common.require_apart("checkpoint", "output", "plot")
    try:
        Settings(**{name: given[name] for name in NAMES})
    except InputError as error:
        raise click.UsageError(str(error)) from None
    output = click.get_current_context().params.get("output") or "lcparse"
    # A device or a pipe, such as /dev/stdout, has no folder of the user's around it.
    if given["checkpoint"] is None and (Path(output).is_file() or not Path(output).exists()):
        given["checkpoint"] = f"{Path(output).resolve()}.checkpoint"
    common.require_only_with(given["held_out"], "--held-out", "patience")
    common.require_only_with(given["method"] == "online", "--method online", "batches")
    common.require_only_with(given["method"] == "anneal", "--method anneal", "temperature")


def steps(given: dict[str, Any]) -> int | None:
    """The number of steps to expect, for a progress bar."""
    settings = Settings(**{name: given[name] for name in NAMES})
    return settings.iterations and (settings.iterations + 1) * settings.runs - 1


def scores(record: dict[str, Any]) -> str:
    """The figures of a `Training` by which to compare models."""
    named = {"BIC": record["bic"], "free energy": record["free_energy"]}
    named["held-out log-likelihood"] = record["held_out"][-1] if record["held_out"] else None
    return ", ".join(f"{name} {x:,.3f}" for name, x in named.items() if x is not None) + "."
