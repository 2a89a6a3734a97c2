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
# These two are rules of thumb, with no recorded tuning.
_COVERAGE = 0.95  # the estimated share of new graphs that must parse, for a style to be the default
_MIN_OWN_RULE = 3  # times that a node label must follow an edge, to get a rule of its own there

# A nonterminal before it is numbered: the stem of its name, and then what it records.
Name: TypeAlias = tuple[Any, ...]
_NonterminalEdge: TypeAlias = tuple[Name, Sequence[int]]
_START, _LABEL = ("S",), ("Label",)


class _Decomposed(NamedTuple):
    bags: list[Bag]
    times: int  # that the graph was observed


class _DraftRule(NamedTuple):
    """A rule whose nonterminals are not yet numbered."""

    head: Name
    rank: int
    size: int
    edges: tuple[tuple[str, tuple[int, ...]], ...]
    nonterminals: tuple[tuple[Name, tuple[int, ...]], ...]


def extract(graphs: GraphsLike, style: Style | None = None) -> GraphModel:
    """Read an HRG off graphs, with the relative frequencies of its rules.

    The rules come from one tree decomposition of each graph.

    Parameters
    ----------
    graphs : path, list or dict
        The graphs. A dict gives the count of each.
    style : {"context", "whole", "split"}, optional
        How detailed the rules are, from most to least. The default is the first under which 95% of
        the graphs have no rule that is theirs alone. That is a leave-one-out estimate of how many
        new graphs will parse.

    Returns
    -------
    GraphModel
        The model, with the chosen `style`.
    """
    if style not in (None, *STYLES):
        raise InputError(f"there is no style '{style}'; choose {', '.join(STYLES)}")
    usable = _usable(as_graphs(graphs))
    labels, spellings = _label_counts(usable), FirstSpellings()
    if [label for label in labels if spellings[label] != label]:
        usable = [graph.respelled(spellings) for graph in usable]
        labels = _label_counts(usable)
    by_rarity = sorted(labels, key=lambda label: (labels[label], label))
    rarity = {label: rank for rank, label in enumerate(by_rarity)}
    if not (decomposed := list(_decomposed(usable, rarity))):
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
    """The graphs that have no fault. They must agree in direction and in rank."""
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


def _decomposed(graphs: list[Graph], rarity: dict[str, int]) -> Iterator[_Decomposed]:
    for graph in graphs:
        narrow = all(len(nodes) <= MAX_BAG for _, nodes in graph.edges)
        if narrow and (bags := decompose(graph, rarity, MAX_BAG)):
            yield _Decomposed(bags, graph.count)
        else:
            cause = f"this graph is left out, since it needs a rule of over {MAX_BAG} nodes"
            report(cause, graph.source, graph.line)


def _draft_rule(
    head: Name,
    rank: int,
    nodes: Sequence[int],
    edges: Iterable[tuple[str, Sequence[int]]] = (),
    nonterminals: Iterable[_NonterminalEdge] = (),
) -> _DraftRule:
    """A rule on these nodes of a graph, renumbered from 0 and with its edges sorted."""

    def local(
        edges: Iterable[tuple[Any, Sequence[int]]],
    ) -> tuple[tuple[Any, tuple[int, ...]], ...]:
        return tuple(sorted([(name, tuple(map(nodes.index, ends))) for name, ends in edges]))

    return _DraftRule(head, rank, len(nodes), local(edges), local(nonterminals))


def _is_crowded(bags: list[Bag]) -> bool:
    """Whether a whole bag is too much for a rule, or a node's edges for a nonterminal's name."""
    degrees = Counter([node for bag in bags for _, nodes in bag.edges for node in nodes])
    sizes = [len(bag.edges) + len(bag.children) for bag in bags]
    return max([*degrees.values(), *sizes]) > MAX_RULE_EDGES


def _whole_counts(
    decomposed: list[_Decomposed], context: bool
) -> tuple[Counter[_DraftRule], float]:
    """The rules' counts, and the share of graphs that have no rule to themselves."""
    counts: Counter[_DraftRule] = Counter()
    owner: dict[_DraftRule, int | None] = {}
    for number, (bags, times) in enumerate(decomposed):
        if _is_crowded(bags):
            return Counter(), 0
        drafts = _whole_rules(bags, context)
        _add(counts, drafts, times)
        for draft in set(drafts):
            owner[draft] = None if draft in owner or times > 1 else number
    return counts, 1 - len(set(owner.values()) - {None}) / sum(times for _, times in decomposed)


def _whole_rules(bags: list[Bag], context: bool) -> list[_DraftRule]:
    """A rule for each bag.

    A nonterminal records the edges by which its subtree meets each attachment. With `context`, it
    also records how deep each of them is, and the parent's label.
    """
    # By a bag's new node and then by attachment: the label, port and depth of each edge below it.
    edges_below: dict[int, dict[int, list[tuple[str, int, int]]]] = {}
    bodies: dict[int, tuple[list[Edge], list[_NonterminalEdge]]] = {}
    drafts = []
    for bag in reversed(bags):
        incident: dict[int, list[tuple[str, int, int]]] = {node: [] for node in bag.nodes}
        for label, nodes in bag.edges:
            for port, node in enumerate(nodes):
                incident[node].append((label, port, 0))
        parent = tuple(sorted([e.label for e in bag.edges if len(e.nodes) == 1] * context))
        nonterminals: list[_NonterminalEdge] = []
        for child in bag.children:
            below, attached = edges_below[child.nodes[-1]], child.nodes[:-1]
            name = ("X", parent, *[tuple(sorted(below[node])) for node in attached])
            nonterminals.append((name, attached))
            drafts.append(_draft_rule(name, len(attached), child.nodes, *bodies[child.nodes[-1]]))
            for node in attached:
                incident[node] += [
                    (label, port, depth + context) for label, port, depth in below[node]
                ]
        if bag is bags[0]:
            drafts.append(_draft_rule(_START, len(bag.nodes), bag.nodes, bag.edges, nonterminals))
        else:
            edges_below[bag.nodes[-1]], bodies[bag.nodes[-1]] = incident, (bag.edges, nonterminals)
    return drafts


