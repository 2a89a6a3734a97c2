"""Every command and API call, on small and large inputs. A new command is a new row."""

import re
import shlex
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from bench import inputs, timing
from bench.suite_inputs import TRAVEL, distinct_sentences, large_grammar

# The inputs of each size. Rows run in order, in a scratch folder, and may read what others wrote.
SIZES = {
    "one line": {
        "grammar": "{travel}/grammar.cfg",
        "text": "one.txt",
        "trees": "{travel}/treebank/test.mrg",
    },
    "travel": {"grammar": "{travel}/grammar.cfg", "text": "travel.txt"},
    "atis": {"grammar": "atis.cfg", "text": "atis.txt"},
    "100,000 rules": {"grammar": "large.cfg", "text": "large.txt"},
    "keyaki words": {"text": "keyaki.txt", "trees": "{data}/keyaki/dev.psd"},
}

# A row runs on each size that has all its inputs.
COMMANDS = {
    "check": "check {grammar}",
    "train --grammar": "train --grammar {grammar} --corpus {text} --model pcfg --iterations 3 "
    "--output {model}",
    "train --treebank": "train --treebank {trees} --output trees.model",
    "extract": "extract {trees}",
    "evaluate": "evaluate trees.model --treebank {trees}",
    "count": "count {grammar} {text}",
    "parse": "parse {model} {text}",
    "perplexity": "perplexity {model} --corpus {text}",
    "surprisal": "surprisal {model} {text}",
    "predict": "predict {model} --prefix ''",
    "generate": "generate {model} -n 100",
    "show": "show {model}",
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
}


def _write_inputs(folder: Path, data: Path) -> None:
    from lcparse.formats.treebank import read_treebank, sentence_of

    def write(name: str, text: str) -> None:
        (folder / name).write_text(text, "utf-8")

    write("one.txt", "".join(distinct_sentences(TRAVEL / "grammar.cfg", 1)))
    write("travel.txt", "".join(distinct_sentences(TRAVEL / "grammar.cfg", 20_000)))
    write("atis.cfg", (data / "atis/atis.cfg").read_text("latin-1"))
    counted = (data / "atis/atis_sentences.txt").read_text("latin-1")
    write("atis.txt", "".join(re.findall(r"(?m)^\d+ : (.*\n)", counted)))
    write("large.cfg", large_grammar(100_000))
    write("large.txt", "".join(distinct_sentences(folder / "large.cfg", 200, 8)))
    trees = read_treebank(data / "keyaki/test.psd")
    write("keyaki.txt", "".join(" ".join(sentence_of(one, False).words) + "\n" for one in trees))


def _rows(given: dict[str, str]) -> dict[str, list[object]]:
    rows: dict[str, list[object]] = {}
    for table in (COMMANDS, CALLS):
        for name, row in table.items():
            if not set(re.findall(r"{(\w+)", row)) <= given.keys():
                continue
            if table is COMMANDS:
                rows[name] = [timing.LCPARSE, *(w.format(**given) for w in shlex.split(row))]
            else:
                rows[f"{name}()"] = [sys.executable, "-c", f"import lcparse; {row.format(**given)}"]
    return rows


@click.command()
@inputs.data
@click.option("--size", "sizes", type=click.Choice(list(SIZES)), multiple=True, help="Only these.")
@click.option("--cold", is_flag=True, help="Also time each one-line row with nothing compiled.")
def suite(data: Path, sizes: tuple[str, ...], cold: bool) -> None:
    """The time and peak memory of every command and API call, start-up included."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        _write_inputs(folder, data)
        for size in sizes or SIZES:
            given = {
                key: path.format(travel=TRAVEL, data=data) for key, path in SIZES[size].items()
            }
            given["model"] = "grammar.model" if "grammar" in given else "trees.model"
            click.echo(f"\n{size}")
            for title, command in _rows(given).items():
                try:
                    run = timing.measure(*command, folder=folder)
                    if "Compiling kernels" in run.stderr:
                        run = timing.measure(*command, folder=folder)
                except click.ClickException as error:
                    click.echo(f"  {title:20}FAILED: {error.message.splitlines()[-1]}")
                    continue
                line = f"  {title:20}{run.seconds:7.2f} s{run.peak / 1e6:7,.0f} MB"
                if cold and size == "one line":
                    with TemporaryDirectory() as cache:
                        run = timing.measure(
                            *command, folder=folder, env={"NUMBA_CACHE_DIR": cache}
                        )
                    line += f"   cold{run.seconds:7.1f} s{run.peak / 1e6:7,.0f} MB"
                click.echo(line)
