"""Graph grammars as text: `S(x, y) -> 'a'(x, z) S(z, y) [0.5]`."""

import math
from collections.abc import Iterator

import numpy as np

from lcparse.arrays import Floats, ints, sums
from lcparse.errors import InputError
from lcparse.formats.text import excerpt
from lcparse.grammar.rules import ROUNDING
from lcparse.graphs.formats.records import content_lines
from lcparse.graphs.formats.text_reader import (
    Term,
    Token,
    external_nodes,
    parse_edges,
    parse_label,
    tokenize,
)
from lcparse.graphs.formats.text_writer import format_edges, format_label, format_nodes
from lcparse.graphs.grammar import HRG, NLC, GraphGrammar, Rule, Symbol
from lcparse.graphs.labels import FirstSpellings
from lcparse.graphs.limits import MAX_RANK, MAX_RULE_EDGES

_EXAMPLE = "S(x, y) -> 'a'(x, z) S(z, y)"
_DIRECTIVES = "the directives are %hrg, %nlc, %undirected, %start S and %unknown 'label'"


def parse_grammar(content: str, source: str | None = None) -> tuple[GraphGrammar, Floats]:
    """A grammar and its rules' probabilities, which are uniform if it gives none."""
    reader = _RuleCollector()
    for line, text in content_lines(content):
        try:
            reader.read(tokenize(text), line)
        except InputError as error:
            raise InputError(error.cause, source, line) from None
    if not reader.rules:
        raise InputError(f"the grammar has no rules; a rule looks like {_EXAMPLE}", source)
    merged: dict[Rule, float] = {}
    weighted = any(prob is not None for _, prob in reader.rules)
    for rule, prob in reader.rules:
        if weighted and prob is None:
            cause = (
                "this rule has no probability, but others do; give each one, like [0.5], or none"
            )
            raise InputError(cause, source, rule.line)
        merged[rule] = 1 if prob is None else merged.get(rule, 0) + prob
    rules, directed = tuple(merged), reader.kind == HRG and reader.directed
    start = reader.start or rules[0].head
    grammar = GraphGrammar(reader.kind, start, rules, directed, reader.unknown, source)
    _check(grammar)
    probs, switch = np.array(list(merged.values()), np.float64), ints(grammar.switch)
    totals = sums(switch, probs, 0)
    for total, (head, numbers) in zip(totals, grammar.choices.items(), strict=True):
        if weighted and not abs(total - 1) <= ROUNDING:
            cause = f"the probabilities of {head} sum to {total:.6g}, not 1"
            raise InputError(cause, source, rules[numbers[0]].line)
    totals[abs(totals - 1) < 1e-12] = 1  # so that a grammar reads back bit for bit
    return grammar, probs / totals[switch]


def format_grammar(grammar: GraphGrammar, probs: Floats) -> str:
    lines = [f"%{grammar.kind}"]
    if grammar.kind == HRG and not grammar.directed:
        lines.append("%undirected")
    if grammar.start != grammar.rules[0].head:
        lines.append(f"%start {format_label(grammar.start, False)}")
    if grammar.unknown:
        lines.append(f"%unknown {format_label(grammar.unknown, True)}")
    for rule, prob in zip(grammar.rules, probs.tolist(), strict=True):
        lines.append(f"{format_rule(rule)} [{prob!r}]")
    return "\n".join(lines) + "\n"


def format_rule(rule: Rule) -> str:
    head = format_label(rule.head, False) + format_nodes(range(rule.rank)) * (rule.rank > 0)
    parts = [head, "->", format_edges(rule.size, rule.rank, rule.edges, rule.nonterminals)]
    if rule.connections:
        parts += [
            ":",
            *(f"({format_label(*p)}, {format_label(*q)})" for p, q in sorted(rule.connections)),
        ]
    return " ".join(filter(None, parts))


