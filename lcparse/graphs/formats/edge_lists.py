"""Edge lists and adjacency lists. Each file is one graph, whose nodes have names but no labels."""

import re
from ast import literal_eval
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from lcparse.errors import InputError
from lcparse.formats.text import excerpt, require_decoded
from lcparse.grammar.rules import canonical
from lcparse.graphs.formats.delimited import Row, delimiter_of, split_rows
from lcparse.graphs.formats.records import ReadOptions, content_lines
from lcparse.graphs.graph import Graph
from lcparse.graphs.hypergraph import Edge, NodeNumbers
from lcparse.messages import report

# The usual headings of the two columns of nodes, in lower case and without spaces or `_`.
_NODE_HEADINGS = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("source", "destination"),
    ("node1", "node2"),
    ("id1", "id2"),
    ("sourceid", "targetid"),
    ("fromnodeid", "tonodeid"),
]
_COMMENT = re.compile(r'("[^"]*")|\s#(?:\s.*)?$')  # a lone #, outside quotes
_ATTRIBUTES = re.compile(r"""[\s,;](\{(?:['"].*)?\})\s*$""")  # as NetworkX writes them
_NUMBERS = re.compile(r"[-+.0-9\s]+")
_ADJACENT = re.compile(r'"([^"]*)"|([^\s,;:]+)')


class _Columns(NamedTuple):
    """Where an edge list has its fields."""

    source: int = 0
    target: int = 1
    label: int | None = 2
    width: int = 3


def read_edge_list(content: str, options: ReadOptions, directed: bool) -> Iterator[Graph]:
    """Two nodes on each line, and then nothing, a label, or attributes as NetworkX writes them.

    Under a heading such as `source,target`, there may be any columns, in any order.
    """
    lines, attributes = [], {}
    for line, text in _uncommented(content, options):
        if found := "{" in text and _ATTRIBUTES.search(text):
            text, attributes[line] = text[: found.start()], found[1]
        lines.append((line, " ".join(text.split()) if _NUMBERS.fullmatch(text) else text))
    rows = list(_edge_rows(lines))
    if columns := _heading(rows[0], options) if rows else None:
        rows = rows[1:]
    else:
        columns = _Columns(label=2 if options.edge_label == "label" else None)
        _require_whole_names(rows, options)
    nodes, edges, texts = NodeNumbers(), [], dict(lines)
    for row in rows:
        try:
            names, label = _edge(row, columns, texts[row.line])
            if row.line in attributes:
                label = _attribute(attributes[row.line], options.edge_label) or label
        except InputError as error:
            options.skip(error.cause, row.line)
        else:
            edges.append(nodes.edge(label, map(_node_key, names)))
    if edges:
        yield Graph(len(nodes), tuple(edges), 0, directed, options.source)


def _uncommented(content: str, options: ReadOptions) -> list[tuple[int, str]]:
    """The lines without their comments. A # within a name, as in C#, starts none."""
    lines = [
        (line, _COMMENT.sub(r"\1", text) if "#" in text else text)
        for line, text in content_lines(content, "#%")
    ]
    for line, text in lines:
        require_decoded(text, options.source, line)
    if "#" in content and any(
        re.search(r"[\s,;]#\w", text) and '"' not in text for _, text in lines
    ):
        for line, text in enumerate(content.split("\n"), 1):
            if re.match(r"#\w", text):
                options.skip("this may be a comment or a name; put names with # in quotes", line)
    return lines


def _edge_rows(lines: list[tuple[int, str]]) -> Iterator[Row]:
    """The first line shows the delimiter. Unless names have spaces, a line may use another."""
    rows = list(split_rows(lines, delimiter_of(lines[0][1]))) if lines else []
    has_spaces = any(" " in name for row in rows if len(row.fields) > 1 for name in row.fields)
    texts = dict(lines)
    for row in rows:
        if len(row.fields) < 2 and not has_spaces:
            text = texts[row.line]
            yield from split_rows([(row.line, text)], delimiter_of(text))
        else:
            yield row


def _node_key(name: str) -> str:
    """Names that differ only in their kinds of space, or in how accents are encoded, are one."""
    return canonical(" ".join(name.split()))


