"""To and from ordinary grammars. Any CFG has an Abstraction Super-structuring Normal Form."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce

import numpy as np

from lcparse.arrays import ints
from lcparse.errors import InputError
from lcparse.grammar.core import Core
from lcparse.grammar.rules import START, Grammar, Production, Word, canonical
from lcparse.models.chunks.structure import EDGE, UNKNOWN, Mixture, Structure, rows

UNKNOWN_WORD = "<unk>"


class Names:
    """What symbols are called: by a grammar's own names, or `W`, `P` or `A` and a number."""

    def __init__(self, structure: Structure, given: Mapping[int, str]) -> None:
        self.given, self._taken = dict(given), set(given.values())
        self.words = (UNKNOWN_WORD, *structure.words)
        made = [f"W{w}" for w in range(structure.first_pair)]
        made += [f"P{p + 1}" for p in range(len(structure.pairs))]
        made += [f"A{a + 1}" for a in range(structure.size - structure.first_class)]
        self.symbols = [given.get(s) or self.fresh(name) for s, name in enumerate(made)]
        self._numbers = {canonical(word): w for w, word in enumerate(self.words)}
        self._numbers |= {word: w for w, word in enumerate(self.words)}
        self._numbers |= {name: s for s, name in enumerate(self.symbols) if s >= len(self.words)}

    def fresh(self, name: str) -> str:
        """This name, or a longer one if the grammar has it."""
        while name in self._taken:
            name += "_"
        return name

    def label(self, symbol: int) -> str:
        """The name, or for an atomic its word."""
        return self.words[symbol] if symbol < len(self.words) else self.symbols[symbol]

    def number(self, label: str) -> int:
        number = self._numbers.get(label, self._numbers.get(canonical(label)))
        if number is None:
            raise InputError(f"the model has no symbol '{label}'; `lcparse chunk show` lists them")
        return number


def from_grammar(grammar: Grammar) -> tuple[Mixture, dict[int, str], float]:
    """A mixture whose generators are the start's alternatives, and the names of its symbols.

    Every symbol is conditioned on not being empty. The last result is the chance that the start
    is. The unknown word is a generator with probability zero, and the end switch is even.
    """
    core = Core(grammar)
    weights, (empty, _) = core.conditioned(grammar.weights)
    if not core.rules:
        raise InputError("the grammar derives no words, so it has no generators; check its rules")
    first_pair = len(grammar.words) + 1
    # Abstractions come after super-structures, so at first nonterminal `a` is the negative `~a`.
    pairs: dict[tuple[int, int], int] = {}

    def pair(left: int, right: int) -> int:
        return pairs.setdefault((left, right), first_pair + len(pairs))

    bodies = ints([reduce(pair, [-x if x < 0 else ~x for x in rhs]) for _, rhs in core.rules])
    named = sorted({x for _, rhs in core.rules for x in rhs if x >= 0})
    first_class = first_pair + len(pairs)
    number = np.arange(first_class + core.size)
    number[~ints(named)] = first_class + np.arange(len(named))
    top, inner = core.lhs == START, np.flatnonzero(np.isin(core.lhs, named))
    inner = inner[np.argsort(core.lhs[inner], kind="stable")]
    members = rows(np.column_stack((number[~core.lhs[inner]], number[bodies[inner]])))
    generators = np.append(number[bodies[top]], UNKNOWN)
    structure = Structure(grammar.words, number[rows(list(pairs))], members, generators)
    masses = np.concatenate((weights[top], [0], weights[inner], [1, 1]))
    names = {
        int(number[~a]): grammar.nonterminals[a] for a in named if a < len(grammar.nonterminals)
    }
    return Mixture(structure, structure.switches(masses).probs), names, float(empty)


def to_asnf(grammar: Grammar) -> Grammar:
    """A PCFG in the normal form that gives every sentence the same probability.

    If the empty sentence is possible, the start has one more rule for it.
    """
    mixture, given, empty = from_grammar(grammar)
    names = Names(mixture.structure, given)
    start = grammar.nonterminals[START]
    start = names.fresh(start + "_" * (start in names.symbols))
    top = [Production(start, [], empty), *_draws(mixture, names, start, 1 - empty)]
    return _grammar(top, mixture, names)


def _draws(mixture: Mixture, names: Names, lhs: str, scale: float = 1) -> Iterator[Production]:
    for generator, prob in zip(mixture.structure.generators, mixture.probs.tolist(), strict=False):
        yield Production(lhs, [names.symbols[generator]], prob * scale)


def _grammar(top: list[Production], mixture: Mixture, names: Names) -> Grammar:
    """These rules, the first of which is the start's, and those of the symbols that they reach."""
    structure, productions = mixture.structure, [rule for rule in top if rule.prob]
    numbers = {name: symbol for symbol, name in enumerate(names.symbols)}
    for rule in productions:  # the list grows as symbols are reached
        for name in rule.rhs:
            if isinstance(name, Word) or (symbol := numbers.pop(name, None)) is None:
                continue
            if symbol < structure.first_pair:
                productions.append(Production(name, [Word(names.words[symbol])], 1.0))
            elif symbol < structure.first_class:
                parts = structure.pairs[symbol - structure.first_pair]
                productions.append(Production(name, [names.symbols[part] for part in parts], 1.0))
            else:
                members = mixture.members(symbol).items()
                productions += [Production(name, [names.symbols[b]], p) for b, p in members if p]
    return Grammar.intern(top[0].lhs, productions)


def generator_grammar(mixture: Mixture, names: Names) -> Grammar:
    """The PCFG of one chunk drawn afresh. Its start's alternatives are the generators."""
    return _grammar(list(_draws(mixture, names, names.fresh("CHUNK"))), mixture, names)


def sequence_grammar(mixture: Mixture, names: Names) -> Grammar:
    """The PCFG that gives whole sequences the model's probabilities, with no empty rules.

    Its labels leave out all but the start and the symbols that are not atomic.
    """
    start, chunk, rest = map(names.fresh, ("SEQUENCE", "CHUNK", "AFRESH"))
    end, more = mixture.probs[-2:].tolist()
    if transitions := mixture.transitions():
        top = []

        def onward(generator: int) -> str:
            return names.fresh(f"FROM_{names.symbols[generator]}")

        afresh, links = transitions.get(EDGE, (1.0, {}))
        top += [Production(start, [onward(g)], prob) for g, prob in links.items()]
        top.append(Production(start, [rest], afresh))
        for g, share in zip(mixture.structure.generators, mixture.probs.tolist(), strict=False):
            (afresh, links), name = transitions.get(g, (1.0, {})), names.symbols[g]
            top.append(Production(rest, [onward(g)], share))
            top.append(Production(onward(g), [name], afresh * end))
            top.append(Production(onward(g), [name, rest], afresh * more))
            for h, prob in links.items():
                top.append(Production(onward(g), [name] if h == EDGE else [name, onward(h)], prob))
    else:
        top = [Production(start, [rest], 1.0), Production(rest, [chunk], end)]
        top += [Production(rest, [chunk, rest], more), *_draws(mixture, names, chunk)]
    grammar = _grammar(top, mixture, names)
    shown = {start, *names.symbols[mixture.structure.first_pair :]}
    return replace(grammar, labels=tuple(name * (name in shown) for name in grammar.nonterminals))
