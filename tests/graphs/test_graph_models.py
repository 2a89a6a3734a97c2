import math
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from lcparse import InputError, graphs
from lcparse.graphs import GraphModel
from lcparse.graphs.hypergraph import Edge
from lcparse.graphs.sizes import by_size

SAMPLES = Path(__file__).resolve().parents[2] / "corpora" / "graphs"
HRG, NLC = graphs.load(SAMPLES / "series-parallel.hrg"), graphs.load(SAMPLES / "cliques.nlc")


def path(word):
    return f"(0, {len(word)}): " + " ".join(f"'{x}'({i}, {i + 1})" for i, x in enumerate(word))


def log_catalan(n):
    return math.log(math.comb(2 * n, n) // (n + 1))


def test_an_hrg_for_strings_gives_an_hmms_values():
    move, emit = np.array([[0.5, 0.3], [0.2, 0.4]]), {"a": [0.9, 0.3], "b": [0.1, 0.7]}
    stop, rules = 1 - move.sum(axis=1), []
    for i in range(2):
        for x, chance in emit.items():
            rules.append(f"H{i}(u, v) -> '{x}'(u, v) [{chance[i] * stop[i]}]")
            rules += [f"| '{x}'(u, w) H{j}(w, v) [{chance[i] * move[i, j]}]" for j in range(2)]
    word, forward = "abbabaaab", np.array([1.0, 0])
    for x in word[:-1]:
        forward = forward * emit[x] @ move
    expected = math.log(forward * emit[word[-1]] @ stop)
    assert GraphModel.from_text("\n".join(rules)).log_prob(path(word)) == pytest.approx(expected)


def test_an_hrg_for_strings_gives_a_pcfgs_values(tmp_path):
    import lcparse

    (tmp_path / "g").write_text("S -> S T [0.3] | 'a' [0.7]\nT -> T S [0.4] | 'b' [0.5] | S [0.1]")
    model = GraphModel.from_text(
        "S(x, y) -> S(x, z) T(z, y) [0.3] | 'a'(x, y) [0.7]\n"
        "T(x, y) -> T(x, z) S(z, y) [0.4] | 'b'(x, y) [0.5] | S(x, y) [0.1]"
    )
    expected = lcparse.load(tmp_path / "g").log_prob(list("abaabba"))
    assert model.log_prob(path("abaabba")) == pytest.approx(expected)


def test_an_hrg_learns_anbncn():
    corpus = [path("a" * n + "b" * n + "c" * n) for n in (1, 2, 2, 3, 6)]
    model = graphs.train(SAMPLES / "anbncn.hrg", corpus, prior=0)
    assert model.probs == pytest.approx([1 / 5, 4 / 5, 4 / 9, 5 / 9])
    assert model.log_prob(path("aabbbcc")) == model.log_prob(path("abcabc")) == -math.inf


def test_cycles_and_empty_rules_are_summed():
    model = GraphModel.from_text("S(x) -> S(x) [0.5] | 'a'(x) S(x) [0.2] | [0.3]")
    assert math.exp(model.log_prob("(x): 'a'(x) 'a'(x)")) == pytest.approx(0.4**2 * 0.6)


def test_a_wide_bundle_has_its_closed_form():
    bundle = "(s, t): " + " ".join(f"(s, {i}) ({i}, t)" for i in range(300))
    one = 599 * math.log(0.2) + 600 * math.log(0.6)
    assert HRG.parse(bundle)[1:3] == pytest.approx((one, one + log_catalan(299)))


def test_a_clique_has_the_chance_of_its_size():
    clique = nx.complete_graph(30)
    nx.set_node_attributes(clique, "a", "label")
    chance = np.linalg.matrix_power([[0.2, 0.2], [0.6, 0.2]], 29)[0] @ [0.6, 0.2]
    assert NLC.log_prob(clique) == pytest.approx(math.log(chance))


def test_a_graph_with_no_external_nodes_sums_over_them():
    model = GraphModel.from_text("%undirected\nS(x) -> (x, y) (y, z) [0.7] | (x, y) (x, z) [0.3]")
    assert model.log_prob(nx.path_graph(3)) == pytest.approx(0)


def test_sizes_and_samples_follow_catalan():
    sizes = by_size(HRG.grammar, 5)
    chances = [math.exp(log_catalan(m - 1)) * 0.6**m * 0.4 ** (m - 1) for m in range(1, 6)]
    assert sizes.probs(HRG.probs[sizes.outcomes]) == pytest.approx([0, *chances])
    drawn = np.bincount([len(graph.edges) for graph in HRG.sample(4000)])[1:6] / 4000
    assert drawn == pytest.approx(chances, abs=0.02)


def test_saying_the_cap_removes_its_bias():
    sample = HRG.sample(5000, max_size=6)
    assert graphs.train(HRG, sample).probs[0] > 0.67
    assert graphs.train(HRG, sample, capped_at=6).probs == pytest.approx(HRG.probs, abs=0.04)
    with pytest.raises(InputError, match="past the cap"):
        graphs.train(HRG, sample, capped_at=5)


def test_results_do_not_depend_on_threads():
    sample = HRG.sample(700, max_size=20)
    one, two = (graphs.train(HRG, sample, iterations=2, threads=n) for n in (1, 2))
    assert one.probs.tolist() == two.probs.tolist()


def test_a_costly_graph_does_not_stop_the_batch():
    costly = "(s, t): " + " ".join(f"(s, {i}) " + f"({i}, t) " * i for i in range(1, 20))
    parses = list(HRG.parse_all(["(1, 2)", costly, "(1, 2) (2, 3)"], budget=1))
    assert [parse.reason is None for parse in parses] == [True, False, True]
    assert "too costly" in parses[1].reason
    with pytest.raises(InputError, match="too costly"):
        HRG.log_prob(costly, budget=1)


def test_adjacent_nonterminals_are_sampled_in_order_but_not_parsed():
    rules = "%nlc\nS -> A(x) B(y) (x, y)\nA -> 'a'(x) : (B, 'a')\nB -> 'b'(x) : ('a', 'b')"
    model = GraphModel.from_text(rules)
    assert str(model.sample(1)[0]) == "'a'(1) 'b'(2) (1, 2)"
    with pytest.raises(InputError, match=r"line 2: .* never adjacent"):
        model.parse("'a'(1)")


def test_a_model_reads_back(tmp_path):
    for model in (HRG, NLC):
        model.save(tmp_path / "m")
        loaded = graphs.load(tmp_path / "m")
        assert (loaded.grammar, loaded.probs.tolist()) == (model.grammar, model.probs.tolist())


def mixed_graphs():
    found = [nx.gnm_random_graph(n, n + 1, seed=n, directed=True) for n in range(3, 9)]
    for network in found:
        nx.set_node_attributes(network, {node: "ab"[node % 2] for node in network}, "label")
    return [*found, "'r'(x, y, z) 'loop'(x, x) 'a'(x) 'b'(x) 'flag'() (w)", "():"]


@pytest.mark.parametrize("style", ["context", "whole", "split"])
def test_an_extracted_grammar_derives_its_graphs(style):
    model = graphs.extract(mixed_graphs(), style)
    assert [parse.reason for parse in model.parse_all(mixed_graphs())] == [None] * 8
    assert GraphModel.from_text(str(model)).grammar == model.grammar


def test_extraction_ignores_numbering():
    given = mixed_graphs()[:6]
    turned = [nx.DiGraph() for _ in given]
    for new, old in zip(turned, given, strict=True):
        new.add_nodes_from(list(old.nodes(data=True))[::-1])
        new.add_edges_from(list(old.edges)[::-1])
    assert str(graphs.extract(given, "whole")) == str(graphs.extract(turned, "whole"))


@pytest.mark.parametrize("style", ["context", "whole", "split"])
def test_a_wheel_is_narrow_if_its_hub_comes_first(style):
    wheel = nx.wheel_graph(16)
    assert graphs.extract([wheel], style).log_prob(wheel) > -math.inf


def test_a_wide_graph_is_left_out_of_extraction(caplog):
    model = graphs.extract([nx.complete_graph(14), nx.path_graph(3)], "whole")
    assert "line 1: this graph is left out" in caplog.text
    assert model.log_prob(nx.path_graph(3)) == pytest.approx(math.log(1 / 4))


def test_a_crowded_node_needs_the_split_style():
    with pytest.raises(InputError, match="--style split"):
        graphs.extract([nx.star_graph(300)], "whole")
    assert graphs.extract([nx.star_graph(300)] * 2).log_prob(nx.star_graph(5)) > -math.inf


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (graphs.Graph(100_001, ()), "past the limit of 100,000"),
        (graphs.Graph(2, (Edge("", (0, 7)),)), "below its size"),
        (graphs.Graph(2, (Edge("", (0, -1)),)), "below its size"),
        (graphs.Graph(1, (), rank=2), "below its size"),
    ],
)
def test_an_unusable_graph_reaches_no_kernel(graph, message):
    assert message in HRG.parse(graph).reason
    for use in (HRG.log_prob, lambda graph: graphs.format_graph(graph, "svg")):
        with pytest.raises(InputError, match=message):
            use(graph)


def test_samples_have_a_limit():
    with pytest.raises(InputError, match="at most 2,000"):
        NLC.sample(1, max_size=2001)
