"""The methods, on mixtures of coins, whose likelihoods have closed forms."""

import math
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import betaln, logsumexp

from lcparse.errors import InputError
from lcparse.forest.builder import Builder
from lcparse.forest.switches import FIXED, Switches
from lcparse.learn.em import METHODS, Data, Settings, em, learn
from lcparse.learn.progress import Callback, Training

TOSSES = 6
TIMES = np.array([30.0, 41, 22, 12, 25, 38, 20])  # of 0, 1, … heads


def coins(times=TIMES, heads=range(TOSSES + 1)):
    """Outcomes 0 and 1 choose a coin, and coin `c` has heads `2 + 2c` and tails `3 + 2c`."""
    builder = Builder()
    leaves, roots = builder.leaves(np.arange(6)), builder.nodes(len(heads))
    for (root, h), c in product(zip(roots, heads, strict=True), (0, 1)):
        draws = [c] + [2 + 2 * c] * h + [3 + 2 * c] * (TOSSES - h)
        builder.add(root, builder.products([leaves[[draw]] for draw in draws]))
    forest = builder.pack(roots)
    return Data(forest, np.asarray(times, float), forest.outcomes)


def start(mix=0.5, first=0.4, second=0.6, prior=0.0):
    probs = np.array([mix, 1 - mix, first, 1 - first, second, 1 - second])
    return Switches(np.arange(6) // 2, probs, np.full(6, prior))


def joint(p):
    """The probability of each coin (a row) with a sequence of each number of heads."""
    h = np.arange(TOSSES + 1)
    return np.array([p[c] * p[2 + 2 * c] ** h * p[3 + 2 * c] ** (TOSSES - h) for c in (0, 1)])


def run(switches=None, data=None, held_out=None, condition=None, **options):
    return list(
        learn(data or coins(), switches or start(), Settings(**options), held_out, condition)
    )


chance = st.floats(0.05, 0.95)


@pytest.mark.parametrize("method", ["em", "accelerated", "map", "vb", "viterbi"])
@settings(max_examples=10)
@given(chance, chance, chance, st.sampled_from([0.0, 0.3]))
def test_the_objective_never_falls(method, mix, first, second, prior):
    steps = run(start(mix, first, second, prior), method=method, iterations=25)
    assert len(steps) == 26
    for last, step in pairwise(steps):
        assert step.warming or step.objective >= last.objective - 1e-9


@pytest.mark.parametrize("method", METHODS)
def test_every_step_reports_the_likelihood_of_its_switches(method):
    steps = run(method=method)
    assert [step.number for step in steps] == list(range(len(steps)))
    for step in steps:
        expected = TIMES @ np.log(joint(step.switches.probs).sum(axis=0))
        assert step.log_likelihood == pytest.approx(expected)
    assert steps[-1].log_likelihood > run(method="em")[-1].log_likelihood - 5


@pytest.mark.parametrize("method", METHODS)
def test_fixed_weights_stay(method):
    switches = start(mix=0.3)._replace(switch=np.array([FIXED, FIXED, 0, 0, 1, 1]))
    last = run(switches, method=method)[-1]
    assert last.switches.probs[:2].tolist() == [0.3, 0.7]
    assert last.parameters == 2


def test_iterations_alone_mean_plain_em():
    data = coins()
    switches = Switches(*(column[data.places] for column in start()))
    steps = em(data.forest, TIMES, switches, Settings(iterations=9))
    plain = run(method="em", iterations=9)
    assert [s.objective for s in steps] == pytest.approx([s.objective for s in plain], rel=1e-12)


def test_acceleration_saves_passes_where_em_is_slow():
    data = coins([5, 22, 44, 55, 45, 23, 6])
    slow, fast = (run(data=data, method=m, tolerance=1e-9)[-1] for m in ("em", None))
    assert fast.objective >= slow.objective - 1e-8
    assert fast.passes < slow.passes / 3


def test_viterbi_counts_the_best_derivations():
    table = joint(start(mix=0.45).probs)
    step = run(start(mix=0.45), method="viterbi", iterations=1)[-1]
    assert step.switches.probs[1] == pytest.approx(TIMES @ table.argmax(axis=0) / TIMES.sum())
    assert step.objective == pytest.approx(TIMES @ np.log(joint(step.switches.probs).max(axis=0)))


def test_free_energy_bounds_the_evidence_and_meets_it_with_nothing_hidden():
    heads, a = np.array([0, 1, 5, 6, 6]), 0.7

    def log_joint(second):
        groups = heads[second], heads[~second]
        counts = [tuple(map(len, groups))] + [(g.sum(), (TOSSES - g).sum()) for g in groups]
        return sum(betaln(a + yes, a + no) - betaln(a, a) for yes, no in counts)

    evidence = logsumexp([log_joint(np.array(z)) for z in product([False, True], repeat=5)])
    data = coins(np.ones(5), heads)
    energy = run(start(prior=a), data, method="vb")[-1].free_energy
    assert evidence - 1 < energy < evidence  # it misses the mirror image, which is worth log 2
    one_coin = start(mix=1, prior=a)._replace(switch=np.array([FIXED, FIXED, 0, 0, 1, 1]))
    one_coin.prior[:2] = 0
    energy = run(one_coin, data, method="vb")[-1].free_energy
    assert energy == pytest.approx(betaln(a + 18, a + 12) - betaln(a, a))


@pytest.mark.parametrize(
    "options", [{}, {"method": "anneal"}, {"restarts": 2}, {"method": "restarts"}]
)
def test_noise_leaves_a_saddle_and_follows_its_seed(options):
    saddle, best = start(first=0.5, second=0.5), run()[-1].objective
    assert run(saddle, method="em")[-1].objective < best - 50
    first, again, other = (run(saddle, seed=seed, **options) for seed in (1, 1, 2))
    assert first[-1].objective == pytest.approx(best, abs=0.01)
    assert [s.objective for s in first] == [s.objective for s in again]
    assert [s.objective for s in first] != [s.objective for s in other]


def test_restarts_end_with_the_best_run():
    steps = run(restarts=5, iterations=1)
    assert steps[-1].objective == max(step.objective for step in steps[1:12:2])


def test_online_em_is_ahead_after_one_pass():
    online, plain = (run(start(0.5, 0.48, 0.52), method=m, iterations=1) for m in ("online", "em"))
    assert online[-1].objective > plain[-1].objective + 10


def test_held_out_data_stop_learning_and_choose_the_step():
    held_out = coins([10, 20, 25, 25, 25, 20, 10])
    steps = run(held_out=held_out, iterations=100, patience=3)
    scores = [step.held_out for step in steps]
    best = int(np.argmax(scores))
    assert best > 0
    assert len(steps) == best + 5
    assert steps[-1].switches is steps[best].switches
    assert scores[-1] == pytest.approx(held_out.times @ np.log(joint(steps[-1][1].probs).sum(0)))


def test_an_interrupt_keeps_the_best_run_so_far():
    class Impatient(Callback):
        def stepped(self, step):
            if step.number == 21:
                raise KeyboardInterrupt

    training = Training()
    last = training.follow(
        learn(coins(), start(), Settings(iterations=20, restarts=1)), Impatient()
    )
    assert training.interrupted
    assert last.log_likelihood == training.log_likelihood[20] == training.log_likelihood[-1]
    assert training.bic == pytest.approx(last.log_likelihood - 1.5 * math.log(TIMES.sum()))


@pytest.mark.parametrize("method", ["em", "accelerated"])
def test_failure_adjustment_recovers_the_truth(method):
    truth = start(0.6, 0.2, 0.7).probs
    heads = [h for h in range(1, TOSSES + 1) for _ in range(math.comb(TOSSES, h))]
    seen = coins(1000 * joint(truth).sum(axis=0)[heads], heads)  # never all tails
    steps = run(data=seen, condition=seen, method=method, tolerance=1e-11)
    assert all(a.objective <= b.objective for a, b in pairwise(steps))
    assert steps[-1].switches.probs == pytest.approx(truth, abs=1e-4)
    assert abs(run(data=seen)[-1].switches.probs[2] - truth[2]) > 0.05


@pytest.mark.parametrize(
    "options",
    [{"method": "magic"}, {"restarts": -1}, {"temperature": 0.5}, {"method": "vb", "prior": 0}],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(InputError):
        Settings(**options)
