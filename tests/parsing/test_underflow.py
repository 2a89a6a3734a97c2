"""Analyses that fall too far behind for a double, and then turn out to be right."""

import math

import nltk
import numpy as np
import pytest
from pytest import approx
from storage import FORMS, stored_as

import lcparse
from lcparse.chart.dense import cky as dense
from lcparse.chart.dense.precision import ROOTS
from lcparse.chart.prefix import incremental as prefixes

LATE = """
S -> A 'x' [0.5] | B 'y' [0.5]
A -> A 'a' [0.9] | 'a' [0.1]
B -> B 'a' [0.01] | 'a' [0.99]
"""
# B is lost among the a's, and overtakes A among the b's, though A never becomes impossible.
OVERTAKING = """
S -> A [0.5] | B [0.5]
A -> A 'a' [0.9] | A 'b' [0.0001] | 'a' [0.0999]
B -> B 'a' [0.001] | B 'b' [0.9] | 'a' [0.099]
"""
CASES = {
    "80": (LATE, "a " * 80 + "y", math.log(0.5 * 0.99) + 79 * math.log(0.01)),
    "155": (LATE, "a " * 155 + "y", math.log(0.5 * 0.99) + 154 * math.log(0.01)),
    "300": (LATE, "a " * 300 + "y", math.log(0.5 * 0.99) + 299 * math.log(0.01)),
    "overtaking": (
        OVERTAKING,
        "a " * 130 + "b " * 130,
        math.log(0.5 * 0.099) + 129 * math.log(0.001) + 130 * math.log(0.9),
    ),
}


@pytest.fixture(params=CASES)
def case(request, kind):
    grammar, sentence, log_prob = CASES[request.param]
    model = lcparse.train(nltk.PCFG.fromstring(grammar), ["a x", "a"], kind, iterations=0)
    return model, sentence.split(), log_prob


@pytest.mark.parametrize("form", FORMS)
def test_the_probability_the_tree_and_the_counts(case, form):
    model, words, log_prob = case
    with stored_as(form):
        assert model.log_prob(words) == approx(log_prob, rel=1e-11)
        assert model.parse(words).logprob() * math.log(2) == approx(log_prob, rel=1e-11)
        trained = lcparse.train(model, [words], iterations=1, prior=0)
    with stored_as("packed"):
        expected = lcparse.train(model, [words], iterations=1, prior=0)
    assert trained.training.log_likelihood == approx(expected.training.log_likelihood)


def test_the_spans(case):
    model, words, _ = case
    last = len(words) - (words[-1] == "y")
    expected = {("B", 0, end): 1 for end in range(1, last + 1)} | {("S", 0, len(words)): 1}
    assert model.spans(words, 1e-9) == approx(expected)


def test_surprisals_sum_to_the_sentences(case):
    model, words, log_prob = case
    assert sum(model.surprisal(words)) == approx(-log_prob / math.log(2), rel=1e-10)
    state = model.start(words)
    assert state.log_prob + math.log(state.end) == approx(log_prob, rel=1e-10)
    assert sum(state.next_words().values()) == approx(1)


def test_samples_take_the_right_analysis(case):
    model, words, _ = case
    (continued,) = model.random_trees(1, prefix=words)
    (whole,) = model.random_trees(1, prefix=words, length=len(words))
    assert continued.children[0].label == whole.children[0].label == "B"


def test_roots_give_what_doubles_give(travel, kind, monkeypatch):
    model = lcparse.train_treebank(travel / "treebank/train.mrg", kind)
    sentence = "book a zeppelin to kyoto on friday"

    def results():
        reading = model.readings([sentence])[0]
        measures = reading.surprisal, reading.entropy, reading.depth, reading.lexical
        return np.array(measures), model.spans(sentence, 1e-6)

    measures, spans = results()
    for module in (dense, prefixes):
        monkeypatch.setattr(module, "DOUBLES", ROOTS)
    as_roots, spans_as_roots = results()
    assert as_roots == approx(measures, abs=1e-9)
    assert spans_as_roots == approx(spans, abs=1e-9)
