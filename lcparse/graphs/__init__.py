"""Probabilistic graph grammars, HRG and NLC: parse, train, sample and extract.

This is an extension. It builds forests for the shared learner, and the core never imports it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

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

_NAMES = {
    "extraction": ["extract"],
    "formats.files": ["as_graph", "format_graph", "read_graphs"],
    "formats.networkx_reader": ["from_networkx"],
    "formats.networkx_writer": ["to_networkx"],
    "graph": ["Graph"],
    "model": ["GraphModel", "load"],
    "training": ["train"],
}
__all__ = [name for names in _NAMES.values() for name in names]


def __getattr__(name: str) -> Any:
    """Import a name when it is first used, so that the command's help need not wait for Numba."""
    for module, names in _NAMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
