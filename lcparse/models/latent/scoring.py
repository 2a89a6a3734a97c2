"""Exact probabilities of sentences, summed over all their trees and all their hidden states."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from lcparse.arrays import Floats, Ints, ints, log_mean
from lcparse.chart.corpus import SentenceBatch
from lcparse.chart.lattice import Observation
from lcparse.chart.model import ChartModel
from lcparse.chart.planner import Batch, Charts
from lcparse.errors import InputError
from lcparse.forest.packed import Packed
from lcparse.forest.vectors import VectorForest
from lcparse.model.data import Built
from lcparse.models.engine import Engine
from lcparse.models.grammar_model import GrammarModel
from lcparse.models.latent.refinement import SplitGrammar
from lcparse.run.spill import loaded


def refuse_training(*_: object) -> NoReturn:
    raise InputError("a model with hidden states cannot be trained further")


class _PackedCharts(Charts):
    def plan(
        self, observations: Sequence[Observation], kept: bool, packed: bool = False
    ) -> list[Batch]:
        return super().plan(observations, kept, packed=True)


class PackedModel(GrammarModel):
    """A model that uses no dense charts, since only packed forests can be given states."""

    def __init__(self, engine: Engine) -> None:
        model = engine.chart_model
        super().__init__(Engine(replace(model, charts=_PackedCharts(model.formalism))))


def mean_log_probs(forest: Packed, grammars: Sequence[SplitGrammar]) -> Floats:
    """The log-probability of each of a forest's sentences, under the mean of some grammars."""
    by_grammar = [
        VectorForest([weights.shapes.nodes(forest).shaped], len(values)).log_probs(values)
        for weights, values in grammars
    ]
    return log_mean(by_grammar)


@dataclass(frozen=True)
class _MeanForest:
    """A packed forest under the mean of some grammars. It has their weights, and asks for none."""

    forest: Packed
    grammars: Sequence[SplitGrammar]
    outcomes: Ints = field(default_factory=lambda: ints([]))

    def __len__(self) -> int:
        return len(self.forest)

    def log_probs(self, weights: Floats) -> Floats:
        return mean_log_probs(self.forest, self.grammars)

    def select(self, observations: Ints) -> _MeanForest:
        return replace(self, forest=self.forest.select(observations))

    expect = best_counts = refuse_training


class ExactScorer(PackedModel):
    """The unsplit model's forests, swept with states. Only its `score` is of use."""

    def __init__(self, unsplit: ChartModel, grammars: Sequence[SplitGrammar]) -> None:
        super().__init__(Engine(unsplit))
        self._grammars = grammars

    def __reduce__(self) -> tuple[Any, ...]:
        return ExactScorer, (self.engine.chart_model, self._grammars)

    def build(self, batch: SentenceBatch) -> Built:
        forests, failures = super().build(batch)
        with_states = [(items, _MeanForest(loaded(f), self._grammars)) for items, f in forests]
        return Built(with_states, failures)
