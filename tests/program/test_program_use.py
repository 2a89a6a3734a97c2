"""Switches, limits, pictures, files and the means of learning."""

import math
import random
from collections import Counter
from xml.etree import ElementTree

import pytest

import lcparse
from lcparse import InputError
from lcparse.learn.progress import Callback
from lcparse.learn.settings import METHODS
from lcparse.program import (
    Family,
    Program,
    SequenceProgram,
    Switch,
    emit,
    forests,
    more,
    require,
    tabled,
)
from lcparse.run import spill


def test_tied_switches_pool_their_counts_and_fixed_ones_stay():
    first = Switch("first", "ab")
    second, third = (
        Switch("second", "xy", tied=first),
        Switch("third", "pq", [0.1, 0.9], fixed=True),
    )
    model = Program(lambda: first() + second() + third())
    model.learn({"axp": 3, "ayp": 1, "byp": 1})
    assert first.probs == pytest.approx({"a": 0.7, "b": 0.3})
    assert second.probs == pytest.approx({"x": 0.7, "y": 0.3})
    assert third.probs == {"p": 0.1, "q": 0.9}
    assert repr(model.best("ayp").choices) == "[first='a', second='y', third='p']"


def test_a_family_ties_by_key_and_leaves_unseen_members_alone():
    die = Family("die", "ab", tie=lambda key: key % 3)
    model = SequenceProgram(lambda: tuple(emit(die[k]) for k in (0, 1, 3, 2) if more()))
    model.learn(["aab", "aaa"])
    assert [die[k].probs["a"] for k in range(4)] == pytest.approx([0.75, 1, 0.5, 0.75])


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_a_program(method):
    coin = Switch("coin", "ht")
    model = Program(lambda: coin() + coin())
    training = model.learn({"hh": 640, "ht": 160, "th": 160, "tt": 40}, method=method)
    assert coin.probs["h"] == pytest.approx(0.8, abs=0.005)
    assert training.bic == pytest.approx(training.log_likelihood[-1] - math.log(1000) / 2)


def test_failure_is_adjusted_for_case_by_case():
    coin = Switch("coin", [0, 1], [0.7, 0.3])

    def heads(tosses):
        require(total := sum(coin() for _ in range(tosses)))
        return total

    model = Program(heads)
    assert model.success(2) == pytest.approx(0.51)
    assert model.prob(2, given=2) == pytest.approx(0.09 / 0.51)
    data = model.sample(3000, 2) + model.sample(3000, 4, seed=1)
    coin.probs, given = [0.2, 0.8], [2] * 3000 + [4] * 3000
    training = model.learn(data, given, held_out=data, held_out_given=given)
    assert coin.probs[1] == pytest.approx(0.3, abs=0.01)
    assert training.held_out == pytest.approx(training.log_likelihood)


def test_subgoals_that_loop_are_summed_exactly():
    step = Switch("step", [1, -1], [0.6, 0.4])

    @tabled
    def ruin(purse):
        return purse == 0 if purse in (0, 5) else ruin(purse + step())

    model, odds = Program(ruin), 0.4 / 0.6
    assert model.prob(False, given=2) == pytest.approx((1 - odds**2) / (1 - odds**5))
    assert [one.prob for one in model.explanations(True, 2, given=1)] == pytest.approx([0.4, 0.096])
    assert model.graph(True, given=2).text().count("↑") == 3


def test_runs_that_never_end_are_measured_and_stop_the_sampler():
    split = Switch("split", [True, False], [0.9, 0.1])

    @tabled
    def tree():
        if split():
            tree(), tree()

    model = Program(tree, limit=20_000)
    assert model.success() == pytest.approx(1 / 9)
    with pytest.raises(InputError, match="may go on for ever"):
        model.sample(20)


def test_endless_subgoals_are_followed_only_as_far_as_the_data():
    again = Switch("again", [True, False], [0.75, 0.25])

    @tabled
    def count(n):
        emit(n)
        if again():
            count(n=n + 1)

    model = SequenceProgram(lambda: count(0))
    for length in (3, 10_000, 2):
        expected = (length - 1) * math.log(0.75) + math.log(0.25)
        assert model.log_prob(range(length)) == pytest.approx(expected)


def test_a_sample_of_any_length_is_within_the_limit():
    model, _ = chain()
    assert len(SequenceProgram(model.main, limit=100).sample(length=5000)[0]) == 5000


def test_an_observation_can_be_explained_by_chance():
    coin = Switch("coin", [0, 1], [0.2, 0.8])
    model = Program(lambda: coin() | coin())
    drawn = Counter(repr(one.choices) for one in model.sample_explanations(1, 2000))
    assert drawn["[coin=1, coin=1]"] / 2000 == pytest.approx(0.64 / 0.96, abs=0.03)


def test_batches_and_threads_change_no_result(monkeypatch):
    rule = Family("rule", lambda symbol: ["SS", "a", "b"], [0.3, 0.3, 0.4])

    @tabled
    def derive(symbol):
        for child in rule[symbol]():
            derive(child) if child == "S" else emit(child)

    chance = random.Random(0)
    data = [chance.choices("ab", k=chance.randint(1, 40)) for _ in range(40)]
    model = SequenceProgram(lambda: derive("S"))
    alone = [model.log_prob(one) for one in data]
    monkeypatch.setattr(forests, "_BATCH_EDGES", (100, 1000))
    one, two = (model.log_probs(data, threads=threads) for threads in (1, 2))
    assert one.tolist() == two.tolist() == pytest.approx(alone)


