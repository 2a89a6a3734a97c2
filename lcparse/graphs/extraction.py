"""Reading an HRG off graphs, along their tree decompositions.

In the styles `whole` and `context` a bag is one rule, and a nonterminal records the edges by which
its part of the graph is attached, so that samples keep the degrees and valences of the data. In
the style `split` a node's label and its children are drawn one by one, which covers much more.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, get_args

import numpy as np

from lcparse.arrays import ints, sums
from lcparse.errors import InputError
from lcparse.graphs.decomposition import Bag, decompose
from lcparse.graphs.formats.files import GraphsLike, as_graphs
from lcparse.graphs.grammar import HRG, GraphGrammar, Rule
from lcparse.graphs.graph import Graph
from lcparse.graphs.hypergraph import Edge
from lcparse.graphs.labels import FirstSpellings
from lcparse.graphs.limits import MAX_RULE_EDGES, Style
from lcparse.graphs.model import GraphModel
from lcparse.messages import report

STYLES = get_args(Style)
UNKNOWN = "<unk>"
MAX_BAG = 12  # nodes in a bag
_COVERAGE = 0.95  # that a style must promise, to be chosen
_OFTEN = 3  # times that a label must follow an edge, to get a rule of its own there

Name: TypeAlias = tuple[Any, ...]  # a stem, and what tells it from others with that stem
_Call: TypeAlias = tuple[Name, Sequence[int]]
_START, _LABEL = ("S",), ("Label",)


class _Decomposed(NamedTuple):
    bags: list[Bag]
    times: int  # that the graph was observed


class _Shape(NamedTuple):
    """A rule whose nonterminals are not yet numbered."""

    head: Name
    rank: int
    size: int
    edges: tuple[tuple[str, tuple[int, ...]], ...]
    calls: tuple[tuple[Name, tuple[int, ...]], ...]


def extract(graphs: GraphsLike, style: Style | None = None) -> GraphModel:
    """An HRG with the relative frequencies of its rules in one decomposition of each graph.

    The default `style` is the most detailed under which 95% of the graphs have no rule that is
    theirs alone, which estimates how many unseen graphs will parse. The result has its `style`.
    """
    if style not in (None, *STYLES):
        raise InputError(f"there is no style '{style}'; choose {', '.join(STYLES)}")
    usable = _usable(as_graphs(graphs))
    labels, spellings = _label_counts(usable), FirstSpellings()
    if [label for label in labels if spellings[label] != label]:
        usable = [graph.respelled(spellings) for graph in usable]
        labels = _label_counts(usable)
    by_rarity = sorted(labels, key=lambda label: (labels[label], label))
    ranks = {label: rank for rank, label in enumerate(by_rarity)}
    if not (decomposed := list(_decomposed(usable, ranks))):
        raise InputError("no graph is left to read rules off", usable[0].source)
    for chosen in [style] if style else STYLES:
        if chosen == "split":
            counts = _split_counts(decomposed)
            break
        counts, coverage = _whole_counts(decomposed, chosen == "context")
        if coverage >= _COVERAGE:
            break
    if not counts:
        cause = f"a node or a rule would have over {MAX_RULE_EDGES} edges; use --style split"
        raise InputError(cause, usable[0].source)
    return _model(counts, usable[0].directed, chosen)


def _label_counts(graphs: list[Graph]) -> Counter[str]:
    labels: Counter[str] = Counter()
    for graph in graphs:
        _add(labels, [label for label, _ in graph.edges], graph.count)
    return labels


def _add(counts: Counter[Any], items: Iterable[Any], times: int) -> None:
    """Count each of some items so many times."""
    if times == 1:
        counts.update(items)  # much faster than the loop
    else:
        for item in items:
            counts[item] += times


def _usable(graphs: list[Graph]) -> list[Graph]:
    usable = []
    for graph in graphs:
        if fault := graph.fault:
            report(fault, graph.source, graph.line)
        elif graph.count:
            usable.append(graph)
    if not usable:
        cause = "there are no graphs to read rules off; check the file and its --format"
        raise InputError(cause, graphs[0].source if graphs else None)
    for graph in usable:
        if (graph.rank, graph.directed) != (usable[0].rank, usable[0].directed):
            cause = "all graphs must be directed or all undirected, with as many external nodes"
            raise InputError(f"{cause} as the first", graph.source, graph.line)
    return usable


def _decomposed(graphs: list[Graph], ranks: dict[str, int]) -> Iterator[_Decomposed]:
    for graph in graphs:
        narrow = all(len(nodes) <= MAX_BAG for _, nodes in graph.edges)
        if narrow and (bags := decompose(graph, ranks, MAX_BAG)):
            yield _Decomposed(bags, graph.count)
        else:
            cause = f"this graph is left out, since it needs a rule of over {MAX_BAG} nodes"
            report(cause, graph.source, graph.line)


def _shape(
    head: Name,
    rank: int,
    nodes: Sequence[int],
    edges: Iterable[tuple[str, Sequence[int]]] = (),
    calls: Iterable[_Call] = (),
) -> _Shape:
    def local(some: Iterable[tuple[Any, Sequence[int]]]) -> tuple[tuple[Any, tuple[int, ...]], ...]:
        return tuple(sorted([(name, tuple(map(nodes.index, ends))) for name, ends in some]))

    return _Shape(head, rank, len(nodes), local(edges), local(calls))


def _is_crowded(bags: list[Bag]) -> bool:
    """Whether a whole bag is too much for a rule, or a node's edges for a nonterminal's name."""
    degrees = Counter([node for bag in bags for _, nodes in bag.edges for node in nodes])
    sizes = [len(bag.edges) + len(bag.children) for bag in bags]
    return max([*degrees.values(), *sizes]) > MAX_RULE_EDGES


def _whole_counts(decomposed: list[_Decomposed], context: bool) -> tuple[Counter[_Shape], float]:
    """The rules' counts, and the share of graphs that have no rule to themselves."""
    counts: Counter[_Shape] = Counter()
    owner: dict[_Shape, int | None] = {}
    for number, (bags, times) in enumerate(decomposed):
        if _is_crowded(bags):
            return Counter(), 0
        shapes = _whole_shapes(bags, context)
        _add(counts, shapes, times)
        for shape in set(shapes):
            owner[shape] = None if shape in owner or times > 1 else number
    return counts, 1 - len(set(owner.values()) - {None}) / sum(times for _, times in decomposed)


