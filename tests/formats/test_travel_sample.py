from pathlib import Path

import nltk
import pytest

from lcparse.formats.corpus import read_corpus
from lcparse.formats.grammars.notation import read_grammar
from lcparse.formats.nltk_objects import grammar_to_nltk, tree_to_nltk
from lcparse.formats.treebanks.reading import read_treebank

TRAVEL = Path(__file__).parents[2] / "corpora/travel"


@pytest.mark.parametrize("part", ["train", "test"])
def test_sentences_parse_and_trees_are_their_parses(part):
    grammar = grammar_to_nltk(read_grammar(TRAVEL / "grammar.cfg"))
    sentences = [list(s.words) for s in read_corpus(TRAVEL / f"{part}.txt").sentences]
    parser = nltk.LeftCornerChartParser(grammar)
    assert all(parser.parse_one(words) for words in sentences)
    trees = [tree_to_nltk(tree) for tree in read_treebank(TRAVEL / f"treebank/{part}.mrg")]
    assert [tree.leaves() for tree in trees] == sentences[: len(trees)]
    assert {rule for tree in trees for rule in tree.productions()} <= set(grammar.productions())