def chain():
    move, show = Family("move", "AB"), Family("show", "xyz")

    @tabled
    def state(name):
        emit(show[name])
        if more():
            state(move[name]())

    model = SequenceProgram(lambda: state("A"))
    return model, model.sample(30, length=80)


def failing():
    die = Switch("die", range(30))

    def pair():
        first, second = die(), die()
        require(first != second)
        return first + second

    return Program(pair), [*range(1, 50)] * 2 + [7, 9]


@pytest.fixture(params=[chain, failing])
def trained(request, monkeypatch):
    monkeypatch.setattr(forests, "_BATCH_EDGES", (1000, 2000))

    def log_likelihoods(**options):
        model, data = request.param()
        training = model.learn(data, held_out=data[::2], iterations=4, **options)
        return training.log_likelihood + training.held_out

    return log_likelihoods


def spied(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(name) or real(*given))
    return calls


def test_forests_past_the_memory_go_to_disk(trained, monkeypatch):
    sweeps = spied(monkeypatch, spill.Spilled, "expect")
    usual = trained()
    assert not sweeps
    assert trained(memory=0) == pytest.approx(usual, rel=1e-12)
    assert sweeps


def test_a_cluster_builds_and_sweeps_the_forests(trained, client, monkeypatch):
    local = trained()
    packed_here = spied(monkeypatch, forests.Searcher, "_packed")
    assert trained(scheduler=client) == local
    assert not packed_here


@pytest.mark.parametrize("make", [chain, failing])
def test_a_program_has_the_methods_of_every_model(make, client, tmp_path):
    model, data = make()
    assert isinstance(model, lcparse.Model)
    assert model.fit(data, iterations=3) is model
    log_probs, failures = model.score([*data, "?"])
    assert log_probs[:-1].sum() == pytest.approx(model.training.log_likelihood[-1])
    assert [reason for _, reason in failures] == [model.posterior("?").reason]
    assert model.score([*data, "?"], scheduler=client).log_probs.tolist() == log_probs.tolist()
    posterior = model.posterior(data[0])
    assert posterior.log_prob == pytest.approx(log_probs[0])
    assert posterior.best().log_prob == pytest.approx(next(posterior.kbest(1)).log_prob)
    assert posterior.marginals() == model.posteriors(data[0])


def test_a_program_shows_and_saves_the_switches_that_it_uses(tmp_path):
    def parts():
        return Switch("coin", [0, 1]), Family("word", "ab")

    coin, word = parts()
    model = Program(lambda: ((side := coin()), word[side]()))
    assert next(iter(model.show())).record["outcomes"] == {"0": 0.5, "1": 0.5}
    model.fit({(0, "a"): 3, (1, "b"): 1}).save(tmp_path / "m")
    assert [shown.record["switch"] for shown in model.show(1, ["word"])] == ["word[0]", "word[1]"]
    lcparse.program.load(tmp_path / "m", *(fresh := parts()))
    assert (fresh[0].probs, fresh[1][1].probs) == ({0: 0.75, 1: 0.25}, {"a": 0, "b": 1})


def test_a_job_goes_on_from_its_checkpoint(trained, tmp_path, caplog):
    class Crash(Callback):
        def stepped(self, step):
            if step.number == 2:
                raise MemoryError

    options = {"checkpoint": tmp_path / "job", "checkpoint_every": 0}
    with pytest.raises(MemoryError):
        trained(callback=Crash(), **options)
    assert trained(**options) == trained()
    assert "Going on from step 2" in caplog.text


def test_impossible_observations_are_left_out_by_name(caplog):
    coin = Switch("coin", "ht")
    model = Program(coin)
    assert model.learn(["h", "edge", "edge", "t", "h"]).skipped == 2
    assert "never returns 'edge', but only 'h', 't'" in caplog.text
    assert coin.probs["h"] == pytest.approx(2 / 3)
    assert (model.best("edge"), model.prob("edge"), repr(model.graph("edge"))) == (None, 0, "false")


def test_a_program_with_no_switches():
    model = SequenceProgram(lambda: emit("a"))
    assert model.learn(["a"]).log_likelihood[-1] == 0
    assert repr(model.graph("a")) == "<lambda>()[0:1]\n  <=> true"


def test_graphs_print_and_draw_their_text_as_it_is():
    odd = Switch("odd", ['<b>&"', "[red]"])

    @tabled
    def inner():
        return len(odd())

    def outer():
        return inner() + inner()

    graph = Program(outer).graph(10)
    assert repr(graph) == (
        "outer()=10\n  <=> inner()=5 & inner()=5\ninner()=5\n  <=> odd='<b>&\"'\n    v odd='[red]'"
    )
    assert "odd='[red]'" in graph.text()
    assert "odd='<b>&\"'" in "".join(ElementTree.fromstring(graph.svg()).itertext())
    assert r'''label="odd='<b>&amp;\"'"''' in graph.dot()
    assert graph.dot().count("g0_0 -> g1") == 2


def test_one_given_serves_all_observations():
    coin = Switch("coin", [0, 1])
    model = Program(lambda n: sum(coin() for _ in range(n)))
    model.learn({2: 90, 0: 10}, given=2, held_out=[2, 0], held_out_given=2, iterations=1)
    assert model.log_probs([2, 0], 2).tolist() == model.log_probs([2, 0], [2, 2]).tolist()
    model.learn({2: 90, 0: 10}, given=2)
    assert coin.probs[1] == pytest.approx(0.9)