def _whole_shapes(bags: list[Bag], context: bool) -> list[_Shape]:
    """With `context`, a name also has the parent's label and how deep each attachment is."""
    meets: dict[int, dict[int, list[tuple[str, int, int]]]] = {}  # by a bag's node, an attachment
    bodies: dict[int, tuple[list[Edge], list[_Call]]] = {}
    shapes = []
    for bag in reversed(bags):
        own: dict[int, list[tuple[str, int, int]]] = {node: [] for node in bag.nodes}
        for label, nodes in bag.edges:
            for port, node in enumerate(nodes):
                own[node].append((label, port, 0))
        parent = tuple(sorted([e.label for e in bag.edges if len(e.nodes) == 1] * context))
        calls: list[_Call] = []
        for child in bag.children:
            below, attached = meets[child.nodes[-1]], child.nodes[:-1]
            name = ("X", parent, *[tuple(sorted(below[node])) for node in attached])
            calls.append((name, attached))
            shapes.append(_shape(name, len(attached), child.nodes, *bodies[child.nodes[-1]]))
            for node in attached:
                own[node] += [(label, port, deep + context) for label, port, deep in below[node]]
        if bag is bags[0]:
            shapes.append(_shape(_START, len(bag.nodes), bag.nodes, bag.edges, calls))
        else:
            meets[bag.nodes[-1]], bodies[bag.nodes[-1]] = own, (bag.edges, calls)
    return shapes


