"""Memory, a cluster and checkpoints change how chunks are trained, and never the result."""

import numpy as np
import pytest

import lcparse
from lcparse.formats.grammars.notation import parse_grammar
from lcparse.learn.progress import Callback
from lcparse.models.chunks import forests
from lcparse.run import spill


class Killer(Callback):
    def __init__(self, number):
        self.steps_left = number

    def stepped(self, step):
        self.steps_left -= 1
        if self.steps_left < 0:
            raise SystemExit


@pytest.fixture(scope="module", params=["search", "grammar"])
def train(request, travel):
    lines = (travel / "train.txt").read_text().splitlines()[:60]
    letters = " | ".join(map(repr, sorted(set("".join(lines)) - {" "})))
    grammar = parse_grammar(f"G -> L | L L\nL -> {letters}") if request.param == "grammar" else None
    usual = {"characters": True, "dependent": True, "iterations": 6}
    return lambda **options: lcparse.train_chunks(lines, grammar, **usual | options)


@pytest.fixture(scope="module")
def plain(train):
    return train()


def assert_same(model, other):
    assert model.training.log_likelihood == other.training.log_likelihood
    assert model.stored().fields == other.stored().fields
    np.testing.assert_equal(model.stored().arrays, other.stored().arrays)


def calls(monkeypatch, owner, name):
    made, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: made.append(1) or method(*given))
    return made


def test_forests_past_the_memory_go_to_disk(train, plain, monkeypatch):
    mapped = calls(monkeypatch, spill.Spilled, "packed")
    assert_same(train(memory=0), plain)
    assert len(mapped) >= len(plain.training.log_likelihood)


def test_with_a_cluster_the_client_builds_no_chart(train, plain, client, monkeypatch):
    monkeypatch.setattr(forests, "build_chart", None)  # the workers are other processes
    assert_same(train(scheduler=client), plain)
    with pytest.raises(TypeError, match="not callable"):
        train()


@pytest.mark.parametrize("share", [0.3, 0.6, 0.95])
def test_a_killed_job_goes_on_from_its_checkpoint(train, plain, share, tmp_path, caplog):
    options = {"checkpoint": tmp_path / "state", "checkpoint_every": 0}
    with pytest.raises(SystemExit):
        train(callback=Killer(int(share * len(plain.training.log_likelihood))), **options)
    assert_same(resumed := train(**options), plain)
    with pytest.raises(lcparse.InputError):
        resumed.save(tmp_path / "missing" / "model")
    assert "Going on" in caplog.text and options["checkpoint"].exists()
    resumed.save(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_only_the_same_job_takes_a_checkpoint(train, tmp_path, caplog):
    options = {"checkpoint": tmp_path / "state", "checkpoint_every": 0}
    with pytest.raises(SystemExit):
        train(callback=Killer(5), **options)
    assert_same(train(dependent=False, **options), train(dependent=False))
    assert "afresh" in caplog.text
    options["checkpoint"].write_text("notes")
    with pytest.raises(lcparse.InputError, match="not a whole checkpoint"):
        train(**options)
