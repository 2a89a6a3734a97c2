"""A graph grammar with probabilities."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.formats.files import write_atomically
from lcparse.formats.model_file import Stored, encode, is_model_file, opener, read_model
from lcparse.formats.text import read_marked_text
from lcparse.graphs import sampling
from lcparse.graphs.derivation import Derivation
from lcparse.graphs.formats.files import GraphLike, GraphsLike, as_graph, as_graphs
from lcparse.graphs.formats.rules import format_grammar, parse_grammar
from lcparse.graphs.grammar import HRG, NLC, GraphGrammar
from lcparse.graphs.graph import Graph
from lcparse.graphs.limits import BUDGET, MAX_SIZE

if TYPE_CHECKING:
    from lcparse.graphs.search.plan import Plan
    from lcparse.learn.progress import Training
    from lcparse.learn.settings import Scheduler

ModelLike: TypeAlias = "str | os.PathLike[str] | GraphModel"


class Parse(NamedTuple):
    """A graph's best derivation, or the reason that it has none."""

    derivation: Derivation | None = None
    log_prob: float | None = None  # of that derivation
    graph_log_prob: float | None = None  # over all derivations of graphs isomorphic to this one
    reason: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class GraphModel:
    """An HRG or an NLC grammar, with a probability for each rule. Logarithms are natural."""

    grammar: GraphGrammar
    probs: Floats
    training: Training | None = None
    style: str | None = None  # if it comes straight from `extract`

    @classmethod
    def from_text(cls, text: str) -> GraphModel:
        return cls(*parse_grammar(text))

    def __str__(self) -> str:
        """The grammar as text, which reads back as this model."""
        return format_grammar(self.grammar, self.probs)

    def __repr__(self) -> str:
        return f"<GraphModel: an {self.grammar.kind.upper()} of {len(self.probs):,} rules>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "plan"}

    @cached_property
    def plan(self) -> Plan:
        from lcparse.graphs.search.plan import Plan  # sampling need not wait for Numba

        return Plan(self.grammar)

    def parse(self, graph: GraphLike, *, budget: float = BUDGET) -> Parse:
        """Parse one graph, in at most `budget` million steps."""
        return next(self.parse_all([as_graph(graph)], budget=budget))

    def parse_all(
        self,
        graphs: GraphsLike,
        *,
        budget: float = BUDGET,
        threads: int | None = None,
        scheduler: Scheduler | None = None,
    ) -> Iterator[Parse]:
        """Parse a file or a list of graphs, in order. One that fails does not stop the others."""
        from lcparse.graphs.search.forests import NO_DERIVATION, parse_batches

        plan = self.plan  # a grammar that cannot be parsed is refused here, and not by a worker
        if scheduler is not None:
            from lcparse.graphs import remote

            yield from remote.parse_all(self, as_graphs(graphs), budget, scheduler)
            return
        for batch in parse_batches(plan, as_graphs(graphs), budget, threads):
            found = {member: Parse(reason=why) for member, why in batch.reasons.items()}
            for members, forest, leaves in batch.parsed:
                weights = self.probs[forest.outcomes]
                steps = [(int(plan.rules[leaf]), plan.orders[leaf]) for leaf in leaves.tolist()]
                totals = forest.log_probs(weights).tolist()
                for member, best, total in zip(members, forest.best(weights), totals, strict=True):
                    found[member] = Parse(reason=NO_DERIVATION)
                    if total > -math.inf:
                        taken = Derivation.reordered(self.grammar, [steps[i] for i in best.leaves])
                        found[member] = Parse(taken, best.log_prob, total)
            yield from (found[member] for member in sorted(found))

    def log_prob(self, graph: GraphLike, *, budget: float = BUDGET) -> float:
        """Minus infinity if the graph is impossible. One past a limit is an InputError."""
        from lcparse.graphs.search.forests import TOO_COSTLY

        _, _, total, reason = self.parse(given := as_graph(graph), budget=budget)
        if reason and (given.fault or reason.startswith(TOO_COSTLY)):
            raise InputError(reason)
        return -math.inf if total is None else total

    def derivations(
        self, n: int, *, seed: int = 0, min_size: int = 0, max_size: int = MAX_SIZE
    ) -> Iterator[Derivation]:
        """Draw derivations, given that the size (edges, or for NLC nodes) is within bounds."""
        return islice(sampling.derivations(self.grammar, self.probs, seed, min_size, max_size), n)

    def sample(
        self, n: int, *, seed: int = 0, min_size: int = 0, max_size: int = MAX_SIZE
    ) -> list[Graph]:
        """The graphs of `derivations`."""
        drawn = self.derivations(n, seed=seed, min_size=min_size, max_size=max_size)
        return [derivation.graph() for derivation in drawn]

    def stored(self) -> Stored:
        return Stored(self.grammar.kind, {"grammar": str(self)}, {})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file. An old file is replaced only once the new one is whole."""
        write_atomically(path, encode(self.stored()))
        if self.training:
            self.training.saved()


def load(source: ModelLike, encoding: str = "utf-8") -> GraphModel:
    """Open a model file, or a grammar file, which is uniform if it has no probabilities."""
    if isinstance(source, GraphModel):
        return source
    if not isinstance(source, str | os.PathLike):
        cause = f"a grammar is a path or a GraphModel, not {type(source).__name__}"
        raise InputError(f"{cause}; it comes before any graphs")
    if is_model_file(source):
        return read_model(source, _restore)
    if isinstance(source, str) and "->" in source and not os.path.lexists(source):
        raise InputError("a string names a file; for rules, use GraphModel.from_text(rules)")
    return GraphModel(*parse_grammar(*read_marked_text(source, encoding)))


def _restore(stored: Stored) -> GraphModel:
    if stored.kind not in (HRG, NLC):
        cause = f"expected a graph grammar (HRG or NLC), but this model's kind is '{stored.kind}'"
        raise InputError(f"{cause}; {opener(stored.kind)}")
    try:
        return GraphModel.from_text(stored.fields["grammar"])
    except InputError as error:
        raise ValueError("the file was altered, and its user has no rules to mend") from error
