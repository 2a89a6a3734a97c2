"""Labels that a grammar lacks, and labels that are spelled in equivalent ways."""

import json
import math
from itertools import permutations, product
from unicodedata import normalize

import networkx as nx
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from lcparse import graphs
from lcparse.cli import main
from lcparse.grammar.spelling import Spelling
from lcparse.graphs import GraphModel
from lcparse.graphs.formats.text_writer import format_text
from lcparse.graphs.hypergraph import Edge, Hypergraph

LABEL = "L(x) -> 'cat'(x) [0.6] | 'u'(x) [0.4]"
OPEN = GraphModel.from_text(f"%unknown 'u'\nS -> (x, y) L(x) L(y) [1]\n{LABEL}")
SPELLING = Spelling(["cat", "u"])
COMPOSED = "café"
DECOMPOSED = normalize("NFD", COMPOSED)


def chance(label):
    return 0.6 if label == "cat" else 0.4 * math.exp(SPELLING.log_probs([label])[0])


def test_an_unknown_label_costs_its_spelling():
    parse = OPEN.parse("(1, 2) 'cat'(1) 'act'(2)")
    assert parse[1:3] == pytest.approx([math.log(0.6 * chance("act"))] * 2)
    assert OPEN.log_prob("(1, 2) 'cat'(1) 'xqzzt'(2)") < parse.graph_log_prob
    assert OPEN.unknown_labels("(1, 2) 'cat'(1) 'act'(2)") == ["act"]


def shape(edges, size, directed):
    """The same for isomorphic graphs, by trying every numbering."""
    order = tuple if directed else sorted
    return min(
        tuple(sorted((label, *order(new[node] for node in nodes)) for label, nodes in edges))
        for new in permutations(range(size))
    )


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=4),
    st.lists(st.tuples(st.sampled_from(["cat", "at", "tac"]), st.integers(0, 3)), max_size=4),
    st.booleans(),
)
def test_unknown_labels_on_symmetric_graphs_equal_enumeration(pairs, labelled, directed):
    links = [Edge("", pair) for pair in pairs]
    labels = [Edge(label, (node,)) for label, node in labelled]
    body = format_text(Hypergraph(4, tuple(links))) + "".join(f" L({n + 1})" for _, n in labelled)
    model = GraphModel.from_text(
        f"{'%undirected' * (not directed)}\n%unknown 'u'\nS -> {body} [1]\n{LABEL}"
    )
    observed, chances = (
        shape(links + labels, 4, directed),
        {x: chance(x) for x in ("cat", "at", "tac")},
    )
    expected = sum(
        math.prod(map(chances.get, drawn))
        for drawn in product(chances, repeat=len(labels))
        if shape(links + [(x, e.nodes) for x, e in zip(drawn, labels, strict=True)], 4, directed)
        == observed
    )
    graph = graphs.Graph(4, tuple(links + labels), 0, directed)
    assert model.log_prob(graph) == pytest.approx(math.log(expected))


def test_many_different_unknown_labels_at_one_node_are_not_enumerated():
    rules = "S(x) -> (x, y) L(y) S(x) [0.5] | [0.5]"
    model, names = (
        GraphModel.from_text(f"%unknown 'u'\n{rules}\n{LABEL}"),
        [f"w{n}" for n in range(200)],
    )
    star = "(x): " + " ".join(f"(x, {name}) '{name}'({name})" for name in names)
    expected = math.lgamma(201) + 201 * math.log(0.5) + sum(math.log(chance(x)) for x in names)
    assert model.log_prob(star) == pytest.approx(expected)


def test_a_ring_of_unknown_labels_has_its_rotations_and_reflections():
    ring = nx.cycle_graph(9)
    nx.set_node_attributes(ring, {node: "at" * (1 + node % 3) for node in ring}, "label")
    body = " ".join(f"({one}, {two}) L({one})" for one, two in nx.find_cycle(ring))
    model = GraphModel.from_text(f"%undirected\n%unknown 'u'\nS -> {body} [1]\n{LABEL}")
    one_way = (chance("at") * chance("atat") * chance("atatat")) ** 3
    assert model.log_prob(ring) == pytest.approx(math.log(18 / 3 * one_way))


def test_training_and_the_command_give_the_figures_of_parsing(tmp_path):
    seen = ["(1, 2) 'cat'(1) 'act'(2)", "(1, 2) 'dog'(1) 'act'(2)"]
    model = graphs.train(OPEN, [*seen, "'dog'(1)"], held_out=seen[1:], iterations=2)
    total = sum(map(model.log_prob, seen))
    assert model.training.log_likelihood[-1] == pytest.approx(total)
    assert model.training.held_out[-1] == pytest.approx(model.log_prob(seen[1]))
    model.save(tmp_path / "m")
    result = CliRunner().invoke(
        main, ["graph", "parse", str(tmp_path / "m"), "--json"], "\n".join(seen)
    )
    assert [json.loads(line)["unknown"] for line in result.stdout.splitlines()] == [1, 2]
    assert f"{total:,.3f}" in result.stderr
    assert "3 unknown labels" in result.stderr


@pytest.mark.parametrize(("own", "seen"), [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)])
def test_equivalent_labels_are_one_and_come_back_as_written(own, seen):
    model = GraphModel.from_text(f"S -> '{own}'(x) '{own}'(x, y) [0.5] | '{seen}'(x) [0.5]")
    parse = model.parse(text := f"'{seen}'(1) '{seen}'(1, 2)")
    assert parse.graph_log_prob == model.log_prob(f"'{own}'(1)") == math.log(0.5)
    assert (str(parse.derivation), str(parse.derivation.graph())) == (f"(S:1 {seen} {seen})", text)
    extracted = graphs.extract([f"'{own}'(1)", f"'{seen}'(1)"], "whole")
    assert str(extracted) == str(graphs.extract([f"'{own}'(1)"], "whole"))
    joined = f"%nlc\nS -> '{own}'(x) T(y) (x, y)\nT -> 'a'(x) : ('{seen}', 'a')"
    assert GraphModel.from_text(joined).log_prob(f"'{seen}'(1) 'a'(2) (1, 2)") == 0