def _heading_key(name: str) -> str:
    return re.sub(r"[\s_]", "", name.lower())


def _heading(row: Row, options: ReadOptions) -> _Columns | None:
    """The columns that a first row names, or None if it is an edge."""
    names = [_heading_key(name) for name in row.fields]
    pair = next((pair for pair in _NODE_HEADINGS if set(pair) <= set(names)), None)
    if pair is None:
        return None
    source, target = map(names.index, pair)
    others = [index for index, name in enumerate(names) if name and index not in (source, target)]
    label, note = None, None
    if options.edge_label and (wanted := _heading_key(options.edge_label)) in names:
        label = names.index(wanted)
    elif options.edge_label == "label" and others == [2]:
        label = 2
        note = f"the column {excerpt(row.fields[2])} gives the edges' labels; for none, "
        note += "add --edge-label ''"
    elif options.edge_label == "label" and others:
        listed = ", ".join(excerpt(row.fields[index]) for index in others)
        note = f"the edges get no labels from {listed}; to use a column, name it with --edge-label"
    if note:
        report(note, options.source, row.line)
    if len(names) == 2 and options.edge_label == "label":
        label = 2
    return _Columns(source, target, label, max(len(names), 3))


def _require_whole_names(rows: list[Row], options: ReadOptions) -> None:
    """Refuse `New York Boston`, where a space within a name would make a label of a node."""
    if any(len(row.fields) == 2 for row in rows):
        names = {name for row in rows for name in row.fields[:2] if not _NUMBERS.fullmatch(name)}
        for row in rows:
            if len(row.fields) == 3 and row.fields[2] in names:
                cause = (
                    f"{excerpt(row.fields[2])} is a label here, but a node elsewhere; put names "
                    "with spaces in quotes, or begin with the heading source target label"
                )
                raise InputError(cause, options.source, row.line)


def _edge(row: Row, columns: _Columns, text: str) -> tuple[tuple[str, str], str]:
    """The names of a row's two nodes, and its label."""
    fields = row.fields + [""] * (columns.width - len(row.fields))
    names = fields[columns.source], fields[columns.target]
    if row.fault:
        raise InputError(row.fault)
    if any(fields[columns.width :]) or not all(name and "\n" not in name for name in names):
        raise InputError(
            f"expected two nodes and at most a label, not {excerpt(text.strip())}; names with "
            "spaces go between commas, tabs or quotes, and more columns under a heading like "
            "source,target,…"
        )
    return names, "" if columns.label is None else fields[columns.label]


def _attribute(text: str, name: str) -> str:
    try:
        value = dict(literal_eval(text)).get(name)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        raise InputError(
            f"expected attributes like {{'label': 'a'}}, not {excerpt(text)}"
        ) from None
    return "" if value is None else str(value)


def read_adjacency_list(content: str, options: ReadOptions) -> Iterator[Graph]:
    """A node and its neighbours on each line. An edge may be listed at one end or at both."""
    nodes, listed = NodeNumbers(), Counter[tuple[int, int]]()
    for line, text in _uncommented(content, options):
        names = _adjacent_names(text)
        if not nodes and tuple(map(_heading_key, names[:2])) in _NODE_HEADINGS:
            cause = "this is the heading of an edge list; use --format edgelist or arclist"
            raise InputError(cause, options.source, line)
        if text.count('"') % 2:
            options.skip("check the quotes in this row", line)
        elif names:
            node, *neighbours = [nodes[_node_key(name)] for name in names]
            listed.update((node, neighbour) for neighbour in neighbours)
    edges = [
        Edge("", (one, two))
        for (one, two), times in listed.items()
        if one <= two or (two, one) not in listed
        for _ in range(max(times, listed[two, one]))
    ]
    if nodes:
        yield Graph(len(nodes), tuple(edges), 0, False, options.source)


def _adjacent_names(text: str) -> list[str]:
    """Names may have spaces if they are in quotes, or if commas or semicolons separate them."""
    if '"' not in text and re.search("[,;]", text):
        return [name for field in re.split("[,;:\t]", text) if (name := field.strip())]
    return [quoted or bare for quoted, bare in _ADJACENT.findall(text) if quoted or bare]
