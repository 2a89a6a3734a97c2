"""Estimating a PCFG from the counts of a treebank's rules."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from lcparse.grammar.rules import Grammar, Production, Word
from lcparse.grammar.transforms import Expansion, RuleCounts, Symbol, Transform, count_rules
from lcparse.tree import Tree, fold

# Smoothing a parent-annotated symbol towards its plain label. Tuned on development sets.
PLAIN_LABEL_PRIOR = 3.0  # the plain label's weight, for each distinct rule that the symbol has
MIN_BORROWED_SHARE = 0.02  # an unseen rule is added only if it gets this share of the count
# Smoothing a lexicalised tag, such as DT^the, towards its plain tag. No tuning is on record.
PLAIN_TAG_PRIOR = 1.0  # the plain tag's weight, in tokens
MIN_BORROWED_SHARE_OF_WORD = 2e-5


class Extracted(NamedTuple):
    """A grammar, with the annotated symbols and rules that its numbers stand for."""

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
    """Witten-Bell smoothing of parent-annotated symbols towards their plain labels.

    A symbol borrows an unseen rule only if that is likely enough, and if any tail in it exists.
    """
    plain: dict[Symbol, Counter[tuple[Symbol, ...]]] = defaultdict(Counter)
    for lhs, seen in counts.items():
        for (*rhs, last), count in seen.items():
            plain[_plain(lhs)][(*rhs, last if last.before is None else _plain(last))] += count
    masses: dict[Expansion, float] = {}
    for lhs, seen in counts.items():
        masses |= {(lhs, rhs): count for rhs, count in seen.items()}
        shared = plain[_plain(lhs)]
        weight = PLAIN_LABEL_PRIOR * len(seen) / shared.total()
        for (*rhs, last), count in shared.items():
            if last.before is not None and last._replace(parent=lhs.parent) in counts:
                last = last._replace(parent=lhs.parent)
            rule = lhs, (*rhs, last)
            if rule in masses or (
                weight * count > MIN_BORROWED_SHARE * seen.total()
                and (last.before is None or last in counts)
            ):
                masses[rule] = masses.get(rule, 0) + weight * count
    return masses


def _with_lexicalised_tags(masses: dict[Expansion, float]) -> dict[Expansion, float]:
    """Let a lexicalised tag, such as DT^the, stand wherever its plain tag does.

    The word cannot take the plain tag itself, since a tree would then have two derivations.
    """
    totals: dict[Symbol, float] = defaultdict(float)
    for (_, rhs), mass in masses.items():
        for symbol in rhs:
            totals[symbol] += mass
    lexicalised = defaultdict(list)
    for symbol in totals:
        if symbol.is_terminal and symbol.mark is not None:
            lexicalised[symbol._replace(mark=None)].append(symbol)
    smoothed = dict(masses)
    for (lhs, rhs), mass in masses.items() if lexicalised else ():
        for i, plain in enumerate(rhs):
            for variant in lexicalised.get(plain, ()):
                rule = lhs, (*rhs[:i], variant, *rhs[i + 1 :])
                borrowed = PLAIN_TAG_PRIOR * mass / totals[plain]
                if rule in smoothed or borrowed > MIN_BORROWED_SHARE_OF_WORD * totals[variant]:
                    smoothed[rule] = smoothed.get(rule, 0) + borrowed
    return smoothed


def extract(rule_counts: RuleCounts, smooth: bool) -> Extracted:
    """The PCFG of these counts: relative frequencies, after smoothing if `smooth`."""
    counts: dict[Symbol, Counter[tuple[Symbol, ...]]] = defaultdict(Counter)
    for (_, (lhs, rhs)), count in rule_counts.rules.items():
        counts[lhs][rhs] += count
    masses: dict[Expansion, float] = {
        (lhs, rhs): count for lhs, seen in counts.items() for rhs, count in seen.items()
    }
    masses = _with_lexicalised_tags(_smoothed(counts)) if smooth else masses
    totals: dict[Symbol, float] = defaultdict(float)
    for (lhs, _), mass in masses.items():
        totals[lhs] += mass
    names = _names(dict.fromkeys(symbol for lhs, rhs in masses for symbol in (lhs, *rhs)))
    written = {symbol: Word(name) if symbol.is_terminal else name for symbol, name in names.items()}
    productions = (
        Production(names[lhs], [written[symbol] for symbol in rhs], mass / totals[lhs])
        for (lhs, rhs), mass in masses.items()
    )
    grammar = Grammar.intern(names[rule_counts.start], productions)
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
