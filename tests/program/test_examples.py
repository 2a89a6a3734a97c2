"""Each example, against an answer that is found some other way."""

import math
import re
import runpy
from importlib import import_module
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import lcparse

ROOT = Path(__file__).parents[2]
TRAVEL = ROOT / "corpora" / "travel"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    return import_module


def edges(model, seen):
    query = model._query(seen, ())
    return model._forests([query]).find([query], placed=True).edges.shape[1]


def test_abo(example):
    assert list(example("abo").recovered(30_000).values()) == pytest.approx(
        [0.3, 0.3, 0.4], abs=0.01
    )


def test_naive_bayes_finds_the_parties_and_bic_their_number(example):
    bayes = example("naive_bayes")
    data, models = bayes.ballots(), [bayes.naive_bayes(classes) for classes in (1, 2, 3)]
    assert np.argmax([model.learn(data).bic for model, _, _ in models]) == 1
    assert sorted(models[1][1].probs.values()) == pytest.approx([0.3, 0.7], abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_network_marginals_equal_enumeration(example, seed):
    net, evidence = example("network").random_network(9, seed=seed), {"v2": 1, "v7": 0}
    totals = np.zeros((9, 2))
    for values in product((0, 1), repeat=9):
        world = dict(zip(net.parents, values, strict=True))
        if evidence.items() <= world.items():
            rows = [net.table[v, *(world[p] for p in own)] for v, own in net.parents.items()]
            totals[range(9), values] += math.prod(
                s.probs[x] for s, x in zip(rows, values, strict=True)
            )
    assert list(net.marginals(evidence).values()) == pytest.approx(totals / totals[0].sum())


def test_a_network_costs_in_proportion_to_its_size(example):
    small, large = (example("network").random_network(size) for size in (100, 800))
    assert edges(large.model, [None] * 800) < 9 * edges(small.model, [None] * 100)


def test_a_long_hmm_sequence_equals_the_forward_algorithm(example):
    hmm = example("hmm").casino()
    (rolls,) = hmm.model.sample(length=100_000)
    states = hmm.start.outcomes
    move = np.array([list(hmm.move[state].probs.values()) for state in states])
    show = {roll: np.array([hmm.show[state].probs[roll] for state in states]) for roll in "123456"}
    ahead, total = np.array([0.5, 0.5]), 0.0
    for roll in rolls:
        here = ahead * show[roll]
        ahead, total = here @ move / here.sum(), total + math.log(here.sum())
    assert hmm.model.log_prob(rolls) == pytest.approx(total, rel=1e-12)
    assert len(hmm.model.best(rolls).subgoals) == 100_001
    assert edges(hmm.model, rolls[:8000]) < 8.1 * edges(hmm.model, rolls[:1000])


def test_the_profile_finds_the_zinc_finger(example, shared):
    profile = example("profile_hmm")
    train, test = (
        profile.read_fasta(shared / f"data/zf-c2h2/{x}.fasta") for x in ("train", "test")
    )
    model, acid = profile.profile(23)
    model.learn(train[:200], prior=0.5, noise=0, iterations=15)
    assert re.search("C.{2,4}C.{12}H.{3}H", profile.consensus(acid, 23))
    assert profile.perplexity(model, test[:200]) < 9.38  # the trigram's, on all the data
    assert profile.aligned(model, test[0]).replace("-", "").upper() == test[0]


def test_both_orders_of_linkage_agree(example):
    by_person, by_locus = example("linkage").estimates(1500)
    assert by_person == pytest.approx(by_locus)
    assert by_person[0] == pytest.approx(0.1, abs=0.04)


def test_the_game_reveals_strengths(example):
    game = example("game")
    assert game.recovered(1500) == pytest.approx(game.TRUTH, abs=0.06)


@pytest.mark.parametrize("kind", ["pcfg", "plcg"])
def test_grammars_have_the_built_in_likelihoods_at_every_step(example, kind):
    model = getattr(example(kind), kind)(lcparse.load(TRAVEL / "grammar.cfg").grammar())
    data = [line.split() for line in (TRAVEL / "train.txt").read_text().splitlines()]
    built_in = lcparse.train(TRAVEL / "grammar.cfg", data, kind, prior=0, iterations=8).training
    found = model.learn(data, iterations=8, noise=0)
    assert found.log_likelihood == pytest.approx(built_in.log_likelihood, rel=1e-12)


def test_glr_has_the_grammar_s_parses_and_sums_to_one(example):
    model = example("pglr").model
    sentences = ["nvn" + "pn" * k for k in range(4)]
    assert [len(list(model.explanations(s))) for s in sentences] == [1, 2, 5, 14]
    assert model.prob("nvnvn") == 0 < model.success() < 1
    assert np.exp(model.log_probs([None] * n for n in range(40))).sum() == pytest.approx(
        1, abs=1e-4
    )
    assert model.sample(2000).count(tuple("nvn")) / 2000 == pytest.approx(
        model.prob("nvn"), abs=0.03
    )


@pytest.mark.parametrize("name", ["network", "pglr", "plcg"])
def test_examples_run_as_scripts(example, name, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [name])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert re.search(r"\d\.\d{4}", capsys.readouterr().out)
