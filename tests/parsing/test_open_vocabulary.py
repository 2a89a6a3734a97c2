"""A treebank model is a distribution over strings of any words."""

import math
import unicodedata
from collections import Counter
from itertools import product

import nltk
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import lcparse
from lcparse.evaluate.perplexity import perplexities
from lcparse.formats.treebanks.reading import read_treebank
from lcparse.grammar import shapes
from lcparse.grammar.unknown_words import UnknownWords

SENTENCE = "book a zeppelin to Kyoto-2"


def unknown_words(vocabulary):
    classes = {name: None for word in vocabulary for name in shapes.classes(word, vocabulary)}
    return UnknownWords(sorted(vocabulary), list(classes))


@settings(max_examples=10)
@given(st.sets(st.text("aA1-", min_size=1, max_size=3), min_size=2, max_size=10))
def test_a_class_has_the_mass_of_its_words(vocabulary):
    """All words of up to four symbols, with one character for each escape, are a lower bound."""
    unknown = unknown_words(vocabulary)
    model = unknown._characters
    escapes = {"": "字", "a": "b", "A": "B", "0": "2", "-": "‐"}
    letters = [*model.alphabet, *map(escapes.get, model.kinds)]
    words = ["".join(w) for n in range(5) for w in product(letters, repeat=n)]
    steps = np.log(model._ngram.probs(model.encode(words)[0]))
    probs = np.exp(np.add.reduceat(steps, np.cumsum([0] + [len(w) + 1 for w in words[:-1]])))
    listed = np.zeros(len(unknown.classes))
    for word, prob in zip(words, probs, strict=True):
        if word and word not in vocabulary:
            listed[unknown.classes_of(word)[0]] += prob
    missing = unknown.masses - listed
    assert missing.min() > -1e-9
    assert missing.sum() == approx(1 - probs.sum(), abs=1e-8)


def test_long_words_fall_into_classes_as_the_masses_say():
    unknown = unknown_words({"aa", "a-a", "Aa", "a1", "1-1a", "aaAa", "11", "A1-1-a", "1a1"})
    uniform, model = np.random.default_rng(0).random, unknown._characters
    escapes = dict(zip(range(len(model.alphabet), model.end), "字‐2Bb", strict=True))
    arcs, states, words = model.automaton, np.full(40_000, model.automaton.start), [""] * 40_000
    size = model.end + 1
    going, symbols = np.arange(len(words)), np.arange(size)
    while len(going):
        probs, after = arcs.step(states.repeat(size), np.tile(symbols, len(states)))
        running = probs.reshape(-1, size).cumsum(axis=1)
        drawn = (running[:, :-1] < uniform(len(states))[:, None]).sum(axis=1)
        more = drawn != model.end
        states, going = after.reshape(-1, size)[more, drawn[more]], going[more]
        for w, symbol in zip(going, drawn[more], strict=True):
            words[w] = (escapes.get(symbol) or model.alphabet[symbol]) + words[w]
    found = [unknown.classes_of(w)[0] for w in words if w and w not in unknown.known]
    shares = np.bincount(found, minlength=len(unknown.classes)) / len(words)
    assert shares == approx(unknown.masses, abs=0.004)


@pytest.mark.parametrize("name", ["", "aa", "aa a", "Aa", "Aa= a", "a0", "00", "a-a a"])
def test_a_class_draws_its_words_as_often_as_they_are_probable(name):
    unknown = unknown_words({"a", "aa", "ab", "ba", "Aa", "Bab", "a-a", "a1", "11", "1-1a"})
    number = unknown.classes.index(name)
    words = ["".join(w) for n in range(1, 5) for w in product("abAB1-", repeat=n)]
    words = [w for w in words if w not in unknown.known and unknown.classes_of(w)[0] == number]
    probs = np.exp(unknown.log_probs(words, np.full(len(words), number)))
    draw = unknown.sampler(number, np.random.default_rng(0))
    drawn = Counter(draw() for _ in range(3000))
    assert {word for word in drawn if len(word) < 5} <= set(words)
    assert {unknown.classes_of(word)[0] for word in drawn} == {number}
    counts = np.array([drawn[word] for word in words])
    expected = counts.sum() * probs / probs.sum()
    assert counts.sum() > 300
    assert np.all(abs(counts - expected) < 4 * np.sqrt(expected) + 2)


