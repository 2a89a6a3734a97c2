"""The probability that derivations end."""

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, ints, sums
from lcparse.grammar.rules import START, Grammar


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

    Each `(term[u], factor[u])` is one factor of a term. This is Newton's method from zero. One
    cycle here holds most of a grammar, so its steps are sparse solves and not those of forests.
    """
    from scipy.sparse import csc_array, eye_array  # slow to import, and parsing does not need it
    from scipy.sparse.linalg import splu

    weights = weights * _positive(head, weights, term, factor, size)
    mass = np.full(size, 1e-300)  # not zero, so that a product can be divided by a factor
    for _ in range(200):
        logs = np.log(mass)
        products = sums(term, logs[factor], len(head))
        gain = sums(head, weights * np.exp(products), size) - mass
        if np.all(gain <= 1e-14 * mass):
            break
        slopes = weights[term] * np.exp(products[term] - logs[factor])
        jacobian = csc_array((slopes, (head[term], factor)), shape=(size, size))
        step = splu(eye_array(size, format="csc") - jacobian).solve(gain)
        mass = np.maximum(mass + step, 1e-300)
    return np.where(sums(head, weights, size) > 0, mass, 0)


def finite_mass(grammar: Grammar) -> float:
    """The total probability of a PCFG's trees."""
    uses = [(r, x) for r, (_, rhs) in enumerate(grammar.rules) for x in rhs if x >= 0]
    term, factor = ints(uses).reshape(-1, 2).T
    size = len(grammar.nonterminals)
    mass = float(least_solution(grammar.lhs, grammar.weights, term, factor, size)[START])
    # At a critical point doubles place the solution only to about seven digits.
    return 1.0 if mass > 1 - 1e-6 else mass
