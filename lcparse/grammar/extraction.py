"""A treebank's PCFG, from the tally of its rules."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from lcparse.grammar.rules import Grammar, Production, Word
from lcparse.grammar.transforms import Expansion, RuleCounts, Symbol, Transform, count_rules
from lcparse.tree import Tree, fold

TO_PLAIN = 3.0  # the weight, for each distinct rule, of the same symbol with no parent
LEAST = 0.02  # a rule is borrowed only if it gets this share of the symbol's own count
TO_PLAIN_TAG = 1.0  # the weight, in tokens, of a word's plain tag in the rules of its own tag
LEAST_FOR_WORD = 2e-5  # a word borrows a rule only if that gets this share of its count


class Extracted(NamedTuple):
    grammar: Grammar
    nonterminals: list[Symbol]
    terminals: list[Symbol]
    rules: list[Expansion]


def _names(symbols: Iterable[Symbol]) -> dict[Symbol, str]:
    """A name for each symbol. Labels that hold `^` or `<` could otherwise share one."""
    names, taken = {}, set()
    for symbol in symbols:
        name = symbol.name
        while (name, symbol.is_terminal) in taken:
            name += "^"
        taken.add((name, symbol.is_terminal))
        names[symbol] = name
    return names


def _plain(symbol: Symbol) -> Symbol:
    return symbol._replace(parent=None)


def _smoothed(counts: dict[Symbol, Counter[tuple[Symbol, ...]]]) -> dict[Expansion, float]:
    """Witten-Bell: a symbol with a parent borrows the rules of its label under all parents.

    It borrows only those that are likely, and that lead to a tail that it has.
    """
    plain: dict[Symbol, Counter[tuple[Symbol, ...]]] = defaultdict(Counter)
    for lhs, own in counts.items():
        for (*rhs, last), count in own.items():
            plain[_plain(lhs)][(*rhs, last if last.before is None else _plain(last))] += count
    masses: dict[Expansion, float] = {}
    for lhs, own in counts.items():
        masses |= {(lhs, rhs): count for rhs, count in own.items()}
        shared = plain[_plain(lhs)]
        weight = TO_PLAIN * len(own) / shared.total()
        for (*rhs, last), count in shared.items():
            if last.before is not None and last._replace(parent=lhs.parent) in counts:
                last = last._replace(parent=lhs.parent)
            rule = lhs, (*rhs, last)
            if rule in masses or (
                weight * count > LEAST * own.total() and (last.before is None or last in counts)
            ):
                masses[rule] = masses.get(rule, 0) + weight * count
    return masses


def _with_word_tags(masses: dict[Expansion, float]) -> dict[Expansion, float]:
    """Let a word with a tag of its own stand wherever its plain tag does.

    The word cannot take the plain tag itself, since a tree would then have two derivations.
    """
    totals: dict[Symbol, float] = defaultdict(float)
    for (_, rhs), mass in masses.items():
        for symbol in rhs:
            totals[symbol] += mass
    own_tags = defaultdict(list)
    for symbol in totals:
        if symbol.is_terminal and symbol.mark is not None:
            own_tags[symbol._replace(mark=None)].append(symbol)
    found = dict(masses)
    for (lhs, rhs), mass in masses.items() if own_tags else ():
        for i, plain in enumerate(rhs):
            for own in own_tags.get(plain, ()):
                rule = lhs, (*rhs[:i], own, *rhs[i + 1 :])
                borrowed = TO_PLAIN_TAG * mass / totals[plain]
                if rule in found or borrowed > LEAST_FOR_WORD * totals[own]:
                    found[rule] = found.get(rule, 0) + borrowed
    return found


def extract(tallied: RuleCounts, smooth: bool) -> Extracted:
    counts: dict[Symbol, Counter[tuple[Symbol, ...]]] = defaultdict(Counter)
    for (_, (lhs, rhs)), count in tallied.rules.items():
        counts[lhs][rhs] += count
    masses: dict[Expansion, float] = {
        (lhs, rhs): count for lhs, own in counts.items() for rhs, count in own.items()
    }
    masses = _with_word_tags(_smoothed(counts)) if smooth else masses
    totals: dict[Symbol, float] = defaultdict(float)
    for (lhs, _), mass in masses.items():
        totals[lhs] += mass
    names = _names(dict.fromkeys(symbol for lhs, rhs in masses for symbol in (lhs, *rhs)))
    written = {symbol: Word(name) if symbol.is_terminal else name for symbol, name in names.items()}
    productions = (
        Production(names[lhs], [written[symbol] for symbol in rhs], mass / totals[lhs])
        for (lhs, rhs), mass in masses.items()
    )
    grammar = Grammar.intern(names[tallied.start], productions)
    symbols = {name: symbol for symbol, name in written.items()}
    nonterminals = [symbols[name] for name in grammar.nonterminals]
    grammar = replace(
        grammar,
        tails=frozenset(a for a, symbol in enumerate(nonterminals) if symbol.before is not None),
        labels=tuple(symbol.label if symbol.before is None else "" for symbol in nonterminals),
    )
    terminals = [symbols[Word(word)] for word in grammar.words]
    return Extracted(grammar, nonterminals, terminals, list(masses))


def tags_as_words(tree: Tree) -> Tree:
    """The tree with each tagged word replaced by its tag."""

    def convert(label: str, children: list[Tree | Word | str]) -> Tree | Word:
        if len(children) == 1 and isinstance(children[0], str):
            return Word(label)
        return Tree(label, [x.text if isinstance(x, Word) else x for x in children])

    root = fold(tree, convert)
    return root if isinstance(root, Tree) else tree


def read_off(trees: Sequence[Tree], transform: Transform) -> Grammar:
    """The trees' own rules, down to their words, with their relative frequencies."""
    counts = count_rules(trees, transform, lexical=True)
    return extract(counts, smooth=False).grammar
