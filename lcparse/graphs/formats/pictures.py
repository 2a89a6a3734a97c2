"""Graphs drawn as SVG. External nodes are filled and numbered, and a hyperedge is a box."""

from collections import defaultdict
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import networkx as nx
from rich.cells import cell_len

from lcparse.errors import InputError
from lcparse.graphs.formats.networkx_writer import to_networkx
from lcparse.graphs.hypergraph import Hypergraph

MAX_NODES = 500  # the layout takes time and memory for each pair
MAX_EDGES = 5000  # and time for each edge from each node

# In pixels.
_EDGE_LENGTH, _MARGIN, _RADIUS = 80, 70, 13
_HALF_LETTER = 3.8  # half the width of a character
_BEND = 26  # how far a curve is drawn aside from a parallel edge


def draw_graph(graph: Hypergraph) -> str:
    """A picture, as an SVG document."""
    if fault := graph.fault:
        raise InputError(fault)
    network = to_networkx(graph)
    if len(network) > MAX_NODES:
        raise InputError(f"the graph has {len(network):,} nodes, and a picture holds {MAX_NODES}")
    if (edges := network.number_of_edges()) > MAX_EDGES:
        raise InputError(f"the graph has {edges:,} edges, and a picture holds {MAX_EDGES:,}")
    position = _layout(network)
    width = max((point.real for point in position.values()), default=0) + _MARGIN
    height = max((point.imag for point in position.values()), default=0) + _MARGIN
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg")
    _set(svg, width=width, height=height, viewBox=f"0 0 {width:.1f} {height:.1f}")
    _set(svg, font_family="sans-serif", font_size=12, text_anchor="middle")
    _add(svg, "rect", width="100%", height="100%", fill="white")
    half_width = {
        node: max(_RADIUS, 5 + _HALF_LETTER * cell_len(label))
        for node, label in network.nodes(data="label", default="")
    }
    bundles = defaultdict(list)
    for one, two, data in network.edges(data=True):
        bundles[min(one, two), max(one, two)].append((one, two, data))
    for bundle in bundles.values():
        for index, (one, two, data) in enumerate(bundle):
            bend = index + 2 if one == two else (2 * index + 1 - len(bundle)) * (-1) ** (one > two)
            label = str(data.get("port", data.get("label", "")))
            arrow = graph.directed and "port" not in data
            _edge(
                svg,
                position[one],
                position[two],
                _BEND * bend,
                half_width[two] if arrow else 0,
                label,
            )
    for node, data in network.nodes(data=True):
        box = _add(
            svg, "rect", x=position[node].real - half_width[node], y=position[node].imag - _RADIUS
        )
        _set(box, width=2 * half_width[node], height=2 * _RADIUS, stroke="black")
        _set(box, rx=0 if "hyperedge" in data else _RADIUS)
        _set(box, fill="#cde" if "external" in data else "white")
        _text(svg, position[node], data.get("label", ""))
        _text(svg, position[node] - (_RADIUS + 9) * 1j, str(data.get("external", "")))
    return tostring(svg, "unicode")


def _layout(network: Any) -> dict[int, complex]:
    """Each connected part by Kamada and Kawai's method, side by side."""
    position, left, simple = {}, 0.0, nx.Graph(network)
    for members in nx.connected_components(simple):
        part = simple.subgraph(sorted(members)).copy()  # a view is far slower to search
        points = {
            node: complex(*xy) for node, xy in nx.kamada_kawai_layout(part, weight=None).items()
        }
        lengths = [abs(points[one] - points[two]) for one, two in part.edges if one != two]
        scale = _EDGE_LENGTH * len(lengths) / sum(lengths) if lengths else 0
        corner = complex(min(p.real for p in points.values()), min(p.imag for p in points.values()))
        for node, point in points.items():
            position[node] = (point - corner) * scale + complex(left + _MARGIN, _MARGIN)
        left = max(position[node].real for node in members)
    return position


def _edge(
    svg: Element, start: complex, end: complex, bend: float, half_width: float, label: str
) -> None:
    """A curve, with an arrowhead outside a node of this `half_width` unless that is 0."""
    along = (end - start) / abs(end - start) if end != start else 1
    middle, spread = (
        (start + end) / 2 - along * 1j * bend,
        along * (bend / 2 if end == start else 0),
    )
    control1, control2 = middle - spread, middle + spread

    def point(t: float) -> complex:
        return (
            (1 - t) ** 3 * start
            + 3 * t * (1 - t) * ((1 - t) * control1 + t * control2)
            + t**3 * end
        )

    path = f"M {_xy(start)} C {_xy(control1)} {_xy(control2)} {_xy(end)}"
    _add(svg, "path", d=path, fill="none", stroke="#555")
    if half_width:
        t = 1.0
        while (
            t > 0.3
            and abs((offset := point(t) - end).real) < half_width
            and abs(offset.imag) < _RADIUS
        ):
            t -= 0.005
        back = point(t - 0.05) - point(t)
        corners = (point(t) + back / (abs(back) or 1) * wing for wing in (0, 9 + 4j, 9 - 4j))
        _add(svg, "polygon", points=" ".join(map(_xy, corners)), fill="#555")
    if label:
        position, label_half_width = point(0.5), 2 + _HALF_LETTER * cell_len(label)
        _add(
            svg,
            "rect",
            x=position.real - label_half_width,
            y=position.imag - 7,
            width=2 * label_half_width,
            height=14,
            fill="white",
        )
        _text(svg, position, label)


def _text(svg: Element, position: complex, text: str) -> None:
    if text:
        shown = "".join(letter if letter.isprintable() else "\ufffd" for letter in text)
        _add(svg, "text", x=position.real, y=position.imag + 4).text = shown


def _xy(point: complex) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


def _add(svg: Element, tag: str, **attributes: str | float) -> Element:
    return _set(SubElement(svg, tag), **attributes)


def _set(element: Element, **attributes: str | float) -> Element:
    for name, value in attributes.items():
        element.set(name.replace("_", "-"), value if isinstance(value, str) else f"{value:.1f}")
    return element
