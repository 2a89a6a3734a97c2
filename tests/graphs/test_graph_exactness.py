"""The parser against derivations that are listed one by one, and sorted by NetworkX."""

import math
import random
from collections import defaultdict

import networkx as nx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lcparse.graphs import GraphModel
from lcparse.graphs.derivation import Derivation
from lcparse.graphs.graph import Graph
from lcparse.graphs.hypergraph import Edge


def incidence(graph):
    network = nx.Graph()
    for node in range(graph.size):
        network.add_node(node, tag=str(min(node, graph.rank)))
    for hub, (label, nodes) in enumerate(graph.edges, graph.size):
        network.add_node(hub, tag=f"edge {label}")
        for node in nodes:
            places = [i * graph.directed for i, other in enumerate(nodes) if other == node]
            network.add_edge(hub, node, tag=str(places))
    return network


def alike(one, two):
    return nx.is_isomorphic(one, two, node_match=dict.__eq__, edge_match=dict.__eq__)


def renumbered(graph, draw):
    inner = list(range(graph.rank, graph.size))
    at = [*range(graph.rank), *draw.sample(inner, len(inner))]
    edges = [Edge(label, tuple(at[node] for node in nodes)) for label, nodes in graph.edges]
    if not graph.directed:
        edges = [Edge(label, tuple(draw.sample(nodes, len(nodes)))) for label, nodes in edges]
    return Graph(graph.size, tuple(draw.sample(edges, len(edges))), graph.rank, graph.directed)


def enumerated(model, most):
    """Every derivation of at most `most` rules that write the label 'w' or 'v'."""
    grammar, stack = model.grammar, [((), (model.grammar.start,), 0)]
    while stack:
        rules, waiting, cost = stack.pop()
        if not waiting:
            yield Derivation(grammar, rules)
            continue
        for number in grammar.choices[waiting[0]]:
            rule = grammar.rules[number]
            spent = cost + sum(label in ("w", "v") for label, _ in rule.edges)
            if spent <= most:
                nonterminals = tuple(call.label for call in rule.nonterminals)
                stack.append(((*rules, number), nonterminals + waiting[1:], spent))


def check(model, most, draw):
    buckets = defaultdict(list)
    for derivation in enumerated(model, most):
        graph = derivation.graph()
        network, prob = incidence(graph), model.probs[list(derivation.rules)].prod()
        bucket = buckets[nx.weisfeiler_lehman_graph_hash(network, "tag", "tag")]
        for _, other, probs in bucket:
            if alike(network, other):
                probs.append(prob)
                break
        else:
            bucket.append((graph, network, [prob]))
    classes = [entry for bucket in buckets.values() for entry in bucket]
    graphs = [renumbered(graph, draw) for graph, _, _ in classes]
    for (_, network, probs), parse in zip(classes, model.parse_all(graphs), strict=True):
        assert parse.graph_log_prob == pytest.approx(math.log(sum(probs))), str(model)
        assert parse.log_prob == pytest.approx(math.log(max(probs)))
        assert model.probs[list(parse.derivation.rules)].prod() == pytest.approx(max(probs))
        assert alike(incidence(parse.derivation.graph()), network)
    # With an edge moved, a graph is possible only if it is one of those listed.
    moved = [with_edge_moved(graph, draw) for graph in graphs[:20] if graph.size and graph.edges]
    for graph, parse in zip(moved, model.parse_all(moved), strict=True):
        network = incidence(graph)
        bucket = buckets[nx.weisfeiler_lehman_graph_hash(network, "tag", "tag")]
        assert (parse.reason is None) == any(alike(network, other) for _, other, _ in bucket)


def with_edge_moved(graph, draw):
    edges = list(graph.edges)
    label, nodes = edges.pop(draw.randrange(len(edges)))
    edges.append(Edge(label, tuple(draw.randrange(graph.size) for _ in nodes)))
    return Graph(graph.size, tuple(edges), graph.rank, graph.directed)


def with_probs(lines, draw):
    model = GraphModel.from_text("\n".join(lines))
    for own in model.grammar.choices.values():
        masses = [draw.uniform(0.2, 1) for _ in own]
        model.probs[own] = [mass / sum(masses) for mass in masses]
    return model


