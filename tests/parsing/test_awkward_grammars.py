"""Small grammars that are easy to get wrong, and long sentences."""

import math

import pytest
from pytest import approx
from storage import FORMS, stored_as
from strategies import model_of, plain

import lcparse
from lcparse.grammar import analysis
from lcparse.grammar.rules import Rule

BINARY = "S -> S S [0.5] | 'w' [0.5]"


def prob(model, sentence):
    return math.exp(model.log_prob(sentence))


def test_catalan_many_parses_are_summed_and_counted(kind):
    model = model_of(BINARY, kind)
    assert model.count("w " * 12) == 58786
    assert prob(model, "w " * 12) == approx(58786 / 2**23, rel=1e-12)
    assert model.count("w " * 40) == 680425371729975800390


@pytest.mark.parametrize("length", [12, 40])
def test_the_five_best_come_without_the_rest(kind, length):
    trees = list(model_of(BINARY, kind).parses("w " * length, 5))
    assert len(set(map(plain, trees))) == 5
    assert [tree.logprob() for tree in trees] == approx([1 - 2 * length] * 5)


def test_the_best_of_600_ambiguous_words(kind):
    tree = model_of(BINARY, kind).parse("w " * 600)
    assert tree.logprob() == approx(-1199, rel=1e-12)


@pytest.mark.parametrize("rule", ["S 'w'", "'w' S"])
def test_thousands_of_words_do_not_underflow(kind, rule):
    model, words = model_of(f"S -> {rule} [0.001] | 'w' [0.999]", kind), "w " * 2000
    expected = 1999 * math.log(0.001) + math.log(0.999)
    assert model.log_prob(words) == approx(expected, rel=1e-12)
    assert model.parse(words).logprob() * math.log(2) == approx(expected, rel=1e-12)
    trained = lcparse.train(model, [words], method="em", prior=0, iterations=1).training
    best = 1999 * math.log(1999 / 2000) - math.log(2000)
    assert trained.log_likelihood == approx([expected, best], rel=1e-9)


@pytest.mark.parametrize("form", FORMS)
def test_a_long_ambiguous_sentence_of_rare_words_does_not_underflow(kind, form):
    model, n = model_of("S -> S S [0.25] | 'w' [1e-12] | 'v' [0.749999999999]", kind), 80
    trees = math.comb(2 * n - 2, n - 1) // n
    expected = math.log(trees) + (n - 1) * math.log(0.25) + n * math.log(1e-12)
    with stored_as(form):
        assert model.log_prob("w " * n) == approx(expected, rel=1e-12)


def test_a_cycle_at_each_of_thousands_of_words(kind):
    model = model_of("S -> S [0.99] | S 'w' [0.001] | 'w' [0.009]", kind)
    assert model.log_prob("w " * 2000) == approx(1999 * math.log(0.1) + math.log(0.9), rel=1e-11)


def test_the_empty_sentence_has_no_parse_unless_the_start_may_be_empty(kind):
    model = model_of("S -> 'w'", kind)
    assert model.count([]) == 0
    assert model.score([[]]).failures[0].reason.startswith("no parse")


@pytest.mark.parametrize("rare", [1e-8, 1e-12, 1e-100])
@pytest.mark.parametrize(
    "rules",
    [
        "S -> S 'w' [{rare}] | 'v' [{rest}]",
        "S -> 'v' 'w' [{rare}] | [{rest}]",
        "S -> A 'w' [1]\nA -> A [.5] | B [.5]\nB -> 'v' [{rare}] | [{rest}]",
        "S -> E E E E E B 'w' [1]\nE -> [1]\nB -> 'v' [{rare}] | [{rest}]",
    ],
)
def test_a_rare_choice_is_not_lost_to_rounding(kind, rules, rare):
    model = model_of(rules.format(rare=rare, rest=1 - rare), kind)
    expected = rare * (1 - rare) if rules.startswith("S -> S") else rare
    assert prob(model, "v w") == approx(expected, rel=1e-10, abs=0)


def test_rounding_gives_an_impossible_sentence_no_probability(kind):
    model = model_of(f"S -> S [{1 / 3}] | [{2 / 3}] | 'w' [0]", kind)
    assert model.log_prob("w") == -math.inf


def test_left_recursion(kind):
    assert prob(model_of("L -> L 'more' [0.5] | 'one' [0.5]", kind), "one more") == approx(0.25)


def test_a_unary_cycle(kind):
    model = model_of("X -> Y [0.5] | 'p' [0.5]\nY -> X [0.4] | 'q' [0.6]", kind)
    assert [prob(model, word) for word in "pq"] == approx([0.625, 0.375])
    assert [model.parse(word).prob() for word in "pq"] == approx([0.5, 0.3])
    assert [model.count(word) for word in "pq"] == [math.inf] * 2


def test_trees_show_their_empty_constituents(kind):
    model = model_of("T -> E 'm' E [1]\nE -> 'o' [0.25] | [0.75]", kind)
    assert [prob(model, "m"), prob(model, "o m")] == approx([0.5625, 0.1875])
    assert plain(model.parse("m")) == ("T", ("E",), "m", ("E",))
    assert plain(model.parse("o m")) == ("T", ("E", "o"), "m", ("E",))


def test_a_repeated_rule_is_one_rule(kind):
    model = model_of("S -> 'w' [.4] | 'w' [.6]", kind)
    assert len(model.grammar().productions()) == model.count("w") == 1
    assert [tree.prob() for tree in model.parses("w")] == approx([1])


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("S -> 'w' [1e-05] | 'v' [ 0.99999 ] # seldom", 0.00001),
        ("S -> 'u' [.33] | 'v' [.33] | 'w' [.33]", 1 / 3),
        ("S -> S S [.9] | 'w' [.1]", 0.1),
    ],
)
def test_probabilities_as_people_type_them(kind, rules, expected):
    assert prob(model_of(rules, kind), "w") == approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("rules", "message"),
    [("NP -> 'v' [.3] | 'w' [.3]", r"NP sum to 0\.6"), ("S -> 'v' [1.0] | 'w'", "'w'")],
)
def test_wrong_probabilities_are_errors(rules, message):
    with pytest.raises(lcparse.InputError, match=message):
        model_of(rules)


def test_a_wrong_start_is_pointed_out(kind):
    (failure,) = model_of("W -> 'w'\nS -> W W", kind).score(["w w"]).failures
    assert "S is unreachable" in failure.reason
    assert "%start S" in failure.reason


def test_a_grammar_as_an_editor_saves_it(tmp_path):
    text = "\ufeffS->N V\r\nN -> 'Chloé'\r\n  | \"who's\"\r\nV → 'walks' \\\r\n 'home'"
    (path := tmp_path / "typed.cfg").write_bytes(text.encode())
    model = lcparse.load(path)
    assert model.count("Chloé walks home") == model.count("who's walks home") == 1


@pytest.mark.timeout(20)
def test_a_large_vocabulary_takes_linear_time():
    rules = [Rule(0, (~word,)) for word in range(300_000)]
    assert len(analysis.useful(rules)) == len(rules)
