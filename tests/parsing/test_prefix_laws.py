"""Prefix probabilities, word-by-word measures and the incremental API."""

import math
from collections import defaultdict

import numpy as np
import oracles
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from strategies import SENTENCES, SHORT, defined, grammars, model_of

import lcparse
from lcparse.grammar.partition import finite_mass
from lcparse.tree import Tree


def started(symbols, words):
    """The ways for symbols to start with some words. The last word falls in an open item."""
    for place, symbol in enumerate(symbols):
        for cut in range(len(words)):
            for before in oracles.divisions(symbols[:place], words[:cut]):
                if not oracles.is_word(symbol):
                    yield *before, ("open", symbol, words[cut:])
                elif words[cut:] == (symbol,):
                    yield before


class OpenPCFG(oracles.PCFG):
    def edges(self, *item):
        if item[0] != "open":
            yield from super().edges(*item)
            return
        _, symbol, words = item
        for rhs in self.switches.get(symbol, ()):
            yield from ((((symbol, rhs),), children) for children in started(rhs, words))

    def prefix_probs(self, prefixes):
        return self.values([("open", "S", words) for words in prefixes], self.weight)


class OpenPLCG(oracles.PLCG):
    def edges(self, *item):
        match item:
            case "open", goal, (word, *rest):
                if word in self.switches.get(("first", goal), ()):
                    above = [("rising", goal, word, tuple(rest))] * bool(rest)
                    yield ((("first", goal), word),), above
            case "rising", goal, corner, words:
                for lhs, rhs in self.switches.get(switch := ("lc", goal, corner), ()):
                    drawn = [(switch, (lhs, rhs))]
                    yield from ((drawn, children) for children in started(rhs[1:], words))
                    if lhs != goal or False in self.switches["attach", goal]:
                        drawn = drawn + [(("attach", goal), False)] * (lhs == goal)
                        for cut in range(len(words)):
                            for children in oracles.divisions(rhs[1:], words[:cut]):
                                yield drawn, (*children, ("rising", goal, lhs, words[cut:]))
            case _:
                yield from super().edges(*item)

    def prefix_probs(self, prefixes):
        values = self.values([("open", "S", words) for words in prefixes], self.weight)
        return [value * self.switches["empty"][False] for value in values]


def always_ends(case):
    return finite_mass(case.model("pcfg").engine.chart_model.formalism.grammar) == 1


def states(model):
    """The states of all possible short prefixes, each branched from the one before."""
    found = [model.start()]
    for state in found:
        if len(state.words) < 4:
            found += [state.feed(word) for word in state.next_words() if word != "</s>"]
    return found


@settings(max_examples=40)
@given(data=st.data())
def test_prefix_probabilities_are_those_of_the_definition(kind, data):
    case = data.draw(defined(kind))
    assume(kind == "plcg" or always_ends(case))
    oracle = {"pcfg": OpenPCFG, "plcg": OpenPLCG}[kind](case.rules)
    found = {state.words: math.exp(state.log_prob) for state in states(case.model(kind))}
    prefixes = SHORT[1:]
    assert [found.get(p, 0) for p in prefixes] == pytest.approx(oracle.prefix_probs(prefixes))


@settings(max_examples=40)
@given(case=grammars() | grammars(weighted=False))
def test_next_words_sum_to_one_and_give_the_entropy(kind, case):
    has_words = bool(oracles.without_empty_rules(case.rules))
    whole = has_words if kind == "plcg" and not case.weighted else always_ends(case)
    for state in states(case.model(kind)):
        probs = np.array(list(state.next_words().values()))
        assert probs.sum() == pytest.approx(1) if whole else probs.sum() < 1 + 1e-6
        assert state.entropy == pytest.approx(-(probs * np.log2(probs)).sum(), abs=1e-9)


@settings(max_examples=40)
@given(case=grammars() | grammars(weighted=False))
def test_surprisals_sum_to_the_sentences(kind, case):
    model = case.model(kind)
    log_probs = model.score(SENTENCES).log_probs
    for reading, log_prob in zip(model.readings(SENTENCES), log_probs, strict=True):
        assert len(reading.surprisal) == len(reading.words) + 1
        assert bool(reading.reason) == (None in reading.surprisal) == (log_prob == -math.inf)
        if not reading.reason:
            assert sum(reading.surprisal) == pytest.approx(-log_prob / math.log(2), abs=1e-6)


