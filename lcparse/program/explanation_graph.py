"""The explanation graph of an observation, as formulas and as pictures."""

import json
from collections.abc import Iterator

from lcparse.arrays import group, ints
from lcparse.errors import InputError
from lcparse.forest.edges import LEAVES, ONE, ZERO
from lcparse.formats.pictures import draw_svg, draw_text
from lcparse.program.explanations import Choice, LabelledForest, Subgoal
from lcparse.tree import Tree

MAX_FACTORS = 200_000

Product = tuple[Subgoal | Choice, ...]


class ExplanationGraph:
    """`formulas` gives each subgoal as a sum of products. The observation's own call is first."""

    def __init__(self, labelled: LabelledForest) -> None:
        (head, self._left, self._right), nodes, (root,) = labelled.raw
        self._labelled, self._inner = labelled, labelled.forests.inner
        self._goals = set((self._inner + labelled.goals).tolist())
        self._at, self._order = group(ints(head), self._inner + len(nodes))
        self._factors_left = MAX_FACTORS
        self.formulas: dict[Subgoal, list[Product]] = {}
        tops = [(root,)] if root in self._goals else self._products(root) if root != ZERO else []
        queue = [int(node) for (node,) in tops]
        self._tops, queued = [self._subgoal(node) for node in queue], set(queue)
        for node in queue:
            products = list(self._products(node))
            self.formulas[self._subgoal(node)] = [tuple(map(self._label, p)) for p in products]
            named = dict.fromkeys(factor for product in products for factor in product)
            fresh = [factor for factor in named if factor in self._goals and factor not in queued]
            queued.update(fresh)
            queue += fresh

    def _subgoal(self, node: int) -> Subgoal:
        return self._labelled.subgoal(node - self._inner)

    def _label(self, node: int) -> Subgoal | Choice:
        return self._labelled.choices[node - LEAVES] if node < self._inner else self._subgoal(node)

    def _products(self, node: int) -> Iterator[tuple[int, ...]]:
        """Multiply out a node, down to leaves and subgoals. Only a right child can be a suffix."""
        stack: list[tuple[tuple[int, ...], int]] = [((), node)]
        while stack:
            done, suffix = stack.pop()
            for e in self._order[self._at[suffix] : self._at[suffix + 1]]:
                left, right = int(self._left[e]), int(self._right[e])
                if right >= self._inner and right not in self._goals:
                    stack.append(((*done, left), right))
                    continue
                self._factors_left -= len(done) + 2
                if self._factors_left < 0:
                    cause = f"the graph has over {MAX_FACTORS:,} parts; show a smaller observation"
                    raise InputError(cause)
                yield tuple(factor for factor in (*done, left, right) if factor != ONE)

    def __repr__(self) -> str:
        lines = []
        for subgoal, products in self.formulas.items():
            terms = [" & ".join(map(repr, product)) or "true" for product in products]
            lines.append(f"{subgoal}\n  <=> " + "\n    v ".join(terms))
        return "\n".join(lines) or "false"

    def _tree(self) -> Tree:
        """The graph unfolded. A subgoal is opened once, and is marked ↑ wherever else it stands."""
        trees = {subgoal: Tree(repr(subgoal), []) for subgoal in self.formulas}
        tops: list[Tree | str] = [trees[top] for top in self._tops]
        unused = trees.keys() - self._tops

        def child(factor: Subgoal | Choice) -> Tree | str:
            if isinstance(factor, Subgoal) and factor in unused:
                unused.remove(factor)
                return trees[factor]
            return f"{factor}{' ↑' * isinstance(factor, Subgoal)}"

        for subgoal, products in self.formulas.items():
            trees[subgoal].children.extend(Tree("&", list(map(child, p))) for p in products)
        return trees[self._tops[0]] if len(tops) == 1 else Tree("v", tops)

    def text(self) -> str:
        """An outline. The children of a subgoal are its alternatives."""
        return draw_text(self._tree())

    def svg(self) -> str:
        return draw_svg(self._tree())

    _repr_svg_ = svg

    def dot(self) -> str:
        """For Graphviz, with one box for each subgoal and a point for each alternative."""

        def quoted(label: object) -> str:  # Graphviz reads entities in any label
            return json.dumps(repr(label).replace("&", "&amp;"), ensure_ascii=False)

        number = {subgoal: n for n, subgoal in enumerate(self.formulas)}
        lines = [f"g{n} [shape=box, label={quoted(subgoal)}]" for subgoal, n in number.items()]
        for subgoal, products in self.formulas.items():
            for p, product in enumerate(products):
                point = f"g{number[subgoal]}_{p}"
                lines += [f"{point} [shape=point]", f"g{number[subgoal]} -> {point} [dir=none]"]
                for f, factor in enumerate(product):
                    if isinstance(factor, Subgoal):
                        lines.append(f"{point} -> g{number[factor]}")
                    else:
                        lines.append(f"{point}_{f} [shape=plain, label={quoted(factor)}]")
                        lines.append(f"{point} -> {point}_{f}")
        return "digraph {\n  ordering=out\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
