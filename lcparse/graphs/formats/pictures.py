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

_STEP, _MARGIN, _RADIUS, _LETTER, _BEND = 80, 70, 13, 3.8, 26  # in pixels


def draw_graph(graph: Hypergraph) -> str:
    """A picture, as an SVG document."""
    if fault := graph.fault:
        raise InputError(fault)
    network = to_networkx(graph)
    if len(network) > MAX_NODES:
        raise InputError(f"the graph has {len(network):,} nodes, and a picture holds {MAX_NODES}")
    at = _layout(network)
    width = max((point.real for point in at.values()), default=0) + _MARGIN
    height = max((point.imag for point in at.values()), default=0) + _MARGIN
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg")
    _set(svg, width=width, height=height, viewBox=f"0 0 {width:.1f} {height:.1f}")
    _set(svg, font_family="sans-serif", font_size=12, text_anchor="middle")
    _add(svg, "rect", width="100%", height="100%", fill="white")
    half = {
        node: max(_RADIUS, 5 + _LETTER * cell_len(label))
        for node, label in network.nodes(data="label", default="")
    }
    bundles = defaultdict(list)
    for one, two, data in network.edges(data=True):
        bundles[min(one, two), max(one, two)].append((one, two, data))
    for bundle in bundles.values():
        for place, (one, two, data) in enumerate(bundle):
            bend = place + 2 if one == two else (2 * place + 1 - len(bundle)) * (-1) ** (one > two)
            label = str(data.get("port", data.get("label", "")))
            arrow = graph.directed and "port" not in data
            _edge(svg, at[one], at[two], _BEND * bend, half[two] if arrow else 0, label)
    for node, data in network.nodes(data=True):
        box = _add(svg, "rect", x=at[node].real - half[node], y=at[node].imag - _RADIUS)
        _set(box, width=2 * half[node], height=2 * _RADIUS, stroke="black")
        _set(box, rx=0 if "hyperedge" in data else _RADIUS)
        _set(box, fill="#cde" if "external" in data else "white")
        _text(svg, at[node], data.get("label", ""))
        _text(svg, at[node] - (_RADIUS + 9) * 1j, str(data.get("external", "")))
    return tostring(svg, "unicode")


def _layout(network: Any) -> dict[int, complex]:
    """Each connected part by Kamada and Kawai's method, side by side."""
    at, left, simple = {}, 0.0, nx.Graph(network)
    for members in nx.connected_components(simple):
        part = simple.subgraph(sorted(members))
        points = {node: complex(*xy) for node, xy in nx.kamada_kawai_layout(part).items()}
        lengths = [abs(points[one] - points[two]) for one, two in part.edges if one != two]
        scale = _STEP * len(lengths) / sum(lengths) if lengths else 0
        corner = complex(min(p.real for p in points.values()), min(p.imag for p in points.values()))
        for node, point in points.items():
            at[node] = (point - corner) * scale + complex(left + _MARGIN, _MARGIN)
        left = max(at[node].real for node in members)
    return at


def _edge(svg: Element, start: complex, end: complex, bend: float, half: float, label: str) -> None:
    """A curve, with an arrowhead outside a node of this `half` width unless that is 0."""
    along = (end - start) / abs(end - start) if end != start else 1
    middle, spread = (
        (start + end) / 2 - along * 1j * bend,
        along * (bend / 2 if end == start else 0),
    )
    one, two = middle - spread, middle + spread

    def point(t: float) -> complex:
        return (1 - t) ** 3 * start + 3 * t * (1 - t) * ((1 - t) * one + t * two) + t**3 * end

    path = f"M {_xy(start)} C {_xy(one)} {_xy(two)} {_xy(end)}"
    _add(svg, "path", d=path, fill="none", stroke="#555")
    if half:
        t = 1.0
        while t > 0.3 and abs((off := point(t) - end).real) < half and abs(off.imag) < _RADIUS:
            t -= 0.005
        back = point(t - 0.05) - point(t)
        corners = (point(t) + back / (abs(back) or 1) * wing for wing in (0, 9 + 4j, 9 - 4j))
        _add(svg, "polygon", points=" ".join(map(_xy, corners)), fill="#555")
    if label:
        at, wide = point(0.5), 2 + _LETTER * cell_len(label)
        _add(svg, "rect", x=at.real - wide, y=at.imag - 7, width=2 * wide, height=14, fill="white")
        _text(svg, at, label)


def _text(svg: Element, at: complex, text: str) -> None:
    if text:
        shown = "".join(letter if letter.isprintable() else "\ufffd" for letter in text)
        _add(svg, "text", x=at.real, y=at.imag + 4).text = shown


def _xy(point: complex) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


def _add(svg: Element, tag: str, **attributes: str | float) -> Element:
    return _set(SubElement(svg, tag), **attributes)


def _set(element: Element, **attributes: str | float) -> Element:
    for name, value in attributes.items():
        element.set(name.replace("_", "-"), value if isinstance(value, str) else f"{value:.1f}")
    return element