def test_a_seed_gives_the_same_unknown_words_in_every_call(model):
    first, again = ([tree.leaves() for tree in model.generate(100, seed=1)] for _ in range(2))
    assert first == again
    assert not all(model.is_known(word) for words in first for word in words)


@pytest.fixture(scope="module", params=[0, 1], ids=["counted", "latent"])
def model(request, travel, kind):
    return lcparse.train_treebank(travel / "treebank/train.mrg", kind, latent=request.param)


def test_every_job_charges_for_spelling_alike(model):
    log_prob, reading = model.log_prob(SENTENCE), model.readings([SENTENCE])[0]
    assert model.log_prob(SENTENCE.replace("zeppelin", "zeppelzeppelin")) < log_prob - 10
    assert sum(reading.surprisal) == approx(-log_prob / math.log(2))
    assert np.add(reading.lexical, reading.syntactic) == approx(reading.surprisal)
    state = model.start(SENTENCE)
    assert state.surprisal == approx(reading.surprisal[-2])
    assert state.log_prob + math.log(state.end) == approx(log_prob)
    (parse,) = model.engine.decode([model.sentence(SENTENCE)], summed=True)
    assert parse.log_prob <= parse.sentence_log_prob == approx(log_prob, abs=0.2)
    assert next(model.parses(SENTENCE)).logprob() * math.log(2) == approx(parse.log_prob)


def test_generated_words_are_spelled_as_often_as_they_are_probable():
    words = ["ab", "bab", "aab", "b", "ba", "abb", "a"]
    model = lcparse.train_treebank([nltk.Tree("S", [nltk.Tree("N", [w])]) for w in words], "pcfg")
    drawn = Counter(tree.leaves()[0] for tree in model.generate(6000, length=1))
    assert not any(word.startswith("<") for word in drawn)
    new = ["bb", "aa", "bbb", "aba", "baab", "bbab"]
    probs = np.exp(model.score([[word] for word in new]).log_probs)
    shares = np.array([drawn[word] for word in new])
    assert shares / shares.sum() == approx(probs / probs.sum(), abs=0.06)


def test_a_model_of_more_trees_has_the_lower_perplexity(travel):
    trees = read_treebank(travel / "treebank/train.mrg")
    small, large = (lcparse.train_treebank(some, "pcfg") for some in (trees[:2], trees))
    few, many = perplexities([small, large], [large.read(travel / "test.txt")] * 2)
    assert few.perplexity > 3 * many.perplexity
    assert few.unknown > many.unknown


def test_a_non_word_is_more_surprising_than_a_rare_word(shared):
    model = lcparse.train_treebank(shared / "data/ptb-sample/train")
    bits = [model.surprisal(f"She saw the {word} .")[3] for word in ("man", "wizard", "xqzzt")]
    assert bits == sorted(bits)


def test_ngrams_pay_for_spelling_too(travel):
    def rows(word):
        test = [nltk.Tree.fromstring(f"(S (VP (V book) (NP (DET a) (N {word}))))")]
        found = lcparse.compare(treebank=travel / "treebank/train.mrg", test=test, order=2)
        assert found.unknown == 1
        return np.array([row.log_likelihood for row in found.rows])

    lost = rows("zeppelin") - rows("zeppelzeppelin")
    assert lost[0] > 10
    assert lost == approx(lost[0])


@pytest.mark.parametrize("written", ["NFC", "NFD"])
@pytest.mark.parametrize("typed", ["NFC", "NFD"])
def test_canonically_equivalent_words_are_one_word(written, typed):
    known, word = (unicodedata.normalize(form, "café") for form in (written, typed))
    grammar = lcparse.load(nltk.CFG.fromstring(f"S -> '{known}' | 'tea'"))
    trees = [f"(S (N {text}))" for text in (known, word, "tea")]
    counted = lcparse.train_treebank(list(map(nltk.Tree.fromstring, trees)))
    assert len(counted.engine.chart_model.formalism.lexicon.words) == 2
    for model in (grammar, counted):
        assert model.is_known(word)
        assert model.log_prob(word) == model.log_prob(known) > -2
        assert model.parse(word).leaves() == [word]
    assert lcparse.LeftCornerParser(grammar).parse_one([word]).prob() == 0.5
    unknown = [counted.log_prob(unicodedata.normalize(form, "thé")) for form in (written, typed)]
    assert unknown[0] == unknown[1]
