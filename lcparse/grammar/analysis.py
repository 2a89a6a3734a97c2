"""What a grammar's symbols can derive and reach."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from lcparse.grammar.rules import START, Rule


def _closure(needs: Iterable[tuple[int, set[int]]]) -> set[int]:
    """Forward chaining: for each `(lhs, symbols)`, `lhs` is derived once all its symbols are."""
    waiting = defaultdict(list)
    agenda = []
    for lhs, symbols in needs:
        for symbol in symbols:
            waiting[symbol].append((lhs, symbols))
        if not symbols:
            agenda.append(lhs)
    derived: set[int] = set()
    while agenda:
        derived.add(symbol := agenda.pop())
        for lhs, symbols in waiting.pop(symbol, ()):
            symbols.remove(symbol)
            if not symbols:
                agenda.append(lhs)
    return derived


def productive(rules: Iterable[Rule]) -> set[int]:
    """The nonterminals that derive a sentence, which may be empty."""
    return _closure((lhs, {x for x in rhs if x >= 0}) for lhs, rhs in rules)


def nullable(rules: Sequence[Rule]) -> set[int]:
    """The nonterminals that derive the empty sentence."""
    if all(rhs for _, rhs in rules):
        return set()
    return _closure((lhs, set(rhs)) for lhs, rhs in rules)


def reachable(rules: Iterable[Rule]) -> set[int]:
    """The start, and the nonterminals and words that it leads to."""
    below: dict[int, set[int]] = defaultdict(set)
    for lhs, rhs in rules:
        below[lhs].update(rhs)
    reached, agenda = {START}, [START]
    while agenda:
        new = below.pop(agenda.pop(), set()) - reached
        reached |= new
        agenda += new
    return reached


def useful(rules: Sequence[Rule]) -> list[int]:
    """The indices of the useful rules: those that occur in the tree of some sentence."""
    dead = {x for _, rhs in rules for x in rhs if x >= 0} - productive(rules)
    alive = [r for r, rule in enumerate(rules) if dead.isdisjoint(rule.rhs)]
    reached = reachable(rules[r] for r in alive)
    return [r for r in alive if rules[r].lhs in reached]
