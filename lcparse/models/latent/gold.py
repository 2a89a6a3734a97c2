"""Gold trees as forests: one derivation each, with the edges that a chart would give it."""

import numpy as np

from lcparse.arrays import find, ints
from lcparse.chart.formalism import EMISSIONS, NONEMPTY, Formalism
from lcparse.forest.edges import LEAVES, ONE
from lcparse.forest.packed import INNER, Packed, pack
from lcparse.grammar.extraction import Extracted
from lcparse.grammar.transforms import RuleCounts
from lcparse.models.counting import weight_keys

_TREES = 32  # in a forest, so that its vectors stay in the cache


def gold_forests(formalism: Formalism, tally: RuleCounts, extracted: Extracted) -> list[Packed]:
    lexicon = formalism.lexicon
    assert lexicon is not None  # it was counted on these trees
    terminal = {symbol: t for t, symbol in enumerate(extracted.terminals)}
    pairs = ints(
        [lexicon.known[word] * len(terminal) + terminal[tag] for tag, word in tally.tokens]
    )
    emissions = (
        EMISSIONS + find(lexicon.entry_types * len(terminal) + lexicon.terminal, pairs)
    ).tolist()
    keys = dict(zip(tally.rules, weight_keys(formalism, tally, extracted).tolist(), strict=True))
    outcomes, edges, roots = [INNER] * LEAVES, list[tuple[int, int, int]](), list[int]()
    leaves: dict[int, int] = {}

    def leaf(key: int) -> int:
        if key not in leaves:
            leaves[key] = len(outcomes)
            outcomes.append(key)
        return leaves[key]

    def join(left: int, right: int) -> int:
        edges.append((len(outcomes), left, right))
        outcomes.append(INNER)
        return len(outcomes) - 1

    forests, below = [], list[int]()
    for place in range(len(tally.uses) - 1, -1, -1):  # children first, and the last tree first
        _, (lhs, rhs) = use = tally.uses[place]
        # A word has a node of its own, so that its states have a posterior of their own.
        *rest, first = (
            join(leaf(emissions.pop()), ONE) if symbol.is_terminal else below.pop()
            for symbol in reversed(rhs)
        )
        if lhs.before is not None:
            below.append(join(leaf(keys[use]), join(rest[0], first)))
        else:
            below.append(join(join(leaf(keys[use]), rest[0]) if rest else leaf(keys[use]), first))
        if lhs is tally.start:
            roots.append(join(leaf(NONEMPTY), below.pop()))
            if len(roots) == _TREES or place == 0:
                head, left, right = np.transpose(edges)
                forests.append(pack(head, left, right, outcomes, roots))
                outcomes, edges, roots, leaves = [INNER] * LEAVES, [], [], {}
    return forests
