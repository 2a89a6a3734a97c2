"""Graphs and graph grammars, in and out: text, NetworkX, SMILES, PENMAN and pictures."""
