"""Graphs from files and from Python, and graphs as text in any format."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, Literal, TypeAlias, get_args

from lcparse.errors import InputError
from lcparse.formats.model_file import is_model_file
from lcparse.formats.text import excerpt, read_marked_text, source_of
from lcparse.graphs.formats.amr import format_penman, read_penman
from lcparse.graphs.formats.edge_lists import read_adjacency_list, read_edge_list
from lcparse.graphs.formats.names import SUFFIXES, InputFormat, OutputFormat
from lcparse.graphs.formats.networkx_reader import from_networkx
from lcparse.graphs.formats.records import ReadOptions, as_count
from lcparse.graphs.formats.smiles import format_smiles, read_smiles
from lcparse.graphs.formats.text_reader import read_text_graphs
from lcparse.graphs.formats.text_writer import format_text
from lcparse.graphs.graph import Graph
from lcparse.messages import report

GraphLike: TypeAlias = Any  # a Graph, a NetworkX graph, or a string in the text notation
# A file, a list of graphs, or a dict from each graph to its count.
GraphsLike: TypeAlias = str | os.PathLike[str] | Iterable[GraphLike]

_FORMAT_OF_SUFFIX = {suffix: form for form, suffixes in SUFFIXES.items() for suffix in suffixes}
# The formats whose labels are part of the notation, and not attributes that have names.
_NOTATIONS: dict[str, Callable[[str, ReadOptions], Iterator[Graph]]] = {
    "text": read_text_graphs,
    "smiles": read_smiles,
    "penman": read_penman,
}
# Comments, any count, and then `(variable /`, as no graph in the text notation starts.
_PENMAN_START = re.compile(r"(?:\s*+#.*+)*+\s*+(?:\d++\s++)?\(\s*+[^\s()/]++\s*+/")


def read_graphs(
    path: str | os.PathLike[str],
    form: InputFormat | None = None,
    *,
    encoding: str = "utf-8",
    node_label: str = "label",
    edge_label: str = "label",
    counts: bool = False,
    skip_broken: bool = False,
) -> list[Graph]:
    """Read the graphs of a file, or of a folder's files in the order of their names.

    Parameters
    ----------
    path : str or path
        The file or folder, or "-" for standard input.
    form : str, optional
        The format. By default a file's ending tells it. Failing that it is text, or PENMAN if
        the file starts as PENMAN does.
    encoding : str
        The encoding of a file that has no byte order mark.
    node_label, edge_label : str
        The attributes or columns that hold labels, or "" for none.
    counts : bool
        Whether each graph comes with the number of times that it was seen, which becomes its
        `count`. A graph whose count is 0 is left out.
    skip_broken : bool
        Whether to log each broken line or record and go on, instead of raising an InputError.

    Returns
    -------
    list of Graph
    """
    options = ReadOptions(None, node_label, edge_label, counts, skip_broken)
    graphs = [graph for graph in read_records(path, form, encoding, options) if graph.count]
    if not skip_broken:
        return graphs
    for graph in graphs:
        if graph.unread:
            report(graph.unread, graph.source, graph.line)
    return [graph for graph in graphs if not graph.unread]


def read_records(
    path: str | os.PathLike[str], form: str | None, encoding: str, options: ReadOptions
) -> list[Graph]:
    """A graph for every record. A skipped one keeps its place, with the cause in `unread`."""
    if form is not None and form not in SUFFIXES:
        raise InputError(f"there is no format '{form}'; choose {', '.join(SUFFIXES)}")
    graphs: list[Graph] = []
    for file in _graph_files(Path(path), form) if Path(path).is_dir() else [path]:
        if is_model_file(file):
            raise InputError("expected graphs, but this is a model or another zip", os.fspath(file))
        content, source = read_marked_text(file, encoding)
        default = "penman" if _PENMAN_START.match(content) else "text"
        graphs += _read(
            content, form or _format_of(file) or default, replace(options, source=source)
        )
    for part, name, rank in (("node", options.node_label, 1), ("edge", options.edge_label, 2)):
        labelled = (edge for graph in graphs for edge in graph.edges if edge.label)
        if name not in ("label", "") and not any(len(edge.nodes) == rank for edge in labelled):
            cause = f"no {part} has the attribute {excerpt(name)}; check its spelling"
            raise InputError(cause, source_of(path))
    return graphs


def _graph_files(folder: Path, form: str | None) -> list[Path]:
    visible = (path for path in folder.iterdir() if path.is_file() and path.name[0] != ".")
    if not (files := [path for path in sorted(visible) if form or _format_of(path)]):
        cause = "no file here has the ending of a graph format; name a file, or the --format"
        raise InputError(cause, str(folder))
    return files


def _format_of(path: str | os.PathLike[str]) -> str | None:
    return _FORMAT_OF_SUFFIX.get(PurePath(os.fspath(path).lower().removesuffix(".gz")).suffix)


def _read(content: str, form: str, options: ReadOptions) -> Iterator[Graph]:
    if form in _NOTATIONS:
        if (options.node_label, options.edge_label) != ("label", "label"):
            cause = f"--node-label and --edge-label go with NetworkX's formats, not with {form}"
            raise InputError(cause, options.source)
        return _NOTATIONS[form](content, options)
    if options.counts and form in ("edgelist", "arclist", "adjlist", "pajek", "gexf"):
        cause = f"a file in {form} has no place for its graph's count; leave out --counts"
        raise InputError(cause, options.source)
    if form in ("edgelist", "arclist"):
        return read_edge_list(content, options, directed=form == "arclist")
    if form == "adjlist":
        return read_adjacency_list(content, options)
    from lcparse.graphs.formats.networkx_files import read_networkx_file  # slow to import

    return read_networkx_file(content, options, form)


def as_graph(given: GraphLike, form: Literal["text", "smiles", "penman"] = "text") -> Graph:
    """Make a graph of a string or of a NetworkX graph.

    Parameters
    ----------
    given : str, networkx.Graph or Graph
        One graph.
    form : {"text", "smiles", "penman"}
        The notation of a string.

    Returns
    -------
    Graph

    Examples
    --------
    >>> print(as_graph("'likes'(kim, lee) 'cat'(lee)"))
    'likes'(1, 2) 'cat'(2)
    """
    if isinstance(given, Graph):
        return given
    if isinstance(given, str):
        if form not in _NOTATIONS:
            raise InputError(f"a string is read as {', '.join(_NOTATIONS)}, not '{form}'")
        graphs = list(_NOTATIONS[form](given, ReadOptions()))
        if len(graphs) != 1:
            raise InputError(f"expected one graph, like 'a'(x, y), but the text has {len(graphs)}")
        return replace(graphs[0], line=None)
    if not hasattr(given, "is_multigraph"):
        raise InputError(f"a graph is a NetworkX graph or text, not {type(given).__name__}")
    return from_networkx(given)


def as_graphs(given: GraphsLike) -> list[Graph]:
    """A string names a file. Graphs in a list have their positions, from 1, as their lines."""
    if isinstance(given, str | os.PathLike):
        return read_graphs(given)
    if isinstance(given, Graph) or hasattr(given, "is_multigraph"):
        raise InputError("this takes many graphs; put the one in a list")
    graphs = [as_graph(one) for one in given]
    if isinstance(given, Mapping):
        counted = zip(graphs, given.values(), strict=True)
        graphs = [replace(graph, count=as_count(count)) for graph, count in counted]
    numbered = enumerate(graphs, 1)
    return [graph if graph.source else replace(graph, line=line) for line, graph in numbered]


def format_graph(graph: Graph, form: OutputFormat = "text") -> str | None:
    """Write a graph as text.

    Parameters
    ----------
    graph : Graph
        The graph to write.
    form : {"text", "jsonl", "smiles", "penman", "graphml", "svg"}
        The format.

    Returns
    -------
    str or None
        The text, or None if the format cannot express this graph.
    """
    match form:
        case "text":
            return format_text(graph)
        case "smiles":
            return format_smiles(graph)
        case "penman":
            return format_penman(graph)
        case "svg":
            from lcparse.graphs.formats.pictures import draw_graph

            return draw_graph(graph)
        case "jsonl" | "graphml":
            from lcparse.graphs.formats.networkx_writer import format_graphml, format_json

            return format_json(graph) if form == "jsonl" else format_graphml(graph)
    raise InputError(f"graphs are written as {', '.join(get_args(OutputFormat))}, not '{form}'")
