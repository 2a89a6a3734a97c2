"""The memory budget changes where forests lie, and no result."""

import tempfile
from pathlib import Path

import numpy as np
import pytest

import lcparse
from lcparse.forest.builder import Builder
from lcparse.forest.packed import Packed
from lcparse.learn.settings import Settings
from lcparse.run.backend import Threads
from lcparse.run.batches import Batches, Bundle
from lcparse.run.spill import MemoryBudget, Spilled

TRAVEL = Path(__file__).parents[2] / "corpora" / "travel"


def pairs(seed):
    """Five observations over 1,000 edges, which take 12,000 bytes."""
    random, builder = np.random.default_rng(seed), Builder()
    leaves, roots = builder.leaves(np.arange(20)), builder.nodes(5)
    builder.add(np.repeat(roots, 200), *random.choice(leaves, (2, 1000)))
    return builder.pack(roots)


def test_forests_past_the_budget_go_to_disk_until_room_is_given_back():
    budget = MemoryBudget(30_000)
    kept = [budget.keep(pairs(seed)) for seed in range(4)]
    assert list(map(type, kept)) == [Packed, Packed, Spilled, Spilled]
    del kept[0]
    assert isinstance(budget.keep(pairs(0)), Packed)


@pytest.mark.parametrize("bundled", [False, True])
def test_batches_are_the_sum_of_their_forests(bundled):
    def bundle(seeds):
        forests = [(5 * n + np.arange(5), pairs(seed)) for n, seed in enumerate(seeds)]
        return Bundle(5 * len(seeds), forests, {})

    backend = Threads(2, memory=30_000)
    shares = [range(3), range(3, 4), range(4, 8)]
    batches = Batches(backend.hold(bundle, shares) if bundled else backend.hold(pairs, range(8)))
    assert backend.budget.free == 6000
    weights, times = np.linspace(0.1, 1, 20), np.arange(40.0)
    log_probs, counts = [], np.zeros(20)
    for seed, forest in enumerate(map(pairs, range(8))):
        own = forest.expect(weights[forest.outcomes], times[5 * seed : 5 * seed + 5])
        log_probs += own.log_probs.tolist()
        counts[forest.outcomes] += own.counts
    assert batches.log_probs(weights).tolist() == log_probs
    assert batches.expect(weights, times).counts == pytest.approx(counts, rel=1e-12)
    assert batches.select(np.array([3, 38])).log_probs(weights).tolist() == log_probs[3::35]


@pytest.mark.parametrize("method", ["accelerated", "viterbi", "online"])
def test_training_from_disk_gives_the_same_numbers(method):
    given = TRAVEL / "grammar.cfg", TRAVEL / "train.txt"
    one, other = (lcparse.train(*given, method=method, iterations=5, memory=m) for m in (0, "1G"))
    assert one.training.log_likelihood == other.training.log_likelihood


def test_a_disk_that_cannot_be_written_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(lcparse.InputError, match="raise --memory"):
        lcparse.train(TRAVEL / "grammar.cfg", TRAVEL / "train.txt", memory=0)


def test_sizes_need_a_unit():
    sizes = [Settings(memory=size).memory_bytes for size in ("0", "1.5k", "2 GB", "3MiB", 7)]
    assert sizes == [0, 1536, 2 << 30, 3 << 20, 7]
    for size in ("2", "-1G", "lots", -1):
        with pytest.raises(lcparse.InputError, match="such as 500M"):
            Settings(memory=size)
