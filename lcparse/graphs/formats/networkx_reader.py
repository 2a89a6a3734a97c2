"""NetworkX graphs as our graphs."""

from dataclasses import replace
from typing import Any

from lcparse.errors import InputError
from lcparse.graphs.graph import Graph
from lcparse.graphs.hypergraph import NodeNumbers


def from_networkx(network: Any, node_label: str = "label", edge_label: str = "label") -> Graph:
    """Convert a NetworkX graph.

    Parameters
    ----------
    network : networkx.Graph
        A graph of any of NetworkX's classes. The nodes whose `external` is 1, 2, … are external,
        and hyperedges are as `to_networkx` writes them. A missing attribute takes its value from
        `network.graph["node_default"]` or `["edge_default"]`, where GraphML and GEXF leave it.
    node_label, edge_label : str
        The attributes that hold labels, or "" for none.

    Returns
    -------
    Graph
    """
    defaults = [network.graph.get(f"{part}_default") or {} for part in ("node", "edge")]
    graph = _converted(network, node_label, edge_label, *defaults)
    if node_label in defaults[0] or edge_label in defaults[1]:
        return replace(graph, verbatim=_converted(network, node_label, edge_label, {}, {}))
    return graph


def _converted(
    network: Any,
    node_label: str,
    edge_label: str,
    node_default: dict[str, Any],
    edge_default: dict[str, Any],
) -> Graph:
    labels, external = {}, {}
    hyperedges: dict[Any, list[tuple[int, Any]]] = {}  # the port and the node of each attachment
    for name, stated in network.nodes(data=True):
        data = node_default | stated
        labels[name] = _label(data.get(node_label))
        if data.get("hyperedge"):
            hyperedges[name] = []
        elif data.get("external"):
            external[name] = _whole_number(data["external"], "external")
    if sorted(external.values()) != list(range(1, len(external) + 1)):
        raise InputError("the nodes' attribute 'external' must count 1, 2, … with no gaps or ties")
    nodes, edges = NodeNumbers(sorted(external, key=external.__getitem__)), []
    for name, label in labels.items():
        if name not in hyperedges and (edge := nodes.edge(label, [name])).label:
            edges.append(edge)
    for one, two, stated in network.edges(data=True):
        data = edge_default | stated
        if one in hyperedges and two in hyperedges:
            cause = f"an edge joins the hyperedges {one!r} and {two!r}; join them to nodes"
            raise InputError(cause)
        if one in hyperedges or two in hyperedges:
            hyperedge, node = (one, two) if one in hyperedges else (two, one)
            hyperedges[hyperedge].append((_whole_number(data.get("port", 0), "port"), node))
        else:
            edges.append(nodes.edge(_label(data.get(edge_label)), (one, two)))
    for hyperedge, attachments in hyperedges.items():
        ends = [node for _, node in sorted(attachments, key=lambda pair: pair[0])]
        if labels[hyperedge] or len(ends) > 1:
            edges.append(nodes.edge(labels[hyperedge], ends))
    return Graph(len(nodes), tuple(edges), len(external), network.is_directed())


def _label(value: Any) -> str:
    return "" if value is None else str(value)


def _whole_number(value: Any, name: str) -> int:
    try:
        return int(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"the attribute '{name}' must be a whole number, not {value!r}") from None
