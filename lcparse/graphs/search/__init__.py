"""The tabled, top-down search that turns graphs into forests, for both kinds of grammar.

It follows Chiang et al. (2013), but works on graphs up to isomorphism. Its terms are these:

- A *subgraph* has a sequence of *boundary nodes*, by which it is attached to the rest of a graph.
  Its other nodes are *internal*, and its *rank* is the number of boundary nodes.
- Cutting a subgraph at its boundary nodes leaves connected *pieces*. So a subgraph is a multiset
  of pieces, and a *part* of it is one distinct piece with its number of copies.
- A *state* is a node of the tree decomposition of a rule, like a dotted rule in string parsing.
- A *goal* is a state with a subgraph. It stands for the ways in which the one derives the other.

Each piece and each subgraph is stored once, however its nodes are numbered. So the forest holds
each derivation exactly once, and no count of automorphisms has to be divided out.
"""
