"""What is loaded is what was saved, in any process, or else it is refused."""

import os
import subprocess
import sys
from dataclasses import dataclass
from enum import Enum

import numpy as np
import pytest

from lcparse import InputError
from lcparse.program import Family, Program, Switch, load, save
from lcparse.program.value_names import name_of


@pytest.fixture
def file(tmp_path):
    coin, die = Switch("coin", "ht", [0.1, 0.9]), Family("die", "ab", {("x", 1): [0.3, 0.7]})
    save(tmp_path / "m.model", coin, die)
    return tmp_path / "m.model"


def test_outcomes_are_matched_in_any_order(file):
    for used in (None, {("x", 1): [0.5, 0.5]}):
        load(file, coin := Switch("coin", "th"), die := Family("die", "ba", used))
        save(file, coin, die)
        assert (coin.probs["h"], die["x", 1].probs["a"], die["y"].probs["a"]) == (0.1, 0.3, 0.5)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (Switch("other", "ab"), "it holds no switch named other"),
        (Switch("die", "ab"), "it holds no switch named die"),
        (Family("die", "ac"), "die has the outcome 'c', but was saved without it"),
        (Family("die", "a"), "die was saved with the outcome 'b'"),
    ],
)
def test_a_mismatch_is_refused_and_changes_nothing(file, wrong, message):
    with pytest.raises(InputError, match=rf"m\.model: {message}"):
        load(file, coin := Switch("coin", "ht"), wrong)
    assert coin.probs["h"] == 0.5


def test_other_outcomes_are_refused_once_they_are_known(file):
    with pytest.raises(InputError, match="coin has the outcome 'x'"):
        load(file, Switch("coin", "xy"))
    load(file, die := Family("die", lambda key: "xy"))
    with pytest.raises(InputError, match="has the outcome 'x'"):
        die["x", 1]


def test_ties_are_kept(file):
    save(file, Family("die", "ab", {1: [0.3, 0.7]}, tie=lambda n: n % 2))
    load(file, die := Family("die", "ba", [0.5, 0.5], tie=lambda n: n % 2))
    assert [die[n].probs["a"] for n in (3, 1, 2)] == [0.3, 0.3, 0.5]
    save(file, Switch("one", "ab", [0.3, 0.7]), Switch("two", "ab"))
    with pytest.raises(InputError, match="two is tied"):
        load(file, one := Switch("one", "ab"), Switch("two", "ab", tied=one))


def test_sets_have_one_name_in_every_process(file):
    start = "import sys; from lcparse.program import *; s = frozenset('abcdefgh'); k = (1, s); "
    steps = [
        "save(sys.argv[1], Family('f', [s, 0], {k: [0.25, 0.75]}))",
        "load(sys.argv[1], f := Family('f', [0, s])); print(f[k].probs[s])",
    ]
    for seed, step in enumerate(steps, 1):
        env = os.environ | {"PYTHONHASHSEED": str(seed)}
        printed = subprocess.check_output([sys.executable, "-c", start + step, file], env=env)
    assert float(printed) == 0.25


def test_equal_values_are_spelled_alike():
    @dataclass(frozen=True)
    class State:
        seen: frozenset

    assert set(map(name_of, [1, 1.0, True, np.int64(1), np.True_])) == {"1"}
    assert name_of(np.str_("a")) == "'a'"
    value = State(frozenset("ba")), Enum("Side", "UP").UP, 0.5, float("inf"), None
    assert name_of(value) == "(State({'a', 'b'}), Side.UP, 0.5, inf, None)"


class Alike:
    def __repr__(self):
        return "alike"


@pytest.mark.parametrize(
    ("switches", "message"),
    [
        ([], "nothing to save"),
        ([Family("die", "ab")], "nothing to save"),
        ([Program(lambda: 1)], "a Program is no switch or family"),
        ([Family("die", "ab", {(1, object()): [0.3, 0.7]})], "another name in the next process"),
        ([Switch("coin", [object(), 1])], "another name in the next process"),
        ([Switch("coin", [Alike(), Alike()])], "print alike"),
    ],
)
def test_a_good_file_is_not_replaced_by_a_useless_one(file, switches, message):
    before = file.read_bytes()
    with pytest.raises(InputError, match=message):
        save(file, *switches)
    assert file.read_bytes() == before


def test_loading_needs_switches(file):
    with pytest.raises(InputError, match="nothing to load"):
        load(file)
