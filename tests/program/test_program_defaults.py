"""Results that must be right with no option: posteriors, seeds, accents, counts, checkpoints."""

from unicodedata import normalize

import pytest

from lcparse import InputError
from lcparse.program import (
    Family,
    Program,
    SequenceProgram,
    Switch,
    emit,
    explanations,
    load,
    more,
    save,
    tabled,
)

COMPOSED = "café"
DECOMPOSED = normalize("NFD", COMPOSED)


def by_name(values):
    return {repr(subgoal): value for subgoal, value in values.items()}


def test_a_subgoal_in_a_loop_has_the_probability_that_it_occurs(monkeypatch):
    again = Switch("again", [True, False], [0.75, 0.25])

    @tabled
    def retry():
        phrase()

    @tabled
    def phrase():
        retry() if again() else emit("x")

    model = SequenceProgram(phrase)
    assert by_name(model.posteriors("x")) == pytest.approx(
        {"phrase()[0:1]": 1, "retry()[0:1]": 0.75}
    )
    assert by_name(model.subgoal_counts("x")) == pytest.approx(
        {"phrase()[0:1]": 4, "retry()[0:1]": 3}
    )
    monkeypatch.setattr(explanations, "MAX_SWEPT", 5)
    with pytest.raises(InputError, match=r"2 subgoals can repeat.*subgoal_counts"):
        model.posteriors("x")


def test_a_subgoal_that_is_called_twice_is_counted_once():
    coin = Switch("coin", "ht")
    toss = tabled(lambda: coin())
    posteriors = Program(lambda: toss() == toss()).posteriors(True)
    assert {goal.result: p for goal, p in posteriors.items()} == pytest.approx(
        {True: 1, "h": 0.5, "t": 0.5}
    )


def test_silent_subgoals_that_cannot_repeat_need_no_more_passes(monkeypatch):
    move = Family("move", "ab")
    following = tabled(lambda state: move[state]())

    @tabled
    def chain(state):
        emit(state)
        if more():
            chain(following(state))

    monkeypatch.setattr(explanations, "MAX_SWEPT", 0)
    posteriors = SequenceProgram(lambda: chain("a")).posteriors("aab" * 100)
    assert list(posteriors.values()) == pytest.approx([1] * 600)


def test_one_seed_gives_different_questions_independent_draws():
    coin = Switch("coin", "ht")
    tossed, hidden = Program(lambda turn: coin()), Program(lambda turn: coin() and turn)
    draws = [tossed.sample(1, turn)[0] for turn in range(200)]
    assert 70 < draws.count("h") < 130
    assert draws == [tossed.sample(1, turn)[0] for turn in range(200)]
    explained = [hidden.sample_explanations(turn, 1, turn)[0] for turn in range(200)]
    assert 70 < [one.choices[0].outcome for one in explained].count("h") < 130


@pytest.mark.parametrize(("own", "seen"), [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)])
def test_equivalent_text_is_the_same_text(own, seen, tmp_path):
    word = Switch("word", [own, "tea"], [0.3, 0.7])
    assert Program(lambda: (word(), 1)).prob((seen, 1)) == pytest.approx(0.3)
    assert SequenceProgram(lambda: [emit(c) for c in word()] and None).prob(seen) == pytest.approx(
        0.3
    )
    words = SequenceProgram(lambda: emit(word))
    assert words.learn([[own], [seen], [seen], ["tea"]]).skipped == 0
    assert word.probs == pytest.approx({own: 0.75, "tea": 0.25})
    family = Family("after", "xy", {own: [0.1, 0.9]})
    assert family[seen] is family[own]
    save(tmp_path / "m", word, family)
    load(tmp_path / "m", word := Switch("word", [seen, "tea"]), family := Family("after", "xy"))
    assert (word.probs[seen], family[seen].probs["y"]) == pytest.approx((0.75, 0.9))


def test_a_count_is_a_weight_and_not_a_number_of_copies():
    coin = Switch("coin", "ht")
    training = Program(coin).learn({"h": 3 * 10**11, "t": 10**11, "edge": 10**6})
    assert (coin.probs["h"], training.skipped) == (pytest.approx(0.75), 10**6)


def test_a_checkpoint_stays_until_the_switches_are_saved(tmp_path):
    coin, checkpoint = Switch("coin", "ht"), tmp_path / "job"
    Program(coin).learn("hht", checkpoint=checkpoint, checkpoint_every=0)
    with pytest.raises(InputError):
        save(tmp_path / "no" / "such" / "folder", coin)
    assert checkpoint.exists()
    save(tmp_path / "coin.model", coin)
    assert not checkpoint.exists()


def test_a_forest_past_the_limit_is_refused_with_that_limit(monkeypatch, caplog):
    split = Switch("split", [True, False])

    @tabled
    def phrase():
        (phrase(), phrase()) if split() else emit("a")

    monkeypatch.setattr("lcparse.program.forests._NOTABLE_EDGES", 1000)
    SequenceProgram(phrase).log_prob("a" * 60)
    assert "Packing a forest of" in caplog.text
    monkeypatch.setattr("lcparse.program.forests.MAX_ROWS", 50_000)
    with pytest.raises(InputError, match="9,000 symbols is past the limit of 50,000 edges"):
        SequenceProgram(phrase).log_prob("a" * 9000)
