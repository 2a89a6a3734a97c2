"""The partition function of a grammar: the total weight of each symbol's finite trees."""

import math
from dataclasses import replace
from itertools import compress

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, ints, ratio, sums
from lcparse.grammar.rules import START, Grammar

_FIXED_POINT_STEPS, _NEWTON_STEPS = 200, 200  # generous limits; both loops stop on convergence


def _positive(head: Ints, weights: Floats, term: Ints, factor: Ints, size: int) -> Bools:
    """The terms that are positive in the least solution."""
    known = np.zeros(size, np.bool_)
    while True:
        live: Bools = (weights > 0) & (np.bincount(term[~known[factor]], minlength=len(head)) == 0)
        if known[head[live]].all():
            return live
        known[head[live]] = True


def least_solution(head: Ints, weights: Floats, term: Ints, factor: Ints, size: int) -> Floats:
    """The least `Z` with `Z[a] = Σ weights[t] · Π Z[factor]` over the terms `t` whose head is `a`.

    Each `(term[u], factor[u])` is one factor of a term. Fixed-point iteration from zero solves most
    systems, and Newton's method finishes the others (Nederhof & Satta 2008). It uses sparse solves,
    since one strongly connected component may hold most of a grammar.
    """
    weights = weights * _positive(head, weights, term, factor, size)
    mass = np.full(size, 1e-300)  # not zero, so that a product can be divided by a factor
    for step in range(_FIXED_POINT_STEPS + _NEWTON_STEPS):
        logs = np.log(mass)
        products = sums(term, logs[factor], len(head))
        gain = sums(head, weights * np.exp(products), size) - mass
        if np.all(gain <= 1e-14 * mass):
            break
        if step < _FIXED_POINT_STEPS:
            mass = np.maximum(mass + gain, 1e-300)
            continue
        from scipy.sparse import csc_array, eye_array  # slower to import than most solutions are
        from scipy.sparse.linalg import splu

        derivatives = weights[term] * np.exp(products[term] - logs[factor])
        jacobian = csc_array((derivatives, (head[term], factor)), shape=(size, size))
        mass = np.maximum(mass + splu(eye_array(size, format="csc") - jacobian).solve(gain), 1e-300)
    return np.where(sums(head, weights, size) > 0, mass, 0)


def partition(grammar: Grammar) -> Floats:
    """For each nonterminal, the total weight of its trees."""
    uses = [(r, x) for r, (_, rhs) in enumerate(grammar.rules) for x in rhs if x >= 0]
    term, factor = ints(uses).reshape(-1, 2).T
    return least_solution(grammar.lhs, grammar.weights, term, factor, len(grammar.nonterminals))


def finite_mass(grammar: Grammar) -> float:
    """The total probability of a PCFG's trees."""
    mass = float(partition(grammar)[START])
    # At a critical point doubles place the solution only to about seven digits.
    return 1.0 if mass > 1 - 1e-6 else mass


def normalised(grammar: Grammar) -> Grammar:
    """The PCFG in which each tree has its share of a weighted grammar's total (Chi 1999).

    p(A → X1 … Xn) = weight(A → X1 … Xn) · Z(X1) ⋯ Z(Xn) / Z(A)
    """
    masses = partition(grammar).tolist()
    below = [math.prod(masses[x] for x in rhs if x >= 0) for _, rhs in grammar.rules]
    weights = grammar.weights * below
    probs = ratio(weights, sums(grammar.lhs, weights, 0)[grammar.lhs])
    return replace(grammar, rules=tuple(compress(grammar.rules, probs)), probs=probs[probs > 0])
