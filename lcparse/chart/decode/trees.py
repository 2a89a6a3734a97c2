"""From derivations to trees in the user's own labels."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from lcparse.chart.formalism import Formalism, TreeForest
from lcparse.tree import Tree, fold


def _splice(label: str, children: list[Tree | str]) -> Tree:
    kept: list[Tree | str] = []
    for child in children:
        kept += [child] if isinstance(child, str) or child.label else child.children
    return Tree(label, kept)


class TreeMaker:
    def __init__(self, formalism: Formalism) -> None:
        grammar, self.core = formalism.grammar, formalism.core
        self.labels = (grammar.labels or grammar.nonterminals) + ("",) * self.core.joints
        self.tags = formalism.lexicon.tags if formalism.lexicon else None
        self.hides = "" in self.labels or "" in (self.tags or ())
        self._plan = cache(self._plan_of)

    def _plan_of(self, origin: int) -> tuple[str, tuple[int, ...], list[int]]:
        """An origin's label and symbols, and the places of those, with the next to derive last."""
        lhs, rhs, _, dropped = self.core.origins[origin]
        return self.labels[lhs], rhs, sorted(range(len(rhs)), key=dropped.__contains__)

    def of_origins(self, origins: Sequence[int], words: Sequence[str]) -> Tree:
        """The tree whose rules, from the top down and from right to left, have these origins."""
        top: list[Any] = [0]
        stack, following, unused = [(top, 0)], iter(origins), list(words)
        while stack:
            children, place = stack.pop()
            if (symbol := children[place]) < 0:
                word = unused.pop()
                children[place] = Tree(self.tags[~symbol], [word]) if self.tags else word
                continue
            label, rhs, places = self._plan(next(following))
            below: list[Any] = list(rhs)
            children[place] = Tree(label, below)
            stack += [(below, place) for place in places]
        tree: Tree = fold(top[0], _splice) if self.hides else top[0]
        return tree

    def of_leaves(self, explained: TreeForest, leaves: list[int], words: Sequence[str]) -> Tree:
        origins = explained.origins
        return self.of_origins([origin for leaf in leaves for origin in origins[leaf]], words)
