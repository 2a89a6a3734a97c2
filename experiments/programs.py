"""Programs against other ways to the same answers, and how their cost grows."""

import math

import click
import numpy as np

import lcparse
from bench import programs as bench
from bench import timing
from examples import abo, network
from examples.pcfg import pcfg
from examples.plcg import plcg
from experiments.report import CORPORA, experiment
from lcparse.evaluate.plots import drawing

_QUICK = 10  # the quick form's inputs are this many times as small


def _difference(ours, theirs):
    return f"{abs(np.divide(ours, theirs) - 1).max():.0e}"


def _agreements(folder):
    grammar, sentences = bench.read_corpus(folder, 300)
    for build in (plcg, pcfg):
        kind = build.__name__
        ours = build(grammar).learn(sentences, iterations=20, noise=0).log_likelihood
        built_in = lcparse.train(folder / "grammar.cfg", sentences, kind, prior=0, iterations=20)
        what = f"log-likelihoods of 20 steps, on {len(sentences)} sentences of {folder.name}"
        theirs = built_in.training.log_likelihood
        yield kind.upper(), "the built-in model", what, _difference(ours, theirs)

    sequences = bench.random_hmm(4, 6, 0).model.sample(50, length=200)
    peer = bench.as_hmmlearn(hmm := bench.random_hmm(4, 6, 1), 21)
    peer.fit(np.reshape(sequences, (-1, 1)), [200] * 50)
    ours = hmm.model.learn(sequences, iterations=20).log_likelihood
    what = "log-likelihoods of 20 steps, on 50 sequences of 200"
    yield "HMM", "hmmlearn", what, _difference(ours, list(peer.monitor_.history))

    net, evidence = network.random_network(40, values=3), {f"v{v}": v % 3 for v in range(0, 40, 4)}
    found, expected = net.marginals(evidence), _pgmpy_marginals(net, evidence)
    difference = _difference([found[name] for name in expected], [*expected.values()])
    yield "network", "pgmpy", "marginals of 30 variables, given 10", difference


def _pgmpy_marginals(net, evidence):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    peer = DiscreteBayesianNetwork([(p, name) for name, own in net.parents.items() for p in own])
    for name, parents in net.parents.items():
        columns = np.transpose([list(switch.probs.values()) for switch in net.rows(name)])
        sizes = [net.values] * len(parents)
        peer.add_cpds(TabularCPD(name, net.values, columns, list(parents) or None, sizes or None))
    query = VariableElimination(peer).query
    hidden = [name for name in net.parents if name not in evidence]
    return {name: query([name], evidence, show_progress=False).values for name in hidden}


def _growth(report, threads, quick):
    rows = []
    with drawing(9.6, 3.2, report.plot("growth", "Time by size")) as figure:
        for axes, (build, sizes) in zip(figure.subplots(1, 3), bench.GROWING.items(), strict=True):
            taken = [size // _QUICK for size in sizes] if quick else sizes
            times, powers = bench.growth(build, taken, threads)
            seconds = [", ".join(f"{one:.3g}" for one in column) for column in times.T]
            listed = "; ".join(f"{size:,}" for size in taken)
            rows.append([build.__doc__, listed, *seconds, *(f"{power:.2f}" for power in powers)])
            axes.loglog(taken, times, "o-", label=["search", "a step"])
            axes.set(title=build.__doc__, ylabel="seconds")
            axes.set_xticks(taken, [f"{size:,}" for size in taken])
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
        axes.legend()
    heading = [
        "Model",
        "Sizes",
        "Search, s",
        "A step, s",
        "Power of search",
        "Power of a step",
    ]
    report.table(heading, rows)
    if quick:
        report.say("At these sizes fixed costs hide the growth; --data takes larger ones.")


def _speeds(folder, threads, upprism, quick):
    for name, (case, usual) in bench.CASES.items():
        size = usual // _QUICK if quick else usual
        ours, peers = bench.side_by_side(name, folder, size, threads, upprism)
        title = f"{name}: {case.__doc__} ({size:,})"
        for who, one in {"lcparse": ours, **peers}.items():
            if not math.isclose(one.log_likelihood, ours.log_likelihood, rel_tol=1e-8):
                raise click.ClickException(f"{who} disagrees on the {name}")
            times = f"{one.search:.2f}", f"{1000 * one.step:.2f}"
            ratios = f"{one.step / ours.step:.1f}", f"{one.whole / ours.whole:.1f}"
            yield title if one is ours else "", who, f"{one.log_likelihood:.3f}", *times, *ratios


@experiment
@bench.prism_option
@timing.threads
def programs(report, data, upprism, threads):
    """Programs beside built-in models, hmmlearn, pgmpy and PRISM.

    \b
    Example:
      python -m experiments programs --data path/to/data --prism path/to/upprism
    """
    folder = data / "keyaki860" if data else CORPORA / "travel"
    report.say("## The same answers")
    report.table(["Program", "Beside", "In", "Largest relative difference"], _agreements(folder))
    genes = ", ".join(f"{p:.4f}" for p in abo.recovered().values())
    report.say(f"From 100,000 samples of (0.3, 0.3, 0.4), ABO learns ({genes}).")
    report.say("## Cost by size")
    _growth(report, threads, not data)
    report.say(f"## Search and {bench.STEPS} steps of EM")
    heading = ["Model", "System", "Log-likelihood", "Search, s", "A step, ms"]
    heading += ["Ratio, a step", "Ratio, in all"]
    report.table(heading, _speeds(folder, threads, upprism, not data))
    report.say(
        f"lcparse has {threads} threads, and is timed by the clock. PRISM reports processor time. "
        f"With --data, its ratios should be at least {bench.STEP_TARGET} and {bench.WHOLE_TARGET}."
        if upprism
        else "PRISM was not timed; give the path of its upprism with --prism."
    )
