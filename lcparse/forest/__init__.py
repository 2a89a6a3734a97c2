"""Forests: all the derivations of some observations, shared in one AND-OR graph (a hypergraph).

A *node* is a sum over its edges, and an *edge* is the product of its two children. A *leaf* is a
node that holds the probability of an outcome of a switch. An observation's node is its *root*.

    switches, interface      what the learner sees: categorical distributions, and any forest
    edges, packed            forests that are stored edge by edge
    hashing, workspace       what a search kernel needs to write such a forest
    builder                  the same from Python, with arrays
    ordering, levelled       topological orders for the edges
    sweeps, viterbi          the inside-outside and Viterbi algorithms
    derivations, sampling    counting derivations, the k best, and samples
    posteriors, pruning      uses of the posterior probabilities of edges
    layered, vectors         forests whose weights come from another forest, or have hidden states
"""
