"""PRISM: PLCG forests and EM steps."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from bench import inputs, timing
from bench.inputs import symbol
from lcparse.grammar.rules import START, Grammar


def _list(items: Iterable[object]) -> str:
    return f"[{','.join(map(str, items))}]"


def _left_corners(grammar: Grammar, goal: int) -> set[int]:
    found: set[int] = set()
    while more := {rhs[0] for lhs, rhs in grammar.rules if lhs == goal or lhs in found} - found:
        found |= more
    return found


def _facts(grammar: Grammar) -> Iterator[str]:
    """What plcg.psm reads. The grammar has no empty rules, unary cycles or useless symbols."""
    suffixes: dict[tuple[int, ...], int] = {(): 0}
    rules: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for r, (lhs, rhs) in enumerate(grammar.rules):
        rules[rhs[0]][lhs].append(r)
        for start in range(1, len(rhs)):
            suffixes.setdefault(rhs[start:], len(suffixes))
    yield f"start({symbol(START)})."
    yield "values(attach(_),[attach,project])."
    for goal in range(len(grammar.nonterminals)):
        corners, g = _left_corners(grammar, goal), symbol(goal)
        words = [symbol(x) for x in sorted(corners) if x < 0]
        yield f"values(first({g}),{_list(words)})."
        yield from (f"first_word({g},{word})." for word in words)
        if goal in corners:
            yield f"left_recursive({g})."
        for corner in sorted(corners):
            parents = [lhs for lhs in rules[corner] if lhs == goal or lhs in corners]
            outcomes = sorted(r for lhs in parents for r in rules[corner][lhs])
            yield f"values(lc({g},{symbol(corner)}),{_list(outcomes)})."
            yield f"parents({g},{symbol(corner)},{_list(map(symbol, parents))})."
    for corner, by_parent in rules.items():
        for lhs, own in by_parent.items():
            pairs = (f"{r}-{suffixes[grammar.rules[r].rhs[1:]]}" for r in own)
            yield f"rules({symbol(corner)},{symbol(lhs)},{_list(pairs)})."
    for suffix, number in suffixes.items():
        if suffix:
            kind = "word" if suffix[0] < 0 else "goal"
            yield f"suffix({number},{kind},{symbol(suffix[0])},{suffixes[suffix[1:]]})."


@click.command()
@timing.peer
@inputs.data
@inputs.first
@click.option("--steps", type=click.IntRange(min=1), default=20, show_default=True)
@timing.threads
def prism(peer: Path, data: Path, first: int | None, steps: int, threads: int) -> None:
    """The PLCG on the first 1,000 sentences of keyaki860. PEER is upprism, which takes 3 GB."""
    with inputs.prepared(data / "keyaki860/train.txt", first or 1000) as job:
        # Prolog wants the clauses of a predicate together.
        facts = sorted(_facts(job.grammar), key=lambda fact: fact.partition("(")[0])
        job.write("plcg.psm", [Path(__file__).with_name("plcg.psm").read_text("utf-8"), *facts])
        names = inputs.preterminals(job.grammar)
        seen = Counter(_list(map(names.get, words)) for words in job.sentences)
        job.write("goals.dat", (f"count(sentence({words}),{n})." for words, n in seen.items()))
        theirs = timing.measure(peer, "plcg.psm", "goals.dat", steps, folder=job.folder)
        ours, record = timing.train(job.grammar_file, job.corpus, "plcg", steps, threads)
    seconds = record["seconds"]
    timing.heading(job.title, "PRISM")
    timing.speed("building forests", seconds["parse"], theirs.number(r"search_s=(\S+)"), 30)
    timing.speed("a PLCG step", seconds["learn"] / steps, theirs.number(r"em_s=(\S+)") / steps, 100)
    timing.speed("the whole command", ours.seconds, theirs.seconds)
    timing.memory("peak memory", ours, theirs)
    final = theirs.number(r"^RESULT .* log_likelihood=(\S+)")
    timing.agree(f"log-likelihood after {steps} steps", record["log_likelihood"][-1], final, 1e-9)
