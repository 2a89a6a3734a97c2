"""Text, corpora and grammars in the conventions that are in public use."""

import math
from pathlib import Path

import pytest

import lcparse

TYPED = "She said, “We don’t know.”"
TREE = "(S (P She) (V said) (, ,) (Q {}) (S (P We) (V do) (R {}) (V know)) (. .) (Q {}))\n"


def write(name, text):
    Path(name).write_text(text, "utf-8")
    return name


@pytest.mark.parametrize("marks", [("``", "n't", "''"), ('"', "n't", '"'), ("“", "n’t", "”")])
def test_curly_and_straight_quotes_score_alike_in_the_models_spelling(run, marks):
    # One stray tree in Penn's spelling must not decide.
    write("trees.mrg", TREE.format(*marks) * 9 + TREE.format("``", "n't", "''"))
    model = lcparse.train_treebank("trees.mrg", "pcfg")
    model.save("m.model")
    write("typed.txt", f'{TYPED}\nShe said, "We don\'t know."\n')
    curly, straight = run("parse m.model typed.txt --form raw --json").records
    assert curly | {"line": 2} == straight
    assert curly["words"] == "She said , {} We do {} know . {}".format(*marks).split()
    spaced = "She said , “ We do n’t know . ”"
    assert [TYPED[i:j] for i, j in curly["offsets"]] == spaced.split()
    assert model.log_prob(TYPED, form="raw") == pytest.approx(curly["sentence_log_prob"])
    bits = run("surprisal m.model typed.txt --form text --json").records[0]["surprisal"]
    assert bits == pytest.approx(model.surprisal(TYPED, form="text"))
    assert run("parse m.model typed.txt").stderr.count("--form raw") == 1


def test_running_text(run):
    text = "Dr. Lee didn’t sign it. “It’s too\nlong,” she said (twice)."
    text += " Nobody argued.\n\nIt is $1.50.\n"
    write("document.txt", text)
    records = run("parse owls.cfg document.txt --form text --json").records
    assert [record["line"] for record in records] == [1, 1, 2, 4]
    assert [text[slice(*record["offsets"][1])] for record in records] == [
        "Lee",
        "It",
        "argued",
        "is",
    ]
    assert len(run("count owls.cfg document.txt --form text --json").records) == 4


def test_sentences_of_one_line_have_their_own_pictures_and_rows(run):
    write("g.cfg", "S -> N 'hunt' '.'\nN -> 'Owls' | 'Bats'")
    write("text.txt", "Owls hunt. Bats hunt.")
    run("parse g.cfg text.txt --form text --svg pictures")
    assert sorted(path.name for path in Path("pictures").iterdir()) == ["1.svg", "2.svg"]
    rows = run("surprisal g.cfg text.txt --form text").stdout.splitlines()[1:]
    assert [row[0] for row in rows] == list("11112222")


def test_every_method_takes_a_form():
    model = lcparse.load(write("g.cfg", "S -> N 'hunt' '.'\nN -> 'Owls' | 'Bats'"))
    raw, tokens = "Owls hunt.", "Owls hunt ."
    for method in ("parse", "sample_parses", "spans", "surprisal", "count", "log_prob"):
        assert getattr(model, method)(raw, form="raw") == getattr(model, method)(tokens)
    assert list(model.parses(raw, form="raw")) == [model.parse(tokens)]
    assert model.start(raw, form="raw").next_words() == {"</s>": pytest.approx(1)}
    assert model.generate(prefix=raw, form="raw")[0].leaves() == tokens.split()
    assert len(list(lcparse.LeftCornerParser(model).parse(raw, form="raw"))) == 1
    text = ["Owls hunt. Bats\nhunt."]
    assert len(model.parse_all(text, form="text")) == len(model.readings(text, form="text")) == 2
    assert model.score(text, form="text").log_probs == pytest.approx([math.log(0.5)] * 2)
    assert model.perplexity(text, form="text") == pytest.approx(2**0.25)
    with pytest.raises(lcparse.InputError, match="2 sentences, where one is wanted"):
        model.parse(text[0], form="text")
    chunks = lcparse.train_chunks(text, form="text")
    assert chunks.segment(raw, form="raw") == chunks.segment(tokens)
    assert chunks.log_prob(raw, form="raw") == chunks.analyse(tokens).log_prob


def test_a_table_is_named(run):
    write("stimuli.csv", "item,condition,sentence\n1,amb,mice sleep\n")
    assert run("surprisal owls.cfg stimuli.csv").stderr.count("--table") == 1


def test_weights_before_rules(run):
    write("g.gr", "1\tROOT\tNP VP\n3\tNP\towls\n1\tNP\tbats\n1\tVP\thunt\n")
    (record,) = run("parse g.gr --json", stdin="owls hunt").records
    assert math.exp(record["log_prob"]) == pytest.approx(0.75)


def test_check_tells_of_weights_in_comments(run):
    write("g.pcfg", "S -> N # 1.0\nN -> 'owls' # 0.9\nN -> 'bats' # 0.1\n")
    (problem,) = run("check g.pcfg --strict --json", 1).records[0]["problems"]
    assert "weights in comments are ignored" in problem and "[0.5]" in problem
    assert "weights in comments" in run("parse g.pcfg", stdin="owls").stderr
    write("g.pcfg", "S -> N [1] # 1\nN -> 'owls' [1] # 2\n")
    run("check g.pcfg --strict")


def test_check_tells_of_words_that_nothing_matches(run):
    write("g.cfg", "S -> 'visit' P ADV\nP -> 'San Remo' | 'Rome'\nADV -> 'soon' | ''\n")
    assert "no token can match: 'San Remo', ''" in run("check g.cfg --strict", 1).stdout
