"""General packed forests, which have no words or positions, against enumeration and iteration."""

import math
from collections import Counter
from itertools import islice, product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx

from lcparse.forest.builder import Builder
from lcparse.forest.derivations import count_derivations, ranked, samples
from lcparse.forest.edges import LEAVES, ONE, ZERO
from lcparse.forest.pruning import prune_by_posterior
from lcparse.forest.switches import FIXED, Switches
from lcparse.learn.em import Settings, em

OUTCOMES = 4
INNER = LEAVES + OUTCOMES
WEIGHTS = st.lists(st.sampled_from([0.11, 0.07, 0.05, 0.02, 0]), min_size=4, max_size=4).map(
    np.array
)


@st.composite
def graphs(draw, cyclic=False):
    """`{node: [(left, right), …]}`. The last node is the root."""
    size, graph = INNER + draw(st.integers(1, 6)), {}
    for node in range(INNER, size):
        earlier = st.integers(ZERO, node - 1).map(lambda x, node=node: node - 1 - x)
        # A cycle goes through a leaf, so that its sum converges.
        edge = st.tuples(earlier, earlier)
        if cyclic:
            leaf = st.integers(LEAVES, INNER - 1)
            edge = st.tuples(leaf, st.integers(ONE, size - 1)) | st.tuples(
                *[st.integers(LEAVES, size - 1)] * 2
            )
        graph[node] = draw(st.lists(edge, min_size=1, max_size=3))
    return graph


def packed(graph):
    builder = Builder()
    builder.leaves(range(OUTCOMES))
    builder.nodes(len(graph))
    for node, edges in reversed(graph.items()):
        builder.add(node, *zip(*edges, strict=True))
    return builder.pack([max(graph)])


def derivations(graph):
    """The outcomes of each derivation of an acyclic graph."""
    found = {ZERO: [], ONE: [()]} | {LEAVES + x: [(x,)] for x in range(OUTCOMES)}
    for node, edges in graph.items():
        assume(sum(len(found[left]) * len(found[right]) for left, right in edges) < 500)
        found[node] = [
            a + b for left, right in edges for a, b in product(found[left], found[right])
        ]
    return found[max(graph)]


def iterated(graph, weights, total=sum):
    value = dict(enumerate([0, 1, *weights])) | dict.fromkeys(graph, 0)
    for _ in range(300):
        before = value[max(graph)]
        for node, edges in graph.items():
            value[node] = total(value[left] * value[right] for left, right in edges)
        assume(all(abs(x) < 10 for x in value.values()))
    assume(abs(value[max(graph)] - before) <= 1e-15 * abs(before))
    return value[max(graph)]


def counts_of(forest, weights):
    counts = forest.expect(weights[forest.outcomes], np.array([3.0])).counts
    return np.bincount(forest.outcomes, counts, OUTCOMES) / 3


@settings(max_examples=200)
@given(graphs(), WEIGHTS, st.sampled_from([1, 1e-150, 1e150]))
def test_a_forest_is_the_sum_of_its_derivations_at_any_scale(graph, weights, scale):
    forest, listed, weights = packed(graph), derivations(graph), weights * scale
    own = weights[forest.outcomes]
    assert count_derivations(forest) == [len(listed)]
    listed = [outcomes for outcomes in listed if weights[list(outcomes)].all()]
    scores = np.array([np.log(weights[list(outcomes)]).sum() for outcomes in listed])
    total = np.logaddexp.reduce(scores, initial=-np.inf)
    assert forest.log_probs(own) == approx([total], rel=1e-12)
    assert forest.best(own)[0].log_prob == approx(scores.max(initial=-np.inf), rel=1e-12)

    expected = np.zeros(OUTCOMES)
    for outcomes, score in zip(listed, scores, strict=True):
        np.add.at(expected, list(outcomes), math.exp(score - total))
    assert counts_of(forest, weights) == approx(expected, rel=1e-9)

    found = list(ranked(forest, own))
    assert [one.log_prob for one in found] == approx(sorted(scores, reverse=True), rel=1e-12)
    assert Counter(tuple(forest.outcomes[one.leaves]) for one in found) == Counter(listed)


@settings(max_examples=200)
@given(graphs(cyclic=True), WEIGHTS)
def test_cycles_reach_the_least_fixed_point_and_counts_are_its_gradient(graph, weights):
    forest, total = packed(graph), iterated(graph, weights)
    own = weights[forest.outcomes]
    assert forest.probs(own) == approx([total], rel=1e-10, abs=0)
    best = math.exp(forest.best(own)[0].log_prob)
    assert best == approx(iterated(graph, weights, max), rel=1e-10, abs=0)
    if total:
        steps = weights * (1 + 1e-20j * np.eye(OUTCOMES))
        gradient = [iterated(graph, step).imag * 1e20 / total for step in steps]
        assert counts_of(forest, weights) == approx(gradient, rel=1e-9)


def chain_of_loops(length):
    """`x[i] = stay · x[i] + go · x[i − 1]`, where outcome 0 is `stay` and outcome 1 is `go`."""
    builder = Builder()
    (stay, go), nodes = builder.leaves([0, 1]), builder.nodes(length)
    builder.add(nodes, stay, nodes)
    builder.add(nodes, go, np.append(ONE, nodes[:-1]))
    return builder.pack(nodes[-1:])


@pytest.mark.parametrize("go", [1e-3, 1e3])
def test_thousands_of_cycles_neither_underflow_nor_overflow(go):
    forest, weights = chain_of_loops(5000), np.array([0.75, go, 0, 0])
    assert forest.log_probs(weights[forest.outcomes]) == approx(
        [5000 * math.log(4 * go)], rel=1e-12
    )
    assert counts_of(forest, weights) == approx([15000, 5000, 0, 0], rel=1e-10)
    assert count_derivations(forest) == [math.inf]


def test_a_cycle_is_ranked_and_sampled_geometrically():
    forest = chain_of_loops(1)
    weights = np.array([0.75, 0.1])[forest.outcomes]
    first = [math.exp(one.log_prob) for one in islice(ranked(forest, weights), 20)]
    assert first == approx([0.1 * 0.75**turns for turns in range(20)])
    drawn = islice(samples(forest, weights, np.random.default_rng(0)), 4000)
    turns = np.bincount([len(one.leaves) - 1 for one in drawn]) / 4000
    assert turns[:5] == approx(0.25 * 0.75 ** np.arange(5), abs=0.025)


def test_a_fixed_weight_is_never_learned():
    builder = Builder()
    (heads, tails, constant), root = builder.leaves(range(3)), builder.nodes(1)
    builder.add(root, [heads, tails], [constant, ONE])
    forest = builder.pack(root)
    switch, probs = np.array([0, 0, FIXED]), np.array([0.5, 0.5, 3])
    switches = Switches(switch[forest.outcomes], probs[forest.outcomes], np.zeros(3))
    *_, last = em(forest, np.ones(1), switches, Settings("em", iterations=1))
    assert last.switches.probs == approx(np.array([0.75, 0.25, 3])[forest.outcomes])


def test_pruning_keeps_likely_edges_and_every_root():
    builder = Builder()
    leaves, roots = builder.leaves(range(4)), builder.nodes(2)
    builder.add(roots[[0, 0, 0, 1]], leaves, ONE)
    forest, probs = builder.pack(roots), np.array([0.5, 0.3, 0.01, 1e-9])
    for least, first in ((0.001, 0.81), (0.1, 0.8), (2, 0.5)):
        pruned = prune_by_posterior(forest, probs[forest.outcomes], least)
        assert pruned.probs(probs[pruned.outcomes]) == approx([first, 1e-9])
