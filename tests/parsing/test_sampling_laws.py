"""Samples come as often as their probabilities say."""

import math
from collections import Counter

import numpy as np
import oracles
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from storage import FORMS, stored_as
from strategies import SENTENCES, defined, grammars, model_of, plain

import lcparse
from lcparse.chart.dense.precision import DOUBLES
from lcparse.chart.lattice import Observation
from lcparse.chart.prefix.prefix_inside import OpenEndedChart
from lcparse.grammar.partition import finite_mass
from lcparse.tree import leaves

N = 600
ANY_GRAMMAR = grammars() | grammars(weighted=False)


def assert_frequencies(samples, probs):
    """To five standard deviations, and a little more for rare events."""
    counts, n = Counter(samples), len(samples)
    for event, prob in probs.items():
        slack = 5 * math.sqrt(n * prob * abs(1 - prob)) + 2 * (prob > 0)
        assert abs(counts[event] - n * prob) <= slack, event


def sentences(model, n=N, **conditions):
    return [tuple(leaves(tree)) for tree in model.random_trees(n, **conditions)]


def sentence_probs(model):
    return dict(zip(SENTENCES, np.exp(model.score(SENTENCES).log_probs), strict=True))


@settings(max_examples=15)
@given(case=grammars(), prefix=st.sampled_from([(), (), *SENTENCES[1:7]]))
def test_sentences_with_any_prefix(kind, case, prefix):
    model = case.model(kind)
    probs, mass = (
        sentence_probs(model),
        finite_mass(case.model("pcfg").engine.chart_model.formalism.grammar),
    )
    probs = {words: prob * (words[: len(prefix)] == prefix) for words, prob in probs.items()}
    # A PLCG has no switch for the rules of useless symbols, whose mass a PCFG loses.
    assume(sum(probs.values()) > 0 and (mass == 1 or (kind == "pcfg" and not prefix)))
    total = math.exp(model.start(prefix).log_prob) if prefix else mass
    assume(sum(probs.values()) > 0.8 * total)
    samples = sentences(model, 300, prefix=prefix)
    assert {words[: len(prefix)] for words in samples} == {prefix}
    assert_frequencies(samples, {words: prob / total for words, prob in probs.items()})


@settings(max_examples=30)
@given(case=ANY_GRAMMAR, prefix=st.sampled_from(SENTENCES[1:15]))
def test_a_prefix_ends_there_or_goes_on(kind, case, prefix):
    """The mass that sampling divides by is exact, also where not all derivations end."""
    model = case.model(kind)
    chart_model = model.engine.chart_model
    known = chart_model.formalism.vocabulary.known
    assume(chart_model.formalism.core.rules and set(prefix) <= set(known))
    nonempty = chart_model.weights(np.array([1]))[0]

    def mass(words):
        spans = OpenEndedChart(
            chart_model, Observation(tuple(known[word] for word in words)), DOUBLES
        )
        return math.exp(spans.log_prob()) * nonempty

    longer = sum(mass((*prefix, word)) for word in known)
    assert mass(prefix) == pytest.approx(math.exp(model.log_prob(prefix)) + longer, 1e-5, 0)


@settings(max_examples=30)
@given(case=ANY_GRAMMAR, length=st.integers(0, 4), prefix=st.sampled_from(SENTENCES[:3]))
def test_sentences_of_a_length(kind, case, length, prefix):
    model = case.model(kind)
    probs = {
        words: prob
        for words, prob in sentence_probs(model).items()
        if len(words) == length and words[: len(prefix)] == prefix and prob
    }
    if not probs:
        with pytest.raises(lcparse.InputError, match=r"has no sentence|unknown word"):
            sentences(model, prefix=prefix, length=length)
        return
    samples, total = sentences(model, 300, prefix=prefix, length=length), sum(probs.values())
    assert set(samples) <= set(probs)
    assert_frequencies(samples, {words: prob / total for words, prob in probs.items()})


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=12)
@given(data=st.data())
def test_a_sentences_own_parses(kind, form, data):
    case = data.draw(defined(kind))
    model, oracle = case.model(kind), case.oracle(kind)
    possible = [words for words, prob in sentence_probs(model).items() if prob]
    assume(possible)
    words = data.draw(st.sampled_from(possible[::-1]))
    with stored_as(form):
        trees = list(map(plain, model.sample_parses(words, 300)))
    assert {oracles.words_of(tree) for tree in trees} == {words}
    trees = list(map(oracles.without_empty_nodes, trees)) if kind == "plcg" else trees
    (total,) = oracle.probs([words])
    listed = {*oracle.shapes.trees(words), *trees}
    assert_frequencies(trees, {tree: oracle.tree_prob(tree) / total for tree in listed})


@pytest.mark.parametrize("prefix", [(), ("a", "a")])
def test_a_leaky_grammar_gives_the_derivations_that_end(kind, prefix):
    samples = sentences(model_of("S -> S S [.9] | 'a' [.1]", kind), 3000, prefix=prefix)
    probs = {("a",) * 2: 0.081, ("a",) * 3: 0.01458} | ({} if prefix else {("a",): 0.9})
    assert_frequencies(samples, {w: p / (0.1 if prefix else 1) for w, p in probs.items()})


@pytest.mark.parametrize(
    ("grammar", "cause"),
    [
        ("S -> S 'a' [1] | 'a' [0]", "no sentence that ends"),
        ("S -> 'a' S [.999999999999] | 'a' [1e-12]", "pass the limit"),
        ("S -> A [.999999999999] | 'a' [1e-12]\nA -> S [1]", "pass the limit"),
    ],
)
def test_sampling_ends_where_derivations_do_not(grammar, cause, monkeypatch):
    monkeypatch.setattr("lcparse.chart.decode.sampling._BUDGET", 1)
    with pytest.raises(lcparse.InputError, match=cause):
        model_of(grammar).generate()


def test_long_samples(kind):
    model = model_of("S -> S S [.5] | 'a' [.5]", kind)
    assert sentences(model, 2, length=400) == [("a",) * 400] * 2
    assert all(len(words) >= 150 for words in sentences(model, 2, prefix=["a"] * 150))


def test_a_treebank_model_goes_on_as_it_predicts(kind, travel):
    model = lcparse.train_treebank(travel / "treebank" / "train.mrg", kind)
    prefix = ("show", "me", "the", "zeppelins")
    following = [(*words, "</s>")[4] for words in sentences(model, 2000, prefix=prefix)]
    assert_frequencies(following, model.start(prefix).next_words())


def test_the_seed_fixes_the_samples(travel):
    model = lcparse.load(travel / "grammar.cfg")
    assert model.generate(20, seed=1) == model.generate(30, seed=1)[:20] != model.generate(20)
