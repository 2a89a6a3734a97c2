"""A grammar as the search reads it: states, each one operation on regions."""

from typing import NamedTuple

from lcparse.arrays import Ints
from lcparse.graphs.search.tables import Records, record

# EMPTY derives the region with no pieces.
# EDGE derives one edge of the kind `left`, which meets boundary node `i` at port `places[first+i]`.
# SUM derives what any of `choices[first:end]` does.
# OPEN derives what `left` does, with the last boundary node made an inner one.
# JOIN derives the union of what `left` and `right` do. Boundary node `i` is their node
#   `places[first + i]` and `places[end + i]`, or NONE. Nodes with one place are copies of it.
EMPTY, EDGE, SUM, OPEN, JOIN = range(5)

STATE = record("op rank left right first end")
CHOICE = record("weight state")  # `weight` is a node of the forest

# What holds of every region that a state derives: its size, its number of pieces, and the
# boundary nodes that all pieces meet.
BOUND = record("live least most pieces always")
# The same for one boundary node: its degree, the labels that may meet it, the boundary nodes that
# must be its neighbours, and those that may share a piece with it.
LIMIT = record("least most near linked", "labels")


class States(NamedTuple):
    state: Records
    choices: Records
    places: Ints
    bound: Records
    limit: Records  # (state, boundary node)
    first_goal: int  # goal `g` is node `first_goal + g` of the forest
