"""Graphs from files and from Python, and graphs as text in any format."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, TypeAlias

from lcparse.errors import InputError
from lcparse.formats.model_file import is_model_file
from lcparse.formats.text import excerpt, read_marked_text, require_decoded, source_of
from lcparse.graphs.formats import amr, notation, smiles
from lcparse.graphs.formats.names import DOCUMENTS, STREAMS, SUFFIXES
from lcparse.graphs.graph import Graph

GraphLike: TypeAlias = Any  # a Graph, a NetworkX graph, or a string in the text notation
GraphsLike: TypeAlias = str | os.PathLike[str] | Iterable[GraphLike]

_FORMS = {suffix: form for form, suffixes in SUFFIXES.items() for suffix in suffixes}
_OWN_LABELS: dict[str, Callable[[str, str | None], Iterable[Graph]]] = {
    "text": notation.parse_graphs,
    "smiles": smiles.parse_smiles,
    "penman": amr.parse_penman,
}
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
    starts as that does. The last two arguments name the attributes that hold labels in
    NetworkX's formats, or are empty for none.
    """
    if form is not None and form not in SUFFIXES:
        raise InputError(f"there is no format '{form}'; choose {', '.join(SUFFIXES)}")
    graphs: list[Graph] = []
    for one in _files(Path(path), form) if Path(path).is_dir() else [path]:
        if is_model_file(one):
            raise InputError("expected graphs, but this is a model or another zip", os.fspath(one))
        content, source = read_marked_text(one, encoding)
        own = form or _form_of(one) or ("penman" if _PENMAN.match(content) else "text")
        with _advising("for another notation name the --format, such as smiles", own):
            graphs += _parsed(content, source, own, node_label, edge_label)
    for name, rank in ((node_label, 1), (edge_label, 2)):
        labelled = (edge for graph in graphs for edge in graph.edges if edge.label)
        if name not in ("label", "") and not any(len(edge.nodes) == rank for edge in labelled):
            cause = f"no {'node' if rank == 1 else 'edge'} has the attribute {excerpt(name)}"
            raise InputError(f"{cause}; check its spelling", source_of(path))
    return graphs


@contextmanager
def _advising(advice: str, form: str) -> Iterator[None]:
    """Text is the default format, so what fails as text may be in another."""
    try:
        yield
    except InputError as error:
        if form != "text":
            raise
        raise InputError(f"{error.cause}; {advice}", error.source, error.line) from None


def _files(folder: Path, form: str | None) -> list[Path]:
    files = (p for p in folder.iterdir() if p.is_file() and not p.name.startswith("."))
    if not (found := [p for p in sorted(files) if form or _form_of(p)]):
        cause = "no file here has the ending of a graph format; name a file, or the --format"
        raise InputError(cause, str(folder))
    return found


def _parsed(content: str, source: str, form: str, *attributes: str) -> Iterable[Graph]:
    if form not in _OWN_LABELS:
        from lcparse.graphs.formats.network_files import parse_networks

        require_decoded(content, source)
        return parse_networks(content, source, form, *attributes)
    if set(attributes) != {"label"}:
        cause = f"--node-label and --edge-label go with NetworkX's formats, not with {form}"
        raise InputError(cause, source)
    if form != "text":  # which allows any bytes in a comment
        require_decoded(content, source)
    return _OWN_LABELS[form](content, source)


def _form_of(path: str | os.PathLike[str]) -> str | None:
    return _FORMS.get(PurePath(os.fspath(path).lower().removesuffix(".gz")).suffix)


def as_graph(given: GraphLike, form: str = "text") -> Graph:
    """A graph from a NetworkX graph, or from a string in the `form` text, smiles or penman."""
    if isinstance(given, Graph):
        return given
    if isinstance(given, str):
        if form not in _OWN_LABELS:
            raise InputError(f"a string is read as {', '.join(_OWN_LABELS)}, not '{form}'")
        with _advising("for a SMILES, pass graphs.as_graph(text, 'smiles')", form):
            found = list(_OWN_LABELS[form](given, None))
        if len(found) != 1:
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
    """The graph as text, or None if the format cannot express it."""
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
            from lcparse.graphs.formats.network_files import format_graphml, format_json

            return format_json(graph) if form == "jsonl" else format_graphml(graph)
    raise InputError(f"graphs are written as {', '.join(STREAMS + DOCUMENTS)}, not '{form}'")
