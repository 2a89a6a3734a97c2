"""A formalism with the probabilities of its outcomes, and the weights that they give to charts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lcparse.arrays import Floats, Ints, distinct
from lcparse.chart.dense.layout import DenseWeights
from lcparse.chart.estimate import Estimate
from lcparse.chart.formalism import EMPTY, NONEMPTY, Formalism
from lcparse.chart.planner import Charts
from lcparse.grammar.rules import Grammar


@dataclass(frozen=True, eq=False)
class ChartModel:
    """A PLCG or a PCFG as chart algorithms see it. `models.formalisms` makes and converts them."""

    charts: Charts
    estimate: Estimate

    @property
    def formalism(self) -> Formalism:
        return self.charts.formalism

    def probs(self, outcomes: Ints) -> Floats:
        """The probabilities of the outcomes with these keys."""
        return self.estimate.probs(self.formalism, outcomes)

    def weights(self, keys: Ints) -> Floats:
        """The chart's weights with these keys."""
        forest = self.formalism.weights(keys)
        return forest.probs(self.probs(forest.outcomes))

    @cached_property
    def emissions(self) -> Floats:
        """The probability of each entry of the lexicon, and then 1 for an arc that is CERTAIN."""
        return np.append(self.probs(np.arange(self.formalism.entries)), 1)

    @cached_property
    def rule_weights(self) -> Floats:
        """The weight of every rule in every context that it occurs in: those of `layout.keys`."""
        return self.weights(self.charts.layout.keys)

    @cached_property
    def inside_weights(self) -> DenseWeights:
        """Weights for dense charts that sum over derivations."""
        return self.charts.layout.weigh(self.rule_weights)

    @cached_property
    def viterbi_weights(self) -> DenseWeights:
        """Weights for dense charts that find the best derivation."""
        layout = self.charts.layout
        if not self.formalism.core.nullable:
            return layout.weigh(self.rule_weights, best=True)
        # A weight sums over the derivations of empty constituents, of which only the best counts.
        forest = self.formalism.weights(layout.keys)
        scores = forest.best_edges(self.probs(forest.outcomes))[0]
        return layout.weigh(np.exp(scores[forest.roots]), best=True)

    def grammar(self) -> Grammar:
        """The grammar. It has the model's probabilities, unless those depend on the goal."""
        return replace(self.formalism.grammar, probs=self.formalism.rule_probs(self.probs))

    @property
    def parameters(self) -> int:
        """The number of probabilities that the model stores."""
        uniform, layers = self.estimate
        return self.formalism.parameters(len(layers[-1].outcomes) if layers else 0, uniform)

    def used_outcomes(self) -> Ints:
        """The lexicon and the outcomes that training met, or before training all that can occur."""
        used = [layer.outcomes for layer in self.estimate.layers]
        if not used:
            keys = np.append([EMPTY, NONEMPTY], self.charts.layout.keys)
            used = [self.formalism.weights(keys).outcomes]
        return distinct(np.concatenate((np.arange(self.formalism.entries), *used)))