def _split_counts(decomposed: list[_Decomposed]) -> Counter[_DraftRule]:
    """The rules' counts. Node labels that occur once become the unknown label."""
    counts: Counter[_DraftRule] = Counter()
    labels: Counter[tuple[Name, str]] = Counter()
    for bags, times in decomposed:
        bag_labels: list[tuple[Name, str]] = []
        for bag in bags:
            _add(counts, _split_rules(bag, bag is bags[0], bag_labels), times)
        _add(labels, bag_labels, times)
    totals: Counter[str] = Counter()
    for (_, label), count in labels.items():
        totals[label] += count
    rare = {label for label, count in totals.items() if count == 1}
    for (name, label), count in labels.items():
        is_frequent, labelled = count >= _MIN_OWN_RULE, [(UNKNOWN if label in rare else label, [0])]
        counts[_draft_rule(name, 1, [0], labelled)] += (count - 1) * is_frequent
        # Some mass backs off to Label, so that every label stays possible after every edge.
        counts[_draft_rule(name, 1, [0], nonterminals=[(_LABEL, [0])])] += (
            1 if is_frequent else count
        )
        counts[_draft_rule(_LABEL, 1, [0], labelled)] += 1 if is_frequent else count
    return +counts


def _split_rules(bag: Bag, root: bool, labels: list[tuple[Name, str]]) -> Iterator[_DraftRule]:
    """The rules for one bag, binarised. Its node's labels are added to `labels`.

    With each nonterminal's nodes left out, they are:

        Part → Step Rest       the bag
        Step → edge After …    the edge that leads to its node, and that node's labels
        Rest → Link Rest       another edge of the bag
             | Part Rest       a child
             | nothing
    """
    links = sorted((e for e in bag.edges if len(e.nodes) != 1), key=lambda e: (sorted(e.nodes), e))
    entry = [] if root or not links else [links.pop()]
    after = ("After", *[(label, nodes.index(bag.nodes[-1])) for label, nodes in entry])
    node_labels = [(label, nodes) for label, nodes in bag.edges if len(nodes) == 1]
    labels.extend((after, label) for label, _ in node_labels)
    nonterminals: list[_NonterminalEdge] = [(after, nodes) for _, nodes in node_labels]
    if entry:
        step = _nonterminal_edge("Step", entry[0].nodes)
        yield _draft_rule(step[0], len(step[1]), step[1], entry, nonterminals)
        nonterminals = [step]
    items = [_nonterminal_edge("Link", nodes) for _, nodes in links]
    for link, (head, attached) in zip(links, items, strict=True):
        yield _draft_rule(head, len(attached), attached, [link])
    items += sorted(
        (_nonterminal_edge("Part", child.nodes[:-1]) for child in bag.children), reverse=True
    )
    rest = _nonterminal_edge("Rest", bag.nodes[-1:])
    yield _draft_rule(rest[0], len(rest[1]), rest[1])
    for item in reversed(items):
        head, attached = _nonterminal_edge("Rest", [*item[1], *rest[1]])
        yield _draft_rule(head, len(attached), attached, nonterminals=[item, rest])
        rest = head, attached
    rank = len(bag.nodes) - (not root)
    yield _draft_rule(
        _START if root else ("Part", rank), rank, bag.nodes, nonterminals=[*nonterminals, rest]
    )


def _nonterminal_edge(stem: str, nodes: Iterable[int]) -> _NonterminalEdge:
    attached = sorted(set(nodes))
    return (stem, len(attached)), attached


def _model(counts: Counter[_DraftRule], directed: bool, style: str) -> GraphModel:
    """Name the nonterminals by their frequency, and normalise the counts."""
    uses: Counter[Name] = Counter()
    for draft, count in counts.items():
        uses[draft.head] += count
    names: dict[Name, str] = {}
    stems: Counter[str] = Counter()
    for name in sorted(uses, key=lambda name: (name != _START, -uses[name], name)):
        stems[name[0]] += 1
        names[name] = name[0] if name in (_START, _LABEL) else f"{name[0]}{stems[name[0]]}"
    order = {name: number for number, name in enumerate(names)}
    drafts = sorted(counts, key=lambda draft: (order[draft.head], -counts[draft], draft))
    rules = tuple(
        Rule(
            names[head],
            rank,
            size,
            tuple(Edge(*edge) for edge in edges),
            tuple(Edge(names[name], nodes) for name, nodes in nonterminals),
        )
        for head, rank, size, edges, nonterminals in drafts
    )
    unknown = UNKNOWN if _draft_rule(_LABEL, 1, [0], [(UNKNOWN, [0])]) in counts else None
    grammar = GraphGrammar(HRG, names[_START], rules, directed, unknown)
    switch, frequencies = ints(grammar.switch), np.array([counts[draft] for draft in drafts], float)
    return GraphModel(grammar, frequencies / sums(switch, frequencies, 0)[switch], style=style)
