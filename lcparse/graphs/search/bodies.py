"""The rules of both kinds of grammar in one form.

An NLC nonterminal whose neighbours are all terminal treats neighbours of one label alike. So it
acts as a hyperedge with one external node for each such label, which stands for all of them.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from lcparse.errors import InputError
from lcparse.graphs.grammar import HRG, GraphGrammar, Rule, Symbol
from lcparse.graphs.hypergraph import Edge

MAX_CONTEXTS = 100_000  # pairs of an NLC rule and a set of labels around it


class Call(NamedTuple):
    head: Hashable
    groups: tuple[tuple[int, ...], ...]  # for each of its external nodes, the nodes that copy it


class Body(NamedTuple):
    rule: int
    head: Hashable
    rank: int
    size: int
    edges: tuple[Edge, ...]
    calls: tuple[Call, ...]


def bodies(grammar: GraphGrammar) -> tuple[Hashable, list[Body]]:
    """The start, and the rules."""
    if grammar.kind != HRG:
        return (grammar.start, ()), list(_in_contexts(grammar))
    found = []
    for number, rule in enumerate(grammar.rules):
        calls = tuple(Call(name, tuple(zip(nodes))) for name, nodes in rule.calls)
        found.append(Body(number, rule.head, rule.rank, rule.size, rule.edges, calls))
    return grammar.start, found


def _in_contexts(grammar: GraphGrammar) -> Iterator[Body]:
    """Each NLC rule, for each set of labels that its head's neighbours can have."""
    heeded: dict[str, set[str]] = {head: set() for head in grammar.choices}
    for rule in grammar.rules:
        heeded[rule.head] |= {old.name for old, _ in rule.connections if old.terminal}
    waiting: list[tuple[str, tuple[str, ...]]] = [(grammar.start, ())]
    seen, made = set(waiting), 0
    for head, context in waiting:
        for number in grammar.choices[head]:
            rule = grammar.rules[number]
            _require_boundary(rule, grammar.source)
            if (made := made + 1) > MAX_CONTEXTS:
                cause = f"the rules meet over {MAX_CONTEXTS:,} sets of neighbouring labels"
                raise InputError(f"{cause}; use fewer labels in the instructions", grammar.source)
            size, edges, around = _embedded(rule, context)
            calls = []
            for name, (node,) in rule.calls:
                labels = tuple(sorted(around[node].keys() & heeded[name]))
                calls.append(Call((name, labels), tuple(tuple(around[node][p]) for p in labels)))
                if (name, labels) not in seen:
                    seen.add((name, labels))
                    waiting.append((name, labels))
            yield Body(number, (head, context), len(context), size, tuple(edges), tuple(calls))


def _embedded(
    rule: Rule, context: tuple[str, ...]
) -> tuple[int, list[Edge], dict[int, dict[str, list[int]]]]:
    """The number of nodes, the terminal edges, and each nonterminal's neighbours by label."""
    symbols = rule.symbols
    terminals = [node for node in range(rule.size) if symbols[node].terminal]
    number = {node: place for place, node in enumerate(terminals, len(context))}
    edges = [Edge(symbols[node].name, (number[node],)) for node in terminals]
    around: dict[int, dict[str, list[int]]] = {nodes[0]: {} for _, nodes in rule.calls}
    links = [
        (place, label, node)
        for place, label in enumerate(context)
        for node in range(rule.size)
        if (Symbol(label, True), symbols[node]) in rule.connections
    ]
    for one, two in rule.links:
        terminal, other = (one, two) if one in number else (two, one)
        links.append((number[terminal], symbols[terminal].name, other))
    for place, label, node in links:
        if node in number:
            edges.append(Edge("", (place, number[node])))
        else:
            around[node].setdefault(label, []).append(place)
    return len(context) + len(terminals), edges, around


def _require_boundary(rule: Rule, source: str | None) -> None:
    for link in rule.links:
        one, two = (rule.symbols[node] for node in link)
        if not one.terminal and not two.terminal:
            raise InputError(
                f"this rule joins the nonterminals {one.name} and {two.name}. Parsing takes NLC "
                "grammars whose nonterminal nodes are never adjacent; this one can only be sampled",
                source,
                rule.line,
            )
