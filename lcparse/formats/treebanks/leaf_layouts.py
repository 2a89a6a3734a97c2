"""Treebanks whose leaves hold more than a word, and how to turn each leaf into a tagged word."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lcparse.errors import InputError
from lcparse.formats.treebanks.conventions import Leaves
from lcparse.formats.trees import JOINER
from lcparse.tree import Tree, fold, leaves, walk

SAMPLE_SIZE = 6  # trees, spread over a file, from which its layout is told
_MORPHEME = re.compile(r"(.+?)/([A-Za-z][\w$-]*|[^\w\s+/]+)(?:\s*\+\s*|\s+|$)")
_INDEXED = re.compile(r"(\d+)=(.+)")

_PLUS = re.compile(r"(?<!/)\+(?!/)")  # between morphemes, and not itself a form or a tag
# Capitals tell a tag from the ends of "and/or" and of most URLs.
_CLEARLY_TAGGED = re.compile(r".+/(?:[A-Z][A-Z\d$_-]*|-[LR]RB-|[^\w\s/]+)")


class LeafLayout(NamedTuple):
    description: str
    leaf: re.Pattern[str]  # matches a leaf's label, a space, and what it holds
    convert: Callable[[Tree], Tree] | None


def layout_of_file(trees: Sequence[Tree]) -> tuple[Leaves | None, int]:
    """The layout of most leaves in a sample of trees, if any, and the first tree that shows it."""
    sample = [
        (number, " ".join((node.label, *words)))
        for number in range(0, len(trees), len(trees) // SAMPLE_SIZE + 1)
        for node in walk(trees[number])
        if isinstance(node, Tree) and (words := _words(node.children))
        if node.label or any(map(str.isalnum, words[0]))  # `(,)` occurs in any layout
    ]
    for name, layout in LAYOUTS.items():
        fitting = [number for number, leaf in sample if layout.leaf.fullmatch(leaf)]
        if 2 * len(fitting) > len(sample):
            return name, fitting[0]
    return None, 0


def layout_of_tree(tree: Tree) -> Leaves | None:
    """The layout that one tree shows beyond doubt, whatever the rest of its file is like.

    Tagged and indexed leaves would otherwise pass for ordinary words. A single word such as
    "TCP/IP" or "1=1" proves nothing, so there must be several, all in the same form.
    """
    first: Tree | str = tree
    while not isinstance(first, str) and first.children:
        first = first.children[0]
    if not isinstance(first, str) or not ("/" in first or "=" in first):  # nearly every tree
        return None
    words = leaves(tree)
    if len(words) > 1 and all(map(_INDEXED.fullmatch, words)):
        return "indexed"
    morphemes = [part for word in words for part in _PLUS.split(word) if part]
    is_tagged = len(morphemes) > 1 and all(map(_CLEARLY_TAGGED.fullmatch, morphemes))
    return "tagged" if is_tagged else None


def _words(children: Sequence[object]) -> list[str]:
    """The children of a node that holds only words, and otherwise none."""
    words = [child for child in children if isinstance(child, str)]
    return words if len(words) == len(children) else []


def _unwrapped(tree: Tree) -> Tree:
    """The innermost brackets hold a word. If it has spaces, its first part was read as a label."""

    def unwrapped(node: Tree | str) -> Tree | str:
        if isinstance(node, Tree) and (words := _words(node.children)):
            return JOINER.join(filter(None, (node.label, *words)))
        return node

    return fold(tree, Tree, lambda node: (node.label, map(unwrapped, node.children)))


def _split_at_slashes(tree: Tree) -> Tree:
    """Turn `(NP the/DT dog/NN)` into `(NP (DT the) (NN dog))`, and likewise for morphemes."""

    def convert(label: str, children: list[Tree | str]) -> Tree:
        text, position, tagged = " ".join(_words(children)), 0, list[Tree | str]()
        while morpheme := _MORPHEME.match(text, position):
            tagged.append(Tree(morpheme[2], list(morpheme[1].split())))
            position = morpheme.end()
        if tagged and position < len(text):
            raise InputError(f"{text[position:]!r} has no tag; write it as form/TAG")
        return Tree(label, tagged or children)

    return fold(tree, convert)


class _Constituent(NamedTuple):
    start: int
    end: int
    node: Tree | str


def _in_word_order(tree: Tree) -> Tree:
    """The tree with its words in the order of their indices, and no crossing branches.

    A discontinuous phrase keeps its longest continuous part, and the rest moves up to its parent.
    Words directly under the root, as punctuation often is, move down into any gap that they fill.
    """

    def pieces_of(label: str, children: list[list[_Constituent] | str]) -> list[_Constituent]:
        pieces = [p for x in children for p in ([_indexed(x)] if isinstance(x, str) else x)]
        runs: list[list[_Constituent]] = []
        for piece in sorted(pieces, key=lambda piece: piece.start):
            gap = range(runs[-1][-1].end, piece.start) if runs else None
            if gap is not None and all(position in loose for position in gap):
                runs[-1] += [*map(loose.pop, gap), piece]
            else:
                runs.append([piece])
        if not runs:
            return []
        kept = max(runs, key=lambda run: run[-1].end - run[0].start)
        phrase = _Constituent(
            kept[0].start, kept[-1].end, Tree(label, [piece.node for piece in kept])
        )
        return [phrase, *(piece for run in runs if run is not kept for piece in run)]

    while not tree.label and len(tree.children) == 1 and isinstance(tree.children[0], Tree):
        tree = tree.children[0]
    loose: dict[int, _Constituent] = {}
    phrases = []
    for child in tree.children:
        if isinstance(child, str) or len(_words(child.children)) == 1:
            [piece] = [_indexed(child)] if isinstance(child, str) else fold(child, pieces_of)
            if loose.setdefault(piece.start, piece) is not piece:
                raise InputError(f"two words have the index {piece.start}; number them again")
        else:
            phrases.append(child)
    pieces = [piece for phrase in phrases for piece in fold(phrase, pieces_of)]
    pieces += loose.values()
    return Tree(tree.label, [piece.node for piece in sorted(pieces, key=lambda piece: piece.start)])


def _indexed(leaf: str) -> _Constituent:
    if not (match := _INDEXED.fullmatch(leaf)):
        raise InputError(f"{leaf!r} has no index; write it as index=word")
    return _Constituent(int(match[1]), int(match[1]) + 1, match[2])


# Each layout, by the value of --leaves that reads it. `--leaves words` accepts any, unconverted.
LAYOUTS: dict[Leaves, LeafLayout] = {
    "wrapped": LeafLayout("words in brackets of their own", re.compile(r" \S+"), _unwrapped),
    "indexed": LeafLayout(
        "words with positions, as in discontinuous trees, whose crossing branches must be undone",
        re.compile(r"\S* \d+=.+"),
        _in_word_order,
    ),
    "words": LeafLayout(
        "layers of annotation, like {name=value}", re.compile(r"\S* \{\w+=.*\}"), None
    ),
    "tagged": LeafLayout(
        "words or morphemes as form/TAG", re.compile(r"\S* .+/[A-Za-z][\w$-]*"), _split_at_slashes
    ),
    "hyphen-lemma": LeafLayout("word-lemma", re.compile(r"\S* [^*\s]\S*-\S+"), None),
}
