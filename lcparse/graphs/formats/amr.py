"""PENMAN notation, through the penman library.

A variable is a node labelled with its concept, and the top one is external. A constant is a node
of its own, whose label starts with `=`. Inverted roles are turned round, as AMR defines them.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from lcparse.errors import InputError
from lcparse.extras import require
from lcparse.graphs.graph import Graph, Numbering

_BLOCK = re.compile(r"(?:^[^\S\n]*\S.*\n?)+", re.MULTILINE)
_COMMENTS = re.compile(r"(?:\s*#.*)*\s*")
_END = "end-of-record"  # penman stops at stray text in silence, so we see whether it gets this far
_NAME = re.compile(r'[^\s"()/:~#][^\s"()/:~]*')
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')


@contextmanager
def _quietly() -> Iterator[None]:
    """penman warns, with no line, of a layout that we do not keep and of faults that we check."""
    logger = logging.getLogger("penman")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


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
            with _quietly():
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
                if value is None:
                    raise InputError(f"the role {role} has no value", source, line)
                edges += nodes.edge(role[1:], (node, place)), nodes.edge(f"={value}", [place])
            yield Graph(len(nodes), tuple(edges), 1, True, source, line)


def format_penman(graph: Graph) -> str | None:
    """The graph from its external node, or None unless that reads back as the same graph."""
    penman, model = require("penman", "penman"), require("penman.models.amr", "penman").model
    labels = graph.node_labels()
    links = [(label, nodes) for label, nodes in graph.edges if len(nodes) != 1]
    if graph.rank != 1 or (links and not graph.directed):
        return None
    if max(map(len, labels)) > 1 or any(len(ends) != 2 for _, ends in links):
        return None
    values = [label.removeprefix("=") for own in labels for label in own]
    words = [value for value in values if not _STRING.fullmatch(value)]
    if not all(map(_NAME.fullmatch, words + [label for label, _ in links if label])):
        return None
    names = [f"n{node + 1}" for node in range(graph.size)]
    sources, targets = {ends[0] for _, ends in links}, Counter(ends[1] for _, ends in links)
    triples: list[tuple[str, str, str | None]] = []
    for node, own in enumerate(labels):
        if not (own and own[0].startswith("=")):
            triples.append((names[node], ":instance", own[0] if own else None))
        elif node > 0 and node not in sources and targets[node] == 1:
            names[node] = own[0][1:]
        else:
            return None
    variables = {name for name, _, _ in triples}
    if sum(name in variables for name in names) > len(variables):  # a constant is spelled like one
        return None
    triples += [(names[one], f":{label}", names[two]) for label, (one, two) in links]
    try:
        with _quietly():
            text = str(penman.encode(penman.Graph(triples, top=names[0]), model=model))
            back = penman.decode(text, model=model)
    except (penman.PenmanError, RecursionError):
        return None
    same = Counter(back.triples) == Counter(triples) and len(back.instances()) == len(variables)
    return text if same else None
