"""A graph grammar has the methods of every model, and they agree with its own."""

import math
from collections import Counter

import pytest

from lcparse.graphs import GraphModel, read_graphs

HRG = GraphModel.from_text(
    "S(x, y) -> (x, y) [0.5] | S(x, z) S(z, y) [0.3] | S(x, y) S(x, y) [0.2]"
)
OPEN = GraphModel.from_text(
    "%unknown 'u'\nS(x) -> 'u'(x) [0.3] | 'ab'(x) [0.3] | (x, y) (x, z) S(y) S(z) [0.4]"
)


@pytest.mark.parametrize(
    ("model", "graph"),
    [
        (HRG, "(s, t): (s, a) (a, b) (b, t) (s, t) (s, t)"),
        (HRG, "(a, b) (b, c) (c, d)"),
        (OPEN, "(r): (r, p) (r, q) 'ba'(p) 'bb'(q)"),
    ],
)
def test_the_posterior_agrees_with_parsing(model, graph):
    posterior, parse = model.posterior(graph), model.parse(graph)
    ranked = list(posterior.kbest())
    assert posterior.log_prob == pytest.approx(parse.graph_log_prob)
    assert ranked[0][1:3] == pytest.approx(parse[1:3])
    assert len({one.derivation for one in ranked}) == len(ranked)
    assert {one.derivation for one in posterior.sample(300)} == {one.derivation for one in ranked}
    total, counts = sum(math.exp(one.log_prob) for one in ranked), Counter()
    for one in ranked:
        for rule in one.derivation.rules:
            counts[model.describe(rule)[:2]] += math.exp(one.log_prob) / total
    assert posterior.marginals() == pytest.approx(counts)
    if model is HRG:
        assert math.log(total) == pytest.approx(posterior.log_prob)


def test_scores_name_their_failures():
    log_probs, (failure,) = HRG.score(["(a, b)", "(a, b) (b, a)"])
    assert log_probs.tolist() == [math.log(0.5), -math.inf]
    impossible = HRG.posterior("(a, b) (b, a)")
    assert impossible.reason == failure.reason == HRG.parse("(a, b) (b, a)").reason
    assert impossible.best() is None


def test_a_graph_that_is_left_out_is_reported_with_its_own_file(tmp_path, caplog):
    (tmp_path / "one").write_text("(a, b)\n")
    (tmp_path / "two").write_text("(a, b)\n(a, b) (b, a)\n")
    model = HRG.fit([*read_graphs(tmp_path / "one"), *read_graphs(tmp_path / "two")], prior=0)
    assert model.training.skipped == 1
    assert f"{tmp_path / 'two'}, line 2" in caplog.text
    assert next(iter(model.show(1))).record["outcomes"] == {"1: S(1, 2) -> (1, 2)": 1}
