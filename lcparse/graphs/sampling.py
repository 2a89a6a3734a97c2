"""Derivations drawn from a grammar."""

from bisect import bisect_right
from collections.abc import Iterator
from random import Random

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.graphs.derivation import Derivation
from lcparse.graphs.grammar import HRG, GraphGrammar
from lcparse.graphs.limits import MAX_GRAPH_PARTS, MAX_NLC_SAMPLE

# A derivation can grow without its graph growing, so its length is bounded too. Both bounds are
# rules of thumb, under which a hopeless request is refused within seconds.
_RULES_PER_SIZE = 100  # rules in one derivation, for each unit of `max_size`
_PATIENCE = 5_000_000  # rules in the rejected derivations before one sample


def sample_derivations(
    grammar: GraphGrammar, probs: Floats, seed: int, min_size: int, max_size: int
) -> Iterator[Derivation]:
    """Rejection sampling of derivations whose graphs have a size within the bounds."""
    if not 0 <= min_size <= max_size:
        raise InputError(f"no size is at least {min_size} and at most {max_size}")
    if max_size > (limit := MAX_GRAPH_PARTS if grammar.kind == HRG else MAX_NLC_SAMPLE):
        raise InputError(f"a sample's size can be at most {limit:,}, not {max_size:,}")
    random = Random(seed).random
    switches = {
        head: (choices, probs[choices].cumsum().tolist())
        for head, choices in grammar.choices.items()
    }
    children = [
        [switches[name] for name, _ in reversed(rule.nonterminals)] for rule in grammar.rules
    ]
    growth = [grammar.growth(rule) for rule in grammar.rules]
    longest, wasted = min(_RULES_PER_SIZE * (max_size + 10), _PATIENCE), 0
    while wasted < _PATIENCE:
        rules: list[int] = []
        size, pending = 0, [switches[grammar.start]]
        while pending and size <= max_size and len(rules) < longest:
            choices, cumulative = pending.pop()
            rules.append(rule := choices[bisect_right(cumulative, random() * cumulative[-1])])
            size += growth[rule]
            pending += children[rule]
        if pending or not min_size <= size <= max_size:
            wasted += len(rules)
        else:
            wasted = 0
            yield Derivation(grammar, tuple(rules))
    cause = f"derivations hardly ever end in a graph of size {min_size} to {max_size}"
    raise InputError(f"{cause}; widen the sizes, or check the recursive rules", grammar.source)
