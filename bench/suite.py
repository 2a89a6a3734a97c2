"""Every command and API call, on small and large inputs. A new command is a new row."""

import re
import shlex
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from bench import timing
from bench.generated import CORPORA, TRAVEL, distinct_sentences, large_grammar, long_proteins
from lcparse.formats.treebanks.reading import read_treebank, sentence_of

# The inputs of each size. Rows run in order, in a scratch folder, and may read what others wrote.
SIZES = {
    "one line": {
        "grammar": "{corpora}/travel/grammar.cfg",
        "text": "one.txt",
        "trees": "one.mrg",
        "sequences": "one.txt",
        "gold": "one.gold",
        "hrg": "{corpora}/graphs/series-parallel.hrg",
        "graphs": "one.graphs",
        "symbols": "10",
    },
    "generated": {
        "grammar": "{corpora}/travel/grammar.cfg",
        "text": "travel.txt",
        "compared": "travel.txt",
        "hrg": "{corpora}/graphs/series-parallel.hrg",
        "graphs": "sampled.graphs",
        "symbols": "100_000",
    },
    "100,000 rules": {"grammar": "large.cfg", "text": "large.txt"},
    "atis": {"grammar": "atis.cfg", "text": "atis.txt"},
    "keyaki words": {"text": "keyaki.txt", "trees": "{data}/keyaki/test.psd"},
    "long proteins": {"sequences": "long.fasta"},
}
OURS = list(SIZES)[:3]  # the sizes that need no data folder

# A row runs on each size that has all its inputs.
COMMANDS = {
    "check": "check {grammar}",
    "train --grammar": "train --grammar {grammar} --corpus {text} --model pcfg --iterations 3 "
    "--output {model}",
    "train --treebank": "train --treebank {trees} --output trees.model",
    "train --latent": "train --treebank {trees} --model pcfg --latent 2 --output latent.model",
    "extract": "extract --treebank {trees} --output-grammar read.pcfg --force",
    "evaluate": "evaluate trees.model --treebank {trees}",
    "evaluate, latent": "evaluate latent.model --treebank {trees}",
    "count": "count {grammar} {text}",
    "parse": "parse {model} {text}",
    "perplexity": "perplexity {model} --corpus {text}",
    "surprisal": "surprisal {model} {text}",
    "predict": "predict {model} --prefix ''",
    "generate": "generate {model} -n 100",
    "show": "show {model}",
    "compare": "compare --grammar {grammar} --corpus {compared}",
    "chunk train": "chunk train --corpus {sequences} --output chunks.model",
    "chunk segment": "chunk segment chunks.model {sequences}",
    "chunk evaluate": "chunk evaluate chunks.model --gold {gold}",
    "chunk show": "chunk show chunks.model #{sequences}",
    "chunk asnf": "chunk asnf {grammar}",
    "graph sample": "graph sample {hrg} -n 100",
    "graph train": "graph train --grammar {hrg} --corpus {graphs} --output graphs.model",
    "graph parse": "graph parse graphs.model {graphs}",
    "graph extract": "graph extract {graphs} --output read.model",
    "graph show": "graph show {hrg}",
}
CALLS = {
    "train": "lcparse.train({grammar!r}, {text!r}, 'pcfg', iterations=3)",
    "train_treebank": "lcparse.train_treebank({trees!r})",
    "load, save": "lcparse.load({model!r}).save('copy.model')",
    "parse_all": "lcparse.load({model!r}).parse_all({text!r})",
    "perplexity": "lcparse.load({model!r}).perplexity({text!r})",
    "readings": "lcparse.load({model!r}).readings({text!r})",
    "next_words": "lcparse.load({model!r}).start().next_words()",
    "generate": "lcparse.load({model!r}).generate(100)",
    "evaluate": "lcparse.load('trees.model').evaluate({trees!r})",
    "parses": "list(lcparse.load({model!r}).parses(next(open({text!r})), 5))",
    "sample_parses": "lcparse.load({model!r}).sample_parses(next(open({text!r})), 5)",
    "spans": "lcparse.load({model!r}).spans(next(open({text!r})))",
    "chunk score": "lcparse.load_chunks('chunks.model').perplexity({sequences!r})",
    "graphs.train": "from lcparse import graphs; graphs.train({hrg!r}, {graphs!r})",
    "learn": "from bench.programs import random_hmm; hmm = random_hmm(4, 6, 0).model; "
    "hmm.learn(hmm.sample(length={symbols}), iterations=10)",
}


