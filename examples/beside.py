"""Trains a grammar that is written as a program, beside the built-in model of the same kind."""

import sys
from pathlib import Path

import lcparse

TRAVEL = Path(__file__).parent.parent / "corpora" / "travel"


def show(build, kind):
    grammar, corpus = sys.argv[1:] or (TRAVEL / "grammar.cfg", TRAVEL / "train.txt")
    sentences = [line.split() for line in Path(corpus).read_text().splitlines() if line.strip()]
    model = build(lcparse.load(grammar).grammar())
    built_in = lcparse.train(grammar, sentences, kind, prior=0, iterations=4)
    print("program ", model.learn(sentences, iterations=4, noise=0).log_likelihood)
    print("built in", built_in.training.log_likelihood)
    print(*model.best(sentences[0]).subgoals[1:])
