"""Giving a chart's packed forest hidden states: a tensor for each weight, a vector for each node.

The edges stay those of the recurrence in `factored`. With `a`, `b` and `s` for the states of a
rule's left side, its corner and its suffix, they become

    projection[b,a] = Σ_s suffix[s] · weight[s,b,a]        CONTRACT
    spine[a]        = Σ_b spine[b] · projection[b,a]       CONTRACT
    suffix[x,s]     = goal[x] · suffix[s]                  OUTER

Where a goal's state `g` holds for its whole left spine, the second is instead

    spine[g]        = spine[g] · projection[g]             PAIRWISE
"""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints, offsets, ranges
from lcparse.chart.factored import NONE
from lcparse.forest.builder import Builder
from lcparse.forest.edges import LEAVES, ONE, Edges
from lcparse.forest.packed import Packed
from lcparse.forest.vector_sweeps import CONTRACT, OUTER, PAIRWISE
from lcparse.forest.vectors import Shaped
from lcparse.jit import kernel
from lcparse.models.latent.tensors import CORNER, NO_FIRST, PARENT, ROOT, Tensors, factors

# A node's shape: its size, its join as a left child, and the symbol whose states it runs over. A
# rule's weight also carries the size and the join of the node that is made from it.
SIZE, JOIN, SYMBOL, HEAD_SIZE, HEAD_JOIN = range(5)


@kernel
def _infer_shapes(edges: Edges, shapes: Ints, states: Ints) -> None:
    """Fill in the shapes of inner nodes from those of the leaves, bottom-up.

    size[head] = what the weight says        if the left child is a rule's weight
               = states[left side]           if it is a projection
               = size[left] · size[right]    if the two are parts of a suffix
    """
    for e in range(len(edges.head)):
        head, left, right = shapes[edges.head[e]], shapes[edges.left[e]], shapes[edges.right[e]]
        head[JOIN], head[SYMBOL] = OUTER, left[SYMBOL]
        if left[HEAD_SIZE]:
            head[SIZE], head[JOIN] = left[HEAD_SIZE], left[HEAD_JOIN]
        elif left[JOIN] != OUTER:
            head[SIZE] = states[left[SYMBOL]]
        else:
            head[SIZE] = left[SIZE] * right[SIZE]
            if edges.right[e] != ONE:
                head[SYMBOL] = NONE


class Nodes(NamedTuple):
    shaped: Shaped
    symbol: Ints  # whose states a node's vector runs over; NONE for a projection or a long suffix


class WeightShapes(NamedTuple):
    """All that it takes to give a forest states. It is small enough to send to workers."""

    keys: Ints  # of the chart's weights, sorted
    at: Ints  # where the tensor of each starts, and where the last one ends
    leaf_shapes: Ints
    states: Ints  # the number that each symbol has

    @property
    def size(self) -> int:
        return int(self.at[-1])

    def nodes(self, forest: Packed) -> Nodes:
        weight = self.keys.searchsorted(forest.outcomes)
        shapes = np.zeros((forest.edges.size, HEAD_JOIN + 1), np.int64)
        shapes[:LEAVES, :HEAD_SIZE] = 1, OUTER, NONE
        shapes[forest.leaves] = self.leaf_shapes[weight]
        _infer_shapes(forest.edges, shapes, self.states)
        size, join, symbol = map(ints, shapes.T[:HEAD_SIZE])
        symbol[join != OUTER] = symbol[forest.leaves] = NONE
        return Nodes(Shaped(forest, size, join, self.at[weight]), symbol)


class WeightTensors:
    """The tensors of a chart's weights with some sorted `keys`, end to end.

    Each has the shape of its main outcome's tensor. A PLCG multiplies that by one of `first`.
    """

    def __init__(self, tensors: Tensors, keys: Ints) -> None:
        self.tensors, formalism = tensors, tensors.axes.formalism
        main, self._first = factors(formalism, keys)
        self._outcome = tensors.axes.outcomes.searchsorted(main)
        sizes, dims = tensors.sizes[self._outcome], tensors.dims[self._outcome]

        rules, (rule, _) = formalism.rules, formalism.rule_and_context(keys)
        is_rule, is_root, rule = rule >= 0, main == ROOT, np.maximum(rule, 0)
        projects = is_rule & rules.has_projection[rule]
        on_spine = is_rule & rules.is_spine(rules.corner[rule])
        self.is_unary = on_spine & ~projects  # whether each is `A → B`, for a nonterminal `B`
        corner_join = np.where(on_spine & formalism.states_on_goals, PAIRWISE, CONTRACT)
        head_sizes = [dims[:, CORNER] * dims[:, PARENT], dims[:, PARENT], 1]
        leaf_shapes = (
            sizes,
            np.select([projects, is_rule | is_root], [CONTRACT, corner_join], OUTER),
            np.where(is_root, NONE, tensors.axes.symbols[self._outcome, PARENT]),
            np.select([projects, is_rule, is_root], head_sizes),
            np.where(projects, corner_join, OUTER),
        )
        self.shapes = WeightShapes(
            keys, offsets(sizes), np.column_stack(leaf_shapes), tensors.states
        )

    def spread(self, values: Ints) -> Ints:
        """A value for each weight, repeated for each entry of its tensor."""
        return values.repeat(np.diff(self.shapes.at))

    def main_entries(self) -> Ints:
        """For each entry of the weights, the entry of its main outcome's tensor."""
        return ranges(self.tensors.at[self._outcome], np.diff(self.shapes.at))

    @property
    def are_products(self) -> bool:
        """Whether any weight has a second factor. If none has, `main_entries` says it all."""
        return bool((self._first != NO_FIRST).any())

    def _first_entries(self) -> Ints:
        """As `main_entries`, for the second factor, or -1 where there is none."""
        tensors, at = self.tensors, self.shapes.at
        first = tensors.axes.outcomes.searchsorted(self._first)
        within = (np.arange(at[-1]) - self.spread(at[:-1])) % self.spread(tensors.sizes[first])
        entries = self.spread(tensors.at[first]) + within
        return np.where(self.spread(self._first) == NO_FIRST, -1, entries)

    def values(self, counts: Floats) -> Floats:
        """The weights that some counts of the outcomes' entries give."""
        probs = np.append(self.tensors.normalised(counts), 1)
        values = probs[self.main_entries()]
        return values * probs[self._first_entries()] if self.are_products else values

    def forest(self) -> Packed:
        """A forest over the outcomes' entries, with a root for each entry of the weights."""
        builder = Builder()
        leaves = np.append(builder.leaves(np.arange(self.tensors.size)), ONE)
        factors = [leaves[self.main_entries()], leaves[self._first_entries()]]
        return builder.pack(builder.products(factors))
