"""Treebank trees without the annotation that a parser does not predict."""

from __future__ import annotations

import re
from functools import lru_cache

from lcparse.errors import InputError
from lcparse.tree import Tree, fold

TOP = "TOP"
_ROOTS = ("", TOP, "ROOT")
_NOTES = ("ID", "CODE", "METADATA")  # CorpusSearch nodes that are not part of the sentence
_TRACE = re.compile(r"\*[^*]+\*(?:-\d+)?")
_INDICES = re.compile(r"(?<=\w)[-=]\d+(?=[-=;]|$)|;[*{].*")
_FUNCTION_TAGS = re.compile(r"(?<=[^-=])[-=].+")


def clean(tree: Tree, function_tags: bool = False) -> Tree | None:
    """The tree under `TOP`, without empty elements, indices or function tags. None if wordless.

    A word like `*T*` is always an empty element. Any other that begins with `*` is one only in a
    CorpusSearch tree, known by its `ID`, since Penn treebanks have words like `(SYM *)`.
    """
    corpus_search = tree.label in _ROOTS and any(
        isinstance(child, Tree) and child.label == "ID" for child in tree.children
    )
    dropped = {"-NONE-", *_NOTES} if corpus_search else {"-NONE-"}

    def tidy(label: str, children: list[Tree | str | None]) -> Tree | None:
        kept = [
            child
            for child in children
            if child and not (child[0] == "*" and is_empty_element(child))
        ]
        if not kept or label in dropped:
            return None
        is_tag = len(kept) == 1 and isinstance(kept[0], str)
        return Tree(_category(label, function_tags or is_tag), kept)

    def is_empty_element(child: Tree | str) -> bool:
        return isinstance(child, str) and (corpus_search or bool(_TRACE.fullmatch(child)))

    children: list[Tree | str] = [tree]
    while len(children) == 1 and isinstance(children[0], Tree) and children[0].label in _ROOTS:
        children = children[0].children
    return fold(Tree(TOP, children), tidy)


@lru_cache(maxsize=4096)
def _category(label: str, keep_hyphens: bool) -> str:
    if not label:
        raise InputError("a node inside this tree has no label; add one, or check its brackets")
    label = _INDICES.sub("", label) or label
    return label if keep_hyphens else _FUNCTION_TAGS.sub("", label)
