"""The derivations of one graph, with their probabilities given it."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from lcparse.arrays import Floats
from lcparse.forest.packed import Packed
from lcparse.graphs.derivation import Parse
from lcparse.graphs.graph import Graph
from lcparse.graphs.parser import Parser
from lcparse.graphs.search.forests import search_batch
from lcparse.model.definition import Definition
from lcparse.model.posterior import ForestPosterior


class GraphPosterior(ForestPosterior[Parse]):
    """Each analysis is a `Parse`.

    A forest's keys are rules, but reading a derivation also needs the order in which the search
    met each rule's nonterminals. So this keeps the search's own leaves.
    """

    def __init__(
        self, model: Definition[Any, Parse], parser: Parser, graph: Graph, budget: float
    ) -> None:
        super().__init__(model, graph)
        self._parser, self._prepared = parser, parser.prepare([graph], budget)
        self._parsed = search_batch(parser.compiled, self._prepared.graphs, budget).parsed

    @cached_property
    def _log_total(self) -> float:
        """The log of the forest's value, which leaves out the factors for unknown labels."""
        for _, forest, _ in self._parsed:
            return float(forest.log_probs(self._parser.probs[forest.outcomes])[0])
        return -math.inf

    @cached_property
    def _weighted(self) -> tuple[Packed, Floats] | None:
        if self._log_total == -math.inf:
            return None
        forest = self._parsed[0].forest
        return forest, self._parser.probs[forest.outcomes]

    def _decoded(self, forest: Packed, leaves: Sequence[int]) -> Parse:
        used = self._parsed[0].leaves[list(leaves)]
        log_prob = math.fsum(map(math.log, self._parser.probs[forest.outcomes[list(leaves)]]))
        return self._parser.decode(self._prepared, 0, used, log_prob, self._log_total)
