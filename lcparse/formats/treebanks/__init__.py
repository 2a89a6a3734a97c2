"""Treebanks: their conventions, and how their trees are found and made well-formed."""
