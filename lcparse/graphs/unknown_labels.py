"""The cost of node labels that a grammar lacks, which makes its vocabulary open.

A grammar with `%unknown 'u'` derives a graph with `u` in their places, and then spells each `u`
by a character model of its own labels. Where the graph with `u` has symmetries, the labels can
be put on it in several ways that all give the observed graph, so

    P(graph) = P(graph with u) · placements · Π P(spelling of each unknown label)
"""

import math
from collections import Counter
from collections.abc import Sequence

from lcparse.grammar.rules import canonical
from lcparse.graphs.graph import Graph
from lcparse.graphs.hypergraph import Edge
from lcparse.graphs.search.automorphisms import log_automorphisms
from lcparse.graphs.search.compiler import CompiledGrammar
from lcparse.graphs.search.forests import incidence_graphs


def log_spellings(compiled: CompiledGrammar, labels: Sequence[str]) -> dict[str, float]:
    """The log-probability of each of these labels, given that it is unknown."""
    keys = [canonical(label) for label in labels]
    return dict(zip(labels, compiled.character_model.log_probs(keys).tolist(), strict=True))


def log_placements(
    compiled: CompiledGrammar, graph: Graph, unknown: Sequence[Edge], steps: int
) -> float:
    """The log of the number of ways to put the `unknown` labels where the derivation has `u`.

    It is aut(graph with u) / aut(graph), times the orders of the labels that share a node.
    """
    stand_in = compiled.grammar.unknown or ""
    labels = [*unknown, *(e for e in graph.edges if e.label == stand_in and len(e.nodes) == 1)]
    if len({label for label, _ in labels}) < 2:
        return 0.0
    total = 0.0
    if _has_lookalike_nodes(graph, {label for label, _ in labels}):
        total = log_automorphisms(incidence_graphs(compiled, [graph]), steps)
    if total:
        kinds = dict(compiled.kinds)
        for label, _ in unknown:
            kinds.setdefault((label, 1), len(kinds) + 1)
        total -= log_automorphisms(incidence_graphs(compiled, [graph], kinds), steps)
    total += sum(math.lgamma(n + 1) for n in Counter(nodes for _, nodes in labels).values())
    return total - sum(math.lgamma(n + 1) for n in Counter(labels).values())


def _has_lookalike_nodes(graph: Graph, unknown: set[str]) -> bool:
    """Whether two nodes with `unknown` labels meet edges of the same labels.

    If none do, every symmetry keeps each such node in its place, and the two counts are equal.
    """
    met: dict[int, list[str]] = {
        nodes[0]: [] for label, nodes in graph.edges if label in unknown and len(nodes) == 1
    }
    for label, nodes in graph.edges:
        if len(nodes) != 1 or label not in unknown:
            for node in met.keys() & nodes:
                met[node].append(label)
    return len({tuple(sorted(labels)) for labels in met.values()}) < len(met)
