"""An n-gram model as a deterministic automaton with back-off arcs (Allauzen et al. 2003)."""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Indices, Ints, offsets, ranges
from lcparse.jit import allocating_kernel, kernel, part
from lcparse.simd import MAX, SUM, WIDTH, add_product, load, reduce, store, zeros

TOLERANCE = 1e-10  # an infinite sum is cut off once its terms are all below this


class _Terms(NamedTuple):
    """Each state's sum over symbols, as a list of terms and a share of its back-off state's sum.

    The sum over the symbols for which a state has no arc is the back-off state's whole sum, less
    its terms for the symbols that do have arcs. Those corrections are terms with negative weights.
    States and symbols are given as offsets into arrays that hold `WIDTH` columns for each.
    """

    state: Indices  # a back-off state comes before those that use it
    backoff: Indices
    backoff_weight: Floats
    first: Indices  # where the terms of each state start
    symbol: Indices
    target: Indices
    weight: Floats


class Automaton(NamedTuple):
    """A state is a history that was seen, and shorter histories come first.

    State 0 is the empty history, which has an arc for every symbol. Any other state has arcs for
    the symbols that followed it. For another symbol it moves to its `backoff` state, the history
    without its oldest symbol, at the cost of its `backoff_weight`.
    """

    end: int  # the symbol that ends a string, which is the last symbol
    start: int
    backoff: Ints
    backoff_weight: Floats
    first_arc: Ints  # state `h` has the arcs from `first_arc[h]`, in the order of their symbols
    symbol: Ints
    probs: Floats  # of each arc, interpolation included
    target: Ints
    backoff_arc: Ints  # the arc for the same symbol from the back-off state

    @property
    def source(self) -> Ints:
        """The state that each arc leaves."""
        return np.arange(len(self.backoff)).repeat(np.diff(self.first_arc))

    def step(self, states: Ints, symbols: Ints) -> tuple[Floats, Ints]:
        """The probability of each symbol in each state, and the state that it leads to."""
        return read(self, states, symbols, np.arange(len(states) + 1))

    def cumulative_probs(self) -> Floats:
        """The running total, from 0, of the arcs' probabilities less what backing off adds."""
        backoff_weight = np.append(0, self.backoff_weight[1:])  # state 0 never backs off
        discounted = self.probs - backoff_weight[self.source] * self.probs[self.backoff_arc]
        return np.append(0, discounted.clip(0).cumsum())

    def completions(self, states: Ints, last_weights: Floats, inner_weights: Floats) -> Floats:
        """For some states, weighted sums over all the non-empty strings that lead on to the end.

        In column `c`, a string's probability is multiplied by `last_weights[x, c]` for its last
        symbol `x`, and by `inner_weights[x, c]` for each other symbol:

            V[h] = Σ_x P(x | h) · (last_weights[x] · P(end | h x) + inner_weights[x] · V[h x])

        The weights lie between 0 and 1. `V` is summed over strings of one length at a time.
        """
        size, terms = len(self.backoff), self._terms()
        ending = self.step(np.arange(size), np.full(size, self.end))[0]
        columns = last_weights.shape[1]
        totals = np.zeros((len(states), columns))
        for first in range(0, columns, WIDTH):  # the kernel takes a vector of columns at a time
            chosen = np.arange(first, first + WIDTH).clip(max=columns - 1)
            factors, inner = (
                weights[:, chosen].ravel() for weights in (last_weights, inner_weights)
            )
            shorter, longer = ending.repeat(WIDTH), np.empty(size * WIDTH)
            total, largest = np.zeros((len(states), WIDTH)), 1.0
            while largest >= TOLERANCE:
                largest = _lengthen(terms, factors, shorter, longer)
                total += longer.reshape(size, WIDTH).take(states, axis=0)
                factors, shorter, longer = inner, longer, shorter
            totals[:, chosen] = total
        return totals

    def _terms(self) -> _Terms:
        arcs = np.flatnonzero(self.symbol != self.end)
        source, lower = self.source[arcs], self.backoff_arc[arcs]
        correction = np.where(source > 0, -self.backoff_weight[source] * self.probs[lower], 0)
        # An arc and its correction are two terms, or one where they lead to the same state.
        merged = self.target[arcs] == self.target[lower]
        used = np.column_stack((np.ones_like(merged), ~merged))
        weights = np.column_stack((self.probs[arcs] + merged * correction, correction))[used]
        arcs, source = np.column_stack((arcs, lower))[used], source.repeat(2 - merged)
        # States with equally many terms are taken together, which helps branch prediction. Those
        # of one depth do not depend on each other.
        counts, depth = np.bincount(source, minlength=len(self.backoff)), self._depths()
        order = np.lexsort((counts, depth))
        in_order = ranges(offsets(counts)[order], counts[order])
        return _Terms(
            state=(order * WIDTH).astype(np.uint32),
            backoff=(self.backoff[order] * WIDTH).astype(np.uint32),
            backoff_weight=self.backoff_weight[order],
            first=offsets(counts[order]).astype(np.uint32),
            symbol=(self.symbol[arcs[in_order]] * WIDTH).astype(np.uint32),
            target=(self.target[arcs[in_order]] * WIDTH).astype(np.uint32),
            weight=weights[in_order],
        )

    def _depths(self) -> Ints:
        """The length of each state's history."""
        depths, states = np.zeros_like(self.backoff), np.arange(len(self.backoff))
        while states.any():
            depths += states > 0
            states = self.backoff[states]
        return depths


