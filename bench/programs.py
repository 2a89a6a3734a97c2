"""Programs side by side with PRISM and hmmlearn: the time of search, and of one step of EM."""

import random
import time

import click
import numpy as np

import lcparse
from bench import inputs
from bench import programs_prism as prism
from examples.hmm import HMM
from examples.network import random_network
from examples.pcfg import pcfg
from lcparse.learn.progress import Watcher
from lcparse.learn.threads import cores
from lcparse.program import SequenceProgram

STEPS = 100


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


def network_case(_, size):
    """100 variables of 3 values, on records with half of the values missing"""
    net, chance = random_network(100, values=3), random.Random(0).random
    data = [[x if chance() < 0.5 else None for x in record] for record in net.model.sample(size)]
    for switch in net.table:  # start away from the truth
        switch.probs = np.array([1, 2, 3]) / 12 + np.array(list(switch.probs.values())) / 2
    return SequenceProgram(net.model.main), data, prism.network(net, data)


def pcfg_case(folder, size):
    """keyaki860, on its first sentences"""
    grammar = lcparse.load(folder / "keyaki860" / "grammar.cfg").grammar()
    lines = (folder / "keyaki860" / "train.txt").read_text().splitlines()[:size]
    data = [line.split() for line in lines]
    return pcfg(grammar), data, prism.pcfg(grammar, data)


SIZES = {"HMM": 300, "network": 2000, "PCFG": 1000}
CASES = {"HMM": hmm_case, "network": network_case, "PCFG": pcfg_case}


class _Clock(Watcher):
    def __init__(self, clock):
        self.clock, self.times = clock, [clock()]

    def stepped(self, step):
        self.times.append(self.clock())


def timed(model, data, steps=STEPS, threads=1):
    """Seconds for search and for a step, and the last log-likelihood.

    One thread is timed by the processor's clock, as PRISM times itself, and more by the wall's.
    """
    random_hmm(2, 2, 0).model.learn([[0, 1]], iterations=1)  # loads the kernels
    watcher = _Clock(time.process_time if threads == 1 else time.perf_counter)
    training = model.learn(data, iterations=steps, noise=0, threads=threads, watcher=watcher)
    start, first, *_, last = watcher.times
    return first - start, (last - first) / steps, training.log_likelihood[-1]


def timed_hmmlearn(hmm, data, steps=STEPS):
    peer = as_hmmlearn(hmm, steps)
    flat = np.reshape(data, (-1, 1)), [len(one) for one in data]
    start = time.process_time()
    peer.fit(*flat)
    return 0, (time.process_time() - start) / steps, peer.score(*flat)


def compare(name, folder, upprism=None, size=None):
    size = size or SIZES[name]
    print(f"{name}: {CASES[name].__doc__} ({size:,})")
    rows = {}
    for threads in sorted({1, cores()}):
        model, data, program = CASES[name](folder, size)
        rows[f"lcparse, {threads} thread{'s' * (threads > 1)}"] = timed(model, data, STEPS, threads)
    if name == "HMM":
        rows["hmmlearn"] = timed_hmmlearn(random_hmm(10, 20, 1), data)
    if upprism:
        rows["PRISM"] = theirs = prism.run(upprism, *program, STEPS)
    for who, (search, step, log_likelihood) in rows.items():
        whole = search + STEPS * step
        line = f"search {search:5.2f} s, a step {1000 * step:6.2f} ms, in all {whole:5.2f} s"
        if upprism and who.startswith("lcparse"):
            line += f"; PRISM takes {theirs[1] / step:.1f} times as long a step (target 20)"
            line += f", {(theirs[0] + STEPS * theirs[1]) / whole:.1f} in all (target 5)"
        print(f"  {who:19} log-likelihood {log_likelihood:.4f}, {line}")
    if not np.allclose([row[2] for row in rows.values()], log_likelihood, rtol=1e-8):
        raise click.ClickException("the log-likelihoods disagree, so the times mean nothing")


prism_option = click.option(
    "--prism", "upprism", type=click.Path(exists=True, dir_okay=False), help="PRISM's upprism."
)


@click.command()
@inputs.data
@prism_option
@click.option("--only", type=click.Choice(list(CASES)), help="Run one model.")
@click.option("--size", type=click.IntRange(min=1), metavar="N", help="Take N observations.")
def programs(data, upprism, only, size):
    """Search and 100 steps of EM for an HMM, a network and a PCFG, written as programs.

    \b
    Example:
      python -m bench programs --data path/to/data --prism path/to/upprism
    """
    for case in [only] if only else CASES:
        compare(case, data, upprism, size)
