import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcparse.errors import InputError
from lcparse.evaluate.brackets import Matches, score_brackets
from lcparse.formats.trees import parse_trees
from lcparse.tree import Tree

GOLD = "( (S (NP-SBJ (D a) (N b)) (VP (V c) (PRT (R d))) (. .)))"


def trees(*texts):
    return [text and parse_trees(text)[0][1] for text in texts]


def counts(scores):
    return scores.matched, scores.gold, scores.proposed


@st.composite
def bracketings(draw):
    nodes = [Tree(tag, ["w"]) for tag in "NV,NV."]
    for _ in range(draw(st.integers(0, 5))):
        start = draw(st.integers(0, len(nodes) - 1))
        end = draw(st.integers(start + 1, len(nodes)))
        nodes[start:end] = [Tree(draw(st.sampled_from("AB")), nodes[start:end])]
    return Tree("S", nodes)


@given(bracketings(), bracketings())
def test_laws(a, b):
    same, forth, back = (score_brackets([x], [y]) for x, y in [(a, a), (a, b), (b, a)])
    assert (same.f1, same.exact_match, same.crossing) == (100, 100, 0)
    assert (forth.precision, forth.f1, forth.no_crossing) == (
        back.recall,
        back.f1,
        back.no_crossing,
    )
    assert tuple(map(sum, zip(*map(counts, forth.by_label.values()), strict=True))) == counts(forth)


def test_a_worked_example():
    parse = "(S (D a) (VP (NP (N b) (N c)) (ADVP (R d))) (. .))"
    scores = score_brackets(trees(GOLD), trees(parse))
    assert counts(scores) == (2, 4, 4)
    assert (scores.f1, scores.crossing, scores.tagging_accuracy) == (50, 2, 75)
    assert scores.by_label["ADVP"] == Matches(1, 1, 1)


@pytest.mark.parametrize("root", ["", "TOP", "ROOT"])
def test_the_root_is_no_free_match(root):
    gold, parse = trees(f"({root} (A (N a) (N b)))", f"({root} (B (N a) (N b)))")
    assert counts(score_brackets([gold], [parse])) == (0, 1, 1)


def test_punctuation_goes_by_the_gold_tags():
    parse = "(S (NP (, a) (N b)) (VP (V c) (PRT (R d)) (X (N .))))"
    assert score_brackets(trees(GOLD), trees(parse)).f1 == 100


def test_other_treebanks_name_their_punctuation():
    gold, parse = trees("(S (A (N a)) (Z 。))"), trees("(S (A (N a) (Z 。)))")
    assert (score_brackets(gold, parse).f1, score_brackets(gold, parse, {"Z"}).f1) == (50, 100)


def test_a_failure_counts_against_recall():
    scores = score_brackets(trees(GOLD, GOLD), trees(GOLD, None))
    assert (scores.precision, scores.recall, scores.exact_match, scores.failed) == (100, 50, 50, 1)
    assert score_brackets(trees(GOLD), [None]).f1 == 0


def test_length_includes_punctuation():
    gold = trees(*(f"(S {'(N a) ' * n} (. .))" for n in (39, 40)))
    sizes = {name: row.sentences for name, row in score_brackets(gold, gold).by_length.items()}
    assert sizes == {"1-10": 0, "11-20": 0, "21-30": 0, "31-40": 1, "<=40": 1, ">40": 1}


@pytest.mark.parametrize(
    ("parses", "message"),
    [([], "0 parses for 1"), (["(S a x)"], "word 2 of parse 1 is 'x'"), (["(S a)"], "missing")],
)
def test_mismatches_are_refused(parses, message):
    with pytest.raises(InputError, match=message):
        score_brackets(trees(GOLD), trees(*parses))