@part
def _last_up_to(values: Floats | Ints, low: int, high: int, limit: float) -> int:
    """The last index of the sorted `values[low:high]` that is within a limit, or else `low`."""
    while high - low > 1:
        middle = (low + high) // 2
        if values[middle] <= limit:
            low = middle
        else:
            high = middle
    return low


@part
def _step(automaton: Automaton, state: int, symbol: int) -> tuple[float, int]:
    """The probability of a symbol in a state, and the state that it leads to.

    P(x | h) = probs[arc] if `h` has an arc for `x`, and else backoff_weight[h] · P(x | backoff[h])
    """
    weight = 1.0
    while True:
        low, high = automaton.first_arc[state], automaton.first_arc[state + 1]
        arc = _last_up_to(automaton.symbol, low, high, symbol)
        if arc < high and automaton.symbol[arc] == symbol:
            return weight * automaton.probs[arc], automaton.target[arc]
        weight *= automaton.backoff_weight[state]
        state = automaton.backoff[state]


@allocating_kernel
def read(automaton: Automaton, starts: Ints, symbols: Ints, at: Ints) -> tuple[Floats, Ints]:
    """Read each string `symbols[at[s]:at[s + 1]]` from `starts[s]`: its probability and state."""
    probs, states = np.ones(len(starts)), starts.copy()
    for string in range(len(starts)):
        for position in range(at[string], at[string + 1]):
            prob, states[string] = _step(automaton, states[string], symbols[position])
            probs[string] *= prob
    return probs, states


@allocating_kernel
def draw_strings(
    automaton: Automaton, cumulative: Floats, starts: Ints, random: np.random.Generator
) -> Ints:
    """Draw a string from each start state, given the automaton's `cumulative_probs`.

    The strings are returned in one array, each with its end symbol.
    """
    symbols = []
    for state in starts:
        while True:
            history = state
            while history and random.random() < automaton.backoff_weight[history]:
                history = automaton.backoff[history]
            low, high = automaton.first_arc[history], automaton.first_arc[history + 1]
            drawn = cumulative[low] + random.random() * (cumulative[high] - cumulative[low])
            symbol = automaton.symbol[_last_up_to(cumulative, low, high, drawn)]
            symbols.append(symbol)
            if symbol == automaton.end:
                break
            state = _step(automaton, state, symbol)[1]
    return np.array(symbols)


@kernel
def _lengthen(terms: _Terms, factors: Floats, shorter: Floats, longer: Floats) -> float:
    """From the sums over strings of one length to those of the next. Returns the largest of them.

    longer[h] = backoff_weight[h] · longer[backoff[h]] + Σ weight · factors[x] · shorter[target]
    """
    zero = largest = zeros(WIDTH)
    for index in range(len(terms.state)):
        total = zero
        for term in range(terms.first[index], terms.first[index + 1]):
            factor = add_product(
                zero, terms.weight[term], load(factors, terms.symbol[term], zero), SUM
            )
            total = add_product(total, factor, load(shorter, terms.target[term], zero), SUM)
        if index:  # state 0 does not back off
            backed_off = load(longer, terms.backoff[index], zero)
            total = add_product(total, terms.backoff_weight[index], backed_off, SUM)
        store(longer, terms.state[index], total)
        largest = add_product(largest, 1.0, total, MAX)
    return float(reduce(largest, MAX))
