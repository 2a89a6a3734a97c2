"""The files that NetworkX reads. Where its readers would pass over a fault in silence, we check."""

import io
import json
import re
from ast import literal_eval
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import networkx as nx

from lcparse.errors import InputError
from lcparse.formats.text import excerpt
from lcparse.graphs.formats.networks import from_networkx, to_networkx
from lcparse.graphs.graph import TOO_LARGE, Graph

_NOT_XML = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_GML_START = re.compile(r"\bgraph\s*\[")
_GEXF_SPACE = re.compile(r'xmlns="[^"]*gexf[^"]*"')
_PAJEK_SECTION = re.compile(r"^(?=\*)", re.MULTILINE)
_HEADINGS = [
    pair.split()
    for pair in (
        "source target",
        "from to",
        "src dst",
        "src dest",
        "source destination",
        "node1 node2",
    )
]


def _node_link(record: Any) -> Any:
    edges = "links" if "links" in record else "edges"
    if not isinstance(record, dict) or not {"nodes", edges} <= record.keys():
        raise ValueError("a graph is an object with 'nodes', and 'edges' or 'links'")
    network = nx.node_link_graph(record, edges=edges)
    if len(network) != len(record["nodes"]):
        raise ValueError("each node needs an 'id' of its own, and edges must name those")
    return network


def _json(content: str) -> list[Any]:
    found = json.loads(content)
    return [_node_link(record) for record in (found if isinstance(found, list) else [found])]


def _graphml(content: str) -> list[Any]:
    bare, named = "<graphml>", f'<graphml xmlns="{nx.GraphMLReader.NS_GRAPHML}">'
    if not (networks := list(nx.GraphMLReader()(string=content.lstrip().replace(bare, named)))):
        raise ValueError("it has no <graph> in GraphML's namespace")
    return networks


def _unnamed(network: Any) -> list[Any]:
    """GML and GEXF need a label on each node, so NetworkX writes its number if it has none."""
    if all(label == str(name) for name, label in network.nodes(data="label")):
        for data in network.nodes.values():
            del data["label"]
    return [network]


def _gml(content: str) -> list[Any]:
    """Only NetworkX says in the file that edges may repeat."""
    return _unnamed(nx.parse_gml(_GML_START.sub(r"\g<0> multigraph 1 ", content, 1), label=None))


def _gexf(content: str) -> list[Any]:
    """Gephi has used more namespaces than NetworkX knows, with the same nodes and edges in all."""
    known = _GEXF_SPACE.sub('xmlns="http://www.gexf.net/1.2draft"', content.lstrip(), 1)
    return _unnamed(nx.read_gexf(io.StringIO(known)))


def _pajek(content: str) -> list[Any]:
    lines = [line.strip() for line in content.split("\n")]
    text = "".join(f"{line}\n" for line in lines if line and line[0] != "%")
    sections = [section for section in _PAJEK_SECTION.split(text) if section.count("\n") > 1]
    match [section.split()[0].lower() for section in sections]:
        case ["*vertices"] | ["*vertices", "*arcs" | "*edges" | "*matrix"]:
            size = int(sections[0].split()[1])
            if size == sections[0].count("\n") - 1:
                network = nx.parse_pajek("".join(sections).splitlines())
                if len(network) == size:
                    return [network]
    raise ValueError(
        "expected *Vertices, each with a name of its own, and one of *Arcs, *Edges and *Matrix"
    )


def _rows(content: str) -> Iterator[tuple[int, str]]:
    for line, text in enumerate(content.split("\n"), 1):
        if (row := text.partition("#")[0].strip()) and row[0] != "%":
            yield line, row


def _edge_list(content: str, network: Any) -> list[Any]:
    """Two nodes on a line, and then nothing, a label, or attributes as NetworkX writes them."""
    for line, row in _rows(content):
        ends, brace, attributes = row.partition("{")
        fields = [field.strip('"') for field in re.split(r"[\s,;]+", ends.strip(" \t,;"))]
        names = [] if network else [field.lower() for field in fields]
        if names[:2] in _HEADINGS:
            continue
        if any(set(pair) <= set(names) for pair in _HEADINGS):
            cause = f"under the heading {excerpt(row)}, put the source first and the target second"
            raise InputError(cause, None, line)
        try:
            match fields:
                case [one, two] if brace:
                    network.add_edges_from([(one, two, dict(literal_eval(brace + attributes)))])
                case [one, two]:
                    network.add_edge(one, two)
                case [one, two, label] if not brace:
                    network.add_edge(one, two, label=label)
                case _:
                    raise ValueError
        except (ValueError, SyntaxError, TypeError, RecursionError):
            cause = f"expected two nodes and at most a label, not {excerpt(row)}"
            raise InputError(cause, None, line) from None
    return [network]


def _adjacency(content: str) -> list[Any]:
    """An edge may be listed at one of its nodes, or at both."""
    network, listed = nx.MultiGraph(), Counter[tuple[str, str]]()
    for line, row in _rows(content):
        node, *others = re.findall(r"[^\s,;:]+", row)
        if not network and re.findall(r"\w+", row.lower())[:2] in _HEADINGS:
            cause = "this is the heading of an edge list; use --format edgelist or arclist"
            raise InputError(cause, None, line)
        network.add_node(node)
        for other in others:
            listed[node, other] += 1
            if listed[node, other] > network.number_of_edges(node, other):
                network.add_edge(node, other)
    return [network]


def _six(line: str) -> list[Any]:
    data = line.strip().encode().removeprefix(b">>sparse6<<")
    if data.startswith(b":~~"):  # the mark of over 258,047 nodes, which NetworkX would all make
        raise InputError(TOO_LARGE)
    return [nx.from_sparse6_bytes(data) if data.startswith(b":") else nx.from_graph6_bytes(data)]


_READERS: dict[str, Callable[[str], list[Any]]] = {
    "graphml": _graphml,
    "gml": _gml,
    "gexf": _gexf,
    "pajek": _pajek,
    "edgelist": lambda text: _edge_list(text, nx.MultiGraph()),
    "arclist": lambda text: _edge_list(text, nx.MultiDiGraph()),
    "adjlist": _adjacency,
    "json": _json,
    "jsonl": _json,
    "graph6": _six,
}
_BY_LINE = ("jsonl", "graph6")


def parse_networks(
    content: str, source: str, form: str, node_label: str, edge_label: str
) -> Iterator[Graph]:
    records = enumerate(content.split("\n"), 1) if form in _BY_LINE else [(None, content)]
    for line, text in records:
        try:
            networks = _READERS[form](text) if text.strip() else []
            graphs = [from_networkx(network, node_label, edge_label) for network in networks]
        except InputError as error:
            raise InputError(error.cause, source, line or error.line) from None
        except Exception as error:  # NetworkX's readers raise errors of every kind on bad files
            cause = f"this is not {form} ({str(error)[:200]}); mend it, or name its --format"
            raise InputError(cause, source, line or getattr(error, "lineno", None)) from None
        yield from (replace(graph, source=source, line=line) for graph in graphs)


def format_json(graph: Graph) -> str:
    return json.dumps(nx.node_link_data(to_networkx(graph), edges="edges"), ensure_ascii=False)


def format_graphml(graph: Graph) -> str | None:
    """None if a label has a character that XML cannot hold."""
    if any(_NOT_XML.search(label) for label, _ in graph.edges):
        return None
    return "\n".join(nx.generate_graphml(to_networkx(graph)))
