"""Probabilities and trees of random grammars against the oracles, in both storage forms."""

import math
from collections import Counter
from itertools import pairwise

import oracles
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx
from storage import FORMS, stored_as
from strategies import SENTENCES, SHORT, defined, grammars, model_of, plain

from lcparse.chart.corpus import Observed
from lcparse.formats.corpus import Sentence

RANKS = 12


def close(expected):
    return approx(expected, rel=1e-9, abs=0)


def probs(model, sentences):
    return [math.exp(log_prob) for log_prob in model.score(sentences).log_probs]


def some_parsed(data, oracle):
    parsed = [words for words, p in zip(SENTENCES, oracle.probs(SENTENCES), strict=True) if p]
    assume(parsed)
    return data.draw(st.sampled_from(parsed[::-1]))


@settings(max_examples=100)
@given(data=st.data())
def test_a_sentence_has_the_sum_of_its_derivations(kind, data):
    case = data.draw(defined(kind))
    expected = case.oracle(kind).probs(SENTENCES)
    for form in FORMS:
        with stored_as(form):
            model = case.model(kind)
            assert probs(model, SENTENCES) == close(expected)
            failed = [failure.observation.words for failure in model.score(SENTENCES).failures]
        assert failed == [words for words, p in zip(SENTENCES, expected, strict=True) if not p]


@settings(max_examples=40)
@given(data=st.data())
def test_the_oracles_equations_agree_with_their_trees(kind, data):
    oracle = data.draw(defined(kind)).oracle(kind)
    words = some_parsed(data, oracle)
    assume(words and oracle.shapes.count(words) <= oracles.MAX_TREES)
    listed = [oracle.tree_prob(tree) for tree in oracle.shapes.trees(words)]
    assert [sum(listed), max(listed)] == close(oracle.probs([words]) + oracle.best_probs([words]))


@settings(max_examples=60)
@given(data=st.data())
def test_dense_charts_need_no_rescue_for_short_sentences(kind, data):
    case = data.draw(defined(kind))
    model = case.model(kind).engine.chart_model
    observed = Observed(model.charts, [Sentence(words) for words in SENTENCES[1:]])
    assume(observed.observations)
    forest = model.charts.dense(observed.observations)
    forest.rescue = lambda _: None
    found = forest.log_probs(model.weights(forest.outcomes))
    expected = case.oracle(kind).probs(SENTENCES[1:])
    assert [math.exp(found[s]) if s >= 0 else 0 for s in observed.which] == close(expected)


@settings(max_examples=80)
@given(data=st.data())
def test_the_best_tree_is_a_tree_of_the_grammar_and_none_is_better(kind, data):
    case = data.draw(defined(kind))
    oracle = case.oracle(kind)
    expected = oracle.best_probs(SENTENCES)
    for form in FORMS:
        with stored_as(form):
            trees = case.model(kind).parse_all(SENTENCES)
        assert [0 if tree is None else tree.prob() for tree in trees] == close(expected)
        for words, tree in zip(SENTENCES, trees, strict=True):
            if tree is not None:
                assert (tree.label(), tuple(tree.leaves())) == ("S", words)
                assert set(map(oracles.rule_at, oracles.nodes(plain(tree)))) <= set(case.rules)
                assert oracle.tree_prob(plain(tree)) == close(tree.prob())


@settings(max_examples=50)
@given(data=st.data())
def test_a_parse_carries_its_sentences_probability(kind, data):
    case = data.draw(defined(kind))
    expected = case.oracle(kind).probs(SHORT)
    for form in FORMS:
        with stored_as(form):
            parses = list(
                case.model(kind).engine.decoder.best([Sentence(words) for words in SHORT])
            )
        assert [math.exp(p.sentence_log_prob) if p.tree else 0 for p in parses] == close(expected)


@settings(max_examples=50)
@given(case=grammars())
def test_parses_are_counted_whatever_their_probabilities(kind, case):
    model, oracle = case.model(kind), case.oracle("pcfg")
    assert [model.count(words) for words in SHORT] == [oracle.count(words) for words in SHORT]


