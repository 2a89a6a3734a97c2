"""The trees of derivations, as arrays. A derivation is a list of outcomes, depth first."""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, Ints
from lcparse.jit import allocating_kernel
from lcparse.models.chunks.structure import BOUNDARY, Structure

NO_PARENT = -1


class TreeNodes(NamedTuple):
    """The nodes of many trees in preorder. Positions run on from one sequence to the next."""

    symbol: Ints
    parent: Ints  # NO_PARENT for the root of a chunk, which is its generator
    start: Ints
    end: Ints

    def select(self, kept: Bools) -> "TreeNodes":
        """Some of the nodes. `parent` still holds the old node numbers."""
        return TreeNodes(*(column[kept] for column in self))

    def chunks(self) -> "TreeNodes":
        return self.select(self.parent == NO_PARENT)


@allocating_kernel
def _expand(
    generators: Ints, choices: Ints, superstructures: Ints, num_atomics: int, nodes: TreeNodes
) -> int:
    """Rewrite each generator depth first, and return the number of nodes.

        an atomic            covers the next position
        A → B C              has the children B and C
        an abstraction       has the next of `choices` as its child

    Then, from the leaves up, end(node) = max over its children of end(child).
    """
    stack = np.empty((len(nodes.symbol) + 1, 2), np.int64)  # (symbol, parent)
    node = position = next_choice = 0
    for generator in generators:
        stack[0, 0], stack[0, 1], depth = generator, NO_PARENT, 1
        while depth:
            depth -= 1
            symbol = stack[depth, 0]
            nodes.symbol[node], nodes.parent[node] = symbol, stack[depth, 1]
            nodes.start[node] = position
            if symbol < num_atomics:
                position += 1
            elif symbol - num_atomics < len(superstructures):
                for side in (1, 0):
                    child = superstructures[symbol - num_atomics, side]
                    stack[depth, 0], stack[depth, 1] = child, node
                    depth += 1
            else:
                stack[depth, 0], stack[depth, 1] = choices[next_choice], node
                depth, next_choice = depth + 1, next_choice + 1
            nodes.end[node] = position
            node += 1
    for child in range(node - 1, -1, -1):
        parent = nodes.parent[child]
        if parent != NO_PARENT:
            nodes.end[parent] = max(nodes.end[parent], nodes.end[child])
    return node


def tree_nodes(structure: Structure, outcomes: Ints, num_words: int) -> TreeNodes:
    """The trees of some derivations, end to end, which yield `num_words` words in all."""
    layout, generators = structure.layout, structure.generator_of_outcome[outcomes]
    rows = outcomes[(outcomes >= layout.members) & (outcomes < layout.links)] - layout.members
    nodes = TreeNodes(*np.empty((4, 2 * num_words + len(rows)), np.int64))
    num_nodes = _expand(
        generators[generators != BOUNDARY],
        structure.members[rows, 1],
        structure.superstructures,
        structure.first_superstructure,
        nodes,
    )
    return TreeNodes(*(column[:num_nodes] for column in nodes))
