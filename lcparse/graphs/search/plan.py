"""Compiling a grammar to states, along a tree decomposition of each rule."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from lcparse.arrays import ints
from lcparse.errors import InputError
from lcparse.forest.edges import LEAVES, ONE
from lcparse.grammar.spelling import Spelling
from lcparse.graphs.grammar import GraphGrammar
from lcparse.graphs.hypergraph import Edge
from lcparse.graphs.labels import FirstSpellings, canonical
from lcparse.graphs.limits import MAX_RANK
from lcparse.graphs.search import states
from lcparse.graphs.search.bodies import Body, bodies
from lcparse.graphs.search.bounds import find_bounds
from lcparse.graphs.search.states import EDGE, EMPTY, JOIN, OPEN, SUM, States
from lcparse.graphs.search.tables import NONE


class _Item(NamedTuple):
    """A terminal edge, a call, or with neither an inner node that has no edges."""

    nodes: frozenset[int]
    edge: Edge | None = None
    call: int | None = None


class _Side(NamedTuple):
    """A state, and the place in its boundary of each node of the rule that it meets."""

    state: int
    places: dict[int, int]


@lru_cache(4096)
def ports(nodes: tuple[int, ...], directed: bool) -> Mapping[int, int]:
    """How an edge meets each of its nodes: a bit for each place, or if undirected how often."""
    found = dict.fromkeys(nodes, 0)
    for place, node in enumerate(nodes):
        found[node] += 1 << place if directed else 1
    return found


def _pieces(items: list[_Item], boundary: Sequence[int]) -> list[list[_Item]]:
    """The items, in groups that inner nodes connect."""
    groups: list[tuple[frozenset[int], list[_Item]]] = []
    for item in items:
        inner, members = item.nodes.difference(boundary), [item]
        if inner:
            for other in [group for group in groups if group[0] & inner]:
                groups.remove(other)
                inner, members = inner | other[0], other[1] + members
        groups.append((inner, members))
    return [members for _, members in groups]


def _met(items: list[_Item], boundary: Sequence[int]) -> list[int]:
    nodes = {node for item in items for node in item.nodes}
    return [node for node in boundary if node in nodes]


def _anchors(items: list[_Item], boundary: Sequence[int], node: int) -> frozenset[int]:
    """The boundary nodes that a terminal edge ties to `node`."""
    return frozenset(_met([i for i in items if i.edge and node in i.nodes], boundary))


def _next_node(items: list[_Item], boundary: list[int]) -> int:
    """The inner node to find first: one by the boundary, that leaves the narrowest pieces."""

    def width(node: int) -> int:
        wider = [*boundary, node]
        return max(len(_met(piece, wider)) for piece in _pieces(items, wider))

    inner = {node for item in items for node in item.nodes}.difference(boundary)
    if len(inner) == 1:
        return inner.pop()
    touching = [item for item in items if not item.nodes.isdisjoint(boundary)]
    anchored = {node for item in touching if item.edge for node in item.nodes} & inner
    return min(sorted(anchored or inner), key=width)


class Plan:
    """A grammar's states. Leaf `i` of its forests is a use of rule `rules[i]`."""

    def __init__(self, grammar: GraphGrammar) -> None:
        self.grammar = grammar
        self.kinds: dict[tuple[str, int], int] = {}  # of each terminal label and rank
        self.orders: list[list[int]] = []  # for each leaf, its calls as a derivation meets them
        self._rows: list[tuple[int, ...]] = []
        self._known: dict[tuple[int, ...], int] = {}
        self._choices: list[tuple[int, int]] = []
        self._places: list[int] = []
        self._place_at: dict[tuple[int, ...], int] = {}
        start, found = bodies(grammar)
        self.rules = ints([body.rule for body in found])
        ranks = {body.head: body.rank for body in found}
        self._heads = {head: number for number, head in enumerate(ranks)}
        self._rows += [()] * len(ranks)
        self._add_rules(found, ranks)
        self.start = self.unmarked = self._heads[start]
        for rank in reversed(range(grammar.rank)):  # for graphs that name no external nodes
            self.unmarked = self._state(OPEN, rank, self.unmarked)
        rows = np.array(self._rows, states.STATE)
        self.states = States(
            rows,
            np.array(self._choices, states.CHOICE),
            ints(self._places),
            np.zeros(len(rows) + 1, states.BOUND),
            np.zeros((len(rows) + 1, rows["rank"].max()), states.LIMIT),
            LEAVES + len(found),
        )
        find_bounds(self.states)
        self.spellings = FirstSpellings({canonical(label): label for label, _ in self.kinds})

    @cached_property
    def character_model(self) -> Spelling:
        """The distribution of unknown node labels, from the characters of the known ones."""
        return Spelling(canonical(label) for label, rank in self.kinds if rank == 1)

    def _add_rules(self, found: list[Body], ranks: dict[Hashable, int]) -> None:
        """Rules of a head that start by looking for the same kind of node look for it together."""
        direct: dict[Hashable, list[tuple[int, int]]] = {head: [] for head in ranks}
        opening: dict[tuple[Hashable, frozenset[int]], list[tuple[int, int]]] = {}
        for leaf, body in enumerate(found, LEAVES):
            self._body = body
            self.orders.append([])
            items = [_Item(frozenset(edge.nodes), edge) for edge in body.edges]
            for number, call in enumerate(body.calls):
                items.append(_Item(frozenset().union(*call.groups), call=number))
            bare = set(range(body.rank, body.size)).difference(*(item.nodes for item in items))
            items += [_Item(frozenset([node])) for node in sorted(bare)]
            boundary = list(range(body.rank))
            if body.size > body.rank and len(_pieces(items, boundary)) == 1:
                node = _next_node(items, boundary)
                choices = opening.setdefault((body.head, _anchors(items, boundary, node)), [])
                choices.append((leaf, self._whole(items, [*boundary, node])))
            else:
                direct[body.head].append((leaf, self._whole(items, boundary)))
        for (head, _), choices in opening.items():
            inner = self._state(*self._sum(ranks[head] + 1, choices))
            direct[head].append((ONE, self._state(OPEN, ranks[head], inner)))
        for head, choices in direct.items():
            self._rows[self._heads[head]] = self._sum(ranks[head], choices)

    def _sum(self, rank: int, choices: list[tuple[int, int]]) -> tuple[int, ...]:
        self._choices += choices
        return SUM, rank, 0, 0, len(self._choices) - len(choices), len(self._choices)

    def _state(
        self, op: int, rank: int, left: int = 0, right: int = 0, first: int = 0, end: int = 0
    ) -> int:
        row = op, rank, left, right, first, end
        if row not in self._known:
            self._known[row] = len(self._rows)
            self._rows.append(row)
        return self._known[row]

    def _at(self, places: tuple[int, ...]) -> int:
        if places not in self._place_at:
            self._place_at[places] = len(self._places)
            self._places += places
        return self._place_at[places]

    def _join(self, boundary: list[int], left: _Side, right: _Side) -> int:
        at = [self._at(tuple([s.places.get(n, NONE) for n in boundary])) for s in (left, right)]
        return self._state(JOIN, len(boundary), left.state, right.state, *at)

    def _whole(self, items: list[_Item], boundary: list[int]) -> int:
        """The state that derives these items over just this boundary."""
        if len(boundary) > MAX_RANK:
            cause = f"this rule needs over {MAX_RANK} nodes at once; split it into smaller rules"
            raise InputError(cause, self.grammar.source, self.grammar.rules[self._body.rule].line)
        items = [i for i in items if i.edge or i.call is not None or i.nodes.isdisjoint(boundary)]
        pieces = _pieces(items, boundary)
        if not pieces:
            return self._state(EMPTY, len(boundary))
        # Single edges come first: they are checked at once, and spare the search the rest.
        pieces.sort(key=lambda piece: not (len(piece) == 1 and piece[0].edge))
        sides = [self._piece(piece, _met(piece, boundary)) for piece in pieces]
        rest = sides.pop()
        while sides:
            left = sides.pop()
            met = [n for n in boundary if not sides or n in left.places or n in rest.places]
            rest = _Side(self._join(met, left, rest), _places(met))
        if rest.places == _places(boundary):
            return rest.state
        return self._join(boundary, rest, _Side(self._state(EMPTY, 0), {}))

    def _piece(self, items: list[_Item], boundary: list[int]) -> _Side:
        nodes, edge, call = items[0]
        if len(items) > 1 or len(nodes) > len(boundary):
            inner = self._whole(items, [*boundary, _next_node(items, boundary)])
            return _Side(self._state(OPEN, len(boundary), inner), _places(boundary))
        if edge:
            kind = self.kinds.setdefault((edge.label, len(edge.nodes)), len(self.kinds) + 1)
            port = ports(edge.nodes, self.grammar.directed)
            at = self._at(tuple([port[node] for node in boundary]))
            return _Side(self._state(EDGE, len(boundary), kind, 0, at), _places(boundary))
        assert call is not None
        self.orders[-1].append(call)
        head, groups = self._body.calls[call]
        places = {node: place for place, group in enumerate(groups) for node in group}
        return _Side(self._heads[head], places)


def _places(boundary: list[int]) -> dict[int, int]:
    return {node: place for place, node in enumerate(boundary)}