def _inputs(folder: Path, data: Path | None) -> Iterator[tuple[str, str]]:
    """The name and the text of each file. One is written before the next is asked for."""
    yield "one.txt", "book a flight to kyoto\n"
    yield "one.gold", "(book a flight) (to kyoto)\n"
    yield "one.mrg", "(S (V book) (NP (DET a) (N flight)) (PP (P to) (NP (N kyoto))))\n"
    yield "one.graphs", "(1, 2) (2, 3) (1, 3)\n"
    yield "travel.txt", "".join(distinct_sentences(TRAVEL / "grammar.cfg", 20_000))
    sample = "graph", "sample", CORPORA / "graphs/series-parallel.hrg", "--max-size", 50
    yield "sampled.graphs", timing.measure(timing.LCPARSE, *sample, "-n", 20_000).stdout
    yield "large.cfg", large_grammar(100_000)
    yield "large.txt", "".join(distinct_sentences(folder / "large.cfg", 200, 8))
    if data:
        yield "atis.cfg", (data / "atis/atis.cfg").read_text("latin-1")
        counted = (data / "atis/atis_sentences.txt").read_text("latin-1")
        yield "atis.txt", "".join(re.findall(r"(?m)^\d+ : (.*\n)", counted))
        trees = read_treebank(data / "keyaki/dev.psd")
        yield "keyaki.txt", "".join(" ".join(sentence_of(one).words) + "\n" for one in trees)
        yield "long.fasta", long_proteins(data / "pfam10/test.fasta", 5, 10_000)


def _write_inputs(folder: Path, data: Path | None) -> None:
    for file, text in _inputs(folder, data):
        (folder / file).write_text(text, "utf-8")


def _rows(given: dict[str, str]) -> Iterator[tuple[str, list[object]]]:
    def runs(row: str) -> bool:
        return set(re.findall(r"{(\w+)", row)) <= given.keys()

    for name, row in COMMANDS.items():
        if runs(row):
            words = shlex.split(row, comments=True)
            yield name, [timing.LCPARSE, *(word.format(**given) for word in words)]
    for name, row in CALLS.items():
        if runs(row):
            yield f"{name}()", [sys.executable, "-c", f"import lcparse; {row.format(**given)}"]


def _cells(run: timing.Run) -> str:
    return f"{run.seconds:7.2f} s{run.peak / 1e6:7,.0f} MB"


@click.command()
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The data folder. Without it, only inputs of our own are used.",
)
@click.option("--size", "sizes", type=click.Choice(list(SIZES)), multiple=True, help="Only these.")
@click.option("--cold", is_flag=True, help="Also time each one-line row with nothing compiled.")
def suite(data: Path | None, sizes: tuple[str, ...], cold: bool) -> None:
    """The time and peak memory of every command and API call, start-up included."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "bench").symlink_to(Path(__file__).resolve().parent)
        (folder / "examples").symlink_to(CORPORA.with_name("examples"))
        with ProcessPoolExecutor(1) as apart:  # or its memory would count in every row
            apart.submit(_write_inputs, folder, data).result()
        for size in sizes or (SIZES if data else OURS):
            given = {key: at.format(corpora=CORPORA, data=data) for key, at in SIZES[size].items()}
            if "text" in given:
                given["model"] = "grammar.model" if "grammar" in given else "trees.model"
            click.echo(f"\n{size}")
            for title, command in _rows(given):
                line = f"  {title:20}{_cells(timing.warm(*command, folder=folder))}"
                if cold and size == "one line":
                    with TemporaryDirectory() as cache:
                        fresh = {"NUMBA_CACHE_DIR": cache}
                        run = timing.measure(*command, folder=folder, env=fresh)
                    line += f"   cold{_cells(run)}"
                click.echo(line)
