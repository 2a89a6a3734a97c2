"""A PLCG as a weighted context-free grammar whose symbols are annotated with their goal."""

import numpy as np

from lcparse.arrays import ints
from lcparse.chart.factored import NONE
from lcparse.chart.formalism import EMPTY, NONEMPTY
from lcparse.chart.model import ChartModel
from lcparse.grammar.rules import START, Grammar, Rule


def goal_annotated(model: ChartModel) -> Grammar:
    """The weighted grammar that has a copy of each rule for each goal that it occurs under.

    `A/G` is `A` on the left spine of the goal `G`, and a goal keeps its plain name. If the empty
    sentence is possible, a new start symbol chooses between it and the old start.
    """
    formalism, keys = model.formalism, model.charts.required_layout().keys
    core, goals, titles = formalism.core, formalism.rules.goals, formalism.nonterminal_names
    core_goals = formalism.rules.core_symbol[goals].tolist()
    goal_of = dict(zip(formalism.context[goals].tolist(), core_goals, strict=True))
    ends = model.weights(ints([EMPTY, NONEMPTY]))
    numbers: dict[tuple[int, int], int] = {(START, NONE): START} if ends[EMPTY] else {}

    def annotated(symbol: int, goal: int) -> int:
        return symbol if symbol < 0 else numbers.setdefault((symbol, goal), len(numbers))

    start = annotated(START, START)
    rules = [Rule(START, ()), Rule(START, (start,))] if ends[EMPTY] else []
    for rule, context in zip(*(x.tolist() for x in formalism.rule_and_context(keys)), strict=True):
        lhs, rhs = core.rules[rule]
        as_goals = [annotated(symbol, symbol) for symbol in rhs]
        if lhs in formalism.grammar.tails:
            rules.append(Rule(annotated(lhs, lhs), tuple(as_goals)))
        else:
            goal = goal_of[context]
            rules.append(Rule(annotated(lhs, goal), (annotated(rhs[0], goal), *as_goals[1:])))
    names: dict[str, None] = {}
    for symbol, goal in numbers:
        name = titles[symbol] if goal in (symbol, NONE) else f"{titles[symbol]}/{titles[goal]}"
        while name in names:
            name += "^"
        names[name] = None
    probs = np.append(ends, model.rule_weights) if ends[EMPTY] else model.rule_weights
    return Grammar(tuple(names), formalism.grammar.words, tuple(rules), probs)
