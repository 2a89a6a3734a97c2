"""NetworkX graphs, and the files that NetworkX reads."""

import io
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import networkx as nx

from lcparse.errors import InputError
from lcparse.graphs.graph import Graph, Numbering


class Attributes(NamedTuple):
    """The names of the attributes that hold labels."""

    node: str = "label"
    edge: str = "label"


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
        edges.append(nodes.edge(_text(network.nodes[hub].get(node_label)), ends))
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


def _node_link(record: Any) -> Any:
    return nx.node_link_graph(record, edges="links" if "links" in record else "edges")


def _json(content: str) -> list[Any]:
    found = json.loads(content)
    return [_node_link(record) for record in (found if isinstance(found, list) else [found])]


def _unnamed(network: Any) -> list[Any]:
    """GML and GEXF need a label on each node, so NetworkX writes its number if it has none."""
    if all(label == str(name) for name, label in network.nodes(data="label")):
        for data in network.nodes.values():
            del data["label"]
    return [network]


def _edge_list(content: str, kind: Any) -> list[Any]:
    """Two nodes on a line, and then nothing, a label, or attributes as NetworkX writes them."""
    data: Any = "{" in content or [("label", str)]
    lines = [line.strip() for line in content.split("\n")]
    return [nx.parse_edgelist(lines, create_using=kind, data=data)]


def _adjacency(content: str) -> list[Any]:
    lines = [line for line in content.split("\n") if line.partition("#")[0].strip()]
    return [nx.parse_adjlist(lines, create_using=nx.MultiGraph)]


def _six(line: str) -> list[Any]:
    data = line.strip().encode()
    sparse = data.startswith((b":", b">>sparse6"))
    return [nx.from_sparse6_bytes(data) if sparse else nx.from_graph6_bytes(data)]


_READERS: dict[str, Callable[[str], list[Any]]] = {
    "graphml": lambda text: list(nx.GraphMLReader()(string=text.lstrip())),
    "gml": lambda text: _unnamed(nx.parse_gml(text, label=None)),
    "gexf": lambda text: _unnamed(nx.read_gexf(io.StringIO(text.lstrip()))),
    "pajek": lambda text: [nx.parse_pajek([line for line in text.split("\n") if line.strip()])],
    "edgelist": lambda text: _edge_list(text, nx.MultiGraph),
    "arclist": lambda text: _edge_list(text, nx.MultiDiGraph),
    "adjlist": _adjacency,
    "json": _json,
    "jsonl": _json,
    "graph6": _six,
}
_BY_LINE = ("jsonl", "graph6")


def parse_networks(content: str, source: str, form: str, names: Attributes) -> Iterator[Graph]:
    records = enumerate(content.split("\n"), 1) if form in _BY_LINE else [(None, content)]
    for line, text in records:
        try:
            networks = _READERS[form](text) if text.strip() else []
        except Exception as error:  # NetworkX's readers raise errors of every kind on bad files
            cause = f"this is not {form} ({error}); mend it, or name its --format"
            raise InputError(cause, source, line or getattr(error, "lineno", None)) from None
        for network in networks:
            try:
                yield replace(from_networkx(network, *names), source=source, line=line)
            except InputError as error:
                raise InputError(error.cause, source, line) from None


def format_json(graph: Graph) -> str:
    return json.dumps(nx.node_link_data(to_networkx(graph), edges="edges"), ensure_ascii=False)


def format_graphml(graph: Graph) -> str:
    return "\n".join(nx.generate_graphml(to_networkx(graph)))
