"""Counts, probabilities and posteriors are those of trees, however a model derives them."""

import math
from collections import Counter

import nltk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import lcparse
from lcparse.formats.corpus import Sentence
from lcparse.tree import spans

TREES = [
    "(S (NP (D the) (N dog)) (VP (V saw) (NP (D the) (N cat))))",
    "(S (NP (D a) (N saw)) (VP (V saw) (NP (N the))))",
    "(S (NP (D the) (N the) (N dog)) (VP (V ran)))",
]


@settings(max_examples=10)
@given(st.booleans(), st.sampled_from([None, 0, 1]), st.sampled_from([1, 3, 100]))
def test_each_tree_has_one_derivation(kind, tag_parents, markov, words):
    trees = list(map(nltk.Tree.fromstring, TREES * 25 + ["(S (NP (D one) (N cow)) (VP (V ate)))"]))
    model = lcparse.train_treebank(trees, kind, tag_parents=tag_parents, markov=markov, words=words)
    for text in ("the dog saw the cat", "a saw saw the", "one yak ate"):
        parses = list(model.engine.ranked(model.sentence(text)))
        assert (
            len(parses)
            == model.count(text)
            == len(list(model.engine.decoder.ranked(model.sentence(text))))
        )
        total = sum(math.exp(parse.log_prob) for parse in parses)
        assert total == approx(math.exp(model.log_prob(text)), rel=1e-9, abs=0)


def enumerated(model, text):
    """The probability of each labelled span, over the likeliest trees, and the mass left out."""
    found, total, left = Counter(), model.log_prob(text), 1
    for parse in model.engine.ranked(model.sentence(text), 3000):
        left -= (share := math.exp(parse.log_prob - total))
        for span in {(node.label, i, j) for node, i, j in spans(parse.tree) if j > i}:
            found[span] += share
    assert left < 2e-3
    return dict(found), left


@pytest.mark.parametrize(
    "grammar",
    [
        "S -> S [0.3] | 'a' [0.5] | S S [0.2]",
        "S -> A [0.2] | 'a' [0.6] | A A [0.2] \n A -> S [0.3] | A [0.1] | 'a' [0.6]",
        "S -> A E [0.3] | 'a' 'a' [0.7] \n A -> E S [0.4] | 'a' A [0.3] | 'a' [0.3] \n E -> [1.0]",
    ],
)
def test_a_posterior_is_the_probability_of_being_in_the_tree(kind, grammar):
    model = lcparse.train(nltk.PCFG.fromstring(grammar), ["a a"], kind, iterations=0)
    expected, left = enumerated(model, "a a")
    assert model.spans("a a") == approx(expected, abs=left + 1e-9)


def test_so_it_is_where_annotated_symbols_and_tags_share_a_label(kind):
    trees = ["(S (X (X a)) (Y (X b)))", "(S (X (Y (X (Z a)))) (X b))", "(S (X a) (Y (Z b)))"]
    model = lcparse.train_treebank(list(map(nltk.Tree.fromstring, trees * 9)), kind)
    expected, left = enumerated(model, "a b")
    assert model.spans("a b") == approx(expected, abs=left + 1e-9)


def test_lines_and_sentences_get_independent_samples():
    model = lcparse.load(nltk.PCFG.fromstring("""
        S -> H [0.5] | T [0.5] \n H -> W [1.0] \n T -> W [1.0] \n W -> 'a' [0.5] | 'a' W [0.5]
    """))  # fmt: skip
    by_line = [model.engine.decoder.samples(Sentence(("a",), n), 1, 0)[0] for n in range(1, 201)]
    assert 70 < [tree.children[0].label for tree in by_line].count("H") < 130
    by_words = [model.sample_parses("a " * n)[0] for n in range(1, 41)]
    assert 8 < [tree[0].label() for tree in by_words].count("H") < 32
