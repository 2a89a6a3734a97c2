"""αβη against enumeration and against inside-outside on the whole-sequence PCFG."""

import math
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lcparse
from lcparse.formats.grammars.notation import parse_grammar
from lcparse.formats.sequences.reading import SequenceFormat
from lcparse.models.chunks.asnf import to_asnf
from lcparse.models.chunks.chart import build_chart
from lcparse.models.chunks.forests import EncodedCorpus
from lcparse.models.chunks.model import ChunkModel
from lcparse.models.chunks.structure import BOUNDARY, Mixture, Structure, as_pairs
from lcparse.tree import leaves

seeds = st.integers(0, 10**6)
sequences = st.text("ab", min_size=1, max_size=5)


def random_model(seed):
    """Atomics 1 and 2, super-structures 3 to 6, and abstractions 7 (flat), 8 and 9 (recursive)."""
    random, pairs = np.random.default_rng(seed), []
    while len(pairs) < 4:
        pair = random.choice([*range(1, 3 + len(pairs)), 7, 8, 9], 2).tolist()
        pairs += [pair] * (pair not in pairs)
    members = [(7, 1), (7, 2), (8, 1), (8, random.integers(3, 7)), (9, 7), (9, 6)]
    generators = np.array([1, 2, *random.choice(range(3, 10), 4, replace=False)])
    links = [
        link for link in product([BOUNDARY, *generators], repeat=2) if link != (BOUNDARY, BOUNDARY)
    ]
    links = [link for link in links if random.random() < 0.3 * (seed % 2)]
    structure = Structure(
        ("a", "b"), as_pairs(pairs), as_pairs(members), generators, as_pairs(links)
    )
    probs = structure.switches(random.uniform(0.2, 1, structure.layout.size)).probs
    return ChunkModel(Mixture(structure, probs), SequenceFormat("characters"), {})


def trees(mixture, symbol, words, i, j):
    """Every tree of a symbol over a span, as its probability and its nodes."""
    structure, own = mixture.structure, [(symbol, i, j)]
    if symbol < structure.first_superstructure:
        if j == i + 1 and structure.words[symbol - 1] == words[i]:
            yield 1.0, own
    elif symbol < structure.first_abstraction:
        b, c = structure.superstructures[symbol - structure.first_superstructure]
        for k in range(i + 1, j):
            for (p, x), (q, y) in product(
                trees(mixture, b, words, i, k), trees(mixture, c, words, k, j)
            ):
                yield p * q, own + x + y
    else:
        for member, p in mixture.members(symbol).items():
            yield from ((p * q, own + x) for q, x in trees(mixture, member, words, i, j))


def step(mixture, last, following):
    afresh, links = mixture.transitions().get(last, (1, {}))
    end, more = (0, 1) if last == BOUNDARY else mixture.probs[-2:]
    drawn = end if following == BOUNDARY else more * mixture.generator_probs()[following]
    return afresh * drawn + links.get(following, 0)


def explanations(mixture, words, i=0, last=BOUNDARY):
    """Every explanation, as its probability, its chunks and its nodes."""
    if i == len(words):
        yield step(mixture, last, BOUNDARY), [], []
    for j, g in product(range(i + 1, len(words) + 1), mixture.structure.generators):
        for p, nodes in trees(mixture, g, words, i, j):
            for q, chunks, rest in explanations(mixture, words, j, g):
                yield step(mixture, last, g) * p * q, [(g, i, j), *chunks], nodes + rest


