"""Every method of learning, on one corpus."""

import numpy as np

import lcparse
from experiments.report import CORPORA, experiment
from lcparse.evaluate.plots import drawing
from lcparse.learn.progress import Callback
from lcparse.learn.settings import METHODS

_METHODS = [method for method in METHODS if method != "map"]  # with a prior, that is "em"
_PLOTTED = ("em", "accelerated", "online", "anneal")  # these have one run, and one objective


class _Trail(Callback):
    def __init__(self):
        self.passes, self.objectives = [], []

    def stepped(self, step):
        self.passes.append(step.passes)
        self.objectives.append(step.objective)


def _row(folder, kind, method, trail):
    grammar, corpus = folder / "grammar.cfg", folder / "train.txt"
    model = lcparse.train(grammar, corpus, kind, method=method, callback=trail)
    run, perplexity = model.training, model.perplexity(folder / "test.txt")
    figures = run.seconds["learn"], run.log_likelihood[-1], run.objective, run.bic
    return method, run.passes, *(f"{one:.1f}" for one in figures), f"{perplexity:.3f}"


def _plot(path, trails):
    best = max(trails[method].objectives[-1] for method in _PLOTTED)
    with drawing(6.4, 3.6, path) as figure:
        axes = figure.subplots()
        for method in _PLOTTED:
            axes.plot(
                trails[method].passes, best - np.array(trails[method].objectives), label=method
            )
        axes.set(xscale="log", yscale="symlog", ylim=(0, None))
        axes.set(xlabel="passes over the data", ylabel="objective below the best, nats")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:,g}")
        axes.minorticks_off()
        axes.legend()


@experiment
def learners(report, data):
    """The methods of learning, each with its defaults.

    \b
    Example:
      python -m experiments learners --data path/to/data
    """
    folder = data / "keyaki860" if data else CORPORA / "travel"
    heading = ["Method", "Passes", "Seconds", "Log-likelihood", "Objective", "BIC"]
    for kind in ("plcg", "pcfg"):
        report.say(f"## {kind.upper()} on {folder.name}")
        trails = {method: _Trail() for method in _METHODS}
        rows = (_row(folder, kind, method, trail) for method, trail in trails.items())
        report.table([*heading, "Test perplexity"], rows)
        plain, fast = trails["em"], trails["accelerated"]
        reached = np.compress(np.array(fast.objectives) >= plain.objectives[-1], fast.passes)
        when = f"reaches in {reached[0]} passes" if len(reached) else "stops short of"
        report.say(f"Acceleration {when} what plain EM reaches in {plain.passes[-1]}.")
        _plot(report.plot(kind, f"Learning the {kind.upper()}"), trails)
