"""A newcomer's mistakes get a message, and never a wrong answer or a hang."""

import operator
import random

import numpy as np
import pytest

from lcparse import InputError
from lcparse.program import Family, Program, SequenceProgram, Switch, emit, more, require, tabled

COIN, WORD = Switch("coin", [0, 1]), Family("word", "ab")
CHANCE, DRAWN = random.Random(0), []


@tabled
def counted(n):
    return n if COIN() else counted(n + 1)


def untabled():
    return untabled()


def unrepeatable():
    return Switch("new", "ab")()


@tabled
def endless(word):
    return endless(word + "a")


@tabled
def inverse():
    return 1 / COIN()


def catching(function, kind):
    def main():
        try:
            return function()
        except kind:
            return 0

    return Program(main)


@tabled
def circling(at):
    return COIN() or circling((at + 1) % 11_000)


def looping():
    while COIN():
        pass


def yielding():
    yield COIN()


@tabled
def tosses(left):
    return COIN() + tosses(left - 1) if left else 0


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: Switch("s", "ab", [0.5, 0.6]), "sum to 1.1"),
        (lambda: Switch("s", "ab", [1.0]), "list of 2 probabilities"),
        (lambda: Switch("s", "ab", [np.nan, 1]), "list of 2 probabilities"),
        (lambda: Switch("s", "ab", {"c": 1}), "'c' is no outcome of s"),
        (lambda: Switch("s", "aa"), "none twice"),
        (lambda: Switch("s", {"a", "b"}), "need an order"),
        (lambda: Switch("s", "abc", tied=COIN), "as many outcomes"),
        (COIN, "only inside a program"),
        (lambda: Program(counted, limit=5000).prob(3, given=0), "passed 5,000 steps, in counted"),
        (lambda: Program(untabled).prob(1), "mark what recurses @tabled"),
        (lambda: Program(untabled).sample(), "mark what recurses @tabled"),
        (lambda: Program(unrepeatable).prob("a"), "did something else when it was run again"),
        (lambda: Program(lambda: [COIN()]).prob(1), r"returned \[0\], which is not hashable"),
        (lambda: Program(lambda: counted([])).prob(1), "arguments of counted"),
        (lambda: Program(lambda: emit("a")).prob(1), "make it a SequenceProgram"),
        (lambda: Program(lambda: emit("a")).sample(), "make it a SequenceProgram"),
        (lambda: Program(COIN).learn([2]), "never returns 2.*No observation"),
        (lambda: Program(COIN).learn([]), "no observations"),
        (lambda: Program(COIN).learn([1], given=[]), "1 observations, but 0"),
        (lambda: Program(COIN).learn([1], held_out_given=[()]), "goes with `held_out`"),
        (lambda: Program(COIN).posteriors(2), "never returns 2"),
        (lambda: Program(lambda: require(False), limit=99).sample(), "nearly always fail"),
        (lambda: SequenceProgram(more).sample(), "needs a `length`"),
        (lambda: SequenceProgram(lambda: emit("a")).learn(["b"]), "never emits 'b'"),
        (lambda: SequenceProgram(lambda: emit("a")).prob(3), "is a sequence"),
        (lambda: SequenceProgram(lambda: emit("a")).prob({"a"}), "is a sequence"),
        (lambda: SequenceProgram(lambda: emit("a")).learn("aa"), "a list of sequences"),
        (lambda: SequenceProgram(COIN).learn([[1]]), "emits nothing"),
        (lambda: SequenceProgram(lambda: emit(Switch("s", "a"))).prob("a"), "make a Switch"),
        (lambda: SequenceProgram(lambda: emit(WORD)).prob("a"), r"emit\(word\[key\]\)"),
        (lambda: SequenceProgram(lambda: emit(Switch("s", [None]))).prob("a"), "None marks"),
        (lambda: Program(lambda: CHANCE.random() < 0.5).prob(True), "must not use `random`"),
        (lambda: Program(lambda: require(CHANCE.random() < 0.5)).success(), "`random`"),
        (lambda: Program(lambda: CHANCE.random() < 0.5 and COIN()).prob(1), "`random`"),
        (lambda: Program(lambda: tosses(30) + CHANCE.randrange(2)).prob(1), "`random`"),
        (lambda: Program(lambda: DRAWN.append(1) or len(DRAWN)).prob(1), "change anything"),
        (lambda: Program(endless, limit=9000).prob(1, ""), r"in endless.{,50}too many subgoals"),
        (lambda: Program(endless, limit=9000).sample(given=""), "may go on for ever"),
        (lambda: Program(looping, limit=90_000).prob(None), "too many ways"),
        (lambda: Program(circling).prob(1, given=0), "derive each other in one loop"),
        (lambda: Program(yielding).prob(1), "gives an iterator"),
        (lambda: Program(yielding).sample(), "gives an iterator"),
        (lambda: catching(inverse, BaseException).prob(0), "cannot go on in `except`"),
        (lambda: catching(inverse, ZeroDivisionError).sample(50), "cannot go on in `except`"),
        (lambda: catching(lambda: require(0), BaseException).sample(), "cannot go on in"),
        (lambda: Program(lambda: 1 if COIN else 0).prob(1), r"write coin\(\)"),
        (lambda: Program(lambda: COIN == 1).prob(True), r"write coin\(\)"),
        (lambda: Program(WORD).prob("a"), "needs a key"),
        (lambda: Program(tosses).prob(1), "missing a required argument"),
        (lambda: Program(tosses).sample(given=(1, 2)), "to pass one tuple"),
        (lambda: Program(tosses).sample("abc"), "go in `given=`"),
        (lambda: Program(tosses).learn([1], [1], held_out=[1]), "needs `held_out_given`"),
        (lambda: Program(COIN).learn({1: "3"}), "a count is a number from 0 up, not '3'"),
        (lambda: Program(COIN).sample(length=3), "only a SequenceProgram"),
        (lambda: Program(3), "made of a function"),
        (lambda: WORD[[1]], "keys of word must be hashable"),
        (lambda: setattr(WORD, "fixed", True), "needs a key"),
        (lambda: operator.setitem(COIN.probs, 0, 0.9), "set them all at once"),
        (lambda: COIN.probs.update({0: 0.9}), "set them all at once"),
        (lambda: Switch("s", {"a": 0.9, "b": 0.1}), "needs a list of outcomes"),
        (lambda: Switch([0, 1], [0.1, 0.9]), "the name comes first"),
    ],
)
def test_mistakes_get_messages(action, message):
    with pytest.raises(InputError, match=message):
        action()


def test_an_error_of_the_user_names_the_subgoal_once():
    model = Program(lambda: inverse())
    for action in (lambda: model.prob(1), lambda: model.sample(50)):
        with pytest.raises(ZeroDivisionError) as caught:
            action()
        (note,) = caught.value.__notes__
        assert note.startswith("This was in inverse()")


def test_data_may_come_in_any_container():
    model = Program(lambda: (COIN(), COIN()))
    for data in ([[0, 1], [1, 1]], np.eye(2, dtype=int), ((x, 1) for x in (0, 1))):
        assert np.exp(model.log_probs(data)) == pytest.approx([0.25, 0.25])
