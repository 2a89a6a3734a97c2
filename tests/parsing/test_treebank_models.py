"""Models counted on treebanks, and the posteriors of constituents."""

import math
from collections import Counter

import nltk
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lcparse
from lcparse.formats.grammars.notation import format_grammar, parse_grammar
from lcparse.formats.nltk_objects import tree_from_nltk
from lcparse.formats.treebanks.reading import read_treebank, sentence_of
from lcparse.grammar.extraction import read_off
from lcparse.grammar.transforms import Transform
from lcparse.models.sentences import as_sentence
from lcparse.tree import spans

SENTENCE = "book a flight to kyoto on friday"
ODD = r"(S (NP^S (PRP$ My) (NN f-LRB-) Lee) (, ,) (V<N> (V<N> (ADVP|PRT (RB 1\/2))) ('' '')))"
transforms = st.fixed_dictionaries(
    {
        "parents": st.sampled_from(["none", "goals", "all"]),
        "tag_parents": st.booleans(),
        "markov": st.sampled_from([None, 0, 1, 2]),
        "unary": st.booleans(),
        "words": st.sampled_from([0, 3]),
    }
)


@pytest.fixture(scope="module")
def trees(travel):
    return read_treebank(travel / "treebank/train.mrg")


@pytest.fixture(scope="module")
def model(trees, kind):
    return lcparse.train_treebank(trees, kind)


@settings(max_examples=15)
@given(transforms)
def test_transforms_are_undone(kind, changes):
    (tree,) = read_treebank([nltk.Tree.fromstring(ODD)])
    model = lcparse.train_treebank([tree] * 30, kind, **changes)
    parses = model.engine.ranked(sentence_of(tree, tagged=True), 20)
    assert tree in [parse.tree for parse in parses]


@settings(max_examples=8)
@given(transforms)
def test_the_next_word_has_a_distribution_under_any_transform(trees, kind, changes):
    state = lcparse.train_treebank(trees, kind, **changes).start("book a zeppelin")
    assert sum(state.next_words().values()) == pytest.approx(1)


def test_each_tag_has_a_distribution_over_words_and_classes(model):
    formalism = model.engine.chart_model.formalism
    assert np.bincount(formalism.emitter, model.engine.chart_model.emissions[:-1]) == pytest.approx(
        1
    )


def test_unknown_words_are_tagged_by_their_spelling():
    verbs = [f"(S (X (V {stem}ing)))" for stem in ("go", "runn", "eat", "see", "sitt")]
    names = [f"(S (X (N {name})))" for name in ("Ann", "Bo", "Cy", "Di", "Ed")]
    numbers = [f"(S (X (C {number})))" for number in (12, 34, 56, 78, 90)]
    model = lcparse.train_treebank(list(map(nltk.Tree.fromstring, verbs + names + numbers)))
    tags = [model.parse([word]).pos()[0][1] for word in ("flying", "Zoë", "2027")]
    assert tags == ["V", "N", "C"]


def test_given_tags_are_kept(model):
    tagged = [("book", "V"), ("a", "DET"), ("want", "N")]
    assert model.parse(tagged).pos() == tagged


def test_every_sentence_gets_a_tree_and_a_fallback_says_so(model):
    (parse,) = model.engine.decode([as_sentence([("to", "P"), ("to", "P")])])
    assert parse.fallback
    assert parse.log_prob is None
    assert [child.label for child in parse.tree.children] == ["P", "P"]


def test_em_goes_on_from_the_treebank_without_forgetting_it(model, travel):
    more = lcparse.train(model, travel / "train.txt", iterations=3)
    assert more.kind == model.kind
    assert more.training.log_likelihood[-1] > more.training.log_likelihood[0]
    assert more.perplexity(travel / "test.txt") < model.perplexity(travel / "test.txt")
    assert more.evaluate(travel / "treebank/test.mrg").f1 > 90


@settings(max_examples=10)
@given(transforms)
def test_a_grammar_read_off_trees_reads_back_and_derives_them(changes):
    (tree,) = read_treebank([nltk.Tree.fromstring(ODD)])
    grammar = read_off([tree], Transform(**changes))
    again = parse_grammar(format_grammar(grammar))
    assert again.productions() == grammar.productions()
    assert lcparse.load(again).log_prob(sentence_of(tree)) > -math.inf


def test_posteriors_and_their_best_tree_equal_enumeration(kind, travel):
    model = lcparse.train(travel / "grammar.cfg", travel / "train.txt", kind, iterations=1)
    parses, total, expected = list(model.parses(SENTENCE)), model.log_prob(SENTENCE), Counter()

    def constituents(tree):
        return [(node.label, i, j) for node, i, j in spans(tree_from_nltk(tree))]

    for tree in parses:
        for span in constituents(tree):
            expected[span] += math.exp(tree.logprob() * math.log(2) - total)
    assert model.spans(SENTENCE) == pytest.approx(dict(expected))

    def worth(tree):
        return sum(expected[span] - 0.35 for span in constituents(tree))

    chosen = model.parse(SENTENCE, decode="constituents")
    assert chosen.leaves() == SENTENCE.split()
    assert worth(chosen) >= max(map(worth, parses)) - 1e-9


@pytest.mark.parametrize(("kind", "least"), [("pcfg", 74), ("plcg", 76)])
def test_defaults_on_the_penn_sample(shared, kind, least):
    model = lcparse.train_treebank(shared / "data/ptb-sample/train", kind)
    assert model.evaluate(shared / "data/ptb-sample/test").f1 >= least


def test_lists_hold_each_tree_once(travel, kind):
    model = lcparse.train_treebank(travel / "treebank/train.mrg", kind)
    trees = [str(nltk.Tree.convert(tree)) for tree in model.parses("book a flight to kyoto", 8)]
    assert len(set(trees)) == len(trees) > 1


def test_an_exported_pcfg_has_the_words(travel):
    model = lcparse.train_treebank(travel / "treebank/train.mrg", "pcfg")
    sentence = "book a flight to kyoto"
    exported = lcparse.load(model.grammar())
    assert exported.log_prob(sentence) == pytest.approx(model.log_prob(sentence))
