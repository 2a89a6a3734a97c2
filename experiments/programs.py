"""Programs against other ways to the same answers, how their cost grows, and the learners."""

import random
import time

import click
import numpy as np

import lcparse
from bench import inputs
from bench import programs as bench
from examples import abo, network
from examples.pcfg import pcfg
from examples.plcg import plcg
from lcparse.learn.progress import Watcher
from lcparse.learn.settings import METHODS
from lcparse.program import SequenceProgram


def agreement(data, _):
    """The same answers"""
    grammar = data / "keyaki860" / "grammar.cfg"
    lines = grammar.with_name("train.txt").read_text().splitlines()[:300]
    sentences = [line.split() for line in lines]
    for build in (plcg, pcfg):
        ours = build(lcparse.load(grammar).grammar()).learn(sentences, iterations=20, noise=0)
        built_in = lcparse.train(grammar, sentences, build.__name__, prior=0, iterations=20)
        what = f"{build.__name__.upper()} and the built-in one, 20 steps on 300 sentences"
        _difference(what, ours.log_likelihood, built_in.training.log_likelihood)

    sequences = bench.random_hmm(4, 6, 0).model.sample(50, length=200)
    peer = bench.as_hmmlearn(hmm := bench.random_hmm(4, 6, 1), 20)
    peer.fit(np.reshape(sequences, (-1, 1)), [200] * 50)
    ours = hmm.model.learn(sequences, iterations=19).log_likelihood
    _difference("HMM and hmmlearn, 20 log-likelihoods", ours, list(peer.monitor_.history))

    net, evidence = network.random_network(40, values=3), {f"v{v}": v % 3 for v in range(0, 40, 4)}
    found, expected = net.marginals(evidence), _pgmpy_marginals(net, evidence)
    _difference(
        "network and pgmpy, 30 marginals", [found[v] for v in expected], [*expected.values()]
    )

    genes = ", ".join(f"{p:.4f}" for p in abo.recovered().values())
    print(f"  ABO from 100,000 samples of (0.3, 0.3, 0.4): {genes}")


def _difference(what, ours, theirs):
    print(f"  {what}: largest relative difference {abs(np.divide(ours, theirs) - 1).max():.1e}")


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


def _chain(length):
    return bench.random_hmm(4, 6, 1).model, bench.random_hmm(4, 6, 0).model.sample(length=length)


def _polytree(size):
    model, chance = network.random_network(size).model, random.Random(0).random
    records = [[x if chance() < 0.5 else None for x in record] for record in model.sample(20)]
    return SequenceProgram(model.main), records


def _ambiguous(length):
    from nltk import CFG

    sentence = random.Random(0).choices("ab", k=length)
    return pcfg(CFG.fromstring("S -> S S | 'a' | 'b'")), [sentence]


def growth(*_):
    """Cost by size, on one thread"""
    for name, build, sizes in (
        ("HMM of 4 states, by length", _chain, (1000, 10_000, 100_000)),
        ("network, by variables", _polytree, (100, 1000, 10_000)),
        ("PCFG, by length", _ambiguous, (100, 200, 400)),
    ):
        print(f"  {name}")
        times = np.array([bench.timed(*build(size), steps=10)[:2] for size in sizes])
        for size, (search, step) in zip(sizes, times, strict=True):
            print(f"  {size:9,}: search {search:6.3f} s, a step {1000 * step:7.2f} ms")
        search, step = np.polyfit(np.log(sizes), np.log(times), 1)[0]
        print(f"    search grows as the power {search:.2f} of the size, and a step as {step:.2f}")


def speed(data, upprism):
    """Side by side"""
    for case in bench.CASES:
        bench.compare(case, data, upprism)
    if not upprism:
        print("PRISM was not timed; give the path of its upprism.")


class _Trail(Watcher):
    def __init__(self):
        self.steps = []

    def stepped(self, step):
        self.steps.append((step.passes, step.objective))


def learners(data, _):
    """The methods on keyaki860, with the default prior"""
    grammar, train, test = (
        data / "keyaki860" / x for x in ("grammar.cfg", "train.txt", "test.txt")
    )
    for kind in ("plcg", "pcfg"):
        trails = {method: _Trail() for method in METHODS if method != "map"}
        for method, trail in trails.items():
            start = time.process_time()
            model = lcparse.train(grammar, train, kind, method=method, watcher=trail)
            spent, training = time.process_time() - start, model.training
            print(
                f"  {kind} {method:11} {training.passes:4} passes, {spent:5.1f} s of CPU, "
                f"log-likelihood {training.log_likelihood[-1]:.1f}, "
                f"objective {training.objective:.1f}, test perplexity {model.perplexity(test):.3f}"
            )
        passes, final = trails["em"].steps[-1]
        reached = next((n for n, value in trails["accelerated"].steps if value >= final), "no")
        print(f"  acceleration reaches in {reached} passes what takes plain EM {passes}")


PARTS = {part.__name__: part for part in (agreement, growth, speed, learners)}


@click.command()
@inputs.data
@bench.prism_option
@click.option("--only", type=click.Choice(list(PARTS)), help="Run one part.")
def main(data, upprism, only):
    """Print the figures of docs/programs.md and docs/learning.md.

    \b
    Example:
      python -m experiments.programs --data path/to/data --prism path/to/upprism
    """
    for name in [only] if only else PARTS:
        print(f"\n{PARTS[name].__doc__}", flush=True)
        PARTS[name](data, upprism)


if __name__ == "__main__":
    main()
