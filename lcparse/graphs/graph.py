"""Hypergraphs: what grammars derive, and what is parsed."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from lcparse.graphs.limits import MOST_PARTS

TOO_LARGE = f"this graph is past the limit of {MOST_PARTS:,} nodes, labels and edges together"


class Edge(NamedTuple):
    """A hyperedge. One on a single node is that node's label."""

    label: str
    nodes: tuple[int, ...]


@dataclass(frozen=True)
class Graph:
    """Nodes are the numbers below `size`, and the first `rank` of them are external, in order."""

    size: int
    edges: tuple[Edge, ...]
    rank: int = 0
    directed: bool = True
    source: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)
    unread: str | None = field(default=None, compare=False)  # why its record gave no graph

    @property
    def fault(self) -> str | None:
        """Why nothing can be done with this graph, under any grammar."""
        if self.size + len(self.edges) > MOST_PARTS:
            return TOO_LARGE
        ends = {node for _, nodes in self.edges for node in nodes}
        if not 0 <= self.rank <= self.size or not ends.issubset(range(self.size)):
            return f"this graph's nodes must be numbers below its size, {self.size}"
        return self.unread

    def node_labels(self) -> list[list[str]]:
        labels: list[list[str]] = [[] for _ in range(self.size)]
        for label, nodes in self.edges:
            if len(nodes) == 1:
                labels[nodes[0]].append(label)
        return labels

    def __str__(self) -> str:
        from lcparse.graphs.formats.notation import format_graph

        return format_graph(self)

    def _repr_svg_(self) -> str:
        from lcparse.graphs.formats.pictures import draw_graph

        return draw_graph(self)


class Numbering(dict[Hashable, int]):
    """Numbers nodes as they come, after the external ones."""

    def __init__(self, external: Iterable[Hashable] = ()) -> None:
        super().__init__((name, number) for number, name in enumerate(external))

    def __missing__(self, name: Hashable) -> int:
        self[name] = len(self)
        return self[name]

    def edge(self, label: str, names: Iterable[Hashable]) -> Edge:
        return Edge(label, tuple(map(self.__getitem__, names)))
