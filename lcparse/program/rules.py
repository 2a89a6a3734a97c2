"""The paths of a table of subgoals as a binary grammar, in arrays.

Paths are factored into a minimal acyclic automaton, so common prefixes and suffixes are shared.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Indices, Ints, ints, offsets
from lcparse.forest.ordering import components
from lcparse.jit import kernel
from lcparse.program.runner import Call
from lcparse.program.tabling import EMISSION, NOTHING, SUM, TOKEN, Path, SubgoalTable

BITS = 63  # a token's bit in `Rules.starts` is its number modulo this; the end has the next bit
VARIES, _UNKNOWN = -1, -2

Alternatives = tuple[tuple[int, int], ...]


class Rules(NamedTuple):
    """A `SUM` symbol `x` is the sum of `left[r] · right[r]` for `r` from `at[x]` to `at[x + 1]`."""

    kind: Ints
    number: Ints
    at: Ints
    left: Ints
    right: Ints
    starts: Ints  # its FIRST set, as bits; all are set if it may emit nothing
    width: Ints  # how many tokens it emits, or `VARIES`
    emissions: Ints  # sorted keys `symbol << 32 | token`, for the switches that are emitted
    emitted: Ints  # the outcome that goes with each of those keys
    asks_length: bool


def _alternatives(
    paths: Iterable[Path], suffixes: dict[Alternatives, int], first_suffix: int
) -> Alternatives:
    """Factor paths into pairs of a first symbol and a suffix. New suffixes become new symbols."""
    trie: list[dict[int, int]] = [{}]
    for path in paths:
        node = 0
        for symbol in path or (NOTHING,):
            if (node := trie[node].setdefault(symbol, len(trie))) == len(trie):
                trie.append({})
    suffix = [NOTHING] * len(trie)
    for node in range(len(trie) - 1, -1, -1):
        alternatives = tuple(
            sorted([(symbol, suffix[after]) for symbol, after in trie[node].items()])
        )
        if len(alternatives) == 1 and alternatives[0][1] == NOTHING:
            suffix[node] = alternatives[0][0]
        elif alternatives and node:
            suffix[node] = suffixes.setdefault(alternatives, first_suffix + len(suffixes))
    return alternatives


def rules_of(table: SubgoalTable) -> tuple[Rules, dict[Call, int]]:
    """The rules, and for each of the table's first calls a symbol that sums over its results."""
    symbols = table.symbols
    roots = {call: symbol for symbol, call in enumerate(table.roots, len(symbols))}
    suffixes: dict[Alternatives, int] = {}
    first_suffix = len(symbols) + len(roots)
    alternatives = [
        _alternatives(goal.paths[result], suffixes, first_suffix) if kind == SUM else ()
        for kind, _, goal, result, _ in symbols
    ]
    alternatives += [
        tuple((a, NOTHING) for a in goal.answers.values()) for goal in table.roots.values()
    ]
    alternatives += suffixes
    kind, number = np.full(len(alternatives), SUM), np.zeros(len(alternatives), np.int64)
    kind[: len(symbols)], number[: len(symbols)] = zip(
        *(symbol[:2] for symbol in symbols), strict=True
    )
    pairs = ints(
        [symbol for pairs_of_symbol in alternatives for pair in pairs_of_symbol for symbol in pair]
    )
    emissions = sorted(
        (x << 32 | table.tokens[token], outcome)
        for x in np.flatnonzero(kind == EMISSION).tolist()
        for outcome, token in enumerate(symbols[x].source.outcomes, symbols[x].number)
    )
    keys, emitted = map(ints, ints(emissions).reshape(-1, 2).T)
    starts = np.where(kind == TOKEN, 1 << number % BITS, np.where(kind < TOKEN, -1, 0))
    np.bitwise_or.at(starts, keys >> 32, 1 << (keys & 0xFFFFFFFF) % BITS)
    rules = Rules(
        kind,
        number,
        offsets([len(pairs_of_symbol) for pairs_of_symbol in alternatives]),
        ints(pairs[::2]),
        ints(pairs[1::2]),
        starts,
        np.where(kind == SUM, _UNKNOWN, kind >= TOKEN),
        keys,
        emitted,
        table.asks_length,
    )
    _find_first_sets(rules, *components_of(rules))
    return rules, roots


def components_of(rules: Rules) -> tuple[Ints, Ints]:
    """The strongly connected components of the symbols, children first."""
    children: Indices = np.stack((rules.left, rules.right), axis=1).ravel().astype(np.uint32)
    return components(2 * rules.at, children, np.arange(len(rules.kind)))


@kernel
def _find_first_sets(rules: Rules, order: Ints, bounds: Ints) -> None:
    """Fill in `starts` and `width` for the sums, one strongly connected component at a time.

    starts[x] = ∪ starts[left], or starts[right] where `left` is a draw or a test of the length
    width[x] = width[left] + width[right], if all the rules agree
    """
    for component in range(len(bounds) - 1):
        changed = True
        while changed:
            changed = False
            for index in range(bounds[component], bounds[component + 1]):
                x = order[index]
                starts, width = rules.starts[x], rules.width[x]
                for r in range(rules.at[x], rules.at[x + 1]):
                    left, right = rules.left[r], rules.right[r]
                    starts |= rules.starts[left if rules.kind[left] >= TOKEN else right]
                    least = min(rules.width[left], rules.width[right])
                    rule_width = least if least < 0 else rules.width[left] + rules.width[right]
                    if rule_width != _UNKNOWN and rule_width != width:
                        width = rule_width if width == _UNKNOWN else VARIES
                changed |= starts != rules.starts[x] or width != rules.width[x]
                rules.starts[x], rules.width[x] = starts, width
