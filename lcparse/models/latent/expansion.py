"""A model with hidden states as a plain PCFG, for the jobs that sum over all trees.

Each state of a symbol becomes a symbol of its own, and in a PLCG so does each symbol of a left
spine under each state of its goal. The chart's weights then form a weighted grammar over these,
which is normalised by its partition function (Chi 1999).
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, ints, offsets, ranges, ratio, sums
from lcparse.chart.factored import NONE
from lcparse.chart.formalism import Formalism
from lcparse.chart.model import ChartModel
from lcparse.grammar.lexicon import Lexicon
from lcparse.grammar.partition import least_solution
from lcparse.grammar.rules import START, Grammar, Rule
from lcparse.models.formalisms import chart_model_of
from lcparse.models.latent.refinement import Refinement, SplitGrammar, Unsplit
from lcparse.models.latent.tensors import CORNER, PARENT, Tensors

# The split rules that are kept, besides each state's likeliest form of every unsplit rule. It
# bounds the time and memory of dense charts, and was not tuned.
MAX_RULES = 150_000


def _kept(counts: Floats, lhs: Ints) -> Bools:
    """The `MAX_RULES` entries with the highest counts, and the highest for each value of `lhs`."""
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
    sizes = tensors.sizes[tensors.axes.is_emission]
    entries = ranges(tensors.at[:-1][tensors.axes.is_emission], sizes)
    tags = np.repeat(lexicon.tags, tensors.states[-len(lexicon.tags) :]).tolist()
    terminal = tensors.state[PARENT][entries] - words
    at = offsets(sizes)[lexicon.at]
    return replace(lexicon, tags=tuple(tags), at=at, terminal=terminal, probs=probs[entries])


class _SplitRules(NamedTuple):
    """Rules over split symbols. The new start is symbol 0, and terminal `t` is `~t`."""

    rule: Ints  # the core rule that each comes from
    symbols: Ints  # [axis, rule]; an axis with no symbol has the terminal after the last
    weight: Floats
    state: Ints  # of each nonterminal after the start
    unsplit: Ints  # likewise, the symbol that it comes from
    owner: Ints  # likewise, the symbol that has its state: itself, or else its goal


def _split_rules(formalism: Formalism, grammar: SplitGrammar, counts: Floats) -> _SplitRules:
    """A weighted rule for each entry of the rules' tensors that is kept."""
    (weights, values), rules = grammar, formalism.rules
    tensors, key = weights.tensors, weights.spread(weights.shapes.keys)
    (entry,) = np.nonzero(key >= formalism.rule_keys)
    main = weights.main_entries()[entry]
    lhs = key[entry] * tensors.states.max() + tensors.local_states[tensors.state[PARENT][main]]
    kept = _kept(counts[main], lhs)
    entry, rule = entry[kept], formalism.rule_and_context(key[entry[kept]])[0]
    states = np.array([state[main[kept]] for state in tensors.state])

    # A split nonterminal is a state and an unsplit symbol, which on a left spine may differ from
    # the owner of the state.
    owner = np.append(np.arange(rules.symbols).repeat(tensors.states), NONE)
    unsplit, on_spine = owner[states], rules.is_spine(rules.corner[rule])
    unsplit[PARENT], unsplit[CORNER, on_spine] = rules.lhs[rule], rules.corner[rule[on_spine]]
    if formalism.states_on_goals:
        states[CORNER, on_spine] = states[PARENT, on_spine]
    first_terminal = int(tensors.first[rules.nonterminals])
    is_nonterminal = states < first_terminal
    pairs = (states * rules.nonterminals + unsplit)[is_nonterminal]
    pairs, numbers = np.unique(pairs, return_inverse=True)
    symbols = ~(states - first_terminal)
    symbols[is_nonterminal] = numbers + 1

    # The new start has the rules of every state of the old one, times that state's probability.
    (top,) = np.nonzero((rules.lhs[rule] == START) & (states[PARENT] < tensors.states[START]))
    weight = np.append(values[entry], values[entry[top]] * values[states[PARENT, top]])
    symbols = np.hstack((symbols, symbols[:, top]))
    symbols[PARENT, len(entry) :] = START
    state, symbol = np.divmod(pairs, rules.nonterminals)
    return _SplitRules(np.append(rule, rule[top]), symbols, weight, state, symbol, owner[state])


def _normalised(split: _SplitRules) -> Floats:
    """`p(A → β) = weight · Π_{X in β} Z(X) / Z(A)`, where `Z` is the partition function."""
    lhs, rhs = split.symbols[PARENT], split.symbols[:PARENT]
    axis, rule = np.nonzero(rhs >= 0)
    partition = least_solution(lhs, split.weight, rule, rhs[axis, rule], len(split.state) + 1)
    factors = np.where(rhs >= 0, partition[np.maximum(rhs, 0)], 1)
    return ratio(split.weight * factors.prod(axis=0), partition[lhs])


def _expanded(unsplit: Unsplit, refinement: Refinement) -> tuple[Grammar, Lexicon | None]:
    formalism, fine = unsplit.model.formalism, unsplit.fine(refinement)
    rules, tensors, grammar = formalism.rules, fine.weights.tensors, formalism.grammar
    split, lexicon = _split_rules(formalism, fine, refinement.counts), formalism.lexicon
    first_terminal = int(tensors.first[rules.nonterminals])
    absent = ~(int(tensors.first[-1]) - first_terminal)

    # Rules that differed only in their context are now one. A written word takes no axis.
    probs_of: dict[Rule, float] = {}
    in_order = split.symbols[[PARENT, CORNER, 0, 1]].T.tolist()
    for rule, (lhs, *on_axes), prob in zip(
        split.rule.tolist(), in_order, _normalised(split).tolist(), strict=True
    ):
        rhs, present = formalism.core.rules[rule].rhs, (x for x in on_axes if x != absent)
        new = Rule(lhs, tuple(present if lexicon else (x if x < 0 else next(present) for x in rhs)))
        probs_of[new] = probs_of.get(new, 0) + prob

    symbols, owners = (rules.core_symbol[x].tolist() for x in (split.unsplit, split.owner))
    names = [
        f"{grammar.nonterminals[a]}{'' if a == goal else '/' + grammar.nonterminals[goal]}_{s}"
        for a, goal, s in zip(
            symbols, owners, tensors.local_states[split.state].tolist(), strict=True
        )
    ]
    terminals = grammar.words
    if lexicon:
        counts = tensors.states[rules.nonterminals :].tolist()
        terminals = tuple(
            f"{tag}_{s}" for tag, n in zip(terminals, counts, strict=True) for s in range(n)
        )
        lexicon = _lexicon(lexicon, tensors, tensors.normalised(refinement.counts), first_terminal)
    labels = grammar.labels or grammar.nonterminals
    heads, probs = ints([lhs for lhs, _ in probs_of]), np.array(list(probs_of.values()))
    expanded = Grammar(
        (labels[START], *names),
        terminals,
        tuple(probs_of),
        ratio(probs, sums(heads, probs, 0)[heads]),
        frozenset(n for n, a in enumerate(symbols, 1) if a in grammar.tails),
        (labels[START], *(labels[a] for a in symbols)),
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
    """The PCFG that is the mean of these refinements."""
    grammars, lexicons = zip(*(_expanded(unsplit, one) for one in refinements), strict=True)
    return chart_model_of("pcfg", _mean(grammars) if grammars[1:] else grammars[0], lexicons[0])
