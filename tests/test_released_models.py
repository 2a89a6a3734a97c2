"""The files in released/ were saved by released versions. Never write one again."""

import json
from pathlib import Path

import pytest

from lcparse import graphs, program
from lcparse.loading import load_any

RELEASED = Path(__file__).parent / "released"
LOG_PROBS = json.loads((RELEASED / "log_probs.json").read_text("utf-8"))


@pytest.mark.parametrize("name", LOG_PROBS)
def test_a_model_gives_the_probabilities_that_it_gave(name):
    load = graphs.load if name.endswith(("hrg", "nlc")) else load_any
    model, expected = load(RELEASED / f"{name}.npz"), LOG_PROBS[name]
    assert {seen: model.log_prob(seen) for seen in expected} == pytest.approx(expected, rel=1e-9)


def test_a_programs_switches_come_back():
    gene, move = program.Switch("gene", "abo"), program.Family("move", ["dry", "wet"])
    program.load(RELEASED / "v1-program.npz", gene, move)
    assert gene.probs == pytest.approx({"a": 0.3, "b": 0.2, "o": 0.5})
    assert move["dry", 1].probs == pytest.approx({"dry": 0.8, "wet": 0.2})
