"""How graphs are written, alone and in rules: `'a'(x, y) B(y) (y, z)`.

Symbols are spelled as in string grammars: terminals in quotes, and nonterminals bare.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

import regex  # type: ignore[import-untyped]

from lcparse.errors import InputError
from lcparse.formats.grammar_symbols import ESCAPED, format_symbol, parse_symbol
from lcparse.formats.text import excerpt, require_decoded
from lcparse.grammar.rules import Word
from lcparse.graphs.grammar import Symbol
from lcparse.graphs.graph import Edge, Graph, Numbering

_SYMBOL = rf"""[\w/](?:(?!->)[\w/^<>-])*+|'[^']*+'|"[^"]*+"|{ESCAPED}"""
_LIST = rf"(?:{_SYMBOL}|[\s,])*+"
_MARK = r"->|→|[|:%]|\[[^\]]*+\]"
_TOKEN = regex.compile(
    rf"(?P<symbol>{_SYMBOL})?\((?P<list>{_LIST})\)|(?P<symbol>{_SYMBOL})"
    rf"|(?P<mark>{_MARK})"
)
_WORD = regex.compile(rf"(?:{_SYMBOL})?\({_LIST}\)|{_SYMBOL}|{_MARK}|\S.*")  # or the line's rest
_MEMBER = regex.compile(_SYMBOL)
_NODE = re.compile(r"\w+")


class Term(NamedTuple):
    """A symbol, a list in brackets, or a symbol with its list."""

    symbol: Symbol | None
    members: tuple[str, ...] | None


Token = Term | str


def symbol(spelling: str) -> Symbol:
    parsed = parse_symbol(spelling)
    return Symbol(parsed.text, True) if isinstance(parsed, Word) else Symbol(parsed, False)


def spell(name: str, terminal: bool) -> str:
    return format_symbol(Word(name) if terminal else name)


def read_lines(content: str, source: str | None, read: Callable[[list[Token], int], None]) -> None:
    """Pass on the tokens of each line that has any, and give errors their place."""
    for line, text in enumerate(content.split("\n"), 1):
        try:
            if tokens := [_token(word) for word in _WORD.findall(text) if word[0] != "#"]:
                read(tokens, line)
        except InputError as error:
            raise InputError(error.cause, source, line) from None


@lru_cache(4096)
def _token(text: str) -> Token:
    require_decoded(text, None)
    if not (found := _TOKEN.fullmatch(text)):
        advice = "an edge looks like 'a'(x, y), with straight quotes and closed brackets"
        raise InputError(f"cannot read {excerpt(text)}; {advice}")
    name, members, mark = found.group("symbol", "list", "mark")
    listed = None if members is None else tuple(_MEMBER.findall(members))
    return mark or Term(symbol(name) if name else None, listed)


@lru_cache(4096)
def node_names(term: Term) -> tuple[str, ...]:
    for name in term.members or ():
        if not name.isalnum() and not _NODE.fullmatch(name):
            raise InputError(f"{name} cannot name a node; use letters and digits, like x or 2")
    return term.members or ()


def externals(term: Term) -> Numbering:
    names = node_names(term)
    if len(set(names)) < len(names):
        raise InputError("the external nodes must be distinct")
    return Numbering(names)


def edges_of(tokens: Iterable[Token], nodes: Numbering) -> tuple[list[Edge], list[Edge]]:
    """The terminal and the nonterminal edges. `(x)` is only a node."""
    edges: list[Edge] = []
    calls: list[Edge] = []
    for token in tokens:
        if isinstance(token, str):
            raise InputError(f"{excerpt(token)} is out of place among edges like 'a'(x, y)")
        name, terminal = token.symbol or ("", True)
        if terminal and token.members is None:
            cause = f"expected a graph's edge, with nodes right after the label {excerpt(name)}"
            raise InputError(f"{cause}, as in 'a'(x, y)")
        edge = nodes.edge(name, node_names(token))
        if name or len(edge.nodes) > 1:
            (edges if terminal else calls).append(edge)
    return edges, calls


def format_nodes(nodes: Iterable[int]) -> str:
    return f"({', '.join([str(node + 1) for node in nodes])})"


def format_edges(size: int, rank: int, edges: Iterable[Edge], calls: Iterable[Edge] = ()) -> str:
    """Nodes are numbered from 1."""
    parts, bare = [], set(range(rank, size))
    for terminal, some in ((True, edges), (False, calls)):
        for label, nodes in some:
            parts.append((spell(label, terminal) if label else "") + format_nodes(nodes))
            bare.difference_update(nodes)
    return " ".join(parts + [format_nodes([node]) for node in sorted(bare)])


def format_graph(graph: Graph) -> str:
    edges = format_edges(graph.size, graph.rank, graph.edges)
    return (
        f"{format_nodes(range(graph.rank))}: {edges}".strip() if graph.rank or not edges else edges
    )


def parse_graphs(content: str, source: str | None = None) -> list[Graph]:
    """A graph on each line, after its external nodes and a colon if it has any."""
    graphs: list[Graph] = []
    directed = True

    def read(tokens: list[Token], line: int) -> None:
        nonlocal directed
        if tokens == ["%", Term(Symbol("undirected", False), None)]:
            directed = False
            return
        nodes, first = Numbering(), tokens[0]
        if first == "%" or "->" in tokens:
            raise InputError("expected graphs, but this is a line of a grammar; check the files")
        if tokens[1:2] == [":"] and isinstance(first, Term) and not first.symbol:
            nodes, tokens = externals(first), tokens[2:]
        rank = len(nodes)
        edges, calls = edges_of(tokens, nodes)
        if calls:
            cause = f"expected an edge like 'a'(x, y), not {excerpt(calls[0].label)}"
            raise InputError(f"{cause}; put labels in quotes")
        graphs.append(Graph(len(nodes), tuple(edges), rank, directed, source, line))

    read_lines(content, source, read)
    return graphs
