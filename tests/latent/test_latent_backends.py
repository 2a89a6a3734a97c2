"""Hidden states are the same in memory, on disk and on a cluster."""

import pytest

import lcparse
from lcparse.chart.planner import Charts
from lcparse.models.latent import forests, gold, shaping
from lcparse.run import spill


@pytest.fixture(params=["trees", "sentences"])
def train(request, kind, travel):
    def on_either(**options):
        if request.param == "trees":
            given, train = [travel / "treebank/train.mrg"], lcparse.train_treebank
        else:
            given, train = [travel / "grammar.cfg", travel / "train.txt"], lcparse.train
        return train(*given, kind, latent=2, iterations=3, **options)

    return on_either


def counts(model):
    return model.engine.refinements[0].counts.tolist()


def test_forests_on_disk_give_the_same_states(train, monkeypatch):
    expected, mapped = counts(train()), []
    monkeypatch.setattr(spill, "_SMALL", 1)
    monkeypatch.setattr(
        forests, "loaded", lambda one: spill.loaded(mapped.append(type(one)) or one)
    )
    assert counts(train(memory=0, threads=3)) == expected
    assert spill.Spilled in mapped


def test_workers_give_the_same_states_and_the_client_has_no_forest(train, client, monkeypatch):
    expected = counts(train())
    monkeypatch.delattr(Charts, "search")
    monkeypatch.delattr(gold, "Builder")
    monkeypatch.delattr(shaping.WeightShapes, "nodes")
    assert counts(train(scheduler=client)) == expected


def test_workers_give_the_same_scores(train, client, travel):
    model, corpus = train(), [*(travel / "test.txt").read_text().splitlines(), "flight a a"]
    here, there = model.score(corpus), model.score(corpus, scheduler=client)
    assert here.log_probs.tolist() == there.log_probs.tolist()
    assert here.failures == there.failures


def test_workers_choose_the_same_rounds(client, travel):
    here, there = (
        lcparse.train_treebank(travel / "treebank/train.mrg", "pcfg", latent="auto", scheduler=at)
        for at in (None, client)
    )
    assert counts(here) == counts(there)


def test_a_counted_sentence_is_a_repeated_one(travel):
    lines = list(dict.fromkeys((travel / "train.txt").read_text().splitlines()))[:40]
    times = [1 + number % 3 for number in range(len(lines))]
    repeated = [line for line, n in zip(lines, times, strict=True) for _ in range(n)]
    counted = [f"{n}\t{line}" for line, n in zip(lines, times, strict=True)]
    one, other = (
        lcparse.train(travel / "grammar.cfg", corpus, latent=1, iterations=3, counts=has_counts)
        for corpus, has_counts in ((repeated, False), (counted, True))
    )
    assert counts(one) == pytest.approx(counts(other))
