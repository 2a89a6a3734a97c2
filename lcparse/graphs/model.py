"""A graph grammar with probabilities."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import numpy as np

from lcparse.arrays import Floats, Ints, ints
from lcparse.errors import InputError
from lcparse.forest.switches import Switches
from lcparse.formats.model_file import Stored
from lcparse.formats.text import read_marked_text
from lcparse.graphs.derivation import Derivation, Parse
from lcparse.graphs.formats.files import GraphLike, GraphsLike, as_graph, as_graphs
from lcparse.graphs.formats.rules import format_grammar, format_rule, parse_grammar
from lcparse.graphs.grammar import HRG, NLC, GraphGrammar
from lcparse.graphs.graph import Graph
from lcparse.graphs.limits import BATCH, BUDGET, MAX_SIZE, PRIOR
from lcparse.graphs.sampling import sample_derivations
from lcparse.model.base import Model
from lcparse.model.data import Built, Dataset, Outcome, Plan, StartingPoint
from lcparse.model.listing import SwitchList

# The search is imported where it is used, so that sampling and showing need not wait for Numba.
if TYPE_CHECKING:
    from lcparse.forest.interface import Forest
    from lcparse.graphs.parser import Parser
    from lcparse.learn.objective import Step
    from lcparse.learn.progress import Training
    from lcparse.learn.settings import Scheduler, Settings
    from lcparse.model.posterior import Posterior

ModelLike: TypeAlias = "str | os.PathLike[str] | GraphModel"


@dataclass(eq=False, repr=False)
class GraphModel(Model[Graph, Parse], kinds=[HRG, NLC]):
    """An HRG or an NLC grammar, with a probability for each rule.

    It has the `fit`, `score`, `posterior`, `show` and `save` of every `Model`. They allow each
    graph a `budget` of work, in millions of steps. Logarithms are natural.
    """

    description: ClassVar[str] = "a graph grammar (HRG or NLC)"
    unit: ClassVar[str] = "graph"
    starts_capped_from_plain: ClassVar[bool] = True

    grammar: GraphGrammar
    probs: Floats
    training: Training | None = None
    style: str | None = None  # if it comes straight from `extract`
    prefers_verbatim: bool = False  # if it was trained before files were normalised as they are now
    budget: float = BUDGET

    @classmethod
    def from_text(cls, text: str) -> GraphModel:
        """Read a grammar from a string of rules.

        >>> model = GraphModel.from_text("S(x, y) -> (x, y) [0.6] | S(x, z) S(z, y) [0.4]")
        >>> print(model.parse("(a, b) (b, c)").derivation)
        (S:2 (S:1 ) (S:1 ))
        """
        return cls(*parse_grammar(text))

    def __str__(self) -> str:
        """The grammar as text, which reads back as this model."""
        return format_grammar(self.grammar, self.probs)

    def __repr__(self) -> str:
        return f"<GraphModel: an {self.grammar.kind.upper()} of {len(self.probs):,} rules>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "parser"}

    @cached_property
    def parser(self) -> Parser:
        from lcparse.graphs.parser import Parser

        return Parser(self.grammar, self.probs, self.prefers_verbatim)

    def with_budget(self, budget: float | None) -> Self:
        """This model, but allowing each graph so many million steps. None changes nothing."""
        if budget is None or budget == self.budget:
            return self
        model = replace(self, budget=budget)
        model.parser = self.parser  # so that the grammar is compiled only once
        return model

    def parse(self, graph: GraphLike, *, budget: float | None = None) -> Parse:
        """Find the best derivation of one graph, and the graph's probability.

        Parameters
        ----------
        graph : Graph, networkx.Graph or str
            The graph. A string is in the text notation.
        budget : float, optional
            The work allowed, in millions of steps. The default is the model's.

        Returns
        -------
        Parse
            `derivation`, `log_prob` and `graph_log_prob`, or else the `reason` that there are none.
        """
        return self.parser.parse_batch([as_graph(graph)], self.with_budget(budget).budget)[0]

    def parse_all(
        self,
        graphs: GraphsLike,
        *,
        budget: float | None = None,
        threads: int | None = None,
        scheduler: Scheduler | None = None,
    ) -> list[Parse]:
        """Parse many graphs, in order. One that fails does not stop the others.

        Parameters
        ----------
        graphs : path or list
            The graphs.
        budget : float, optional
            The work allowed for each, in millions of steps. The default is the model's.
        threads : int, optional
            The default is all cores.
        scheduler : str or distributed.Client, optional
            A Dask cluster to work on.

        Returns
        -------
        list of Parse
        """
        return list(self.with_budget(budget).parse_each(graphs, threads, scheduler))

    def parse_each(
        self, graphs: GraphsLike, threads: int | None = None, scheduler: Scheduler | None = None
    ) -> Iterator[Parse]:
        """As `parse_all`, but each parse is given as soon as it is found."""
        from lcparse.run.choice import backend_for

        _ = self.parser.compiled  # a grammar that cannot be parsed is refused before any work
        work = partial(_parse_without_grammar, self.parser, self.budget)
        with backend_for(threads, scheduler) as backend:
            for batch in backend.map(work, _batches(as_graphs(graphs))):
                for derivation, scores in batch:
                    yield Parse(derivation and Derivation(self.grammar, *derivation), *scores)

    def posterior(self, observation: GraphLike) -> Posterior[Parse]:
        """The distribution over one graph's derivations. Each is given as a `Parse`."""
        from lcparse.graphs.posterior import GraphPosterior

        return GraphPosterior(self, self.parser, as_graph(observation), self.budget)

    def unknown_labels(self, graph: GraphLike) -> list[str]:
        """The node labels of a graph that the grammar lacks, and so scores by their spelling."""
        return [label for label, _ in self.parser.unknown_labels(as_graph(graph))]

    def log_prob(self, graph: GraphLike, *, budget: float | None = None) -> float:
        """The log-probability of a graph, over all the derivations of graphs isomorphic to it.

        It is minus infinity if there are none. A graph that is past a limit raises an InputError.
        """
        from lcparse.graphs.search.forests import TOO_COSTLY

        log_probs, failures = self.with_budget(budget).score([as_graph(graph)])
        for failed, reason in failures:
            if failed.fault or reason.startswith(TOO_COSTLY):
                raise InputError(reason)
        return float(log_probs[0])

    def derivations(
        self, n: int, *, seed: int = 0, min_size: int = 0, max_size: int = MAX_SIZE
    ) -> Iterator[Derivation]:
        """Draw `n` derivations, whose graphs have a size within the bounds, as in `sample`."""
        return islice(sample_derivations(self.grammar, self.probs, seed, min_size, max_size), n)

    def sample(
        self, n: int = 1, *, seed: int = 0, min_size: int = 0, max_size: int = MAX_SIZE
    ) -> list[Graph]:
        """Draw graphs.

        Parameters
        ----------
        n : int
            How many.
        seed : int
            The same seed gives the same graphs.
        min_size, max_size : int
            A graph of another size is drawn again. Size counts edges, or under NLC, nodes.

        Returns
        -------
        list of Graph
        """
        drawn = self.derivations(n, seed=seed, min_size=min_size, max_size=max_size)
        return [derivation.graph() for derivation in drawn]

    # What the shared methods need. A forest's keys are the indices of rules.

    def dataset(self, data: Any) -> Dataset[Graph]:
        if isinstance(data, Dataset):
            return data
        graphs = as_graphs(data)
        times = np.array([graph.count for graph in graphs], np.float64)
        lines = ints([graph.line or 0 for graph in graphs])
        return Dataset(graphs, times, lines, sources=[graph.source for graph in graphs])

    def plan(self, observations: Sequence[Graph], reused: bool) -> Plan:
        graphs, log_spellings, log_placements, _ = self.parser.prepare(observations, self.budget)
        return Plan(_batches(graphs), np.arange(len(graphs)), {}, log_spellings + log_placements)

    def build(self, batch: Sequence[Graph]) -> Built:
        from lcparse.graphs.search.forests import search_batch

        parsed, reasons = search_batch(self.parser.compiled, batch, self.budget)
        return Built([(ints(members), forest) for members, forest, _ in parsed], reasons)

    def why_impossible(self, item: Graph) -> str:
        from lcparse.graphs.search.forests import NO_DERIVATION

        return NO_DERIVATION

    def weights(self, keys: Ints) -> Floats:
        return self.probs[keys]

    def starting_point(self, outcomes: Ints, trained: Ints, settings: Settings) -> StartingPoint:
        def fitted(step: Step) -> GraphModel:
            return replace(self, probs=step.switches.probs, style=None)

        prior = np.where(self.probs > 0, PRIOR if settings.prior is None else settings.prior, 0.0)
        switches = Switches(ints(self.grammar.switch), self.probs, prior)
        return StartingPoint(switches, outcomes, fitted)

    def size(self, observation: Graph) -> int:
        if self.grammar.kind == NLC:
            return observation.size
        return sum(len(nodes) != 1 for _, nodes in observation.edges)

    def capped(self, cap: int) -> Forest:
        from lcparse.graphs.sizes import by_size

        return by_size(self.grammar, cap)

    def describe(self, outcome: int) -> Outcome:
        rule = self.grammar.rules[outcome]
        return Outcome(rule.head, f"{outcome + 1}: {format_rule(rule)}")  # rules may look alike

    def switch_list(self) -> SwitchList:
        return SwitchList(np.arange(len(self.probs)), ints(self.grammar.switch), self.probs)

    def stored(self) -> Stored:
        fields = {"grammar": str(self), "normalised": not self.prefers_verbatim}
        return Stored(self.grammar.kind, fields, {})

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        try:
            grammar, probs = parse_grammar(stored.fields["grammar"])
        except InputError as error:
            raise ValueError("the file was altered, and its user has no rules to mend") from error
        return cls(grammar, probs, prefers_verbatim=not stored.fields.get("normalised"))

    @classmethod
    def from_source(cls, source: Any, encoding: str) -> Self:
        if not isinstance(source, str | os.PathLike):
            cause = f"a grammar is a path or a GraphModel, not {type(source).__name__}"
            raise InputError(f"{cause}; it comes before any graphs")
        if isinstance(source, str) and "->" in source and not os.path.lexists(source):
            raise InputError("a string names a file; for rules, use GraphModel.from_text(rules)")
        return cls(*parse_grammar(*read_marked_text(source, encoding)))


def _batches(graphs: Sequence[Graph]) -> list[Sequence[Graph]]:
    return [graphs[start : start + BATCH] for start in range(0, len(graphs), BATCH)]


def _parse_without_grammar(parser: Parser, budget: float, graphs: Sequence[Graph]) -> list[Any]:
    """Parses as a worker sends them back. The client has the grammar of their derivations."""
    return [
        (derivation and (derivation.rules, derivation.spellings), scores)
        for derivation, *scores in parser.parse_batch(graphs, budget)
    ]


def load(source: ModelLike, encoding: str = "utf-8") -> GraphModel:
    """Open a model file or a grammar file.

    Parameters
    ----------
    source : path or GraphModel
        The file. A grammar with no probabilities is uniform.
    encoding : str
        The encoding of a grammar file that has no byte order mark.

    Returns
    -------
    GraphModel
    """
    return GraphModel.load(source, encoding)
