"""Counting a graph's automorphisms, with the search's own store of subgraphs up to isomorphism."""

import math

import numpy as np

from lcparse.graphs.limits import MAX_RANK
from lcparse.graphs.search.goals import Inputs
from lcparse.graphs.search.regions import cut_region
from lcparse.graphs.search.tables import NODE, NONE, Exhausted, make_tables


def log_automorphisms(inputs: Inputs, steps: int) -> float:
    """The log of the number of node permutations that preserve one graph and its external nodes.

    By the orbit-stabiliser theorem, for any internal node `v` of a piece:

        aut(region) = Π over its distinct pieces, each with n copies:  n! · aut(piece)^n
        aut(piece)  = |orbit of v| · aut(the region of the piece with v on its boundary)

    Two nodes are in one orbit just if they give the same region. `Exhausted` is raised if this
    takes more than so many `steps`.
    """
    tables = make_tables(steps, len(inputs.vertex))
    if len(inputs.arc) > len(tables.arc):
        raise Exhausted
    tables.arc[: len(inputs.arc)], tables.used["arcs"] = inputs.arc, len(inputs.arc)
    total, agenda = 0.0, [(cut_region(tables, inputs.vertex, inputs.ranks[0], NONE), 1)]
    while agenda:
        number, repeats = agenda.pop()
        region = tables.region[number]
        for part in tables.part[region["first"] : region["end"]]:
            piece, copies = tables.piece[part["piece"]], int(part["count"])
            vertices, rank = tables.vertex[piece["first"] :][: piece["size"]], int(piece["rank"])
            nodes = rank + np.flatnonzero(vertices["kind"][rank:] == NODE)
            total += repeats * math.lgamma(copies + 1) * bool(len(nodes))
            colours = vertices["colour"][nodes]
            if len(set(colours.tolist())) == len(nodes):  # no node can take another's place
                continue
            if rank >= MAX_RANK:
                raise Exhausted
            chosen = np.argmax(vertices["near"][nodes] != 0)  # one by the boundary keeps it small
            candidates = [nodes[chosen], *nodes[colours == colours[chosen]]]
            opened, *others = [cut_region(tables, vertices, rank, node) for node in candidates]
            total += repeats * copies * math.log(others.count(opened))
            agenda.append((opened, repeats * copies))
    return total
