"""Times graph parsing: large graphs alone, and with --bolinas side by side with that parser."""

import argparse
import gc
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np

from lcparse import graphs
from lcparse.graphs import Graph, GraphModel

GRAMMARS = Path(__file__).resolve().parent.parent / "corpora" / "graphs"
HRG = GRAMMARS / "series-parallel.hrg"
BOLINAS_HRG = """\
S -> (. :e .*); 0.6
S -> (. :S$ (. :S$ .*)); 0.2
S -> (. :S$ x.* :S$ x.); 0.2
"""


def sampled(model: GraphModel, count: int, edges: int) -> list[Graph]:
    """Given their size, graphs are distributed as under (0.6, 0.2, 0.2), but come far sooner."""
    critical = GraphModel(model.grammar, np.array([0.5, 0.25, 0.25]))
    return critical.sample(count, min_size=edges, max_size=edges)


def timed(name: str, model: GraphModel, some: list) -> None:
    seconds = []
    for graph in some:
        start = time.process_time()
        if reason := model.parse(graph).reason:
            raise SystemExit(f"{name}: {reason}")
        seconds.append(time.process_time() - start)
    print(f"{name:<48}{np.median(seconds):8.3f}{max(seconds):8.3f}", flush=True)


def alone(hrg: GraphModel) -> None:
    print(f"{'CPU seconds for one graph':<48}  median    most")
    timed("100 sampled graphs of 200 edges", hrg, sampled(hrg, 100, 200))
    for width in (200, 1000):
        bundle = " ".join(f"(s, {i}) ({i}, t)" for i in range(width))
        timed(f"a bundle of {width:,} paths of two edges", hrg, [f"(s, t): {bundle}"])
    timed("a path of 200 edges", hrg, [nx.path_graph(201, nx.DiGraph)])
    clique = nx.complete_graph(50)
    nx.set_node_attributes(clique, "a", "label")
    timed("a clique of 50 nodes (NLC)", graphs.load(GRAMMARS / "cliques.nlc"), [clique])


def for_bolinas(graph: Graph) -> str:
    seen = set()

    def written(node: int) -> str:
        onward = [] if node in seen else [two for _, (one, two) in graph.edges if one == node]
        seen.add(node)
        edges = "".join(f" :e {written(two)}" for two in onward)
        return f"(n{node}.{edges})" if onward else f"n{node}."

    return written(0)


def run(*command: object) -> tuple[float, str]:
    start = sum(os.times()[2:4])
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return sum(os.times()[2:4]) - start, done.stdout


def beside(hrg: GraphModel, python2: str, bolinas: Path, folder: Path) -> None:
    """Bolinas merges repeated edges, so they are dropped. Its other parser fails on this HRG."""
    rules, theirs, ours = folder / "rules.hrg", folder / "theirs", folder / "ours.graphs"
    rules.write_text(BOLINAS_HRG)
    peer = python2, bolinas / "bolinas.py", "-p", "basic", "-e", rules, theirs
    theirs.write_text("")
    start_up, _ = run(*peer)
    print("\nCPU seconds for all graphs: parsing alone, then the whole command")
    print("graphs  edges  Bolinas  lcparse  ratio  Bolinas  lcparse  ratio")
    for count, size in ((200, 6), (100, 10)):
        some = [replace(g, edges=tuple(dict.fromkeys(g.edges))) for g in sampled(hrg, count, size)]
        theirs.write_text("".join(for_bolinas(graph) + "\n" for graph in some))
        ours.write_text("".join(f"{graph}\n" for graph in some))
        slow, printed = run(*peer)
        charts, _ = run(*peer, "-ot", "forest", "-o", folder / "forest")
        slow = min(slow, charts)  # its search for the best derivation can take most of its time
        whole, _ = run(Path(sys.executable).with_name("lcparse"), "graph", "parse", HRG, ours)
        gc.collect()
        start = time.process_time()
        parses = list(hrg.parse_all(ours, threads=1))
        fast = time.process_time() - start
        best = [math.log(float(prob)) for prob in re.findall(r"#(\S+)", printed)]
        np.testing.assert_allclose(best, [parse.log_prob for parse in parses], atol=1e-4)
        edges = np.mean([len(graph.edges) for graph in some])
        print(
            f"{count:6}{edges:7.1f}{slow - start_up:9.2f}{fast:9.4f}{(slow - start_up) / fast:7.0f}"
            f"{slow:9.2f}{whole:9.2f}{slow / whole:7.1f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bolinas", type=Path, help="the folder that holds bolinas.py")
    parser.add_argument("--python2", default="python2", help="the Python that runs it")
    options = parser.parse_args()
    hrg = graphs.load(HRG)
    hrg.parse("(1, 2)")  # loads the kernels
    alone(hrg)
    if options.bolinas:
        with tempfile.TemporaryDirectory() as folder:
            beside(hrg, options.python2, options.bolinas, Path(folder))


if __name__ == "__main__":
    main()
