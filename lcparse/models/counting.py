"""Estimating a PLCG or a PCFG by counting on a treebank.

Either model's switches back off, as Witten and Bell do, to those that make it the treebank's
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

TO_PCFG = 6.0  # the weight of the PCFG, for each distinct outcome that a switch was seen to have


def weight_keys(formalism: Formalism, counts: RuleCounts, extracted: Extracted) -> Ints:
    """The chart's weight for each of a tally's rules under its goal."""
    # Every rule of a treebank is useful and none is empty, so the core numbers them alike.
    number = {rule: r for r, rule in enumerate(extracted.rules)}
    goal = dict(zip(extracted.nonterminals, formalism.rules.number.tolist(), strict=True))
    rule, goals = ints([(number[rule], goal[symbol]) for symbol, rule in counts.rules]).T
    return formalism.rule_key(rule, formalism.context[goals])


def count(trees: Sequence[Tree], kind: str, transform: Transform) -> ChartModel:
    counts = count_rules(trees, transform)
    return estimate(kind, counts, extract(counts, smooth=True))


def estimate(kind: str, counts: RuleCounts, extracted: Extracted) -> ChartModel:
    lexicon, emitted = estimate_lexicon(counts.words, extracted.terminals)
    model = chart_model_of(kind, extracted.grammar, lexicon)
    formalism = model.formalism
    lower = formalism.weights(weight_keys(formalism, counts, extracted))
    times = np.array(list(counts.rules.values()), np.float64)
    outcomes, places = np.unique(lower.outcomes, return_inverse=True)
    seen = sums(places, lower.expect(np.ones(len(places)), times).counts, 0)

    pooled = Pooled(formalism, outcomes, model.estimate)
    strength = TO_PCFG * np.bincount(pooled.switch).astype(np.float64)
    switches = pooled.switches(model.estimate, strength)
    masses = np.pad(seen, (0, len(strength))) + switches.prior
    layer: Layer = pooled.estimate(switches.normalised(masses)).layers[0]
    layer = layer._replace(
        switches=np.concatenate((np.arange(len(emitted)), layer.switches)),
        spare=np.concatenate((np.ones(len(emitted)), layer.spare)),
        evidence=np.concatenate((emitted, sums(switches.switch, masses, 0))),
    )
    return replace(model, estimate=model.estimate._replace(layers=(layer,)))
