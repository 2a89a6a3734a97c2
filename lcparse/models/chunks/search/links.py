"""Dependent generators: choosing the links by which one generator draws the next."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr

from lcparse.arrays import Floats, Ints, offsets, sums
from lcparse.forest.edges import ZERO
from lcparse.models.chunks.chart import ENTRY, START, SYMBOL
from lcparse.models.chunks.forests import ChunkBatch, EncodedCorpus
from lcparse.models.chunks.search.candidates import Candidate
from lcparse.models.chunks.search.gains import MoveSettings
from lcparse.models.chunks.structure import BOUNDARY, Mixture, Structure, as_pairs
from lcparse.run.backend import Backend


def _backoff_probs(mixture: Mixture, sources: Ints, targets: Ints) -> Floats:
    """The probability of each target after its source, by the end switch and the mixture alone."""
    go_on = np.where(sources == BOUNDARY, 1, mixture.continue_prob)
    return np.where(
        targets == BOUNDARY, mixture.end_prob, mixture.generator_probs()[targets] * go_on
    )


def choose_links(candidate: Candidate, settings: MoveSettings) -> tuple[Structure, Floats]:
    """The structure with the links that gain more than they cost, and its outcomes' counts.

    A link's gain is the binomial log-likelihood ratio of its bigram's count against the count
    that the mixture predicts.
    """
    structure, (sources, targets, counts) = candidate.structure, candidate.parsed.bigrams
    size = structure.num_symbols + 1  # arrays by symbol have the boundary first
    source_totals = sums(sources - BOUNDARY, counts, size)
    totals = source_totals[sources - BOUNDARY]
    expected = totals * _backoff_probs(candidate.parsed.mixture, sources, targets)
    gains = rel_entr(counts, expected) + rel_entr(totals - counts, totals - expected)
    chosen = (gains > settings.penalty) & (counts > expected)
    linked = replace(structure, links=as_pairs(np.column_stack((sources, targets))[chosen]))

    # A link takes the excess of its bigram over the prediction, and the rest backs off.
    by_link = (counts - expected) * chosen
    by_backoff = counts - by_link
    backoff_counts = source_totals - sums(sources - BOUNDARY, by_link, size)
    target_counts = sums(targets - BOUNDARY, by_backoff, size)
    inner = (sources != BOUNDARY) & (targets != BOUNDARY)
    outcome_counts = (
        target_counts[linked.generators - BOUNDARY],
        candidate.step.counts[structure.layout.members : structure.layout.links],
        by_link[chosen],
        backoff_counts[linked.link_sources - BOUNDARY],
        [target_counts[0], by_backoff[inner].sum()],
    )
    return linked, np.concatenate(outcome_counts)


def _adjacent_generators(batch: ChunkBatch) -> Ints:
    """The pairs of generators, or `BOUNDARY`, of which one ends where the other starts."""
    chart, firsts = batch.chart(), offsets(batch.lengths + 1)
    is_chunk = chart.items[:, ENTRY] != ZERO
    generators, starts = chart.items[is_chunk][:, [SYMBOL, START]].astype(np.int64).T
    # The boundary of each sequence ends at its first position, and starts at its last.
    columns = np.append(generators, np.full(len(batch.lengths), BOUNDARY)) - BOUNDARY

    def by_position(positions: Ints) -> csr_array:
        shape = firsts[-1], batch.structure.num_symbols + 1
        return csr_array((np.ones(len(columns)), (positions, columns)), shape=shape)

    ending = by_position(np.append(chart.item_ends()[is_chunk], firsts[:-1]))
    starting = by_position(np.append(starts, firsts[1:] - 1))
    return as_pairs(np.column_stack((ending.T @ starting).nonzero())) + BOUNDARY


def with_all_links(mixture: Mixture, corpus: EncodedCorpus, backend: Backend) -> Mixture:
    """Link all the generators that can be adjacent in a corpus, as a starting point for EM."""
    structure, probs = mixture
    pairs = np.concatenate(list(backend.map(_adjacent_generators, corpus.batches(structure))))
    links = as_pairs(np.unique(pairs, axis=0))
    linked = replace(structure, links=links[(links != BOUNDARY).any(1)])
    weights = (
        probs[: structure.layout.links],
        _backoff_probs(mixture, *linked.links.T),
        np.ones(len(linked.link_sources)),
        [mixture.end_prob, mixture.continue_prob],
    )
    return Mixture(linked, linked.switches(np.concatenate(weights)).probs)
