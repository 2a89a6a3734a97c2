"""`lcparse chunk`, and model files."""

import json
import math
from pathlib import Path

import nltk
import numpy as np
import pytest
from click.testing import CliRunner

import lcparse
from lcparse.cli import main
from lcparse.formats.model_file import encode

TRAVEL = Path(__file__).parents[2] / "corpora" / "travel"


def run(*arguments, given=None, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), given, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def records(*arguments, given=None):
    return list(map(json.loads, run(*arguments, "--json", given=given).stdout.splitlines()))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("chunks") / "words.model"
    corpus = TRAVEL / "train.txt"
    run("chunk", "train", "--corpus", corpus, "--characters", "--dependent", "--output", path)
    return path


def test_a_model_remembers_characters(model, tmp_path):
    found = records("chunk", "segment", model, "--boundaries", given="iwant\n\nto fly\n")
    assert ["".join(map("".join, one["chunks"])) for one in found] == ["iwant", "tofly"]
    assert [len(one["boundaries"]) for one in found] == [4, 4]
    (scored,) = records("perplexity", model, "--corpus", TRAVEL / "test.txt")
    assert scored["tokens"] == len((TRAVEL / "test.txt").read_text().replace(" ", ""))
    assert scored["unparsed"] == 0 and scored["perplexity"] < 8
    own = tmp_path / "own.txt"
    own.write_text(run("chunk", "segment", model, TRAVEL / "test.txt").stdout)
    assert records("chunk", "evaluate", model, "--gold", own)[0]["f1"] == 100


def test_generate_and_show(model):
    drawn = records("generate", model, "-n", 3, "--prefix", "i want", "--length", 12)
    assert [("".join(one["words"][:5]), len(one["words"])) for one in drawn] == [("iwant", 12)] * 3
    assert "flight" in run("chunk", "show", model).stdout
    assert [one["switch"] for one in records("show", model)[:2]] == ["words", "generators"]
    exported = nltk.PCFG.fromstring(run("chunk", "show", model, "--grammar").stdout)
    assert len(exported.productions()) == len(lcparse.load_chunks(model).grammar().productions())


def test_a_list_is_split_as_a_string_is(model):
    loaded = lcparse.load_chunks(model)
    assert loaded.log_prob(["i", "want"]) == loaded.log_prob("iwant")
    assert loaded.segment(["iwa", "nt"]) == loaded.segment("iwant")
    expected = math.exp(-loaded.log_prob("iwant") / 6)
    assert loaded.perplexity(["i want"]) == pytest.approx(expected)


def test_characters_are_generated_unspaced(model):
    (drawn,) = records("generate", model, "-n", 1)
    assert run("generate", model, "-n", 1).stdout == "".join(drawn["words"]) + "\n"


def test_shown_switches_are_sorted_and_whole(model):
    shown = records("chunk", "show", model, "--top", 0)
    assert {"first", "stop"} <= {one["switch"] for one in shown}
    for one in shown:
        probs = [outcome["prob"] for outcome in one["outcomes"]]
        assert probs == sorted(probs, reverse=True)
        assert sum(probs) + one.get("afresh", 0) == pytest.approx(1)


def test_fasta_keeps_its_headers(model, tmp_path, caplog):
    grammar, corpus, output = (tmp_path / name for name in ("g.cfg", "c.fa", "m.model"))
    grammar.write_text("G -> 'C' 'H' | 'A'")
    corpus.write_text(">one finger\nCH\nA\n>empty\n>two\nach\n")
    trained = run("chunk", "train", "--corpus", corpus, "--grammar", grammar, "--output", output)
    assert "2 generators" in trained.stderr
    assert [one["id"] for one in records("chunk", "segment", output, corpus)] == ["one", "two"]
    printed = run("chunk", "segment", output, corpus).stdout
    assert printed == ">one finger\nCH A\n>two\nA CH\n"
    assert records("chunk", "evaluate", output, "--gold", "-", given=printed)[0]["f1"] == 100
    run("perplexity", model, "--corpus", corpus)
    assert "this is FASTA, but the model was trained on characters" in caplog.text


