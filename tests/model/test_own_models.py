"""A user's own subclass gets everything from `Model`."""

import math
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import lcparse
from examples.segmenter import TEXTS, WORDS, Segmenter


def segmentations(model, text):
    """Every way to cut a text, with its probability."""
    probs, found = model.probs, {}
    for size in range(len(text)):
        for cuts in combinations(range(1, len(text)), size):
            words = tuple(text[i:j] for i, j in pairwise((0, *cuts, len(text))))
            prob = math.prod(probs["word"].get(word, 0) for word in words)
            found[words] = prob * probs["next"]["go on"] ** size * probs["next"]["stop"]
    return {words: prob for words, prob in found.items() if prob}


@settings(max_examples=25)
@given(st.sets(st.text("ab", min_size=1, max_size=3), min_size=1), st.text("ab", max_size=7))
def test_the_posterior_is_that_of_enumeration(words, text):
    model = Segmenter(sorted(words)).fit(sorted(words), prior=0.5, iterations=1)
    expected, posterior = segmentations(model, text), model.posterior(text)
    total, listed = sum(expected.values()), [tuple(words) for words in posterior.kbest()]
    assert math.exp(posterior.log_prob) == approx(total)
    assert (posterior.reason is None) == (posterior.best() is not None) == bool(expected)
    assert sorted(listed) == sorted(expected)
    assert [expected[words] for words in listed] == approx(sorted(expected.values())[::-1])
    counts = Counter()
    for cut, prob in expected.items():
        for word in cut:
            counts["word", word] += prob / total
    assert {k: v for k, v in posterior.marginals().items() if k[0] == "word"} == approx(counts)


def test_samples_follow_the_posterior():
    model = Segmenter(["a", "aa", "aaa"])
    expected = segmentations(model, "aaa")
    drawn = Counter(map(tuple, model.posterior("aaa").sample(4000)))
    shares = {words: prob / sum(expected.values()) for words, prob in expected.items()}
    assert {words: n / 4000 for words, n in drawn.items()} == approx(shares, abs=0.03)


def test_training_climbs_counts_repeats_and_reports_failures(caplog):
    start = Segmenter(WORDS)
    listed = start.fit([*TEXTS, "iamhere", "xyz", "xyz"], iterations=5)
    counted = start.fit(Counter([*TEXTS, "iamhere", "xyz", "xyz"]), iterations=5)
    curve = listed.training.log_likelihood
    assert np.diff(curve).min() > 0
    assert curve == approx(counted.training.log_likelihood)
    assert curve[-1] == approx(listed.score([*TEXTS, "iamhere"]).log_probs.sum())
    assert listed.training.skipped == counted.training.skipped == 2
    assert "line 9: this observation has no derivation" in caplog.text
    assert start.training is None
    with pytest.raises(lcparse.InputError, match="No observation parses"):
        start.fit(["xyz"])


def test_it_is_saved_loaded_and_shown(tmp_path):
    model = Segmenter(WORDS).fit(TEXTS, prior=0.1)
    model.save(tmp_path / "my.model")
    loaded = lcparse.load(tmp_path / "my.model")
    assert (type(loaded), loaded.longest) == (Segmenter, 5)
    assert loaded.score(TEXTS).log_probs == approx(model.score(TEXTS).log_probs)
    (shown,) = loaded.show(symbols=["next"])
    assert shown.record["outcomes"] == approx(model.probs["next"])
    with pytest.raises(lcparse.InputError, match="expected a PLCG or a PCFG"):
        lcparse.GrammarModel.load(tmp_path / "my.model")
    model.pairs = {(1, 2): 3}
    with pytest.raises(lcparse.InputError, match="'pairs'"):
        model.save(tmp_path / "my.model")


def test_it_is_trained_on_a_cluster_that_cannot_import_it(client):
    class Coin(lcparse.SwitchModel):
        def forest(self, tosses, writer):
            if "?" in tosses:
                raise RuntimeError("my own mistake")
            return writer.product(*(writer.outcome("coin", toss) for toss in tosses))

    coin, data = Coin({"coin": ["H", "T"]}), ["H" * n + "T" for n in range(200)]
    assert coin.fit(data, scheduler=client).probs == coin.fit(data).probs
    assert list(coin.score(data, scheduler=client).log_probs) == list(coin.score(data).log_probs)
    with pytest.raises(RuntimeError, match="my own mistake"):
        coin.fit(["H?"], scheduler=client)


class Written(lcparse.SwitchModel):
    """Each observation is a function that writes its own forest."""

    def forest(self, write, writer):
        return write(writer)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda w: w.outcome("c", "a") + w.outcome("c", "b"), "unsupported operand"),
        (lambda w: w.product(0.5, w.outcome("c", "a")), "expected a node"),
        (lambda w: 1, "expected a node"),
        (lambda w: w.outcome("C", "a"), "no switch 'C'"),
        (lambda w: w.outcome("c", 0), "named by strings"),
        (lambda w: lcparse.ForestWriter({}).product(), "another forest"),
    ],
)
def test_a_mistake_in_a_forest_gives_no_probability(write, cause):
    with pytest.raises((TypeError, lcparse.InputError), match=cause):
        Written({"c": ["a", "b"]}).log_prob(write)


def test_attributes_leave_the_base_class_whole():
    model = Segmenter(WORDS)
    before = model.log_prob("iam")
    model._keys = model._names = model._switches = {}
    assert model.log_prob("iam") == before
    with pytest.raises(lcparse.InputError, match="'size' is a method"):
        model.size = 3


def test_classes_of_one_name_do_not_take_each_others_files(tmp_path):
    one, two = (type("Namesake", (Written,), {"__module__": name}) for name in ("one", "two"))
    one({"c": ["a"]}).save(tmp_path / "one.model")
    assert type(lcparse.load(tmp_path / "one.model")) is one
    assert type(two.load(tmp_path / "one.model")) is two  # as when a class has moved


def test_observations_with_the_same_outcomes_are_sampled_independently():
    class Coins(lcparse.SwitchModel):
        def forest(self, tosses, writer):
            return writer.sum(
                writer.product(writer.outcome("coin", c), *(writer.outcome(c, t) for t in tosses))
                for c in "xy"
            )

    model = Coins({"coin": "xy", "x": "HT", "y": "HT"})
    coins = [
        [pairs[0][1] == "x" for pairs in model.posterior(tosses).sample(2000)]
        for tosses in ("HHT", "HTT")
    ]
    assert abs(np.corrcoef(coins)[0, 1]) < 0.1


@pytest.mark.parametrize(
    "call",
    [
        lambda: Written({"c": {"a": 0}}),
        lambda: Segmenter(WORDS).score(TEXTS, threads=-1),
        lambda: Segmenter(WORDS).show(-1),
        lambda: Segmenter(WORDS).show("next"),
    ],
)
def test_a_bad_argument_is_refused(call):
    with pytest.raises(lcparse.InputError):
        call()


def test_a_fractional_count_that_is_left_out_is_counted():
    assert Segmenter(WORDS).fit({"iam": 1, "xyz": 0.5}, iterations=1).training.skipped == 1
