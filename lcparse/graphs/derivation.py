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
    """A leftmost derivation: the indices of its rules in the grammar, in depth-first order."""

    grammar: GraphGrammar = field(repr=False)
    rules: tuple[int, ...]
    # The parsed graph's own spelling of a label, where the grammar has an equivalent one.
    spellings: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def reordered(
        cls, grammar: GraphGrammar, uses: Sequence[tuple[int, Sequence[int]]]
    ) -> Derivation:
        """Make a derivation from the parser's, which may take nonterminals out of order.

        `uses` are depth first. Each is a rule, with the order in which its nonterminals follow.
        """
        stack: list[tuple[int, list[Any]]] = []  # subtrees: a rule, and its children last to first
        for rule, order in reversed(uses):
            children: list[Any] = [None] * len(order)
            for position in order:
                children[-1 - position] = stack.pop()
            stack.append((rule, children))
        rules = []
        while stack:
            rule, children = stack.pop()
            rules.append(rule)
            stack += children
        return cls(grammar, tuple(rules))

    def graph(self) -> Graph:
        """The graph that is derived."""
        graph = self._replace_hyperedges() if self.grammar.kind == HRG else self._replace_nodes()
        if not self.spellings:
            return graph
        return graph.respelled({label: label for label, _ in graph.edges} | dict(self.spellings))

    def tree(self) -> Tree:
        """A node `A:3` for each use of the grammar's third rule, over its terminal labels."""
        top: list[Tree | str] = []
        pending = [top]
        for number in self.rules:
            rule = self.grammar.rules[number]
            labels = [self.spellings.get(label, label) for label, _ in rule.edges if label]
            words: list[Tree | str] = [*map(_word, labels)]
            pending.pop().append(Tree(f"{_word(rule.head)}:{number + 1}", words))
            pending += [words] * len(rule.nonterminals)
        assert isinstance(top[0], Tree)
        return top[0]

    def __str__(self) -> str:
        return format_tree(self.tree())

    def _repr_svg_(self) -> str:
        from lcparse.formats.pictures import draw_svg

        return draw_svg(self.tree())

    def _replace_hyperedges(self) -> Graph:
        """Apply the rules of an HRG. `pending` holds the nodes of each nonterminal edge."""
        size, edges = self.grammar.rank, []
        pending = [list(range(size))]
        for number in self.rules:
            rule = self.grammar.rules[number]
            numbers = [*pending.pop(), *range(size, size := size + rule.size - rule.rank)]
            edges += [
                Edge(label, tuple([numbers[n] for n in nodes])) for label, nodes in rule.edges
            ]
            pending += [[numbers[n] for n in nodes] for _, nodes in reversed(rule.nonterminals)]
        return Graph(size, tuple(edges), self.grammar.rank, self.grammar.directed)

    def _replace_nodes(self) -> Graph:
        """Apply the rules of an NLC grammar. `pending` holds the nonterminal nodes."""
        labels = [Symbol(self.grammar.start, False)]
        neighbours: list[set[int]] = [set()]
        pending = [0]
        for number in self.rules:
            rule, old, first = self.grammar.rules[number], pending.pop(), len(labels)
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
            pending += [first + nodes[0] for _, nodes in reversed(rule.nonterminals)]
        kept = [node for node, label in enumerate(labels) if label.terminal]
        numbers = {node: index for index, node in enumerate(kept)}
        edges = [Edge(labels[node].name, (numbers[node],)) for node in kept]
        for one in kept:
            edges += [
                Edge("", (numbers[one], numbers[two]))
                for two in sorted(neighbours[one])
                if one < two
            ]
        return Graph(len(kept), tuple(edges), 0, False)


class Parse(NamedTuple):
    """A graph's best derivation, or the reason that it has none."""

    derivation: Derivation | None = None
    log_prob: float | None = None  # of that derivation, with the spelling of unknown labels
    graph_log_prob: float | None = None  # over all derivations of graphs isomorphic to this one
    reason: str | None = None


def _word(label: str) -> str:
    """A label as one token of a bracketed tree."""
    return "_".join(label.split()) or "_"
