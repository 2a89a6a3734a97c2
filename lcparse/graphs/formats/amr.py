"""PENMAN notation, through the penman library.

A variable is a node labelled with its concept, and the top one is external. A constant is a node
of its own, whose label starts with `=`. Inverted roles are turned round, as AMR defines them.
"""

import re
from collections.abc import Iterator

from lcparse.errors import InputError
from lcparse.extras import require
from lcparse.graphs.graph import Graph, Numbering

_BLOCK = re.compile(r"(?:^[^\S\n]*\S.*\n?)+", re.MULTILINE)
_COMMENTS = re.compile(r"(?:\s*#.*)*\s*")
_END = "end-of-record"  # penman stops at stray text in silence, so we see whether it gets this far
_NAME = re.compile(r'[^\s"()/:~#][^\s"()/:~]*')
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')


def parse_penman(content: str, source: str | None = None) -> Iterator[Graph]:
    """Blank lines part the records. A graph's line is where its record's first bracket is."""
    penman, model = require("penman", "penman"), require("penman.models.amr", "penman").model
    line, passed = 1, 0
    for block in _BLOCK.finditer(content):
        comments = _COMMENTS.match(block[0])
        start = block.start() + (comments.end() if comments else 0)
        line, passed = line + content.count("\n", passed, start), start
        if not (text := content[start : block.end()]):
            continue
        try:
            decoded = penman.loads(f"{text} \n({_END})", model=model)
        except penman.DecodeError as error:
            at = line + min((error.lineno or 1) - 1, text.rstrip().count("\n"))
            raise InputError(f"this is not PENMAN: {error.message}", source, at) from None
        except RecursionError:
            raise InputError("this graph nests too deeply for penman", source, line) from None
        if not decoded or decoded.pop().top != _END:
            cause = "expected a graph in PENMAN notation, like (b / boy), with matching brackets"
            raise InputError(cause, source, line)
        for graph in decoded:
            nodes = Numbering([graph.top])
            edges = [nodes.edge(name, [node]) for node, _, name in graph.instances() if name]
            edges += [nodes.edge(role[1:], (one, two)) for one, role, two in graph.edges()]
            for place, (node, role, value) in enumerate(graph.attributes()):
                edges += nodes.edge(role[1:], (node, place)), nodes.edge(f"={value}", [place])
            yield Graph(len(nodes), tuple(edges), 1, True, source, line)


def format_penman(graph: Graph) -> str | None:
    """The graph from its first node, or None if PENMAN cannot hold its shape or labels."""
    penman, model = require("penman", "penman"), require("penman.models.amr", "penman").model
    labels = graph.node_labels()
    links = [(label, nodes) for label, nodes in graph.edges if len(nodes) != 1]
    if not labels or max(map(len, labels)) > 1 or any(len(ends) != 2 for _, ends in links):
        return None
    values = [label.removeprefix("=") for own in labels for label in own]
    words = [value for value in values if not _STRING.fullmatch(value)]
    if not all(map(_NAME.fullmatch, words + [label for label, _ in links if label])):
        return None
    names = [f"n{node + 1}" for node in range(graph.size)]
    sources, targets = {ends[0] for _, ends in links}, [ends[1] for _, ends in links]
    triples: list[tuple[str, str, str | None]] = []
    for node, own in enumerate(labels):
        leaf = node > 0 and node not in sources and targets.count(node) == 1
        if own and own[0].startswith("=") and leaf:
            names[node] = own[0][1:]
        else:
            triples.append((names[node], ":instance", own[0].removeprefix("=") if own else None))
    triples += [(names[one], f":{label}", names[two]) for label, (one, two) in links]
    try:
        return str(penman.encode(penman.Graph(triples, top=names[0]), model=model))
    except (penman.exceptions.LayoutError, RecursionError):
        return None
