from pathlib import Path
from xml.etree import ElementTree

import pytest


@pytest.fixture
def trees(travel):
    return travel / "treebank"


def test_from_trees_to_a_score(run, trees):
    (trained,) = run(f"train --treebank {trees}/train.mrg --output m --json").records
    assert trained["trees"] == 120
    (scores,) = run(f"evaluate m --treebank {trees}/test.mrg --json").records
    assert scores["sentences"] == 20
    assert 90 < min(scores["precision"], scores["recall"]) <= scores["f1"] <= 100
    assert scores["by_label"]["NP"]["gold"] > 0
    run(f"extract --treebank {trees}/test.mrg --grammar g --corpus c")
    Path("parses").write_text(run("parse m c").stdout)
    assert run(f"evaluate --parses parses --treebank {trees}/test.mrg --json").records == [scores]
    assert f"{scores['f1']:.2f}" in run(f"evaluate m --treebank {trees}/test.mrg").stdout


@pytest.mark.parametrize("form", ["tokens", "brackets"])
@pytest.mark.parametrize("more", ["", "--tags", "--markov 1 --parents all --no-probs"])
def test_an_extracted_grammar_parses_its_sentences(run, trees, form, more):
    run(f"extract --treebank {trees}/test.mrg --grammar g --corpus c --form {form} {more}")
    (trained,) = run(f"train --grammar g --corpus c --form {form} --iterations 1 --json").records
    assert trained["skipped"] == 0


def test_no_output_replaces_a_treebank(run, trees):
    Path("mine").mkdir()
    Path("mine/a.mrg").write_text(text := (trees / "test.mrg").read_text())
    for command in ("train --output", "extract --corpus"):
        assert "input" in run(f"{command} mine/a.mrg --treebank mine", 1).stderr
    assert Path("mine/a.mrg").read_text() == text


def test_raw_and_tagged_text(run, trees):
    run(f"train --treebank {trees}/train.mrg --output m")
    (raw,) = run("parse m --form raw --json", stdin="book a flight (today)\n").records
    assert r"\(" in raw["tree"]
    assert "(N want)" in run("parse m --form tagged", stdin="book/V a/DET want/N\n").stdout


def test_lists_of_parses_spans_and_pictures(run):
    line = "parse owls.cfg --kbest 5 --spans 0.1 --svg pictures --json"
    (record,) = run(line, stdin="\nowls see mice in barns\n").records
    assert len(record["parses"]) == 2
    assert record["parses"][0] == {"tree": record["tree"], "log_prob": record["log_prob"]}
    assert ["PP", 3, 5, pytest.approx(1)] in record["spans"]
    assert "barns" in "".join(ElementTree.parse("pictures/2.svg").getroot().itertext())


def test_hidden_states(run, trees):
    line = f"train --treebank {trees}/train.mrg --latent 1 --product 2 --output m --json"
    assert run(line).records[0]["trees"] == 120
    assert run("parse m --json", stdin="book a flight\n").records[0]["approximate"]
    assert "flight" in run("show m N --top 20").stdout


def test_several_treebanks_are_all_read(run, trees):
    both = f"--treebank {trees}/train.mrg --treebank {trees}/test.mrg"
    assert run(f"train {both} --output m --json").records[0]["trees"] == 140
    assert "Read 140 trees" in run(f"extract {both} --output-corpus c").stderr
    Path("parses").write_text("(())\n" * 140)
    assert run(f"evaluate --parses parses {both} --json").records[0]["failed"] == 140


def test_a_model_keeps_the_conventions_of_its_trees(run):
    Path("t.mrg").write_text("(S (NP (N owls owl)) (UH er er) (VP (V hunt hunt)))\n(S (N a a)\n")
    assert "--leaves lemma" in run("train --treebank t.mrg", 1).stderr
    run("train --treebank t.mrg --leaves lemma --drop UH --skip-broken --output m")
    Path("more.txt").write_text("owls hunt\n")
    run("train --resume m --corpus more.txt --iterations 1 --output m")
    assert "line 2" in run("evaluate m --treebank t.mrg", 1).stderr
    result = run("evaluate m --treebank t.mrg --skip-broken --json")
    assert result.records[0]["f1"] == 100
    assert "removed 2 lemmas, 1 dropped node; skipped 1 broken tree" in result.stderr


def test_compare_reads_all_its_treebanks_alike(run):
    Path("t.mrg").write_text("(S (NP (N owls owl)) (VP (V hunt hunt)))\n" * 3)
    line = "compare --treebank t.mrg --treebank t.mrg --test t.mrg --held-out t.mrg --leaves lemma"
    result = run(f"{line} --json")
    assert "Read 6 trees with 12 words" in result.stderr
    assert result.records[0]["tokens"] == 9


@pytest.mark.parametrize("option", ["--output-grammar", "--grammar", "--output-corpus", "--corpus"])
def test_extract_replaces_a_file_only_by_force(run, trees, option):
    before, line = Path("owls.cfg").read_text(), f"extract --treebank {trees} {option} owls.cfg"
    assert "--force" in run(line, 1).stderr
    assert Path("owls.cfg").read_text() == before
    run(f"{line} --force")
    assert "flight" in Path("owls.cfg").read_text()


@pytest.mark.parametrize(
    ("gold", "parse", "option", "f1", "tagging"),
    [
        ("(S (NP-SUJ (D##g=m## le) (N##n=s## chat)))", "(S (NP (D le) (N chat)))", "", 100, 100),
        ("(VROOT (S (A a) (B b)))", "(VROOT (X (A a) (B b)))", "", 0, 100),
        ("(S (NP (C 3\xa01/4) (N a)) (V b))", "(X (C 3\xa01/4) (Y (N a) (V b)))", "", 0, 100),
        ("(S (V-aN (A a) (B b)))", "(S (V-gN (A a) (B b)))", "", 100, 100),
        ("(S (V-aN (A a) (B b)))", "(S (V-gN (A a) (B b)))", "--function-tags", 50, 100),
        ("(S (VP (V a)) (E_S .))", "(S (VP (V a) (N .)))", "", 100, 100),
        ("(S (N caf\xe9) (V a))", "(S (N cafe\u0301) (N a))", "", 100, 50),
        ("( (CODE x))\n( (S (N a)) (ID 1))", "( (CODE x))\n( (S (N a)) (ID 1))", "", 100, 100),
    ],
)
def test_scores_follow_the_conventions(run, gold, parse, option, f1, tagging):
    Path("gold").write_text(gold, "utf-8")
    Path("parses").write_text(parse, "utf-8")
    (scores,) = run(f"evaluate --treebank gold --parses parses {option} --json").records
    assert (scores["f1"], scores["tagging_accuracy"]) == (f1, tagging)


def test_a_model_is_scored_with_or_without_function_tags(run):
    Path("t.mrg").write_text("(S (NP-SBJ (N owls)) (V hunt))")
    for trained, scored, f1 in [
        ("", "", 100),
        ("", "--function-tags", 50),
        ("--function-tags", "", 100),
        ("--function-tags", "--function-tags", 100),
    ]:
        run(f"train --treebank t.mrg {trained} --output m")
        assert run(f"evaluate m --treebank t.mrg {scored} --json").records[0]["f1"] == f1
