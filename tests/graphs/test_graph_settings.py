"""Where forests are kept, and whether a run was cut short, change no result."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from lcparse import graphs
from lcparse.cli import main
from lcparse.graphs.search import forests
from lcparse.learn.progress import Callback
from lcparse.run.spill import Spilled

HRG = graphs.load(Path(__file__).resolve().parents[2] / "corpora/graphs/series-parallel.hrg")
SAMPLE = HRG.sample(600, max_size=30)


def figures(**options):
    model = graphs.train(HRG, SAMPLE, capped_at=30, held_out=SAMPLE[:50], iterations=4, **options)
    return model.probs.tolist(), model.training.log_likelihood, model.training.held_out


def test_forests_past_the_memory_are_swept_from_disk(monkeypatch):
    swept, expect = [], Spilled.expect
    monkeypatch.setattr(Spilled, "expect", lambda *given: swept.append(1) or expect(*given))
    usual = figures()
    assert not swept
    assert figures(memory=0) == usual
    assert swept


def test_workers_give_the_local_numbers(client, monkeypatch):
    class Check(Callback):
        def stepped(self, step):
            assert any(client.run(lambda dask_worker: len(dask_worker.state.actors)).values())

    local, scores = figures(), HRG.score(SAMPLE).log_probs.tolist()
    monkeypatch.delattr(forests, "make_store")  # so that nothing is searched here
    assert figures(scheduler=client, callback=Check()) == local
    assert HRG.score(SAMPLE, scheduler=client).log_probs.tolist() == scores


def test_workers_give_the_local_parses(client, monkeypatch):
    given = [*SAMPLE, "(1, 2) (2, 1)", "'new'(1, 2)"]
    local = list(HRG.parse_all(given))
    monkeypatch.delattr(forests, "make_store")  # so that nothing is searched here
    assert list(HRG.parse_all(given, scheduler=client)) == local
    words = ["graph", "parse", HRG.grammar.source, "--scheduler", client.scheduler.address]
    assert CliRunner().invoke(main, words, "(1,2) (2,3)").stdout == "(S:2 (S:1 ) (S:1 ))\n"


def test_a_run_goes_on_from_its_checkpoint(tmp_path, caplog):
    class Crash(Callback):
        def stepped(self, step):
            if step.number == 2:
                raise SystemExit

    options = {"checkpoint": tmp_path / "state", "checkpoint_every": 0}
    with pytest.raises(SystemExit):
        figures(callback=Crash(), **options)
    assert figures(**options) == figures()
    assert "Going on from step 2" in caplog.text
    assert options["checkpoint"].exists()  # until the model is saved
