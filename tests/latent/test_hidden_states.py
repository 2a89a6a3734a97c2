"""Hidden states: vector forests against scalar ones, and the models that they train."""

import math
from functools import partial

import nltk
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lcparse
from lcparse.forest.vectors import VectorForest
from lcparse.formats.grammars.notation import parse_grammar
from lcparse.formats.treebanks.reading import read_treebank, sentence_of
from lcparse.models.engine import Engine
from lcparse.models.formalisms import chart_model_of
from lcparse.models.latent import decoding, expansion
from lcparse.models.latent import model as api
from lcparse.models.latent.binarising import binarised
from lcparse.models.latent.model import LatentEngine, LatentModel
from lcparse.models.latent.refinement import Refinement, Unsplit
from lcparse.models.latent.tensors import Tensors, has_states
from lcparse.models.sentences import as_sentence

# Left recursion, a unary cycle, a loop, and long rules that mix words and symbols.
GRAMMAR = """
S -> S A | A | 'a' | A 'b' B S | B A A 'a' S
A -> S | 'b' | A | 'a' B
B -> 'b' | A B
"""
SENTENCE = "book a flight to kyoto on friday"
sentences = st.lists(st.sampled_from("ab"), min_size=1, max_size=6)


def latent_model(unsplit, refinements):
    return LatentModel(LatentEngine(unsplit, refinements))


