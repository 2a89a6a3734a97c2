"""Graphs from files and from Python, and graphs as text in any format."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, TypeAlias

from lcparse.errors import InputError
from lcparse.formats.text import read_marked_text, require_decoded
from lcparse.graphs.formats import amr, notation, smiles
from lcparse.graphs.formats.names import DOCUMENTS, STREAMS, SUFFIXES
from lcparse.graphs.graph import Graph

GraphLike: TypeAlias = Any  # a Graph, a NetworkX graph, or a string in the text notation
GraphsLike: TypeAlias = str | os.PathLike[str] | Iterable[GraphLike]

_FORMS = {suffix: form for form, suffixes in SUFFIXES.items() for suffix in suffixes}
_PENMAN = re.compile(r"(?:\s*+#.*+)*+\s*+\(\s*+[^\s()/]++\s*+/")  # no text graph starts like this


def read_graphs(
    path: str | os.PathLike[str],
    form: str | None = None,
    *,
    encoding: str = "utf-8",
    node_label: str = "label",
    edge_label: str = "label",
) -> list[Graph]:
    """Read a file, or a folder's files in the order of their names.

    Without `form`, a file's ending tells its format; failing that it is text, or PENMAN if it
    starts as that does. The last two arguments name the attributes that NetworkX's formats use.
    """
    if form is not None and form not in SUFFIXES:
        raise InputError(f"there is no format '{form}'; choose {', '.join(SUFFIXES)}")
    paths = [path]
    if Path(path).is_dir():
        files = (p for p in Path(path).iterdir() if p.is_file() and not p.name.startswith("."))
        paths = [p for p in sorted(files) if form or _form_of(p)]
    graphs: list[Graph] = []
    for one in paths:
        content, source = read_marked_text(one, encoding)
        own = form or _form_of(one) or ("penman" if _PENMAN.match(content) else "text")
        if own == "text":
            graphs += notation.parse_graphs(content, source)
            continue
        require_decoded(content, source)
        if own in ("smiles", "penman"):
            graphs += (smiles.parse_smiles if own == "smiles" else amr.parse_penman)(
                content, source
            )
        else:
            from lcparse.graphs.formats.networks import Attributes, parse_networks

            graphs += parse_networks(content, source, own, Attributes(node_label, edge_label))
    return graphs


def _form_of(path: str | os.PathLike[str]) -> str | None:
    return _FORMS.get(PurePath(os.fspath(path).lower().removesuffix(".gz")).suffix)


def as_graph(given: GraphLike) -> Graph:
    """A graph from a NetworkX graph or a line of text."""
    if isinstance(given, Graph):
        return given
    if isinstance(given, str):
        if len(found := notation.parse_graphs(given)) != 1:
            raise InputError(f"expected one graph, like 'a'(x, y), but the text has {len(found)}")
        return replace(found[0], line=None)
    if not hasattr(given, "is_multigraph"):
        raise InputError(f"a graph is a NetworkX graph or text, not {type(given).__name__}")
    from lcparse.graphs.formats.networks import from_networkx

    return from_networkx(given)


def as_graphs(given: GraphsLike) -> list[Graph]:
    """A string names a file. Graphs in a list have their places, from 1, as their lines."""
    if isinstance(given, str | os.PathLike):
        return read_graphs(given)
    if isinstance(given, Graph) or hasattr(given, "is_multigraph"):
        raise InputError("this takes many graphs; put the one in a list")
    graphs = enumerate(map(as_graph, given), 1)
    return [graph if graph.source else replace(graph, line=line) for line, graph in graphs]


def format_graph(graph: Graph, form: str = "text") -> str | None:
    """The graph as text, or None if SMILES or PENMAN cannot express it."""
    match form:
        case "text":
            return notation.format_graph(graph)
        case "smiles":
            return smiles.format_smiles(graph)
        case "penman":
            return amr.format_penman(graph)
        case "svg":
            from lcparse.graphs.formats.pictures import draw_graph

            return draw_graph(graph)
        case "jsonl" | "graphml":
            from lcparse.graphs.formats import networks

            return (networks.format_json if form == "jsonl" else networks.format_graphml)(graph)
    raise InputError(f"graphs are written as {', '.join(STREAMS + DOCUMENTS)}, not '{form}'")
