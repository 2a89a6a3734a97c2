"""The grammar files of other tools are read rightly, or refused with a rule in our notation."""

import pytest

import lcparse
from lcparse.errors import InputError
from lcparse.formats.grammars.notation import format_grammar, parse_grammar, read_grammar

OWLS = "ROOT -> NP VP [1.0]\nNP -> 'owls' [0.75]\nNP -> 'bats' [0.25]\nVP -> 'hunt' [1.0]\n"


@pytest.mark.parametrize(
    "text",
    [
        "1\tROOT\tNP VP\n3\tNP\towls\n1\tNP\tbats\n1\tVP\thunt",
        "# Owls\n\n2 ROOT NP VP  # it's -> a comment\n3/4 NP owls\n1/4 NP bats\n1e-3 VP hunt\n",
        "1 ROOT --> NP\xa0VP\n3 NP --> owls\nNP --> bats\n.5 VP --> hunt",
        "ROOT --> NP VP\nNP --> owls\n2 NP --> owls\n1 0 NP --> bats\nVP --> hunt",
        "1 ROOT -> NP VP\n0.3 NP -> 'owls'\n0.1 NP -> \"bats\"\n1 VP → 'hunt'",
    ],
)
def test_weights_come_first(text, caplog):
    assert format_grammar(parse_grammar(text)).replace("0.7499999999999999", "0.75") == OWLS
    assert not caplog.text


@pytest.mark.parametrize(
    ("text", "ours"),
    [
        ("1 S a\n1 ROOT S S", "%start ROOT\nS -> 'a' [1]\nROOT -> S S [1]"),
        ("1 A a\n%start B\n1 B A", "%start B\nA -> 'a' [1]\nB -> A [1]"),
        ("1 S\n3 S a S", "S -> [.25] | 'a' S [.75]"),
        (
            "1 S CD # ,\n1 # #\n1 , ,\n1 CD 3",
            "S -> CD <#> <,> [1]\n<#> -> '#' [1]\n<,> -> ',' [1]\nCD -> '3' [1]",
        ),
        ("1 S --> S\n1 S --> 's #", "S -> S [.5] | \"'s\" '#' [.5]"),
        ("1 -> 2\n2 -> 'a'", "<1> -> <2>\n<2> -> 'a'"),
    ],
)
def test_starts_empty_rules_and_odd_symbols(text, ours):
    assert format_grammar(parse_grammar(text)) == format_grammar(parse_grammar(ours))


def test_pseudo_counts_are_reported(caplog):
    assert parse_grammar("1 2 S --> a\n3 2 S --> b").probs.tolist() == [0.25, 0.75]
    assert "line 1: a rule's second number is a pseudo-count" in caplog.text


@pytest.mark.parametrize("names", [("wsj.gram", "wsj.lex"), ("bitpar_grammar", "bitpar_lexicon")])
def test_bitpar(tmp_path, names, caplog):
    grammar, lexicon = (tmp_path / name for name in names)
    grammar.write_text("3 S NN VB\n1 S NN #\n")
    assert read_grammar(grammar).words != () and "BitPar lexicon" in caplog.text
    lexicon.write_text("owls\tNN 6\nhunt\tNN 1\tVB 4\n#\t# 2\nSan Remo\tNN 1 VB 4\n")
    model = lcparse.load(grammar)
    assert model.parse("owls hunt").prob() == pytest.approx(3 / 4 * 6 / 8 * 4 / 8)
    assert model.parse(["San Remo", "#"]).prob() == pytest.approx(1 / 4 * 1 / 8)
    lexicon.write_text("owls\tNN 6\nhunt\tVB\n")
    with pytest.raises(InputError, match=f"{names[1]}, line 2: expected a word"):
        read_grammar(grammar)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("-0.7 S a\n-0.7 S b", "line 1: .* not its logarithm"),
        ("1 S a\nS b", "line 2: expected a weight"),
        ("1/0 S a", "expected a weight"),
        ("0 S a", "sum to 0"),
        ("1 S --> a | b", "cannot read '|'"),
        ("1 S --> a # comment", "unclear if #"),
        ("120 walk\n45 walked", "no grammar"),
        ("s --> np, vp.\nnp --> [owls].", "Prolog"),
        ("S->[NP VP] : 0.5", "line 1: cannot read"),
        ("S_0 -> NP_0 VP_0 0.5", "line 1: cannot read"),
        ("S -> NP 'b' 1\nNP -> 'a' 12", "ends in a number"),
        ("S -> NP VP\nNP -> owls", "no words"),
        ("<s> ::= <np> <vp>", "line 1"),
        ("s: np vp ;", "line 1"),
        ("[S] ||| [NP,1] ||| 0.5", "line 1"),
    ],
)
def test_another_notation_is_shown_ours(tmp_path, text, cause):
    (path := tmp_path / "g").write_text(text)
    with pytest.raises(InputError, match=cause) as refusal:
        read_grammar(path)
    assert "S -> NP 'runs'" in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "S -> N\xe9 [.5] | 'caf\xe9' [.25] | 'cafe\u0301' [.25]\nNe\u0301 -> 'cafe\u0301' [1]",
        "2 S N\xe9\n1 S caf\xe9\n1 S cafe\u0301\n1 Ne\u0301 cafe\u0301",
    ],
)
def test_canonically_equivalent_symbols_are_one(text):
    grammar = parse_grammar(text)
    assert (grammar.nonterminals, grammar.words) == (("S", "N\xe9"), ("caf\xe9",))
    assert grammar.probs.tolist() == [0.5, 0.5, 1]


@pytest.mark.parametrize("weights", [("1.0", "0.9"), ("12", "9"), ("[1]", "[.9]")])
def test_a_weight_after_the_rule_is_no_word(weights):
    with pytest.raises(InputError, match="put each weight first"):
        parse_grammar("S --> NP hunt {}\nNP --> owls {}".format(*weights))
    assert parse_grammar("S --> S 1\nS --> S 0\nS --> 0").words == ("1", "0")
