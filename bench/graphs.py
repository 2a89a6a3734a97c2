"""Graph grammars: large graphs alone, small ones beside Bolinas, and molecules."""

import json
import math
import re
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from bench import timing
from lcparse.graphs import Graph, GraphModel, as_graph, load

_GRAMMARS = Path(__file__).resolve().parent.parent / "corpora" / "graphs"
_HRG = _GRAMMARS / "series-parallel.hrg"
_BOLINAS_HRG = """\
S -> (. :e .*); 0.6
S -> (. :S$ (. :S$ .*)); 0.2
S -> (. :S$ x.* :S$ x.); 0.2
"""
_MOLECULES_A_SECOND = 200


def _sampled(hrg: GraphModel, count: int, edges: int) -> list[Graph]:
    """Given their size, graphs are distributed as under (0.6, 0.2, 0.2), but come far sooner."""
    critical = GraphModel(hrg.grammar, np.array([0.5, 0.25, 0.25]))
    return critical.sample(count, min_size=edges, max_size=edges)


def _seconds(model: GraphModel, graph: Graph | str) -> float:
    given, start = as_graph(graph), time.perf_counter()
    if reason := model.parse(given).reason:
        raise click.ClickException(reason)
    return time.perf_counter() - start


def _large(hrg: GraphModel) -> None:
    timing.heading("One large graph")
    slowest = max(_seconds(hrg, graph) for graph in _sampled(hrg, 100, 200))
    timing.duration("the slowest of 100 samples of 200 edges", slowest, 1)
    for width in (200, 1000):
        bundle = "(s, t): " + " ".join(f"(s, {i}) ({i}, t)" for i in range(width))
        timing.duration(f"a bundle of {width:,} paths of two edges", _seconds(hrg, bundle), 1)
    path = " ".join(f"({i}, {i + 1})" for i in range(200))
    timing.duration("a path of 200 edges", _seconds(hrg, path), 1)
    nlc = load(_GRAMMARS / "cliques.nlc")
    clique = " ".join(f"'a'({i}) " + " ".join(f"({j}, {i})" for j in range(i)) for i in range(50))
    timing.duration("a clique of 50 nodes (NLC)", _seconds(nlc, clique), 1)


def _for_bolinas(graph: Graph) -> str:
    seen = set()

    def written(node: int) -> str:
        onward = [] if node in seen else [two for _, (one, two) in graph.edges if one == node]
        seen.add(node)
        edges = "".join(f" :e {written(two)}" for two in onward)
        return f"(n{node}.{edges})" if onward else f"n{node}."

    return written(0)


def _beside(hrg: GraphModel, python2: str, peer: Path, folder: Path) -> None:
    """Bolinas merges repeated edges, so they are dropped. Its other parser fails on this HRG."""
    rules, theirs, ours = folder / "rules.hrg", folder / "theirs", folder / "ours.graphs"
    rules.write_text(_BOLINAS_HRG)
    theirs.write_text("")
    bolinas = python2, "-B", peer, "-p", "basic", "-e", rules, theirs
    start_up = timing.measure(*bolinas).seconds
    ours.write_text("(1, 2)\n(1, 2) (2, 3)\n")
    list(hrg.parse_all(ours, threads=1))  # our start-up: the readers and their kernels
    for count, size in ((200, 6), (100, 10)):
        some = [replace(g, edges=tuple(dict.fromkeys(g.edges))) for g in _sampled(hrg, count, size)]
        theirs.write_text("".join(f"{_for_bolinas(graph)}\n" for graph in some))
        ours.write_text("".join(f"{graph}\n" for graph in some))
        best = timing.measure(*bolinas)
        # Its search for the best derivation can take most of its time, so it gets the quicker job.
        charts = timing.measure(*bolinas, "-ot", "forest", "-o", folder / "forest")
        slow, start = min(best.seconds, charts.seconds), time.perf_counter()
        parses = list(hrg.parse_all(ours, threads=1))
        fast = time.perf_counter() - start
        edges = np.mean([len(graph.edges) for graph in some])
        timing.heading(f"{count} graphs of {edges:.1f} edges on average", "Bolinas")
        timing.speed("reading and parsing", fast, slow - start_up, 50)
        whole = timing.warm(timing.LCPARSE, "graph", "parse", _HRG, ours)
        timing.speed("the whole command", whole.seconds, slow)
        total = sum(math.log(float(prob)) for prob in re.findall(r"#(\S+)", best.stdout))
        timing.agree(
            "best derivations' log-probability", sum(p.log_prob for p in parses), total, 1e-5
        )


def _molecules(zinc: Path, model: Path, threads: int) -> None:
    graph, seen, cores = (timing.LCPARSE, "graph"), zinc / "train.smi", ("--threads", threads)
    extracted = timing.warm(*graph, "extract", seen, "--output", model)
    trained = timing.measure(
        *graph, "train", "--resume", model, "--corpus", seen, "--output", model, *cores
    )
    run = timing.warm(*graph, "parse", model, zinc / "test.smi", "--json", *cores)
    parsed = [json.loads(line)["reason"] is None for line in run.stdout.splitlines()]
    timing.heading(f"ZINC: {sum(parsed):,} of {len(parsed):,} test molecules parse")
    name = f"the whole command: {len(parsed) / run.seconds:,.0f} a second"
    timing.duration(name, run.seconds, len(parsed) / _MOLECULES_A_SECOND)
    timing.memory(f"extracting, in {extracted.seconds:.0f} s", extracted)
    timing.memory(f"training, in {trained.seconds:.0f} s", trained)


@click.command()
@timing.peer
@click.option("--python2", default="python2", help="The Python that runs Bolinas.")
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that holds zinc, to time molecules too.",
)
@timing.threads
def graphs(peer: Path, python2: str, data: Path | None, threads: int) -> None:
    """Parsing under the graph grammars of Sato (2005). PEER is bolinas.py."""
    hrg = load(_HRG)
    hrg.parse("(1, 2)")  # loads the kernels
    _large(hrg)
    with TemporaryDirectory() as folder:
        _beside(hrg, python2, peer, Path(folder))
        if data:
            _molecules(data / "zinc", Path(folder, "zinc.model"), threads)
