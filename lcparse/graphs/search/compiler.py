"""Compiling a grammar to the search's states, along a tree decomposition of each rule."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from lcparse.arrays import ints
from lcparse.errors import InputError
from lcparse.forest.edges import LEAVES, ONE
from lcparse.grammar.rules import canonical
from lcparse.grammar.spelling import Spelling
from lcparse.graphs.grammar import GraphGrammar
from lcparse.graphs.hypergraph import Edge
from lcparse.graphs.labels import FirstSpellings
from lcparse.graphs.limits import MAX_RANK
from lcparse.graphs.search.bounds import find_bounds
from lcparse.graphs.search.hyperedge_form import HyperedgeRule, hyperedge_rules
from lcparse.graphs.search.states import (
    BOUND,
    CHOICE,
    EDGE,
    EMPTY,
    FORGET,
    JOIN,
    LIMIT,
    STATE,
    SUM,
    States,
)
from lcparse.graphs.search.store import NONE


class _Item(NamedTuple):
    """A terminal edge or a nonterminal edge of a rule. With neither, it is an isolated node."""

    nodes: frozenset[int]
    edge: Edge | None = None
    nonterminal: int | None = None


class _Operand(NamedTuple):
    """A state, and the position in its boundary of each node of the rule that it meets."""

    state: int
    places: dict[int, int]


@lru_cache(4096)
def ports(nodes: tuple[int, ...], directed: bool) -> Mapping[int, int]:
    """How an edge meets each node: a bit for each position, or if it is undirected, how often."""
    port = dict.fromkeys(nodes, 0)
    for position, node in enumerate(nodes):
        port[node] += 1 << position if directed else 1
    return port


def _pieces(items: list[_Item], boundary: Sequence[int]) -> list[list[_Item]]:
    """The items, in groups that internal nodes connect."""
    groups: list[tuple[frozenset[int], list[_Item]]] = []
    for item in items:
        internal, members = item.nodes.difference(boundary), [item]
        if internal:
            for other in [group for group in groups if group[0] & internal]:
                groups.remove(other)
                internal, members = internal | other[0], other[1] + members
        groups.append((internal, members))
    return [members for _, members in groups]


def _attachments(items: list[_Item], boundary: Sequence[int]) -> list[int]:
    """The boundary nodes that some items meet, in order."""
    nodes = {node for item in items for node in item.nodes}
    return [node for node in boundary if node in nodes]


def _anchors(items: list[_Item], boundary: Sequence[int], node: int) -> frozenset[int]:
    """The boundary nodes that a terminal edge ties to `node`."""
    return frozenset(_attachments([i for i in items if i.edge and node in i.nodes], boundary))


def _next_node(items: list[_Item], boundary: list[int]) -> int:
    """The internal node that the search should look for next.

    A neighbour of the boundary has few candidates in a graph. Among those, this takes the one that
    leaves the pieces of least rank, which greedily keeps the tree decomposition narrow.
    """

    def width(node: int) -> int:
        wider = [*boundary, node]
        return max(len(_attachments(piece, wider)) for piece in _pieces(items, wider))

    internal = {node for item in items for node in item.nodes}.difference(boundary)
    if len(internal) == 1:
        return internal.pop()
    touching = [item for item in items if not item.nodes.isdisjoint(boundary)]
    anchored = {node for item in touching if item.edge for node in item.nodes} & internal
    return min(sorted(anchored or internal), key=width)


class CompiledGrammar:
    """A grammar as the search takes it.

    Leaf `i` of its forests is a use of the rule `rules[i]`. The state `start` derives a graph that
    names its external nodes, and `unmarked` one that does not.
    """

    def __init__(self, grammar: GraphGrammar) -> None:
        self.grammar = grammar
        self.kinds: dict[tuple[str, int], int] = {}  # a number for each terminal label and rank
        self.orders: list[list[int]] = []  # by leaf, the order in which its nonterminals are met
        self._rows: list[tuple[int, ...]] = []
        self._numbers: dict[tuple[int, ...], int] = {}
        self._choices: list[tuple[int, int]] = []
        self._places: list[int] = []
        self._place_starts: dict[tuple[int, ...], int] = {}
        start, rules = hyperedge_rules(grammar)
        self.rules = ints([rule.rule for rule in rules])
        ranks = {rule.head: rule.rank for rule in rules}
        self._heads = {head: number for number, head in enumerate(ranks)}
        self._rows += [()] * len(ranks)
        self._add_rules(rules, ranks)
        self.start = self.unmarked = self._heads[start]
        for rank in reversed(range(grammar.rank)):  # to sum over the choices of external nodes
            self.unmarked = self._state(FORGET, rank, self.unmarked)
        rows = np.array(self._rows, STATE)
        self.states = States(
            rows,
            np.array(self._choices, CHOICE),
            ints(self._places),
            np.zeros(len(rows) + 1, BOUND),
            np.zeros((len(rows) + 1, rows["rank"].max()), LIMIT),
            LEAVES + len(rules),
        )
        find_bounds(self.states)
        self.spellings = FirstSpellings({canonical(label): label for label, _ in self.kinds})

    @cached_property
    def character_model(self) -> Spelling:
        """The distribution of unknown node labels, from the characters of the known ones."""
        return Spelling(canonical(label) for label, rank in self.kinds if rank == 1)

    def _add_rules(self, rules: list[HyperedgeRule], ranks: dict[Hashable, int]) -> None:
        """Compile all the rules. Those that first look for the same node share a FORGET."""
        direct: dict[Hashable, list[tuple[int, int]]] = {head: [] for head in ranks}
        opening: dict[tuple[Hashable, frozenset[int]], list[tuple[int, int]]] = {}
        for leaf, rule in enumerate(rules, LEAVES):
            self._rule = rule
            self.orders.append([])
            items = [_Item(frozenset(edge.nodes), edge) for edge in rule.edges]
            for number, nonterminal in enumerate(rule.nonterminals):
                items.append(_Item(frozenset().union(*nonterminal.groups), nonterminal=number))
            isolated = set(range(rule.rank, rule.size)).difference(*(item.nodes for item in items))
            items += [_Item(frozenset([node])) for node in sorted(isolated)]
            boundary = list(range(rule.rank))
            if rule.size > rule.rank and len(_pieces(items, boundary)) == 1:
                node = _next_node(items, boundary)
                choices = opening.setdefault((rule.head, _anchors(items, boundary, node)), [])
                choices.append((leaf, self._compile_items(items, [*boundary, node])))
            else:
                direct[rule.head].append((leaf, self._compile_items(items, boundary)))
        for (head, _), choices in opening.items():
            child = self._state(*self._sum(ranks[head] + 1, choices))
            direct[head].append((ONE, self._state(FORGET, ranks[head], child)))
        for head, choices in direct.items():
            self._rows[self._heads[head]] = self._sum(ranks[head], choices)

    def _sum(self, rank: int, choices: list[tuple[int, int]]) -> tuple[int, ...]:
        """The row of a SUM over these pairs of a weight and a state."""
        self._choices += choices
        return SUM, rank, 0, 0, len(self._choices) - len(choices), len(self._choices)

    def _state(
        self, op: int, rank: int, left: int = 0, right: int = 0, first: int = 0, end: int = 0
    ) -> int:
        """The number of a state. Equal states are shared, within and between rules."""
        row = op, rank, left, right, first, end
        if row not in self._numbers:
            self._numbers[row] = len(self._rows)
            self._rows.append(row)
        return self._numbers[row]

    def _interned(self, places: tuple[int, ...]) -> int:
        """Where this sequence starts in `States.places`."""
        if places not in self._place_starts:
            self._place_starts[places] = len(self._places)
            self._places += places
        return self._place_starts[places]

    def _join(self, boundary: list[int], left: _Operand, right: _Operand) -> int:
        starts = [
            self._interned(tuple([s.places.get(n, NONE) for n in boundary])) for s in (left, right)
        ]
        return self._state(JOIN, len(boundary), left.state, right.state, *starts)

    def _compile_items(self, items: list[_Item], boundary: list[int]) -> int:
        """The state that derives these items over just this boundary."""
        if len(boundary) > MAX_RANK:
            cause = f"this rule needs over {MAX_RANK} nodes at once; split it into smaller rules"
            raise InputError(cause, self.grammar.source, self.grammar.rules[self._rule.rule].line)
        items = [
            i for i in items if i.edge or i.nonterminal is not None or i.nodes.isdisjoint(boundary)
        ]
        pieces = _pieces(items, boundary)
        if not pieces:
            return self._state(EMPTY, len(boundary))
        # Single edges come first: they are quick to check, and a failure saves all the rest.
        pieces.sort(key=lambda piece: not (len(piece) == 1 and piece[0].edge))
        operands = [self._compile_piece(piece, _attachments(piece, boundary)) for piece in pieces]
        rest = operands.pop()
        while operands:
            left = operands.pop()
            attached = [n for n in boundary if not operands or n in left.places or n in rest.places]
            rest = _Operand(self._join(attached, left, rest), _places(attached))
        if rest.places == _places(boundary):
            return rest.state
        return self._join(boundary, rest, _Operand(self._state(EMPTY, 0), {}))

    def _compile_piece(self, items: list[_Item], boundary: list[int]) -> _Operand:
        """The state for one piece: a FORGET if it has an internal node, or else its one edge."""
        nodes, edge, nonterminal = items[0]
        if len(items) > 1 or len(nodes) > len(boundary):
            child = self._compile_items(items, [*boundary, _next_node(items, boundary)])
            return _Operand(self._state(FORGET, len(boundary), child), _places(boundary))
        if edge:
            kind = self.kinds.setdefault((edge.label, len(edge.nodes)), len(self.kinds) + 1)
            port = ports(edge.nodes, self.grammar.directed)
            start = self._interned(tuple([port[node] for node in boundary]))
            return _Operand(self._state(EDGE, len(boundary), kind, 0, start), _places(boundary))
        assert nonterminal is not None
        self.orders[-1].append(nonterminal)
        head, groups = self._rule.nonterminals[nonterminal]
        places = {node: position for position, group in enumerate(groups) for node in group}
        return _Operand(self._heads[head], places)


def _places(boundary: list[int]) -> dict[int, int]:
    return {node: position for position, node in enumerate(boundary)}
