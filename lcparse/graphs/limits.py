"""Defaults that the command line shows in its help, so this file imports nothing."""

BUDGET = 300.0  # millions of steps for parsing one graph
MAX_SIZE = 1000  # of a sample
PRIOR = 0.1
STYLES = ("context", "whole", "split")  # of extracted rules, from the most detailed
