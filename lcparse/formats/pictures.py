"""Trees drawn as text and as SVG."""

from __future__ import annotations

import io
import re
from typing import Any

import rich.tree
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from lcparse.errors import InputError
from lcparse.tree import Tree, depth, fold

MAX_DEPTH = 200  # svgling recurses, and XML readers stop at 256 nested elements
EMPTY = "ε"
_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_WIDTH = 1_000_000  # so that no line is wrapped


def draw_text(tree: Tree) -> str:
    """An outline with a line for each node. Words that have a node to themselves share its line.

    NLTK's top-down printer reorders words that stand beside subtrees, and misaligns wide letters.
    """

    def outline(label: str, children: list[rich.tree.Tree | str]) -> rich.tree.Tree:
        words = [child for child in children if isinstance(child, str)]
        if len(words) == len(children):
            return _line(f"{label} ─ {' '.join(words) or EMPTY}")
        node = _line(label or "·")
        node.children = [_line(child) if isinstance(child, str) else child for child in children]
        return node

    require_drawable(tree)
    page = io.StringIO()
    console = Console(file=page, width=_WIDTH, color_system=None, force_jupyter=False)
    console.print(fold(tree, outline))
    return page.getvalue().rstrip("\n")


def draw_svg(tree: Tree) -> str:
    """A top-down picture, as an SVG document."""
    from svgling.core import draw_tree  # not at the top, where drawing text would wait for it

    def nested(label: str, children: list[Any]) -> tuple[Any, ...]:
        below = [_svg_node(child) if isinstance(child, str) else child for child in children]
        return (_svg_node(label), *(below or [EMPTY]))

    require_drawable(tree)
    return str(draw_tree(fold(tree, nested)).get_svg().tostring())


def _line(text: str) -> rich.tree.Tree:
    return rich.tree.Tree(Text(printable(text)))


def _svg_node(text: str) -> str:
    """svgling makes room by counting characters, so pad for the wide ones."""
    text = printable(text)
    margin = " " * ((cell_len(text) - len(text) + 1) // 2)
    return margin + text + margin


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def require_drawable(tree: Tree) -> None:
    if (levels := depth(tree)) > MAX_DEPTH:
        raise InputError(
            f"the tree is {levels:,} levels deep, and a picture holds {MAX_DEPTH}; "
            "print it in brackets instead"
        )
