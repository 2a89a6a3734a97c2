"""Structural EM: the search for a chunk model's rules.

`structural_em` has the loop. Each of `joining`, `products`, `recursion`, `motifs`, `simplify` and
`links` has one kind of move, and estimates its gain from the counts of a `Candidate`.

The constants of the moves steer only the search: whatever they propose is kept only if the
objective rises. They came with the first version of the search, and no tuning is on record.
"""
