"""Opening a model of any kind."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, cast

from lcparse.formats.model_file import is_model_file
from lcparse.model.base import Model

if TYPE_CHECKING:
    from lcparse.models.sentences import SentenceModel


def load(source: Any, encoding: str = "utf-8") -> Any:
    """Open a model file of any kind, or take a grammar as a PCFG. It never runs code from a file.

    Parameters
    ----------
    source : path, nltk.CFG or Model
        A model file, a grammar file, `nltk:PACKAGE/FILE`, or an NLTK grammar. A grammar with no
        probabilities gets uniform ones.
    encoding : str
        The encoding of a grammar file that has no byte order mark.

    Returns
    -------
    Model
        A `GrammarModel`, a `ChunkModel`, a `GraphModel`, or a class of your own that has been
        imported. To insist on one class, call its own `load`, as in `GrammarModel.load(source)`.

    Examples
    --------
    >>> import nltk
    >>> load(nltk.CFG.fromstring("S -> 'a' S | 'a'"))
    <PCFG with 2 rules>
    """
    return _load_as(Model, source, encoding)


def load_sentence_model(source: Any, encoding: str) -> SentenceModel:
    """`load`, for a job that takes grammars and chunk models alike."""
    from lcparse.models.sentences import SentenceModel

    return cast(SentenceModel, _load_as(SentenceModel, source, encoding))


def _load_as(wanted: Any, source: Any, encoding: str) -> Any:
    is_file = isinstance(source, str | os.PathLike) and is_model_file(source)
    if is_file or isinstance(source, Model):
        return wanted.load(source)
    from lcparse.models.grammar_model import GrammarModel

    return GrammarModel.load(source, encoding)
