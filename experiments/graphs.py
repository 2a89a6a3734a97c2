"""The two experiments of Sato (2005) on graph grammars, and with --data those on real graphs."""

import argparse
import logging
import time
from pathlib import Path

import numpy as np

from lcparse import graphs
from lcparse.arrays import Floats
from lcparse.graphs import Graph, GraphModel
from lcparse.graphs.sizes import by_size

GRAMMARS = Path(__file__).resolve().parent.parent / "corpora" / "graphs"
CAP, REPEATS = 15, 20
EXACT = {"prior": 0, "tolerance": 1e-7}


def row(name: str, values: Floats | tuple[float, ...]) -> None:
    print(f"  {name:<44}" + "".join(f"{value:9.5f}" for value in values), flush=True)


def uniform(model: GraphModel) -> GraphModel:
    switch = model.grammar.switch
    return GraphModel(model.grammar, 1 / np.bincount(switch)[switch])


def hrg() -> None:
    truth = graphs.load(GRAMMARS / "series-parallel.hrg")
    start = uniform(truth)
    print(f"HRG: means of {REPEATS} repeats, on graphs of at most {CAP} edges")
    print(f"  {'':<44}     edge   series parallel")
    row("truth", truth.probs)
    row("Sato (2005), 100 graphs", (0.65082, 0.18220, 0.16697))
    row("  deviation", (0.01949, 0.01672, 0.01692))
    sizes = by_size(truth.grammar, CAP)
    weights = truth.probs[sizes.outcomes]
    counts = np.bincount(sizes.outcomes, sizes.expect(weights, sizes.probs(weights)).counts)
    row("plain EM in the limit, given the cap", counts / counts.sum())
    for count in (100, 1000):
        samples = [truth.sample(count, seed=seed, max_size=CAP) for seed in range(REPEATS)]
        for name, cap in (("plain EM", None), ("failure-adjusted EM", CAP)):
            found = np.array(
                [graphs.train(start, s, capped_at=cap, **EXACT).probs for s in samples]
            )
            row(f"{name}, {count:,} graphs", found.mean(axis=0))
            row("  deviation", found.std(axis=0, ddof=1))
    error = abs(found.mean(axis=0) - truth.probs).max()
    print(f"  The last means are within {error:.5f} of the truth.")


def free_directions(model: GraphModel, sample: list[Graph]) -> int:
    """How many directions in the space of probabilities change no graph's probability."""
    slopes, step = [], 1e-5
    for own in model.grammar.choices.values():
        for rule in own[1:]:
            shift = np.zeros(len(model.probs))
            shift[own[0]], shift[rule] = -step, step
            up, down = (GraphModel(model.grammar, model.probs + sign * shift) for sign in (1, -1))
            slopes.append((log_probs(up, sample) - log_probs(down, sample)) / (2 * step))
    return len(slopes) - int(np.linalg.matrix_rank(slopes, rtol=1e-6))


def log_probs(model: GraphModel, sample: list[Graph]) -> Floats:
    return np.array([parse.graph_log_prob for parse in model.parse_all(sample)], float)


def nlc(name: str, count: int, published: tuple[float, ...] = ()) -> None:
    truth = graphs.load(GRAMMARS / name)
    sample = truth.sample(count)
    print(f"\nNLC: {name}, {count:,} graphs")
    print(f"  {'':<44}" + "".join(f"{rule:>9}" for rule in ("AA", "AB", "A", "BA", "BB", "B")))
    row("truth", truth.probs)
    if published:
        row("Sato (2005)", published)
    fits = []
    for seed in range(4):
        probs = np.random.default_rng(seed).dirichlet([2, 2, 2], 2).ravel()
        fits.append(graphs.train(GraphModel(truth.grammar, probs), sample, **EXACT))
        likelihood = fits[-1].training.log_likelihood[-1]
        row(f"random start {seed}: log-likelihood {likelihood:,.3f}", fits[-1].probs)
    print("  The chances of 1 to 6 nodes")
    sizes = by_size(truth.grammar, 6)
    for label, model in [("truth", truth), *((f"random start {i}", m) for i, m in enumerate(fits))]:
        row(label, sizes.probs(model.probs[sizes.outcomes])[1:])
    free = free_directions(truth, sample[:1000])
    print(f"  At the truth, the data fix {4 - free} of the 4 free parameters.")


def real(name: str, folder: Path, suffix: str) -> tuple[GraphModel, list[Graph]]:
    seen = graphs.read_graphs(folder / f"train{suffix}")
    start = time.perf_counter()
    counted = graphs.extract(seen)
    middle = time.perf_counter()
    trained = graphs.train(counted, seen)
    print(f"\n{name}: {len(counted.probs):,} rules from {len(seen):,} graphs")
    print(f"  {middle - start:.1f} s to extract, {time.perf_counter() - middle:.1f} s to train")
    test = graphs.read_graphs(folder / f"test{suffix}")
    labels = {edge.label for rule in trained.grammar.rules for edge in rule.edges}
    known = np.array([all(edge.label in labels for edge in graph.edges) for graph in test])
    for stage, model in (("counted", counted), ("after EM", trained)):
        scores = log_probs(model, test)
        parsed = np.isfinite(scores)
        print(
            f"  {stage}: {parsed.sum():,} of {len(test):,} in test parse ({parsed.mean():.2%}), "
            f"log-likelihood {scores[parsed].mean():.3f} a graph"
        )
    if trained.grammar.unknown:
        whole = parsed & known
        print(f"  {whole.sum():,} parse with no unknown label: {scores[whole].mean():.3f} a graph")
    return trained, seen


def molecules(model: GraphModel, seen: list[Graph], count: int = 10_000) -> None:
    old = {graphs.format_graph(graph, "smiles") for graph in seen}
    valid = [text for g in model.sample(count) if (text := graphs.format_graph(g, "smiles"))]
    new = sum(text not in old for text in valid)
    print(
        f"  Of {count:,} samples {len(valid) / count:.2%} are valid. Of those "
        f"{new / len(valid):.2%} are new and {len(set(valid)) / len(valid):.2%} distinct."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with zinc/ and amr-little-prince/")
    data = parser.parse_args().data
    hrg()
    nlc("cliques.nlc", 1000, (0.22134, 0.21907, 0.5595, 0.60468, 0.15049, 0.24481))
    nlc("two-colours.nlc", 10_000)
    if data:
        logging.disable(logging.WARNING)
        molecules(*real("ZINC", data / "zinc", ".smi"))
        real("The Little Prince", data / "amr-little-prince", ".txt")


if __name__ == "__main__":
    main()
