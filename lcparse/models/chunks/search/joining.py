"""Moves that join neighbouring chunks: super-structures, alone or with new abstractions.

A move is a block of the table of neighbours. Its rows become one abstraction and its columns
another, and a side with one symbol needs none. With `f(x) = x log x`, a block of `m` neighbours
with row sums `r` and column sums `c`, out of `N` chunks, gains in log-likelihood

    Σ f(r) + Σ f(c) − f(m) + Σ_g [f(n(g) − r(g) − c(g)) − f(n(g))] + f(N − m − S) − f(N − S)
    + 2 f(N) − 2 f(N − m)

where `S` is the number of sequences. That includes the gain of the end switch.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, group, ranges, sums
from lcparse.models.chunks.search.draft import Draft, Terms
from lcparse.models.chunks.search.evidence import Fit, Neighbours
from lcparse.models.chunks.structure import EDGE

LONGEST = 64  # the most atomics and abstractions in a row that a super-structure may have
_SEEDS = 60  # blocks that are grown in a round
_SPREAD = 0.3  # of the noise in the logarithm of a gain, which orders the moves
_SHARE = 0.25  # a move waits for a later round if it gains less than this share of the best


def f(x: Any) -> Any:
    return x * np.log(np.maximum(x, 1e-300))


class Block(NamedTuple):
    gain: float
    rows: dict[int, float]
    columns: dict[int, float]


class _Table:
    def __init__(self, neighbours: Neighbours, size: int, penalty: float) -> None:
        left, right, counts = neighbours
        self.penalty, self.size = penalty, size
        self.ends = float(counts[left == EDGE].sum())
        self.totals = sums(left[left != EDGE], counts[left != EDGE], size)
        self.total = float(self.totals.sum())
        inner = (left != EDGE) & (right != EDGE)
        self.sides, self.counts = (left[inner], right[inner]), counts[inner]
        # In a run of one symbol, only every other pair can be joined.
        twice = self.sides[0] == self.sides[1]
        own, runs = self.totals[self.sides[0][twice]], self.counts[twice]
        self.counts[twice] = runs * own / (own + runs)
        self.groups = [group(side, size) for side in self.sides]

    def _fewer(self, joined: Any) -> Any:
        """The terms of the gain that depend only on the number of neighbours joined."""
        total, inner = self.total, self.total - self.ends
        return f(inner - joined) - f(inner) + 2 * (f(total) - f(total - joined))

    def pair_gains(self) -> Floats:
        (left, right), m = self.sides, self.counts
        b, c = self.totals[left], self.totals[right]
        taken = np.where(left == right, f(b - 2 * m) - f(b), f(b - m) - f(b) + f(c - m) - f(c))
        gains: Floats = f(m) + taken + self._fewer(m)
        return gains

    def _cells(self, side: int, symbols: Ints) -> Ints:
        at, order = self.groups[side]
        return order[ranges(at[symbols], at[symbols + 1] - at[symbols])]

    def grown(self, cell: int, side: int) -> Block:
        """From one cell, choose the best rows for the columns and the columns for the rows."""
        best = Block(-np.inf, {}, {})
        symbols, masses = self.sides[side][[cell]], self.counts[[cell]]
        for _ in range(6):
            cells = self._cells(side, symbols)
            own, other, counts = (
                self.sides[side][cells],
                self.sides[1 - side][cells],
                self.counts[cells],
            )
            odds = np.log(masses / masses.sum() * self.total / self.totals[symbols])
            others, place = np.unique(other, return_inverse=True)
            joined, totals = sums(place, counts, len(others)), self.totals[others]
            gains = sums(place, counts * odds[symbols.searchsorted(own)], len(others))
            gains += f(joined) + f(totals - joined) - f(totals)
            # Those left out of the block are spared the choice of the symbols in it.
            gains += joined * min(1.0, masses.sum() / self.totals[symbols].sum()) / 2
            taken = gains > self.penalty
            if not taken.any():
                break
            within = taken[place]
            sides = [(others[taken], joined[taken])]
            masses = sums(symbols.searchsorted(own[within]), counts[within], len(symbols))
            sides.insert(side, (symbols[masses > 0], masses[masses > 0]))
            block = self._block(*sides[0], *sides[1])
            if abs(block.gain - best.gain) < 1e-9:
                break
            best = max(best, block, key=lambda one: one.gain)
            side = 1 - side
            symbols, masses = sides[side]
        return best

    def _block(self, rows: Ints, r: Floats, columns: Ints, c: Floats) -> Block:
        symbols, place = np.unique(np.append(rows, columns), return_inverse=True)
        used, totals = sums(place, np.append(r, c), len(symbols)), self.totals[symbols]
        # Where rows are also columns, neighbours overlap and not all can be joined.
        _, in_rows, in_columns = np.intersect1d(rows, columns, True, return_indices=True)
        both = (r[in_rows] * c[in_columns] / self.totals[rows[in_rows]]).sum()
        share = min(r.sum() / (r.sum() + both), (totals / used).min())
        r, c, used = r * share, c * share, used * share
        gain = f(r).sum() + f(c).sum() - f(r.sum()) + (f(totals - used) - f(totals)).sum()
        members = sum(len(side) for side in (rows, columns) if len(side) > 1)
        cost = self.penalty * (2 + members)
        return Block(
            float(gain + self._fewer(r.sum()) - cost),
            dict(zip(rows.tolist(), r.tolist(), strict=True)),
            dict(zip(columns.tolist(), c.tolist(), strict=True)),
        )


def _is_new(draft: Draft, left: int, right: int) -> bool:
    spelling = draft.spelling(left) + draft.spelling(right)
    return len(spelling) <= LONGEST and draft.named(spelling) not in draft.top


def _best_blocks(draft: Draft, table: _Table, terms: Terms, abstract: bool) -> list[Block]:
    """The moves that gain most, in a noisy order of their gains."""
    penalty, random, _ = terms
    (left, right), counts = table.sides, table.counts
    attract = counts * table.total > table.totals[left] * table.totals[right]
    raw = table.pair_gains() * attract
    gains = raw - 2 * penalty
    good = np.flatnonzero(gains > 0)
    blocks = [
        Block(gain, {b: m}, {c: m})
        for gain, b, c, m in zip(
            *(x[good].tolist() for x in (gains, left, right, counts)), strict=True
        )
    ]
    blocks = [block for block in blocks if _is_new(draft, *block.rows, *block.columns)]
    if abstract:
        order = np.argsort(-raw * random.lognormal(0, 1, len(raw)))[:_SEEDS]
        blocks += [table.grown(cell, int(random.integers(2))) for cell in order[raw[order] > 0]]
    blocks = sorted((block for block in blocks if block.gain > 0), key=lambda block: -block.gain)
    if blocks:
        least = _SHARE * blocks[min(len(blocks) - 1, len(draft.pairs) // 50)].gain
        blocks = [block for block in blocks if block.gain > least]
    return sorted(blocks, key=lambda block: -block.gain * random.lognormal(0, _SPREAD))


def join(draft: Draft, fit: Fit, terms: Terms, abstract: bool = False) -> None:
    """Make the best moves that do not compete for the same chunks."""
    table = _Table(fit.sample.neighbours, draft.size, terms.penalty)
    # The share of each generator's chunks that moves have taken, as a left and as a right part.
    taken: tuple[dict[int, float], dict[int, float]] = {}, {}
    cells: dict[int, list[dict[int, float]]] = {}
    for _, rows, columns in _best_blocks(draft, table, terms, abstract):
        m = sum(rows.values())
        lost = sum(n * taken[1].get(b, 0) for b, n in rows.items())
        lost += sum(n * taken[0].get(c, 0) for c, n in columns.items())
        for b, n in rows.items():
            for others in cells.get(b, ()):
                lost += n * sum(columns.get(c, 0) for c in others) / m
        if lost > m / 5 or (cells and not terms.dares()):
            continue
        sides = [draft.abstraction(dict(side)) for side in (rows, columns)]
        if sum(len(draft.spelling(side)) for side in sides) > LONGEST:
            continue
        symbol = draft.pair(*sides)
        draft.top[symbol] = draft.top.get(symbol, 0) + m
        for side, shares in zip((rows, columns), taken, strict=True):
            for b, n in side.items():
                shares[b] = shares.get(b, 0) + n / table.totals[b]
                if b in draft.top:
                    draft.top[b] = max(draft.top[b] - n, draft.top[b] / 50)
        for b in rows:
            cells.setdefault(b, []).append(columns)
