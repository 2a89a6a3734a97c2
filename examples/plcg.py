"""The probabilistic left-corner grammar, as it is defined. Usage: plcg.py [GRAMMAR CORPUS]"""

from lcparse.program import Family, SequenceProgram, emit, tabled


def plcg(grammar):
    """`grammar` is an `nltk.CFG` with no empty rules, in which every symbol derives a sentence."""

    def corners(goal):
        found = [goal]  # which is not always a corner of itself
        for symbol in found:
            found += {
                r.rhs()[0]: 0 for r in grammar.productions(lhs=symbol) if r.rhs()[0] not in found
            }
        return found

    below = {goal: corners(goal) for goal in {rule.lhs() for rule in grammar.productions()}}

    def rules(key):
        goal, corner = key
        return [r for r in grammar.productions(rhs=corner) if r.lhs() in below[goal]]

    first = Family("first", lambda goal: [word for word in below[goal] if isinstance(word, str)])
    lc = Family("lc", rules)
    attach = Family("attach", lambda goal: [True, False] if rules((goal, goal)) else [True])

    @tabled
    def generate(goal):
        word = first[goal]()
        emit(word)
        rise(goal, word)

    @tabled
    def rise(goal, corner):
        rule = lc[goal, corner]()
        for symbol in rule.rhs()[1:]:
            emit(symbol) if isinstance(symbol, str) else generate(symbol)
        if rule.lhs() != goal or not attach[goal]():
            rise(goal, rule.lhs())

    return SequenceProgram(lambda: generate(grammar.start()))


if __name__ == "__main__":
    from beside import show

    show(plcg, "plcg")
