"""The storage of a packed forest: a sum of products, as flat arrays."""

from typing import NamedTuple

from lcparse.arrays import Indices, Ints

ZERO, ONE = 0, 1  # the two constant nodes
LEAVES = 2  # the first leaf


class Edges(NamedTuple):
    """Edge `e` adds `left[e] · right[e]` to `head[e]`.

    The nodes are the two constants, then the leaves, which hold outcomes, then the rest. Edges
    are sorted by head, and a child comes before its head unless they are in one cycle.
    """

    head: Indices
    left: Indices
    right: Indices
    cycles: Ints  # a row for each strongly connected component: its first edge and its end
    size: int  # the number of nodes
