"""Our graphs as NetworkX graphs, and in the file formats that NetworkX writes."""

import json
import re
from typing import Any

import networkx as nx

from lcparse.graphs.hypergraph import Hypergraph

_NOT_XML = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def to_networkx(graph: Hypergraph) -> Any:
    """Convert a graph for NetworkX.

    Parameters
    ----------
    graph : Graph
        The graph to convert.

    Returns
    -------
    networkx.MultiGraph or networkx.MultiDiGraph
        Labels are in the attribute `label`, and external nodes have `external` 1, 2, ….
        NetworkX has no hyperedges. So an edge that is neither on two nodes nor a node's first
        label becomes a node whose `hyperedge` is true, with edges whose `port` counts from 1.
    """
    network = nx.MultiDiGraph() if graph.directed else nx.MultiGraph()
    network.add_nodes_from(range(graph.size))
    for node in range(graph.rank):
        network.nodes[node]["external"] = node + 1
    for label, nodes in graph.edges:
        attributes = {"label": label} if label else {}
        if len(nodes) == 2:
            network.add_edge(*nodes, **attributes)
        elif len(nodes) == 1 and "label" not in network.nodes[nodes[0]]:
            network.nodes[nodes[0]].update(attributes)
        else:
            network.add_node(hyperedge := len(network), hyperedge=True, **attributes)
            for port, node in enumerate(nodes, 1):
                network.add_edge(hyperedge, node, port=port)
    return network


def format_json(graph: Hypergraph) -> str:
    """NetworkX's node-link data, on one line."""
    return json.dumps(nx.node_link_data(to_networkx(graph), edges="edges"), ensure_ascii=False)


def format_graphml(graph: Hypergraph) -> str | None:
    """A GraphML document, or None if a label has a character that XML cannot hold."""
    if any(_NOT_XML.search(label) for label, _ in graph.edges):
        return None
    return "\n".join(nx.generate_graphml(to_networkx(graph)))
