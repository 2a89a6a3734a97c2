"""Dependent generators: the links by which one generator draws the next."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr

from lcparse.arrays import Floats, Ints, offsets, sums
from lcparse.models.chunks import chart
from lcparse.models.chunks.forests import Sequences
from lcparse.models.chunks.search.draft import Terms
from lcparse.models.chunks.search.evidence import Fit
from lcparse.models.chunks.structure import EDGE, Mixture, Structure, rows


def _chances(mixture: Mixture, last: Ints, following: Ints) -> Floats:
    """The probability of drawing these afresh."""
    end, more = mixture.probs[-2:]
    drawn = mixture.shares()[following] * np.where(last == EDGE, 1, more)
    return np.where(following == EDGE, end, drawn)


def worthwhile(fit: Fit, terms: Terms) -> tuple[Structure, Floats]:
    """The structure with the links that gain more than they cost, and its counts."""
    structure, (last, following, times) = fit.structure, fit.sample.neighbours
    totals = sums(last - EDGE, times, structure.size + 1)
    total = totals[last - EDGE]
    expected = total * _chances(Mixture(structure, fit.sample.probs), last, following)
    gains = rel_entr(times, expected) + rel_entr(total - times, total - expected)
    kept = (gains > terms.penalty) & (times > expected)
    linked = replace(structure, links=rows(np.column_stack((last, following))[kept]))
    taken = (times - expected) * kept
    afresh = (totals - sums(last - EDGE, taken, len(totals)))[linked.linked - EDGE]
    rest = sums(following - EDGE, times - taken, len(totals))
    members = fit.step.counts[structure.layout.members : structure.layout.links]
    ends = [rest[0], (times - taken)[(last != EDGE) & (following != EDGE)].sum()]
    return linked, np.concatenate(
        (rest[linked.generators - EDGE], members, taken[kept], afresh, ends)
    )


def possible(mixture: Mixture, sequences: Sequences) -> Mixture:
    """Link all generators that can be neighbours in a corpus, for EM to start from."""
    structure, probs = mixture
    rules, size = chart.index(structure), structure.size + 1
    cells = []
    for batch in sequences.batches:
        found = chart.build(rules, sequences.atomics[batch])
        drawn = found.items[:, 3] > 0
        symbols, starts = found.items[drawn, :2].astype(np.int64).T
        firsts = offsets(sequences.lengths[batch] + 1)
        symbols = np.append(symbols - EDGE, np.zeros(len(firsts) - 1, np.int64))
        before = _incidence(np.append(found.ends()[drawn], firsts[:-1]), symbols, firsts[-1], size)
        after = _incidence(np.append(starts, firsts[1:] - 1), symbols, firsts[-1], size)
        cells.append(np.column_stack((before.T @ after).nonzero()))
    links = rows(np.unique(np.concatenate(cells), axis=0)) + EDGE
    linked = replace(structure, links=links[(links != EDGE).any(1)])
    taken = _chances(mixture, *linked.links.T)
    afresh = np.ones(len(linked.linked))
    masses = np.concatenate((probs[: structure.layout.links], taken, afresh, probs[-2:]))
    return Mixture(linked, linked.switches(masses).probs)


def _incidence(positions: Ints, symbols: Ints, *shape: int) -> csr_array:
    return csr_array((np.ones(len(symbols)), (positions, symbols)), shape=shape)
