"""A job that is cut off anywhere, and run again, ends as if it had not been."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import lcparse
from lcparse.learn.objective import Data
from lcparse.learn.progress import Callback
from lcparse.learn.settings import METHODS

LCPARSE = Path(sys.executable).with_name("lcparse")
TRAVEL = Path(__file__).parents[2] / "corpora" / "travel"
GRAMMAR = lcparse.load(TRAVEL / "grammar.cfg")
SENTENCES = (TRAVEL / "train.txt").read_text().splitlines()


class CrashError(Exception):
    pass


class Crash(Callback):
    def __init__(self, number):
        self.number = number

    def stepped(self, step):
        if step.number == self.number:
            raise CrashError


def train(sentences=SENTENCES[:40], **options):
    return lcparse.train(GRAMMAR, sentences, checkpoint_every=0, **options)


def outcome(model):
    arrays = {name: array.tobytes() for name, array in model.stored().arrays.items()}
    return arrays, vars(model.training) | {"seconds": None, "checkpoints": None}


@pytest.mark.parametrize(
    "options",
    [{"method": method, "iterations": 8, "batches": 3, "restarts": 1} for method in METHODS]
    + [{}, {"method": "anneal"}, {"held_out": SENTENCES[40:60], "restarts": 2, "patience": 2}],
)
def test_every_method_goes_on_exactly(tmp_path, caplog, options):
    whole, path = train(**options), tmp_path / "state"
    steps = len(whole.training.log_likelihood)
    for number in sorted({0, 2, 5, steps // 2, steps - 3, steps - 2}):
        with pytest.raises(CrashError):
            train(checkpoint=path, callback=Crash(number), **options)
    resumed = train(checkpoint=path, threads=1, **options)
    assert outcome(resumed) == outcome(whole)
    assert f"Going on from step {number}," in caplog.text
    assert resumed.training.checkpoints == [str(path)]


def test_a_processor_that_rounds_otherwise_goes_on(tmp_path, caplog, monkeypatch):
    with pytest.raises(CrashError):
        train(checkpoint=tmp_path / "state", callback=Crash(3))
    expect = Data.expect

    def rounded_otherwise(*arguments):
        exact = expect(*arguments)
        return type(exact)(*(values * (1 + 1e-14) for values in exact))

    monkeypatch.setattr(Data, "expect", rounded_otherwise)
    train(checkpoint=tmp_path / "state")
    assert "Going on from step 3," in caplog.text


@pytest.mark.parametrize(
    "change", [{"prior": 0.5}, {"tolerance": 0.5}, {"sentences": SENTENCES[:41]}, {"method": "em"}]
)
def test_another_job_starts_afresh(tmp_path, caplog, change):
    with pytest.raises(CrashError):
        train(checkpoint=tmp_path / "state", callback=Crash(3))
    assert outcome(train(checkpoint=tmp_path / "state", **change)) == outcome(train(**change))
    assert "afresh" in caplog.text


def test_another_jobs_checkpoint_is_set_aside(tmp_path, caplog):
    for prior in (0.1, 0.2, 0.3):
        with pytest.raises(CrashError):
            train(checkpoint=tmp_path / "state", callback=Crash(3), prior=prior)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["state", "state.old", "state.old1"]
    assert "state.old1" in caplog.text and "Going on" not in caplog.text
    assert outcome(train(checkpoint=tmp_path / "state.old", prior=0.1)) == outcome(train(prior=0.1))
    assert "Going on from step 3," in caplog.text


def test_other_files_are_left_alone(tmp_path):
    (tmp_path / "notes").write_text("precious")
    GRAMMAR.save(tmp_path / "model")
    for path in tmp_path.iterdir():
        before = path.read_bytes()
        with pytest.raises(lcparse.InputError, match="not a whole checkpoint"):
            train(checkpoint=path)
        assert path.read_bytes() == before


def test_the_same_command_goes_on_after_a_hard_kill(tmp_path):
    command = [LCPARSE, "train", "--grammar", TRAVEL / "grammar.cfg", "--json", "--restarts", "20"]
    command += ["--corpus", TRAVEL / "train.txt", "--output", tmp_path / "m"]
    with subprocess.Popen([*command, "--checkpoint-every", "0"]) as process:
        while process.poll() is None and not (tmp_path / "m.checkpoint").exists():
            time.sleep(0.01)
        process.kill()
    assert not (tmp_path / "m").exists()
    again = subprocess.run(command, capture_output=True, text=True, check=True)
    whole = lcparse.train(GRAMMAR, SENTENCES, restarts=20)
    assert "Going on from step" in again.stderr
    assert json.loads(again.stdout)["log_likelihood"] == whole.training.log_likelihood
    assert lcparse.load(tmp_path / "m").score(SENTENCES).log_probs.tolist() == (
        whole.score(SENTENCES).log_probs.tolist()
    )
    assert not (tmp_path / "m.checkpoint").exists()
