"""EM on random grammars against the oracles, in both storage forms."""

import math
from itertools import pairwise

import numpy as np
import oracles
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx
from storage import FORMS, stored_as
from strategies import SENTENCES, SHORT, brackets, defined, grammars, model_of

import lcparse
from lcparse.chart.formalism import EMPTY, NONEMPTY
from lcparse.formats.corpus import Sentence
from lcparse.learn.progress import Callback

PRIORS = st.sampled_from([0, 0.1, 2.5])


def em(start, corpus, **options):
    return lcparse.train(start, corpus, method="em", **options)


def corpus_for(data, model):
    scores = model.score(SENTENCES).log_probs
    parsed = [words for words, score in zip(SENTENCES, scores, strict=True) if score > -math.inf]
    assume(parsed)
    return data.draw(st.lists(st.sampled_from(parsed[::-1]), min_size=1, max_size=4))


def assert_same_distribution(model, oracle):
    """On all short sentences, which use outcomes that the corpus did not."""
    found = np.exp(model.score(SENTENCES).log_probs)
    assert found == approx(oracle.probs(SENTENCES), rel=1e-8, abs=1e-30)


@settings(max_examples=60)
@given(data=st.data(), prior=PRIORS)
def test_a_step_normalises_the_gradient_plus_the_prior(kind, data, prior):
    case = data.draw(defined(kind))
    oracle, corpus = case.oracle(kind), corpus_for(data, case.model(kind))
    expected = [sum(map(math.log, oracle.probs(corpus)))]
    for _ in range(2):
        oracle.update(oracle.gradient_counts(corpus), prior)
        expected.append(sum(map(math.log, oracle.probs(corpus))))
    for form in FORMS:
        with stored_as(form):
            model = em(case.model(kind), corpus, prior=prior, iterations=2)
        assert model.training.log_likelihood == approx(expected, rel=1e-8, abs=1e-9)
        assert_same_distribution(model, oracle)


@settings(max_examples=60)
@given(data=st.data(), prior=PRIORS)
def test_bracketed_em_counts_the_trees_that_keep_to_the_brackets(kind, data, prior):
    case = data.draw(defined(kind))
    oracle, corpus, tree_sets = case.oracle(kind), [], []
    for words in corpus_for(data, case.model(kind)):
        if words and oracle.shapes.count(words) <= oracles.MAX_TREES:
            corpus.append(Sentence(words, brackets=data.draw(brackets(len(words)))))
            trees = filter(oracle.tree_prob, oracle.shapes.trees(words))
            tree_sets.append([x for x in trees if oracles.keeps_to(x, corpus[-1].brackets)])
    possible = list(filter(None, tree_sets))
    assume(possible and any(sentence.brackets for sentence in corpus))
    expected = sum(math.log(sum(map(oracle.tree_prob, trees))) for trees in possible)
    oracle.update(oracle.tree_counts(possible), prior)
    for form in FORMS:
        with stored_as(form):
            model = em(case.model(kind), corpus, prior=prior, iterations=1)
        assert model.training.log_likelihood[0] == approx(expected, rel=1e-9)
        assert model.training.skipped == len(corpus) - len(possible)
        assert_same_distribution(model, oracle)


class Objectives(Callback):
    def __init__(self):
        self.values = []

    def stepped(self, step):
        self.values.append(step.objective)


ANY_GRAMMAR = grammars() | grammars(weighted=False)


@settings(max_examples=80)
@given(case=ANY_GRAMMAR, data=st.data(), prior=PRIORS, form=st.sampled_from(FORMS))
def test_em_never_lowers_its_objective(kind, case, data, prior, form):
    corpus, seen = corpus_for(data, case.model(kind)), Objectives()
    with stored_as(form):
        em(case.model(kind), corpus, prior=prior, iterations=8, callback=seen)
    assert len(seen.values) == 9
    assert all(after >= before - 1e-9 for before, after in pairwise(seen.values))


