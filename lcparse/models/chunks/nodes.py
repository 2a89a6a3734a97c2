"""From the outcomes of derivations, in order, to their trees as arrays."""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Ints
from lcparse.jit import allocating_kernel
from lcparse.models.chunks.structure import EDGE, Structure

ROOT = -1


class Nodes(NamedTuple):
    """Parents come first, from left to right. Positions run on from one sequence to the next."""

    symbol: Ints
    parent: Ints  # ROOT for a generator
    start: Ints
    end: Ints

    def where(self, kept: Bools) -> "Nodes":
        """Some of the nodes. Their parents keep the old numbers."""
        return Nodes(*(column[kept] for column in self))


@allocating_kernel
def _expand(generators: Ints, choices: Ints, pairs: Ints, first_pair: int, nodes: Nodes) -> int:
    """Expand each generator depth first; each abstraction takes the next of `choices`."""
    waiting = np.empty((len(nodes.symbol) + 1, 2), np.int64)
    made = position = chosen = 0
    for generator in generators:
        waiting[0, 0], waiting[0, 1], depth = generator, ROOT, 1
        while depth:
            depth -= 1
            symbol = waiting[depth, 0]
            nodes.symbol[made], nodes.parent[made] = symbol, waiting[depth, 1]
            nodes.start[made] = position
            if symbol < first_pair:
                position += 1
            elif symbol - first_pair < len(pairs):
                for side in (1, 0):
                    waiting[depth, 0], waiting[depth, 1] = pairs[symbol - first_pair, side], made
                    depth += 1
            else:
                waiting[depth, 0], waiting[depth, 1] = choices[chosen], made
                depth, chosen = depth + 1, chosen + 1
            nodes.end[made] = position
            made += 1
    for node in range(made - 1, -1, -1):
        if nodes.parent[node] != ROOT:
            nodes.end[nodes.parent[node]] = max(nodes.end[nodes.parent[node]], nodes.end[node])
    return made


def expand(structure: Structure, outcomes: Ints, words: int) -> Nodes:
    """The trees of derivations that yield so many `words` in all."""
    layout, drawn = structure.layout, structure.drawn[outcomes]
    members = outcomes[(outcomes >= layout.members) & (outcomes < layout.links)] - layout.members
    nodes = Nodes(*np.empty((4, 2 * words + len(members)), np.int64))
    choices = structure.members[members, 1]
    made = _expand(drawn[drawn != EDGE], choices, structure.pairs, structure.first_pair, nodes)
    return Nodes(*(column[:made] for column in nodes))
