"""Mark Johnson's io: PCFG EM steps."""

from collections import Counter
from pathlib import Path

import click

from bench import inputs, timing

# How many times as fast as io's PCFG step our steps should be.
_TARGETS = {"keyaki860/train.txt": {"pcfg": 300}, "wsj-tags/sents.txt": {"pcfg": 100, "plcg": 30}}
# Its row for step 0: the step, temperature, rules, −log P, bits a token and CPU minutes.
_ROW = r"^0\t"


def _first_pass(peer: Path, job: inputs.Job) -> timing.Run:
    """One E-step over the distinct sentences. io would make at least two, so it is cut short."""
    names = inputs.preterminals(job.grammar)
    rules = [f"{prob} {lhs} --> {rhs}" for prob, lhs, rhs in inputs.weighted_rules(job.grammar)]
    grammar = job.write("rules.lt", [*rules, *(f"1 {tag} --> w{tag}" for tag in names.values())])
    seen = Counter(" ".join(f"w{names[word]}" for word in words) for words in job.sentences)
    corpus = job.write("counted.yld", (f"{times} {words}" for words, times in seen.items()))
    options = "-c", "-d", 1000, "-p", 0, "-m", 1, "-n", 1
    return timing.measure(peer, *options, "-g", grammar, corpus, until=_ROW)


@click.command()
@timing.peer
@inputs.data
@inputs.only
@inputs.first
@click.option("--steps", type=click.IntRange(min=1), default=5, show_default=True, help="Of ours.")
@timing.threads
def io(
    peer: Path, data: Path, only: str | None, first: int | None, steps: int, threads: int
) -> None:
    """EM steps on keyaki860 and wsj-tags. On all of wsj-tags io takes about 12 minutes."""
    for name, targets in _TARGETS.items():
        if not name.startswith(only or ""):
            continue
        with inputs.prepared(data / name, first) as job:
            timing.heading(job.title, "io")
            theirs = _first_pass(peer, job)
            step = 60 * theirs.number(_ROW + r"(?:[^\t]*\t){4}\s*(\S+)")
            for kind, target in targets.items():
                ours, record = timing.train(job.grammar_file, job.corpus, kind, steps, threads)
                passes = len(record["log_likelihood"])  # there is an E-step for each
                seconds = record["seconds"]["learn"] / passes
                timing.speed(f"a {kind.upper()} step, to io's PCFG step", seconds, step, target)
                timing.memory(f"peak memory, {kind.upper()}", ours, theirs, 1e9)
                if kind == "pcfg":
                    start = -theirs.number(_ROW + r"(?:[^\t]*\t){2}\s*(\S+)")
                    timing.agree("log-likelihood", record["log_likelihood"][0], start, 1e-5)
