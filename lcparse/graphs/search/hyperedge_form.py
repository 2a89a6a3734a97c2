"""The rules of both kinds of grammar in one form, that of hyperedge replacement.

An NLC nonterminal whose neighbours are all terminal treats the neighbours of one label alike. So
it acts as a hyperedge with one external node for each such label, which stands for all of them.
The set of those labels is its *context*, and its rules are copied for each context that can arise.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from lcparse.errors import InputError
from lcparse.graphs.grammar import HRG, GraphGrammar, Rule, Symbol
from lcparse.graphs.hypergraph import Edge

MAX_CONTEXTS = 100_000  # pairs of an NLC rule and a set of labels around it


class NonterminalEdge(NamedTuple):
    head: Hashable
    groups: tuple[tuple[int, ...], ...]  # by external node, the rule's nodes that it stands for


class HyperedgeRule(NamedTuple):
    """The grammar's rule number `rule`. Under an NLC grammar, `head` includes a context."""

    rule: int
    head: Hashable
    rank: int
    size: int
    edges: tuple[Edge, ...]
    nonterminals: tuple[NonterminalEdge, ...]


def hyperedge_rules(grammar: GraphGrammar) -> tuple[Hashable, list[HyperedgeRule]]:
    """The start symbol, and the rules."""
    if grammar.kind != HRG:
        return (grammar.start, ()), list(_in_contexts(grammar))
    rules = []
    for number, rule in enumerate(grammar.rules):
        nonterminals = tuple(
            NonterminalEdge(name, tuple(zip(nodes))) for name, nodes in rule.nonterminals
        )
        rules.append(
            HyperedgeRule(number, rule.head, rule.rank, rule.size, rule.edges, nonterminals)
        )
    return grammar.start, rules


def _in_contexts(grammar: GraphGrammar) -> Iterator[HyperedgeRule]:
    """Each NLC rule, for each set of labels that its head's neighbours can have."""
    connected: dict[str, set[str]] = {head: set() for head in grammar.choices}
    for rule in grammar.rules:
        connected[rule.head] |= {old.name for old, _ in rule.connections if old.terminal}
    agenda: list[tuple[str, tuple[str, ...]]] = [(grammar.start, ())]
    seen, count = set(agenda), 0
    for head, context in agenda:
        for number in grammar.choices[head]:
            rule = grammar.rules[number]
            _require_boundary(rule, grammar.source)
            if (count := count + 1) > MAX_CONTEXTS:
                cause = f"the rules meet over {MAX_CONTEXTS:,} sets of neighbouring labels"
                raise InputError(f"{cause}; use fewer labels in the instructions", grammar.source)
            size, edges, around = _embedded(rule, context)
            nonterminals = []
            for name, (node,) in rule.nonterminals:
                labels = tuple(sorted(around[node].keys() & connected[name]))
                nonterminals.append(
                    NonterminalEdge((name, labels), tuple(tuple(around[node][p]) for p in labels))
                )
                if (name, labels) not in seen:
                    seen.add((name, labels))
                    agenda.append((name, labels))
            yield HyperedgeRule(
                number, (head, context), len(context), size, tuple(edges), tuple(nonterminals)
            )


def _embedded(
    rule: Rule, context: tuple[str, ...]
) -> tuple[int, list[Edge], dict[int, dict[str, list[int]]]]:
    """The number of nodes, the terminal edges, and each nonterminal's neighbours by label."""
    symbols = rule.symbols
    terminals = [node for node in range(rule.size) if symbols[node].terminal]
    number = {node: index for index, node in enumerate(terminals, len(context))}
    edges = [Edge(symbols[node].name, (number[node],)) for node in terminals]
    around: dict[int, dict[str, list[int]]] = {nodes[0]: {} for _, nodes in rule.nonterminals}
    links = [
        (index, label, node)
        for index, label in enumerate(context)
        for node in range(rule.size)
        if (Symbol(label, True), symbols[node]) in rule.connections
    ]
    for one, two in rule.links:
        terminal, other = (one, two) if one in number else (two, one)
        links.append((number[terminal], symbols[terminal].name, other))
    for index, label, node in links:
        if node in number:
            edges.append(Edge("", (index, number[node])))
        else:
            around[node].setdefault(label, []).append(index)
    return len(context) + len(terminals), edges, around


def _require_boundary(rule: Rule, source: str | None) -> None:
    """Refuse a rule unless it could be in a boundary NLC grammar, which joins no nonterminals."""
    for link in rule.links:
        one, two = (rule.symbols[node] for node in link)
        if not one.terminal and not two.terminal:
            raise InputError(
                f"this rule joins the nonterminals {one.name} and {two.name}. Parsing takes NLC "
                "grammars whose nonterminal nodes are never adjacent; this one can only be sampled",
                source,
                rule.line,
            )
