"""Estimating a PLCG or a PCFG by counting on a treebank.

Either model's switches back off, as Witten and Bell do, to those that make it the treebank's
smoothed PCFG.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lcparse.arrays import ints, sums
from lcparse.grammar.emissions import estimate_lexicon
from lcparse.grammar.extraction import extract
from lcparse.grammar.transforms import Transform, tally
from lcparse.parsing.estimate import Layer, Pooled
from lcparse.parsing.model import ChartModel
from lcparse.tree import Tree

TO_PCFG = 6.0  # the weight of the PCFG, for each distinct outcome that a switch was seen to have

DEFAULTS = {
    "plcg": Transform("goals", tag_parents=True, markov=1, words=100),
    "pcfg": Transform("all", tag_parents=True, markov=1, unary=True, words=100),
}


def count(trees: Sequence[Tree], kind: str, transform: Transform) -> ChartModel:
    counts = tally(trees, transform)
    grammar, nonterminals, terminals, rules = extract(counts, smooth=True)
    lexicon, emitted = estimate_lexicon(counts.words, terminals)
    model = ChartModel.of(kind, grammar, lexicon)
    family = model.family

    # Every rule of a treebank is useful and none is empty, so the core numbers them alike.
    number = {rule: r for r, rule in enumerate(rules)}
    goal = dict(zip(nonterminals, family.rules.number.tolist(), strict=True))
    rule, goals = ints([(number[rule], goal[symbol]) for symbol, rule in counts.rules]).T
    lower = family.weights(family.rule_keys + rule * family.contexts + family.context[goals])
    times = np.array(list(counts.rules.values()), np.float64)
    outcomes, places = np.unique(lower.outcomes, return_inverse=True)
    seen = sums(places, lower.expect(np.ones(len(places)), times).counts, 0)

    pooled = Pooled(family, outcomes, model.estimate)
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
