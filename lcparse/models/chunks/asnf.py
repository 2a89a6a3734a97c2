"""From ordinary PCFGs to Abstraction Super-structuring Normal Form (ASNF), and back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from lcparse.arrays import ints
from lcparse.errors import InputError
from lcparse.grammar.core import Core
from lcparse.grammar.rules import START, Grammar, Production, Word
from lcparse.models.chunks.names import SymbolNames
from lcparse.models.chunks.structure import (
    BOUNDARY,
    NO_LINKS,
    UNKNOWN,
    Mixture,
    Structure,
    as_pairs,
)


class ConvertedGrammar(NamedTuple):
    mixture: Mixture
    names: dict[int, str]  # of the abstractions that were the grammar's nonterminals
    empty_prob: float  # that the start symbol derives the empty string


def from_grammar(grammar: Grammar) -> ConvertedGrammar:
    """A mixture whose generators are the alternatives of a PCFG's start symbol.

    Each nonterminal becomes an abstraction, conditioned on not being empty, and each right-hand
    side is binarised into super-structures. The unknown word is a generator with probability zero,
    and the end switch is uniform.
    """
    core = Core(grammar)
    weights, (empty_prob, _) = core.conditioned(grammar.weights)
    if not core.rules:
        raise InputError("the grammar derives no words, so it has no generators; check its rules")
    num_atomics = len(grammar.words) + 1
    superstructures: dict[tuple[int, int], int] = {}

    def concatenate(left: int, right: int) -> int:
        return superstructures.setdefault((left, right), num_atomics + len(superstructures))

    # A grammar writes word `w` as `~w`, so its atomic `w + 1` is minus that. Abstractions can be
    # numbered only after the super-structures, so until then nonterminal `a` is written `~a`.
    bodies = ints(
        [reduce(concatenate, [-x if x < 0 else ~x for x in rhs]) for _, rhs in core.rules]
    )
    nonterminals = sorted({x for _, rhs in core.rules for x in rhs if x >= 0})
    first_abstraction = num_atomics + len(superstructures)
    number = np.arange(first_abstraction + core.size)
    number[~ints(nonterminals)] = first_abstraction + np.arange(len(nonterminals))

    of_start, of_others = core.lhs == START, np.flatnonzero(np.isin(core.lhs, nonterminals))
    of_others = of_others[np.argsort(core.lhs[of_others], kind="stable")]
    structure = Structure(
        words=grammar.words,
        superstructures=number[as_pairs(list(superstructures))],
        members=as_pairs(number[np.column_stack((~core.lhs[of_others], bodies[of_others]))]),
        generators=np.append(number[bodies[of_start]], UNKNOWN),
    )
    counts = np.concatenate((weights[of_start], [0], weights[of_others], [1, 1]))
    # Compiling out empty rules may have added nonterminals, which have no names.
    named = [a for a in nonterminals if a < len(grammar.nonterminals)]
    names = {int(number[~a]): grammar.nonterminals[a] for a in named}
    mixture = Mixture(structure, structure.switches(counts).probs)
    return ConvertedGrammar(mixture, names, float(empty_prob))


def to_asnf(grammar: Grammar) -> Grammar:
    """A PCFG in the normal form that gives every sentence the same probability.

    If the empty sentence is possible, the start symbol has one more rule for it.
    """
    mixture, given_names, empty_prob = from_grammar(grammar)
    names = SymbolNames(mixture.structure, given_names)
    start = grammar.nonterminals[START]
    start = names.unused(start + "_" * (start in names.nonterminals))
    rules = [
        Production(start, [], empty_prob),
        *_mixture_rules(mixture, names, start, 1 - empty_prob),
    ]
    return _completed(rules, mixture, names)


def _generators(mixture: Mixture) -> Iterator[tuple[int, float]]:
    """Each generator, with its probability in the mixture."""
    generators = mixture.structure.generators.tolist()
    return zip(generators, mixture.probs[: len(generators)].tolist(), strict=True)


def _mixture_rules(
    mixture: Mixture, names: SymbolNames, lhs: str, scale: float = 1
) -> Iterator[Production]:
    for generator, prob in _generators(mixture):
        yield Production(lhs, [names.nonterminals[generator]], prob * scale)


def _completed(top_rules: list[Production], mixture: Mixture, names: SymbolNames) -> Grammar:
    """A grammar of these rules, the start symbol's first, and those of every symbol they reach."""
    structure, productions = mixture.structure, [rule for rule in top_rules if rule.prob]
    unreached = {name: symbol for symbol, name in enumerate(names.nonterminals)}
    for rule in productions:  # the list grows as symbols are reached
        for name in rule.rhs:
            if isinstance(name, Word) or (symbol := unreached.pop(name, None)) is None:
                continue
            if symbol < structure.first_superstructure:
                productions.append(Production(name, [Word(names.words[symbol])], 1.0))
            elif symbol < structure.first_abstraction:
                children = structure.children(symbol)
                productions.append(Production(name, [names.nonterminals[b] for b in children], 1.0))
            else:
                productions += [
                    Production(name, [names.nonterminals[member]], prob)
                    for member, prob in mixture.members(symbol).items()
                    if prob
                ]
    return Grammar.intern(top_rules[0].lhs, productions)


def chunk_grammar(mixture: Mixture, names: SymbolNames) -> Grammar:
    """The PCFG of one chunk. Its start symbol's alternatives are the generators."""
    return _completed(list(_mixture_rules(mixture, names, names.unused("CHUNK"))), mixture, names)


def sequence_grammar(mixture: Mixture, names: SymbolNames) -> Grammar:
    """The right-branching PCFG that gives whole sequences the model's probabilities.

    `AFRESH` is the rest of a sequence whose next generator comes from the mixture. With links,
    `FROM_G` is the rest of a sequence whose next generator is `G`. There are no empty rules. Its
    trees show only the start symbol, super-structures and abstractions.
    """
    start, chunk, afresh = map(names.unused, ("SEQUENCE", "CHUNK", "AFRESH"))
    end, go_on = mixture.end_prob, mixture.continue_prob

    def from_generator(generator: int) -> str:
        return names.unused(f"FROM_{names.nonterminals[generator]}")

    if transitions := mixture.transitions():
        backoff, links = transitions.get(BOUNDARY, NO_LINKS)
        rules = [Production(start, [from_generator(first)], prob) for first, prob in links.items()]
        rules.append(Production(start, [afresh], backoff))
        for generator, mixture_prob in _generators(mixture):
            backoff, links = transitions.get(generator, NO_LINKS)
            lhs, name = from_generator(generator), names.nonterminals[generator]
            rules.append(Production(afresh, [lhs], mixture_prob))
            rules.append(Production(lhs, [name], backoff * end))
            rules.append(Production(lhs, [name, afresh], backoff * go_on))
            for target, prob in links.items():
                rhs = [name] if target == BOUNDARY else [name, from_generator(target)]
                rules.append(Production(lhs, rhs, prob))
    else:
        rules = [
            Production(start, [afresh], 1.0),
            Production(afresh, [chunk], end),
            Production(afresh, [chunk, afresh], go_on),
            *_mixture_rules(mixture, names, chunk),
        ]
    grammar = _completed(rules, mixture, names)
    shown = {start, *names.nonterminals[mixture.structure.first_superstructure :]}
    labels = tuple(name if name in shown else "" for name in grammar.nonterminals)
    return replace(grammar, labels=labels)
