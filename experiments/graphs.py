"""The two experiments of Sato (2005) on graph grammars, and grammars read off real graphs."""

from collections.abc import Iterable
from pathlib import Path
from statistics import median

import numpy as np

from experiments.report import CORPORA, Report, experiment
from lcparse.arrays import Floats
from lcparse.evaluate.plots import drawing
from lcparse.graphs import Graph, GraphModel, extract, format_graph, load, read_graphs, train
from lcparse.graphs.sizes import by_size

_GRAMMARS = CORPORA / "graphs"
_CAP, _REPEATS, _STARTS, _SAMPLES = 15, 20, 4, 10_000
_EXACT = {"prior": 0, "tolerance": 1e-7}
_HRG_RULES = ["edge", "series", "parallel"]
_NLC_RULES = ["A → A", "A → B", "A ends", "B → A", "B → B", "B ends"]
_SATO_HRG = (0.65082, 0.18220, 0.16697), (0.01949, 0.01672, 0.01692)  # means, deviations
_SATO_NLC = 0.22134, 0.21907, 0.5595, 0.60468, 0.15049, 0.24481


def _row(name: str, values: Iterable[float]) -> list[str]:
    return [name, *(f"{value:.4f}" for value in values)]


def _spread(name: str, means: Iterable[float], deviations: Iterable[float]) -> list[str]:
    return [name, *(f"{m:.4f} ± {d:.4f}" for m, d in zip(means, deviations, strict=True))]


def _log_probs(model: GraphModel, sample: list[Graph]) -> Floats:
    """NaN for a graph with no parse."""
    return np.array([parse.graph_log_prob for parse in model.parse_all(sample)], float)


def _hrg(report: Report) -> None:
    truth = load(_GRAMMARS / "series-parallel.hrg")
    start, fits = GraphModel(truth.grammar, np.full(3, 1 / 3)), {}
    for count in (100, 1000):
        samples = [truth.sample(count, seed=seed, max_size=_CAP) for seed in range(_REPEATS)]
        for name, cap in (("plain EM", None), ("failure-adjusted EM", _CAP)):
            found = [train(start, sample, capped_at=cap, **_EXACT).probs for sample in samples]
            fits[f"{name}, {count:,} graphs"] = last = np.array(found)
    sizes = by_size(truth.grammar, _CAP)
    weights = truth.probs[sizes.outcomes]
    counts = np.bincount(sizes.outcomes, sizes.expect(weights, sizes.probs(weights)).counts)
    report.say(f"## The HRG: {_REPEATS} repeats on graphs of at most {_CAP} edges")
    rows = [_row("truth", truth.probs), _spread("Sato (2005), 100 graphs", *_SATO_HRG)]
    rows.append(_row("plain EM in the limit", counts / counts.sum()))
    rows += [_spread(name, fit.mean(0), fit.std(0, ddof=1)) for name, fit in fits.items()]
    report.table(["Mean ± deviation", *_HRG_RULES], rows)
    error = abs(last.mean(0) - truth.probs).max()
    report.say(f"The last row's means are within {error:.4f} of the truth.")
    with drawing(6.4, 2.8, report.plot("bias", "Each repeat's estimate, and the truth")) as figure:
        axes = figure.subplots()
        for name, fit in fits.items():
            axes.plot(fit[:, 0], [name] * len(fit), "o", alpha=0.5)
        axes.axvline(truth.probs[0], color="black", linewidth=1)
        axes.set_xlabel("probability of an edge; the line is the truth")
        axes.invert_yaxis()


def _fixed_parameters(model: GraphModel, sample: list[Graph]) -> int:
    """The rank of the slopes of the graphs' log-probabilities in the free parameters."""
    slopes, step = [], 1e-5
    for own in model.grammar.choices.values():
        for rule in own[1:]:
            shift = np.zeros(len(model.probs))
            shift[own[0]], shift[rule] = -step, step
            up, down = (GraphModel(model.grammar, model.probs + sign * shift) for sign in (1, -1))
            slopes.append((_log_probs(up, sample) - _log_probs(down, sample)) / (2 * step))
    return int(np.linalg.matrix_rank(slopes, rtol=1e-6))


