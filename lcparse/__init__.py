"""Probabilistic left-corner grammars and PCFGs: train, parse, score and save."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lcparse.comparison.compare import compare as compare
    from lcparse.errors import InputError as InputError
    from lcparse.evaluate.plots import plot_learning as plot_learning
    from lcparse.evaluate.plots import plot_surprisal as plot_surprisal
    from lcparse.loading import load as load
    from lcparse.models.chunks.model import ChunkModel as ChunkModel
    from lcparse.models.chunks.model import load_chunks as load_chunks
    from lcparse.models.chunks.training import train_chunks as train_chunks
    from lcparse.models.grammar_model import GrammarModel as GrammarModel
    from lcparse.models.nltk_parser import LeftCornerParser as LeftCornerParser
    from lcparse.training import train as train
    from lcparse.training import train_treebank as train_treebank

# Names are imported when first used, so that `lcparse --help` need not wait for Numba.
_HOMES = {
    "ChunkModel": "models.chunks.model",
    "GrammarModel": "models.grammar_model",
    "InputError": "errors",
    "LeftCornerParser": "models.nltk_parser",
    "compare": "comparison.compare",
    "load": "loading",
    "plot_learning": "evaluate.plots",
    "plot_surprisal": "evaluate.plots",
    "load_chunks": "models.chunks.model",
    "train": "training",
    "train_chunks": "models.chunks.training",
    "train_treebank": "training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lcparse' has no attribute '{name}'")
    return getattr(import_module(f"lcparse.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
