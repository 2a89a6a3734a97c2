"""Moves that join adjacent chunks into super-structures, alone or with new abstractions.

A move is a block (a bicluster) of the matrix of bigram counts. Its rows become one abstraction and
its columns another, though a side with one symbol needs none, and a new generator concatenates the
two. With `f(x) = x log x`, a block of `m` bigrams with row sums `r` and column sums `c` gains

    Σ f(r) + Σ f(c) − f(m) + Σ_g [f(n(g) − r(g) − c(g)) − f(n(g))] + f(N − m − S) − f(N − S)
    + 2 f(N) − 2 f(N − m)

in log-likelihood, where generator `g` has `n(g)` of the `N` chunks in `S` sequences. That includes
the gain of the end switch.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, group, ranges, sums
from lcparse.models.chunks.search.candidates import Bigrams, Candidate
from lcparse.models.chunks.search.draft import MAX_EXPANSION, Draft, SymbolCounts, add_count
from lcparse.models.chunks.search.gains import MoveSettings
from lcparse.models.chunks.search.gains import xlogx_array as f
from lcparse.models.chunks.structure import BOUNDARY

_BLOCKS_GROWN = 60  # in a round, each from one bigram
_MAX_ALTERNATIONS = 6  # between choosing the rows and the columns of a block
_ORDER_NOISE = 0.3  # moves are ordered by log(gain), plus noise with this standard deviation
# A move waits for a later round if it gains less than this share of a reference move's gain. That
# is the best move at first, and one rank lower for every so many super-structures.
_MIN_GAIN_SHARE = 0.25
_SUPERSTRUCTURES_PER_RANK = 50
_CONFLICT_RATIO = 5  # a move is dropped if earlier ones took more than one in so many of its chunks
_MAX_SHRINKAGE = 50  # a move divides the count of a generator by at most this


class _Bicluster(NamedTuple):
    gain: float  # less the penalty for its rules
    rows: SymbolCounts
    columns: SymbolCounts


class _BigramMatrix:
    """The bigrams within sequences, as a sparse matrix. Side 0 is the rows, and 1 the columns."""

    def __init__(self, bigrams: Bigrams, num_symbols: int, penalty: float) -> None:
        left, right, counts = bigrams
        self.penalty = penalty
        self.num_sequences = float(counts[left == BOUNDARY].sum())
        self.unigrams = sums(left[left != BOUNDARY], counts[left != BOUNDARY], num_symbols)
        self.num_chunks = float(self.unigrams.sum())
        inner = (left != BOUNDARY) & (right != BOUNDARY)
        self.sides, self.counts = (left[inner], right[inner]), counts[inner]
        # In a run of one symbol, only every other bigram can be joined.
        repeated = self.sides[0] == self.sides[1]
        unigrams, repeats = self.unigrams[self.sides[0][repeated]], self.counts[repeated]
        self.counts[repeated] = repeats * unigrams / (unigrams + repeats)
        self._cells_by_symbol = [group(side, num_symbols) for side in self.sides]

    def _gain_from_fewer_chunks(self, joined: Any) -> Any:
        """The terms of the gain that depend only on `m`, the number of bigrams `joined`."""
        total, inner = self.num_chunks, self.num_chunks - self.num_sequences
        return f(inner - joined) - f(inner) + 2 * (f(total) - f(total - joined))

    def cell_gains(self) -> Floats:
        """The gain of each bigram as a block of its own, before the penalty."""
        (left, right), m = self.sides, self.counts
        b, c = self.unigrams[left], self.unigrams[right]
        of_parts = np.where(left == right, f(b - 2 * m) - f(b), f(b - m) - f(b) + f(c - m) - f(c))
        gains: Floats = f(m) + of_parts + self._gain_from_fewer_chunks(m)
        return gains

    def _cells(self, side: int, symbols: Ints) -> Ints:
        """The cells that have one of these symbols on this side."""
        starts, order = self._cells_by_symbol[side]
        return order[ranges(starts[symbols], starts[symbols + 1] - starts[symbols])]

    def grow_block(self, cell: int, side: int) -> _Bicluster:
        """Start from one cell. In turn, fix one side and choose the best symbols for the other."""
        best = _Bicluster(-np.inf, {}, {})
        fixed, fixed_counts = self.sides[side][[cell]], self.counts[[cell]]
        for _ in range(_MAX_ALTERNATIONS):
            cells = self._cells(side, fixed)
            counts, fixed_index = self.counts[cells], fixed.searchsorted(self.sides[side][cells])
            others, other_index = np.unique(self.sides[1 - side][cells], return_inverse=True)
            # How much likelier each fixed symbol is within the block than in the mixture.
            ratios = fixed_counts / fixed_counts.sum() * self.num_chunks / self.unigrams[fixed]
            joined, unigrams = sums(other_index, counts, len(others)), self.unigrams[others]
            gains = sums(other_index, counts * np.log(ratios)[fixed_index], len(others))
            gains += f(joined) + f(unigrams - joined) - f(unigrams)
            # Chunks outside the block gain too, as the mixture has fewer fixed symbols to draw.
            gains += joined * min(1.0, fixed_counts.sum() / self.unigrams[fixed].sum()) / 2
            chosen = gains > self.penalty
            if not chosen.any():
                break
            in_block = chosen[other_index]
            fixed_counts = sums(fixed_index[in_block], counts[in_block], len(fixed))
            sides = [(others[chosen], joined[chosen])]
            sides.insert(side, (fixed[fixed_counts > 0], fixed_counts[fixed_counts > 0]))
            block = self._scored_block(*sides[0], *sides[1])
            if abs(block.gain - best.gain) < 1e-9:
                break
            best = max(best, block, key=lambda one: one.gain)
            side = 1 - side
            fixed, fixed_counts = sides[side]
        return best

    def _scored_block(self, rows: Ints, r: Floats, columns: Ints, c: Floats) -> _Bicluster:
        """The block with the row sums `r` and the column sums `c`, by the module's formula."""
        symbols, index = np.unique(np.append(rows, columns), return_inverse=True)
        used, unigrams = sums(index, np.append(r, c), len(symbols)), self.unigrams[symbols]
        # Where a symbol is both a row and a column, bigrams overlap and not all can be joined.
        _, in_rows, in_columns = np.intersect1d(
            rows, columns, assume_unique=True, return_indices=True
        )
        overlap = (r[in_rows] * c[in_columns] / self.unigrams[rows[in_rows]]).sum()
        joinable = min(r.sum() / (r.sum() + overlap), (unigrams / used).min())
        r, c, used = r * joinable, c * joinable, used * joinable
        gain = f(r).sum() + f(c).sum() - f(r.sum()) + (f(unigrams - used) - f(unigrams)).sum()
        num_members = sum(len(side) for side in (rows, columns) if len(side) > 1)
        cost = self.penalty * (2 + num_members)  # with the super-structure and its generator
        return _Bicluster(
            gain=float(gain + self._gain_from_fewer_chunks(r.sum()) - cost),
            rows=dict(zip(rows.tolist(), r.tolist(), strict=True)),
            columns=dict(zip(columns.tolist(), c.tolist(), strict=True)),
        )


