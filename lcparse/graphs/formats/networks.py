"""NetworkX graphs, in and out."""

from typing import Any

import networkx as nx

from lcparse.errors import InputError
from lcparse.graphs.graph import Graph, Numbering


def from_networkx(network: Any, node_label: str = "label", edge_label: str = "label") -> Graph:
    """The nodes whose `external` is 1, 2, … are external. See `to_networkx` for hyperedges."""
    hubs: dict[Any, list[tuple[int, Any]]] = {}
    places = {}
    for name, data in network.nodes(data=True):
        if data.get("hyperedge"):
            hubs[name] = []
        elif data.get("external"):
            places[name] = _number(data["external"], "external")
    if sorted(places.values()) != list(range(1, len(places) + 1)):
        raise InputError("the nodes' attribute 'external' must count 1, 2, … with no gaps or ties")
    nodes, edges = Numbering(sorted(places, key=places.__getitem__)), []
    for name, label in network.nodes(data=node_label):
        if name not in hubs and (edge := nodes.edge(_text(label), [name])).label:
            edges.append(edge)
    for one, two, data in network.edges(data=True):
        if one in hubs and two in hubs:
            raise InputError(
                f"an edge joins the hyperedges {one!r} and {two!r}; join them to nodes"
            )
        if one in hubs or two in hubs:
            hub, member = (one, two) if one in hubs else (two, one)
            hubs[hub].append((_number(data.get("port", 0), "port"), member))
        else:
            edges.append(nodes.edge(_text(data.get(edge_label)), (one, two)))
    for hub, members in hubs.items():
        ends = [member for _, member in sorted(members, key=lambda pair: pair[0])]
        if (label := _text(network.nodes[hub].get(node_label))) or len(ends) > 1:
            edges.append(nodes.edge(label, ends))
    return Graph(len(nodes), tuple(edges), len(places), network.is_directed())


def to_networkx(graph: Graph) -> Any:
    """A multigraph with the attributes `label` and `external`.

    An edge that is not on two nodes, nor a node's first label, becomes a node whose `hyperedge`
    is true, with edges to its nodes whose `port` counts from 1.
    """
    network = nx.MultiDiGraph() if graph.directed else nx.MultiGraph()
    network.add_nodes_from(range(graph.size))
    for node in range(graph.rank):
        network.nodes[node]["external"] = node + 1
    for label, nodes in graph.edges:
        named = {"label": label} if label else {}
        if len(nodes) == 2:
            network.add_edge(*nodes, **named)
        elif len(nodes) == 1 and "label" not in network.nodes[nodes[0]]:
            network.nodes[nodes[0]].update(named)
        else:
            network.add_node(hub := len(network), hyperedge=True, **named)
            for port, node in enumerate(nodes, 1):
                network.add_edge(hub, node, port=port)
    return network


def _text(label: Any) -> str:
    return "" if label is None else str(label)


def _number(value: Any, name: str) -> int:
    try:
        return int(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"the attribute '{name}' must be a whole number, not {value!r}") from None
