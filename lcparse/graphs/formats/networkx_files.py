"""The files that NetworkX reads, with checks wherever its readers would drop data in silence."""

import io
import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import networkx as nx

from lcparse.errors import InputError
from lcparse.formats.text import require_decoded
from lcparse.graphs.formats.networkx_reader import from_networkx
from lcparse.graphs.formats.records import ReadOptions, as_count, content_lines
from lcparse.graphs.graph import Graph
from lcparse.graphs.hypergraph import TOO_LARGE
from lcparse.graphs.limits import MAX_GRAPH_PARTS

_GML_START = re.compile(r"\bgraph\s*\[")
_GEXF_NAMESPACE = re.compile(r'xmlns="[^"]*gexf[^"]*"')
_PAJEK_SECTION = re.compile(r"^(?=\*)", re.MULTILINE)


def _node_link(record: Any) -> Any:
    edges = "links" if "links" in record else "edges"
    if not isinstance(record, dict) or not {"nodes", edges} <= record.keys():
        raise ValueError("a graph is an object with 'nodes', and 'edges' or 'links'")
    network = nx.node_link_graph(record, edges=edges)
    if len(network) != len(record["nodes"]):
        raise ValueError("each node needs an 'id' of its own, and edges must name those")
    return network


def _json(content: str) -> list[Any]:
    data = json.loads(content)
    return [_node_link(record) for record in (data if isinstance(data, list) else [data])]


def _graphml(content: str) -> list[Any]:
    """`nx.read_graphml` gives only a file's first graph, so this uses its reader directly."""
    reader = nx.GraphMLReader(force_multigraph=True)
    with_namespace = content.lstrip().replace("<graphml>", f'<graphml xmlns="{reader.NS_GRAPHML}">')
    if not (networks := list(reader(string=with_namespace))):
        raise ValueError("it has no <graph> in GraphML's namespace")
    written = {
        tag: len(reader.xml.findall(f".//{{{reader.NS_GRAPHML}}}{tag}")) for tag in ("node", "edge")
    }
    if (
        sum(map(len, networks)) < written["node"]
        or sum(network.number_of_edges() for network in networks) < written["edge"]
    ):
        raise ValueError("some nodes or edges are in nested graphs, or share an id")
    keys, defaults = reader.find_graphml_keys(reader.xml)
    for key, value in defaults.items():
        if keys[key]["for"] in (None, "all"):  # NetworkX keeps only those for nodes or for edges
            for network in networks:
                network.graph["node_default"].setdefault(keys[key]["name"], value)
                network.graph["edge_default"].setdefault(keys[key]["name"], value)
    return networks


def _without_stand_in_labels(network: Any) -> list[Any]:
    """GML and GEXF need a label on each node, so NetworkX writes its name if it has none."""
    if all(label == str(name) for name, label in network.nodes(data="label")):
        for data in network.nodes.values():
            del data["label"]
    return [network]


def _gml(content: str) -> list[Any]:
    """NetworkX takes only ASCII, and repeated edges only from a file that declares them."""
    ascii_only = content.encode("ascii", "xmlcharrefreplace").decode()
    declared = _GML_START.sub(r"\g<0> multigraph 1 ", ascii_only, count=1)
    return _without_stand_in_labels(nx.parse_gml(declared, label=None))


def _gexf(content: str) -> list[Any]:
    """Gephi has used more namespaces than NetworkX knows, with the same nodes and edges in all."""
    known = _GEXF_NAMESPACE.sub('xmlns="http://www.gexf.net/1.2draft"', content.lstrip(), count=1)
    return _without_stand_in_labels(nx.read_gexf(io.StringIO(known)))


def _pajek(content: str) -> list[Any]:
    """NetworkX merges vertices of one name, and reads all after *Arcs or *Edges as one section."""
    text = "".join(f"{line.strip()}\n" for _, line in content_lines(content, "%"))
    sections = [section for section in _PAJEK_SECTION.split(text) if section.count("\n") > 1]
    match [section.split()[0].lower() for section in sections]:
        case ["*vertices"] | ["*vertices", "*arcs" | "*edges" | "*matrix"]:
            size = int(sections[0].split()[1])
            if size == sections[0].count("\n") - 1:
                lines = "".join(sections).splitlines()
                if any(len(line.split()) < 2 for line in lines[size + 2 :]) and size > 1:
                    raise ValueError("each edge needs two vertices")
                network = nx.parse_pajek(lines)
                if len(network) == size:
                    return [network]
    raise ValueError(
        "expected *Vertices, each with a name of its own, and one of *Arcs, *Edges and *Matrix"
    )


def _graph6(line: str) -> list[Any]:
    data = line.strip().encode().removeprefix(b">>sparse6<<")
    if data.startswith(b":"):
        if data.startswith(b":~~"):  # the mark of over 258,047 nodes, which NetworkX would all make
            raise InputError(TOO_LARGE)
        return [nx.from_sparse6_bytes(data)]
    # After at most 8 bytes for the size, each byte is 63 plus six bits of the adjacency matrix.
    matrix = Counter(data.removeprefix(b">>graph6<<")[8:])
    if sum((byte - 63).bit_count() * times for byte, times in matrix.items()) > MAX_GRAPH_PARTS:
        raise InputError(TOO_LARGE)
    return [nx.from_graph6_bytes(data)]


_PARSERS: dict[str, Callable[[str], list[Any]]] = {
    "graphml": _graphml,
    "gml": _gml,
    "gexf": _gexf,
    "pajek": _pajek,
    "json": _json,
    "jsonl": _json,
    "graph6": _graph6,
}


def read_networkx_file(content: str, options: ReadOptions, form: str) -> Iterator[Graph]:
    """The graphs of a file. Unless it has one on each line, a count is the attribute `count`."""

    def parse(text: str) -> list[tuple[Graph, Any]]:
        """Each graph, with its attribute `count`."""
        require_decoded(text, None)
        try:
            with warnings.catch_warnings(action="ignore"):  # of ports and of untyped attributes
                networks = _PARSERS[form](text)
            labels = options.node_label, options.edge_label
            return [(from_networkx(one, *labels), one.graph.get("count")) for one in networks]
        except InputError:
            raise
        except Exception as error:  # NetworkX's readers raise errors of every kind on bad files
            cause = f"this is not {form} ({str(error)[:200]}); mend it, or name its --format"
            raise InputError(cause, None, getattr(error, "lineno", None)) from None

    if form in ("jsonl", "graph6"):
        yield from options.read(content_lines(content), lambda text: [g for g, _ in parse(text)])
    elif content.strip():
        try:
            yield from [
                replace(graph, source=options.source, count=_count(count) if options.counts else 1)
                for graph, count in parse(content)
            ]
        except InputError as error:
            yield options.placeholder(error.cause, error.line)


def _count(attribute: Any) -> int:
    if attribute is None:
        raise InputError("with --counts, each graph needs the attribute 'count'")
    return as_count(attribute)
