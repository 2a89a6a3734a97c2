"""A graph grammar with probabilities."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.formats.files import write_atomically
from lcparse.formats.model_file import Stored, encode, is_model_file, opener, read_model
from lcparse.formats.text import read_marked_text
from lcparse.graphs.derivation import Derivation, Parse
from lcparse.graphs.formats.files import GraphLike, GraphsLike, as_graph, as_graphs
from lcparse.graphs.formats.rules import format_grammar, parse_grammar
from lcparse.graphs.grammar import HRG, NLC, GraphGrammar
from lcparse.graphs.graph import Graph
from lcparse.graphs.limits import BUDGET, MAX_SIZE
from lcparse.graphs.sampling import sample_derivations

if TYPE_CHECKING:
    from lcparse.graphs.parser import Parser
    from lcparse.learn.progress import Training
    from lcparse.learn.settings import Scheduler

ModelLike: TypeAlias = "str | os.PathLike[str] | GraphModel"


@dataclass(frozen=True, eq=False, repr=False)
class GraphModel:
    """An HRG or an NLC grammar, with a probability for each rule. Logarithms are natural."""

    grammar: GraphGrammar
    probs: Floats
    training: Training | None = None
    style: str | None = None  # if it comes straight from `extract`
    prefers_verbatim: bool = False  # if it was trained before files were normalised as they are now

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
        from lcparse.graphs.parser import Parser  # sampling need not wait for Numba

        return Parser(self.grammar, self.probs, self.prefers_verbatim)

    def parse(self, graph: GraphLike, *, budget: float = BUDGET) -> Parse:
        """Find the best derivation of one graph, and the graph's probability.

        Parameters
        ----------
        graph : Graph, networkx.Graph or str
            The graph. A string is in the text notation.
        budget : float
            The work allowed, in millions of steps.

        Returns
        -------
        Parse
            `derivation`, `log_prob` and `graph_log_prob`, or else the `reason` that there are none.
        """
        return next(self.parse_all([as_graph(graph)], budget=budget))

    def parse_all(
        self,
        graphs: GraphsLike,
        *,
        budget: float = BUDGET,
        threads: int | None = None,
        scheduler: Scheduler | None = None,
    ) -> Iterator[Parse]:
        """Parse many graphs, in order. One that fails does not stop the others.

        Parameters
        ----------
        graphs : path or list
            The graphs.
        budget : float
            The work allowed for each, in millions of steps.
        threads : int, optional
            The default is all cores.
        scheduler : str or distributed.Client, optional
            A Dask cluster to work on.

        Yields
        ------
        Parse
        """
        parser = self.parser
        _ = parser.compiled  # a grammar that cannot be parsed is refused here, and not by a worker
        if scheduler is None:
            yield from parser.parse_all(as_graphs(graphs), budget, threads)
        else:
            from lcparse.graphs.remote import parse_on_cluster

            yield from parse_on_cluster(parser, as_graphs(graphs), budget, scheduler)

    def unknown_labels(self, graph: GraphLike) -> list[str]:
        """The node labels of a graph that the grammar lacks, and so scores by their spelling."""
        return [label for label, _ in self.parser.unknown_labels(as_graph(graph))]

    def log_prob(self, graph: GraphLike, *, budget: float = BUDGET) -> float:
        """The log-probability of a graph, over all the derivations of graphs isomorphic to it.

        It is minus infinity if there are none. A graph that is past a limit raises an InputError.
        """
        from lcparse.graphs.search.forests import TOO_COSTLY

        _, _, total, reason = self.parse(given := as_graph(graph), budget=budget)
        if reason and (given.fault or reason.startswith(TOO_COSTLY)):
            raise InputError(reason)
        return -math.inf if total is None else total

    def derivations(
        self, n: int, *, seed: int = 0, min_size: int = 0, max_size: int = MAX_SIZE
    ) -> Iterator[Derivation]:
        """Draw `n` derivations, whose graphs have a size within the bounds, as in `sample`."""
        return islice(sample_derivations(self.grammar, self.probs, seed, min_size, max_size), n)

    def sample(
        self, n: int, *, seed: int = 0, min_size: int = 0, max_size: int = MAX_SIZE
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

    def stored(self) -> Stored:
        fields = {"grammar": str(self), "normalised": not self.prefers_verbatim}
        return Stored(self.grammar.kind, fields, {})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file. An old file is replaced only once the new one is whole."""
        write_atomically(path, encode(self.stored()))
        if self.training:
            self.training.saved()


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
        grammar, probs = parse_grammar(stored.fields["grammar"])
        return GraphModel(grammar, probs, prefers_verbatim=not stored.fields.get("normalised"))
    except InputError as error:
        raise ValueError("the file was altered, and its user has no rules to mend") from error
