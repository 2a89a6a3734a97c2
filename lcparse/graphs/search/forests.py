"""Running the search on batches of graphs, within a budget, and packing its forests."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Ints, group, ints
from lcparse.errors import InputError
from lcparse.forest.edges import LEAVES
from lcparse.forest.packed import INNER, Packed, pack
from lcparse.forest.pruning import pack_without_pass_through
from lcparse.formats.text import excerpt
from lcparse.graphs.grammar import NLC
from lcparse.graphs.graph import Graph
from lcparse.graphs.search.compiler import CompiledGrammar, ports
from lcparse.graphs.search.goals import IncidenceGraphs, search
from lcparse.graphs.search.store import ARC, NODE, NONE, VERTEX, Exhausted, make_store

MAX_BUDGET = 20_000  # million steps; past that, the store would outgrow its 32-bit indices
TOO_COSTLY = "this graph is too costly"
NO_DERIVATION = "the grammar has no derivation of this graph"

# A small store is quicker, so graphs first share one of this many steps. A graph that does not fit
# is tried alone with the whole budget. It is a rule of thumb: a tenth of the default budget.
_FIRST_STEPS = 30_000_000
# Small graphs get less, since making the store would take longer than searching them.
_FIRST_STEPS_PER_VERTEX = 2_000


class Parsed(NamedTuple):
    """The forest of some graphs, whose outcomes are rules."""

    members: list[int]  # the graphs' indices
    forest: Packed
    leaves: Ints  # the compiled grammar's leaf for each outcome


class SearchResult(NamedTuple):
    """The result of searching some graphs together."""

    parsed: list[Parsed]
    reasons: dict[int, str]  # for the graphs that are in no forest


def steps_in(budget: float) -> int:
    """The steps that a budget, which is in millions, allows."""
    if not 0 < budget <= MAX_BUDGET:
        raise InputError(f"budget must be above 0 and at most {MAX_BUDGET:,}, not {budget}")
    return int(budget * 1e6)


def too_costly(budget: float) -> str:
    """The reason to give for a graph that is past the budget."""
    cause = f"{TOO_COSTLY}: it is past the budget of {budget:g} million steps"
    return f"{cause}; raise --budget to go further"


def search_batch(compiled: CompiledGrammar, graphs: Sequence[Graph], budget: float) -> SearchResult:
    """Search as many graphs as fit in one store, pack their forest, and go on in a new one.

    `budget` is in millions of steps for each graph. A full store costs only the graph that filled
    it, so unlike the other searches this one never starts a batch again with larger arrays.
    """
    reasons = {i: reason for i, graph in enumerate(graphs) if (reason := refusal(compiled, graph))}
    members = [i for i in range(len(graphs)) if i not in reasons]
    inputs = incidence_graphs(compiled, [graphs[i] for i in members])
    roots, parsed = np.full(len(members), NONE), []
    steps, first, alone = steps_in(budget), 0, False
    shared_steps = min(steps, _FIRST_STEPS, _FIRST_STEPS_PER_VERTEX * (len(inputs.vertex) + 1))
    while first < len(members):
        allowed = steps if alone else shared_steps
        store = make_store(allowed, int(np.diff(inputs.at).max()))
        with suppress(Exhausted):
            search(store, compiled.states, inputs, first, roots[: first + 1] if alone else roots)
        end = first + int((roots[first:] != NONE).sum())
        if end > first:
            used = store.used[0]
            outcome = np.full(compiled.states.first_goal + used["goals"], INNER)
            outcome[LEAVES : compiled.states.first_goal] = np.arange(len(compiled.rules))
            head, left, right = store.edges[:, : used["finished_edges"]]
            forest = _trimmed(pack(head, left, right, outcome, roots[first:end]))
            by_rule = replace(forest, outcomes=compiled.rules[forest.outcomes])
            parsed.append(Parsed(members[first:end], by_rule, forest.outcomes))
        elif allowed == steps:
            reasons[members[first]] = too_costly(budget)
            end += 1
        first, alone = end, end == first
    return SearchResult(parsed, reasons)


def refusal(compiled: CompiledGrammar, graph: Graph) -> str | None:
    """Why a graph can have no derivation, if that is clear without a search."""
    grammar = compiled.grammar
    if fault := graph.fault:
        return fault
    if grammar.directed and not graph.directed and any(len(e.nodes) > 1 for e in graph.edges):
        return "this graph is undirected and the grammar is not; add %undirected to the grammar"
    if graph.rank not in (0, grammar.rank):
        return f"this graph has {graph.rank} external nodes, and {grammar.start} has {grammar.rank}"
    for label, nodes in graph.edges:
        if (label, len(nodes)) not in compiled.kinds and (len(nodes) != 1 or not grammar.unknown):
            what = "node" if len(nodes) == 1 else f"edge on {len(nodes)} nodes"
            name = f"labelled {excerpt(label)}" if label else "without a label"
            return f"the grammar makes no {what} {name}"
    if grammar.kind == NLC:
        links = [frozenset(nodes) for _, nodes in graph.edges if len(nodes) == 2]
        if len({link for link in links if len(link) == 2}) < len(links):
            return "this graph has a loop or a repeated edge, which no NLC grammar makes"
        if not all(graph.node_labels()):
            return "this graph has a node without a label, which no NLC grammar makes"
    return None


def incidence_graphs(
    compiled: CompiledGrammar,
    graphs: list[Graph],
    known: Mapping[tuple[str, int], int] | None = None,
) -> IncidenceGraphs:
    """A vertex for each node and each edge. `known` may replace the grammar's `kinds`."""
    directed, known = compiled.grammar.directed, known or compiled.kinds
    unknown = known.get((compiled.grammar.unknown or "", 1), len(known) + 1)
    kinds: list[int] = []
    links: list[int] = []  # in fours: the graph's first vertex, an edge, a node and their port
    starts = [0]
    for graph in graphs:
        kinds += [NODE] * graph.size
        for vertex, (label, nodes) in enumerate(graph.edges, graph.size):
            kinds.append(known.get((label, len(nodes)), unknown))
            for node, port in ports(tuple(nodes), directed).items():
                links += starts[-1], vertex, node, port
        starts.append(len(kinds))
    offsets, edges, ends, arc_ports = ints(links).reshape(-1, 4).T
    bounds, order = group(np.concatenate((offsets + edges, offsets + ends)), len(kinds))
    vertices, arcs = np.zeros(len(kinds), VERTEX), np.zeros(len(order), ARC)
    vertices["kind"], vertices["first"], vertices["end"] = kinds, bounds[:-1], bounds[1:]
    arcs["to"], arcs["port"] = np.concatenate((ends, edges))[order], np.tile(arc_ports, 2)[order]
    ranks = ints([graph.rank for graph in graphs])
    return IncidenceGraphs(
        vertices, arcs, ints(starts), ranks, np.where(ranks, compiled.start, compiled.unmarked)
    )


def _trimmed(forest: Packed) -> Packed:
    """Without the goals that derive nothing, and those that only pass another's value on."""
    head, left, right, _, size = forest.edges
    live = forest.best_edges(np.ones(len(forest.outcomes)))[0] == 0
    kept = live[left] & live[right]
    outcome = np.full(size, INNER)
    outcome[forest.leaves] = forest.outcomes
    return pack_without_pass_through(head[kept], left[kept], right[kept], outcome, forest.roots)
