"""From derivations to trees in the user's own labels."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from lcparse.chart.formalism import Formalism, TreeForest
from lcparse.tree import Tree, fold


def _splice(label: str, children: list[Tree | str]) -> Tree:
    """A node in which the children with no label, from binarisation, give way to their own."""
    kept: list[Tree | str] = []
    for child in children:
        kept += [child] if isinstance(child, str) or child.label else child.children
    return Tree(label, kept)


class TreeMaker:
    """Builds trees from sequences of `Core.origins`, undoing binarisation and annotation."""

    def __init__(self, formalism: Formalism) -> None:
        grammar, self.core = formalism.grammar, formalism.core
        self.labels = (grammar.labels or grammar.nonterminals) + ("",) * self.core.joints
        self.tags = formalism.lexicon.tags if formalism.lexicon else None
        self.has_hidden_nodes = "" in self.labels or "" in (self.tags or ())
        self._expansion = cache(self._expansion_of)

    def _expansion_of(self, origin: int) -> tuple[str, tuple[int, ...], list[int]]:
        """An origin's label, its children, and the order in which they go on the stack.

        Empty children go on last, since their derivations come straight after the origin's.
        """
        lhs, rhs, _, dropped = self.core.origins[origin]
        return self.labels[lhs], rhs, sorted(range(len(rhs)), key=dropped.__contains__)

    def of_origins(self, origins: Sequence[int], words: Sequence[str]) -> Tree:
        """The tree whose rules, from the top down and from right to left, have these origins."""
        top: list[Any] = [0]
        stack, following, unused = [(top, 0)], iter(origins), list(words)
        while stack:
            children, index = stack.pop()
            if (symbol := children[index]) < 0:
                word = unused.pop()
                children[index] = Tree(self.tags[~symbol], [word]) if self.tags else word
                continue
            label, rhs, order = self._expansion(next(following))
            below: list[Any] = list(rhs)
            children[index] = Tree(label, below)
            stack += [(below, index) for index in order]
        tree: Tree = fold(top[0], _splice) if self.has_hidden_nodes else top[0]
        return tree

    def of_leaves(self, tree_forest: TreeForest, leaves: list[int], words: Sequence[str]) -> Tree:
        origins = tree_forest.origins
        return self.of_origins([origin for leaf in leaves for origin in origins[leaf]], words)
