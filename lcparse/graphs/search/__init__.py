"""The tabled search that turns graphs into forests, for both kinds of grammar.

It works on graphs up to isomorphism. A *region* is a graph with a sequence of boundary nodes.
Cutting it at those nodes leaves *pieces*, so a region is a multiset of pieces. Every piece and
every region is stored once, whatever its numbering, and a *goal* asks for the ways in which a
*state*, a part of a rule, derives a region. So the forest holds each derivation exactly once, and
no count of automorphisms has to be divided out.
"""
