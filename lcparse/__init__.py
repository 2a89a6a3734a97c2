"""Probabilistic left-corner grammars and PCFGs: train, parse, score and save."""

from typing import TYPE_CHECKING

from lcparse.lazy import lazy_exports

__version__ = "0.2.0"

if TYPE_CHECKING:
    from lcparse.comparison.compare import compare as compare
    from lcparse.errors import InputError as InputError
    from lcparse.evaluate.plots import plot_learning as plot_learning
    from lcparse.evaluate.plots import plot_surprisal as plot_surprisal
    from lcparse.loading import load as load
    from lcparse.model.base import Model as Model
    from lcparse.model.posterior import Posterior as Posterior
    from lcparse.model.switch_model import ForestWriter as ForestWriter
    from lcparse.model.switch_model import Node as Node
    from lcparse.model.switch_model import SwitchModel as SwitchModel
    from lcparse.models.chunks.model import ChunkModel as ChunkModel
    from lcparse.models.chunks.model import load_chunks as load_chunks
    from lcparse.models.chunks.training import train_chunks as train_chunks
    from lcparse.models.grammar_model import GrammarModel as GrammarModel
    from lcparse.models.nltk_parser import LeftCornerParser as LeftCornerParser
    from lcparse.samples import sample_path as sample_path
    from lcparse.training import train as train
    from lcparse.training import train_treebank as train_treebank
else:
    __getattr__, __dir__, __all__ = lazy_exports(
        __name__,
        {
            "ChunkModel": "models.chunks.model",
            "ForestWriter": "model.switch_model",
            "GrammarModel": "models.grammar_model",
            "InputError": "errors",
            "LeftCornerParser": "models.nltk_parser",
            "Model": "model.base",
            "Node": "model.switch_model",
            "Posterior": "model.posterior",
            "SwitchModel": "model.switch_model",
            "compare": "comparison.compare",
            "load": "loading",
            "load_chunks": "models.chunks.model",
            "plot_learning": "evaluate.plots",
            "plot_surprisal": "evaluate.plots",
            "sample_path": "samples",
            "train": "training",
            "train_chunks": "models.chunks.training",
            "train_treebank": "training",
        },
    )
