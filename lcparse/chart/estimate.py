"""The probabilities of a formalism's outcomes, stored only for those that data have touched."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, lookup, ratio, sums
from lcparse.chart.formalism import Formalism
from lcparse.forest.switches import Switches


class Layer(NamedTuple):
    """What one round of training changed, as a back-off model over the estimate below it.

    The sorted `outcomes` have `probs`. Any other outcome of the sorted `switches` keeps its
    probability from below, times that switch's back-off weight in `spare`. If the layer was counted
    on a treebank, `evidence` is each switch's total count, prior included; otherwise it is empty.
    Model files use the names of these fields.
    """

    outcomes: Ints
    probs: Floats
    switches: Ints
    spare: Floats
    evidence: Floats


class Estimate(NamedTuple):
    """Layers over a base, which is either `uniform` switches or the grammar's own PCFG."""

    uniform: bool
    layers: tuple[Layer, ...] = ()

    def probs(self, formalism: Formalism, outcomes: Ints) -> Floats:
        probs = 1 / formalism.choices(outcomes) if self.uniform else formalism.pcfg_probs(outcomes)
        switch = formalism.switch(outcomes) if self.layers else outcomes
        for layer in self.layers:
            below = probs * lookup(layer.switches, layer.spare, switch, 1)
            probs = lookup(layer.outcomes, layer.probs, outcomes, below)
        return probs

    @property
    def counted(self) -> Estimate | None:
        """The part of this estimate that was counted on a treebank, if any."""
        if self.layers and len(self.layers[0].evidence):
            return self._replace(layers=self.layers[:1])
        return None


class Pooled:
    """The switches of some sorted `outcomes`, with all their other outcomes pooled into one.

    A PLCG has far more outcomes than any corpus uses. The unused ones get no counts, so under a
    prior that is proportional to `below` they keep their proportions, and need not be listed.
    """

    def __init__(self, formalism: Formalism, outcomes: Ints, below: Estimate) -> None:
        self.formalism, self.outcomes, self.below = formalism, outcomes, below
        self.keys, first, self.switch = np.unique(
            formalism.switch(outcomes), return_index=True, return_inverse=True
        )
        self.choices = formalism.choices(outcomes[first])
        self.shape = self._probs(below)

    def _probs(self, estimate: Estimate) -> Floats:
        probs = estimate.probs(self.formalism, self.outcomes)
        others = np.maximum(1 - sums(self.switch, probs, 0), 0)
        return np.concatenate((probs, others * (np.bincount(self.switch) < self.choices)))

    def switches(self, start: Estimate, strength: Floats) -> Switches:
        """What the learner takes. `strength` is the total of each switch's prior counts."""
        switch = np.concatenate((self.switch, np.arange(len(self.keys))))
        probs = self.shape if start is self.below else self._probs(start)
        return Switches(switch, probs, self.shape * strength[switch])

    def estimate(self, learned: Switches) -> Estimate:
        """`below`, with a layer for the probabilities that were learned."""
        probs, others = np.split(learned.probs, [len(self.outcomes)])
        spare = ratio(others, self.shape[len(probs) :])
        layer = Layer(self.outcomes, probs, self.keys, spare, np.zeros(0))
        return self.below._replace(layers=(*self.below.layers, layer))
