"""How a PLCG or a PCFG builds its forests, and where its training starts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from lcparse.arrays import Floats, Ints, distinct, ints, lookup, offsets
from lcparse.chart.corpus import Observed, SentenceBatch, build_batch, no_parse_reason
from lcparse.chart.estimate import Estimate, Pooled
from lcparse.chart.lattice import CERTAIN, Lattice, Observation
from lcparse.chart.model import ChartModel
from lcparse.errors import InputError
from lcparse.forest.interface import Forest
from lcparse.forest.layered import Layered
from lcparse.formats.corpus import CorpusFile, Form, Sentence
from lcparse.learn.objective import Step
from lcparse.learn.settings import Settings
from lcparse.model.data import Built, Outcome, Plan, StartingPoint
from lcparse.model.listing import SwitchList
from lcparse.models.engine import Engine
from lcparse.models.sentences import CorpusLike, SentenceModel, as_stream, is_path

PRIOR = 0.1  # added to every expected count; the manual's page on models says why
MAX_CAP = 200  # words; the chart of all sentences up to a length grows as its cube


class GrammarDefinition(SentenceModel):
    """The hooks of `Definition` for a grammar. Its forests' keys are the weights of its chart."""

    engine: Engine

    def _with_chart_model(self, chart_model: ChartModel) -> Self:
        """A new model like this one, with other probabilities."""
        raise NotImplementedError

    def _training_data(self, corpus: CorpusLike, form: Form, encoding: str, counts: bool) -> Any:
        """A corpus is read in shards, so that it is never held whole."""
        if is_path(corpus) and form != "text":
            return CorpusFile(corpus, encoding, form, counts)
        return as_stream(corpus, form, encoding, counts, self.word_weight)

    def plan(self, observations: Sequence[Sentence], reused: bool) -> Plan:
        observed = Observed(self.engine.summed_model.charts, observations)
        batches, which = observed.batches(reused)
        spelling = self.engine.spelling(observations)
        return Plan(batches, which, observed.unreadable, spelling if spelling.any() else None)

    def build(self, batch: SentenceBatch) -> Built:
        return build_batch(self.engine.summed_model.charts, batch)

    def why_impossible(self, item: Observation) -> str:
        return no_parse_reason(self.engine.summed_model.charts, item)

    def weights(self, keys: Ints) -> Floats:
        return self.engine.summed_model.weights(keys)

    def over_outcomes(self, forest: Forest) -> Forest:
        return Layered(forest, self.engine.chart_model.formalism.weights(forest.outcomes))

    def starting_point(self, outcomes: Ints, trained: Ints, settings: Settings) -> StartingPoint:
        """The prior adds `PRIOR` to every expected count, unless the settings give another.

        For a model that was counted on a treebank, the default prior is its smoothed counts.
        """
        model = self.engine.chart_model
        if settings.prior is None and (counted := model.estimate.counted):
            pooled, layer = Pooled(model.formalism, outcomes, counted), counted.layers[0]
            strength = lookup(layer.switches, layer.evidence, pooled.keys, 1)
        else:
            prior = PRIOR if settings.prior is None else float(settings.prior)
            below = Estimate(uniform=True) if prior else model.estimate
            pooled = Pooled(model.formalism, outcomes, below)
            strength = prior * pooled.choices.astype(np.float64)

        def fitted(step: Step) -> GrammarDefinition:
            estimate = pooled.estimate(step.switches) if step.number else model.estimate
            return self._with_chart_model(replace(model, estimate=estimate))

        reached = distinct(pooled.switch[outcomes.searchsorted(trained)])
        parameters = int((pooled.choices[reached] - 1).sum())
        switches = pooled.switches(model.estimate, strength)
        return StartingPoint(switches, np.arange(len(outcomes)), fitted, parameters)

    def describe(self, outcome: int) -> Outcome:
        symbol, switch, name = self.engine.chart_model.formalism.describe(outcome)
        return Outcome(switch, name, symbol)

    def switch_list(self) -> SwitchList:
        """Switches with no choice come after the others, and the lexicon comes last."""
        model = self.engine.chart_model
        formalism = model.formalism
        outcomes = formalism.listed_outcomes(model.used_outcomes)
        switch, choices = formalism.switch(outcomes), formalism.choices(outcomes)
        _, first, which = np.unique(switch, return_index=True, return_inverse=True)
        keys = formalism.switch_order(switch), choices == 1, outcomes < formalism.entries
        rank = np.lexsort([key[first] for key in keys]).argsort()
        return SwitchList(outcomes, rank[which], model.probs(outcomes), choices)

    def size(self, observation: Sentence) -> int:
        return len(observation.words)

    def capped(self, cap: int) -> Forest:
        """A root for each length up to `cap`, over a lattice with every word at every position."""
        if not 1 <= cap <= MAX_CAP:
            raise InputError(f"the cap on length must be from 1 to {MAX_CAP}, not {cap}")
        charts = self.engine.chart_model.charts
        starts, words = offsets(np.arange(cap + 1)), len(charts.formalism.grammar.words)
        size = int(starts[-1])
        terminal = np.tile(np.arange(words), size)
        at, certain = np.arange(size + 1) * words, np.full(len(terminal), CERTAIN)
        lattice = Lattice(starts, ints(np.zeros(size)), at, terminal, certain)
        forest = charts.search(lattice, [charts.allowed(Observation(()))] * (cap + 1))
        if forest is None:
            cause = f"the chart of all sentences of {cap} words is too large; lower the cap"
            raise InputError(cause)
        return forest
