"""The chunker on text, tags, proteins and a planted grammar, and its speed."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

import click

import lcparse
from lcparse.chunking.structure import Mixture
from lcparse.formats.sequences import Reading, format_chunks, read_gold
from lcparse.formats.treebank import read_treebank
from lcparse.model import as_corpus
from lcparse.parsing.corpus import Observed
from lcparse.tree import leaves

_CORPORA = Path(__file__).parent.parent / "corpora"
_PLANTED = _CORPORA / "chunks" / "planted.pcfg"
_KINDS = {"independent": False, "dependent": True}
_TABLES = ("planted", "speed", "words", "tags", "proteins", "morfessor")


def _table(heading: list[str], rows: list[list[object]]) -> None:
    lines = [heading, ["---"] * len(heading), *rows]
    click.echo("\n" + "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines))


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The result, and the processor seconds of all threads."""
    start = time.process_time()
    return work(), time.process_time() - start


def _true() -> lcparse.ChunkModel:
    """The planted generators, with four chunks in a sequence on average."""
    model = lcparse.train_chunks(["p a"], _PLANTED, iterations=0)
    model.mixture.probs[-2:] = 0.25, 0.75
    return model


def _classes(model: lcparse.ChunkModel) -> set[frozenset[str]]:
    mixture: Mixture = model.mixture

    def word(symbol: int) -> str:
        while symbol >= mixture.structure.first_class and len(mixture.members(symbol)) == 1:
            (symbol,) = mixture.members(symbol)
        return model.names.label(symbol)

    every = map(mixture.members, range(mixture.structure.first_class, mixture.structure.size))
    return {frozenset(map(word, members)) for members in every if len(members) > 1}


def _planted(seeds: int) -> None:
    true = _true()
    corpus = [leaves(tree) for tree in true.sample(3000, seed=1)]
    train, test, classes = corpus[:2000], corpus[2000:], _classes(true)
    rows: list[list[object]] = [["true", f"{true.perplexity(test):.3f}", len(classes), 0]]
    for kind, dependent in _KINDS.items():
        models = [lcparse.train_chunks(train, dependent=dependent, seed=s) for s in range(seeds)]
        found = list(map(_classes, models))
        worst = f"{max(model.perplexity(test) for model in models):.3f}"
        right, wrong = min(len(f & classes) for f in found), max(len(f - classes) for f in found)
        rows.append([kind, worst, right, wrong])
    _table(["Planted, worst seed", "Held-out perplexity", "True classes", "Other classes"], rows)


def _speed() -> None:
    true = _true()
    words = [word for tree in true.sample(1000, seed=2) for word in leaves(tree)]
    chunks = true.segment(words) or []
    rows: list[list[object]] = []
    for size in (10**4, 10**5, 10**6):
        sequence: list[str] = []
        while len(sequence) < size:
            sequence += chunks[len(sequence) % len(chunks)]
        # No steps is one pass for expected counts, with the chart that it needs.
        seconds = _timed(partial(lcparse.train_chunks, [sequence], _PLANTED, iterations=0))[1]
        rows.append([f"{size:,}", f"{seconds:.3f}", f"{1e6 * seconds / size:.2f}"])
    _table(["Symbols in one sequence", "Chart and αβη, s", "Microseconds a symbol"], rows)
    corpus, whole = (
        [leaves(tree) for tree in true.sample(20, 3, (), 300)],
        true.pcfg(sequences=True),
    )
    model = lcparse.load(whole).chart_model
    observed = Observed(model.charts, as_corpus(corpus).sentences)

    def dense() -> None:
        forest = model.charts.dense(observed.observations)
        forest.expect(model.weights(forest.outcomes), observed.times)

    works = {
        "αβη": partial(lcparse.train_chunks, corpus, _PLANTED, iterations=0, threads=1),
        "inside-outside, every span": dense,
        "`train`, which skips empty spans": partial(
            lcparse.train, whole, corpus, "pcfg", iterations=0, threads=1
        ),
    }
    times = {name: min(_timed(work)[1] for _ in range(3)) for name, work in works.items()}
    rows = [[name, f"{own:.4f}", f"{own / times['αβη']:.0f}"] for name, own in times.items()]
    _table(["Expected counts of 20 sequences of 300", "Seconds", "Ratio"], rows)


