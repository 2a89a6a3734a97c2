"""Models of other shapes than the examples, against their own formulas."""

import math
from functools import cache

import numpy as np
import pytest

from lcparse.program import Family, Program, SequenceProgram, Switch, emit, more, require, tabled


def test_a_topic_model_takes_the_steps_of_plsa():
    chance = np.random.default_rng(0)
    theta, phi = chance.dirichlet(np.ones(2), 3), chance.dirichlet(np.ones(4), 2)
    topic = Family("topic", range(2), dict(enumerate(theta)))
    word = Family("word", range(4), dict(enumerate(phi)))

    @tabled
    def document(d):
        if more():
            emit(word[topic[d]()])
            document(d)

    texts = chance.integers(4, size=(3, 50))
    SequenceProgram(document).learn(texts, given=range(3), iterations=1)
    seen = np.array([np.bincount(text) for text in texts])
    counts = phi * (theta.T @ (seen / (theta @ phi)))
    learned = [list(word[t].probs.values()) for t in range(2)]
    assert learned == pytest.approx(counts / counts.sum(1, keepdims=True))


def test_a_string_transducer_sums_over_its_edits():
    edit = Switch("edit", ["copy", "delete", "insert"], [0.7, 0.2, 0.1])
    letter = Switch("letter", "ab")

    @tabled
    def typed(text):
        if text:
            if (kind := edit()) != "delete":
                emit(text[0] if kind == "copy" else letter)
            typed(text if kind == "insert" else text[1:])

    @cache
    def prob(seen, text):
        if not text:
            return float(not seen)
        copied = 0.7 * prob(seen[1:], text[1:]) if seen[:1] == text[0] else 0
        return copied + 0.2 * prob(seen, text[1:]) + (0.05 * prob(seen[1:], text) if seen else 0)

    seen, texts = ["abba", "", "bbaab", "a"], ["aba", "ab", "abab", ""]
    found = np.exp(SequenceProgram(typed).log_probs(seen, texts))
    assert found == pytest.approx(list(map(prob, seen, texts)))


def test_a_loop_that_can_fail_is_learned_given_success():
    step = Switch("step", ["again", "win", "lose"], [0.5, 0.2, 0.3], fixed=True)
    coin = Switch("coin", "ht")

    @tabled
    def play():
        side, result = coin(), step()
        require(result != "lose" or side == "h")
        return play() if result == "again" else side

    model = Program(play)
    training = model.learn({"h": 5, "t": 4}, tolerance=1e-14)
    # A run ends in "h" with weight 0.5 p, and in "t" with 0.2 (1 − p).
    assert coin.probs["h"] == pytest.approx(1 / 3, abs=1e-5)
    assert model.success() == pytest.approx(0.6, abs=1e-5)
    assert training.log_likelihood[-1] == pytest.approx(5 * math.log(5 / 9) + 4 * math.log(4 / 9))
