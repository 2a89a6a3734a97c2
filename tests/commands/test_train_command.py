import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

import lcparse

TRAIN = "train --grammar owls.cfg --corpus corpus.txt"


def test_the_record(run, kind):
    line = f"{TRAIN} --model {kind} --method em --prior 0 --iterations 3 --threads 1 --json"
    (record,) = run(f"{line} --output my.model").records
    model = lcparse.load("my.model")
    assert (model.kind, record["skipped"], len(record["log_likelihood"])) == (kind, 0, 4)
    assert record["log_likelihood"][-1] == approx(model.score("corpus.txt").log_probs.sum())
    assert set(record["seconds"]) == {"parse", "learn"}
    assert min(record["seconds"].values()) > 0


def test_the_prior_is_added_to_every_count(run):
    Path("three.cfg").write_text("S -> 'a' | 'b' | 'c'")
    Path("a.txt").write_text("a\na\na\nb\n")
    run("train --grammar three.cfg --corpus a.txt --model pcfg --method em --prior 2 --output m")
    (switch,) = run("show m --json").records
    assert list(switch["outcomes"].values()) == approx([0.5, 0.3, 0.2])


def test_with_no_output_it_says_a_name_and_replaces_no_file(run, folder):
    first = run(TRAIN)
    (saved,) = folder.glob("*.model")
    assert first.stdout == ""
    assert saved.name in first.stderr
    assert lcparse.load(saved).kind == "plcg"
    saved.write_text("precious")
    second = run(TRAIN)
    (other,) = set(folder.glob("*.model")) - {saved}
    assert other.name in second.stderr
    assert saved.read_text() == "precious"


def test_output_is_replaced_only_by_a_whole_model(run, folder):
    run(f"{TRAIN} --model pcfg --output my.model")
    Path("bad.txt").write_text("sleep mice\n")
    before = set(folder.iterdir())
    run("train --grammar owls.cfg --corpus bad.txt --output my.model", 1)
    assert lcparse.load("my.model").kind == "pcfg"
    run(f"{TRAIN} --output my.model")
    assert lcparse.load("my.model").kind == "plcg"
    assert set(folder.iterdir()) == before


@pytest.mark.parametrize("output", ["owls.cfg", "corpus.txt", "missing/my.model", "."])
def test_a_bad_output_is_refused_before_training(run, folder, output):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert "Trained" not in run(f"{TRAIN} --output {output}", 1).stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_sentences_that_fail_are_skipped(run):
    Path("good.txt").write_text("mice sleep\nowls see mice in barns\n")
    line = "train --grammar owls.cfg --method em --iterations 2 --json --corpus"
    (mixed,), (good,) = (run(f"{line} {name}").records for name in ("mixed.txt", "good.txt"))
    assert (mixed["skipped"], good["skipped"]) == (2, 0)
    assert mixed["log_likelihood"] == approx(good["log_likelihood"])


@pytest.mark.parametrize(
    "option", ["--prior -1", "--prior nan", "--iterations -1", "--tolerance -1", "--method magic"]
)
def test_a_senseless_setting_is_refused_by_name(run, option):
    assert option.split()[0].strip("-") in run(f"{TRAIN} {option}", 2).stderr


def test_a_treebank_gives_a_parser_for_any_words(run, travel, kind):
    trees = shlex.quote(str(travel / "treebank/train.mrg"))
    (record,) = run(f"train --treebank {trees} --model {kind} --output m --json").records
    assert record["trees"] == 120
    (parse,) = run("parse m --json", stdin="show me zeppelins").records
    assert "zeppelins)" in parse["tree"]


@pytest.mark.parametrize("option", ["--prior 1", "--restarts 1", "--method vb"])
def test_latent_refuses_what_its_rounds_would_ignore(run, option):
    message = run(f"{TRAIN} --latent 1 {option}", 2).stderr
    assert f"--latent does not go with {option.split()[0]}" in message


def test_a_treebank_takes_options_of_em_only_for_latent_rounds(run, travel, folder):
    line = f"train --treebank {shlex.quote(str(travel / 'treebank/test.mrg'))} --output m"
    assert "--corpus or --latent" in run(f"{line} --iterations 2", 2).stderr
    (record,) = run(f"{line} --latent 1 --iterations 2 --checkpoint-every 0 --json").records
    assert len(record["log_likelihood"]) == 3 * 3  # two runs after the split, one after the merge
    assert not list(folder.glob("m.*"))


# The command line, but for a real Ctrl-C sent to itself once it reports step 3.
INTERRUPTED = """
import signal
from lcparse.cli import progress, run

signal.signal(signal.SIGINT, signal.default_int_handler)
progress.Bars.stepped = lambda _, step: step.number == 3 and signal.raise_signal(signal.SIGINT)
run()
"""


def test_ctrl_c_saves_and_training_goes_on_from_there(run, kind):
    line = f"{TRAIN} --model {kind} --method em --prior 0.5 --json"
    command = [sys.executable, "-c", INTERRUPTED, *line.split(), "--iterations=50", "--output=m"]
    stopped = subprocess.run(command, capture_output=True, text=True)
    assert stopped.returncode == 128 + signal.SIGINT, stopped.stderr
    assert "Traceback" not in stopped.stderr
    advice = stopped.stderr.partition("To go on: lcparse ")[2]
    assert "--resume m" in advice
    (resumed,) = run(f"{advice} --iterations 2 --json").records
    (whole,) = run(f"{line} --iterations 5").records
    assert resumed["log_likelihood"] == approx(whole["log_likelihood"][3:], rel=1e-12)
