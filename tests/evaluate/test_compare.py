"""N-grams, mixtures, and the comparison of models."""

import math
from collections import Counter
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lcparse
from lcparse.comparison.mixtures import mixture_weights
from lcparse.comparison.results import interval, resampled_perplexities
from lcparse.grammar.ngram import NGram

TYPES = 4
SMOOTHINGS = st.sampled_from(["Witten-Bell", "Kneser-Ney"])
SENTENCE = st.lists(st.integers(0, TYPES - 1), max_size=6)


@given(st.lists(SENTENCE, min_size=1, max_size=30), st.integers(1, 5), SMOOTHINGS, SENTENCE)
@settings(max_examples=60)
def test_ngrams_sum_to_one(corpus, order, smoothing, history):
    model = NGram(corpus, order, smoothing, np.array([0, 1, 2, 1]))
    following = [[*history, t] for t in range(TYPES)] + [history]
    probs = [model.probs([sentence])[len(history)] for sentence in following]
    assert min(probs) > 0
    assert sum(probs) == pytest.approx(1)


def kneser_ney(corpus, order, types):
    """Chen and Goodman's formulas, on tuples."""
    marked = [("<s>", *sentence, "</s>") for sentence in corpus]
    raw = Counter(
        s[j - n : j] for s in marked for j in range(2, len(s) + 1) for n in range(1, j + 1)
    )
    before = Counter(gram[1:] for gram in raw)
    counts = {g: c if len(g) == order or g[0] == "<s>" else before[g] for g, c in raw.items()}

    @cache
    def discount(size, count):
        n, k = Counter(c for gram, c in counts.items() if len(gram) == size), min(count, 3)
        return k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]

    def prob(history, word):
        lower = prob(history[1:], word) if history else 1 / (types + 1)
        seen = {gram[-1]: c for gram, c in counts.items() if gram[:-1] == history}
        taken = {w: discount(len(history) + 1, c) for w, c in seen.items()}
        own = seen.get(word, 0) - taken.get(word, 0)
        return (own + sum(taken.values()) * lower) / sum(seen.values()) if seen else lower

    return prob


def test_kneser_ney_is_chen_and_goodmans():
    random = np.random.default_rng(0)
    corpus = [(random.zipf(1.3, random.integers(8)) % 400).tolist() for _ in range(420)]
    prob, expected = kneser_ney(corpus[:400], 3, 400), []
    for sentence in corpus[390:]:
        s = "<s>", *sentence, "</s>"
        expected += [prob(s[max(0, j - 2) : j], s[j]) for j in range(1, len(s))]
    model = NGram(corpus[:400], 3, "Kneser-Ney", np.arange(400))
    assert model.probs(corpus[390:]) == pytest.approx(expected)


def test_witten_bell_reference_perplexities(shared):
    texts = [(shared / "data/keyaki860" / f"{n}.txt").read_text() for n in ("train", "test")]
    number = {word: t for t, word in enumerate(set(texts[0].split()))}
    train, test = ([[number[w] for w in s.split()] for s in t.splitlines()] for t in texts)
    models = [NGram(train, n, "Witten-Bell", np.arange(len(number))) for n in range(2, 6)]
    found = [math.exp(-np.log(model.probs(test)).mean()) for model in models]
    assert found == pytest.approx([4.387, 3.813, 3.754, 3.803], abs=5e-4)


def test_mixture_weights_are_the_likeliest():
    sources = np.array([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]])
    tokens = np.repeat(np.arange(3), np.rint([0.5, 0.3, 0.2] @ sources * 100).astype(int))
    assert mixture_weights(sources[:, tokens]) == pytest.approx([0.5, 0.3, 0.2], abs=2e-3)


def test_the_bootstrap_is_paired_and_as_wide_as_the_standard_error():
    log_probs = np.random.default_rng(1).normal(-20, 4, 400)
    found = resampled_perplexities(np.array([log_probs, log_probs - 1]), np.full(400, 10), 0)
    low, high = np.log(interval(found[:, 0]))
    assert high - low == pytest.approx(2 * 1.96 * log_probs.std() / 20 / 10, rel=0.1)
    assert found[:, 1] / found[:, 0] == pytest.approx(math.exp(0.1))


def test_rows_are_the_models_own_on_the_same_sentences(travel):
    files = travel / "grammar.cfg", travel / "train.txt"
    test = (travel / "test.txt").read_text().splitlines()
    found = lcparse.compare(*files, test=[*test, "no such words", "kyoto to"], order=3)
    rows = {row.model: row for row in found.rows}
    assert (found.sentences, found.left_out) == (len(test), 2)
    for kind in ("plcg", "pcfg"):
        expected = lcparse.train(*files, kind).perplexity(test)
        assert rows[kind.upper()].perplexity == pytest.approx(expected)
    for row in found.rows:
        assert row.perplexity == pytest.approx(math.exp(-row.log_likelihood / found.tokens))
        assert row.interval[0] < row.perplexity < row.interval[1]
        assert row.change == pytest.approx(
            100 * row.perplexity / rows[found.baseline].perplexity - 100
        )
    mixed = rows["PLCG + n-gram"]
    assert sum(mixed.weights.values()) == pytest.approx(1)
    assert mixed.log_likelihood > sum(w * rows[m].log_likelihood for m, w in mixed.weights.items())


def test_weights_do_not_depend_on_the_test_sentences(travel):
    files = travel / "grammar.cfg", travel / "train.txt"
    one, other = (lcparse.compare(*files, test=test) for test in (travel / "test.txt", files[1]))
    assert [row.weights for row in one.rows] == [row.weights for row in other.rows]


def test_all_models_of_a_treebank_share_its_types(travel):
    train, test = (travel / "treebank" / f"{name}.mrg" for name in ("train", "test"))
    one, other = (lcparse.train_treebank(train, kind) for kind in ("plcg", "pcfg"))
    lexicons = [model.engine.chart_model.formalism.lexicon for model in (one, other)]
    assert len({frozenset((*own.words, None, *own.classes)) for own in lexicons}) == 1
    found = lcparse.compare(treebank=train, test=test)
    assert (found.sentences, found.left_out) == (20, 0)
    assert all(1 < row.perplexity < len(lexicons[0].words) for row in found.rows)


def test_hidden_states_can_take_part(travel):
    files = travel / "grammar.cfg", travel / "train.txt"
    found = lcparse.compare(*files, test=travel / "test.txt", order=2, latent=1)
    alone = lcparse.train(*files, latent=1)
    assert found.rows[0].perplexity == pytest.approx(alone.perplexity(travel / "test.txt"))
    assert found.rows[0].parameters == alone.parameters


@pytest.mark.parametrize("option", [{"prior": 0}, {"iterations": 2}, {"form": "raw"}])
def test_options_that_would_be_ignored_are_refused(travel, option):
    with pytest.raises(lcparse.InputError, match="goes with a corpus"):
        lcparse.compare(treebank=travel / "treebank/train.mrg", **option)
    with pytest.raises(lcparse.InputError, match="drop goes with a treebank"):
        lcparse.compare(travel / "grammar.cfg", travel / "train.txt", drop=["X"])
