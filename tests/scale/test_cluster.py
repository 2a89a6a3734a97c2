"""A real Dask cluster on loopback gives the local numbers, even if a worker is killed."""

import os
import signal
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

import lcparse
from lcparse.chart import planner as charts
from lcparse.cli import main
from lcparse.learn.progress import Callback
from lcparse.model import forests
from lcparse.models import sentences
from lcparse.run import threads

TRAVEL = Path(__file__).parents[2] / "corpora" / "travel"
GIVEN = TRAVEL / "grammar.cfg", TRAVEL / "train.txt"


@pytest.fixture(autouse=True)
def many_shards(monkeypatch):
    monkeypatch.setattr(sentences, "SHARD", 45)


def figures(**options):
    record = lcparse.train(*GIVEN, iterations=6, **options).training
    return record.log_likelihood, record.held_out


@pytest.mark.parametrize(
    "options",
    [
        {"method": "accelerated", "held_out": TRAVEL / "test.txt"},
        {"method": "viterbi", "model": "pcfg", "memory": 0},
        {"method": "online", "batches": 2},
    ],
)
def test_workers_give_the_local_numbers(client, options):
    class Check(Callback):
        def stepped(self, step):
            assert all(client.run(lambda dask_worker: len(dask_worker.state.actors)).values())

    assert figures(scheduler=client, callback=Check(), **options) == figures(**options)


def test_dense_charts_and_bundles_travel_too(client, monkeypatch):
    monkeypatch.setattr(forests, "MAX_BUNDLES", 3)
    assert figures(scheduler=client.scheduler.address, memory=0) == figures()
    monkeypatch.setattr(charts, "_SHORT", 0)
    monkeypatch.setattr(charts, "_SWEEP", 1e9)
    listed = GIVEN[1].read_text().splitlines()  # a list is planned here, where the patches hold
    there, here = (
        lcparse.train(GIVEN[0], listed, iterations=3, scheduler=at) for at in (client, None)
    )
    assert there.training.log_likelihood == here.training.log_likelihood


def test_the_client_neither_parses_lines_nor_builds_forests(client, monkeypatch, tmp_path, caplog):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text(GIVEN[1].read_text() + "flight a book\nbook a zeppelin\n")
    expected = lcparse.train(GIVEN[0], corpus, iterations=2).training
    messages = caplog.messages
    caplog.clear()
    monkeypatch.delattr(charts.Charts, "search")
    monkeypatch.delattr("lcparse.formats.corpus.parse_sentence")
    found = lcparse.train(GIVEN[0], corpus, iterations=2, scheduler=client).training
    assert (found.log_likelihood, found.skipped) == (expected.log_likelihood, 2)
    assert caplog.messages == [message for message in messages if "line 30" in message]


def test_bad_input_that_a_worker_meets_is_named_by_its_line(client, tmp_path):
    (tmp_path / "tagged.txt").write_text("a/B\n" * 50 + "untagged\n")
    with pytest.raises(lcparse.InputError, match="line 51"):
        lcparse.train(GIVEN[0], tmp_path / "tagged.txt", form="tagged", scheduler=client)


def test_hidden_states_are_learned_there_too(client):
    assert figures(scheduler=client, latent=1) == figures(latent=1)
    trees = TRAVEL / "treebank/test.mrg"
    there, here = (lcparse.train_treebank(trees, latent=1, scheduler=at) for at in (client, None))
    assert there.training.log_likelihood == here.training.log_likelihood


def test_parses_are_the_local_ones(client, tmp_path):
    (tmp_path / "deep.cfg").write_text("S -> 'a' S | 'a'\n")
    (tmp_path / "deep.txt").write_text("a " * 600 + "\nb\na a\n")
    for files in (GIVEN, (tmp_path / "deep.cfg", tmp_path / "deep.txt")):
        command = ["parse", *map(str, files)]
        there = CliRunner().invoke(main, [*command, "--scheduler", client.scheduler.address])
        assert there.exit_code == 0
        assert there.stdout == CliRunner().invoke(main, command).stdout
    model = lcparse.load(GIVEN[0])
    assert model.parse_all(GIVEN[1], scheduler=client) == model.parse_all(GIVEN[1])


@pytest.mark.parametrize("is_noticed_first", [False, True])
def test_a_killed_worker_changes_nothing(client, caplog, is_noticed_first):
    class Kill(Callback):
        def stepped(self, step):
            if step.number == 2:
                address, process = min(client.run(os.getpid).items())
                os.kill(process, signal.SIGKILL)
                while is_noticed_first and address in client.nthreads():
                    time.sleep(0.05)
                time.sleep(0.2 * is_noticed_first)  # for the news to reach the client

    client.wait_for_workers(2)
    assert figures(scheduler=client, callback=Kill()) == figures()
    assert "A worker was lost" in caplog.text


def test_an_adaptive_cluster_with_no_workers_is_woken():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        with distributed.Client(cluster, set_as_default=False) as client:
            assert figures(scheduler=client) == figures()


def test_the_default_threads_are_those_that_the_process_may_use(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # one of the limits that joblib reads
    assert threads.cores.__wrapped__() == 1
