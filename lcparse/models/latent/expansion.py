"""A model with hidden states as a plain PCFG, for the jobs that sum over all trees.

Each state of a symbol, and in a PLCG each state of its goal too, is a symbol of its own. A chart's
weights are those of a weighted grammar over these, which its partition function makes a PCFG.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, ints, offsets, ranges, ratio, sums
from lcparse.chart.factored import NONE
from lcparse.chart.model import ChartModel
from lcparse.grammar.lexicon import Lexicon
from lcparse.grammar.partition import least_solution
from lcparse.grammar.rules import Grammar, Rule
from lcparse.models.formalisms import chart_model_of
from lcparse.models.latent.refinement import Refinement, Unsplit
from lcparse.models.latent.tensors import Tensors

MAX_RULES = 150_000  # and as many more as it takes to leave each state all of its rules


def _kept(counts: Floats, lhs: Ints) -> Bools:
    """The most used entries, and the most used one for each value of `lhs`."""
    if len(counts) <= MAX_RULES:
        return np.ones(len(counts), np.bool_)
    best = np.zeros(lhs.max() + 1)
    np.maximum.at(best, lhs, counts)
    kept: Bools = counts > np.partition(counts, -MAX_RULES)[-MAX_RULES]
    (tied,) = np.nonzero(counts == best[lhs])
    kept[tied[np.unique(lhs[tied], return_index=True)[1]]] = True
    return kept


def _lexicon(lexicon: Lexicon, tensors: Tensors, probs: Floats, words: int) -> Lexicon:
    """The lexicon over the states of tags, the first of which is state number `words`."""
    sizes = tensors.sizes[tensors.axes.emitted]
    entries = ranges(tensors.at[:-1][tensors.axes.emitted], sizes)
    tags = np.repeat(lexicon.tags, tensors.states[-len(lexicon.tags) :]).tolist()
    terminal = tensors.state[3][entries] - words
    at = offsets(sizes)[lexicon.at]
    return replace(lexicon, tags=tuple(tags), at=at, terminal=terminal, probs=probs[entries])


def _expanded(unsplit: Unsplit, refinement: Refinement) -> tuple[Grammar, Lexicon | None]:
    formalism, (weights, values) = unsplit.model.formalism, unsplit.fine(refinement)
    rules, tensors, grammar = formalism.rules, weights.tensors, formalism.grammar
    key, main = weights.keys.repeat(np.diff(weights.at)), weights.factors()[0]
    (entry,) = np.nonzero(key >= formalism.rule_keys)
    sides = key[entry] * tensors.states.max()
    kept = _kept(
        refinement.counts[main[entry]], sides + tensors.own_states[tensors.state[3][main[entry]]]
    )
    entry, total = entry[kept], int(tensors.first[-1])
    rule = formalism.rule_and_context(key[entry])[0]
    axes = np.array([state[main[entry]] for state in tensors.state])

    # A symbol is `state · spines + spine`: in a PLCG a spine symbol under a goal's state.
    symbol = np.append(np.arange(rules.symbols).repeat(tensors.states), NONE)
    own = np.where(symbol < rules.spines, symbol, 0)
    if formalism.states_on_goals:
        spine = (rules.corner[rule] != NONE) & (rules.corner[rule] < rules.spines)
        axes[2, spine] = axes[3, spine]
    ids = axes * rules.spines + own[axes]
    if formalism.states_on_goals:
        ids[2, spine] += rules.corner[rule[spine]] - own[axes[2, spine]]
        tail = rules.corner[rule] == NONE
        ids[3, ~tail] += rules.lhs[rule[~tail]] - own[axes[3, ~tail]]
    words = int(tensors.first[rules.nonterminals])
    names, numbers = np.unique(ids[axes < words], return_inverse=True)
    ids = ~(axes - words)
    ids[axes < words] = numbers + 1

    # The new start has the rules of all the states of the old one.
    (top,) = np.nonzero((rules.lhs[rule] == 0) & (axes[3] < tensors.states[0]))
    weight = np.append(values[entry], values[entry[top]] * values[axes[3, top]])
    rule, ids, axes = (np.concatenate((a, a[..., top]), axis=-1) for a in (rule, ids, axes))
    ids[3, len(entry) :] = 0
    place, term = np.nonzero(axes[:3] < words)
    masses = least_solution(ids[3], weight, term, ids[place, term], len(names) + 1)
    factors = np.where(axes[:3] < words, masses[np.maximum(ids[:3], 0)], 1)
    probs = ratio(weight * factors.prod(axis=0), masses[ids[3]])

    merged: dict[Rule, float] = {}
    ordered = ids[[2, 0, 1]].T.tolist()
    absent = ~(total - words)
    for r, lhs, states, prob in zip(
        rule.tolist(), ids[3].tolist(), ordered, probs.tolist(), strict=True
    ):
        rhs, filling = formalism.core.rules[r].rhs, (x for x in states if x != absent)
        new = Rule(
            lhs,
            tuple(filling if formalism.lexicon else (x if x < 0 else next(filling) for x in rhs)),
        )
        merged[new] = merged.get(new, 0) + prob

    state, spine_of = np.divmod(names, rules.spines)
    old = rules.core_symbol[
        np.where(symbol[state] < rules.spines, spine_of, symbol[state])
    ].tolist()
    under = rules.core_symbol[symbol[state]].tolist()
    titles = [
        f"{grammar.nonterminals[a]}{'' if a == goal else '/' + grammar.nonterminals[goal]}_{s}"
        for a, goal, s in zip(old, under, tensors.own_states[state].tolist(), strict=True)
    ]
    terminals, lexicon = grammar.words, formalism.lexicon
    if lexicon:
        counts = tensors.states[rules.nonterminals :].tolist()
        terminals = tuple(
            f"{tag}_{s}" for tag, n in zip(terminals, counts, strict=True) for s in range(n)
        )
        lexicon = _lexicon(lexicon, tensors, tensors.normalised(refinement.counts), words)
    labels = grammar.labels or grammar.nonterminals
    heads, probs = ints([lhs for lhs, _ in merged]), np.array(list(merged.values()))
    expanded = Grammar(
        (labels[0], *titles),
        terminals,
        tuple(merged),
        ratio(probs, sums(heads, probs, 0)[heads]),
        frozenset(n for n, a in enumerate(old, 1) if a in grammar.tails),
        (labels[0], *(labels[a] for a in old)),
    )
    return expanded, lexicon


def _mean(grammars: Sequence[Grammar]) -> Grammar:
    """The equal mixture of grammars over the same words, whose starts are in no right side."""
    names, labels = [grammars[0].nonterminals[0]], [grammars[0].nonterminals[0]]
    rules, tails = defaultdict[Rule, float](float), set[int]()
    for number, grammar in enumerate(grammars):
        shift = len(names) - 1
        names += (name + "^" * number for name in grammar.nonterminals[1:])
        labels += (grammar.labels or ())[1:]
        tails.update(a + shift for a in grammar.tails)
        for (lhs, rhs), prob in zip(grammar.rules, grammar.weights.tolist(), strict=True):
            moved = Rule(lhs and lhs + shift, tuple(x + shift * (x > 0) for x in rhs))
            rules[moved] += prob if lhs else prob / len(grammars)
    probs = np.array(list(rules.values()))
    words = grammars[0].words
    return Grammar(tuple(names), words, tuple(rules), probs, frozenset(tails), tuple(labels))


def expand(unsplit: Unsplit, refinements: Sequence[Refinement]) -> ChartModel:
    grammars, lexicons = zip(*(_expanded(unsplit, one) for one in refinements), strict=True)
    return chart_model_of("pcfg", _mean(grammars) if grammars[1:] else grammars[0], lexicons[0])
