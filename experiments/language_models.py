"""Grammars, n-grams and their mixtures on keyaki860 and ptb-sample.

python experiments/language_models.py path/to/data
"""

from pathlib import Path

import click

import lcparse
from lcparse.evaluate.results import Comparison


def _show(title: str, found: Comparison, rivals: str, target: float) -> None:
    """The table, and the PLCG's mixture against the best model whose name ends in `rivals`."""
    perplexity = {row.model: row.perplexity for row in found.rows}
    alone = [row.model for row in found.rows if not row.weights and row.model.endswith(rivals)]
    rival = min(alone, key=perplexity.__getitem__)
    gain = 100 * (1 - perplexity["PLCG + n-gram"] / perplexity[rival])
    verdict = f"target {target}%, {'met' if gain >= target else 'MISSED'}"
    click.echo(f"{title}\n\n{found}\nPLCG + n-gram is {gain:.1f}% below the {rival}: {verdict}.\n")


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--order", default=5, show_default=True, help="The longest n-gram, from 3 up.")
def main(data: Path, order: int) -> None:
    tags, trees = data / "keyaki860", data / "ptb-sample"
    files = tags / "grammar.cfg", tags / "train.txt"
    _show(tags.name, lcparse.compare(*files, test=tags / "test.txt", order=order), "-gram", 4)
    found = lcparse.compare(
        treebank=trees / "train", held_out=trees / "dev", test=trees / "test", order=order
    )
    _show(trees.name, found, "Kneser-Ney 3-gram", 12)


if __name__ == "__main__":
    main()
