"""Treebanks as people have them: each is read rightly, or refused with the option that reads it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcparse.errors import InputError
from lcparse.formats.treebanks.reading import read_parses, read_treebank
from lcparse.formats.trees import format_tree
from lcparse.tree import Tree, leaves, walk

PLAIN = "(S (NP (N owls)) (VP (V hunt)))"


@pytest.fixture
def read(tmp_path):
    def trees_of(text, **options):
        (tmp_path / "t.mrg").write_text(text, "utf-8")
        trees = read_treebank(tmp_path / "t.mrg", **options)
        return [format_tree(tree).removeprefix("(TOP ")[:-1] for tree in trees]

    return trees_of


@pytest.mark.parametrize(
    "text",
    [
        *(f"({root} {PLAIN})" for root in ("", "ROOT", "VROOT", "S1", "top")),
        f"/*\na (query\n*/\n/~*\nowls hunt\n*~/\n( {PLAIN} (ID a,1))",
        f"( (CODE <P_1>))\n( {PLAIN} (ID a,1))",
        f"<DOC>\n<DATE>1998</DATE>\n<S ID=1>\n( {PLAIN} )\n</S>\n</DOC>",
        f"<S ID=1>{PLAIN}</S>",
        f"; owls hunt (\n{PLAIN} # checked (",
        f"15a\t{PLAIN}",
        PLAIN.replace(" ", "\xa0"),
        f"# joined\n\ufeff{PLAIN}",
        "( (S (NP (N owls) (C 0) (LB /)) (VP (CODE {x y}) (V hunt) (NP *con*))) (ID a,1))",
        "(S (NP (N owls)) (VP (V hunt) (NP (-NONE-ABAR-WH- *T*1)) (SBAR 0) (sn *0*) (A ) (NP)))",
        "(S (NP-SBJ (N##lem=owl|n=p## owls)) (VP##head=y## (V##t=pres-1## hunt)))",
        "( (META (ID-LOCAL a.1) (URL x) (COMMENT a b))\n"
        "  (S0 (S (NP (N owls (lemma owl))) (VP (V hunt (lemma go hunting))))))",
    ],
)
def test_conventions_that_need_no_option(read, text):
    assert read(text) == [PLAIN]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(S (UH *sigh*) (NN f***) (SYM **) (SYM *) (CD 0) (LB 被) (ID x))", None),
        ("( (IP-MAT (NUM 0) (META (N title))) (ID a,1))", "(IP (NUM 0) (META (N title)))"),
        ("(S (-LRB- () (N tea) (-RRB- )))", r"(S (-LRB- \() (N tea) (-RRB- \)))"),
        ("(S (N tea) (,) (--))", "(S (N tea) (, ,) (-- --))"),
        ("(S (CD 3\xa01/4) (N cups))", "(S (CD 3_1/4) (N cups))"),
        ("(S (NP Ann Lee) (VP see (X a (Y b)) (X (Y c))))", None),
        ("(S (E\u0301 e\u0301))", "(S (\xc9 e\u0301))"),
    ],
)
def test_words_stay(read, text, expected):
    assert read(text) == [expected or text]


@pytest.mark.parametrize(
    ("text", "choice", "expected"),
    [
        ("(S (NP (N owls owl)) (VP (V hunt hunt) (sn *0*)))", "lemma", PLAIN),
        ("(S (NP (N\xa0owls\xa0owl)) (VP (V\xa0hunt\xa0hunt)))", "lemma", PLAIN),
        ("(S (NP (N học sinh)) (V đi))", "spaced", "(S (NP (N học_sinh)) (V đi))"),
        ("(S (Name New York) (V is))", "words", "(S (Name New York) (V is))"),
        ("(S (NP (N (owls))) (VP (V (hunt)) (NP (*))))", "wrapped", PLAIN),
        ("(S (N (buku tulis)) (V (a)) (V (b)))", "wrapped", "(S (N buku_tulis) (V a) (V b))"),
        ("(S (NP 비/N + 가/J) (VP 1/2/SN+./F))", "tagged",
         "(S (NP (N 비) (J 가)) (VP (SN 1/2) (F .)))"),
        ("(S (VP (V 1=hunt)) (NP (N 0=owls)))", "indexed", PLAIN),
        ("(S (VP (N 0=a) (V 2=c) (V 3=d)) (NP (N 1=b) (N 4=e)))", "indexed",
         "(S (N a) (NP (N b)) (VP (V c) (V d)) (N e))"),
        ("(top (S (N 0=a) (N 2=b)) (P 1=,))", "indexed", "(S (N a) (P ,) (N b))"),
        ("(S (N {form=a}{lemma=b}))", "words", "(S (N {form=a}{lemma=b}))"),
    ],
)  # fmt: skip
def test_a_refusal_names_the_option_that_reads_it(read, text, choice, expected):
    with pytest.raises(InputError, match=f"t.mrg, line 2: .*--leaves {choice}"):
        read("\n" + text)
    assert read(text, leaves=choice) == [expected]


@pytest.mark.parametrize(
    "choice", ["words", "spaced", "lemma", "hyphen-lemma", "tagged", "wrapped", "indexed"]
)
def test_no_option_harms_a_plain_file(read, choice):
    text = "(S (A well-known) (C and/or) (N 1=2) (V are) (N words))"
    assert read(text, leaves=choice) == [text]


def test_lemmas_after_hyphens_are_pointed_out(read, caplog):
    text = "( (IP-MAT (N Hún-hún) (N a-b-c-d) (. .-.) (, ---)) (ID a,1))"
    assert "Hún-hún" in read(text)[0]
    assert "--leaves hyphen-lemma" in caplog.text
    assert read(text, leaves="hyphen-lemma") == ["(IP (N Hún) (N a-b) (. .) (, -))"]


def test_labels_can_be_dropped(read):
    text = "(S (NP (N owls (gloss owl))) (EDITED-1 (N uh)) (VP (V hunt)))"
    with pytest.raises(InputError, match=r"line 1: .*--drop gloss"):
        read(text)
    assert read(text, drop=["gloss", "EDITED"]) == [PLAIN]
    with pytest.raises(InputError, match="leaves must be one of"):
        read(text, leaves="lemmas")


def test_the_summary_counts_what_was_removed(read, caplog, tmp_path):
    read(
        "# two\n( (CODE x))\n( (S (NP *T*-1) (N a b) (X y) (V c c)) (ID 1))",
        leaves="lemma",
        drop="X",
    )
    assert caplog.messages == [
        f"Read 1 tree with 2 words from {tmp_path / 't.mrg'}; removed 1 empty element, 2 lemmas, "
        "2 notes, 1 dropped node, 1 comment line, 1 wordless tree."
    ]


STYLES = {
    "one a line": "(S (NP (N {})) (VP (V b)){}\n",
    "named": "x\t(S (NP (N {})) (VP (V b)){}\n",
    "indented": "(S\n  (NP (N {}))\n  (VP (V b)){}\n",
    "not indented": "(S\n(NP\n(N {}))\n(VP\n(V b)){}\n\n",
    "under a root": "(\n(S\n(NP\n(N {}))\n(VP\n(V b))){}\n",
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("endings", [("", ")"), ("))", ")"), ("", "")])
def test_broken_trees_are_refused_or_skipped(read, caplog, style, endings):
    closings = [")", endings[0], ")", ")", endings[1], ")"]
    text = "".join(STYLES[style].format(f"w{n}", end) for n, end in enumerate(closings))
    second = STYLES[style].count("\n") + 1
    with pytest.raises(InputError, match=rf"line {second}\b.*--skip-broken"):
        read(text)
    whole = [n for n, end in enumerate(closings) if end == ")"]
    assert read(text, skip_broken=True) == [f"(S (NP (N w{n})) (VP (V b)))" for n in whole]
    assert len(caplog.messages) == 6 - len(whole) + 1


def test_a_comment_shows_where_a_tree_begins(read):
    text = f"#1\n{PLAIN}\n#2\n{PLAIN[:-1]}\n#3\n\n  {PLAIN}"
    assert read(text, skip_broken=True) == [PLAIN] * 2


def test_two_faults_do_not_cancel(read):
    text = "\n".join((PLAIN, PLAIN[:-1], PLAIN, PLAIN + ")", PLAIN))
    with pytest.raises(InputError, match=r"line 2: .*never closes"):
        read(text)
    assert read(text, skip_broken=True) == [PLAIN] * 3


@pytest.mark.parametrize(
    "bad", ["owls hunt", "(S (N a) (dog))", "(S (N a b))", "(S (N a) ())", "(S (-NONE- * (N a)))"]
)
def test_any_tree_that_fits_no_convention_can_be_skipped(read, caplog, tmp_path, bad):
    text = "\n".join((PLAIN, bad, PLAIN))
    with pytest.raises(InputError, match="line 2: "):
        read(text)
    assert read(text, skip_broken=True) == [PLAIN] * 2
    assert "with 4 words" in caplog.messages[-1]
    parses = read_parses(tmp_path / "t.mrg", 3, skip_broken=True)
    assert [parse is None for parse in parses] == [False, True, False]


@given(st.permutations(range(6)), st.lists(st.tuples(st.integers(0, 5), st.integers(1, 4))))
def test_crossing_branches_are_undone_with_every_word_in_its_place(order, groups):
    nodes = [Tree("N", [f"{position}=w{position}"]) for position in order]
    for start, size in groups:
        if nodes[start : start + size]:
            nodes[start : start + size] = [Tree("XP", nodes[start : start + size])]
    written = Tree("S", nodes)
    [tree] = read_treebank([written], leaves="indexed")
    assert leaves(tree) == [f"w{position}" for position in range(6)]
    assert len(list(walk(tree))) == len(list(walk(written))) + 1


@pytest.mark.parametrize(
    ("name", "choice", "expected"),
    [
        ("zero-elements.psd", "hyphen-lemma", "Hún sagði hann kæmi . | bók sem datt brann ."),
        ("search-output.psd", None, "We left ."),
        ("typed-traces.mrg", None, "who did she tickle ?"),
        ("starred-words.mrg", None, "*sigh* I am *so* tired f*** ** *"),
        ("sgml-wrapped.mrg", None, "他 来 。"),
        ("lemma-leaves.tbf", "lemma", "El perro ladró"),
        ("spaced-word-gold.mrg", None, "3_1/4 cups spilled"),
        ("morpheme-leaves.mrg", "tagged", "비 가 오 ㄴ다 ."),
        ("wrapped-words.mrg", "wrapped",
         "Petani menanam padi . | Guru membeli buku_tulis . | Kami pulang ."),
        ("lemma-nodes.psd", None, "Hestar hlaupa"),
        ("bare-parentheses.mrg", None, "tea ( oolong ) helps ."),
        ("indexed-words.dbr", "indexed", "Kaffee hat sie gekocht"),
    ],
)  # fmt: skip
def test_samples_of_public_conventions(shared, name, choice, expected):
    path = shared / "inputs/real" / name
    assert " | ".join(" ".join(leaves(t)) for t in read_treebank(path, leaves=choice)) == expected
    if choice not in (None, "hyphen-lemma"):
        with pytest.raises(InputError, match=f"line 1: .*--leaves {choice}"):
            read_treebank(path)


def test_a_real_file_with_broken_trees(shared):
    path = shared / "data/cess-esp/broken.tbf"
    assert len(read_treebank(path, "latin-1", leaves="lemma", skip_broken=True)) == 19 - 3
