"""The chunker on a planted grammar, text, tags and proteins."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np

import lcparse
from experiments.report import CORPORA, Report, experiment
from lcparse.formats.treebanks.reading import read_treebank
from lcparse.grammar.ngram import NGram
from lcparse.tree import leaves

PLANTED = CORPORA / "chunks" / "planted.pcfg"
_KINDS = {"Independent": False, "Dependent": True}


def planted() -> lcparse.ChunkModel:
    """The planted generators, with four chunks in a sequence on average."""
    model = lcparse.train_chunks(["p a"], PLANTED, iterations=0)
    model.mixture.probs[-2:] = 0.25, 0.75
    return model


def _train_both_kinds(corpus: Any, **options: Any) -> list[lcparse.ChunkModel]:
    return [lcparse.train_chunks(corpus, dependent=kind, **options) for kind in _KINDS.values()]


def _columns(*names: str) -> list[str]:
    return [f"{kind}: {name}" for name in names for kind in _KINDS]


def _seconds(models: list[lcparse.ChunkModel]) -> list[str]:
    return [f"{sum(model.training.seconds.values()):.1f}" for model in models if model.training]


def _abstractions(model: lcparse.ChunkModel) -> set[frozenset[str]]:
    """The members of each abstraction that has a choice."""
    mixture, structure = model.mixture, model.mixture.structure

    def word(symbol: int) -> str:
        while symbol >= structure.first_abstraction and len(mixture.members(symbol)) == 1:
            (symbol,) = mixture.members(symbol)
        return model.names.label(symbol)

    every = map(mixture.members, range(structure.first_abstraction, structure.num_symbols))
    return {frozenset(map(word, members)) for members in every if len(members) > 1}


def _recovery(report: Report, seeds: int) -> None:
    true = planted()
    corpus = true.sample(3000, seed=1)
    train, test, classes = corpus[:2000], corpus[2000:], _abstractions(true)
    rows: list[list[object]] = [["True", f"{true.perplexity(test):.3f}", len(classes), 0]]
    runs = zip(*(_train_both_kinds(train, seed=seed) for seed in range(seeds)), strict=True)
    for kind, models in zip(_KINDS, runs, strict=True):
        found = list(map(_abstractions, models))
        worst = f"{max(model.perplexity(test) for model in models):.3f}"
        right, wrong = min(len(f & classes) for f in found), max(len(f - classes) for f in found)
        rows.append([kind, worst, right, wrong])
    report.say(f"## A planted grammar: the worst of {seeds} seeds")
    report.table(["Model", "Held-out perplexity", "True classes", "Other classes"], rows)


def _segmented(name: str, train: Path, gold: Path, seeds: int = 1, **options: Any) -> list[object]:
    """Links come last and leave the level as it is, so that has one F1 for both kinds."""
    models = _train_both_kinds(train, **options)
    others = (lcparse.train_chunks(train, seed=seed, **options) for seed in range(1, seeds))
    scores = [model.evaluate(gold).f1 for model in (models[0], *others)]
    spread = f" ({min(scores):.1f} to {max(scores):.1f} in {seeds} seeds)" * (seeds > 1)
    return [
        *(name, models[0].level, f"{mean(scores):.1f}{spread}"),
        *(f"{model.evaluate(gold, generators=True).f1:.1f}" for model in models),
        *(f"{model.perplexity(gold):.2f}" for model in models),
        *_seconds(models),
    ]


def _spaced(treebank: Path, folder: Path) -> Path:
    path = folder / f"{treebank.parent.name}-{treebank.stem}.txt"
    path.write_text("".join(" ".join(leaves(t)) + "\n" for t in read_treebank(treebank)), "utf-8")
    return path


def _texts(data: Path | None, folder: Path, seeds: int) -> Iterator[list[object]]:
    if data is None:
        train, test = (CORPORA / "travel" / name for name in ("train.txt", "test.txt"))
        yield _segmented("travel, test", train, test, characters=True)
        return
    brent = data / "brent" / "br-phono.txt"
    yield _segmented("Brent", brent, brent, seeds, characters=True)
    english = _spaced(data / "ptb-sample" / "test", folder)
    yield _segmented("Penn's test file, spelled", english, english, characters=True)
    train, test = (_spaced(data / "keyaki" / name, folder) for name in ("train.psd", "test.psd"))
    yield _segmented("Keyaki, test", train, test, characters=True)
    train, test = (data / "conll2000" / name for name in ("train.txt", "test.txt"))
    yield _segmented("CoNLL-2000 tags, test", train, test, column=2)


def _four_gram(model: lcparse.ChunkModel, train: Path, test: Path) -> float:
    numbers = {word: w for w, word in enumerate(model.mixture.structure.words)}
    seen, unseen = (
        [[numbers[word] for word in one.words] for one in model.read(path).sentences]
        for path in (train, test)
    )
    rival = NGram(seen, 4, "Witten-Bell", np.arange(len(numbers)))
    return float(np.exp(-np.log(rival.probs(unseen)).mean()))


def _proteins(report: Report, folder: Path) -> None:
    train, test = folder / "train.fasta", folder / "test.fasta"
    models = _train_both_kinds(train)
    scores = [_four_gram(models[0], train, test), *(model.perplexity(test) for model in models)]
    report.say(f"## {folder.name}")
    report.table(
        ["Witten-Bell 4-gram", *_columns("test perplexity", "training, s")],
        [[*(f"{score:.2f}" for score in scores), *_seconds(models)]],
    )
    report.say(f"```text\n{next(iter(models[0].show(4))).text}\n```")
    plot = report.plot(folder.name, f"The search on {folder.name}, with links at its end")
    lcparse.plot_learning(models[1].training, plot)


@experiment
@click.option("--seeds", type=click.IntRange(min=1), default=5, show_default=True)
def chunks(report: Report, data: Path | None, seeds: int) -> None:
    """The chunker, with independent and dependent generators.

    All runs have the same defaults, and none sees a gold chunk.
    """
    _recovery(report, seeds)
    report.say("## Segmentation\n\nA corpus with no test file is scored on its own text.")
    heading = ["Corpus", "Level", "F1", *_columns("generators' F1", "perplexity", "training, s")]
    with TemporaryDirectory() as name:
        report.table(heading, _texts(data, Path(name), seeds))
    for folder in (data / "zf-c2h2", data / "pfam10") if data else [CORPORA / "chunks" / "fingers"]:
        _proteins(report, folder)
