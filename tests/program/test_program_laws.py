"""Random programs against the enumeration of their runs."""

import math
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import lcparse
from lcparse.program import Family, SequenceProgram, Switch, emit, more, require, tabled

LETTER = {"a": 0.3, "b": 0.7}
COINS = [[0.2, 0.8], [0.55, 0.45], [0.9, 0.1]]

# Function `f` draws from coin `f`, and runs that outcome's body on a bit that starts as the
# outcome. "call" passes the bit to function `f + 1`, and flips it by the result.
body = st.lists(
    st.sampled_from(["a", "b", "letter", "call", "call", "require", "more"]), max_size=3
)
scripts = st.tuples(*[st.tuples(body, body)] * len(COINS))


def program(script):
    coin, letter = Family("coin", [0, 1], dict(enumerate(COINS))), Switch("letter", "ab", LETTER)

    @tabled
    def function(f, given):
        for step in script[f][bit := coin[f]()]:
            if step == "call":
                bit ^= function(f + 1, bit) if f + 1 < len(script) else 0
            elif step == "require":
                require(bit or given)
            elif step == "more":
                bit ^= more()
            else:
                emit(letter if step == "letter" else step)
        return bit ^ given

    return SequenceProgram(function)


def runs(script, length, f=0, given=0, before=(1.0, "", ())):
    """`(probability, text, choices)` and the result, which is None for failure."""
    for drawn in (0, 1):
        p, text, choices = before
        states = [((p * COINS[f][drawn], text, (*choices, f"coin[{f}]={drawn}")), drawn)]
        for step in script[f][drawn]:
            states = [new for old in states for new in after(script, length, f, given, step, *old)]
        yield from ((run, None if bit is None else bit ^ given) for run, bit in states)


def after(script, length, f, given, step, run, bit):
    p, text, choices = run
    if bit is None or (step == "require" and not (bit or given)):
        return [(run, None)]
    if step == "call" and f + 1 < len(script):
        below = runs(script, length, f + 1, bit, run)
        return [(new, None if result is None else bit ^ result) for new, result in below]
    if step == "letter":
        return [((p * q, text + x, (*choices, f"letter={x!r}")), bit) for x, q in LETTER.items()]
    if step in LETTER:
        return [((p, text + step, choices), bit)]
    return [(run, bit ^ (step == "more" and len(text) < length))]


def enumerated(script, length):
    """The runs of each text of some length, with probabilities given success."""
    found = list(runs(script, length))
    good = [run for run, result in found if result is not None]
    model = program(script)
    table = model._forests([model._query("a" * length, (0, 0))]).table
    rivals = [run for run in good if len(run[1]) == length or not table.asks_length]
    total = sum(p for p, _, _ in rivals) if table.fails else 1
    assert table.fails or all(result is not None for (_, t, _), result in found if len(t) <= length)
    by_text = defaultdict(dict)
    for p, text, choices in good:
        if len(text) == length:
            by_text[text][choices] = p / total
    return model, by_text


@settings(max_examples=150)
@given(scripts, st.integers(0, 4))
def test_inference_equals_enumeration(script, length):
    assume(sum(own.count("call") + own.count("letter") for two in script for own in two) < 8)
    model, by_text = enumerated(script, length)
    texts = [f"{n:b}"[1:].translate({48: "a", 49: "b"}) for n in range(1 << length, 2 << length)]
    expected = [sum(by_text.get(text, {}).values()) for text in texts]
    found = model.log_probs([*texts, [None] * length], [(0, 0)] * (len(texts) + 1))
    assert np.exp(found) == pytest.approx([*expected, sum(expected)])
    for text, own in list(by_text.items())[:2]:
        ranked = list(model.explanations(text, given=(0, 0)))
        assert {tuple(map(repr, one.choices)): one.prob for one in ranked} == pytest.approx(own)
        assert [one.prob for one in ranked] == pytest.approx(sorted(own.values(), reverse=True))
        assert model.best(text, (0, 0)).prob == pytest.approx(max(own.values()))
        counts, posteriors = Counter(), Counter()
        for one in ranked:
            for part in (*one.choices, *one.subgoals):
                counts[part] += one.prob / sum(own.values())
            for subgoal in set(one.subgoals):
                posteriors[subgoal] += one.prob / sum(own.values())
        expected_counts = model.counts(text, (0, 0)) | model.subgoal_counts(text, (0, 0))
        assert expected_counts == pytest.approx(counts)
        assert model.posteriors(text, (0, 0)) == pytest.approx(posteriors)
        formulas = model.graph(text, (0, 0)).formulas
        assert sum(ways(formulas, top) for top in formulas if top.arguments[0] == 0) == len(own)


def ways(formulas, part):
    if part not in formulas:
        return 1
    return sum(math.prod(ways(formulas, x) for x in product) for product in formulas[part])


@settings(max_examples=25)
@given(scripts, st.integers(1, 3))
def test_samples_follow_the_probabilities(script, length):
    model, by_text = enumerated(script, length)
    chance = sum(p for (p, t, _), x in runs(script, length) if x is not None and len(t) == length)
    assume(chance > 0.1)
    seen = Counter(map("".join, model.sample(1000, (0, 0), length=length)))
    total = sum(sum(own.values()) for own in by_text.values())
    assert seen.keys() <= by_text.keys()
    for text, own in by_text.items():
        assert seen[text] / 1000 == pytest.approx(sum(own.values()) / total, abs=0.06)


@settings(max_examples=30)
@given(scripts)
def test_learning_raises_the_likelihood_that_the_program_gives(script):
    model = program(script)
    data = [text for length in (1, 2, 3) for text in list(enumerated(script, length)[1])[:2]]
    assume(data)
    arguments = [(0, 0)] * len(data)
    steps = model.learn(data, arguments, iterations=4).log_likelihood
    assert min(np.diff(steps)) > -1e-9
    assert steps[-1] == pytest.approx(model.log_probs(data, arguments).sum(), abs=1e-9)


sides = st.lists(st.sampled_from(["S", "A", "'x'", "'y'"]), max_size=3).map(" ".join)


@settings(max_examples=30)
@given(*[st.lists(sides, min_size=1, max_size=3, unique=True)] * 2)
def test_left_recursion_cycles_and_empty_rules_agree_with_the_pcfg(tmp_path_factory, s, a):
    rules = {"S": list(dict.fromkeys([*s, "'x'"])), "A": list(dict.fromkeys([*a, "'y'"]))}
    file = tmp_path_factory.mktemp("grammar") / "g.cfg"
    file.write_text("".join(f"{x} -> {' | '.join(own)}\n" for x, own in rules.items()))
    rule = Family("rule", rules.get)

    @tabled
    def derive(symbol):
        for child in rule[symbol]().split():
            derive(child) if child in rules else emit(child[1])

    data = ["x", "y", "xy", "yx", "xx", "xyx", "yyxx", "xxyxy"]
    found = SequenceProgram(lambda: derive("S")).log_probs(data)
    assert found == pytest.approx(lcparse.load(file).score(map(list, data)).log_probs, abs=1e-6)