def test_a_given_grammar(tmp_path):
    grammar, corpus, output = (tmp_path / name for name in ("g.cfg", "c.txt", "m.model"))
    grammar.write_text("G -> 'the' N | 'runs'\nN -> 'dog' | '(cat)'")
    corpus.write_text("the dog runs\nthe fish\n")
    train = "chunk", "train", "--corpus", corpus, "--grammar", grammar, "--output", output
    (record,) = records(*train, "--prior", 0)
    assert record["skipped"] == 1
    assert record["log_likelihood"][0] == pytest.approx(math.log(1 / 32))
    assert record["log_likelihood"][-1] == pytest.approx(math.log(1 / 16))
    (failed,) = records("chunk", "segment", output, given="the fish")
    assert failed["chunks"] is None and "'fish'" in failed["reason"]
    run(*train, "--iterations", 0)
    assert lcparse.load_chunks(output).segment("fish") is None
    run(*train)
    shown = run("chunk", "segment", output, given="fish the (cat)").stdout
    assert shown == "(fish) (the \\(cat\\))\n"
    assert "the <N>" in run("chunk", "show", output).stdout
    normal = nltk.PCFG.fromstring(run("chunk", "asnf", grammar).stdout)
    assert max(len(rule.rhs()) for rule in normal.productions()) == 2
    assert "no chunk model" in run("chunk", "segment", grammar, code=1).stderr
    assert "level" in run(*train, "--level", "words", code=1).stderr


def test_a_wrong_file_or_flag_is_named(model, tmp_path, caplog):
    (other := tmp_path / "other.txt").write_text("犬が走る\n猫が寝る\n", "utf-8")
    assert "no chunk model" in run("chunk", "segment", other, model, code=1).stderr
    assert "--grammar --sequences" in run("surprisal", model, other, code=1).stderr
    assert "--form" in run("perplexity", model, "--corpus", other, "--form", "raw", code=1).stderr
    run("chunk", "segment", model, TRAVEL / "test.txt")
    assert not caplog.text
    run("chunk", "segment", model, other)
    assert "other.txt: most symbols here are new" in caplog.text
    caplog.clear()
    run("perplexity", model, "--corpus", other)
    assert "other.txt: most symbols here are new" in caplog.text
    run("chunk", "train", "--corpus", other, "--output", tmp_path / "m.model")
    assert "try --characters" in caplog.text


def test_saving_keeps_a_model(model, tmp_path):
    first = lcparse.load_chunks(model)
    first.save(tmp_path / "copy.model")
    second, corpus = lcparse.load_chunks(tmp_path / "copy.model"), TRAVEL / "test.txt"
    assert np.array_equal(first.score(corpus).log_probs, second.score(corpus).log_probs)
    assert first.segment_all(corpus) == second.segment_all(corpus)


@pytest.mark.parametrize(
    "name",
    ["pairs", "members", "generators", "links", "probs", "units.pairs", "loop", "words", "type"],
)
def test_an_altered_file_is_refused(model, tmp_path, name):
    loaded = lcparse.load_chunks(model)
    stored = loaded.stored()
    if name == "loop":
        stored.arrays["pairs"][0, 0] = loaded.mixture.structure.first_superstructure
    elif name == "words":
        stored.fields["words"] = ["\ud800", *stored.fields["words"][1:]]
    elif name == "type":
        stored.arrays["pairs"] = stored.arrays["pairs"] + 0.5
    else:
        stored.arrays[name].flat[1] = 10**6
    (tmp_path / "bad.model").write_bytes(encode(stored))
    with pytest.raises(lcparse.InputError, match="altered"):
        lcparse.load_chunks(tmp_path / "bad.model")
