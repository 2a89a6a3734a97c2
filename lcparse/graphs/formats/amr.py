"""PENMAN notation, through the penman library.

A variable is a node labelled with its concept, and the top one is external. A constant is a node
of its own, whose label starts with `=`. Roles are normalised by penman's AMR model, under which
`:domain-of` is `:mod` and `:mod-of` is `:domain`. Other inverted roles are turned round.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from lcparse.errors import InputError
from lcparse.extras import require
from lcparse.formats.text import excerpt, require_decoded
from lcparse.graphs.formats.records import ReadOptions, content_lines
from lcparse.graphs.graph import Graph
from lcparse.graphs.hypergraph import NodeNumbers

# penman stops at stray text without a word. So each record is given one more graph, with this
# variable, and is whole only if penman reads that far.
_SENTINEL = "end-of-record"
_SYMBOL = re.compile(r'[^\s"()/:~#][^\s"()/:~]*')
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_ROLE = re.compile(r':[^\s"()/:~]*')
_GRAPH_START = re.compile(r"(?:[0-9.]+\s+)?\(")


@cache
def _penman() -> tuple[Any, Any]:
    """The library, and its model of AMR."""
    require("penman.transform", "penman")
    return require("penman", "penman"), require("penman.models.amr", "penman").model


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence penman's warnings. They name no line, and concern layout or faults that we check."""
    logger = logging.getLogger("penman")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def read_penman(content: str, options: ReadOptions) -> Iterator[Graph]:
    """The graphs of a file. A graph's line is that of its first bracket."""
    _penman()  # a missing library is no broken record
    with _quietly():
        yield from options.read(_records(content), _parse_record)


def _records(content: str) -> Iterator[tuple[int, str]]:
    """Split a file into the texts of its graphs, each with its first line.

    A graph ends at a blank line or a comment, unless a role or a closing bracket comes next. It
    also ends where one line closes a bracket and the next, unindented, opens one.
    """
    first, lines = 0, list[str]()
    for line, text in content_lines(content):
        gap = line - first - len(lines)
        after_gap = gap > 0 and text.lstrip()[0] not in ":)"
        if lines and (after_gap or (lines[-1].rstrip()[-1] == ")" and _GRAPH_START.match(text))):
            yield first, "\n".join(lines)
            lines = []
        if lines:
            lines += [""] * gap
        else:
            first = line
        lines.append(text)
    if lines:
        yield first, "\n".join(lines)


def _parse_record(text: str) -> list[Graph]:
    penman, _ = _penman()
    require_decoded(text, None)
    try:
        trees = list(penman.iterparse(f"{text} \n({_SENTINEL})"))
        if not trees or trees.pop().node[0] != _SENTINEL:
            raise InputError(
                "expected a graph in PENMAN notation, like (b / boy), with matching brackets"
            )
        is_normal = all(map(_is_canonical, _ROLE.findall(text)))  # as it nearly always is
        return [_graph(tree) if is_normal else _normalised_graph(tree) for tree in trees]
    except penman.DecodeError as error:
        line = min(error.lineno or 1, text.count("\n") + 1)
        raise InputError(f"this is not PENMAN: {error.message}", None, line) from None
    except RecursionError:
        raise InputError("this graph nests too deeply for penman") from None


@lru_cache(1024)
def _is_canonical(role: str) -> bool:
    return bool(_penman()[1].canonicalize_role(role) == role)


def _normalised_graph(tree: Any) -> Graph:
    penman, model = _penman()
    return replace(_graph(penman.transform.canonicalize_roles(tree, model)), verbatim=_graph(tree))


def _graph(tree: Any) -> Graph:
    """Our graph for one of penman's trees."""
    penman, model = _penman()
    amr = penman.interpret(tree, model)
    nodes, edges, concepts = NodeNumbers([amr.top]), [], dict[str, str]()
    variables, relations, attributes = amr.variables(), list[Any](), list[Any]()
    for triple in amr.triples:
        variable, role, concept = triple
        if role != ":instance":
            (relations if concept in variables else attributes).append(triple)
            continue
        if concept and variable in concepts:
            raise InputError(
                f"the variable {excerpt(variable)} is declared twice, as "
                f"{excerpt(concepts[variable])} and as {excerpt(concept)}; rename one, or to mean "
                "the same node, write the variable alone"
            )
        if concept:
            concepts[variable] = concept
            edges.append(nodes.edge(concept, [variable]))
    edges += [nodes.edge(role[1:], (source, target)) for source, role, target in relations]
    for constant, (variable, role, value) in enumerate(attributes):
        if value is None:
            raise InputError(f"the role {role} has no value")
        edges += nodes.edge(role[1:], (variable, constant)), nodes.edge(f"={value}", [constant])
    return Graph(len(nodes), tuple(edges), 1, True)


def format_penman(graph: Graph) -> str | None:
    """The graph from its external node, or None unless that reads back as the same graph."""
    penman, model = _penman()
    labels = graph.node_labels()
    relations = [(label, nodes) for label, nodes in graph.edges if len(nodes) != 1]
    if graph.rank != 1 or (relations and not graph.directed):
        return None
    if max(map(len, labels)) > 1 or any(len(ends) != 2 for _, ends in relations):
        return None
    values = [label.removeprefix("=") for node_labels in labels for label in node_labels]
    symbols = [value for value in values if not _STRING.fullmatch(value)]
    if not all(map(_SYMBOL.fullmatch, symbols + [role for role, _ in relations if role])):
        return None
    names = [f"n{node + 1}" for node in range(graph.size)]
    sources = {source for _, (source, _) in relations}
    in_degrees = Counter(target for _, (_, target) in relations)
    triples: list[tuple[str, str, str | None]] = []
    for node, node_labels in enumerate(labels):
        label = node_labels[0] if node_labels else None
        if not (label and label.startswith("=")):
            triples.append((names[node], ":instance", label))
        elif node > 0 and node not in sources and in_degrees[node] == 1:
            names[node] = label[1:]
        else:
            return None  # a constant must be a leaf
    variables = {name for name, _, _ in triples}
    if sum(name in variables for name in names) > len(variables):  # a constant is spelled like one
        return None
    triples += [(names[source], f":{role}", names[target]) for role, (source, target) in relations]
    try:
        with _quietly():
            text = str(penman.encode(penman.Graph(triples, top=names[0]), model=model))
            tree = penman.transform.canonicalize_roles(penman.parse(text), model)
            reread = penman.interpret(tree, model)
    except (penman.PenmanError, RecursionError):
        return None
    same = Counter(reread.triples) == Counter(triples) and len(reread.instances()) == len(variables)
    return text if same else None