def _nlc(report: Report, name: str, count: int, *published: list[str]) -> None:
    truth = load(_GRAMMARS / name)
    sample, fits, rows = truth.sample(count), {"truth": truth}, []
    for seed in range(_STARTS):
        start = GraphModel(truth.grammar, np.random.default_rng(seed).dirichlet([2] * 3, 2).ravel())
        fits[title := f"random start {seed}"] = fit = train(start, sample, **_EXACT)
        rows.append([*_row(title, fit.probs), f"{fit.training.log_likelihood[-1]:,.3f}"])
    report.say(f"## The NLC grammar {name}: {count:,} graphs")
    given = [[*row, ""] for row in (_row("truth", truth.probs), *published)]
    report.table(["Rule", *_NLC_RULES, "Log-likelihood"], given + rows)
    sizes = by_size(truth.grammar, 6)
    chances = (_row(name, sizes.probs(fit.probs[sizes.outcomes])[1:]) for name, fit in fits.items())
    report.table(["Chance of so many nodes", *"123456"], chances)
    fixed = _fixed_parameters(truth, sample[:1000])
    free = len(truth.probs) - len(truth.grammar.choices)
    report.say(f"At the truth, the data fix {fixed} of the {free} free parameters.")


def _extracted(report: Report, name: str, seen: list[Graph], test: list[Graph]) -> GraphModel:
    counted = extract(seen)
    trained = train(counted, seen)
    report.say(f"## {name}: {len(counted.probs):,} rules read off {len(seen):,} graphs")
    after = _log_probs(trained, test)
    scores = {"counted": _log_probs(counted, test), "after EM": after}
    if trained.grammar.unknown:
        labels = {edge.label for rule in trained.grammar.rules for edge in rule.edges}
        known = [all(edge.label in labels for edge in graph.edges) for graph in test]
        scores["after EM, with no unknown label"] = np.where(known, after, np.nan)
    rows = []
    for stage, score in scores.items():
        parsed = np.isfinite(score)
        rows.append([stage, parsed.sum(), f"{parsed.mean():.2%}", f"{score[parsed].mean():.3f}"])
    report.table([f"{len(test):,} test graphs", "Parsed", "Share", "Log-likelihood of each"], rows)
    return trained


def _molecules(report: Report, model: GraphModel, seen: list[Graph]) -> None:
    old, drawn = {format_graph(graph, "smiles") for graph in seen}, model.sample(_SAMPLES)
    valid = [text for graph in drawn if (text := format_graph(graph, "smiles"))]
    counts = len(valid), sum(text not in old for text in valid), len(set(valid))
    heading = ["Samples", "Valid", "Valid and new", "Valid and distinct"]
    report.table(heading, [[f"{_SAMPLES:,}", *(f"{count / _SAMPLES:.2%}" for count in counts)]])
    for name, some in (("Samples", drawn), ("Training molecules", seen)):
        sizes = [graph.size for graph in some]
        low, high = np.percentile(sizes, [10, 90])
        report.say(
            f"{name} have {median(sizes):g} atoms at the median; 80% have {low:g} to {high:g}."
        )


@experiment
def graphs(report: Report, data: Path | None) -> None:
    """Graph grammars, beside Sato (2005) and on real graphs."""
    _hrg(report)
    _nlc(report, "cliques.nlc", 1000, _row("Sato (2005)", _SATO_NLC))
    _nlc(report, "two-colours.nlc", 10_000)
    if data:
        seen, test = (read_graphs(data / f"zinc/{part}.smi") for part in ("train", "test"))
        _molecules(report, _extracted(report, "ZINC", seen, test), seen)
        folder = data / "amr-little-prince"
        seen, test = (read_graphs(folder / f"{part}.txt") for part in ("train", "test"))
        _extracted(report, "The Little Prince", seen, test)
