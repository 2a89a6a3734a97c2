"""Probabilistic left-corner grammars and PCFGs: train, parse, score and save."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lcparse.chunking.api import ChunkModel as ChunkModel
    from lcparse.chunking.api import load_chunks as load_chunks
    from lcparse.chunking.training import train_chunks as train_chunks
    from lcparse.errors import InputError as InputError
    from lcparse.evaluate.compare import compare as compare
    from lcparse.evaluate.plots import plot_learning as plot_learning
    from lcparse.evaluate.plots import plot_surprisal as plot_surprisal
    from lcparse.loading import load as load
    from lcparse.parsing.api import GrammarModel as GrammarModel
    from lcparse.parsing.nltk_parser import LeftCornerParser as LeftCornerParser
    from lcparse.training import train as train
    from lcparse.training import train_treebank as train_treebank

# Names are imported when first used, so that `lcparse --help` need not wait for Numba.
_HOMES = {
    "ChunkModel": "chunking.api",
    "GrammarModel": "parsing.api",
    "InputError": "errors",
    "LeftCornerParser": "parsing.nltk_parser",
    "compare": "evaluate.compare",
    "load": "loading",
    "plot_learning": "evaluate.plots",
    "plot_surprisal": "evaluate.plots",
    "load_chunks": "chunking.api",
    "train": "training",
    "train_chunks": "chunking.training",
    "train_treebank": "training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lcparse' has no attribute '{name}'")
    return getattr(import_module(f"lcparse.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
