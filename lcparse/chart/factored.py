"""Rules factored for a chart, which is the same for both models.

A rule `A → B β` joins its corner `B` to the *rest* `β`, and rules share the suffixes of their
rests. A node on the left spine of a goal is in that goal's *context*. The PLCG has a context for
each goal and the PCFG one for all, and each gives a rule a weight in each context `c`:

    spine[c,A](i,j) = Σ_B Σ_k  spine[c,B](i,k) · step[c,B,A](k,j)
    step[c,B,A](k,j) = Σ_β  weight[c, A → B β] · rest[β](k,j)
    rest[X β](k,j) = Σ_l  goal[X](k,l) · rest[β](l,j)
    goal[G](i,j) = spine[context(G), G](i,j)

A tail `T` has no spine: `rest[T](k,j) = Σ_β weight[T → β] · rest[β](k,j)`.
"""

import numpy as np

from lcparse.arrays import Ints, distinct, ints
from lcparse.grammar.core import Core

NONE = -1


class Factored:
    """The core's rules as `lhs`, `corner` and `rest`, with each rest as `first` and `then`.

    Symbols are numbered afresh: `spines` nonterminals, the start first; then tails, up to
    `nonterminals`; then words. Rests are numbered: each nonterminal alone; the `empty` rest; and
    the others, by their first symbol. A tail's rule has the corner `NONE`.
    """

    def __init__(self, core: Core) -> None:
        grammar = core.grammar
        order = sorted(range(core.size), key=grammar.tails.__contains__)
        self.core_symbol = ints(order)
        self.number = np.argsort(order)  # the symbol of each of the core's nonterminals
        self.spines = core.size - len(grammar.tails)
        self.nonterminals = self.empty = core.size
        self.symbols = core.size + len(grammar.words)
        # Word `w` is `~w` in a rule, so it finds its symbol from the end of this list.
        symbol = [*self.number.tolist(), *range(self.symbols - 1, core.size - 1, -1)]

        rests = {(x, self.empty): x for x in range(core.size)} | {(NONE, NONE): self.empty}
        corners, whole = [], []
        for lhs, rhs in core.rules:
            is_tail, rest = lhs in grammar.tails, self.empty
            for x in reversed(rhs if is_tail else rhs[1:]):
                rest = rests.setdefault((symbol[x], rest), len(rests))
            corners.append(NONE if is_tail else symbol[rhs[0]])
            whole.append(rest)

        first, then = ints(list(rests)).T
        longer = self.empty + 1
        by_first = np.concatenate((range(longer), longer + first[longer:].argsort(kind="stable")))
        renumbered = np.append(by_first.argsort(), NONE)
        self.first: Ints = first[by_first]
        self.then: Ints = renumbered[then[by_first]]
        self.lhs: Ints = self.number[core.lhs]
        self.corner: Ints = ints(corners)
        self.rest: Ints = renumbered[ints(whole)]

    @property
    def goals(self) -> Ints:
        """The start, and the nonterminals that occur in rests."""
        used = np.concatenate(([0], self.rest, self.then, self.first[self.empty :]))
        return distinct(used[(used >= 0) & (used < self.spines)])
