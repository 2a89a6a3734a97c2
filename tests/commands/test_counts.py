"""A line with a count stands for that many copies of the line, in every learner and score."""

from collections import Counter
from pathlib import Path

import pytest

import lcparse

COUNTS = {"owls see mice in barns": 7, "mice sleep": 23, "sleep mice": 2, "owls sleep in barns": 11}
COUNTS |= {"barns see owls": 1, "owls see owls": 0}


@pytest.fixture(autouse=True)
def corpora(folder):
    Path("counted.txt").write_text("".join(f"{n:7} {text}\n" for text, n in COUNTS.items()))
    Path("copies.txt").write_text("".join(f"{text}\n" * n for text, n in COUNTS.items()))


def both(run, line):
    """The records for the counted corpus and for the copies."""
    counted = run(line.format("counted.txt") + " --counts --json")
    return counted.records, run(line.format("copies.txt") + " --json").records


@pytest.mark.parametrize(
    "command",
    [
        "train --grammar owls.cfg --model plcg --held-out {0}",
        "train --grammar owls.cfg --model pcfg",
        "train --grammar owls.cfg --model pcfg --latent 1",
        "chunk train --characters --held-out {0}",
        "chunk train --grammar owls.cfg",
    ],
)
def test_training(run, command):
    (counted,), (copies,) = both(run, command + " --corpus {0} --output m.model")
    assert counted["log_likelihood"] == pytest.approx(copies["log_likelihood"])
    assert counted.get("held_out") == pytest.approx(copies.get("held_out"))


def test_perplexity(run):
    (counted,), (copies,) = both(run, "perplexity owls.cfg --corpus {0}")
    assert counted == pytest.approx(copies)
    assert (counted["sentences"], counted["unparsed"]) == (42, 2)


def test_compare():
    counted = lcparse.compare("owls.cfg", "counted.txt", order=3, counts=True)
    copies = lcparse.compare("owls.cfg", "copies.txt", order=3)
    assert counted._replace(rows=[]) == copies._replace(rows=[])
    for ours, theirs in zip(counted.rows, copies.rows, strict=True):
        assert ours.log_likelihood == pytest.approx(theirs.log_likelihood, rel=1e-4)
        assert ours.weights == pytest.approx(theirs.weights, abs=1e-4)
        assert ours.interval == pytest.approx(theirs.interval, rel=0.05)


def test_the_compare_command(run):
    counted, copies = both(run, "compare --grammar owls.cfg --corpus {0} --order 2")
    assert counted[0]["perplexity"] == pytest.approx(copies[0]["perplexity"], rel=1e-4)


def test_a_count_costs_nothing():
    corpus = Counter({"mice sleep": 3 * 10**11, ("owls", "sleep"): 10**11})
    model = lcparse.train("owls.cfg", corpus, "pcfg")
    assert model.log_prob("mice sleep") == pytest.approx(-0.287682)
    lines = ["300000000000 mice sleep", "100000000000\towls sleep"]
    assert model.perplexity(lines, counts=True) == model.perplexity(corpus)
    assert lcparse.compare("owls.cfg", corpus, order=2).sentences == 4 * 10**10
    chunks = lcparse.train_chunks({"abab": 10**12, "ab": 10**12}, characters=True)
    assert chunks.perplexity(["ab", "abab"]) < 1.3


@pytest.mark.parametrize(
    "line", ["mice sleep\t3", "-1 mice", "0.5 mice", "3", "1" * 5000 + " mice"]
)
def test_a_line_with_no_count_is_refused(run, line):
    Path("bad.txt").write_text(f"2 mice sleep\n{line}\n")
    message = run("perplexity owls.cfg --corpus bad.txt --counts", 1).stderr
    assert "bad.txt, line 2: expected a count" in message


@pytest.mark.parametrize("command", ["chunk train --characters", "train --grammar owls.cfg"])
def test_the_option_is_named(run, command):
    Path("mixed.txt").write_text("3 mice sleep\n2 owls sleep\n")
    result = run(f"{command} --corpus mixed.txt --output m.model", int("grammar" in command))
    assert result.stderr.count("--counts") == 1
