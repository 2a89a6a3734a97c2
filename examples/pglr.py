"""Probabilistic GLR: an LR automaton that draws its next word and its next action.

The stack is the nest of subgoals, so tabling does the work of the graph-structured stack. A word
may be drawn that a later state cannot take. Such runs fail, and learning corrects for them.
"""

from functools import cache

from lcparse.program import Family, SequenceProgram, emit, require, tabled

RULES = [
    ("TOP", ("S", "$")),
    ("S", ("NP", "VP")),
    ("NP", ("n",)),
    ("NP", ("NP", "PP")),
    ("VP", ("v", "NP")),
    ("VP", ("VP", "PP")),
    ("PP", ("p", "NP")),
]
WORDS = ["n", "v", "p", "$"]
FOLLOW = {"S": "$", "NP": "vp$", "VP": "p$", "PP": "vp$"}


def closed(items):
    """A state: its items (rule, dot), with those that they predict."""
    for rule, dot in items:
        wanted = RULES[rule][1][dot : dot + 1]
        items += [(r, 0) for r, (a, _) in enumerate(RULES) if a in wanted and (r, 0) not in items]
    return tuple(sorted(items))


STATES = [closed([(0, 0)])]


@cache
def goto(state, symbol):
    items = [(r, dot + 1) for r, dot in STATES[state] if symbol in RULES[r][1][dot : dot + 1]]
    if items and closed(items) not in STATES:
        STATES.append(closed(items))
    return STATES.index(closed(items)) if items else None


def actions(state, word):
    """The cell of the SLR table: "shift", and the rules to reduce by."""
    ended = [r for r, dot in STATES[state] if dot == len(RULES[r][1])]
    shifts = ["shift"] * (goto(state, word) is not None)
    return shifts + [r for r in ended if word in FOLLOW[RULES[r][0]]]


next_word = Family("next_word", lambda state: [word for word in WORDS if actions(state, word)])
action = Family("action", lambda key: actions(*key))


@tabled
def pushed(state, word):
    """Run until `state` is popped. The result is the symbol, the pops left and the next word."""
    if word is None:
        word = next_word[state]()
        if word != "$":
            emit(word)
    require(actions(state, word))
    rule = action[state, word]()
    if rule != "shift":
        return RULES[rule][0], len(RULES[rule][1]) - 1, word
    if word == "$":
        return "TOP", 1, word
    return uncovered(state, *pushed(goto(state, word), None))


@tabled
def uncovered(state, symbol, pops, word):
    """`state` is on top again, in a reduction to `symbol`."""
    if pops:
        return symbol, pops - 1, word
    return uncovered(state, *pushed(goto(state, symbol), word))


model = SequenceProgram(lambda: pushed(0, None))

if __name__ == "__main__":
    print(f"Runs that succeed: {model.success():.4f}")
    model.learn({"nvn": 50, "nvnpn": 20, "npnvn": 8, "nvnpnpn": 5})
    print(f"After learning: {model.success():.4f}")
    for explanation in model.explanations("nvnpn"):
        print(f"A parse of n v n p n: {explanation.prob:.4f}")
