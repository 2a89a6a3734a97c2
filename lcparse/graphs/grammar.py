"""Hyperedge replacement grammars (HRG) and node label controlled grammars (NLC)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from lcparse.graphs.hypergraph import Edge

HRG, NLC = "hrg", "nlc"


class Symbol(NamedTuple):
    name: str
    terminal: bool


@dataclass(frozen=True)
class Rule:
    """`head` rewrites to a graph on `size` nodes, the first `rank` of them external.

    In an NLC rule `rank` is 0, and each node has one label: an edge on that node alone.
    """

    head: str
    rank: int
    size: int
    edges: tuple[Edge, ...]  # the terminal ones
    nonterminals: tuple[Edge, ...]  # in the order in which they are rewritten
    # NLC connection instructions: the label of a neighbour, and that of the new nodes it joins.
    connections: frozenset[tuple[Symbol, Symbol]] = frozenset()
    line: int | None = field(default=None, compare=False)

    def respelled(self, spellings: Mapping[str, str]) -> Rule:
        """The rule with each label and each nonterminal as `spellings` has it."""
        labels = [self.head, *(label for label, _ in self.edges + self.nonterminals)]
        labels += [symbol.name for pair in self.connections for symbol in pair]
        if all(spellings[label] == label for label in labels):
            return self
        return replace(
            self,
            head=spellings[self.head],
            edges=tuple(Edge(spellings[label], nodes) for label, nodes in self.edges),
            nonterminals=tuple(Edge(spellings[label], nodes) for label, nodes in self.nonterminals),
            connections=frozenset(
                (old._replace(name=spellings[old.name]), new._replace(name=spellings[new.name]))
                for old, new in self.connections
            ),
        )

    @cached_property
    def symbols(self) -> list[Symbol]:
        """The label of each node of an NLC rule."""
        result = {nodes[0]: Symbol(name, True) for name, nodes in self.edges if len(nodes) == 1}
        result |= {nodes[0]: Symbol(name, False) for name, nodes in self.nonterminals}
        return [result[node] for node in range(self.size)]

    @cached_property
    def links(self) -> list[tuple[int, ...]]:
        """The nodes of each terminal edge that is not a node's label."""
        return [nodes for _, nodes in self.edges if len(nodes) != 1]


@dataclass(frozen=True)
class GraphGrammar:
    """The rules of a graph grammar, without their probabilities."""

    kind: str  # HRG or NLC
    start: str
    rules: tuple[Rule, ...]
    directed: bool
    unknown: str | None = None  # the label that stands for node labels which the rules lack
    source: str | None = field(default=None, compare=False)

    @cached_property
    def choices(self) -> dict[str, list[int]]:
        """The indices of each nonterminal's rules. They are the outcomes of its switch."""
        result: dict[str, list[int]] = {}
        for number, rule in enumerate(self.rules):
            result.setdefault(rule.head, []).append(number)
        return result

    @cached_property
    def switch(self) -> list[int]:
        """The number of each rule's switch."""
        numbers = {head: number for number, head in enumerate(self.choices)}
        return [numbers[rule.head] for rule in self.rules]

    @property
    def rank(self) -> int:
        """The number of external nodes of the graphs that it derives."""
        return self.rules[self.choices[self.start][0]].rank

    def growth(self, rule: Rule) -> int:
        """What a rule adds to a graph's size: edges for an HRG, and nodes for an NLC grammar."""
        return len(rule.links) if self.kind == HRG else rule.size - len(rule.nonterminals)
