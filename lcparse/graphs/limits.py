"""Defaults and limits. The command line shows some in its help, so this file stays light."""

from typing import Literal, TypeAlias

# The styles of extracted rules, from the most detailed to the least.
Style: TypeAlias = Literal["context", "whole", "split"]

# The defaults and BATCH are rules of thumb, with no recorded tuning.
BUDGET = 300.0  # the default work allowed for parsing one graph, in millions of steps
MAX_SIZE = 1000  # the default for the largest sample
PRIOR = 0.1  # the default pseudo-count for each rule

MAX_GRAPH_PARTS = 100_000  # nodes, labels and edges of one graph, together
MAX_NLC_SAMPLE = 2000  # nodes; any two may be joined, so the edges grow as their square
MAX_RANK = 30  # nodes of one edge or boundary, which the search keeps as the bits of an int32
MAX_RULE_EDGES = 200  # edges, and also nodes, in one rule
BATCH = 256  # graphs that are searched together, and so share their common subgraphs
