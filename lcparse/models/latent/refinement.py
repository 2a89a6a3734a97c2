"""What is learned about hidden states, and the unsplit model that they refine."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, sums
from lcparse.chart.formalism import EMISSIONS, NONEMPTY
from lcparse.chart.model import ChartModel
from lcparse.models.latent.shaping import WeightTensors
from lcparse.models.latent.tensors import Axes, Tensors, outcomes_of


class Refinement(NamedTuple):
    """One grammar with latent annotations. Model files use the names of these fields."""

    states: Ints  # the number that each symbol has
    ancestor: Ints  # for each state, the one of its symbol that it came from in an early round
    counts: Floats  # smoothed, for every entry of every outcome's tensor


class SplitGrammar(NamedTuple):
    """A refinement as charts read it."""

    weights: WeightTensors
    values: Floats


class Unsplit:
    """The model whose symbols are split, with the `keys` of all its weights."""

    def __init__(self, model: ChartModel) -> None:
        self.model, emissions = model, EMISSIONS + np.arange(model.formalism.entries)
        self.keys = np.concatenate(([NONEMPTY], emissions, model.charts.required_layout().keys))

    @cached_property
    def axes(self) -> Axes:
        return Axes(self.model.formalism, outcomes_of(self.model.formalism, self.keys))

    def averaged(self, product: int) -> int:
        """How many of a product's grammars are averaged to give probabilities.

        A treebank's are large and each has a lexicon of its own, so the first stands for all.
        """
        return 1 if self.model.formalism.lexicon else product

    def _grammar(self, tensors: Tensors, counts: Floats) -> SplitGrammar:
        weights = WeightTensors(tensors, self.keys)
        return SplitGrammar(weights, weights.values(counts))

    def fine(self, refinement: Refinement) -> SplitGrammar:
        """The grammar with all of a refinement's states."""
        return self._grammar(Tensors(self.axes, refinement.states), refinement.counts)

    def coarse(self, refinement: Refinement) -> SplitGrammar:
        """Its projection for coarse-to-fine pruning, with each state merged into its ancestor."""
        fine = Tensors(self.axes, refinement.states)
        coarse = Tensors(self.axes, np.maximum.reduceat(refinement.ancestor, fine.first[:-1]) + 1)
        entries = fine.index_in(coarse, refinement.ancestor)
        return self._grammar(coarse, sums(entries, refinement.counts, coarse.size))
