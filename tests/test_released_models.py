"""The files in released/ were saved by released versions. Never write one again."""

import json
from pathlib import Path

import pytest

from lcparse import graphs, program
from lcparse.loading import load

RELEASED = Path(__file__).parent / "released"
LOG_PROBS = json.loads((RELEASED / "log_probs.json").read_text("utf-8"))


@pytest.mark.parametrize("name", LOG_PROBS)
def test_a_model_gives_the_probabilities_that_it_gave(name):
    opened = graphs.load if name.endswith(("hrg", "nlc")) else load
    model, expected = opened(RELEASED / f"{name}.npz"), LOG_PROBS[name]
    for seen, log_prob in expected.items():
        if not seen.isascii():  # an unknown word, which now pays for its spelling too
            assert log_prob - 70 < model.log_prob(seen) <= log_prob + 1e-9
        else:
            assert model.log_prob(seen) == pytest.approx(log_prob, rel=1e-9)


@pytest.mark.parametrize("name", [name for name in LOG_PROBS if "treebank" in name])
def test_a_migrated_model_is_saved_with_its_spelling_model(name, tmp_path):
    model, sentence = load(RELEASED / f"{name}.npz"), "i need a zeppelin"
    model.save(tmp_path / "new.model")
    assert load(tmp_path / "new.model").log_prob(sentence) == model.log_prob(sentence)


def test_a_model_with_several_derivations_of_a_tree_says_so(caplog):
    load(RELEASED / "v1-word-tags-treebank.npz").count("the dog ate")
    assert "Train it again" in caplog.text


def test_a_programs_switches_come_back():
    gene, move = program.Switch("gene", "abo"), program.Family("move", ["dry", "wet"])
    program.load(RELEASED / "v1-program.npz", gene, move)
    assert gene.probs == pytest.approx({"a": 0.3, "b": 0.2, "o": 0.5})
    assert move["dry", 1].probs == pytest.approx({"dry": 0.8, "wet": 0.2})