def random_model(kind, seed):
    """Any number of states for each symbol, so that vectors end inside and between blocks."""
    random = np.random.default_rng(seed)
    unsplit = Unsplit(chart_model_of(kind, binarised(parse_grammar(GRAMMAR), kind == "plcg")))
    splits = has_states(unsplit.model.formalism)
    states = np.where(splits, random.choice([1, 2, 3, 9], len(splits)), 1)
    tensors = Tensors(unsplit.axes, states)
    counts = random.uniform(0.1, 1, tensors.size)
    return latent_model(unsplit, [Refinement(states, tensors.local_states // 2, counts)])


def vector_forest(model, words):
    charts = model.engine.chart_model.charts
    forest = charts.packed([charts.formalism.vocabulary.observe(as_sentence(words))])
    weights, values = model.engine.max_rule.fine[0]
    return VectorForest([weights.shapes.nodes(forest).shaped], len(values)), values


@pytest.fixture(scope="module")
def trained(kind, travel):
    return lcparse.train_treebank(travel / "treebank/train.mrg", kind, latent=2, product=2)


@settings(max_examples=20)
@given(sentences)
def test_readying_a_grammar_keeps_its_probabilities_and_trees(kind, words):
    grammar = parse_grammar(GRAMMAR)
    plain, readied = lcparse.load(grammar), lcparse.load(binarised(grammar, kind == "plcg"))
    assert readied.log_prob(words) == pytest.approx(plain.log_prob(words))
    assert readied.spans(words) == pytest.approx(plain.spans(words))


@settings(max_examples=10)
@given(st.integers(0, 100), sentences, sentences)
def test_vectors_equal_the_grammar_with_a_symbol_for_each_state(kind, seed, first, second):
    """The expanded grammar is conditioned on ending, which scales all sentences alike."""
    model = random_model(kind, seed)
    vectors = model.score([first, second, ["a"]]).log_probs
    scalars = (
        lcparse.GrammarModel(Engine(model.engine.summed_model))
        .score([first, second, ["a"]])
        .log_probs
    )
    assert vectors - vectors[-1] == pytest.approx(scalars - scalars[-1])
    assert vectors[-1] <= scalars[-1] + 1e-9


@settings(max_examples=10)
@given(st.integers(0, 100), sentences)
def test_counts_are_the_gradient(kind, seed, words):
    forest, values = vector_forest(random_model(kind, seed), ["a", *words])
    counts = forest.expect(values, np.array([2.0])).counts
    way = np.random.default_rng(seed).normal(size=len(values))
    ahead, behind = (forest.log_probs(values * np.exp(step * way))[0] for step in (1e-6, -1e-6))
    assert counts @ way == pytest.approx((ahead - behind) / 1e-6, rel=1e-5, abs=1e-7)


def test_vectors_do_not_underflow():
    grammar = nltk.PCFG.fromstring("S -> S 'a' [0.001] | 'a' [0.999]")
    unsplit = Unsplit(
        chart_model_of("pcfg", binarised(lcparse.load(grammar).engine.chart_model.grammar(), False))
    )
    tensors = Tensors(unsplit.axes, np.array([3, 1]))
    alike = np.array([1, 0.001 / 3, 0.999]).repeat(tensors.sizes)
    model = latent_model(unsplit, [Refinement(tensors.states, tensors.local_states, alike)])
    forest, values = vector_forest(model, ["a"] * 2000)
    log_probs, counts = forest.expect(values, np.ones(1))
    assert log_probs[0] == pytest.approx(1999 * math.log(0.001) + math.log(0.999))
    assert counts.sum() == pytest.approx(2001)


def test_states_fit_sentences_better(kind, travel):
    files = travel / "grammar.cfg", travel / "train.txt"
    plain, latent = (lcparse.train(*files, kind, latent=rounds) for rounds in (0, 2))
    assert latent.perplexity(travel / "test.txt") < 0.8 * plain.perplexity(travel / "test.txt")
    assert latent.count(SENTENCE) == plain.count(SENTENCE)


def test_a_product_from_sentences_scores_as_the_mean_of_its_grammars(kind, travel):
    model = lcparse.train(travel / "grammar.cfg", travel / "train.txt", kind, latent=1, product=2)
    each = [
        latent_model(model.engine.unsplit, [one]).log_prob(SENTENCE)
        for one in model.engine.refinements
    ]
    total = math.log(np.exp(each).mean())
    assert each[0] != pytest.approx(each[1])
    assert model.log_prob(SENTENCE) == pytest.approx(total)
    assert sum(model.surprisal(SENTENCE)) * math.log(2) == pytest.approx(-total)


def test_a_treebank_model_does_every_job(trained, travel):
    assert trained.evaluate(travel / "treebank/test.mrg").f1 > 90
    (parse,) = trained.engine.decode([as_sentence(SENTENCE)], summed=True)
    total = trained.log_prob(SENTENCE)
    assert parse.approximate
    assert parse.log_prob <= parse.sentence_log_prob == pytest.approx(total, abs=0.05)
    assert sum(trained.surprisal(SENTENCE)) * math.log(2) == pytest.approx(-total)
    assert sum(trained.start("book a").next_words().values()) == pytest.approx(1)
    trees = list(lcparse.LeftCornerParser(trained, n_best=3).parse(SENTENCE.split()))
    assert trees[0] == trained.parse(SENTENCE)
    assert len(set(map(str, trees))) == len(trees) > 1
    gold = nltk.Tree.fromstring("(X " + (travel / "treebank/train.mrg").read_text() + ")")
    labels = {node.label() for node in gold.subtrees()} | {"TOP"}
    for tree in trees + trained.generate(5):
        assert {node.label() for node in tree.subtrees()} <= labels
    assert all("flight" in shown.record["outcomes"] for shown in trained.show(None, ["N"]))


def test_pruning_costs_no_sentence_its_parse(trained, travel, monkeypatch):
    monkeypatch.setattr(decoding, "SPAN_THRESHOLD", 1e7)
    sentences = [sentence_of(tree) for tree in read_treebank(travel / "treebank/test.mrg")]
    assert not any(parse.fallback or parse.reason for parse in trained.engine.decode(sentences))


def test_leaving_rare_rules_out_is_said_and_keeps_a_distribution(trained, monkeypatch):
    for module in (api, expansion):
        monkeypatch.setattr(module, "MAX_RULES", 50)
    model = latent_model(trained.engine.unsplit, trained.engine.refinements)
    assert model.approximate
    assert model.log_prob(SENTENCE) > -math.inf
    assert sum(model.start("book").next_words().values()) == pytest.approx(1)


def test_seeds_and_not_threads_decide_the_model(kind, travel):
    def counts(**options):
        model = lcparse.train_treebank(travel / "treebank/train.mrg", kind, latent=1, **options)
        return model.engine.refinements[0].counts.tolist()

    assert counts(threads=1) == counts(threads=3) != counts(seed=1)


def test_a_saved_model_is_the_same(trained, tmp_path):
    trained.save(tmp_path / "m.model")
    loaded = lcparse.load(tmp_path / "m.model")
    assert repr(loaded) == repr(trained)
    sentence = [as_sentence(SENTENCE)]
    assert list(loaded.engine.decode(sentence)) == list(trained.engine.decode(sentence))
    for train in (loaded.fit, partial(lcparse.train, loaded)):
        with pytest.raises(lcparse.InputError, match="cannot be trained further"):
            train([SENTENCE])


def test_rounds_are_chosen_on_held_out_trees(travel, caplog):
    model = lcparse.train_treebank(travel / "treebank/train.mrg", "pcfg", latent="auto")
    scores = [record.args[1] for record in caplog.records if "held-out" in record.msg]
    assert len(scores) > 1
    assert model.engine.refinements[0].states.max() <= 2 ** (np.argmax(scores) + 1)


def test_empty_rules_are_refused():
    with pytest.raises(lcparse.InputError, match="no empty rules"):
        lcparse.train(nltk.CFG.fromstring("S -> 'a' S |"), ["a"], latent=1)
