"""Parsing graphs: from their labels to their best derivations and their probabilities."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints
from lcparse.graphs.derivation import Derivation, Parse
from lcparse.graphs.grammar import GraphGrammar
from lcparse.graphs.graph import Graph
from lcparse.graphs.hypergraph import Edge
from lcparse.graphs.labels import FirstSpellings
from lcparse.graphs.search.compiler import CompiledGrammar
from lcparse.graphs.search.forests import (
    NO_DERIVATION,
    refusal,
    search_batch,
    steps_in,
    too_costly,
)
from lcparse.graphs.search.store import Exhausted
from lcparse.graphs.unknown_labels import log_placements, log_spellings


class Prepared(NamedTuple):
    """Graphs as the search takes them, with the factors of their probabilities that it lacks."""

    graphs: list[Graph]
    log_spellings: Floats  # of each graph's unknown labels
    log_placements: Floats  # of the number of ways to put those labels on a derivation
    as_written: dict[int, dict[str, str]]  # by graph, the labels that it spells in another way


@dataclass(frozen=True, eq=False)
class Parser:
    """A grammar and its probabilities, compiled when they are first used."""

    grammar: GraphGrammar
    probs: Floats
    prefers_verbatim: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "compiled"}

    @cached_property
    def compiled(self) -> CompiledGrammar:
        return CompiledGrammar(self.grammar)

    def unknown_labels(self, graph: Graph) -> list[Edge]:
        """The node labels that are scored by their spelling."""
        if not self.grammar.unknown:
            return []
        kinds, spellings = self.compiled.kinds, self.compiled.spellings
        lacking = (edge for edge in graph.edges if len(edge.nodes) == 1)
        return [edge for edge in lacking if (spellings.of(edge.label), 1) not in kinds]

    def prepare(self, given: Sequence[Graph], budget: float) -> Prepared:
        """Spell labels as the grammar does, and score those that it lacks."""
        graphs, steps = self._verbatim_where_it_parses(given, budget), steps_in(budget)
        prepared = Prepared(graphs, np.zeros(len(graphs)), np.zeros(len(graphs)), {})
        spellings = FirstSpellings(self.compiled.spellings)
        labels = sorted({label for graph in graphs for label, _ in graph.edges})
        if other := {label for label in labels if spellings[label] != label}:
            for index, graph in enumerate(graphs):
                if written := [label for label, _ in graph.edges if label in other]:
                    prepared.as_written[index] = {spellings[label]: label for label in written}
                    graphs[index] = graph.respelled(spellings)
        if not self.grammar.unknown:
            return prepared
        respelled = (spellings[label] for label in labels)
        lacking = {label for label in respelled if (label, 1) not in self.compiled.kinds}
        unknown: dict[int, list[Edge]] = {}
        for index, graph in enumerate(graphs):
            edges = [edge for edge in graph.edges if len(edge.nodes) == 1 and edge.label in lacking]
            if edges and not refusal(self.compiled, graph):
                unknown[index] = edges
        labels = sorted({label for edges in unknown.values() for label, _ in edges})
        costs = log_spellings(self.compiled, labels) if labels else {}
        for index, edges in unknown.items():
            prepared.log_spellings[index] = math.fsum(costs[label] for label, _ in edges)
            try:
                placements = log_placements(self.compiled, graphs[index], edges, steps)
                prepared.log_placements[index] = placements
            except Exhausted:
                graphs[index] = replace(graphs[index], unread=too_costly(budget))
        return prepared

    def _verbatim_where_it_parses(self, given: Sequence[Graph], budget: float) -> list[Graph]:
        """A model that was trained on graphs before they were normalised keeps its scores."""
        graphs = list(given)
        if not self.prefers_verbatim:
            return graphs
        if verbatim := {i: graph.verbatim for i, graph in enumerate(graphs) if graph.verbatim}:
            parses = (self.parse_batch([graph], budget)[0] for graph in verbatim.values())
            for (index, graph), parse in zip(verbatim.items(), parses, strict=True):
                if parse.derivation:
                    graphs[index] = replace(graphs[index], size=graph.size, edges=graph.edges)
        return graphs

    def parse_batch(self, graphs: Sequence[Graph], budget: float) -> list[Parse]:
        """A parse for each of some graphs, which are searched together."""
        prepared = self.prepare(graphs, budget)
        batch = search_batch(self.compiled, prepared.graphs, budget)
        parses = [Parse(reason=batch.reasons.get(i, NO_DERIVATION)) for i in range(len(graphs))]
        for indices, forest, leaves in batch.parsed:
            weights = self.probs[forest.outcomes]
            totals = forest.log_probs(weights).tolist()
            for index, best, total in zip(indices, forest.best(weights), totals, strict=True):
                if total > -math.inf:
                    used = leaves[best.leaves]
                    parses[index] = self.decode(prepared, index, used, best.log_prob, total)
        return parses

    def decode(
        self, prepared: Prepared, index: int, leaves: Ints, log_prob: float, log_total: float
    ) -> Parse:
        """The parse of one prepared graph, from a derivation's leaves in the compiled grammar.

        The forest gives the derivation `log_prob`, and the graph `log_total`.
        """
        orders = map(self.compiled.orders.__getitem__, leaves.tolist())
        uses = list(zip(self.compiled.rules[leaves].tolist(), orders, strict=True))
        derivation = Derivation.reordered(self.grammar, uses)
        if index in prepared.as_written:
            derivation = replace(derivation, spellings=prepared.as_written[index])
        spelling = float(prepared.log_spellings[index])
        log_total += spelling + float(prepared.log_placements[index])
        return Parse(derivation, log_prob + spelling, log_total)
