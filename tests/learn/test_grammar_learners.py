"""Every method on the PLCG and the PCFG."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import lcparse
from lcparse.chart.corpus import Observed
from lcparse.cli import main
from lcparse.forest.layered import Layered
from lcparse.learn.settings import METHODS
from lcparse.models.sentences import as_corpus
from lcparse.run.backend import Threads
from lcparse.run.batches import Batches

TRAVEL = Path(__file__).parents[2] / "corpora" / "travel"
GRAMMAR, TRAIN, TEST = (str(TRAVEL / name) for name in ("grammar.cfg", "train.txt", "test.txt"))
kinds = pytest.mark.parametrize("kind", ["plcg", "pcfg"])


@kinds
@pytest.mark.parametrize("method", METHODS)
def test_the_model_has_the_likelihood_that_training_reports(kind, method):
    model = lcparse.train(GRAMMAR, TRAIN, kind, method=method, held_out=TEST)
    training = model.training
    assert training.log_likelihood[-1] == pytest.approx(model.score(TRAIN).log_probs.sum())
    assert training.held_out[-1] == pytest.approx(model.score(TEST).log_probs.sum())
    assert training.held_out[-1] == max(training.held_out) > training.held_out[0]


@kinds
@pytest.mark.parametrize("method", METHODS)
def test_cycles_and_empty_rules(kind, method, tmp_path):
    (grammar := tmp_path / "g.cfg").write_text("S -> A S | S | A | 'x'\nA -> S | A A | 'y' |\n")
    corpus = ["x", "y x", "y y x", "y", "x"]
    model = lcparse.train(grammar, corpus, kind, method=method)
    first, *_, last = model.training.log_likelihood
    assert first < last == pytest.approx(model.score(corpus).log_probs.sum())


@kinds
def test_best_counts_and_selections_agree_in_both_forms(kind):
    model = lcparse.train(GRAMMAR, TRAIN, kind, iterations=2)
    charts, sentences = model.engine.chart_model.charts, as_corpus(TEST).sentences[:12]
    observed = Observed(charts, sentences)
    times, chosen = np.arange(1.0, len(observed.observations) + 1), np.array([1, 4, 7])
    best = np.array([tree.logprob() * math.log(2) for tree in model.parse_all(sentences)])
    for build in (charts.packed, charts.dense):
        upper = Batches(
            Threads().hold(build, [observed.observations[:5], observed.observations[5:]])
        )
        forest = Layered(upper, charts.formalism.weights(upper.outcomes))
        weights = model.engine.chart_model.probs(forest.outcomes)
        log_probs, counts = forest.best_counts(weights, times)
        assert log_probs[observed.which] == pytest.approx(best)
        assert counts @ np.log(weights) == pytest.approx(times @ log_probs)
        part = forest.select(chosen)
        own = part.log_probs(model.engine.chart_model.probs(part.outcomes))
        assert own == pytest.approx(forest.log_probs(weights)[chosen])


@kinds
def test_a_cap_on_length_is_corrected_for(kind, tmp_path):
    (grammar := tmp_path / "g.cfg").write_text("S -> 'a' S | 'b' S | 'c'\n")
    corpus = ["c"] * 16 + ["a c", "b c"] * 4 + ["a a c", "a b c", "b a c", "b b c"]
    model = lcparse.train(grammar, corpus, kind, prior=0, capped_at=3, tolerance=1e-12)
    assert math.exp(model.log_prob("a c")) == pytest.approx(1 / 8, abs=1e-5)
    expected = sum(n * k * math.log(n / 28) for n, k in ((16, 1), (4, 2), (1, 4)))
    assert model.training.log_likelihood[-1] == pytest.approx(expected)
    with pytest.raises(lcparse.InputError, match="line 25: a size of 3 is past the cap"):
        lcparse.train(grammar, corpus, kind, capped_at=2)


def test_the_command_takes_the_options(tmp_path):
    def train(*options):
        files = ["--grammar", GRAMMAR, "--corpus", TRAIN, "--output", str(tmp_path / "m")]
        return CliRunner().invoke(main, ["train", *files, "--json", *options])

    record = json.loads(train("--method", "vb", "--held-out", TEST, "--restarts", "1").stdout)
    assert record["free_energy"] < record["log_likelihood"][-1] > record["bic"]
    assert len(record["held_out"]) == len(record["log_likelihood"])
    assert "--batches goes with --method online" in train("--batches", "3").stderr
    assert "need the method" in train("--method", "vb", "--capped-at", "40").stderr


def test_plain_em_gives_the_reference_values(shared):
    folder = shared / "data" / "keyaki860"
    corpus = (folder / "train.txt").read_text().splitlines()[:100]
    found = lcparse.train(folder / "grammar.cfg", corpus, prior=0, iterations=5).training
    assert found.log_likelihood[5] == pytest.approx(-1102.249706893, abs=1e-8)
