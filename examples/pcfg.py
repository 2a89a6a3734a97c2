"""A PCFG. Usage: pcfg.py [GRAMMAR CORPUS]"""

import sys
from pathlib import Path

import lcparse
from lcparse.program import Family, SequenceProgram, emit, tabled

TRAVEL = Path(__file__).parent.parent / "corpora" / "travel"


def pcfg(grammar):
    """`grammar` is an `nltk.CFG`, whose words are strings."""
    rule = Family("rule", lambda symbol: [r.rhs() for r in grammar.productions(lhs=symbol)])

    @tabled
    def derive(symbol):
        for child in rule[symbol]():
            emit(child) if isinstance(child, str) else derive(child)

    return SequenceProgram(lambda: derive(grammar.start()))


def show(build, kind):
    """Train a program beside the built-in model of the same kind."""
    grammar, corpus = sys.argv[1:] or (TRAVEL / "grammar.cfg", TRAVEL / "train.txt")
    sentences = [line.split() for line in Path(corpus).read_text().splitlines() if line.strip()]
    model = build(lcparse.load(grammar).grammar())
    print("program ", model.learn(sentences, iterations=4, noise=0).log_likelihood)
    print(
        "built in",
        lcparse.train(grammar, sentences, kind, prior=0, iterations=4).training.log_likelihood,
    )
    print(model.best(sentences[0]))


if __name__ == "__main__":
    show(pcfg, "pcfg")
