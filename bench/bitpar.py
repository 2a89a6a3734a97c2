"""BitPar: best parses under a uniform PCFG."""

import json
import math
import re
import sys
from pathlib import Path

import click

from bench import inputs, timing
from lcparse.grammar.rules import START

# How many times as fast as BitPar we should be, on the first 1,000 sentences.
_TARGETS = {"keyaki860/test.txt": 2, "wsj-tags/sents.txt": 10}
_DIGITS = 1e-5  # BitPar prints six


def _parse(peer: Path, job: inputs.Job) -> timing.Run:
    rules = (f"{prob} {lhs} {rhs}" for prob, lhs, rhs in inputs.weighted_rules(job.grammar))
    names = inputs.preterminals(job.grammar)
    files = (
        job.write("rules.gram", rules),
        job.write("words.lex", (f"{word}\t{tag} 1" for word, tag in names.items())),
        job.write("words.in", ("\n".join((*words, "")) for words in job.sentences)),
    )
    # Without -W it smooths its lexicon, which gives other trees and is much slower.
    return timing.measure(peer, "-W", "-s", inputs.symbol(START), "-v", "-vp", *files)


def _compare(ours: list[float | None], theirs: timing.Run) -> None:
    """BitPar misses the best tree now and then in unary cycles. It must never find a better."""
    scores = re.findall(r"^(?:logvitprob=(\S+)|No parse)", theirs.stdout, re.MULTILINE)
    timing.agree("sentences parsed", sum(x is not None for x in ours), sum(map(bool, scores)), 0)
    pairs = [(x, float(y) * math.log(10)) for x, y in zip(ours, scores, strict=True) if x and y]
    missed = [(x, y) for x, y in pairs if y < x * (1 + _DIGITS)]
    kept = [pair for pair in pairs if pair not in missed]
    name = f"log-probability, less {len(missed)} that it misses"
    timing.agree(name, sum(x for x, _ in kept), sum(y for _, y in kept), _DIGITS)
    timing.agree("log-probability of all", sum(x for x, _ in pairs), sum(y for _, y in pairs), 1e-3)


@click.command()
@timing.peer
@inputs.data
@inputs.only
@inputs.first
@timing.threads
def bitpar(peer: Path, data: Path, only: str | None, first: int | None, threads: int) -> None:
    """Best parses of keyaki860's test set and of the first 1,000 sentences of wsj-tags."""
    for name, target in _TARGETS.items():
        if not name.startswith(only or ""):
            continue
        with inputs.prepared(data / name, first or 1000) as job:
            timing.heading(job.title, "BitPar")
            theirs, files = _parse(peer, job), (job.grammar_file, job.corpus)
            seconds = theirs.number(r"raw cpu time (\S+)")
            for summed, title in enumerate(["best parses", "with our sentence probabilities"]):
                script = sys.executable, "-m", "bench.best_parses"
                record = json.loads(timing.measure(*script, *files, threads, summed).stdout)
                timing.speed(title, record["seconds"], seconds, target)
            ours = timing.warm(timing.LCPARSE, "parse", *files, "--threads", threads)
        timing.speed("the whole command", ours.seconds, theirs.seconds)
        timing.memory("peak memory", ours, theirs)
        _compare(record["log_probs"], theirs)
