"""The probability that derivations end."""

from collections.abc import Sequence

import numpy as np

from lcparse.arrays import Floats, ints, sums
from lcparse.grammar import analysis
from lcparse.grammar.rules import Rule


def finite_masses(rules: Sequence[Rule], probs: Floats, size: int) -> Floats:
    """The least solution of `Z(A) = Σ p(A → α) · Π Z(α)`, by Newton's method from zero.

    One cycle here holds most of a grammar, so the steps are sparse solves and not those of forests.
    """
    from scipy.sparse import csc_array, eye_array  # slow to import, and parsing does not need it
    from scipy.sparse.linalg import spsolve

    alive = analysis.productive(rule for rule, p in zip(rules, probs, strict=True) if p)
    probs = probs * [all(x < 0 or x in alive for x in rhs) for _, rhs in rules]
    lhs = ints([rule.lhs for rule in rules])
    uses = [(r, x) for r, (_, rhs) in enumerate(rules) for x in rhs if x >= 0]
    rule, symbol = ints(uses).reshape(-1, 2).T
    mass = np.full(size, 1e-300)  # not zero, so that a product can be divided by a factor
    for _ in range(200):
        logs = np.log(mass)
        products = sums(rule, logs[symbol], len(rules))
        gain = sums(lhs, probs * np.exp(products), size) - mass
        if np.all(gain <= 4e-16 * mass):
            break
        slopes = probs[rule] * np.exp(products[rule] - logs[symbol])
        jacobian = csc_array((slopes, (lhs[rule], symbol)), shape=(size, size))
        mass = np.clip(mass + spsolve(eye_array(size, format="csc") - jacobian, gain), 1e-300, 1)
    # At a critical point doubles place the solution only to about eight digits.
    return np.select([mass > 1 - 1e-7, mass > 1e-299], [1, mass], 0)
