"""To and from NLTK's grammars and trees. Importing this imports NLTK, which takes a second."""

from __future__ import annotations

import math
from typing import Any

import nltk

from lcparse.errors import InputError
from lcparse.grammar.rules import Grammar, Production, Word
from lcparse.tree import Tree, fold


def grammar_from_nltk(grammar: nltk.CFG | nltk.PCFG) -> Grammar:
    productions = [
        Production(
            _name(rule.lhs()),
            [Word(symbol) if isinstance(symbol, str) else _name(symbol) for symbol in rule.rhs()],
            rule.prob() if isinstance(grammar, nltk.PCFG) else None,
        )
        for rule in grammar.productions()
    ]
    return Grammar.intern(_name(grammar.start()), productions)


def grammar_to_nltk(grammar: Grammar) -> nltk.CFG | nltk.PCFG:
    """A PCFG if the grammar has probabilities, and otherwise a CFG."""
    names = [nltk.Nonterminal(name) for name in grammar.nonterminals]
    symbols = [*names, *reversed(grammar.words)]  # word `~w` indexes from the end
    rules = [(symbols[lhs], [symbols[symbol] for symbol in rhs]) for lhs, rhs in grammar.rules]
    if grammar.probs is None:
        return nltk.CFG(names[0], [nltk.Production(*rule) for rule in rules])
    weighted = zip(rules, grammar.probs.tolist(), strict=True)
    return nltk.PCFG(names[0], [nltk.ProbabilisticProduction(*r, prob=p) for r, p in weighted])


def tree_from_nltk(tree: nltk.Tree) -> Tree:
    """A chunk tree's leaf `(word, tag)` becomes the word under its tag."""
    return fold(tree, Tree, _parts)


def tree_to_nltk(tree: Tree, log_prob: float | None = None) -> nltk.Tree:
    """Given a natural `log_prob`, the root is a `ProbabilisticTree`."""
    root = fold(tree, nltk.Tree)
    if log_prob is None:
        return root
    return nltk.ProbabilisticTree(root.label(), root, logprob=log_prob / math.log(2))


def _name(symbol: object) -> str:
    match symbol.symbol() if isinstance(symbol, nltk.Nonterminal) else None:
        case str(name):
            return name
    raise InputError(
        f"the symbol {symbol!r} is not supported; "
        "words must be strings, and nonterminals named by strings, without features"
    )


def _parts(node: Any) -> tuple[str, list[Any]]:
    match node:
        case nltk.Tree():
            return str(node.label()), node
        case (str(word), str(tag)):
            return tag, [word]
    raise InputError(f"{node!r} cannot be part of a tree; leaves must be strings")
