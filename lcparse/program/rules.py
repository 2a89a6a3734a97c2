"""A table's paths as rules in arrays. Paths that start alike, or end alike, share those parts."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Indices, Ints, ints, offsets
from lcparse.forest.ordering import components
from lcparse.jit import kernel
from lcparse.program.runner import Call
from lcparse.program.tabling import EMISSION, NOTHING, SUM, TOKEN, Path, Table

BITS = 63  # a token's bit in `Rules.starts` is its number modulo this; the end has the next bit
VARIES, _UNKNOWN = -1, -2

Ways = tuple[tuple[int, int], ...]


class Rules(NamedTuple):
    """A `SUM` symbol `x` is the sum of `left[r] · right[r]` for `r` from `at[x]` to `at[x + 1]`."""

    kind: Ints
    number: Ints
    at: Ints
    left: Ints
    right: Ints
    starts: Ints  # bits for the tokens that may come first; all of them if there may be none
    width: Ints  # how many tokens it emits, or `VARIES`
    emissions: Ints  # sorted keys, `symbol << 32 | token`,
    emitted: Ints  # and the outcome of each
    asks_length: bool


def _ways(paths: Iterable[Path], rests: dict[Ways, int], first_rest: int) -> Ways:
    """The paths as pairs of a first symbol and a rest, which is added to `rests` if it is new."""
    trie: list[dict[int, int]] = [{}]
    for path in paths:
        node = 0
        for symbol in path or (NOTHING,):
            if (node := trie[node].setdefault(symbol, len(trie))) == len(trie):
                trie.append({})
    rest = [NOTHING] * len(trie)
    for node in range(len(trie) - 1, -1, -1):
        ways = tuple(sorted([(symbol, rest[after]) for symbol, after in trie[node].items()]))
        if len(ways) == 1 and ways[0][1] == NOTHING:
            rest[node] = ways[0][0]
        elif ways and node:
            rest[node] = rests.setdefault(ways, first_rest + len(rests))
    return ways


def rules_of(table: Table) -> tuple[Rules, dict[Call, int]]:
    """The rules, and for each of the table's first calls a symbol that sums over its results."""
    symbols = table.symbols
    roots = {call: symbol for symbol, call in enumerate(table.roots, len(symbols))}
    rests: dict[Ways, int] = {}
    first_rest = len(symbols) + len(roots)
    ways = [
        _ways(goal.paths[result], rests, first_rest) if kind == SUM else ()
        for kind, _, goal, result, _ in symbols
    ]
    ways += [tuple((a, NOTHING) for a in goal.answers.values()) for goal in table.roots.values()]
    ways += rests
    kind, number = np.full(len(ways), SUM), np.zeros(len(ways), np.int64)
    kind[: len(symbols)], number[: len(symbols)] = zip(*(one[:2] for one in symbols), strict=True)
    pairs = ints([symbol for own in ways for way in own for symbol in way])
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
        offsets([len(own) for own in ways]),
        ints(pairs[::2]),
        ints(pairs[1::2]),
        starts,
        np.where(kind == SUM, _UNKNOWN, kind >= TOKEN),
        keys,
        emitted,
        table.asks_length,
    )
    _close(rules, *components_of(rules))
    return rules, roots


def components_of(rules: Rules) -> tuple[Ints, Ints]:
    """The strongly connected components of the symbols, children first."""
    children: Indices = np.stack((rules.left, rules.right), axis=1).ravel().astype(np.uint32)
    return components(2 * rules.at, children, np.arange(len(rules.kind)))


@kernel
def _close(rules: Rules, order: Ints, bounds: Ints) -> None:
    """Fill in `starts` and `width` for the sums, one strongly connected component at a time.

    starts[x] = ∪ starts[left], or starts[right] where `left` is a draw or a test of the length
    width[x] = width[left] + width[right], if all the rules agree
    """
    for c in range(len(bounds) - 1):
        changed = True
        while changed:
            changed = False
            for place in range(bounds[c], bounds[c + 1]):
                x = order[place]
                starts, width = rules.starts[x], rules.width[x]
                for r in range(rules.at[x], rules.at[x + 1]):
                    left, right = rules.left[r], rules.right[r]
                    starts |= rules.starts[left if rules.kind[left] >= TOKEN else right]
                    least = min(rules.width[left], rules.width[right])
                    own = least if least < 0 else rules.width[left] + rules.width[right]
                    if own != _UNKNOWN and own != width:
                        width = own if width == _UNKNOWN else VARIES
                changed |= starts != rules.starts[x] or width != rules.width[x]
                rules.starts[x], rules.width[x] = starts, width
