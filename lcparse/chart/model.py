"""A family with the probabilities of its outcomes, and the weights that they give to charts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lcparse.arrays import Floats, Ints, ints
from lcparse.chart.dense.layout import Weights
from lcparse.chart.estimate import Estimate
from lcparse.chart.family import EMPTY, NONEMPTY, Family
from lcparse.chart.planner import Charts
from lcparse.errors import InputError
from lcparse.grammar.lexicon import Lexicon
from lcparse.grammar.partition import normalised
from lcparse.grammar.rules import Grammar
from lcparse.models.annotation import goal_annotated
from lcparse.models.pcfg import PCFG
from lcparse.models.plcg import PLCG

FAMILIES: dict[str, type[Family]] = {"plcg": PLCG, "pcfg": PCFG}


def family_of(kind: str, grammar: Grammar, lexicon: Lexicon | None = None) -> Family:
    if kind not in FAMILIES:
        raise InputError(f"there is no model '{kind}'; choose {' or '.join(FAMILIES)}")
    return FAMILIES[kind](grammar, lexicon)


@dataclass(frozen=True, eq=False)
class ChartModel:
    charts: Charts
    estimate: Estimate

    @classmethod
    def of(cls, kind: str, grammar: Grammar, lexicon: Lexicon | None = None) -> ChartModel:
        """The model that is this PCFG, or that has uniform switches if it has no probabilities."""
        return cls(Charts(family_of(kind, grammar, lexicon)), Estimate(grammar.probs is None))

    @property
    def family(self) -> Family:
        return self.charts.family

    def probs(self, outcomes: Ints) -> Floats:
        return self.estimate.probs(self.family, outcomes)

    def weights(self, keys: Ints) -> Floats:
        lower = self.family.weights(keys)
        return lower.probs(self.probs(lower.outcomes))

    @cached_property
    def emissions(self) -> Floats:
        """The probability of each entry of the lexicon, and then 1 for an arc that is CERTAIN."""
        return np.append(self.probs(np.arange(self.family.entries)), 1)

    @cached_property
    def dense_weights(self) -> Floats:
        """The weights of the dense layout's keys."""
        return self.weights(self.family.rule_keys + self.charts.layout.keys)

    @cached_property
    def summing(self) -> Weights:
        """Weights for dense charts that sum over derivations."""
        return self.charts.layout.weigh(self.dense_weights)

    @cached_property
    def maximising(self) -> Weights:
        """Weights for dense charts that find the best derivation."""
        family, layout = self.family, self.charts.layout
        if not family.core.nullable:
            return layout.weigh(self.dense_weights, best=True)
        lower = family.weights(family.rule_keys + layout.keys)
        scores = lower.best_edges(self.probs(lower.outcomes))[0]
        return layout.weigh(np.exp(scores[lower.roots]), best=True)

    def grammar(self) -> Grammar:
        """The grammar, with this model's probabilities if it is a PCFG, and otherwise with none."""
        family = self.family
        probs = family.rule_probs(self.probs) if isinstance(family, PCFG) else None
        return replace(family.grammar, probs=probs)

    def weighted(self) -> Grammar:
        """A weighted grammar in which every sentence has the model's probability."""
        family = self.family
        if isinstance(family, PCFG):
            return self.grammar()
        keys, ends = self.charts.required_layout().keys, self.weights(ints([EMPTY, NONEMPTY]))
        return goal_annotated(family, keys, self.dense_weights, ends)

    def exported(self, probs: bool = False) -> Grammar:
        """`grammar`, with rules for a treebank model's words. With `probs` it is always a PCFG."""
        grammar, lexicon = self.grammar(), self.family.lexicon
        if probs and grammar.probs is None:
            grammar = normalised(self.weighted())
        return lexicon.under(grammar, self.emissions[:-1]) if lexicon else grammar

    def converted(self, kind: str) -> ChartModel:
        """The same model in the family `kind`. Uniform switches become that family's own."""
        family = self.family
        if kind == family.kind:
            return self
        if not isinstance(family, PCFG):
            raise InputError("a PLCG cannot go on as a PCFG; train from its grammar instead")
        lexicon = family.lexicon and replace(family.lexicon, probs=self.emissions[:-1])
        return self.of(kind, self.grammar() if self.estimate.layers else family.grammar, lexicon)
