"""Writing the text notation of graphs, alone and in rules: `'a'(1, 2) B(2) (2, 3)`."""

from collections.abc import Iterable

from lcparse.formats.grammars.symbols import format_symbol
from lcparse.grammar.rules import Word
from lcparse.graphs.hypergraph import Edge, Hypergraph


def format_label(name: str, terminal: bool) -> str:
    """A terminal in quotes, or a bare nonterminal, as in string grammars."""
    return format_symbol(Word(name) if terminal else name)


def format_nodes(nodes: Iterable[int]) -> str:
    """Nodes are shown from 1."""
    return f"({', '.join([str(node + 1) for node in nodes])})"


def format_edges(
    size: int, rank: int, terminals: Iterable[Edge], nonterminals: Iterable[Edge] = ()
) -> str:
    """The edges, and then each internal node that is on none of them."""
    parts, isolated = [], set(range(rank, size))
    for terminal, edges in ((True, terminals), (False, nonterminals)):
        for label, nodes in edges:
            parts.append((format_label(label, terminal) if label else "") + format_nodes(nodes))
            isolated.difference_update(nodes)
    return " ".join(parts + [format_nodes([node]) for node in sorted(isolated)])


def format_text(graph: Hypergraph) -> str:
    """One line. The external nodes come first, and `():` stands for the empty graph."""
    edges = format_edges(graph.size, graph.rank, graph.edges)
    if edges and not graph.rank:
        return edges
    return f"{format_nodes(range(graph.rank))}: {edges}".strip()
