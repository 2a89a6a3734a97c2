"""The ATR-scale run, and the PLCG against the PCFG in perplexity and in accuracy."""

import time
from pathlib import Path

import click

import lcparse

_KINDS = ("pcfg", "plcg")
_TREEBANKS = {
    "ptb-sample": ("ptb-sample/train", "ptb-sample/test"),
    "keyaki": ("keyaki/train.psd", "keyaki/test.psd"),
}
_SAMPLE = Path(__file__).parent.parent / "corpora" / "travel"

data = click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The data folder. Without it, a quick form runs on our travel sample.",
)


def _row(*cells: object) -> None:
    click.echo("| " + " | ".join(map(str, cells)) + " |")


def _heading(*cells: str) -> None:
    click.echo()
    _row(*cells)
    _row(*["---"] * len(cells))


@click.group()
def main() -> None:
    """Print tables in Markdown. All but the times are the same in every run."""


@main.command()
@data
def scale(data: Path | None) -> None:
    """Train to a gain below 1e-4 by plain EM, as Sato (2005) did, and then with the defaults."""
    folder = data / "keyaki860" if data else _SAMPLE
    _heading("Run", "Parsing, s", "Steps", "Learning, s", "Test perplexity", "Test unparsed")
    _row("Sato (2005): PLCG on the ATR corpus", 64, 367, 66 * 60, "", "")
    plain = {"method": "em", "prior": 0, "tolerance": 1e-4}
    for name, options in (("maximum likelihood", plain), ("defaults", {})):
        for kind in _KINDS:
            model = lcparse.train(folder / "grammar.cfg", folder / "train.txt", kind, **options)
            seconds, test = model.training.seconds, folder / "test.txt"
            _row(
                f"{kind.upper()} on {folder.name}, {name}",
                f"{seconds['parse']:.1f}",
                len(model.training.log_likelihood) - 1,
                f"{seconds['learn']:.1f}",
                f"{model.perplexity(test):.3f}",
                len(model.score(test).failures),
            )


@main.command()
@data
@click.option("--only", type=click.Choice(list(_TREEBANKS)), help="Run one treebank, not both.")
@click.option("--latent", default=0, help="Rounds of hidden states, in place of the plain models.")
@click.option("--seeds", default=1, help="Train hidden states from so many seeds.")
def accuracy(data: Path | None, only: str | None, latent: int, seeds: int) -> None:
    """F1 from untagged words, on each treebank's test set."""
    treebanks = {"travel": (_SAMPLE / "treebank/train.mrg", _SAMPLE / "treebank/test.mrg")}
    if data:
        treebanks = {name: (data / a, data / b) for name, (a, b) in _TREEBANKS.items()}
    runs = {"no transforms": {"plain": True}, "defaults": {}}
    if latent:
        runs = {f"{latent} rounds, seed {s}": {"latent": latent, "seed": s} for s in range(seeds)}
    _heading("Treebank", "Model", "F1", "Training, s")
    for name, (train, test) in treebanks.items():
        for title, options in runs.items() if only in (None, name) else ():
            for kind in _KINDS:
                start = time.perf_counter()
                model = lcparse.train_treebank(train, kind, **options)
                seconds = f"{time.perf_counter() - start:.1f}"
                _row(name, f"{kind.upper()}, {title}", f"{model.evaluate(test).f1:.2f}", seconds)


if __name__ == "__main__":
    main()
