"""What a grammar's symbols can derive and reach."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from lcparse.grammar.rules import START, Rule


def _derivers(needs: Iterable[tuple[int, set[int]]]) -> set[int]:
    """The least set that holds `a` for each `(a, symbols)` whose symbols it all holds."""
    waiting = defaultdict(list)
    agenda = []
    for lhs, symbols in needs:
        for symbol in symbols:
            waiting[symbol].append((lhs, symbols))
        if not symbols:
            agenda.append(lhs)
    found: set[int] = set()
    while agenda:
        found.add(symbol := agenda.pop())
        for lhs, symbols in waiting.pop(symbol, ()):
            symbols.remove(symbol)
            if not symbols:
                agenda.append(lhs)
    return found


def productive(rules: Iterable[Rule]) -> set[int]:
    """The nonterminals that derive a sentence, which may be empty."""
    return _derivers((lhs, {x for x in rhs if x >= 0}) for lhs, rhs in rules)


def nullable(rules: Sequence[Rule]) -> set[int]:
    """The nonterminals that derive the empty sentence."""
    if all(rhs for _, rhs in rules):
        return set()
    return _derivers((lhs, set(rhs)) for lhs, rhs in rules)


def reachable(rules: Iterable[Rule]) -> set[int]:
    """The start, and the nonterminals and words that it leads to."""
    below: dict[int, set[int]] = defaultdict(set)
    for lhs, rhs in rules:
        below[lhs].update(rhs)
    found, agenda = {START}, [START]
    while agenda:
        new = below.pop(agenda.pop(), set()) - found
        found |= new
        agenda += new
    return found


def useful(rules: Sequence[Rule]) -> list[int]:
    """The places of the rules that occur in the tree of some sentence."""
    dead = {x for _, rhs in rules for x in rhs if x >= 0} - productive(rules)
    alive = [r for r, rule in enumerate(rules) if dead.isdisjoint(rule.rhs)]
    reached = reachable(rules[r] for r in alive)
    return [r for r in alive if rules[r].lhs in reached]
