"""The places that a written grammar can come from."""

import os
from typing import Any

from lcparse.errors import InputError
from lcparse.formats.treebanks.conventions import NLTK_PREFIX
from lcparse.grammar.rules import Grammar


def grammar_from(source: Any, encoding: str) -> Grammar:
    """Read a grammar from a file, from `nltk:PACKAGE/FILE`, or from an NLTK grammar."""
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