@settings(max_examples=30)
@given(seeds, st.text("ab", min_size=1, max_size=4))
def test_messages_equal_enumeration(seed, words):
    model = random_model(seed)
    found, analysis = list(explanations(model.mixture, words)), model.analyse(words)
    total = sum(p for p, _, _ in found)
    assert model.log_prob(words) == pytest.approx(math.log(total))
    assert analysis.log_prob == pytest.approx(math.log(total))
    anywhere, drawn, cuts = Counter(), Counter(), np.zeros(len(words) + 1)
    for p, chunks, nodes in found:
        anywhere.update(dict.fromkeys(nodes, p / total))
        drawn.update(dict.fromkeys(chunks, p / total))
        cuts[[j for _, _, j in chunks]] += p / total
    assert analysis.boundaries() == pytest.approx(cuts[1:-1])
    for symbol, i, j in product(range(1, 10), range(len(words)), range(1, len(words) + 1)):
        if i < j:
            span = model.names.label(symbol), i, j
            beta = sum(p for p, _ in trees(model.mixture, symbol, words, i, j))
            assert math.exp(analysis.log_beta(*span)) == pytest.approx(beta)
            assert math.exp(analysis.log_alpha(*span)) * beta / total == pytest.approx(
                anywhere[symbol, i, j]
            )
            assert analysis.posterior(*span) == pytest.approx(anywhere[symbol, i, j])
            assert analysis.posterior(*span, as_chunk=True) == pytest.approx(drawn[symbol, i, j])
    assert len(analysis.spans(0)) == len(anywhere)
    if not model.dependent:
        assert analysis.best().prob() == pytest.approx(max(p for p, _, _ in found))
        ends = [j for _, _, j in max(found, key=lambda one: one[0])[1]]
        if sorted(p for p, _, _ in found)[-2:][0] < 0.999 * max(p for p, _, _ in found):
            assert model.segment(words) == [list(words[i:j]) for i, j in pairwise([0, *ends])]


@settings(max_examples=15)
@given(seeds.map(lambda seed: 2 * seed), st.text("ab", min_size=1, max_size=4))
def test_the_posterior_ranks_every_explanation(seed, words):
    model = random_model(seed)
    expected = sorted((p for p, _, _ in explanations(model.mixture, words)), reverse=True)
    ranked = list(model.posterior(words).kbest())
    assert [tree.prob() for tree in ranked] == pytest.approx(expected)
    assert all("".join(tree.leaves()) == words for tree in ranked)


@pytest.mark.parametrize("seed", [2, 3, 5])
def test_marginals_count_the_chunks(seed):
    model = random_model(seed)
    counts, chunks = model.posterior("abab").marginals(), 1 + model.boundaries("abab").sum()
    draws = [
        count
        for (switch, name), count in counts.items()
        if switch.split()[0] in ("generators", "first", "after") and name[0] != "("
    ]
    assert sum(draws) == pytest.approx(chunks)
    assert sum(n for (_, name), n in counts.items() if "end" in name) == pytest.approx(1)


@settings(max_examples=20)
@given(seeds, st.text("ab", min_size=2, max_size=4))
def test_eta_is_the_probability_of_a_run_of_chunks(seed, words):
    model = random_model(seed)
    mixture, analysis = model.mixture, model.analyse(words)
    expected = sum(
        p / step(mixture, chunks[-1][0], BOUNDARY)
        / math.prod(1 - step(mixture, g, BOUNDARY) for g, _, _ in chunks[:-1])
        for p, chunks, _ in explanations(mixture, words)
    )  # fmt: skip
    assert analysis.log_eta(0, len(words)) == pytest.approx(math.log(expected))
    assert analysis.log_eta(1, 1) == 0
    if not model.dependent:
        rest = model.analyse(words[1:]).log_eta(0, len(words) - 1)
        assert analysis.log_eta(1, len(words)) == pytest.approx(rest)


@settings(max_examples=20)
@given(seeds, st.text("ab", min_size=1, max_size=12))
def test_equals_inside_outside_on_the_whole_sequence(seed, words):
    model = random_model(seed)
    whole = lcparse.load(model.pcfg(sequences=True))
    assert whole.log_prob(list(words)) == pytest.approx(model.log_prob(words))


def test_em_steps_equal_those_of_the_whole_sequence_pcfg():
    grammar = parse_grammar("G -> A B | A\nA -> 'a' | 'b' | A 'a'\nB -> 'b' | 'a' B 'b'")
    corpus, options = [list("abaab"), list("aabb"), list("bab")], {"iterations": 4, "prior": 0}
    whole = lcparse.train_chunks(corpus, grammar, iterations=0).pcfg(sequences=True)
    expected = lcparse.train(whole, corpus, "pcfg", **options).training.log_likelihood
    found = lcparse.train_chunks(corpus, grammar, **options).training.log_likelihood
    assert found == pytest.approx(expected)