def _is_new_generator(draft: Draft, left: int, right: int) -> bool:
    expansion = draft.expansion(left) + draft.expansion(right)
    return len(expansion) <= MAX_EXPANSION and draft.symbol_for(expansion) not in draft.generators


def _best_blocks(
    draft: Draft, matrix: _BigramMatrix, settings: MoveSettings, abstract: bool
) -> list[_Bicluster]:
    """The moves that gain most, ordered by their gains with some noise."""
    random, (left, right), counts = settings.random, matrix.sides, matrix.counts
    above_chance = counts * matrix.num_chunks > matrix.unigrams[left] * matrix.unigrams[right]
    cell_gains = matrix.cell_gains() * above_chance
    net_gains = cell_gains - 2 * settings.penalty
    gainful = (column[net_gains > 0].tolist() for column in (net_gains, left, right, counts))
    blocks = [
        _Bicluster(gain, {b: count}, {c: count})
        for gain, b, c, count in zip(*gainful, strict=True)
        if _is_new_generator(draft, b, c)
    ]
    if abstract:
        seeds = np.argsort(-cell_gains * random.lognormal(0, 1, len(cell_gains)))[:_BLOCKS_GROWN]
        seeds = seeds[cell_gains[seeds] > 0]
        blocks += [matrix.grow_block(cell, side=int(random.integers(2))) for cell in seeds]
    blocks = sorted((block for block in blocks if block.gain > 0), key=lambda block: -block.gain)
    if blocks:
        rank = min(len(blocks) - 1, len(draft.superstructures) // _SUPERSTRUCTURES_PER_RANK)
        min_gain = _MIN_GAIN_SHARE * blocks[rank].gain
        blocks = [block for block in blocks if block.gain > min_gain]
    return sorted(blocks, key=lambda block: -block.gain * random.lognormal(0, _ORDER_NOISE))


def join_bigrams(
    draft: Draft, candidate: Candidate, settings: MoveSettings, abstract: bool = False
) -> None:
    """Make the best moves that do not compete for the same chunks.

    With `abstract`, blocks may have several rows and columns. Otherwise each is one bigram.
    """
    matrix = _BigramMatrix(candidate.parsed.bigrams, draft.num_symbols, settings.penalty)
    # The share of each generator's chunks that this round's moves have taken so far.
    taken_as_left: dict[int, float] = {}
    taken_as_right: dict[int, float] = {}
    columns_joined_to: dict[int, list[SymbolCounts]] = {}  # by row
    for _, rows, columns in _best_blocks(draft, matrix, settings, abstract):
        total = sum(rows.values())
        conflicts = sum(count * taken_as_right.get(row, 0) for row, count in rows.items())
        conflicts += sum(count * taken_as_left.get(column, 0) for column, count in columns.items())
        for row, count in rows.items():
            for earlier in columns_joined_to.get(row, ()):
                conflicts += count * sum(columns.get(column, 0) for column in earlier) / total
        if conflicts > total / _CONFLICT_RATIO:
            continue
        if columns_joined_to and not settings.keeps_move():  # the first move is always made
            continue
        left, right = draft.abstract(dict(rows)), draft.abstract(dict(columns))
        if len(draft.expansion(left)) + len(draft.expansion(right)) > MAX_EXPANSION:
            continue
        add_count(draft.generators, draft.concatenate(left, right), total)
        for side, taken in ((rows, taken_as_left), (columns, taken_as_right)):
            for symbol, count in side.items():
                add_count(taken, symbol, count / matrix.unigrams[symbol])
                if (before := draft.generators.get(symbol)) is not None:
                    draft.generators[symbol] = max(before - count, before / _MAX_SHRINKAGE)
        for row in rows:
            columns_joined_to.setdefault(row, []).append(columns)
