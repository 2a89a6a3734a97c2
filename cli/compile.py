"""`lcparse compile`: small jobs of every kind, run only so that their kernels are cached."""

import io
import logging
import shlex
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import click

from lcparse.errors import InputError
from lcparse.messages import log

from .common import say

_FILES = {
    "plain.cfg": "S -> N V\nV -> 'see' N | V P | 'nap'\nN -> N P | 'owls' | 'mice'\nP -> 'in' N\n",
    "plain.txt": "owls see mice in mice\nmice nap\n",
    "cycles.cfg": "S -> A S | S | A | 'owls' | 'nap'\nA -> S | A A | 'mice' | 'see' | 'in' |\n",
    # On the long line, B's probability is too far below A's for plain doubles.
    "late.pcfg": "S -> A 'x' [.5] | B 'y' [.5]\nA -> A 'a' [.9] | 'a' [.1]\n"
    "B -> B 'a' [.000001] | 'a' [.999999]\n",
    "late.txt": "a " * 80 + "y\n",
    "trees.mrg": "(S (NP (N owls)) (VP (V see) (NP (N mice)) (PP (P in) (NP (N mice)))))\n"
    "(S (NP (N mice)) (VP (V nap)))\n" * 5,
    "chunks.txt": "".join(f"{a}{b}ed{c}\n" for a in "abc" for b in ("look", "walk") for c in "xyz"),
    "paths.hrg": "S(x, y) -> (x, y)\nS(x, y) -> S(x, z) S(z, y)\nS(x, y) -> S(x, y) S(x, y)\n",
    "cliques.nlc": "%nlc\nA -> 'a'(x) A(y) (x, y) : ('a', 'a') ('a', A)\n"
    "A -> 'a'(x) : ('a', 'a')\n",
}


def _uses(corpus: str, prefix: str = "mice") -> list[str]:
    return [
        f"parse m {corpus} --json --kbest 2 --spans 0.1",
        f"parse m {corpus} --sample 1",
        f"parse m {corpus} --decode constituents",
        f"perplexity m --corpus {corpus}",
        f"surprisal m {corpus}",
        f"predict m --prefix '{prefix}'",
        "generate m -n 1",
        f"generate m -n 1 --prefix '{prefix}'",
    ]


def _run(*lines: str) -> None:
    """Run command lines in this process."""
    main = click.get_current_context().find_root().command
    for line in lines:
        main.main(shlex.split(line), standalone_mode=False)


def _grammars(kind: str) -> None:
    train = f"train --model {kind} --output m"
    for grammar in ("plain.cfg", "cycles.cfg"):
        _run(f"{train} --grammar {grammar} --corpus plain.txt --method viterbi")
        _run(f"{train} --grammar {grammar} --corpus plain.txt --capped-at 5 --iterations 2")
        _run(*_uses("plain.txt"), "count m plain.txt", "generate m -n 1 --length 2")
        _dense_charts("plain.txt")
    _run(f"{train} --grammar late.pcfg --corpus late.txt --iterations 0")
    _run(*_uses("late.txt", _FILES["late.txt"]))
    _dense_charts("late.txt")
    _run(f"{train} --treebank trees.mrg", *_uses("plain.txt"), "evaluate m --treebank trees.mrg")


def _dense_charts(corpus: str) -> None:
    """Sweep the dense charts that only a large job would choose."""
    import numpy as np

    from lcparse.models.grammar_model import GrammarModel

    loaded = GrammarModel.load("m")
    model, sentence = loaded.engine.chart_model, loaded.read(corpus).sentences[0]
    forest = model.charts.dense([model.formalism.vocabulary.observe(sentence)])
    for sweep in (forest.expect, forest.best_counts):
        sweep(model.weights(forest.outcomes), np.ones(1))


def _hidden_states() -> None:
    for kind in ("pcfg", "plcg"):
        for data in ("--grammar plain.cfg --corpus plain.txt", "--treebank trees.mrg"):
            _run(f"train --model {kind} {data} --latent 2 --output m", *_uses("plain.txt"))


def _spellings() -> None:
    """Draw an unknown word, which `generate` does only by chance."""
    import numpy as np

    from lcparse.grammar.spelling import Spelling

    Spelling(["owls"]).draw(np.random.default_rng(0))


def _chunks() -> None:
    _run(
        "chunk train --corpus chunks.txt --characters --dependent --output m",
        "chunk segment m chunks.txt --boundaries",
        "perplexity m --corpus chunks.txt",
    )


def _graphs() -> None:
    for grammar in ("paths.hrg", "cliques.nlc"):
        with Path("graphs.txt").open("w") as graphs, redirect_stdout(graphs):
            _run(f"graph sample {grammar} -n 10 --max-size 5")
        _run(f"graph train --grammar {grammar} --corpus graphs.txt --capped-at 5 --output m")
        _run("graph parse m graphs.txt", "graph extract graphs.txt --output m")


def _programs() -> None:
    from lcparse.program import SequenceProgram, Switch, emit, more, tabled

    coin = Switch("coin", "ht")

    @tabled
    def tosses() -> None:
        emit(coin)
        if more():
            tosses()

    program = SequenceProgram(tosses)
    program.learn(["hht"])
    program.best("hht")
    program.posteriors("hht")


_JOBS: dict[str, Callable[[], None]] = {
    "PCFGs": partial(_grammars, "pcfg"),
    "PLCGs": partial(_grammars, "plcg"),
    "hidden states": _hidden_states,
    "unknown words": _spellings,
    "chunks": _chunks,
    "graphs": _graphs,
    "programs": _programs,
}


@click.command("compile")
def compile_kernels() -> None:
    """Compile and cache the kernels of every job, so that no first run is slow.

    Run it once after installing, as in a container's build or before a class. The cache goes to
    NUMBA_CACHE_DIR if that is set, or else beside the package, or else to the user's cache folder.
    It serves processors of this kind.

    \b
    Example:
      lcparse compile
    """
    from lcparse import jit

    start, level = time.monotonic(), log.level
    click.get_current_context().call_on_close(partial(log.setLevel, level))
    log.setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, text in _FILES.items():
            Path(name).write_text(text)
        for name, job in _JOBS.items():
            say(f"Compiling for {name} ...")
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                job()
            if jit.unsaved:
                raise InputError(
                    "kernels cannot be cached; set NUMBA_CACHE_DIR to a folder with room"
                )
    say(f"All kernels are cached, after {time.monotonic() - start:.0f} s.")
