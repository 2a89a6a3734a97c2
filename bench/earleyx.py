"""Earleyx: word-by-word surprisal."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

import click

import lcparse
from bench import inputs, timing
from lcparse.formats.tables import format_readings
from lcparse.formats.treebanks.reading import read_treebank, sentence_of
from lcparse.grammar.rules import START

_TARGET, _WORDS_A_SECOND = 100, 2000


def _ours(
    model: lcparse.GrammarModel, sentences: Sequence[tuple[str, ...]], threads: int
) -> tuple[float, float]:
    """The seconds to read and format, after start-up, and the words' total surprisal in nats."""
    model.readings(sentences[:1])
    start = time.perf_counter()
    readings = model.readings(sentences, threads=threads)
    for line, reading in enumerate(readings, 1):
        format_readings(line, reading.columns())
    seconds = time.perf_counter() - start
    return seconds, math.log(2) * sum(x or 0 for own in readings for x in own.surprisal[:-1])


def _theirs(peer: Path, libraries: Path, job: inputs.Job, corpus: Path) -> tuple[float, float]:
    rules = [f"{lhs}->[{rhs}] : {prob}" for prob, lhs, rhs in inputs.weighted_rules(job.grammar)]
    rules += [f"{tag}->[_{word}] : 1.0" for word, tag in inputs.preterminals(job.grammar).items()]
    out = job.folder / f"out-{corpus.stem}" / "r"
    run = timing.measure(
        *("java", "-Xmx2g", "-XX:+UseSerialGC", "-cp", f"{peer}:{libraries}/*", "parser.Main"),
        *("-in", corpus, "-grammar", job.write("rules.grammar", rules), "-out", out),
        # Its default, in logarithms, is much slower.
        *("-root", inputs.symbol(START), "-obj", "surprisal", "-normalprob", "-scale"),
    )
    lines = out.with_suffix(".surprisal").read_text("utf-8").splitlines()
    return run.seconds, sum(float(line.split()[1]) for line in lines if line and line[0] != "#")


@click.command()
@timing.peer
@click.argument("libraries", type=click.Path(exists=True, file_okay=False, path_type=Path))
@inputs.data
@inputs.first
@timing.threads
def earleyx(peer: Path, libraries: Path, data: Path, first: int | None, threads: int) -> None:
    """Surprisal of keyaki860's and ptb-sample's test sets. LIBRARIES holds the jars PEER needs."""
    with inputs.prepared(data / "keyaki860" / "test.txt", first) as job:
        timing.heading(job.title, "Earleyx")
        one = job.write("one.txt", [" ".join(job.sentences[0])])
        startup, _ = _theirs(peer, libraries, job, one)
        theirs, total = _theirs(peer, libraries, job, job.corpus)
        ours, own = _ours(lcparse.load(job.grammar), job.sentences, threads)
        timing.speed("surprisal, after start-up", ours, theirs - startup, _TARGET)
        files = job.grammar_file, job.corpus
        whole = timing.warm(timing.LCPARSE, "surprisal", *files, "--threads", threads)
    timing.speed("the whole command", whole.seconds, theirs)
    timing.agree("total surprisal", own, total, 1e-6)
    trees = data / "ptb-sample"
    sentences = [sentence_of(tree).words for tree in read_treebank(trees / "test")[:first]]
    words = sum(map(len, sentences))
    timing.heading(f"ptb-sample/test, {words:,} words")
    seconds, _ = _ours(lcparse.train_treebank(trees / "train"), sentences, threads)
    timing.duration(f"{words / seconds:,.0f} words a second", seconds, words / _WORDS_A_SECOND)
