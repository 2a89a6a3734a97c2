"""Gold trees as forests. Each has one derivation, with the edges that a chart would give it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lcparse.arrays import Bools, Ints, find, ints, offsets
from lcparse.chart.factored import NONE
from lcparse.chart.formalism import EMISSIONS, NONEMPTY, Formalism
from lcparse.forest.builder import Builder
from lcparse.forest.edges import ONE
from lcparse.forest.packed import Packed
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


def _phrase_children(trees: GoldTrees) -> Ints:
    """For each use and side, the use that derives the child there, if that is a phrase.

    In postorder, a use pops its phrases off a stack and pushes itself. Its last phrase is the use
    just before it. Its first is the latest earlier use that stood at the same height.
    """
    popped = (trees.children == _PHRASE).sum(axis=1)
    height = offsets(1 - popped - trees.is_root)[:-1] - popped
    by_height, first = height.argsort(kind="stable"), np.zeros(len(height), np.int64)
    first[by_height[1:]] = by_height[:-1]
    return np.column_stack((first, np.arange(len(height)) - 1))


def gold_forest(trees: GoldTrees) -> Packed:
    """A forest with a root for each tree, whose nodes are those of the recurrence in `factored`."""
    builder = Builder()
    keys = np.concatenate(([NONEMPTY], trees.key, trees.emissions))
    distinct_keys, inverse = np.unique(keys, return_inverse=True)
    nonempty, weight, emission = np.split(
        builder.leaves(distinct_keys)[inverse], [1, 1 + len(trees.key)]
    )
    phrase, word = builder.nodes(len(weight)), builder.nodes(len(emission))
    # A word gets an inner node, so that the states of its tag have a posterior there.
    builder.add(word, emission)
    child = np.where(trees.children == _PHRASE, phrase[_phrase_children(trees)], ONE)
    child[:, ::-1][trees.children[:, ::-1] == _WORD] = word  # a use takes its right word first
    (left, right), tail = child.T, trees.is_tail
    builder.add(phrase[tail], weight[tail], builder.products([right[tail], left[tail]]))
    projection = builder.products([weight[~tail], right[~tail]])
    builder.add(phrase[~tail], projection, left[~tail])
    roots = builder.nodes(len(trees))
    builder.add(roots, nonempty, phrase[trees.is_root])
    return builder.pack(roots)
