"""What is learned about hidden states."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple, TypeVar, cast

import numpy as np

from lcparse.arrays import Floats, Ints, sums
from lcparse.chart.corpus import Observed
from lcparse.chart.formalism import EMISSIONS, NONEMPTY
from lcparse.chart.model import ChartModel
from lcparse.chart.planner import Batch
from lcparse.forest.packed import Packed
from lcparse.models.latent.shaping import WeightTensors
from lcparse.models.latent.tensors import Axes, Tensors, outcomes_of
from lcparse.run.threads import in_order

Result = TypeVar("Result")


class Refinement(NamedTuple):
    """The states of each symbol, and the smoothed counts of every outcome in them."""

    states: Ints
    ancestor: Ints  # for each state, the one of its symbol that it came from in an early round
    counts: Floats


class Weighted(NamedTuple):
    weights: WeightTensors
    values: Floats


class Unsplit:
    """The model whose symbols are split, with all of its weights and outcomes."""

    def __init__(self, model: ChartModel) -> None:
        self.model, formalism = model, model.formalism
        rules = model.charts.required_layout().keys
        self.keys = np.concatenate(([NONEMPTY], EMISSIONS + np.arange(formalism.entries), rules))

    @cached_property
    def axes(self) -> Axes:
        return Axes(self.model.formalism, outcomes_of(self.model.formalism, self.keys))

    def mixed(self, product: int) -> int:
        """How many of a product's grammars give probabilities, as their mean.

        A treebank's are large and each has a lexicon of its own, so the first stands for all.
        """
        return 1 if self.model.formalism.lexicon else product

    def _weighted(self, tensors: Tensors, counts: Floats) -> Weighted:
        weights, probs = WeightTensors(tensors, self.keys), np.append(tensors.normalised(counts), 1)
        main, first = weights.factors()
        return Weighted(weights, probs[main] * probs[first])

    def fine(self, refinement: Refinement) -> Weighted:
        return self._weighted(Tensors(self.axes, refinement.states), refinement.counts)

    def coarse(self, refinement: Refinement) -> Weighted:
        """The weights with each state taken back to its ancestor."""
        fine = Tensors(self.axes, refinement.states)
        coarse = Tensors(self.axes, np.maximum.reduceat(refinement.ancestor, fine.first[:-1]) + 1)
        places = fine.index_in(coarse, refinement.ancestor)
        return self._weighted(coarse, sums(places, refinement.counts, coarse.size))


def packed_forests(
    observed: Observed, work: Callable[[Packed], Result], threads: int | None
) -> Iterator[tuple[Ints, Result]]:
    """`work` on whole packed forests, each with the places of its observations."""

    def results(batch: Batch) -> list[tuple[Ints, Result]]:
        return [(places, work(cast(Packed, forest))) for places, forest in observed.parts(batch)]

    batches = observed.charts.plan(observed.observations, False, packed=True)
    return chain.from_iterable(in_order(results, batches, threads))
