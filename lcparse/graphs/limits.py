"""Defaults and limits. The command line shows some in its help, so this file imports nothing."""

BUDGET = 300.0  # millions of steps for parsing one graph
MAX_SIZE = 1000  # of a sample
PRIOR = 0.1
STYLES = ("context", "whole", "split")  # of extracted rules, from the most detailed

MOST_PARTS = 100_000  # nodes, labels and edges of a graph, together
MOST_NLC_SAMPLE = 2000  # nodes, each two of which may be joined
MOST_RANK = 30  # the search has a bit for each node of an edge or a boundary
MOST_EDGES = 200  # in a rule
BATCH = 256  # graphs that share their goals