@settings(max_examples=10)
@given(seeds, st.lists(sequences, min_size=1, max_size=3))
def test_counts_are_the_gradient(seed, corpus):
    structure, probs = random_model(seed).mixture
    (batch,) = EncodedCorpus(structure.words, map(tuple, corpus)).batches(structure)
    forest = batch.forest()
    weights = probs[forest.outcomes]
    tilt = np.random.default_rng(seed).normal(size=len(weights))
    up, down = (forest.log_probs(weights * np.exp(h * tilt)) @ batch.times for h in (1e-6, -1e-6))
    counts = forest.expect(weights, batch.times).counts
    assert counts @ tilt == pytest.approx((up - down) / 2e-6, abs=1e-6)


@pytest.mark.parametrize("seed", [2, 3])
def test_samples_follow_their_distributions(seed):
    model = random_model(seed)
    drawn = Counter("".join(leaves(tree)) for tree in model.random_trees(1500, seed))
    for words in ("a", "b", "ab", "ba"):
        assert drawn[words] / 1500 == pytest.approx(math.exp(model.log_prob(words)), abs=0.03)
    analysis = model.analyse("abab")
    cuts = np.zeros(5)
    for tree in analysis.samples(800):
        cuts[np.cumsum([1 if isinstance(one, str) else len(one.leaves()) for one in tree])] += 1
    assert cuts[1:-1] / 800 == pytest.approx(analysis.boundaries(), abs=0.06)
    for tree in model.random_trees(5, 0, ["ab"], 4):
        assert leaves(tree)[:2] == ["a", "b"] and len(leaves(tree)) == 4


@pytest.mark.parametrize(
    "rules",
    [
        "S -> S S [0.3] | 'a' S 'b' 'a' [0.2] | 'a' [0.3] | 'b' [0.2]",
        "S -> A [0.5] | 'a' [0.5]\nA -> S [0.4] | 'b' S [0.6]",
        "S -> A A A A A 'b' [0.6] | A [0.4]\nA -> [0.5] | 'a' [0.3] | S [0.2]",
        "S -> W1 P1 [0.5] | S_ [0.5]\nW1 -> 'b' [1]\nP1 -> 'a' 'a' [1]\nS_ -> 'a' S [1]",
    ],
)
def test_asnf_keeps_probabilities(rules):
    grammar = parse_grammar(rules)
    normal = to_asnf(grammar)
    for a in range(len(normal.nonterminals)):
        own = [rhs for lhs, rhs in normal.rules if lhs == a and (rhs or a)]
        abstraction = all(len(rhs) == 1 and rhs[0] >= 0 for rhs in own)
        single = len(own) == 1 and [x >= 0 for x in own[0]] in ([False], [True, True])
        assert abstraction or single
    corpus = [list(words) for n in range(5) for words in product("ab", repeat=n)]
    before, after = (lcparse.load(one).score(corpus).log_probs for one in (grammar, normal))
    assert np.isfinite(before).sum() > 1 and after == pytest.approx(before)


def test_a_unary_cycle_in_a_generator_is_summed():
    grammar = parse_grammar("G -> A [1]\nA -> B [.5] | 'x' [.5]\nB -> A [.4] | 'y' [.6]")
    model = lcparse.train_chunks(["x y"], grammar, iterations=0)
    assert model.log_prob("x y") == pytest.approx(math.log(0.625 * 0.375 / 4))
    assert model.segment("x y") == [["x"], ["y"]]


def test_a_long_sequence_has_a_linear_chart_and_no_underflow():
    model = lcparse.train_chunks(["a b"], parse_grammar("G -> 'a' 'b' | 'a'"), iterations=0)
    assert model.log_prob(["a", "b"] * 20_000) == pytest.approx(20_000 * math.log(0.25))
    assert model.boundaries(["a", "b"] * 2000)[:4] == pytest.approx([0, 1, 0, 1])
    short, long = (
        build_chart(model.mixture.structure, np.tile([1, 2], n), np.array([2 * n])).edges.shape[1]
        for n in (100, 1000)
    )
    assert long < 10.1 * short


def test_a_chart_grows_as_needed_and_is_refused_past_its_limit():
    model = lcparse.train_chunks(["a"], parse_grammar("G -> A\nA -> A A | 'a'"), iterations=0)
    whole = lcparse.load(model.pcfg(sequences=True))
    assert model.log_prob(["a"] * 90) == pytest.approx(whole.log_prob(["a"] * 90))
    with pytest.raises(lcparse.InputError, match="limit"):
        build_chart(model.mixture.structure, np.ones(90), np.array([90]), max_edges=5000)
