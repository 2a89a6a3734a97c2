"""The time of a program's search and of a step of EM: beside PRISM and hmmlearn, and by size."""

import gc
import random
import time
from typing import NamedTuple

import click
import numpy as np
from nltk import CFG

import lcparse
from bench import inputs, timing
from bench import programs_prism as prism
from examples.hmm import HMM
from examples.network import random_network
from examples.pcfg import pcfg
from lcparse.learn.progress import Callback
from lcparse.program import SequenceProgram

STEPS = 100
STEP_TARGET, WHOLE_TARGET = 20, 5  # times as fast as PRISM


def random_hmm(states, symbols, seed):
    hmm, chance = HMM(range(states), range(symbols)), np.random.default_rng(seed)
    rows = [family[state] for family in (hmm.move, hmm.show) for state in range(states)]
    for switch in [hmm.start, *rows]:
        switch.probs = chance.dirichlet(np.ones(len(switch.outcomes)))
    return hmm


def as_hmmlearn(hmm, steps):
    """The same model in hmmlearn, with its faster way of avoiding underflow."""
    from hmmlearn.hmm import CategoricalHMM

    states = hmm.start.outcomes
    peer = CategoricalHMM(
        len(states), n_iter=steps, tol=-np.inf, init_params="", implementation="scaling"
    )
    peer.startprob_ = np.array(list(hmm.start.probs.values()))
    peer.transmat_ = np.array([list(hmm.move[state].probs.values()) for state in states])
    peer.emissionprob_ = np.array([list(hmm.show[state].probs.values()) for state in states])
    return peer


def hmm_case(_, size):
    """10 states and 20 symbols, on sequences of 100"""
    data, hmm = random_hmm(10, 20, 0).model.sample(size, length=100), random_hmm(10, 20, 1)
    return hmm.model, data, prism.hmm(hmm, data)


def half_missing(model, size):
    chance = random.Random(0).random
    return [[x if chance() < 0.5 else None for x in record] for record in model.sample(size)]


def network_case(_, size):
    """100 variables of 3 values, on records with half of the values missing"""
    net = random_network(100, values=3)
    data = half_missing(net.model, size)
    for switch in net.table:  # start away from the truth
        switch.probs = np.array([1, 2, 3]) / 12 + np.array(list(switch.probs.values())) / 2
    return SequenceProgram(net.model.main), data, prism.network(net, data)


def read_corpus(folder, size):
    """The grammar in a folder, and its first sentences."""
    lines = (folder / "train.txt").read_text("utf-8").splitlines()[:size]
    return lcparse.load(folder / "grammar.cfg").grammar(), [line.split() for line in lines]


def pcfg_case(folder, size):
    """a grammar, on its first sentences"""
    grammar, data = read_corpus(folder, size)
    return pcfg(grammar), data, prism.pcfg(grammar, data)


def chain(length):
    """HMM of 4 states, by length"""
    return random_hmm(4, 6, 1).model, random_hmm(4, 6, 0).model.sample(length=length)


def polytree(size):
    """network, by variables"""
    model = random_network(size).model
    return SequenceProgram(model.main), half_missing(model, 20)


def ambiguous(length):
    """PCFG, by length"""
    return pcfg(CFG.fromstring("S -> S S | 'a' | 'b'")), [random.Random(0).choices("ab", k=length)]


CASES = {"HMM": (hmm_case, 300), "network": (network_case, 2000), "PCFG": (pcfg_case, 1000)}
GROWING = {
    chain: (1000, 10_000, 100_000),
    polytree: (100, 1000, 10_000),
    ambiguous: (100, 200, 400),
}


class Timed(NamedTuple):
    search: float  # seconds until the first step
    step: float
    log_likelihood: float  # after the last step

    @property
    def whole(self):
        return self.search + STEPS * self.step


class _Clock(Callback):
    def __init__(self):
        self.times = [time.perf_counter()]

    def stepped(self, step):
        self.times.append(time.perf_counter())


def timed(model, data, threads, steps=STEPS):
    random_hmm(2, 2, 0).model.learn([[0, 1] * 1000], iterations=1)  # loads the kernels
    gc.collect()  # what earlier cases left is not this one's to clear away
    clock = _Clock()
    training = model.learn(data, iterations=steps, noise=0, threads=threads, callback=clock)
    start, first, *_, last = clock.times
    return Timed(first - start, (last - first) / steps, training.log_likelihood[-1])


def _timed_hmmlearn(hmm, data):
    peer = as_hmmlearn(hmm, STEPS)
    flat = np.reshape(data, (-1, 1)), [len(one) for one in data]
    start = time.perf_counter()
    peer.fit(*flat)
    return Timed(0, (time.perf_counter() - start) / STEPS, peer.score(*flat))


def side_by_side(name, folder, size, threads, upprism):
    """Our times for one of the `CASES`, and those of each peer."""
    model, data, program = CASES[name][0](folder, size)
    ours, peers = timed(model, data, threads), {}
    if upprism:
        peers["PRISM"] = Timed(*prism.run(upprism, *program, STEPS))
    if name == "HMM":
        peers["hmmlearn"] = _timed_hmmlearn(random_hmm(10, 20, 1), data)
    return ours, peers


def growth(build, sizes, threads):
    """Seconds for search and for a step at each size, and the power by which each grows."""
    times = np.array([timed(*build(size), threads, steps=10)[:2] for size in sizes])
    return times, np.polyfit(np.log(sizes), np.log(times), 1)[0]


def _print_case(name, folder, threads, upprism):
    _, size = CASES[name]
    ours, peers = side_by_side(name, folder, size, threads, upprism)
    if not peers:
        click.echo(f"\n{name}")
        timing.figures("search, and a step", f"{ours.search:.4g} s", f"{ours.step:.4g} s")
    for peer, theirs in peers.items():
        step, whole = (STEP_TARGET, WHOLE_TARGET) if peer == "PRISM" else (None, None)
        timing.heading(f"{name}, {size:,} observations", peer)
        if theirs.search:
            timing.speed("search", ours.search, theirs.search)
        timing.speed("a step", ours.step, theirs.step, step)
        timing.speed(f"search and {STEPS} steps", ours.whole, theirs.whole, whole)
        timing.agree("log-likelihood", ours.log_likelihood, theirs.log_likelihood, 1e-8)


def _print_growth(threads):
    for build, sizes in GROWING.items():
        times, powers = growth(build, sizes, threads)
        click.echo(f"\n{build.__doc__}")
        timing.figures("size", "search", "a step")
        for size, row in zip(sizes, times, strict=True):
            timing.figures(f"{size:,}", *(f"{seconds:.4g} s" for seconds in row))
        timing.figures("grows as the power", *(f"{power:.2f}" for power in powers))


prism_option = click.option(
    "--prism", "upprism", type=click.Path(exists=True, dir_okay=False), help="PRISM's upprism."
)


@click.command()
@inputs.data
@prism_option
@timing.threads
@click.option("--only", type=click.Choice([*CASES, "growth"]), help="Run one part.")
def programs(data, upprism, threads, only):
    """Search and 100 steps of EM for an HMM, a network and a PCFG, written as programs.

    Our times and hmmlearn's are by the clock. PRISM, which has one thread, reports processor time.

    \b
    Example:
      python -m bench programs --data path/to/data --prism path/to/upprism
    """
    for name in CASES:
        if only in (None, name):
            _print_case(name, data / "keyaki860", threads, upprism)
    if only in (None, "growth"):
        _print_growth(threads)
