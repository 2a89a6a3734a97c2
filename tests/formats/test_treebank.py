import nltk
import pytest
from nltk.corpus.reader import BracketParseCorpusReader

from lcparse.errors import InputError
from lcparse.formats.treebanks.reading import read_parses, read_treebank
from lcparse.formats.trees import format_tree, parse_trees
from lcparse.tree import leaves


def cleaned(text, **options):
    return [format_tree(t) for t in read_treebank([t for _, t in parse_trees(text)], **options)]


def words(trees):
    return [tree and " ".join(leaves(tree)) for tree in trees]


@pytest.mark.parametrize("text", ["(S a b)", "((S a b))", "(ROOT (S a b))", "( (TOP (S a b)))"])
def test_every_root_is_top(text):
    assert cleaned(text) == ["(TOP (S a b))"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(S (NP-SBJ-1 (NP (-NONE- *-2))) (NP=2 (NN-TL a)) (-NONE- 0))", "(S (NP (NN-TL a)))"),
        (r"(ADVP|PRT (PRP$ a) (-LRB- -LRB-) (SYM *) (SYM \*) (ID b) (; ;))", None),
        ("( (IP-MAT (NP-SBJ *) (CODE x) (NP;*SBJ* (Q-1 犬))) (ID 1;JP))", "(IP (NP (Q 犬)))"),
        ("(IP (NP-SBJ *pro*) (NP *T*-1) (V a))", "(IP (V a))"),
        ("(S (NP-SBJ Ann Lee) (A ) ran)", "(S (NP Ann Lee) ran)"),
    ],
)
def test_cleaning_gives_a_fixed_point(text, expected):
    top = f"(TOP {expected or text})"
    assert cleaned(text) == cleaned(top) == [top]


def test_function_tags_can_stay():
    tree = "(NP-SBJ=1-2 (NP-OB1;{X} (N a)))"
    assert cleaned(tree, function_tags=True) == ["(TOP (NP-SBJ (NP-OB1 (N a))))"]


def test_folders_and_globs_are_read_in_order(tmp_path):
    folder = tmp_path / "bank[1]"
    files = {"b.mrg": "(S b) (())", "a/z.mrg": "(S a)", "README.md": "?", ".git/x": "?", ".x": "?"}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    assert words(read_treebank(folder)) == words(read_treebank(tmp_path / "b*")) == ["a", "b"]
    assert words(read_treebank([tmp_path / "*/*.mrg", str(folder / "a")])) == ["b", "a"]


def test_nltk_sources_equal_the_file(tmp_path, monkeypatch):
    text = "( (S (NP-SBJ (N a)) (V b)))"
    (tmp_path / "t.mrg").write_text(text)
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    tree = nltk.Tree.fromstring(text)
    for source in (tree, [tree], BracketParseCorpusReader(str(tmp_path), ["t.mrg"])):
        assert read_treebank(source) == read_treebank(tmp_path / "t.mrg")


def test_bad_sources_are_explained(tmp_path):
    (tmp_path / "empty").write_text("")
    (tmp_path / "merged").write_text("(S a)\n( (S b)\n( (S c)))")
    for source, message in [
        (tmp_path / "empty", "no trees"),
        (tmp_path / "merged", "line 2: .*no label"),
        (tmp_path / "*.mrg", "check the path"),
        (tmp_path / ("long" * 100), "check the path"),
        ([None], "not NoneType"),
    ]:
        with pytest.raises(InputError, match=message):
            read_treebank(source)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(S a)\n(())\n()\n(S b)", ["a", None, None, "b"]),
        ("\n(S a)\n\n(())\n(S b)\n\n", [None, "a", None, None, "b", None]),
        ("(S a)\n\n(S\n b)\n\n", ["a", "b"]),
    ],
)
def test_a_failed_parse_keeps_its_place(tmp_path, text, expected):
    (tmp_path / "p").write_text(text)
    assert words(read_parses(tmp_path / "p", len(expected))) == expected
    with pytest.raises(InputError, match="trees for 7 sentences"):
        read_parses(tmp_path / "p", 7)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("data/keyaki/test.psd", (1000, 10814)),
        ("data/ptb-sample/test", (245, 5964)),
        ("inputs/two-on-a-line.mrg", (2, 5)),
    ],
)
def test_real_treebanks(shared, name, size):
    trees = read_treebank(shared / name)
    assert (len(trees), sum(len(leaves(tree)) for tree in trees)) == size
