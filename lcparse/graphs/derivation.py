"""Derivations, and the graphs and trees that they make."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lcparse.formats.trees import format_tree
from lcparse.graphs.grammar import HRG, GraphGrammar, Symbol
from lcparse.graphs.graph import Graph
from lcparse.graphs.hypergraph import Edge
from lcparse.tree import Tree


@dataclass(frozen=True)
class Derivation:
    """Rules by their places in the grammar, as used: depth first, and calls from left to right."""

    grammar: GraphGrammar = field(repr=False)
    rules: tuple[int, ...]
    # The parsed graph's own spelling of a label, where the grammar has an equivalent one.
    spellings: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def reordered(
        cls, grammar: GraphGrammar, steps: Sequence[tuple[int, Sequence[int]]]
    ) -> Derivation:
        """From rules that come depth first, each with the order in which its calls follow."""
        stack: list[tuple[int, list[Any]]] = []  # subtrees: a rule, and its children last to first
        for rule, order in reversed(steps):
            children: list[Any] = [None] * len(order)
            for call in order:
                children[~call] = stack.pop()
            stack.append((rule, children))
        found = []
        while stack:
            rule, children = stack.pop()
            found.append(rule)
            stack += children
        return cls(grammar, tuple(found))

    def graph(self) -> Graph:
        """The graph that is derived."""
        graph = self._glued() if self.grammar.kind == HRG else self._connected()
        if not self.spellings:
            return graph
        return graph.respelled({label: label for label, _ in graph.edges} | dict(self.spellings))

    def tree(self) -> Tree:
        """A node `A:3` for each use of the grammar's third rule, over its terminal labels."""
        top: list[Tree | str] = []
        waiting = [top]
        for number in self.rules:
            rule = self.grammar.rules[number]
            labels = [self.spellings.get(label, label) for label, _ in rule.edges if label]
            words: list[Tree | str] = [*map(_word, labels)]
            waiting.pop().append(Tree(f"{_word(rule.head)}:{number + 1}", words))
            waiting += [words] * len(rule.calls)
        assert isinstance(top[0], Tree)
        return top[0]

    def __str__(self) -> str:
        return format_tree(self.tree())

    def _repr_svg_(self) -> str:
        from lcparse.formats.pictures import draw_svg

        return draw_svg(self.tree())

    def _glued(self) -> Graph:
        size, edges = self.grammar.rank, []
        waiting = [list(range(size))]
        for number in self.rules:
            rule = self.grammar.rules[number]
            at = [*waiting.pop(), *range(size, size := size + rule.size - rule.rank)]
            edges += [Edge(label, tuple([at[n] for n in nodes])) for label, nodes in rule.edges]
            waiting += [[at[n] for n in nodes] for _, nodes in reversed(rule.calls)]
        return Graph(size, tuple(edges), self.grammar.rank, self.grammar.directed)

    def _connected(self) -> Graph:
        labels = [Symbol(self.grammar.start, False)]
        neighbours: list[set[int]] = [set()]
        waiting = [0]
        for number in self.rules:
            rule, old, first = self.grammar.rules[number], waiting.pop(), len(labels)
            labels += rule.symbols
            neighbours += [set() for _ in rule.symbols]
            links = [(first + one, first + two) for one, two in rule.links]
            while neighbours[old]:
                neighbours[other := neighbours[old].pop()].remove(old)
                for new, label in enumerate(rule.symbols, first):
                    if (labels[other], label) in rule.connections:
                        links.append((other, new))
            for one, two in links:
                neighbours[one].add(two)
                neighbours[two].add(one)
            waiting += [first + nodes[0] for _, nodes in reversed(rule.calls)]
        kept = [node for node, label in enumerate(labels) if label.terminal]
        at = {node: place for place, node in enumerate(kept)}
        edges = [Edge(labels[node].name, (at[node],)) for node in kept]
        for one in kept:
            edges += [Edge("", (at[one], at[two])) for two in sorted(neighbours[one]) if one < two]
        return Graph(len(kept), tuple(edges), 0, False)


class Parse(NamedTuple):
    """A graph's best derivation, or the reason that it has none."""

    derivation: Derivation | None = None
    log_prob: float | None = None  # of that derivation, with the spelling of unknown labels
    graph_log_prob: float | None = None  # over all derivations of graphs isomorphic to this one
    reason: str | None = None


def _word(label: str) -> str:
    return "_".join(label.split()) or "_"