def _split_counts(decomposed: list[_Decomposed]) -> Counter[_Shape]:
    counts: Counter[_Shape] = Counter()
    labels: Counter[tuple[Name, str]] = Counter()
    for bags, times in decomposed:
        met: list[tuple[Name, str]] = []
        for bag in bags:
            _add(counts, _split_shapes(bag, bag is bags[0], met), times)
        _add(labels, met, times)
    totals: Counter[str] = Counter()
    for (_, label), count in labels.items():
        totals[label] += count
    rare = {label for label, count in totals.items() if count == 1}
    for (name, label), count in labels.items():
        own, word = count >= _OFTEN, [(UNKNOWN if label in rare else label, [0])]
        counts[_shape(name, 1, [0], word)] += (count - 1) * own
        # Every label stays possible after every edge.
        counts[_shape(name, 1, [0], calls=[(_LABEL, [0])])] += 1 if own else count
        counts[_shape(_LABEL, 1, [0], word)] += 1 if own else count
    return +counts


def _split_shapes(bag: Bag, root: bool, labels: list[tuple[Name, str]]) -> Iterator[_Shape]:
    """A Step to the bag's node, with its labels, and then a chain of Links and of children."""
    links = sorted((e for e in bag.edges if len(e.nodes) != 1), key=lambda e: (sorted(e.nodes), e))
    first = [] if root or not links else [links.pop()]
    after = ("After", *[(label, nodes.index(bag.nodes[-1])) for label, nodes in first])
    own = [(label, nodes) for label, nodes in bag.edges if len(nodes) == 1]
    labels.extend((after, label) for label, _ in own)
    calls: list[_Call] = [(after, nodes) for _, nodes in own]
    if first:
        step = _call("Step", first[0].nodes)
        yield _shape(step[0], len(step[1]), step[1], first, calls)
        calls = [step]
    items = [_call("Link", nodes) for _, nodes in links]
    for link, (head, met) in zip(links, items, strict=True):
        yield _shape(head, len(met), met, [link])
    items += sorted((_call("Part", child.nodes[:-1]) for child in bag.children), reverse=True)
    rest = _call("Rest", bag.nodes[-1:])
    yield _shape(rest[0], len(rest[1]), rest[1])
    for item in reversed(items):
        head, met = _call("Rest", [*item[1], *rest[1]])
        yield _shape(head, len(met), met, calls=[item, rest])
        rest = head, met
    rank = len(bag.nodes) - (not root)
    yield _shape(_START if root else ("Part", rank), rank, bag.nodes, calls=[*calls, rest])


def _call(stem: str, nodes: Iterable[int]) -> _Call:
    met = sorted(set(nodes))
    return (stem, len(met)), met


def _model(counts: Counter[_Shape], directed: bool, style: str) -> GraphModel:
    uses: Counter[Name] = Counter()
    for shape, count in counts.items():
        uses[shape.head] += count
    names: dict[Name, str] = {}
    stems: Counter[str] = Counter()
    for name in sorted(uses, key=lambda name: (name != _START, -uses[name], name)):
        stems[name[0]] += 1
        names[name] = name[0] if name in (_START, _LABEL) else f"{name[0]}{stems[name[0]]}"
    place = {name: number for number, name in enumerate(names)}
    shapes = sorted(counts, key=lambda shape: (place[shape.head], -counts[shape], shape))
    rules = tuple(
        Rule(
            names[head],
            rank,
            size,
            tuple(Edge(*edge) for edge in edges),
            tuple(Edge(names[name], nodes) for name, nodes in calls),
        )
        for head, rank, size, edges, calls in shapes
    )
    unknown = UNKNOWN if _shape(_LABEL, 1, [0], [(UNKNOWN, [0])]) in counts else None
    grammar = GraphGrammar(HRG, names[_START], rules, directed, unknown)
    switch, masses = ints(grammar.switch), np.array([counts[shape] for shape in shapes], float)
    return GraphModel(grammar, masses / sums(switch, masses, 0)[switch], style=style)
