"""Opening a model of any kind."""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING, TypeAlias, cast

from lcparse.errors import InputError
from lcparse.formats.model_file import Stored, is_model_file, opener, read_model
from lcparse.formats.treebanks.conventions import NLTK_PREFIX, Conventions
from lcparse.grammar.rules import Grammar
from lcparse.models.sentences import Path, SentenceModel

if TYPE_CHECKING:
    import nltk

    from lcparse.models.grammar_model import GrammarModel

GrammarLike: TypeAlias = "Path | nltk.CFG | Grammar | SentenceModel"

# The module whose `restore` reads each kind. A file can choose among these, and name no other.
_READERS = {
    "chunks": "lcparse.models.chunks.model",
    "plcg": "lcparse.models.grammar_model",
    "pcfg": "lcparse.models.grammar_model",
    "latent": "lcparse.models.latent.model",
}


def restore(stored: Stored) -> SentenceModel:
    if stored.kind not in _READERS:
        cause = f"expected a model of sentences, but this one's kind is '{stored.kind}'"
        raise InputError(f"{cause}; {opener(stored.kind)}")
    model: SentenceModel = import_module(_READERS[stored.kind]).restore(stored)
    if saved := stored.fields.get("conventions"):  # chunk models and version 1 have none
        cast("GrammarModel", model).conventions = Conventions().updated(**saved)
    return model


def load_any(source: GrammarLike, encoding: str = "utf-8") -> SentenceModel:
    """Open a model file of any kind, or take a grammar as `load` does."""
    if isinstance(source, SentenceModel):
        return source
    if isinstance(source, str | os.PathLike) and is_model_file(source):
        return read_model(source, restore)
    from lcparse.models.grammar_model import GrammarModel

    return GrammarModel.of(_grammar(source, encoding))


def load(source: GrammarLike, encoding: str = "utf-8") -> GrammarModel:
    """Open a PLCG or PCFG model file, or take a grammar file or an NLTK grammar as a PCFG.

    A grammar with no probabilities gets uniform ones. `nltk:PACKAGE/FILE` names one of NLTK's.
    """
    from lcparse.models.grammar_model import GrammarModel

    model = load_any(source, encoding)
    if not isinstance(model, GrammarModel):
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        cause = "this model is no PLCG or PCFG, which this job needs"
        if model.stored().kind == "chunks":
            cause += ". It is a chunk model; `lcparse chunk show MODEL --grammar --sequences` "
            cause += "writes it as a PCFG"
        raise InputError(cause, name)
    return model


def _grammar(source: GrammarLike, encoding: str) -> Grammar:
    if isinstance(source, Grammar):
        return source
    if isinstance(source, str | os.PathLike):
        from lcparse.formats.grammars.notation import read_grammar

        if isinstance(source, str) and source.startswith(NLTK_PREFIX):
            from lcparse.formats.nltk_data import read_named_grammar

            return read_named_grammar(source, lambda path: read_grammar(path, encoding))
        if isinstance(source, str) and "->" in source and not os.path.lexists(source):
            raise InputError("a string names a file; for rules, pass nltk.CFG.fromstring(rules)")
        return read_grammar(source, encoding)
    if not hasattr(source, "productions"):
        raise InputError(f"a grammar is a path or an NLTK grammar, not {type(source).__name__}")
    from lcparse.formats.nltk_objects import grammar_from_nltk

    return grammar_from_nltk(source)