def random_hrg(draw):
    """A rule with nonterminals in its body writes a 'w', so each size has few derivations."""
    ranks = {name: draw.randint(0, 3) for name in "ABC"}
    lines = ["%undirected"] * draw.randint(0, 1)
    for head in "AAABBCC":
        nodes = [f"n{i}" for i in range(ranks[head] + draw.randint(0, 2))]
        nonterminals = draw.choices("ABC", k=draw.randint(0, 2)) if head != "C" else []
        nonterminals = [name for name in nonterminals if ranks[name] <= len(nodes)]
        parts = [f"{name}({', '.join(draw.sample(nodes, ranks[name]))})" for name in nonterminals]
        for label in "w" * bool(nonterminals) + "a" * draw.randint(0, 2):
            pick = draw.choices if draw.random() < 0.1 else draw.sample
            ends = pick(nodes, k=min(len(nodes), draw.choice([1, 2, 2, 2, 3])))
            parts.append(f"'{label}'({', '.join(ends)})")
        parts += [f"({node})" for node in nodes]
        lines.append(f"{head}({', '.join(nodes[: ranks[head]])}) -> {' '.join(parts)}")
    return with_probs(lines, draw)


def random_nlc(draw):
    lines, labels = ["%nlc"], ["'w'", "'v'", "A", "B"]
    for head, most_calls in zip("AAABB", (2, 1, 0, 2, 0), strict=True):
        terminals = draw.choices(labels[:2], k=draw.randint(most_calls > 0, 2))
        nodes = terminals + draw.choices(labels[2:], k=draw.randint(most_calls > 0, most_calls))
        parts = [f"{label}({node})" for node, label in enumerate(nodes)]
        for one in range(len(terminals)):
            parts += [
                f"({one}, {two})" for two in range(one + 1, len(nodes)) if draw.random() < 0.7
            ]
        pairs = [f"({p}, {q})" for p in labels[:2] for q in labels if draw.random() < 0.6]
        lines.append(f"{head} -> {' '.join(parts)} : {' '.join(pairs)}")
    return with_probs(lines, draw)


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_an_hrg_sums_its_derivations(seed):
    draw = random.Random(seed)
    check(random_hrg(draw), 2, draw)


@settings(max_examples=40)
@example(375)  # two neighbours of one label that are not joined to each other
@given(st.integers(0, 10**6))
def test_an_nlc_grammar_sums_its_derivations(seed):
    draw = random.Random(seed)
    check(random_nlc(draw), 4, draw)


@pytest.mark.parametrize("header", ["", "%undirected"])
@pytest.mark.parametrize("start", ["S(x, y) -> T(x, y)", "S -> T(x, y)"])
def test_series_and_parallel_graphs_sum_their_derivations(header, start):
    rules = "T(x, y) -> 'w'(x, y) | 'w'(x, y) T(x, y) | 'w'(x, z) T(y, z) T(x, z)"
    draw = random.Random(0)
    check(with_probs([header, start, rules], draw), 7, draw)


def spelled(network):
    return " ".join(
        f"(n{one}, n{two})" for one, two in nx.convert_node_labels_to_integers(network).edges
    )


def test_graphs_that_colours_cannot_tell_apart():
    twins = [nx.circular_ladder_graph(4), nx.circulant_graph(8, [1, 4])]
    twins += [nx.petersen_graph(), nx.circular_ladder_graph(5), nx.frucht_graph()]
    twins += [nx.circular_ladder_graph(6), nx.truncated_tetrahedron_graph()]
    rules = [f"S -> {spelled(network)} [{i / 28}]" for i, network in enumerate(twins, 1)]
    model, draw = GraphModel.from_text("\n".join(["%undirected", *rules])), random.Random(0)
    graphs = [Derivation(model.grammar, (rule,)).graph() for rule in range(7)]
    found = model.parse_all([renumbered(graph, draw) for graph in graphs * 5])
    assert [math.exp(p.graph_log_prob) for p in found] == pytest.approx([*model.probs] * 5)
