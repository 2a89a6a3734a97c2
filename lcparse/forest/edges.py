"""The storage of a packed forest: a sum of products, as flat arrays."""

from typing import NamedTuple

from lcparse.arrays import Indices, Ints

ZERO, ONE = 0, 1  # the nodes whose values are always 0 and 1
LEAVES = 2  # the number of the first leaf


class Edges(NamedTuple):
    """Edge `e` adds `left[e] · right[e]` to `head[e]`.

    The nodes are numbered in this order: the two constants, the leaves, and the inner nodes. Edges
    are sorted by head. A child comes before its head, unless both are in one cycle, such as unary
    rules make. An edge with one child has `ONE` as the other.
    """

    head: Indices
    left: Indices
    right: Indices
    cycles: Ints  # for each strongly connected component with a cycle, the range of its edges
    size: int  # the number of nodes
