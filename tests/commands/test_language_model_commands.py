"""surprisal, predict, generate and compare, and the plots."""

import csv
import io
import json
import math
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import lcparse


def table(text):
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


def drawn_text(path):
    return {node.text for node in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")}


def write_grammar_of(words):
    Path("words.cfg").write_text(
        "S -> W S | W\n" + "".join(f"W -> {w!r}\n" for w in words), "utf-8"
    )
    Path("words.txt").write_text(" ".join(words), "utf-8")


def test_surprisal_has_a_record_for_each_sentence(run):
    result = run("surprisal owls.cfg mixed.txt --json")
    assert [record["line"] for record in result.records] == [1, 3, 4, 5]
    assert result.records[0]["surprisal"] == pytest.approx([math.log2(x) for x in (3, 8 / 3, 1.5)])
    assert result.records[1]["surprisal"] == [None] * 3
    assert "mixed.txt, line 3: unknown word 'cats'" in result.stderr
    assert "line 4: no sentence goes on with 'sleep' at word 1" in result.stderr


def test_the_table_holds_what_the_records_do(run):
    rows = table(run("surprisal owls.cfg", stdin=Path("mixed.txt").read_text()).stdout)
    records = run("surprisal owls.cfg mixed.txt --json").records
    assert list(rows[0]) == [
        "sentence",
        "position",
        "word",
        "surprisal",
        "entropy",
        "depth",
        "unknown",
    ]
    assert [list(row.values())[:3] for row in rows[2:4]] == [["1", "3", "</s>"], ["3", "1", "cats"]]
    for name in ("surprisal", "entropy", "depth", "unknown"):
        found = [None if row[name] == "NA" else float(row[name]) for row in rows]
        assert found == pytest.approx(
            [None if x is None else float(x) for r in records for x in r[name]]
        )


def test_an_empty_file_gives_a_table_with_no_rows(run):
    assert run("surprisal owls.cfg", stdin="").stdout.startswith("sentence\tposition\tword\t")


def test_words_come_back_from_the_table(run):
    words = ['"', "''", 'a"b', "#", "it's", "NA", "-LRB-", "--", "=", "+3", "1\\/2", "猫"]
    formulas = ["=1+1", "@SUM(1)", "-2+3"]
    write_grammar_of(words + formulas)
    rows = table(run("surprisal words.cfg words.txt").stdout)
    assert [row["word"] for row in rows] == [*words, *(f"'{word}" for word in formulas), "</s>"]


def test_predict(run):
    first, stuck = run("predict owls.cfg --json", stdin="mice\nmice mice\n").records
    assert first["next"] == pytest.approx({"see": 0.375, "sleep": 0.375, "in": 0.25})
    assert (stuck["next"], stuck["reason"]) == ({}, "no sentence goes on with 'mice' at word 2")
    assert run("predict owls.cfg --prefix '' --top 1").stdout.split() == ["…", "0.333333", "owls"]
    assert "not both" in run("predict owls.cfg corpus.txt --prefix mice", 2).stderr


def test_generate(run):
    records = run("generate owls.cfg -n 5 --seed 3 --prefix 'owls see' --length 5 --json").records
    assert [(r["words"][:2], len(r["words"])) for r in records] == [(["owls", "see"], 5)] * 5
    trees = run("generate owls.cfg -n 5 --seed 3 --prefix 'owls see' --length 5 --trees").stdout
    assert trees.splitlines() == [record["tree"] for record in records]
    assert "no sentence that starts with 'see'" in run("generate owls.cfg --prefix see", 1).stderr
    assert "10,000" in run("generate owls.cfg --length 10001", 1).stderr


def test_compare(run):
    Path("many.txt").write_text(run("generate owls.cfg -n 60").stdout + "cats sleep\n")
    line = "compare --grammar owls.cfg --corpus many.txt --test mixed.txt --order 2"
    result = run(f"{line} --json")
    assert result.stderr.count("many.txt, line 61: unknown word 'cats'") == 1
    assert {(r["tokens"], r["left_out"]) for r in result.records} == {(9, 2)}
    for record, text in zip(result.records, run(line).stdout.splitlines()[1:], strict=False):
        assert text.startswith(record["model"]) and f"{record['perplexity']:.3f}" in text
    assert json.dumps(result.records[0]["interval"]) in run(f"{line} --threads 1 --json").stdout


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--grammar owls.cfg", 2, "give --grammar and --corpus"),
        ("--treebank trees --prior 1", 2, "--prior goes with --corpus"),
        ("--grammar owls.cfg --corpus corpus.txt", 1, "corpus.txt: too few sentences"),
        ("--grammar owls.cfg --corpus corpus.txt --order 0", 1, "the order must be"),
        ("--treebank corpus.txt", 1, "corpus.txt, line 1"),
    ],
)
def test_compare_refuses(run, options, status, cause):
    assert cause in run(f"compare {options}", status).stderr


def test_words_stay_text_in_a_plot(run):
    words = ["$x^2$", r"$\bad{$", "<b>&", "猫"]
    write_grammar_of(words)
    assert run("surprisal words.cfg words.txt --plot out.svg").stdout.count("\n") == 6
    assert set(words) <= drawn_text("out.svg")


def test_a_plot_shows_the_values():
    readings = lcparse.load("owls.cfg").readings(["mice sleep", "mice mice"])
    whole, stuck = lcparse.plot_surprisal(readings).axes
    assert [bar.get_height() for bar in whole.patches] == pytest.approx(readings[0].surprisal)
    assert stuck.get_title("right") == "impossible from 'mice'"


def test_learning_curves(run):
    line = "train --grammar owls.cfg --corpus corpus.txt --held-out mixed.txt --plot out.svg --json"
    (record,) = run(line).records
    for name, key in (("training", "log_likelihood"), ("held-out", "held_out")):
        assert f"{name}: from {record[key][0]:.1f} to {record[key][-1]:.1f}" in drawn_text(
            "out.svg"
        )


def test_plots_are_refused_before_any_work(run, monkeypatch):
    train = "train --grammar owls.cfg --corpus corpus.txt --output new.model --plot"
    assert ".svg, .png, .pdf" in run(f"{train} out.doc", 1).stderr
    assert "20 sentences" in run("surprisal owls.cfg --plot out.png", 1, "mice sleep\n" * 21).stderr
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pip install matplotlib" in run(f"{train} out.png", 1).stderr
    assert not [*Path().glob("out.*"), *Path().glob("new.*")]
