"""Estimating a PLCG or a PCFG by counting on a treebank.

Either model's switches back off, with Witten-Bell weights, to those that make it the treebank's
smoothed PCFG.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lcparse.arrays import Ints, ints, sums
from lcparse.chart.estimate import Layer, Pooled
from lcparse.chart.formalism import Formalism
from lcparse.chart.model import ChartModel
from lcparse.grammar.emissions import estimate_lexicon
from lcparse.grammar.extraction import Extracted, extract
from lcparse.grammar.transforms import RuleCounts, Transform, count_rules
from lcparse.models.formalisms import chart_model_of
from lcparse.tree import Tree

# The prior count that a switch gives the PCFG, for each distinct outcome that it was seen to have.
# Plain Witten-Bell smoothing has 1. This value was chosen on dev trees.
BACKOFF_WEIGHT = 6.0


def weight_keys(formalism: Formalism, counts: RuleCounts, extracted: Extracted) -> Ints:
    """The key of the chart's weight for each counted rule under its goal."""
    # Every rule of a treebank is useful and none is empty, so the core numbers them alike.
    number = {rule: r for r, rule in enumerate(extracted.rules)}
    goal = dict(zip(extracted.nonterminals, formalism.rules.number.tolist(), strict=True))
    rule, goals = ints([(number[rule], goal[symbol]) for symbol, rule in counts.rules]).T
    return formalism.rule_key(rule, formalism.context[goals])


def count(trees: Sequence[Tree], kind: str, transform: Transform) -> ChartModel:
    """The smoothed relative-frequency estimate from some trees."""
    counts = count_rules(trees, transform)
    return estimate(kind, counts, extract(counts, smooth=True))


def estimate(kind: str, counts: RuleCounts, extracted: Extracted) -> ChartModel:
    """The model whose outcomes are counted from the uses of rules under goals."""
    lexicon, emitted = estimate_lexicon(counts.words, extracted.terminals)
    model = chart_model_of(kind, extracted.grammar, lexicon)
    formalism = model.formalism
    weights = formalism.weights(weight_keys(formalism, counts, extracted))
    times = np.array(list(counts.rules.values()), np.float64)
    outcomes, inverse = np.unique(weights.outcomes, return_inverse=True)
    seen = sums(inverse, weights.expect(np.ones(len(inverse)), times).counts, 0)

    pooled = Pooled(formalism, outcomes, model.estimate)
    strength = BACKOFF_WEIGHT * np.bincount(pooled.switch).astype(np.float64)
    switches = pooled.switches(model.estimate, strength)
    masses = np.pad(seen, (0, len(strength))) + switches.prior
    layer: Layer = pooled.estimate(switches.normalised(masses)).layers[0]
    layer = layer._replace(
        switches=np.concatenate((np.arange(len(emitted)), layer.switches)),
        spare=np.concatenate((np.ones(len(emitted)), layer.spare)),
        evidence=np.concatenate((emitted, sums(switches.switch, masses, 0))),
    )
    return replace(model, estimate=model.estimate._replace(layers=(layer,)))
