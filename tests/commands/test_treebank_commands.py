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
