import pickle

import nltk
import pytest
from pytest import approx
from strategies import plain

import lcparse

GRAMMAR = nltk.PCFG.fromstring("""
    S -> NP VP [0.9] | S 'and' S [0.1]
    VP -> 'watch' NP [0.55] | VP PP [0.3] | 'wait' [0.15]
    NP -> NP PP [0.2] | NP 'and' NP [0.07] | N [0.73]
    PP -> 'near' NP [1.0]
    N -> 'owls' [0.5] | 'mice' [0.3] | 'barns' [0.2]
""")
SENTENCES = [
    "owls wait",
    "owls watch mice near barns",
    "owls and mice watch mice and owls near barns and mice wait near barns",
    "wait owls",
]


@pytest.mark.parametrize("words", [line.split() for line in SENTENCES])
def test_it_yields_what_the_inside_chart_parser_does(words):
    ours = list(lcparse.LeftCornerParser(GRAMMAR).parse(words))
    theirs = list(nltk.InsideChartParser(GRAMMAR).parse(words))
    assert all(isinstance(tree, nltk.ProbabilisticTree) for tree in ours)
    assert [tree.logprob() for tree in ours] == approx([tree.logprob() for tree in theirs])
    expected = {plain(tree): tree.logprob() for tree in theirs}
    assert {plain(tree): tree.logprob() for tree in ours} == approx(expected)


@pytest.mark.parametrize("words", [line.split() for line in SENTENCES])
def test_its_one_best_is_the_viterbi_parsers(words):
    ours = list(lcparse.LeftCornerParser(GRAMMAR, n_best=1).parse(words))
    theirs = list(nltk.ViterbiParser(GRAMMAR).parse(words))
    assert [tree.logprob() for tree in ours] == approx([tree.logprob() for tree in theirs])


def test_it_has_nltks_interface():
    parser, words = lcparse.LeftCornerParser(GRAMMAR, trace=0), SENTENCES[1].split()
    assert isinstance(parser, nltk.parse.ParserI)
    assert parser.grammar() is GRAMMAR
    assert plain(parser.parse_one(words)) == plain(nltk.ViterbiParser(GRAMMAR).parse_one(words))
    assert parser.parse_one(["wait"]) is None
    assert [len(list(trees)) for trees in parser.parse_sents([words, ["wait"]])] == [2, 0]
    with pytest.raises(ValueError, match="cats"):
        parser.parse(["cats", "wait"])


def test_a_learned_pcfg_goes_back_to_nltk():
    model = lcparse.train(GRAMMAR, SENTENCES[:3], "pcfg", method="em", iterations=2)
    theirs = nltk.InsideChartParser(model.grammar()).parse(SENTENCES[1].split())
    ours = model.parses(SENTENCES[1])
    assert [tree.logprob() for tree in ours] == approx([tree.logprob() for tree in theirs])


def test_a_used_parser_can_go_to_another_process(travel):
    parser, words = lcparse.LeftCornerParser(travel / "grammar.cfg"), ["book", "a", "flight"]
    trees = list(parser.parse(words))
    copy = pickle.loads(pickle.dumps(parser))
    assert list(copy.parse(words)) == trees
    assert copy.model.is_grammar


def test_subtrees_have_nltks_probabilities():
    grammar = nltk.PCFG.fromstring("S -> A A [0.7] | 'x' [0.3]\nA -> 'a' [0.4] | 'b' S [0.6]")
    parsers = lcparse.LeftCornerParser(grammar), nltk.ViterbiParser(grammar)
    ours, theirs = ([t.prob() for t in p.parse_one(list("abx")).subtrees()] for p in parsers)
    assert ours == approx(theirs)
