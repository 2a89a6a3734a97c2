"""A plain tree. NLTK takes a second to import, so its trees are made only for those who ask."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Tree(NamedTuple):
    """A labelled node over subtrees and words. Parses can be deep: walk them without recursion."""

    label: str
    children: list[Tree | str]


class Span(NamedTuple):
    """A node over the words from `start` up to, and not including, `end`."""

    node: Tree
    start: int
    end: int


def fold(
    tree: Any,
    combine: Callable[[str, list[T | str]], T],
    parts: Callable[[Any], tuple[str, Iterable[Any]]] = tuple,
) -> T:
    """Reduce a tree from the bottom up, left to right.

    `combine` gets a node's label and its children, subtrees already reduced and words as they are.
    `parts` splits a node into label and children, for trees of another class.
    """
    stack = []
    label, children = parts(tree)
    remaining = iter(children)
    reduced: list[T | str] = []
    while True:
        for child in remaining:
            if isinstance(child, str):
                reduced.append(child)
            else:
                stack.append((label, remaining, reduced))
                label, children = parts(child)
                remaining, reduced = iter(children), []
                break
        else:
            value = combine(label, reduced)
            if not stack:
                return value
            label, remaining, reduced = stack.pop()
            reduced.append(value)


def walk(tree: Tree) -> Iterator[Tree | str]:
    """Every node and word, parents first, left to right."""
    stack: list[Tree | str] = [tree]
    while stack:
        node = stack.pop()
        yield node
        if not isinstance(node, str):
            stack += node.children[::-1]


def leaves(tree: Tree) -> list[str]:
    """The words of a tree, from left to right."""
    return [node for node in walk(tree) if isinstance(node, str)]


def spans(tree: Tree) -> list[Span]:
    """Every node with the words it covers, children first, so the root is last."""
    covered = []
    position = 0
    stack = [(tree, position, iter(tree.children))]
    while stack:
        node, start, remaining = stack[-1]
        for child in remaining:
            if not isinstance(child, str):
                stack.append((child, position, iter(child.children)))
                break
            position += 1
        else:
            covered.append(Span(node, start, position))
            stack.pop()
    return covered


def depth(tree: Tree) -> int:
    """The number of nodes on the longest path down, words aside."""

    def deepest(_: str, children: list[int | str]) -> int:
        return 1 + max((child for child in children if isinstance(child, int)), default=0)

    return fold(tree, deepest)
