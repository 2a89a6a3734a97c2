"""Graphs as users meet them: read from a file, parsed, sampled and displayed."""

from __future__ import annotations

from dataclasses import dataclass, field

from lcparse.graphs.formats.text_writer import format_text
from lcparse.graphs.hypergraph import Hypergraph


@dataclass(frozen=True)
class Graph(Hypergraph):
    """A hypergraph, with what is known of the record that it was read from.

    Attributes
    ----------
    size : int
        The number of nodes, which are numbered from 0.
    edges : tuple of (label, nodes)
        The hyperedges. One on a single node is that node's label.
    rank : int
        The number of external nodes. They come first, in order.
    directed : bool
        Whether the order of an edge's nodes matters.
    source, line
        The file and the line of the record.
    unread : str or None
        Why the record gave no graph, if this one only holds its place.
    count : int
        How many times the graph was observed.
    verbatim : Graph or None
        The graph before its format was normalised, if that changed it. Models of file version 1
        were trained on such graphs.
    """

    source: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)
    unread: str | None = field(default=None, compare=False)
    count: int = field(default=1, compare=False)
    verbatim: Graph | None = field(default=None, compare=False, repr=False)

    @property
    def fault(self) -> str | None:
        return self.unread or super().fault

    def __str__(self) -> str:
        return format_text(self)

    def _repr_svg_(self) -> str:
        from lcparse.graphs.formats.pictures import draw_graph  # NetworkX is slow to import

        return draw_graph(self)
