"""Every kind of model answers the same questions in the same way."""

import math
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import lcparse
from examples.segmenter import TEXTS, WORDS, Segmenter
from lcparse import graphs
from lcparse.program import SequenceProgram, Switch, emit, tabled

TRAVEL = Path(__file__).parents[2] / "corpora" / "travel"
LINES = (TRAVEL / "train.txt").read_text().splitlines()[:20]


def tosses():
    coin, stop = Switch("coin", "ht"), Switch("stop", [True, False])

    @tabled
    def toss():
        emit(coin)
        if not stop():
            toss()

    return SequenceProgram(toss)


def paths():
    return graphs.GraphModel.from_text("S(x, y) -> (x, y) [0.7] | S(x, z) S(z, y) [0.3]")


KINDS = {
    "pcfg": (lambda: lcparse.load(TRAVEL / "grammar.cfg"), LINES),
    "plcg": (lambda: lcparse.load(TRAVEL / "grammar.cfg").converted("plcg"), LINES),
    "treebank": (lambda: lcparse.train_treebank(TRAVEL / "treebank/test.mrg"), ["book a yak"]),
    "latent": (lambda: lcparse.train(TRAVEL / "grammar.cfg", LINES, latent=1), LINES),
    "chunks": (lambda: lcparse.train_chunks(LINES, characters=True), LINES),
    "graphs": (paths, ["(a, b) (b, c) (c, d)", "(a, b)"]),
    "program": (tosses, ["hht", "t"]),
    "own": (lambda: Segmenter(WORDS), TEXTS),
}


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    make, data = KINDS[request.param]
    return request.param, make(), data


def test_a_posterior_agrees_with_the_score(case):
    _, model, data = case
    posterior = model.posterior(data[0])
    assert isinstance(model, lcparse.Model) and isinstance(posterior, lcparse.Posterior)
    assert posterior.log_prob == approx(model.score(data).log_probs[0])
    assert -math.inf < posterior.log_prob == approx(model.log_prob(data[0]))
    assert posterior.reason is None
    assert str(posterior.best()) == str(next(posterior.kbest(1)))
    assert list(map(str, posterior.sample(3, seed=1))) == list(
        map(str, posterior.sample(3, seed=1))
    )
    assert min(posterior.marginals().values()) > 0


def test_fit_reports_the_likelihood_of_the_model_that_it_gives(case):
    name, model, data = case
    if name == "latent":
        with pytest.raises(lcparse.InputError, match="cannot be trained further"):
            model.fit(data)
        return
    fitted = model.fit(data, iterations=2)
    assert fitted.training.log_likelihood[-1] == approx(fitted.score(data).log_probs.sum())


def test_samples_are_observations(case):
    name, model, _ = case
    if name != "own":  # its class defines no sampler
        drawn = model.sample(3, seed=1)
        assert isinstance(drawn, list)
        assert np.isfinite(model.score(drawn).log_probs).sum() == 3


def test_one_function_loads_every_file_that_needs_no_code(case, tmp_path):
    name, model, data = case
    model.save(tmp_path / "my.model")
    if name == "program":
        with pytest.raises(lcparse.InputError, match=r"lcparse\.program\.load"):
            lcparse.load(tmp_path / "my.model")
        return
    loaded = lcparse.load(tmp_path / "my.model")
    assert type(loaded) is type(model)
    assert loaded.score(data).log_probs == approx(model.score(data).log_probs)
    assert list(map(str, loaded.show(2))) == list(map(str, model.show(2)))
