"""Treebanks from files or from NLTK, and files of a parser's output."""

from __future__ import annotations

import gc
import glob
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, TypeAlias

from lcparse.errors import InputError
from lcparse.formats.cleaning import clean
from lcparse.formats.corpus import Sentence
from lcparse.formats.text import read_text
from lcparse.formats.trees import parse_trees
from lcparse.tree import Tree, leaves, spans

_NOT_TREES = (".", "readme", "license", "licence")


class CorpusReader(Protocol):
    def parsed_sents(self) -> Iterable[TreebankSource]: ...


# An nltk.Tree is a list, so it is among the iterables.
TreebankSource: TypeAlias = (
    "str | os.PathLike[str] | Tree | CorpusReader | Iterable[TreebankSource]"
)


def read_treebank(
    source: TreebankSource, encoding: str = "utf-8", *, function_tags: bool = False
) -> list[Tree]:
    """Cleaned trees from a file, folder, glob, NLTK corpus reader or tree, or several of these.

    A tree with no words is left out.
    """
    with _no_collection():
        cleaned = (_clean_at(*found, function_tags) for found in _trees(source, encoding))
        trees = [tree for tree in cleaned if tree]
    if not trees:
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        raise InputError("the treebank has no trees; one looks like (S (NP Ann) (VP ran))", name)
    return trees


def read_parses(
    path: str | os.PathLike[str], sentences: int, encoding: str = "utf-8"
) -> list[Tree | None]:
    """A parser's cleaned trees for so many `sentences`, with None for each failure.

    A failure is a tree with no words, like `(())`, or an empty line where each sentence has one
    line. The number of sentences tells such lines from those that only set trees apart.
    """
    content, source = read_text(path, encoding)
    found = [(line, _clean_at(tree, source, line)) for line, tree in parse_trees(content, source)]
    if len(found) == sentences:
        return [tree for _, tree in found]
    lines = content.removesuffix("\n").split("\n")
    filled = [line for line, text in enumerate(lines, 1) if text.strip()]
    if filled != [line for line, _ in found] or not max(filled, default=0) <= sentences <= len(
        lines
    ):
        raise InputError(
            f"there are {len(found)} trees for {sentences} sentences; "
            "give one for each, and (()) for a failed parse",
            source,
        )
    return list(map(dict(found).get, range(1, sentences + 1)))


def sentence_of(tree: Tree, tagged: bool = False, bracketed: bool = False) -> Sentence:
    """A tree's words, with their tags or its brackets if asked. A bare word has the tag ""."""
    words, found = tuple(leaves(tree)), spans(tree) if tagged or bracketed else []
    tags = {start: node.label for node, start, _ in found if node.children == [words[start]]}
    return Sentence(
        words,
        tags=tuple(tags.get(i, "") for i in range(len(words))) if tagged else None,
        brackets=tuple(
            sorted({(i, j) for _, i, j in found if bracketed and (j - i > 1 or len(words) == 1)})
        ),
    )


def _clean_at(
    tree: Tree, source: str | None, line: int | None, function_tags: bool = False
) -> Tree | None:
    try:
        return clean(tree, function_tags)
    except InputError as error:
        raise InputError(error.cause, source, line) from None


def _trees(source: TreebankSource, encoding: str) -> Iterator[tuple[Tree, str | None, int | None]]:
    """Trees as they are written, each with its file and line if it has them."""
    nltk = sys.modules.get("nltk")  # whoever holds one of its trees has imported it
    if isinstance(source, Tree):
        yield source, None, None
    elif nltk and isinstance(source, nltk.Tree):
        from lcparse.formats.nltk_objects import tree_from_nltk

        yield tree_from_nltk(source), None, None
    elif isinstance(source, str | os.PathLike):
        for path in treebank_files(os.fspath(source)):
            content, name = read_text(path, encoding)
            yield from ((tree, name, line) for line, tree in parse_trees(content, name))
    elif hasattr(source, "parsed_sents"):
        yield from _trees(source.parsed_sents(), encoding)
    elif isinstance(source, Iterable):
        for part in source:
            yield from _trees(part, encoding)
    else:
        kind = type(source).__name__
        raise InputError(f"a treebank is a path, an NLTK corpus reader or trees, not {kind}")


def treebank_files(name: str) -> list[str]:
    """The files of a path, a folder or a glob."""
    # Unlike Path's, these tests never raise, which leaves a bad name for `read_text` to explain.
    if os.path.isdir(name):  # noqa: PTH112
        patterns = [f"{glob.escape(name)}/**"]
    elif os.path.lexists(name) or glob.escape(name) == name:
        return [name]
    else:
        patterns = [name, f"{name}/**"]
    # Path.glob takes no absolute pattern, and would enter hidden folders.
    found = (glob.glob(pattern, recursive=True) for pattern in patterns)  # noqa: PTH207
    paths = {Path(path) for matches in found for path in matches}
    files = [p for p in paths if p.is_file() and not p.name.lower().startswith(_NOT_TREES)]
    if not files:
        raise InputError("no treebank files are there; check the path", name)
    return [str(path) for path in sorted(files)]


@contextmanager
def _no_collection() -> Iterator[None]:
    """Trees have no cycles, and looking for some as they pile up doubles the time to read them."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
