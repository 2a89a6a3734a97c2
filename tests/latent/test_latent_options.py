"""Each option of learning governs the rounds too, or is refused."""

import pytest

import lcparse
from lcparse.learn.progress import Callback


@pytest.fixture
def train(travel):
    sentences = (travel / "train.txt").read_text().splitlines()[:30]
    return lambda **options: lcparse.train(travel / "grammar.cfg", sentences, latent=2, **options)


def test_iterations_and_the_method_govern_each_round(train):
    plain, quick = (train(iterations=6, method=method).training for method in ("em", "accelerated"))
    assert len(plain.log_likelihood) == len(quick.log_likelihood) == 3 * 7
    assert plain.passes == 7
    assert train(iterations=6).training.log_likelihood == plain.log_likelihood
    assert quick.log_likelihood[-1] != plain.log_likelihood[-1]


def test_a_tolerance_ends_a_round(train):
    assert len(train(tolerance=1e6).training.log_likelihood) == 3 * 2


@pytest.mark.parametrize("option", [{"method": "vb"}, {"prior": 1}, {"restarts": 1}])
def test_the_others_are_refused(train, option):
    with pytest.raises(lcparse.InputError, match=f"does not go with --{next(iter(option))}"):
        train(**option)


def test_a_round_goes_on_from_its_checkpoint(train, tmp_path, caplog):
    class Crash(Callback):
        def stepped(self, step):
            if step.number == 40:
                raise SystemExit

    options = {"checkpoint": tmp_path / "state", "checkpoint_every": 0}
    with pytest.raises(SystemExit):
        train(callback=Crash(), **options)
    resumed = train(**options)
    assert "Going on from step 40" in caplog.text
    assert resumed.training.log_likelihood == train().training.log_likelihood
    resumed.training.saved()
    assert not list(tmp_path.iterdir())
