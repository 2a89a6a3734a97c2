"""parse, count, perplexity, check and show, and what all commands share."""

import math
from pathlib import Path

import pytest
from pytest import approx

from lcparse.cli import main
from lcparse.formats.trees import parse_trees
from lcparse.tree import leaves

ON_A_CORPUS = [
    "train --grammar owls.cfg --corpus",
    "perplexity owls.cfg --corpus",
    "parse owls.cfg",
    "count owls.cfg",
    "check owls.cfg --corpus",
]
SHORT, HIGH, LOW = 1 / 12, 1 / 576, 1 / 768  # "mice sleep", and the two trees of the long sentence


@pytest.mark.parametrize("name", ["", *main.commands])
def test_help_has_an_example(run, name):
    assert f"lcparse {name}" in run(f"{name} --help").stdout.partition("Example")[2]


@pytest.mark.parametrize("command", ON_A_CORPUS)
def test_failures_are_reported_by_line_and_the_batch_goes_on(run, command):
    result = run(f"{command} mixed.txt --json")
    unknown, unparsed = (line for line in result.stderr.splitlines() if "mixed.txt" in line)
    assert unknown.startswith("mixed.txt, line 3: ") and "cats" in unknown
    assert unparsed.startswith("mixed.txt, line 4: no parse")
    assert len(result.records) == (1 if "--corpus" in command else 4)


@pytest.mark.parametrize("command", ON_A_CORPUS[:2])
@pytest.mark.parametrize("text", ["sleep mice\n", "cats\n", "\n"])
def test_a_corpus_in_which_nothing_parses_is_an_error(run, folder, command, text):
    Path("bad.txt").write_text(text)
    result = run(f"{command} bad.txt --json", 1)
    assert "bad.txt" in result.stderr
    assert result.records == list(folder.glob("*.model")) == []


@pytest.mark.parametrize("command", ON_A_CORPUS)
def test_a_file_that_cannot_be_read_is_named(run, command):
    assert "absent.txt" in run(f"{command} absent.txt", 1).stderr
    Path("latin.txt").write_bytes("mice sleep\nsouris rêvent\n".encode("latin-1"))
    message = run(f"{command} latin.txt", 1).stderr
    assert "latin.txt, line 2" in message and "--encoding" in message
    assert "rêvent" in run(f"{command} latin.txt --encoding latin-1").stderr


def test_parse_records(run):
    short, unknown, unparsed, long = run("parse owls.cfg mixed.txt --json").records
    assert short["tree"] == "(S (NP mice) (VP sleep))"
    assert short["log_prob"] == short["sentence_log_prob"] == approx(math.log(SHORT))
    assert long["tree"] == "(S (NP owls) (VP (VP see (NP mice)) (PP in (NP barns))))"
    assert long["log_prob"] == approx(math.log(HIGH))
    assert long["sentence_log_prob"] == approx(math.log(HIGH + LOW))
    for failed in unknown, unparsed:
        assert failed["tree"] is failed["log_prob"] is failed["sentence_log_prob"] is None
    assert "cats" in unknown["reason"] and "no parse" in unparsed["reason"]


def test_parse_reads_standard_input_and_prints_a_line_a_sentence(run):
    lines = run("parse owls.cfg", stdin="\ufeffsleep\r\n\r\n mice\tsleep").stdout.splitlines()
    assert lines == ["(())", "(S (NP mice) (VP sleep))"]


def test_parse_draws(run):
    picture = run("parse owls.cfg --draw", stdin="mice sleep").stdout
    assert picture.splitlines() == ["S", "├── NP ─ mice", "└── VP ─ sleep"]


def test_brackets_in_words_come_back_from_a_printed_tree(run):
    Path("odd.cfg").write_text("S -> 'f(x)' ':)'")
    ((_, tree),) = parse_trees(run("parse odd.cfg", stdin="f(x) :)").stdout)
    assert leaves(tree) == ["f(x)", ":)"]


def test_count_is_exact_or_infinite(run):
    assert [r["parses"] for r in run("count owls.cfg mixed.txt --json").records] == [1, 0, 0, 2]
    Path("many.cfg").write_text("S -> A | B\nA -> A A | 'a'\nB -> B | 'b'")
    records = run("count many.cfg --json", stdin="a " * 40 + "\nb").records
    assert [record["parses"] for record in records] == [680425371729975800390, "infinite"]


def test_perplexity_counts_the_end_as_a_token(run):
    (record,) = run("perplexity owls.cfg --corpus mixed.txt --json").records
    total = math.log(SHORT * (HIGH + LOW))
    assert (record["tokens"], record["unparsed"]) == (9, 2)
    assert record["log_likelihood"] == approx(total)
    assert record["perplexity"] == approx(math.exp(-total / 9))
    assert f"{record['perplexity']:.3f}" in run("perplexity owls.cfg --corpus mixed.txt").stdout


def test_models_are_compared_on_the_same_sentences(run):
    Path("small.cfg").write_text("S -> 'mice' 'sleep' | 'cats' 'sleep'")
    owls, small = run("perplexity owls.cfg small.cfg --corpus mixed.txt --json").records
    assert [(r["tokens"], r["unparsed"], r["left_out"]) for r in (owls, small)] == [(3, 2, 3)] * 2
    assert [owls["log_likelihood"], small["log_likelihood"]] == approx(
        [math.log(SHORT), math.log(0.5)]
    )


def test_check_finds_each_kind_of_problem(run):
    Path("bad.cfg").write_text("S -> A | U | P\nA -> B | 'a'\nB -> A |\nP -> P 'p'\nR -> 'r'")
    (found,) = run("check bad.cfg --json").records
    assert (found["undefined"], found["unproductive"], found["unreachable"]) == (
        ["U"],
        ["P"],
        ["R"],
    )
    assert found["cycles"] == [["A", "B"]]
    assert "Unreachable symbols: R" in run("check bad.cfg --strict", 1).stdout
    assert "No problems" in run("check owls.cfg --corpus corpus.txt --strict").stdout


@pytest.mark.parametrize(("split", "mass"), [(0.9, 1 / 9), (0.5, 1), (0.3, 1)])
def test_check_finds_lost_mass(run, split, mass):
    Path("g.pcfg").write_text(f"S -> S S [{split}] | 'w' [{1 - split}]")
    (found,) = run("check g.pcfg --json").records
    assert found["mass"] == approx(mass, rel=1e-12)
    assert len(found["problems"]) == (mass < 1)


def test_check_measures_coverage(run):
    (found,) = run("check owls.cfg --corpus mixed.txt --json").records
    assert (found["sentences"], found["parsed"], found["unknown_words"]) == (4, 2, {"cats": 1})


def test_show_lists_a_plcgs_switches(run):
    run("train --grammar owls.cfg --corpus corpus.txt --method em --prior 0 --output m")
    switches = {r["switch"]: r["outcomes"] for r in run("show m S VP --top 0 --json").records}
    assert {word: p for word, p in switches["first(S)"].items() if p} == approx(
        {"'owls'": 0.5, "'mice'": 0.5}
    )
    assert {"attach(VP)", "lc(S, NP)"} <= set(switches)
    assert "first(NP)" not in switches
    assert "0.750000  'sleep'" in run("show m VP").stdout
    assert "XP" in run("show m XP", 1).stderr


def test_a_shown_pcfg_reads_back_exactly(run):
    run("train --grammar owls.cfg --corpus corpus.txt --model pcfg --output m")
    Path("m.pcfg").write_text(run("show m --grammar").stdout)
    assert run("parse m.pcfg corpus.txt --json").records == run("parse m corpus.txt --json").records
