"""Hypergraphs as plain data. `Graph` adds where one was read, and how it is displayed."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from lcparse.graphs.limits import MAX_GRAPH_PARTS

TOO_LARGE = f"this graph is past the limit of {MAX_GRAPH_PARTS:,} nodes, labels and edges together"


class Edge(NamedTuple):
    """A hyperedge. A node's label is stored as an edge on that node alone."""

    label: str
    nodes: tuple[int, ...]


@dataclass(frozen=True)
class Hypergraph:
    """Nodes are the numbers below `size`, and the first `rank` of them are external, in order."""

    size: int
    edges: tuple[Edge, ...]
    rank: int = 0
    directed: bool = True

    @property
    def fault(self) -> str | None:
        """Why nothing can be done with this graph under any grammar, or None if it is usable."""
        if self.size + len(self.edges) > MAX_GRAPH_PARTS:
            return TOO_LARGE
        used = {node for _, nodes in self.edges for node in nodes}
        if not 0 <= self.rank <= self.size or not used.issubset(range(self.size)):
            return f"this graph's nodes must be numbers below its size, {self.size}"
        return None

    def respelled(self, spellings: Mapping[str, str]) -> Self:
        """The graph with each label as `spellings` has it."""
        edges = tuple(Edge(spellings[label], nodes) for label, nodes in self.edges)
        return replace(self, edges=edges)

    def node_labels(self) -> list[list[str]]:
        """The labels of each node. A node may have none, or several."""
        labels: list[list[str]] = [[] for _ in range(self.size)]
        for label, nodes in self.edges:
            if len(nodes) == 1:
                labels[nodes[0]].append(label)
        return labels


class NodeNumbers(dict[Hashable, int]):
    """Numbers the names of nodes in the order in which they are met, external nodes first."""

    def __init__(self, external: Iterable[Hashable] = ()) -> None:
        super().__init__((name, number) for number, name in enumerate(external))

    def __missing__(self, name: Hashable) -> int:
        self[name] = len(self)
        return self[name]

    def edge(self, label: str, names: Iterable[Hashable]) -> Edge:
        """The edge on the nodes with these names."""
        return Edge(label, tuple(map(self.__getitem__, names)))
