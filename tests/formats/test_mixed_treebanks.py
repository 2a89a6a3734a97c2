"""Trees that differ from the rest of their file, and TIGER's tag with a parenthesis in it."""

import pytest

from lcparse import InputError
from lcparse.formats.treebanks.reading import read_treebank, sentence_of

PLAIN = "(S (NP (N Owls)) (VP (V hunt)))\n" * 20


def tagged_words(tmp_path, text, **options):
    (path := tmp_path / "trees.mrg").write_text(text, "utf-8")
    sentences = (sentence_of(tree, tagged=True) for tree in read_treebank(path, **options))
    return [list(zip(one.words, one.tags, strict=True)) for one in sentences]


@pytest.mark.parametrize(
    ("leaves", "tree"),
    [
        ("tagged", "(S (NP mice/N) (VP run/V))"),
        ("tagged", "(S (NP mice/N+run/V))"),
        ("tagged", "(S (NP mice/N + run/V))"),
        ("indexed", "(S (VP (V 1=run)) (NP (N 0=mice)))"),
    ],
)
def test_one_tree_in_another_layout(tmp_path, leaves, tree):
    text = f"{PLAIN}{tree}\n{PLAIN}"
    with pytest.raises(InputError, match=f"line 21: .* --leaves {leaves}"):
        tagged_words(tmp_path, text)
    owls, mice = [("Owls", "N"), ("hunt", "V")], [("mice", "N"), ("run", "V")]
    assert tagged_words(tmp_path, text, leaves=leaves) == [owls] * 20 + [mice] + [owls] * 20


@pytest.mark.parametrize("words", [["TCP/IP"], ["1=1"], ["and/or", "he/she"], ["A/B", "tests"]])
def test_words_with_slashes_are_still_words(tmp_path, words):
    tree = f"(NP {' '.join(f'(N {word})' for word in words)})\n"
    assert tagged_words(tmp_path, PLAIN + tree + PLAIN)[20] == [(word, "N") for word in words]


@pytest.mark.parametrize("tag", ["$(", r"$\(", "$["])
@pytest.mark.parametrize("leaves", ["word", "indexed"])
def test_tigers_punctuation(tmp_path, tag, leaves):
    words = ['"', "Kaffee", "(", "-", ")", "."]
    tags = [tag, "NN", tag, tag, tag, "$."]
    written = [f"{i}={word}" if leaves == "indexed" else word for i, word in enumerate(words)]
    tree = f"(VROOT {' '.join(map('({} {})'.format, tags, written))})\n"
    expected = [(word, own.replace("\\", "")) for word, own in zip(words, tags, strict=True)]
    assert tagged_words(tmp_path, tree * 2, leaves=leaves) == [expected] * 2


def test_parentheses_as_morphemes(tmp_path):
    text = "(S (L (/SS) (VP 오/VV+(/SS + 다/EF) (R )/SS))"
    [tagged] = tagged_words(tmp_path, text, leaves="tagged")
    assert tagged == [("(", "SS"), ("오", "VV"), ("(", "SS"), ("다", "EF"), (")", "SS")]


def test_lemmas_on_punctuation_alone(tmp_path, caplog):
    text = "(S (N Owls) (V hunt) (ADV so-so) (ADV here) (ADV now) (. .-.))"
    [tagged] = tagged_words(tmp_path, text, leaves="hyphen-lemma")
    assert [word for word, _ in tagged] == ["Owls", "hunt", "so-so", "here", "now", "."]
    assert "in 1 file most leaves are plain, and --leaves hyphen-lemma left those" in caplog.text


def test_a_root_with_an_edge_label_is_no_constituent(tmp_path):
    (path := tmp_path / "trees.mrg").write_text("(VROOT:-- (NX:ON (N:HD Er))) (: ;)")
    assert [tree.children[0].label for tree in read_treebank(path)] == ["NX:ON", ":"]
