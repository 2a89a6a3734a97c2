"""A PCFG. Usage: pcfg.py [GRAMMAR CORPUS]"""

from lcparse.program import Family, SequenceProgram, emit, tabled


def pcfg(grammar):
    """`grammar` is an `nltk.CFG`, whose words are strings."""
    rule = Family("rule", lambda symbol: [r.rhs() for r in grammar.productions(lhs=symbol)])

    @tabled
    def derive(symbol):
        for child in rule[symbol]():
            emit(child) if isinstance(child, str) else derive(child)

    return SequenceProgram(lambda: derive(grammar.start()))


if __name__ == "__main__":
    from beside import show

    show(pcfg, "pcfg")