@settings(max_examples=15)
@given(case=grammars())
def test_branched_states_keep_the_measures_of_whole_sentences(kind, case):
    model = case.model(kind)
    found = states(model)
    for state, reading in zip(found, model.readings([s.words for s in found]), strict=True):
        assert state.entropy == pytest.approx(reading.entropy[-1])
        if state.words:
            expected = reading.surprisal[-2], reading.depth[-2]
            assert (state.surprisal, state.depth) == pytest.approx(expected)


def test_a_refused_word_leaves_the_state_whole(kind):
    state = model_of("S -> 'a' 'b' [.5] | 'a' 'c' 'a' [.5]", kind).start("a")
    for word, cause in (("a", "goes on with 'a' at word 2"), ("z", "unknown word 'z'")):
        with pytest.raises(lcparse.InputError, match=cause):
            state.feed(word)
    assert state.feed("c").next_words() == {"a": 1}
    assert state.feed("b").end == 1


@pytest.mark.parametrize(
    ("grammar", "sentence", "bits"),
    [
        ("S -> S 'b' [.5] | 'a' [.5]", "a b", [0, 1, 1]),
        ("S -> 'a' [.25] | 'b' [.75]", "a", [2, 0]),
        ("S -> A [.5] | 'x' [.5]\nA -> S [.4] | 'y' [.6]", "y", [-math.log2(0.375), 0]),
        ("S -> A 'x' A [1]\nA -> 'y' [.25] | [.75]", "y x", [2, 0, -math.log2(0.75)]),
        ("S -> S S [.9] | 'a' [.1]", "a a", [0, -math.log2(0.9), -math.log2(0.01)]),
    ],
)
def test_known_surprisals(kind, grammar, sentence, bits):
    assert model_of(grammar, kind).surprisal(sentence) == pytest.approx(bits, abs=1e-12)


def test_next_words_of_a_leaky_grammar_sum_to_one(kind):
    for state in states(model_of("S -> S S [.9] | 'a' [.1]", kind)):
        assert sum(state.next_words().values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("sentence", "possible", "reason"),
    [
        ("a b b", 2, "no sentence goes on with 'b' at word 3"),
        ("a z b", 1, "unknown word 'z'"),
        ("b z", 0, "no sentence goes on with 'b' at word 1"),
        ("a", 1, "no sentence ends after word 1"),
    ],
)
def test_the_impossible_word_is_named(sentence, possible, reason):
    reading, after = model_of("S -> 'a' 'b'").readings([sentence, "a b"])
    assert reading.reason == reason
    assert reading.surprisal == [0] * possible + [None] * (len(reading.words) + 1 - possible)
    assert after.surprisal == [0, 0, 0]


@pytest.mark.parametrize(
    ("grammar", "sentence"),
    [
        ("S -> S S [.5] | 'a' [.5]", "a " * 600),
        ("S -> S S [.9] | 'a' [.1]", "a " * 500),
        ("S -> 'a' S [1e-9] | 'b' [.999999999]", "a " * 500 + "b"),
        ("S -> 'a' S 'b' [.001] | 'c' [.999]", "a " * 250 + "c" + " b" * 250),
        ("S -> 'a' A [1] | 'c' B [0]\nA -> 'b' A [.01] | 'a' [.99]\nB -> B 'b' [.99] | 'b' [.01]",
         "a " + "b " * 400 + "a"),
    ],
    ids=["critical", "leaky", "unlikely", "embedded", "unexpected"],
)  # fmt: skip
def test_long_sentences(kind, grammar, sentence):
    model = model_of(grammar, kind)
    (reading,) = model.readings([sentence])
    assert sum(reading.surprisal) == pytest.approx(-model.log_prob(sentence) / math.log(2))
    assert np.isfinite([reading.depth, reading.entropy]).all()


