"""Probabilistic graph grammars, HRG and NLC: parse, train, sample and extract.

This is an extension. It builds forests for the shared learner, and the core never imports it.
"""

from typing import TYPE_CHECKING

from lcparse.lazy import lazy_exports

if TYPE_CHECKING:
    from lcparse.graphs.extraction import extract as extract
    from lcparse.graphs.formats.files import as_graph as as_graph
    from lcparse.graphs.formats.files import format_graph as format_graph
    from lcparse.graphs.formats.files import read_graphs as read_graphs
    from lcparse.graphs.formats.networkx_reader import from_networkx as from_networkx
    from lcparse.graphs.formats.networkx_writer import to_networkx as to_networkx
    from lcparse.graphs.graph import Graph as Graph
    from lcparse.graphs.model import GraphModel as GraphModel
    from lcparse.graphs.model import load as load
    from lcparse.graphs.training import train as train
else:
    __getattr__, __dir__, __all__ = lazy_exports(
        __name__,
        {
            "Graph": "graph",
            "GraphModel": "model",
            "as_graph": "formats.files",
            "extract": "extraction",
            "format_graph": "formats.files",
            "from_networkx": "formats.networkx_reader",
            "load": "model",
            "read_graphs": "formats.files",
            "to_networkx": "formats.networkx_writer",
            "train": "training",
        },
    )
