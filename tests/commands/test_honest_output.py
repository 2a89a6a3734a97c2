"""Nothing that a model holds is dropped or lost without a word."""

import io
import json
from pathlib import Path

import nltk
import pytest
from pytest import approx

import lcparse


@pytest.mark.parametrize("source", ["grammar", "treebank", "empty rules"])
def test_a_plcg_is_shown_as_a_pcfg_with_its_probabilities(run, travel, source):
    sentences = (travel / "test.txt").read_text().splitlines()[:5]
    if source == "treebank":
        model = lcparse.train_treebank(travel / "treebank/train.mrg")
        sentences = [one for one in sentences if all(map(model.is_known, one.split()))]
    elif source == "grammar":
        model = lcparse.train(travel / "grammar.cfg", travel / "train.txt")
    else:
        sentences = ["", "a", "b a", "a a", "", "a"]
        model = lcparse.train(nltk.CFG.fromstring("S -> S A 'a' | \n A -> 'b' |"), sentences)
    model.save("my.model")
    Path("my.pcfg").write_text(run("show my.model --grammar").stdout, "utf-8")
    assert sentences
    for exported in (lcparse.load("my.pcfg"), lcparse.load(model.pcfg())):
        assert exported.score(sentences).log_probs == approx(model.score(sentences).log_probs)
    assert "[" not in run("show my.model --grammar --no-probs").stdout


def test_perplexity_says_how_much_mass_is_left(run, kind):
    leaky = nltk.PCFG.fromstring("S -> S S [0.9] | 'a' [0.1]")
    lcparse.train(leaky, ["a"], kind, iterations=0).save("leaky.model")
    Path("a.txt").write_text("a a\n")
    result = run("perplexity leaky.model --corpus a.txt --json")
    assert json.loads(result.stdout)["mass"] == approx(1 / 9)
    assert "loses probability" in result.stderr


def test_a_line_past_a_treebank_models_limit_is_refused_with_that_limit(run, travel):
    lcparse.train_treebank(travel / "treebank/train.mrg").save("my.model")
    Path("long.txt").write_text("book a flight " * 3000 + "\nbook a flight\n")
    for command in ("parse", "parse --kbest 2 --spans 0.5", "surprisal", "count"):
        assert (
            "9,000 words is past this model's limit of"
            in run(f"{command} my.model long.txt").stderr
        )


def test_the_manuals_call_reads_every_word_whole(run):
    pandas = pytest.importorskip("pandas")
    Path("g.cfg").write_text("S -> 'NA' 'null' 'None'")
    Path("text.txt").write_text("NA null None\nNA nan\n")
    text = run("surprisal g.cfg text.txt").stdout
    missing = dict.fromkeys(["surprisal", "entropy", "depth", "syntactic", "lexical"], "NA")
    table = pandas.read_table(io.StringIO(text), keep_default_na=False, na_values=missing)
    assert list(table.word) == ["NA", "null", "None", "</s>", "NA", "nan", "</s>"]
    assert list(table.surprisal.isna()) == [False] * 5 + [True] * 2


def test_each_model_reads_the_corpus_in_its_own_way(run):
    for name, quote in (("penn", "``"), ("straight", '"')):
        tree = nltk.Tree("S", [nltk.Tree("Q", [quote]), nltk.Tree("N", ["owls"])])
        lcparse.train_treebank([tree] * 5).save(name)
    Path("a.txt").write_text("“owls\n", "utf-8")
    records = run("perplexity penn straight --corpus a.txt --form raw --json").stdout.splitlines()
    assert [json.loads(record)["unknown"] for record in records] == [0, 0]
    lcparse.train_chunks(["owls", "owlsowls"], characters=True).save("letters")
    assert "cannot be compared" in run("perplexity penn letters --corpus a.txt", 1).stderr
