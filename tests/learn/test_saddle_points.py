"""Default training parts symbols that start alike."""

import math
from itertools import pairwise

import pytest

import lcparse
from lcparse.learn import methods
from lcparse.program import Program, Switch

RIGHT = "A A | A B | B A | B B | 'owls' | 'hunt' | 'sleep' | 'now'"
CORPUS = ["owls hunt now", "owls sleep now"]


@pytest.fixture(params=["S -> A | B", "S -> A [0.3] | B [0.7]"])
def symmetric(request, tmp_path):
    right = RIGHT.replace(" |", " [0.125] |") + " [0.125]" if "[" in request.param else RIGHT
    (path := tmp_path / "g.cfg").write_text(f"{request.param}\nA -> {right}\nB -> {right}\n")
    return path


@pytest.mark.parametrize("seed", range(4))
def test_a_symmetric_grammar_does_as_well_as_with_restarts(symmetric, kind, seed):
    def trained(**options):
        return lcparse.train(symmetric, CORPUS, kind, **options).training

    best = trained(restarts=20).objective
    assert trained(method="em").objective < best - 1
    assert trained(seed=seed).objective == pytest.approx(best, abs=0.01)
    assert trained(seed=seed).log_likelihood == trained(seed=seed).log_likelihood


def test_the_likelihood_still_never_falls(symmetric, kind):
    history = lcparse.train(symmetric, CORPUS, kind, prior=0).training.log_likelihood
    assert all(after >= before - 1e-9 for before, after in pairwise(history))


def test_a_program_whose_coins_start_alike():
    which, first, second = (Switch(name, "ht") for name in ("which", "first", "second"))

    def tosses():
        coin = first if which() == "h" else second
        return coin() + coin() + coin()

    record = Program(tosses).learn({"hhh": 10, "ttt": 10}, noise=0)
    assert record.log_likelihood[-1] == pytest.approx(20 * math.log(0.5), abs=1e-3)


def test_an_ordinary_grammar_keeps_its_result_at_little_cost(travel, kind, monkeypatch):
    def trained():
        return lcparse.train(travel / "grammar.cfg", travel / "train.txt", kind).training

    checked = trained()
    monkeypatch.setitem(methods.BY_NAME, "accelerated", methods.accelerated)
    assert checked.log_likelihood == (unchecked := trained()).log_likelihood
    assert checked.passes <= unchecked.passes + 6
