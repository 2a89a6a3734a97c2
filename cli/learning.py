"""What every command that trains shares: the options of `Settings`, the guards and the ending."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lcparse.errors import InputError
from lcparse.learn.settings import METHODS, NOT_WITH_LATENT, RESTARTS, Options, Settings

from . import common, outputs
from .common import Command, plural, say

if TYPE_CHECKING:
    from lcparse.learn.progress import Training

NAMES = tuple(Options.__annotations__)


def options(prior: str) -> Callable[[Command], Command]:
    """`--threads`, `--seed` and the rest of `NAMES`, `--held-out` and `--force`.

    `prior` describes the default of `--prior`.
    """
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
        outputs.force,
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


def _settings(given: dict[str, Any]) -> Settings:
    return Settings(**{name: given[name] for name in NAMES})


def check(given: dict[str, Any]) -> None:
    """Refuse options that are wrong or would do nothing, and fill in the default checkpoint."""
    common.require_apart("checkpoint", "output", "plot")
    try:
        _settings(given)
    except InputError as error:
        raise click.UsageError(str(error)) from None
    output = click.get_current_context().params.get("output") or "lcparse"
    # A device or a pipe, such as /dev/stdout, has no folder of the user's around it.
    if given["checkpoint"] is None and (Path(output).is_file() or not Path(output).exists()):
        given["checkpoint"] = f"{Path(output).resolve()}.checkpoint"
    common.require_only_with(given["held_out"], "--held-out", "patience")
    common.require_only_with(given["method"] == "online", "--method online", "batches")
    common.require_only_with(given["method"] == "anneal", "--method anneal", "temperature")


def check_latent(given: dict[str, Any]) -> None:
    """Refuse the options that `--latent` would not apply."""
    try:
        _settings(given).require_fit_for_latent()
    except InputError as error:
        raise click.UsageError(str(error)) from None
    for name, reason in NOT_WITH_LATENT.items():
        if common.was_given(name):  # with its default value
            raise click.UsageError(f"--latent does not go with --{name}: {reason}")


def require_outputs(given: dict[str, Any], inputs: Iterable[str | None]) -> None:
    """Guard `--output`, `--plot` and the checkpoint, after `check` and before any long work."""
    from lcparse.formats.model_file import kind_of
    from lcparse.learn.checkpoints import KIND

    def is_checkpoint(path: str) -> bool:
        return kind_of(path) == KIND

    named, inputs = click.get_current_context().params, [*inputs, given["held_out"]]
    outputs.require_model_output(named.get("output"), inputs)
    if named.get("plot"):
        outputs.require_plot_output(named["plot"], inputs)
    if checkpoint := given["checkpoint"]:
        outputs.require_replaceable(checkpoint, inputs, is_checkpoint, "a checkpoint")
        if Path(checkpoint).is_file() and not is_checkpoint(checkpoint):
            Path(checkpoint).unlink()  # it is empty or --force was given; the learner refuses it


def steps(given: dict[str, Any]) -> int | None:
    """The number of steps to expect, for a progress bar."""
    settings = _settings(given)
    return settings.iterations and (settings.iterations + 1) * settings.runs - 1


def finish(
    model: outputs.Storable,
    training: "Training | None",
    *,
    what: str,
    unit: str,
    stem: str,
    fields: dict[str, Any],
    resume: Callable[[str], str] | None,
) -> None:
    """End a training command: sum up, save, remove the checkpoints, plot, and write JSON.

    `--output`, `--plot` and `--json` are read from the command's context.

    Parameters
    ----------
    model, training
        The result, and its record. A model that was only counted has no record.
    what, unit
        The names of the model and of one observation, such as "a PLCG" and "sentence".
    stem
        The start of the file's name, if there is no `--output`.
    fields
        The command's own JSON fields.
    resume
        From the saved file's name, the advice on how to go on after Ctrl-C. It is None if training
        cannot go on from this model, which then never replaces an older file.
    """
    named = click.get_current_context().params
    output, interrupted = named.get("output"), bool(training and training.interrupted)
    if training:
        say(_summary(training, what, unit))
    if interrupted and not resume and output and Path(output).is_file():
        say(f"{output} is kept, since training cannot go on from the unfinished model.")
        stem, output = f"{output.removesuffix('.model')}-interrupted", None
    try:
        output = outputs.save_model(model, output, stem)
    except InputError:
        if training and training.checkpoints:
            say(f"The run is kept in {training.checkpoints[0]}; the same command goes on from it.")
        raise
    if training and (resume or not interrupted):
        training.remove_checkpoints()
    if named.get("plot"):
        from lcparse.evaluate.plots import plot_learning

        plot_learning(training, named["plot"])
    if named.get("as_json"):
        common.write_json(**fields, output=output, **(vars(training) if training else {}))
    if interrupted:
        if resume:
            say(resume(output))
        elif training and training.checkpoints:
            say("To go on from the checkpoint, run the same command again.")
        raise click.exceptions.Exit(130)


def _summary(training: "Training", what: str, unit: str) -> str:
    scores = {
        "BIC": training.bic,
        "free energy": training.free_energy,
        "held-out log-likelihood": training.held_out[-1] if training.held_out else None,
    }
    listed = ", ".join(f"{name} {x:,.3f}" for name, x in scores.items() if x is not None)
    return (
        f"{'Stopped' if training.interrupted else 'Trained'} {what} "
        f"after {plural(len(training.log_likelihood) - 1, 'step')} "
        f"and {sum(training.seconds.values()):.1f} s: "
        f"log-likelihood {training.log_likelihood[-1]:,.3f}, "
        f"{plural(training.skipped, unit)} skipped." + f"\n{listed}." * bool(listed)
    )
