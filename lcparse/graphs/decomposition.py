"""Tree decompositions of graphs, by depth-first search.

Each node's bag holds the node and those of its ancestors that its subtree has edges to. So each
bag adds one node next to the last, which is what lets the parser find that node at once.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from lcparse.graphs.graph import Graph
from lcparse.graphs.hypergraph import Edge

# A cap on the rounds of colour refinement, as a rule of thumb. Without one, a path would take a
# round for every two nodes, and so quadratic time.
_ROUNDS = 32

_Key: TypeAlias = tuple[int, list[int], int]  # a node's degree, labels and colour


class Bag(NamedTuple):
    """A node of the decomposition. Graph nodes are numbered as the search meets them."""

    nodes: list[int]  # ascending: the attachments, and then the new node unless this is the root
    edges: list[Edge]  # those whose last node is the new one
    children: list["Bag"]


def _colours(graph: Graph, rarity: Mapping[str, int]) -> list[int]:
    """Colour refinement, so that the search does not depend on how the nodes are numbered."""
    colours, distinct = [min(node, graph.rank) for node in range(graph.size)], 0
    for _ in range(_ROUNDS):
        before, distinct = distinct, len(set(colours))
        if not before < distinct < graph.size:  # stable, or every node has its own colour
            break
        totals = colours.copy()
        for label, nodes in graph.edges:
            ends = [colours[node] for node in nodes]
            hash_ = hash((rarity[label], *(ends if graph.directed else sorted(ends))))
            for port, node in enumerate(nodes):
                totals[node] += hash((hash_, port)) if graph.directed else hash_
        colours = [hash((total, old)) for total, old in zip(totals, colours, strict=True)]
    return colours


def decompose(graph: Graph, rarity: Mapping[str, int], width: int) -> list[Bag] | None:
    """The bags, each before its children, or None if one has more nodes than `width`.

    `rarity` numbers the labels from the rarest. The search starts from the external nodes, or else
    at a node of least degree and rarest label. If a bag is then too wide, as in a wheel whose
    hub is found last, it starts again and prefers nodes of the greatest degree.
    """
    incident: list[list[Edge]] = [[] for _ in range(graph.size)]
    for edge in graph.edges:
        for node in edge.nodes:
            incident[node].append(edge)
    colours = _colours(graph, rarity)
    for sign in (1, -1):
        keys = [
            (sign * len(edges), sorted([rarity[label] for label, _ in edges]), colour)
            for edges, colour in zip(incident, colours, strict=True)
        ]
        if _add_attachments(bags := _depth_first_bags(graph, rarity, incident, keys), width):
            return bags
    return None


def _depth_first_bags(
    graph: Graph, rarity: Mapping[str, int], incident: list[list[Edge]], keys: list[_Key]
) -> list[Bag]:
    """Bags that hold only their new nodes. The search takes nodes in the order of their `keys`."""

    def neighbours(node: int) -> Iterator[int]:
        steps = [
            (ends[0] != node and graph.directed, rarity[label], keys[other], other)
            for label, ends in incident[node]
            for other in ends
            if other not in number
        ]
        return (step[-1] for step in sorted(steps))

    number = {node: node for node in range(graph.rank)}
    bags = [Bag(list(number), [], [])]
    starts = [other for node in reversed(range(graph.rank)) for other in neighbours(node)]
    stack = [(bags[0], iter(starts + sorted(range(graph.size), key=keys.__getitem__)))]
    while stack:
        for node in stack[-1][1]:
            if node not in number:
                number[node] = len(number)
                bags.append(Bag([number[node]], [], []))
                stack[-1][0].children.append(bags[-1])
                stack.append((bags[-1], neighbours(node)))
                break
        else:
            stack.pop()
    for label, nodes in graph.edges:
        ends = [number[node] for node in nodes]
        owner = bags[max(max(ends, default=-1) - graph.rank + 1, 0)]
        owner.edges.append(Edge(label, tuple(ends if graph.directed else sorted(ends))))
    return bags


def _add_attachments(bags: list[Bag], width: int) -> bool:
    """Add each bag's attachments to its nodes, and tell whether all stay within the width."""
    for bag in reversed(bags[1:]):
        attached = set(bag.nodes).union(*[nodes for _, nodes in bag.edges])
        bag.nodes[:] = sorted(attached.union(*[child.nodes[:-1] for child in bag.children]))
        if len(bag.nodes) > width:
            return False
    return len(bags[0].nodes) <= width
