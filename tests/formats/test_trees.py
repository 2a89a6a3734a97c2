import math
from xml.etree import ElementTree

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcparse.errors import InputError
from lcparse.formats import pictures
from lcparse.formats.nltk_objects import tree_from_nltk, tree_to_nltk
from lcparse.formats.trees import MAX_DEPTH, format_tree, parse_trees, unescape
from lcparse.tree import Tree, depth, leaves, spans

ATOMS = st.text("a()\\/#", min_size=1, max_size=4) | st.sampled_from(["-LRB-", "f(x)", ":)", "犬"])
TREES = st.recursive(
    st.builds(Tree, ATOMS, st.lists(ATOMS, max_size=2)),
    lambda trees: st.builds(Tree, ATOMS, st.lists(trees | ATOMS, max_size=3)),
    max_leaves=8,
)


def one(text):
    [(_, tree)] = parse_trees(text)
    return tree


def chain(levels):
    return "(S a " * (levels - 1) + "(S a" + ")" * levels


@given(TREES)
def test_a_printed_tree_reads_back_here_and_in_nltk(tree):
    text = format_tree(tree)
    assert one(text) == tree
    theirs = nltk.Tree.fromstring(text, read_node=unescape, read_leaf=unescape)
    assert theirs == tree_to_nltk(tree)
    assert tree_from_nltk(theirs) == tree


@given(TREES)
def test_a_span_covers_the_leaves_of_its_node(tree):
    assert leaves(tree) == tree_to_nltk(tree).leaves()
    assert spans(tree)[-1].node is tree
    assert all(leaves(tree)[start:end] == leaves(node) for node, start, end in spans(tree))


@pytest.mark.parametrize("text", ["(S (A ) x (A ))", r"( (S 1\/2 -LRB-))", r"(S f\(x\) a\ )"])
def test_printing_is_the_inverse_of_reading(text):
    assert format_tree(one(text)) == text


def test_trees_carry_their_first_line():
    found = parse_trees("# two\n(S (NP Ann Lee)) (S Bo)\n\n(\n S\n # c)")
    assert [(line, leaves(tree)) for line, tree in found] == [
        (2, ["Ann", "Lee"]),
        (2, ["Bo"]),
        (4, ["#", "c"]),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S a)\n(S (A b)\n(S c)", "line 2: .*never closes"),
        ("(S a)\n(S\n b))", "line 3: .*opens at line 2"),
        (r"(SYM \)", "ends in a backslash"),
        ("S -> NP VP", "line 1: .*expected trees"),
        pytest.param(chain(MAX_DEPTH + 1), "nests over", id="deep"),
    ],
)
def test_broken_trees_name_their_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_trees(text, "t.mrg")


def test_nothing_recurses():
    tree = one(chain(MAX_DEPTH))
    assert depth(tree) == len(leaves(tree)) == len(spans(tree)) == MAX_DEPTH
    assert format_tree(tree_from_nltk(tree_to_nltk(tree, -1.0))) == chain(MAX_DEPTH)


def test_nltk_log_probabilities_are_in_bits_and_do_not_underflow():
    assert tree_to_nltk(one("(S a)"), 5000 * math.log(0.5)).logprob() == pytest.approx(-5000)


def test_tagged_leaves_of_nltk_become_nodes():
    assert tree_from_nltk(nltk.Tree("NP", [("dog", "NN")])) == one("(NP (NN dog))")
    with pytest.raises(InputError, match="strings"):
        tree_from_nltk(nltk.Tree("NP", [1]))


def test_text_pictures_keep_words_in_order():
    assert pictures.draw_text(one("(S (NP (N 犬 [b]) (A )) :cat: (V ran))")).splitlines() == [
        "S",
        "├── NP",
        "│   ├── N ─ 犬 [b]",
        "│   └── A ─ ε",
        "├── :cat:",
        "└── V ─ ran",
    ]


def test_svg_keeps_text_as_text():
    svg = ElementTree.fromstring(pictures.draw_svg(one("(S (A ) <b> (N & 犬 \x01))")))
    assert "".join(svg.itertext()).replace(" ", "") == "SAε<b>N&犬\ufffd"


@pytest.mark.parametrize("draw", [pictures.draw_text, pictures.draw_svg])
def test_pictures_have_a_depth_limit(draw):
    assert draw(one(chain(pictures.MAX_DEPTH)))
    with pytest.raises(InputError, match="levels deep"):
        draw(one(chain(pictures.MAX_DEPTH + 1)))
