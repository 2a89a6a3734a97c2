"""Counting a graph's automorphisms, with the search's own store of subgraphs up to isomorphism."""

import math
from contextlib import suppress

import numpy as np

from lcparse.graphs.limits import MAX_RANK
from lcparse.graphs.search.goals import IncidenceGraphs
from lcparse.graphs.search.store import NODE, NONE, Exhausted, Store, make_store
from lcparse.graphs.search.subgraphs import cut_into_pieces

# A rule of thumb. Making a store for the whole budget takes longer than counting for most graphs.
_FIRST_STEPS = 30_000


def log_automorphisms(inputs: IncidenceGraphs, steps: int) -> float:
    """The log of the number of node permutations that preserve one graph and its external nodes.

    By the orbit-stabiliser theorem, for any internal node `v` of a piece:

        aut(subgraph) = Π over its distinct pieces, each with n copies:  n! · aut(piece)^n
        aut(piece)    = |orbit of v| · aut(the subgraph of the piece with v on its boundary)

    Two nodes are in one orbit just if they give the same subgraph. `Exhausted` is raised if this
    takes more than so many `steps`.
    """
    with suppress(Exhausted):
        return _log_automorphisms(inputs, make_store(min(steps, _FIRST_STEPS), len(inputs.vertex)))
    return _log_automorphisms(inputs, make_store(steps, len(inputs.vertex)))


def _log_automorphisms(inputs: IncidenceGraphs, store: Store) -> float:
    if len(inputs.arc) > len(store.arc):
        raise Exhausted
    store.arc[: len(inputs.arc)], store.used["arcs"] = inputs.arc, len(inputs.arc)
    total, agenda = 0.0, [(cut_into_pieces(store, inputs.vertex, inputs.ranks[0], NONE), 1)]
    while agenda:
        number, repeats = agenda.pop()
        subgraph = store.subgraph[number]
        for part in store.part[subgraph["first"] : subgraph["end"]]:
            piece, copies = store.piece[part["piece"]], int(part["count"])
            vertices, rank = store.vertex[piece["first"] :][: piece["size"]], int(piece["rank"])
            nodes = rank + np.flatnonzero(vertices["kind"][rank:] == NODE)
            total += repeats * math.lgamma(copies + 1) * bool(len(nodes))
            colours = vertices["colour"][nodes]
            if len(set(colours.tolist())) == len(nodes):  # no node can take another's place
                continue
            if rank >= MAX_RANK:
                raise Exhausted
            chosen = np.argmax(vertices["near"][nodes] != 0)  # one by the boundary keeps it small
            candidates = [nodes[chosen], *nodes[colours == colours[chosen]]]
            opened, *others = [cut_into_pieces(store, vertices, rank, node) for node in candidates]
            total += repeats * copies * math.log(others.count(opened))
            agenda.append((opened, repeats * copies))
    return total