def switch_totals(model):
    """The sum of each switch, over every outcome that any sentence could use."""
    model = model.engine.chart_model
    formalism = model.formalism
    if formalism.kind == "pcfg":
        outcomes = np.arange(formalism.entries + len(formalism.grammar.rules))
    else:
        keys = np.append([EMPTY, NONEMPTY], model.charts.layout.keys)
        outcomes = np.union1d(np.arange(formalism.entries), formalism.weights(keys).outcomes)
    switch = np.unique(formalism.switch(outcomes), return_inverse=True)[1]
    return np.bincount(switch, model.probs(outcomes))


@settings(max_examples=80)
@given(case=ANY_GRAMMAR, data=st.data())
def test_every_switch_sums_to_one(kind, case, data):
    model = case.model(kind)
    for _ in range(2):
        assert switch_totals(model) == approx(1)
        model = em(model, corpus_for(data, model), prior=data.draw(PRIORS), iterations=2)
    assert switch_totals(model) == approx(1)


@pytest.mark.parametrize("prior", [None, 0, 0.5])
def test_every_switch_of_a_treebank_model_sums_to_one(travel, kind, prior):
    counted = lcparse.train_treebank(travel / "treebank/train.mrg", kind)
    assert switch_totals(counted) == approx(1)
    assert switch_totals(em(counted, travel / "test.txt", prior=prior, iterations=2)) == approx(1)


@settings(max_examples=40)
@given(case=ANY_GRAMMAR, data=st.data(), prior=PRIORS)
def test_a_saved_model_loads_as_it_was(tmp_path_factory, kind, case, data, prior):
    model = em(case.model(kind), corpus_for(data, case.model(kind)), prior=prior, iterations=2)
    model.save(path := tmp_path_factory.getbasetemp() / "saved.model")
    loaded = lcparse.load(path)
    assert loaded.kind == kind
    assert list(loaded.show()) == list(model.show())
    assert list(loaded.score(SENTENCES).log_probs) == list(model.score(SENTENCES).log_probs)
    assert loaded.parse_all(SHORT) == model.parse_all(SHORT)


@settings(max_examples=30)
@given(data=st.data(), prior=PRIORS)
def test_going_on_from_a_model_is_one_longer_run(kind, data, prior):
    start = data.draw(defined(kind)).model(kind)
    corpus = corpus_for(data, start)
    whole = em(start, corpus, prior=prior, iterations=4)
    resumed = em(em(start, corpus, prior=prior, iterations=2), corpus, prior=prior, iterations=2)
    assert resumed.training.log_likelihood == approx(whole.training.log_likelihood[2:], abs=1e-9)


def test_the_prior_is_added_to_every_count():
    model = em(model_of("S -> 'a' | 'b' | 'c'"), ["a", "a", "a", "b"], prior=0.5, iterations=1)
    assert [rule.prob() for rule in model.grammar().productions()] == approx(
        [3.5 / 5.5, 1.5 / 5.5, 0.5 / 5.5]
    )


def test_training_stops_at_the_first_gain_below_the_tolerance(travel, kind):
    model = em(travel / "grammar.cfg", travel / "test.txt", model=kind, prior=0, tolerance=0.01)
    *earlier, last = np.diff(model.training.log_likelihood)
    assert last < 0.01 <= min(earlier)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("prior", [0, 0.1])
def test_training_moves_off_a_critical_point_and_says_so(caplog, form, prior):
    start = model_of("S -> A 'x' | 'y'\nA -> A A |")
    with stored_as(form):
        model = em(start, ["x", "x", "y"], prior=prior)
    assert "Step 0 is at a critical point" in caplog.text
    assert model.training.log_likelihood[0] == approx(3 * math.log(0.5), rel=1e-12)
    assert model.log_prob("x") == approx(math.log((2 + prior) / (3 + 2 * prior)))
    assert model.grammar().productions()[2].prob() < 0.5


@pytest.mark.parametrize("form", FORMS)
def test_threads_change_no_bit(travel, kind, form):
    def run(threads):
        corpus = travel / "train.txt"
        start = model_of((travel / "grammar.cfg").read_text(), kind)
        model = em(start, corpus, iterations=3, threads=threads)
        scores = model.score(corpus, threads=threads).log_probs.tolist()
        trees = model.parse_all(corpus, threads=threads)
        return model.training.log_likelihood, list(model.show()), scores, trees

    with stored_as(form):
        assert run(1) == run(3)
