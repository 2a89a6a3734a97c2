"""The ATR-scale run, and the PLCG against the PCFG in perplexity and in accuracy."""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import click

import lcparse
from experiments.report import CORPORA, Report, experiment
from lcparse.comparison.results import HEADING, Comparison
from lcparse.formats.treebanks.reading import read_treebank, sentence_of

_KINDS = ("pcfg", "plcg")
_TRAVEL = CORPORA / "travel"
_GARDEN_PATHS = [
    "The company sold last year reported a loss .",
    "The company that was sold last year reported a loss .",
]


def _corpus(data: Path | None) -> tuple[Path, Path, Path]:
    folder = data / "keyaki860" if data else _TRAVEL
    return folder / "grammar.cfg", folder / "train.txt", folder / "test.txt"


def _treebanks(data: Path | None) -> dict[str, tuple[Path, Path]]:
    if data is None:
        return {"travel": (_TRAVEL / "treebank/train.mrg", _TRAVEL / "treebank/test.mrg")}
    return {
        "ptb-sample": (data / "ptb-sample/train", data / "ptb-sample/test"),
        "keyaki": (data / "keyaki/train.psd", data / "keyaki/test.psd"),
    }


@experiment
def atr(report: Report, data: Path | None) -> None:
    """EM at the scale of the ATR corpus, beside Sato (2005).

    Plain maximum likelihood runs to a gain below 1e-4, as in the paper.
    """
    grammar, corpus, test = _corpus(data)
    lcparse.train(grammar, test, iterations=1)  # so that no time includes compiling
    plain = {"method": "em", "prior": 0, "tolerance": 1e-4}
    rows: list[list[object]] = [["Sato (2005): PLCG on the ATR corpus", 64, 367, 66 * 60, "", ""]]
    for name, options in (("maximum likelihood", plain), ("defaults", {})):
        for kind in _KINDS:
            model = lcparse.train(grammar, corpus, kind, **options)
            run, title = model.training, f"{kind.upper()} on {corpus.parent.name}, {name}"
            times = f"{run.seconds['parse']:.1f}", f"{run.seconds['learn']:.1f}"
            scores = f"{model.perplexity(test):.3f}", len(model.score(test).failures)
            rows.append([title, times[0], len(run.log_likelihood) - 1, times[1], *scores])
            lcparse.plot_learning(run, report.plot(f"{kind}-{name.split()[0]}", title))
    heading = ["Run", "Parsing, s", "Steps", "Learning, s", "Test perplexity", "Test unparsed"]
    report.table(heading, rows)


def _compared(report: Report, title: str, found: Comparison, rivals: str) -> None:
    """The table, and the PLCG's mixture against the best model whose name ends in `rivals`."""
    scores = {row.model: row.perplexity for row in found.rows}
    alone = [row.model for row in found.rows if not row.weights and row.model.endswith(rivals)]
    rival = min(alone, key=scores.__getitem__)
    report.say(f"## {title}")
    report.table(HEADING, (row.cells() for row in found.rows))
    change = scores["PLCG + n-gram"] / scores[rival] - 1
    report.say(f"{found.summary()}\nFrom the {rival} to PLCG + n-gram is {change:+.1%}.")


@experiment
def perplexity(report: Report, data: Path | None) -> None:
    """Grammars, n-grams and their mixtures, and the surprisal of a garden path."""
    grammar, corpus, test = _corpus(data)
    _compared(report, corpus.parent.name, lcparse.compare(grammar, corpus, test=test), "-gram")
    name, (trees, test) = next(iter(_treebanks(data).items()))
    found = lcparse.compare(treebank=trees, test=test, held_out=data and trees.with_name("dev"))
    _compared(report, f"{name}, words", found, "Kneser-Ney 3-gram")
    readings = lcparse.train_treebank(trees).readings(_GARDEN_PATHS)
    lcparse.plot_surprisal(readings, report.plot("garden-path", "Surprisal of a garden path"))
    parts, rows = ["surprisal", "syntactic", "lexical"], []
    for sentence, reading in zip(_GARDEN_PATHS, readings, strict=True):
        verb, columns = reading.words.index("reported"), reading.columns()
        rows.append([sentence, *(f"{columns[part][verb] or 0:.2f}" for part in parts)])
    report.table(["At *reported*", *parts], rows)


def _trained(trees: Path, kind: str, **options: Any) -> tuple[lcparse.GrammarModel, float]:
    start = time.perf_counter()
    return lcparse.train_treebank(trees, kind, **options), time.perf_counter() - start


@experiment
def accuracy(report: Report, data: Path | None) -> None:
    """F1 on each treebank's test set, from untagged words."""

    def rows() -> Iterator[list[object]]:
        for name, (trees, test) in _treebanks(data).items():
            for title, plain in (("no transforms", True), ("defaults", False)):
                models = (lcparse.train_treebank(trees, kind, plain=plain) for kind in _KINDS)
                yield [f"{name}, {title}", *(f"{one.evaluate(test).f1:.2f}" for one in models)]

    report.table(["Treebank", "PCFG", "PLCG"], rows())


@experiment
@click.option("--rounds", default=4, show_default=True)
def latent(report: Report, data: Path | None, rounds: int) -> None:
    """What hidden states do to F1 and to perplexity."""
    first, *others = (treebanks := _treebanks(data))
    runs = [(first, "pcfg", 1, 3), (first, "pcfg", 8, 1), (first, "plcg", 1, 1)]
    runs += [(name, kind, 1, 1) for name in others for kind in _KINDS]

    def parsers() -> Iterator[list[object]]:
        for name, kind, product, seeds in runs:
            trees, test = treebanks[name]
            options = {"latent": rounds, "product": product}
            models = [_trained(trees, kind, seed=seed, **options) for seed in range(seeds)]
            scores = [model.evaluate(test).f1 for model, _ in models]
            f1 = f"{mean(scores):.2f}" + f" ({min(scores):.2f} to {max(scores):.2f})" * (seeds > 1)
            row = [name, kind.upper(), product, seeds, f1, f"{mean(s for _, s in models):.0f}"]
            if name == first and product == 1:
                words = [sentence_of(tree).words for tree in read_treebank(test)]
                pair = lcparse.train_treebank(trees, kind), models[0][0]
                yield [*row, *(f"{model.perplexity(words):.1f}" for model in pair)]
            else:
                yield [*row, "", ""]

    heading = ["Treebank", "Model", "Grammars", "Seeds", "F1", "Training, s"]
    report.table([*heading, "Word perplexity by default", "With states"], parsers())
    grammar, corpus, test = _corpus(data)

    def language_models() -> Iterator[list[object]]:
        for latent_rounds, product in ((0, 1), (rounds, 1), (rounds, 4)):
            start = time.perf_counter()
            model = lcparse.train(grammar, corpus, latent=latent_rounds, product=product)
            seconds = time.perf_counter() - start
            yield [latent_rounds, product, f"{model.perplexity(test):.3f}", f"{seconds:.0f}"]

    heading = [f"PLCG on {corpus.parent.name}: rounds", "Grammars", "Perplexity", "Training, s"]
    report.table(heading, language_models())
