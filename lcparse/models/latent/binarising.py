"""Binarising a written grammar for hidden states, with the same trees and probabilities."""

from dataclasses import replace

import numpy as np

from lcparse.errors import InputError
from lcparse.grammar import analysis
from lcparse.grammar.rules import START, Grammar, Rule


def binarised(grammar: Grammar, copies: bool) -> Grammar:
    """A grammar in which no rule has more than two nonterminals on its right side.

    A longer suffix goes to a tail of its own, so that a tensor's size does not grow with its
    rule's. With `copies`, each goal is a separate copy of its symbol, so that no goal is a left
    corner.
    """
    useful = analysis.useful(grammar.rules)
    if not all(grammar.rules[r].rhs for r in useful):
        raise InputError("hidden states need a grammar with no empty rules")
    # A symbol is a nonterminal and whether it is the copy for a goal, or the suffix that a tail
    # derives.
    numbers: dict[tuple[int, bool] | tuple[tuple[int, ...]], int] = {}
    labels: list[str] = []
    names: list[str] = []
    rules: list[Rule] = []
    probs: list[float] = []
    by_lhs: dict[int, list[int]] = {}
    for r in useful:
        by_lhs.setdefault(grammar.rules[r].lhs, []).append(r)

    def number(key: tuple[int, bool] | tuple[tuple[int, ...]]) -> int:
        if key not in numbers:
            numbers[key] = len(numbers)
            agenda.append(key)
            label = grammar.nonterminals[key[0]] if len(key) == 2 else ""
            labels.append(label)
            names.append(label + "^G" * key[1] if len(key) == 2 else f"rest<{len(numbers)}>")
        return numbers[key]

    def goals(symbols: tuple[int, ...], limit: int) -> tuple[int, ...]:
        """Symbols as goals, ending in a tail if that takes more than `limit` nonterminals."""
        positions = [i for i, x in enumerate(symbols) if x >= 0]
        cut = len(symbols) if len(positions) <= limit else positions[limit - 1]
        kept = tuple(x if x < 0 else number((x, copies)) for x in symbols[:cut])
        return (*kept, number((symbols[cut:],))) if symbols[cut:] else kept

    agenda: list[tuple[int, bool] | tuple[tuple[int, ...]]] = []
    number((START, copies))
    for key in agenda:
        if len(key) == 1:
            rules.append(Rule(numbers[key], goals(key[0], 2)))
            probs.append(1)
            continue
        for r in by_lhs.get(key[0], ()):
            corner, *suffix = grammar.rules[r].rhs
            first = corner if corner < 0 else number((corner, False))
            rules.append(Rule(numbers[key], (first, *goals(tuple(suffix), 1))))
            probs.append(grammar.weights[r])
    if not rules:
        raise InputError("the grammar derives no sentence")
    return replace(
        grammar,
        nonterminals=tuple(names),
        rules=tuple(rules),
        probs=None if grammar.probs is None else np.array(probs),
        tails=frozenset(a for a, label in enumerate(labels) if not label),
        labels=tuple(labels),
    )
