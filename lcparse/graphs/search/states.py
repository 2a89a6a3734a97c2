"""A grammar as the search reads it: states, each one operation on subgraphs."""

from typing import NamedTuple

from lcparse.arrays import Ints
from lcparse.graphs.search.store import Records, record

# The operations. FORGET and JOIN are those of a nice tree decomposition.
#   EMPTY   derives the subgraph with no pieces.
#   EDGE    derives one terminal edge of the kind `left`. It meets boundary node `i` at the port
#           `places[first + i]`.
#   SUM     derives whatever one of `choices[first:end]` does, as a nonterminal does by its rules.
#   FORGET  derives what the state `left` does, with the last boundary node made internal.
#   JOIN    derives the union of what the states `left` and `right` do. Boundary node `i` is their
#           node `places[first + i]` and `places[end + i]`, or NONE. Under an NLC grammar several
#           nodes may have one place, and then each gets a copy of its edges.
EMPTY, EDGE, SUM, FORGET, JOIN = range(5)

STATE = record("op rank left right first end")
CHOICE = record("weight state")  # `weight` is the forest's leaf for a rule, or ONE

# What holds of every subgraph that a state derives.
#   live         whether it derives any
#   least, most  the number of its vertices that are not boundary nodes
#   pieces       the greatest number of pieces
#   always       a bit for each boundary node that every piece meets
BOUND = record("live least most pieces always")
# The same for one boundary node of a state.
#   least, most  its degree
#   near         the boundary nodes that must be its neighbours
#   linked       the boundary nodes that may share a piece with it
#   labels       the `label_bit` of each edge that may meet it
LIMIT = record("least most near linked", "labels")


class States(NamedTuple):
    """All the states of a grammar."""

    state: Records
    choices: Records
    places: Ints
    bound: Records
    limit: Records  # by state and boundary node
    first_goal: int  # goal `g` is node `first_goal + g` of the forest