@pytest.mark.parametrize(
    ("grammar", "sentence", "depths"),
    [
        ("S -> S B | 'a'\nB -> 'b'", "a b b b b", [1, 1.5, 1.5, 1.5, 1.5]),
        ("S -> S 'b' | 'a'", "a b b b b", [1, 1, 1, 1, 1]),
        ("S -> 'a' S | 'b'", "a a a a b", [1, 1, 1, 1, 1]),
        ("S -> 'a' S 'b' | 'c'", "a a a c b b b", [1, 2, 3, 4, 3, 2, 1]),
    ],
)
def test_only_centre_embedding_deepens_the_stack(kind, grammar, sentence, depths):
    assert model_of(grammar, kind).readings([sentence])[0].depth == pytest.approx([*depths, 0])


def stack_depths(tree, depth=1, top=True):
    """Each word of a tree with the depth of the goal under which it is generated."""
    for place, child in enumerate(tree.children):
        if not isinstance(child, Tree):
            yield child, depth
        elif place == 0:
            yield from stack_depths(child, depth, False)
        else:
            yield from stack_depths(child, depth + (not top or place < len(tree.children) - 1))


def test_expected_depth_is_the_mean_over_random_derivations(kind):
    grammar = """
        S -> A B [.3] | S A [.1] | 'a' S 'b' [.15] | 'a' [.45]
        A -> B S A [.1] | 'a' B [.3] | 'b' [.5] | S [.1]
        B -> B A [.2] | 'b' [.4] | 'a' [.4]"""
    model, seen = model_of(grammar, kind), defaultdict(list)
    for tree in model.random_trees(12_000):
        words, depths = zip(*stack_depths(tree), strict=True)
        for size in range(1, min(len(words), 4) + 1):
            seen[words[:size]].append(depths[size - 1])
    assert len(seen) == 30
    for words, depths in seen.items():
        error = np.std(depths) / math.sqrt(len(depths))
        assert model.start(words).depth == pytest.approx(np.mean(depths), abs=4 * error + 1e-9)


def test_a_treebank_model_reads_any_word(kind, travel):
    model = lcparse.train_treebank(travel / "treebank" / "train.mrg", kind)
    words = ["show", "me", "the", "zeppelins", "to", "kyoto"]
    (reading,) = model.readings([words])
    assert reading.unknown == [word == "zeppelins" for word in words] + [False]
    assert sum(reading.surprisal) == pytest.approx(-model.log_prob(words) / math.log(2))
    assert np.add(reading.syntactic, reading.lexical) == pytest.approx(reading.surprisal)
    probs = np.array(list(model.start(words[:3]).next_words().values()))
    assert probs.sum() == pytest.approx(1)
    assert reading.entropy[3] == pytest.approx(-(probs * np.log2(probs)).sum())


def test_lexical_surprisal_is_that_of_the_word_given_its_tag(kind):
    trees = [Tree("S", [Tree(tag, [word])]) for tag, word in ["Aa", "Ab", "Bc", "Bc"] * 2000]
    (reading,) = lcparse.train_treebank(trees, kind, plain=True).readings(["a"])
    assert (reading.syntactic[0], reading.lexical[0]) == pytest.approx((1, 1), abs=0.01)


def test_earleyx_prefixes(shared):
    folder = shared / "data" / "keyaki860"
    files = folder / "grammar.cfg", folder / "train.txt"
    model = lcparse.train(*files, "pcfg", method="em", prior=0, iterations=5)
    readings = model.readings(folder / "test.txt")[:200]
    prefixes = [-np.cumsum(reading.surprisal[:-1]) * math.log(2) for reading in readings]
    first = [-0.975664017714, -1.096379453437, -2.612249655019, -4.241633585024, -4.643355283336]
    assert prefixes[0] == pytest.approx(first, abs=1e-9)
    assert sum(own[-1] for own in prefixes) == pytest.approx(-2726.040700339, abs=1e-6)


def test_a_whole_prefix_is_its_words_fed_in_turn(travel, kind):
    model = lcparse.train_treebank(travel / "treebank/train.mrg", kind)
    words, fed = ["book", "a", "zeppelin", "to"], model.start()
    for word in words:
        fed = fed.feed(word)
    whole = model.start(words)
    assert (whole.log_prob, whole.surprisal) == pytest.approx((fed.log_prob, fed.surprisal))
    assert whole.feed("kyoto").next_words() == pytest.approx(fed.feed("kyoto").next_words())
    with pytest.raises(lcparse.InputError, match="9,000 words is past this model's limit"):
        model.start(["book"] * 9000)
