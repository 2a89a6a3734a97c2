"""Gold trees as forests. Each has one derivation, with the edges that a chart would give it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lcparse.arrays import Bools, Ints, find, ints, offsets
from lcparse.chart.factored import NONE
from lcparse.chart.formalism import EMISSIONS, NONEMPTY, Formalism
from lcparse.forest.edges import LEAVES, ONE
from lcparse.forest.packed import INNER, Packed, pack
from lcparse.grammar.extraction import Extracted
from lcparse.grammar.rules import START
from lcparse.grammar.transforms import RuleCounts
from lcparse.models.counting import weight_keys

_BATCH_SIZE = 32  # trees in a forest: few enough that its vectors stay in the processor's cache
_ABSENT, _WORD, _PHRASE = range(3)


@dataclass(frozen=True)
class GoldTrees:
    """Some binarised trees, as the uses of rules in postorder."""

    key: Ints  # of each use's weight
    children: Ints  # [use, side]: _WORD, _PHRASE, or _ABSENT for a unary rule's right child
    is_tail: Bools
    is_root: Bools
    emissions: Ints  # the key of each word's weight, in the order in which the uses take them

    def __len__(self) -> int:
        return int(self.is_root.sum())


def _emission_keys(formalism: Formalism, counts: RuleCounts, extracted: Extracted) -> Ints:
    lexicon = formalism.lexicon
    assert lexicon is not None  # it was counted on these trees
    terminal = {symbol: t for t, symbol in enumerate(extracted.terminals)}
    pairs = [lexicon.known[word] * len(terminal) + terminal[tag] for tag, word in counts.tokens]
    return EMISSIONS + find(lexicon.entry_types * len(terminal) + lexicon.terminal, ints(pairs))


def gold_batches(formalism: Formalism, counts: RuleCounts, extracted: Extracted) -> list[GoldTrees]:
    """The trees that were counted, from the last to the first, in batches for `gold_forest`."""
    key_of = dict(
        zip(counts.rules, weight_keys(formalism, counts, extracted).tolist(), strict=True)
    )
    key = ints([key_of[use] for use in reversed(counts.uses)])
    emissions = _emission_keys(formalism, counts, extracted)[::-1]
    rules, (rule, _) = formalism.rules, formalism.rule_and_context(key)
    corner, suffix = rules.corner[rule], rules.suffix[rule]
    is_tail, is_root = corner == NONE, rules.lhs[rule] == START
    left = np.where(is_tail, rules.first[suffix], corner)
    right = rules.first[np.where(is_tail, rules.remainder[suffix], suffix)]
    symbols = np.column_stack((left, right))
    children = np.select([symbols == NONE, symbols < rules.nonterminals], [_ABSENT, _PHRASE], _WORD)
    word_at = offsets((children == _WORD).sum(axis=1))
    tree_at = np.append(0, np.flatnonzero(is_root) + 1)
    return [
        GoldTrees(
            key[i:j], children[i:j], is_tail[i:j], is_root[i:j], emissions[word_at[i] : word_at[j]]
        )
        for i, j in pairwise([*tree_at[:-1:_BATCH_SIZE], len(key)])
    ]


def gold_forest(trees: GoldTrees) -> Packed:
    """A forest with a root for each tree, whose nodes are those of the recurrence in `factored`."""
    outcomes, edges, roots = [INNER] * LEAVES, list[tuple[int, int, int]](), list[int]()
    leaves, phrases, emissions = dict[int, int](), list[int](), iter(trees.emissions.tolist())

    def leaf(key: int) -> int:
        if key not in leaves:
            leaves[key] = len(outcomes)
            outcomes.append(key)
        return leaves[key]

    def product(left: int, right: int) -> int:
        edges.append((len(outcomes), left, right))
        outcomes.append(INNER)
        return len(outcomes) - 1

    def child(sort: int) -> int:
        # A word gets an inner node, so that the states of its tag have a posterior there.
        return product(leaf(next(emissions)), ONE) if sort == _WORD else phrases.pop()

    columns = trees.key, *trees.children.T, trees.is_tail, trees.is_root
    uses = zip(*(column.tolist() for column in columns), strict=True)
    for key, left_sort, right_sort, is_tail, is_root in uses:
        right = ONE if right_sort == _ABSENT else child(right_sort)
        left = child(left_sort)
        if is_tail:  # weight · suffix
            node = product(leaf(key), product(right, left))
        else:  # projection · corner
            node = product(leaf(key) if right == ONE else product(leaf(key), right), left)
        if is_root:
            roots.append(product(leaf(NONEMPTY), node))
        else:
            phrases.append(node)
    head, lefts, rights = np.transpose(edges)
    return pack(head, lefts, rights, outcomes, roots)