def _segmented(name: str, train: Path, gold: Path, seeds: int, **options: Any) -> list[object]:
    cells: list[object] = []
    for dependent in _KINDS.values():
        work = partial(lcparse.train_chunks, train, dependent=dependent, **options)
        # Links come last, and leave the level below the generators as it is.
        runs = [_timed(partial(work, seed=seed)) for seed in range(1 if dependent else seeds)]
        model, seconds = runs[0]
        if not dependent:
            scores = [one.evaluate(gold).f1 for one, _ in runs]
            spread = f" ({min(scores):.1f} to {max(scores):.1f})" * (seeds > 1)
            cells += [name, model.level, f"{mean(scores):.1f}{spread}"]
        top, perplexity = model.evaluate(gold, generators=True).f1, model.perplexity(gold)
        cells.append(f"{top:.1f}, {perplexity:.2f}, {seconds:.0f} s")
    return cells


def _scores(rows: list[list[object]]) -> None:
    kinds = [f"{kind.title()}: generators' F1, perplexity, time" for kind in _KINDS]
    _table(["Corpus", "Level", "F1", *kinds], rows)


def _words(data: Path | None, folder: Path, seeds: int) -> None:
    files = {"travel": (_CORPORA / "travel" / "train.txt", seeds)}
    if data:
        trees = read_treebank(data / "keyaki" / "train.psd")
        text = "".join(" ".join(leaves(tree)) + "\n" for tree in trees)
        (keyaki := folder / "keyaki.txt").write_text(text, "utf-8")
        files = {"Brent": (data / "brent" / "br-phono.txt", seeds), "Keyaki": (keyaki, 1)}
    _scores([_segmented(name, at, at, n, characters=True) for name, (at, n) in files.items()])


def _tags(data: Path, folder: Path) -> None:
    train, test = (data / "conll2000" / name for name in ("train.txt", "test.txt"))
    rows = [_segmented("CoNLL-2000, `O` removed for scoring", train, test, 1, column=2)]
    lines = [
        [[list(one.words[i:j]) for i, j in one.brackets] for one in gold.sentences if one.brackets]
        for gold in (read_gold(path, Reading(column=2)) for path in (train, test))
    ]
    (bare := folder / "test.txt").write_text(
        "".join(format_chunks(chunks, "tokens") + "\n" for chunks in lines[1]), "utf-8"
    )
    model = lcparse.train_chunks([[tag for chunk in one for tag in chunk] for one in lines[0]])
    name, score = "CoNLL-2000, `O` removed first", f"{model.evaluate(bare).f1:.1f}"
    _scores([*rows, [name, model.level, score, "", ""]])


def _proteins(data: Path) -> None:
    rows: list[list[object]] = []
    for name in ("zf-c2h2", "pfam10"):
        rows.append([name])
        for dependent in _KINDS.values():
            train = partial(lcparse.train_chunks, data / name / "train.fasta", dependent=dependent)
            model, seconds = _timed(train)
            rows[-1].append(f"{model.perplexity(data / name / 'test.fasta'):.2f}, {seconds:.0f} s")
        click.echo(f"\n{name}: {next(model.show(4)).text}")
    _table(["Proteins", *(f"{kind.title()}: perplexity, time" for kind in _KINDS)], rows)


def _morfessor(data: Path, folder: Path, program: str) -> None:
    """Whole commands, by the clock."""
    text = (data / "brent" / "br-phono.txt").read_text("utf-8").replace(" ", "")
    (corpus := folder / "brent.txt").write_text(text, "utf-8")
    ours = [Path(sys.executable).with_name("lcparse"), "chunk", "train", "--characters"]
    commands: dict[str, list[Any]] = {
        "lcparse": [*ours, "--corpus", corpus, "--output", folder / "ours.model"],
        "Morfessor": [program, "-r", "1", "-s", folder / "theirs.model", corpus],
    }
    rows: list[list[object]] = []
    for name, command in commands.items():
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        rows.append([name, f"{time.perf_counter() - start:.1f}"])
    _table(["Training on Brent", "Seconds by the clock"], rows)


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice(_TABLES))
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The data folder. Without it, only our own samples are used.",
)
@click.option("--morfessor", metavar="PROGRAM", help="The path of morfessor-train, to time it.")
@click.option("--seeds", default=5, show_default=True, help="For Brent and the planted grammar.")
def main(tables: tuple[str, ...], data: Path | None, morfessor: str | None, seeds: int) -> None:
    """Print TABLES, or all of them, in Markdown. Times are processor seconds unless marked."""
    lcparse.train_chunks(["a b c a b"] * 50, dependent=True)  # so that no time includes compiling
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        work = {"planted": partial(_planted, seeds), "speed": _speed}
        work["words"] = partial(_words, data, folder, seeds)
        if data:
            work |= {"tags": partial(_tags, data, folder), "proteins": partial(_proteins, data)}
        if data and morfessor:
            work["morfessor"] = partial(_morfessor, data, folder, morfessor)
        for table in tables or work:
            if table not in work:
                raise click.UsageError(f"'{table}' needs --data, and 'morfessor' --morfessor too")
            work[table]()


if __name__ == "__main__":
    main()
