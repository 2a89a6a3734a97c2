"""Giving a chart's packed forest hidden states: the shapes of its nodes, and its weights."""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Ints, ints, offsets, ranges
from lcparse.chart.factored import NONE
from lcparse.forest.builder import Builder
from lcparse.forest.edges import LEAVES, ONE, Edges
from lcparse.forest.packed import Packed
from lcparse.forest.vector_sweeps import CONTRACT, OUTER, PAIRWISE
from lcparse.forest.vectors import Shaped
from lcparse.jit import kernel
from lcparse.models.latent.tensors import NO_FIRST, ROOT, Tensors, factors

# The columns of a node's shape. A rule's leaf also gives its head's `SIZE`, `JOIN` and `SYMBOL`.
SIZE, JOIN, SYMBOL, HEAD_SIZE, HEAD_JOIN = range(5)


@kernel
def _infer(edges: Edges, shapes: Ints, states: Ints) -> None:
    """A head is made by a rule's weight, or by a step and its corner, or of the parts of a rest."""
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
    symbol: Ints  # whose states a node's vector runs over, or NONE for a step or a longer rest


class WeightTensors:
    """The tensors of a chart's sorted weight `keys`, end to end."""

    def __init__(self, tensors: Tensors, keys: Ints) -> None:
        self.tensors, self.keys, formalism = tensors, keys, tensors.axes.formalism
        main, first = factors(formalism, keys)
        self._outcome, self._first = tensors.axes.outcomes.searchsorted(main), first
        sizes, dims = tensors.sizes[self._outcome], tensors.dims[self._outcome]
        self.at = offsets(sizes)
        self.size = int(self.at[-1])

        rules, ruled = formalism.rules, keys >= formalism.rule_keys
        rule = np.maximum(formalism.rule_and_context(keys)[0], 0)
        corner = np.where(ruled, rules.corner[rule], NONE)
        stepped = (corner != NONE) & (rules.suffix[rule] != rules.empty)
        spine = (corner != NONE) & (corner < rules.spines)
        self.unary = spine & ~stepped  # for each key
        lanes = spine & formalism.states_on_goals
        to_corner = np.where(lanes, PAIRWISE, CONTRACT)
        self._shapes = np.column_stack(
            (
                sizes,
                np.select([stepped, ruled | (main == ROOT)], [CONTRACT, to_corner], OUTER),
                np.where(main == ROOT, NONE, tensors.axes.symbols[self._outcome, 3]),
                np.select([stepped, ruled, main == ROOT], [dims[:, 2] * dims[:, 3], dims[:, 3], 1]),
                np.where(stepped, to_corner, OUTER),
            )
        )

    def factors(self) -> tuple[Ints, Ints]:
        """For each weight, its entry of the tensors, and the `first` that it is times, or -1."""
        tensors, sizes = self.tensors, np.diff(self.at)
        main = ranges(tensors.at[self._outcome], sizes)
        first = tensors.axes.outcomes.searchsorted(self._first)
        within = (np.arange(self.size) - self.at[:-1].repeat(sizes)) % tensors.sizes[first].repeat(
            sizes
        )
        lacking = (self._first == NO_FIRST).repeat(sizes)
        return main, np.where(lacking, -1, tensors.at[first].repeat(sizes) + within)

    def lower(self) -> Packed:
        """A forest over the tensors' entries with a root for each weight."""
        builder = Builder()
        leaves = np.append(builder.leaves(np.arange(self.tensors.size)), ONE)
        return builder.pack(builder.products([leaves[factor] for factor in self.factors()]))

    def nodes(self, forest: Packed) -> Nodes:
        own = self.keys.searchsorted(forest.outcomes)
        shapes = np.zeros((forest.edges.size, 5), np.int64)
        shapes[:LEAVES, :HEAD_SIZE], shapes[forest.leaves] = (1, OUTER, NONE), self._shapes[own]
        _infer(forest.edges, shapes, self.tensors.states)
        size, join, symbol = map(ints, shapes.T[:HEAD_SIZE])
        symbol[join != OUTER] = symbol[forest.leaves] = NONE
        return Nodes(Shaped(forest, size, join, self.at[own]), symbol)
