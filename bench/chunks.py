"""The chunker's speed: by length, beside inside-outside and Morfessor, and on proteins."""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

import lcparse
from bench import timing
from experiments.chunks import planted
from experiments.report import CORPORA
from lcparse.chart.corpus import Observed
from lcparse.models.chunks.forests import EncodedCorpus
from lcparse.models.sentences import as_corpus
from lcparse.tree import leaves

_LENGTH = 300
Corpus = list[tuple[str, ...]]


def _timed(work: Callable[[Corpus], float], corpus: Corpus) -> tuple[float, float]:
    """The least of three times, and the log-likelihood."""
    runs = []
    for _ in range(3):
        start, result = time.perf_counter(), work(corpus)
        runs.append((time.perf_counter() - start, result))
    return min(runs)


def _chunked(model: lcparse.ChunkModel, corpus: Corpus) -> float:
    """Build the chart and find expected counts, as the other two do."""
    structure, probs = model.mixture
    encoded = EncodedCorpus(structure.words, corpus)
    log_likelihood = 0.0
    for batch in encoded.batches(replace(structure)):  # a copy, so its rules are indexed anew
        forest = batch.forest()
        log_likelihood += forest.expect(probs[forest.outcomes], batch.times).log_probs @ batch.times
    return float(log_likelihood)


def _dense(whole: lcparse.GrammarModel, corpus: Corpus) -> float:
    model = whole.engine.chart_model
    seen = Observed(model.charts, as_corpus(corpus).sentences)
    forest = model.charts.dense(seen.observations)
    return float(forest.expect(model.weights(forest.outcomes), seen.times).log_probs @ seen.times)


def _sparse(whole: lcparse.GrammarModel, corpus: Corpus) -> float:
    """`train` makes only the items that words support, and its forest is then nearly αβη's."""
    trained = lcparse.train(whole, corpus, "pcfg", iterations=0, prior=0, threads=1)
    return trained.training.log_likelihood[0]


def _lengths() -> None:
    model = planted()
    words = tuple(word for tree in model.random_trees(1000, seed=2) for word in leaves(tree))
    sizes = [len(words) * repeats for repeats in (1, 10, 100)]
    timing.heading("αβη on one sequence, a million symbols")
    limit = None
    for size in sizes:
        seconds = _timed(partial(_chunked, model), [words * (size // len(words))])[0] * 1e6 / size
        limit = limit or round(2 * seconds, 2)  # linear, to within a factor of two
        timing.duration(f"{size:,} symbols", seconds, limit)


def _ratios() -> None:
    true, text = planted(), (CORPORA / "travel" / "train.txt").read_text("utf-8")
    drawn = [tuple(leaves(tree)) for tree in true.random_trees(20, 3, (), _LENGTH)]
    learned, letters = (
        lcparse.train_chunks(text.splitlines(), characters=True),
        "".join(text.split()),
    )
    cut = [tuple(letters[i : i + _LENGTH]) for i in range(0, 20 * _LENGTH, _LENGTH)]
    timing.heading(f"Counts of 20 sequences of {_LENGTH}", "whole PCFG")
    for name, model, corpus, rival, least in (
        ("planted, inside-outside", true, drawn, _dense, 50),
        ("planted, `train`'s sparse search", true, drawn, _sparse, None),
        ("learned words, `train`'s sparse search", learned, cut, _sparse, None),
    ):
        ours = _timed(partial(_chunked, model), corpus)
        theirs = _timed(partial(rival, lcparse.load(model.pcfg(sequences=True))), corpus)
        timing.speed(name, ours[0], theirs[0], least)
        timing.agree("log-likelihood", ours[1], theirs[1], 1e-9)


def _commands(data: Path, folder: Path, threads: int) -> None:
    def train(corpus: Path, *flags: str) -> float:
        options = "--corpus", corpus, "--output", folder / "ours.model", "--threads", threads
        return timing.warm(timing.LCPARSE, "chunk", "train", *options, *flags).seconds

    text = (data / "brent" / "br-phono.txt").read_text("utf-8").replace(" ", "")
    (brent := folder / "brent.txt").write_text(text, "utf-8")
    morfessor = Path(sys.executable).with_name("morfessor-train")
    if not morfessor.exists():
        raise click.ClickException("Morfessor is missing; run: pip install --editable '.[peers]'")
    timing.heading("Training, as whole commands", "Morfessor")
    theirs = timing.measure(morfessor, "--randseed", 1, "--save", folder / "theirs.model", brent)
    timing.speed("Brent", train(brent, "--characters"), theirs.seconds, 2)
    for name in ("zf-c2h2", "pfam10"):
        timing.duration(name, train(data / name / "train.fasta"), 300)


@click.command()
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that holds brent, zf-c2h2 and pfam10, to time training too.",
)
@timing.threads
def chunks(data: Path | None, threads: int) -> None:
    """αβη by length and beside inside-outside, on one thread, and training beside Morfessor.

    \b
    Example:
      python -m bench chunks --data path/to/data
    """
    _lengths()
    _ratios()
    if data:
        with TemporaryDirectory() as name:
            _commands(data, Path(name), threads)
