"""The forest of all graphs up to a size, for data from which larger ones were dropped."""

import numpy as np

from lcparse.errors import InputError
from lcparse.forest.builder import Builder
from lcparse.forest.edges import ZERO
from lcparse.forest.packed import Packed
from lcparse.graphs.grammar import GraphGrammar

MAX_FOREST_EDGES = 50_000_000


def by_size(grammar: GraphGrammar, cap: int) -> Packed:
    """Observation `m` is all derivations of a graph of size `m`.

    `total[A](m) = Σ_{rules of A} p · Σ_{m1 + … + mk = m − growth} Π total[nonterminal i](mi)`
    """
    nonterminals = sum(len(rule.nonterminals) for rule in grammar.rules)
    if cap < 0 or (nonterminals + 1) * (cap + 1) ** 2 > 2 * MAX_FOREST_EDGES:
        limit = int((2 * MAX_FOREST_EDGES / (nonterminals + 1)) ** 0.5) - 1
        raise InputError(f"with this grammar the cap on size must be from 0 to {limit}, not {cap}")
    builder = Builder()
    leaves = builder.leaves(np.arange(len(grammar.rules)))
    total = {head: builder.nodes(cap + 1) for head in grammar.choices}
    size, prefix_size = np.tril_indices(cap + 1)
    for leaf, rule in zip(leaves, grammar.rules, strict=True):
        prefix = np.where(np.arange(cap + 1) == grammar.growth(rule), leaf, ZERO)
        for name, _ in rule.nonterminals:
            longer, possible = builder.nodes(cap + 1), prefix[prefix_size] != ZERO
            builder.add(
                longer[size[possible]],
                prefix[prefix_size[possible]],
                total[name][(size - prefix_size)[possible]],
            )
            prefix = np.where(np.arange(cap + 1) >= grammar.growth(rule), longer, ZERO)
        builder.add(total[rule.head], prefix)
    return builder.pack(total[grammar.start])
