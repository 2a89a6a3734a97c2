"""Reading the text notation of graphs, alone and in rules: `'a'(x, y) B(y) (y, z)`.

Symbols are spelled as in string grammars: terminals in quotes, and nonterminals bare.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import regex  # type: ignore[import-untyped]

from lcparse.errors import InputError
from lcparse.formats.grammars.symbols import ESCAPED, parse_symbol
from lcparse.formats.text import excerpt, require_decoded
from lcparse.grammar.rules import Word, canonical
from lcparse.graphs.formats.records import ReadOptions, content_lines
from lcparse.graphs.grammar import Symbol
from lcparse.graphs.graph import Graph
from lcparse.graphs.hypergraph import Edge, NodeNumbers

_SYMBOL = rf"""[\w/](?:(?!->)[\w/^<>-])*+|'[^']*+'|"[^"]*+"|{ESCAPED}"""
_LIST = rf"(?:{_SYMBOL}|[\s,])*+"
_PUNCTUATION = r"->|→|[|:%]|\[[^\]]*+\]"  # a probability in square brackets counts as one
_TOKEN = regex.compile(
    rf"(?P<symbol>{_SYMBOL})?\((?P<list>{_LIST})\)|(?P<symbol>{_SYMBOL})"
    rf"|(?P<punctuation>{_PUNCTUATION})"
)
# The text of a token, or else the rest of the line, which is a comment or an error.
_TOKEN_OR_REST = regex.compile(rf"(?:{_SYMBOL})?\({_LIST}\)|{_SYMBOL}|{_PUNCTUATION}|\S.*")
_LIST_MEMBER = regex.compile(_SYMBOL)
_NODE_NAME = regex.compile(r"\w+")
_UNDIRECTED = re.compile(r"\s*%\s*undirected\s*(?:#.*)?")


class Term(NamedTuple):
    """A symbol, a list in brackets, or a symbol with its list."""

    symbol: Symbol | None
    members: tuple[str, ...] | None


Token = Term | str


def parse_label(spelling: str) -> Symbol:
    parsed = parse_symbol(spelling)
    return Symbol(parsed.text, True) if isinstance(parsed, Word) else Symbol(parsed, False)


def tokenize(line: str) -> list[Token]:
    """The tokens of a line, up to any comment."""
    return [_token(text) for text in _TOKEN_OR_REST.findall(line) if text[0] != "#"]


@lru_cache(4096)
def _token(text: str) -> Token:
    require_decoded(text, None)
    if not (match := _TOKEN.fullmatch(text)):
        advice = "an edge looks like 'a'(x, y), with straight quotes and closed brackets"
        raise InputError(f"cannot read {excerpt(text)}; {advice}")
    name, members, punctuation = match.group("symbol", "list", "punctuation")
    listed = None if members is None else tuple(_LIST_MEMBER.findall(members))
    return punctuation or Term(parse_label(name) if name else None, listed)


@lru_cache(4096)
def _node_names(term: Term) -> tuple[str, ...]:
    for name in term.members or ():
        if not name.isalnum() and not _NODE_NAME.fullmatch(name):
            raise InputError(f"{name} cannot name a node; use letters and digits, like x or 2")
    return tuple(map(canonical, term.members or ()))


def external_nodes(term: Term) -> NodeNumbers:
    names = _node_names(term)
    if len(set(names)) < len(names):
        raise InputError("the external nodes must be distinct")
    return NodeNumbers(names)


def parse_edges(tokens: Iterable[Token], nodes: NodeNumbers) -> tuple[list[Edge], list[Edge]]:
    """The terminal and the nonterminal edges. `(x)` adds only a node."""
    terminals: list[Edge] = []
    nonterminals: list[Edge] = []
    for token in tokens:
        if isinstance(token, str):
            raise InputError(f"{excerpt(token)} is out of place among edges like 'a'(x, y)")
        name, terminal = token.symbol or ("", True)
        if terminal and token.members is None:
            cause = f"expected a graph's edge, with nodes right after the label {excerpt(name)}"
            raise InputError(f"{cause}, as in 'a'(x, y)")
        edge = nodes.edge(name, _node_names(token))
        if name or len(edge.nodes) > 1:
            (terminals if terminal else nonterminals).append(edge)
    return terminals, nonterminals


def read_text_graphs(content: str, options: ReadOptions) -> Iterator[Graph]:
    """A graph on each line. A line `%undirected` holds for those after it."""
    directed = True

    def records() -> Iterator[tuple[int, str]]:
        nonlocal directed
        for line, text in content_lines(content):
            if _UNDIRECTED.fullmatch(text):
                directed = False
            else:
                yield line, text

    def parse(text: str) -> list[Graph]:
        try:
            return [_graph(tokenize(text), directed)]
        except InputError as error:  # text is the default format, so this may be in another
            advice = (
                "for another notation name the --format, such as smiles or edgelist"
                if options.source
                else "for a SMILES, pass graphs.as_graph(text, 'smiles')"
            )
            raise InputError(f"{error.cause}; {advice}") from None

    return options.read(records(), parse)


def _graph(tokens: list[Token], directed: bool) -> Graph:
    """A graph's edges come after its external nodes and a colon, if it has any."""
    nodes = NodeNumbers()
    if tokens[:1] == ["%"] or "->" in tokens:
        raise InputError("expected graphs, but this is a line of a grammar; check the files")
    if tokens[1:2] == [":"] and isinstance(tokens[0], Term) and not tokens[0].symbol:
        nodes, tokens = external_nodes(tokens[0]), tokens[2:]
    rank = len(nodes)
    edges, nonterminals = parse_edges(tokens, nodes)
    if nonterminals:
        cause = f"expected an edge like 'a'(x, y), not {excerpt(nonterminals[0].label)}"
        raise InputError(f"{cause}; put labels in quotes")
    return Graph(len(nodes), tuple(edges), rank, directed)
