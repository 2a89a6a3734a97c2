"""The one recurrence that every chart computes, for the PCFG and the PLCG alike.

A rule `A → B β` is binarised into its left *corner* `B` and its *suffix* `β`, and rules share
suffixes that are equal. A *goal* is a nonterminal that is predicted from above: the start, or one
in a suffix. Its *left spine* is the chain of left corners below it, and is built in the goal's
*context*. The PLCG has a context for each goal and the PCFG one for all, and each gives every rule
a weight in every context `c`. The inside values over the words from `i` to `j` are

    spine[c,A](i,j)        = Σ_B Σ_k  spine[c,B](i,k) · projection[c,B,A](k,j)
    projection[c,B,A](k,j) = Σ_β  weight[c, A → B β] · suffix[β](k,j)
    suffix[X β](k,j)       = Σ_l  goal[X](k,l) · suffix[β](l,j)
    goal[G](i,j)           = spine[context(G), G](i,j)

A *projection* is an `A` that lacks its left corner `B`. It sums the rules that share `A` and `B`
once for each span, outside the cubic loop over split points.

A *tail* is an intermediate symbol from binarisation, which stands for the end of a longer rule. It
has no spine and is the same in every context:

    suffix[T](k,j) = Σ_β weight[T → β] · suffix[β](k,j)

`Factored.terms` lists these sums term by term. Packed forests (`packed.items`), the sampler and
the inside values of prefixes are derived from that list. The kernels of dense charts loop over each
sort of term separately, so that they can be vectorised; `dense.layout` sorts the terms for them.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Ints, distinct, group, ints
from lcparse.grammar.core import Core

NONE = -1


class Terms(NamedTuple):
    """The recurrence as terms `head(i,j) += weight[rule] · left(i,k) · right(k,j)`.

    `head` and `right` are suffixes, among which are the nonterminals. `left` is a symbol, or NONE
    in a rule of a tail. Term `r` is the core's rule `r`, and its `left` is in the context of its
    `head`. After the rules come the suffixes `X β`, whose `rule` is NONE and whose `left` is a
    goal.
    """

    head: Ints
    left: Ints
    right: Ints
    rule: Ints


class Factored:
    """The core's rules, binarised.

    Symbols are numbered afresh: first the `spines` nonterminals that can be on a left spine, with
    the start as 0; then tails, up to `nonterminals`; then terminals, up to `symbols`. Suffixes are
    numbered too: each nonterminal by itself; the `empty` suffix; then the others, by first symbol.

    Attributes
    ----------
    number, core_symbol
        The symbol of each of the core's nonterminals, and the reverse.
    lhs, corner, suffix
        The parts of each rule. A tail's rule is all suffix, and has the corner NONE.
    first, remainder
        The `X` and the `β` of each suffix `X β`.
    """

    def __init__(self, core: Core) -> None:
        grammar = core.grammar
        self.core_symbol = ints(sorted(range(core.size), key=grammar.tails.__contains__))
        self.number = np.argsort(self.core_symbol)
        self.spines = core.size - len(grammar.tails)
        self.nonterminals = self.empty = core.size
        self.symbols = core.size + len(grammar.words)
        # A rule writes word `w` as `~w`, which indexes this list from its end.
        symbol = [*self.number.tolist(), *range(self.symbols - 1, core.size - 1, -1)]

        suffixes = {(x, self.empty): x for x in range(core.size)} | {(NONE, NONE): self.empty}
        rule_corners, rule_suffixes = [], []
        for lhs, rhs in core.rules:
            is_tail, suffix = lhs in grammar.tails, self.empty
            for x in reversed(rhs if is_tail else rhs[1:]):
                suffix = suffixes.setdefault((symbol[x], suffix), len(suffixes))
            rule_corners.append(NONE if is_tail else symbol[rhs[0]])
            rule_suffixes.append(suffix)

        first, remainder = ints(list(suffixes)).T
        longer = self.empty + 1
        by_first = np.concatenate((range(longer), longer + first[longer:].argsort(kind="stable")))
        renumbered = np.append(by_first.argsort(), NONE)
        self.first: Ints = first[by_first]
        self.remainder: Ints = renumbered[remainder[by_first]]
        self.lhs: Ints = self.number[core.lhs]
        self.corner: Ints = ints(rule_corners)
        self.suffix: Ints = renumbered[ints(rule_suffixes)]

    @property
    def goals(self) -> Ints:
        """The start, and the nonterminals that occur in suffixes."""
        used = np.concatenate(([0], self.suffix, self.remainder, self.first[self.empty :]))
        return distinct(used[self.is_spine(used)])

    def is_spine(self, symbols: Ints) -> Bools:
        """Whether each symbol is a nonterminal other than a tail."""
        return np.asarray((symbols != NONE) & (symbols < self.spines))

    @cached_property
    def is_unary(self) -> Bools:
        """Whether each rule is `A → B`, where `B` may be a terminal."""
        return np.asarray((self.corner != NONE) & (self.suffix == self.empty))

    @cached_property
    def has_projection(self) -> Bools:
        """Whether each rule has both a corner and a suffix."""
        return np.asarray((self.corner != NONE) & (self.suffix != self.empty))

    @cached_property
    def terms(self) -> Terms:
        longer = np.arange(self.empty + 1, len(self.first))
        return Terms(
            head=np.append(self.lhs, longer),
            left=np.append(self.corner, self.first[longer]),
            right=np.append(self.suffix, self.remainder[longer]),
            rule=np.append(np.arange(len(self.lhs)), np.full(len(longer), NONE)),
        )

    @cached_property
    def _by_head(self) -> tuple[Ints, Ints]:
        return group(self.terms.head, len(self.first))

    def terms_of(self, head: int) -> Ints:
        """The terms that add to one nonterminal or suffix."""
        at, order = self._by_head
        return order[at[head] : at[head + 1]]
