"""What may be wrong with a grammar."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lcparse.arrays import distinct, group, ints
from lcparse.forest.ordering import components
from lcparse.grammar import analysis
from lcparse.grammar.core import Core
from lcparse.grammar.partition import finite_mass
from lcparse.grammar.rules import START, Grammar, Rule


class Findings(NamedTuple):
    undefined: list[str]  # used, but with no rule
    unproductive: list[str]  # with rules, but deriving no sentence
    unreachable: list[str]
    nullable: list[str]
    cycles: list[list[str]]  # sets of symbols that derive each other by unary rules
    mass: float  # the probability that a derivation ends
    hint: str | None  # advice, if the start symbol may be the wrong one
    unmatchable: list[str]  # words that no token can equal, being empty or holding white space


def start_hint(grammar: Grammar) -> str | None:
    """Advice, if a symbol that the start cannot reach leads to the start."""
    reached = analysis.reachable(grammar.rules)
    upward = (Rule(x, (lhs,)) for lhs, rhs in grammar.rules for x in rhs if x >= 0)
    above = analysis.reachable(upward) - reached
    if not above:
        return None
    used = {x for lhs, rhs in grammar.rules for x in rhs if x != lhs}
    name, start = grammar.nonterminals[min(above - used or above)], grammar.nonterminals[START]
    return (
        f"{name} is unreachable from the start symbol {start}; "
        f"if {name} is the start, write '%start {name}' at the top of the grammar"
    )


def _cycles(core: Core) -> list[list[int]]:
    """The sets of symbols that derive each other by unary rules."""
    lhs, child = (
        ints([(a, *rhs) for a, rhs in core.rules if len(rhs) == 1 and rhs[0] >= 0]).reshape(-1, 2).T
    )
    at, order = group(lhs, core.size)
    symbols, bounds = components(at, child[order].astype(np.uint32), ints(distinct(lhs)))
    loops = set(lhs[lhs == child].tolist())
    parts = (part.tolist() for part in np.split(symbols, bounds[1:-1]))
    return [part for part in parts if len(part) > 1 or loops.intersection(part)]


def check(grammar: Grammar) -> Findings:
    """Look for every kind of problem that `Findings` lists."""

    def names(symbols: Iterable[int]) -> list[str]:
        return [grammar.nonterminals[a] for a in sorted(symbols) if a < len(grammar.nonterminals)]

    everything, defined = set(range(len(grammar.nonterminals))), set(grammar.lhs.tolist())
    return Findings(
        names(everything - defined),
        names(defined - analysis.productive(grammar.rules)),
        names(everything - analysis.reachable(grammar.rules)),
        names(analysis.nullable(grammar.rules)),
        [names(cycle) for cycle in _cycles(Core(grammar))],
        finite_mass(grammar),
        start_hint(grammar),
        [word for word in grammar.words if word.split() != [word]],
    )
