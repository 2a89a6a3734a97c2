"""Packed equals dense on grammars and sentences too large for the oracles."""

import numpy as np
import pytest
from pytest import approx
from storage import FORMS, stored_as
from strategies import model_of, plain

import lcparse
from lcparse.formats.corpus import Sentence
from lcparse.formats.treebanks.reading import read_treebank
from lcparse.tree import leaves, spans


@pytest.fixture(scope="module", params=["grammar", "treebank", "plain treebank"])
def model(request, travel, kind):
    if request.param == "grammar":
        start = model_of((travel / "grammar.cfg").read_text(), kind)
        return lcparse.train(start, travel / "train.txt", method="em", iterations=2)
    trees = travel / "treebank/train.mrg"
    return lcparse.train_treebank(trees, kind, plain=request.param != "treebank")


@pytest.fixture(scope="module", params=["plain", "bracketed"])
def corpus(request, travel):
    sentences = []
    for tree in read_treebank(travel / "treebank/test.mrg"):
        some = sorted({(start, end) for _, start, end in spans(tree) if end - start > 1})[1::2]
        brackets = tuple(some) if request.param == "bracketed" else ()
        sentences.append(Sentence(tuple(leaves(tree)), brackets=brackets))
    return sentences


def both(work):
    results = []
    for form in FORMS:
        with stored_as(form):
            results.append(work())
    return results


def test_the_same_probabilities(model, corpus):
    packed, dense = both(lambda: model.score(corpus).log_probs)
    assert np.isfinite(packed).sum() > len(corpus) / 2
    assert dense == approx(packed, rel=1e-11)


def test_the_same_best_trees(model, corpus):
    packed, dense = both(lambda: model.parse_all(corpus))
    assert [plain(tree) for tree in dense if tree] == [plain(tree) for tree in packed if tree]
    assert [t.prob() for t in dense if t] == approx([t.prob() for t in packed if t], 1e-11, 0)


def test_the_same_ranking(model, corpus):
    for sentence in corpus[:4]:
        packed, dense = both(lambda s=sentence: [tree.logprob() for tree in model.parses(s, 15)])
        assert dense == approx(packed, rel=1e-11)


def test_the_same_trained_model(travel, model, corpus):
    packed, dense = both(lambda: lcparse.train(model, corpus, method="em", iterations=3))
    assert dense.training.log_likelihood == approx(packed.training.log_likelihood, rel=1e-11)
    unseen = travel / "test.txt"
    assert dense.score(unseen).log_probs == approx(packed.score(unseen).log_probs, rel=1e-10)


def test_the_same_model_from_its_file(tmp_path, model, corpus):
    model.save(tmp_path / "saved.model")
    loaded = lcparse.load(tmp_path / "saved.model")
    assert both(lambda: loaded.parse_all(corpus)) == both(lambda: model.parse_all(corpus))
