import nltk
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lcparse.errors import InputError
from lcparse.formats.grammars.notation import format_grammar, parse_grammar, read_grammar
from lcparse.formats.nltk_objects import grammar_from_nltk, grammar_to_nltk
from lcparse.grammar.rules import Grammar, Production, Word


def meaning(grammar):
    return grammar.nonterminals, grammar.productions()


def grammars(names, words):
    @st.composite
    def build(draw):
        rhs = st.lists(names | words.map(Word), max_size=3)
        weighted = draw(st.booleans())
        productions = []
        for lhs in draw(st.lists(names, min_size=1, max_size=3, unique=True)):
            rules = draw(st.lists(st.tuples(rhs, st.floats(1e-300, 1)), min_size=1, max_size=3))
            total = sum(weight for _, weight in rules)
            productions += [Production(lhs, r, w / total if weighted else None) for r, w in rules]
        return Grammar.intern(draw(st.sampled_from(productions)).lhs, productions)

    return build()


ODD = st.text("\\'\"<>$#|[] \n\r\0-u0aA→\udc80", max_size=6) | st.text(max_size=4)
NLTK_NAMES = st.sampled_from(["S", "A/B", "NP^<S>", "A->B", "A-", "/", "संज्ञा", "名詞", "1"])
NLTK_WORDS = st.text("a\\' #|[]<$→", max_size=4) | st.just('"')
PIECES = [
    *["S", "A", "A->B", "A<B>", "é", "'a'", '"it\'s"', "''", "'#'", "'\\'", "'|'", "'[1]'"],
    *["'a \\\n b'", "|", "|", " ", " ", "\t", " \\\n", "\\\n  "],
]
RIGHT_SIDES = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
LINES = st.one_of(
    st.tuples(NLTK_NAMES, st.sampled_from([" ->", " -> ", " \\\n-> "]), RIGHT_SIDES).map("".join),
    st.sampled_from(["", "  # it's \\", "%start A", "% start  A->B"]),
)


@settings(max_examples=400)
@given(st.lists(LINES, min_size=1, max_size=4), st.sampled_from(["\n", "\r\n"]))
def test_what_nltk_reads_means_the_same(lines, end):
    text = end.join([*lines, "", "Z -> 'z'"])
    try:
        expected = nltk.CFG.fromstring(text)
    except ValueError:
        return
    assert meaning(parse_grammar(text)) == meaning(grammar_from_nltk(expected))


@pytest.mark.parametrize(
    "text", ["S -> [.5] 'a' | 'b'[0.50]A\nA -> [1]", "S -> 'a' [.1] 'b' [1.]", "S ->[0]|S[1]"]
)
def test_probabilities_stand_where_nltk_lets_them(text):
    assert meaning(parse_grammar(text)) == meaning(grammar_from_nltk(nltk.PCFG.fromstring(text)))


@settings(max_examples=200)
@given(grammars(ODD, ODD))
@example(Grammar.intern("PRP$", [Production("PRP$", [",", "''", "ADVP|PRT", Word(r"1\/2")])]))
def test_any_grammar_reads_back_exactly(grammar):
    text = format_grammar(grammar).encode().decode()
    assert meaning(parse_grammar(text)) == meaning(grammar)


@given(grammars(NLTK_NAMES, NLTK_WORDS))
def test_nltk_reads_the_export_and_takes_the_objects(grammar):
    kind = nltk.CFG if grammar.probs is None else nltk.PCFG
    assert meaning(grammar_from_nltk(kind.fromstring(format_grammar(grammar)))) == meaning(grammar)
    assert meaning(grammar_from_nltk(grammar_to_nltk(grammar))) == meaning(grammar)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("S->NP VP", "S -> NP VP"),
        ("S->'a'|B", "S -> 'a' | B"),
        ("S→A", "S -> A"),
        ("S -> A\n\n  # or\n  | B", "S -> A | B"),
        ("S -> A \\\n B \\", "S -> A B"),
        ("S -> A \\ # and\n B # it's in C:\\\nA -> '#'", "S -> A B\nA -> '#'"),
        ("S -> 'a' [1e-05] | 'b' [ 0.99999 ]", "S -> 'a' [0.00001] | 'b' [.99999]"),
        ("S -> 'a' [.3] | 'a' [.7]", "S -> 'a' [1]"),
        ("<S> -> <NP> $'a'", "S -> NP 'a'"),
    ],
)
def test_typed_forms(typed, plain):
    assert meaning(parse_grammar(typed)) == meaning(parse_grammar(plain))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S -> A [1]\nA -> 'a' [1.0] | 'b'", "line 2: A -> 'b' has no probability"),
        ("S -> 'a \\\n b'\nS -> 'a", "line 3: .*close the quote"),
        ("S -> ‘a’", "straight quotes"),
        ("S -> 'a' [0,5]", "probability like"),
        ("S -> 'a' [-1] | 'b' [2]", "probability like"),
        ("S -> 'a' [1e999]", "sum to inf"),
        ("S -> NP[NUM=sg]", "features"),
        ("S -> PRP$ N", "in angles"),
        ("PRP$ -> 'my'", "in angles"),
        ("S -> A A -> B", "second arrow"),
        ("'s' -> A", "remove its quotes"),
        ("-> A", "one nonterminal"),
        ("S ->\n | A\n | B", "line 2: .*empty alternative"),
        ("| A", "no arrow"),
        ("%begin S", "%start"),
        ("the dog ran .", "expected a grammar rule"),
        ("( (S (NP a)))", "--treebank"),
        ("# nothing", "no rules"),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse_grammar(text, "g.cfg")


@given(st.text("SA'\"\\\n ->|[].1e#%<>$→(", max_size=14))
def test_any_text_is_a_grammar_or_an_input_error(text):
    for content in (text, "S -> " + text):
        try:
            assert parse_grammar(content).rules
        except InputError as error:
            assert error.cause


def test_only_comments_may_hold_undecodable_bytes(tmp_path):
    path = tmp_path / "g.cfg"
    path.write_bytes(b"# Ljungl\xf6f\nS -> 'a' # \xf6\n")
    assert read_grammar(path).words == ("a",)
    path.write_bytes(b"# Ljungl\xf6f\nS -> '#\xf6'\n")
    with pytest.raises(InputError, match=r"line 2: byte 0xF6.*--encoding"):
        read_grammar(path)
    assert read_grammar(path, "latin-1").words == ("#ö",)


def test_real_grammars(shared):
    atis = read_grammar(shared / "data/atis/atis.cfg")
    assert (len(atis.rules), len(atis.nonterminals), len(atis.words)) == (5517, 549, 925)
    assert atis.nonterminals[0] == "SIGMA"
    assert read_grammar(shared / "inputs/typed.cfg").words == ("Zoë", "it's", "runs", "far")
