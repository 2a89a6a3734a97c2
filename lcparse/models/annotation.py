"""A PLCG as a weighted context-free grammar whose symbols carry their goal."""

import numpy as np

from lcparse.arrays import Floats, Ints
from lcparse.chart.factored import NONE
from lcparse.chart.family import Family
from lcparse.grammar.rules import START, Grammar, Rule


def goal_annotated(family: Family, keys: Ints, weights: Floats, ends: Floats) -> Grammar:
    """The grammar with a rule for each chart weight `keys[k] = rule · contexts + context`.

    `A/G` is `A` on the left spine of the goal `G`, and a goal keeps its plain name. `ends` are the
    probabilities of the empty sentence and of any other. If the first is not zero, a new start
    symbol chooses between them.
    """
    core, rules = family.core, family.rules
    titles = [*family.grammar.nonterminals, *(f"joint<{n}>" for n in range(core.joints))]
    goals = rules.number.argsort()[rules.goals]
    goal_of = dict(zip(family.context[rules.goals].tolist(), goals.tolist(), strict=True))
    numbers: dict[tuple[int, int], int] = {(START, NONE): START} if ends[0] else {}

    def symbol(a: int, goal: int) -> int:
        return a if a < 0 else numbers.setdefault((a, goal), len(numbers))

    start = symbol(START, START)
    found = [Rule(START, ()), Rule(START, (start,))] if ends[0] else []
    for key in keys.tolist():
        number, context = divmod(key, family.contexts)
        lhs, rhs = core.rules[number]
        below = [symbol(x, x) for x in rhs]
        if lhs in family.grammar.tails:
            found.append(Rule(symbol(lhs, lhs), tuple(below)))
        else:
            goal = goal_of[context]
            found.append(Rule(symbol(lhs, goal), (symbol(rhs[0], goal), *below[1:])))
    names: dict[str, None] = {}
    for a, goal in numbers:
        name = titles[a] if goal in (a, NONE) else f"{titles[a]}/{titles[goal]}"
        while name in names:
            name += "^"
        names[name] = None
    probs = np.append(ends, weights) if ends[0] else weights
    return Grammar(tuple(names), family.grammar.words, tuple(found), probs)