@settings(max_examples=100)
@given(data=st.data())
def test_trees_come_best_first_and_none_is_missed(kind, data):
    case = data.draw(defined(kind))
    oracle = case.oracle(kind)
    words = some_parsed(data, oracle)
    listed = {tree: oracle.tree_prob(tree) for tree in oracle.shapes.trees(words)}
    shape = oracles.without_empty_nodes if kind == "plcg" else lambda tree: tree
    for form in FORMS:
        with stored_as(form):
            trees = list(case.model(kind).parses(words, RANKS))
        found = {shape(plain(tree)): tree.prob() for tree in trees}
        ranked = list(found.values())
        assert len(found) == len(trees)
        assert all(oracles.words_of(tree) == words for tree in found)
        assert ranked == close([oracle.tree_prob(tree) for tree in found])
        assert ranked[:1] == close(oracle.best_probs([words]))
        assert all(first >= second * (1 - 1e-9) > 0 for first, second in pairwise(ranked))
        least = ranked[-1] * (1 + 1e-9) if len(trees) == RANKS else 0
        assert {tree for tree, prob in listed.items() if prob > least} <= set(found)


@settings(max_examples=20)
@given(data=st.data())
def test_trees_are_sampled_as_often_as_they_are_probable(kind, data):
    case, draws = data.draw(defined(kind)), 400
    oracle = case.oracle(kind)
    words = some_parsed(data, oracle)
    assume(oracle.shapes.count(words) > 1)
    (total,) = oracle.probs([words])
    shape = oracles.without_empty_nodes if kind == "plcg" else lambda tree: tree
    with stored_as(data.draw(st.sampled_from(FORMS))):
        trees = case.model(kind).sample_parses(words, draws)
    seen = Counter(shape(plain(tree)) for tree in trees)
    assert seen.total() == draws
    assert all(map(oracle.tree_prob, seen))
    for tree in {*seen, *oracle.shapes.trees(words)}:
        share = oracle.tree_prob(tree) / total
        assert abs(seen[tree] - draws * share) < 3 + 4.5 * math.sqrt(draws * share)


def test_the_seed_decides_the_samples(kind):
    model = model_of("S -> S S | 'a'", kind)
    first, again, other = (model.sample_parses("a " * 8, 5, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def loses_no_mass_to_dead_ends(case):
    """A PLCG cannot lose probability to a symbol that derives no words, as a PCFG can."""
    likely = [rule for rule, prob in case.rules.items() if prob]
    wordy = {lhs for lhs, _ in oracles.without_empty_rules(likely)}
    others = {x for x in {"S", *oracles.below(likely, "S")} - wordy if not oracles.is_word(x)}
    oracle = case.oracle("pcfg")
    return oracle.values([(x, ()) for x in others], oracle.weight) == close([1] * len(others))


@settings(max_examples=150)
@given(grammars().filter(loses_no_mass_to_dead_ends), st.sampled_from(FORMS))
def test_a_pcfg_as_a_plcg_gives_sentences_their_probabilities(case, form):
    with stored_as(form):
        assert probs(case.model("plcg"), SENTENCES) == close(case.oracle("pcfg").probs(SENTENCES))


@settings(max_examples=50)
@given(grammars().filter(loses_no_mass_to_dead_ends), st.data())
def test_a_pcfg_as_a_plcg_gives_trees_their_probabilities(case, data):
    oracle = case.oracle("pcfg")
    words = some_parsed(data, oracle)
    assume(oracle.count(words) <= oracles.MAX_TREES)
    expected, found = Counter(), Counter()
    for tree in oracle.trees(words):
        expected[oracles.without_empty_nodes(tree)] += oracle.tree_prob(tree)
    for tree in case.model("plcg").parses(words):
        found[oracles.without_empty_nodes(plain(tree))] += tree.prob()
    assert dict(found) == close(dict(+expected))


@pytest.mark.parametrize("form", FORMS)
def test_a_critical_point_is_exact(kind, form):
    with stored_as(form):
        model = model_of("S -> A 'x' A [1]\nA -> A A [.5] | [.5]", kind)
        assert model.log_prob("x") == approx(0, abs=1e-12)


def test_forty_nullable_symbols_in_a_rule(kind):
    model = model_of(f"S -> {'A ' * 40} [1]\nA -> 'a' [.25] | [.75]", kind)
    assert model.count("a " * 5) == math.comb(40, 5)
    assert probs(model, ["a " * 5]) == close([math.comb(40, 5) * 0.25**5 * 0.75**35])
    assert len(model.parse("a " * 5)) == 40
