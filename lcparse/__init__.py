"""Probabilistic left-corner grammars and PCFGs."""
