"""The spelling models that make vocabularies open."""

import math
from collections import Counter
from itertools import product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from lcparse.grammar.shapes import recasings
from lcparse.grammar.spelling import CharacterModel, Spelling

vocabularies = st.sets(st.text("abA1-", min_size=1, max_size=6), min_size=1, max_size=12)


@settings(max_examples=30)
@given(vocabularies, st.text("abcAB1-", max_size=8))
def test_the_automaton_is_the_ngram(vocabulary, word):
    model = CharacterModel(sorted(vocabulary))
    word = "".join(c for c in word if c in model.alphabet)
    state, total = np.array([model.automaton.start]), 0
    for symbol in model.encode([word])[0]:
        every = np.arange(model.end + 1)
        assert model.automaton.step(state.repeat(len(every)), every)[0].sum() == approx(1)
        prob, state = model.automaton.step(state, np.array([symbol]))
        total += math.log(prob[0])
    assert total == approx(model.log_probs([word])[0])


def test_an_escape_is_shared_out_among_all_other_characters():
    model = CharacterModel(["ab", "b"])
    others = [chr(point) for point in range(0x110000) if chr(point) not in model.alphabet]
    arcs = model.automaton
    escape, state = arcs.step(np.array([arcs.start]), np.array([model.end - 1]))
    expected = escape * arcs.step(state, np.array([model.end]))[0]
    assert np.exp(model.log_probs(others)).sum() == approx(expected[0])


def test_words_are_drawn_as_often_as_they_are_probable():
    spelling, random = Spelling(["1", "12", "21", "112", "2122"]), np.random.default_rng(0)
    drawn = Counter(spelling.draw(random) for _ in range(20_000))
    assert spelling.known.isdisjoint(drawn)
    short = ["".join(w) for n in range(1, 13) for w in product("12", repeat=n)]
    short = [word for word in short if word not in spelling.known]
    probs = np.exp(spelling.log_probs(short))
    assert probs.sum() < 1
    shares = np.array([drawn[word] for word in short]) / sum(drawn[word] for word in short)
    assert shares == approx(probs / probs.sum(), abs=0.01)


def test_recasings_have_a_fixed_order():
    """Seeded draws follow this order, so it must not depend on the hashes of strings."""
    assert [recasings(word) for word in ("ab1", "1a", "a", "Ab", "12")] == [
        ["Ab1", "AB1"], ["1A"], ["A"], [], []
    ]  # fmt: skip