class _RuleCollector:
    """Gathers the directives and the rules of a grammar, line by line."""

    def __init__(self) -> None:
        self.kind, self.directed = HRG, True
        self.start: str | None = None
        self.unknown: str | None = None
        self.rules: list[tuple[Rule, float | None]] = []
        self._head: Term | None = None  # the last left side, which a line that starts with | shares
        self._spellings = FirstSpellings()

    def read(self, tokens: list[Token], line: int) -> None:
        match tokens:
            case ["%", *words]:
                return self._directive(words)
            case [Term(Symbol(_, False)) as head, "->" | "→", *rest]:
                self._head = head
            case [Term(Symbol(_, False) as name, None), Term(None, nodes), "->" | "→", *rest]:
                self._head = Term(name, nodes)
            case ["|", *rest] if self._head:
                pass
            case _:
                raise InputError(f"expected a graph grammar's rule, like {_EXAMPLE}")
        self.rules += [self._rule(alternative, line) for alternative in _split(rest, "|")]
        return None

    def _directive(self, words: list[Token]) -> None:
        match words:
            case [Term(Symbol("hrg" | "nlc" as kind, False), None)]:
                self.kind = kind
            case [Term(Symbol("undirected", False), None)]:
                self.directed = False
            case [Term(Symbol("start", False), None), Term(Symbol(name, False), None)]:
                self.start = self._spellings[name]
            case [Term(Symbol("unknown", False), None), Term(Symbol(name, True), None)]:
                self.unknown = self._spellings[name]
            case _:
                raise InputError(_DIRECTIVES)

    def _rule(self, tokens: list[Token], line: int) -> tuple[Rule, float | None]:
        assert self._head and self._head.symbol
        prob = None
        if tokens and isinstance(last := tokens[-1], str) and last[0] == "[":
            prob, tokens = _probability(last), tokens[:-1]
        colon = tokens.index(":") if ":" in tokens else len(tokens)
        nodes = external_nodes(self._head)
        rank, connections = len(nodes), frozenset(map(_connection, tokens[colon + 1 :]))
        edges, nonterminals = parse_edges(tokens[:colon], nodes)
        head = self._head.symbol.name
        if not head or "->" in head:
            raise InputError("a nonterminal's name cannot be empty or hold an arrow")
        rule = Rule(head, rank, len(nodes), tuple(edges), tuple(nonterminals), connections, line)
        return rule.respelled(self._spellings), prob


def _split(tokens: list[Token], mark: str) -> Iterator[list[Token]]:
    start = 0
    for index, token in enumerate([*tokens, mark]):
        if token == mark:
            yield tokens[start:index]
            start = index + 1


def _probability(token: str) -> float:
    try:
        prob = float(token[1:-1])
    except ValueError:
        prob = math.nan
    if not 0 <= prob < math.inf:
        raise InputError(f"{excerpt(token)} is no probability; write one like [0.25] or [1e-5]")
    return prob


def _connection(token: Token) -> tuple[Symbol, Symbol]:
    match token:
        case Term(None, [old, new]):
            return parse_label(old), parse_label(new)
    raise InputError("a connection instruction is a pair of labels, like ('a', B)")


def _check(grammar: GraphGrammar) -> None:
    if grammar.start not in grammar.choices:
        raise InputError(f"the start symbol {grammar.start} has no rules", grammar.source)
    for rule in grammar.rules:
        fault = _nlc_fault if grammar.kind == NLC else _hrg_fault
        if cause := _any_fault(grammar, rule) or fault(grammar, rule):
            raise InputError(cause, grammar.source, rule.line)


def _any_fault(grammar: GraphGrammar, rule: Rule) -> str | None:
    """What is wrong with a rule, under either kind of grammar."""
    named = [name for pair in rule.connections for name, terminal in pair if not terminal]
    for name in [call.label for call in rule.nonterminals] + sorted(named):
        if name not in grammar.choices:
            return f"{name} has no rules; if it is a terminal label, put it in quotes"
    edges = rule.edges + rule.nonterminals
    if max(len(edges), rule.size) > MAX_RULE_EDGES:
        return f"this rule has over {MAX_RULE_EDGES} edges or nodes; split it into smaller rules"
    if max([rule.rank, *(len(edge.nodes) for edge in edges)]) > MAX_RANK:
        return f"an edge can have at most {MAX_RANK} nodes"
    return None


def _hrg_fault(grammar: GraphGrammar, rule: Rule) -> str | None:
    if rule.connections:
        return "only an NLC grammar has connection instructions; put %nlc on the first line"
    for name, nodes in [(rule.head, tuple(range(rule.rank))), *rule.nonterminals]:
        first = grammar.rules[grammar.choices[name][0]]
        if len(nodes) != first.rank:
            return f"{name} has {len(nodes)} nodes here, but {first.rank} at line {first.line}"
        if len(set(nodes)) < len(nodes):
            return f"the nodes of the nonterminal {name} must be distinct"
    return None


def _nlc_fault(grammar: GraphGrammar, rule: Rule) -> str | None:
    if rule.rank:
        return f"an NLC rule rewrites a node, so write {rule.head} -> with no external nodes"
    labels = [*(edge for edge in rule.edges if len(edge.nodes) == 1), *rule.nonterminals]
    if sorted(nodes for _, nodes in labels) != list(zip(range(rule.size))):
        return "each node of an NLC rule has one label, as in 'a'(x) B(y) (x, y)"
    links = {frozenset(nodes) for label, nodes in rule.edges if not label and len(nodes) == 2}
    if len(links) < len(rule.links) or any(len(link) < 2 for link in links):
        return "an edge of an NLC rule has no label and joins two nodes once, as in (x, y)"
    return None
