"""Derivations drawn from a grammar."""

from bisect import bisect_right
from collections.abc import Iterator
from random import Random

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.graphs.derivation import Derivation
from lcparse.graphs.grammar import HRG, GraphGrammar
from lcparse.graphs.limits import MAX_GRAPH_PARTS, MAX_NLC_SAMPLE

_RULES_PER_SIZE = 100  # a derivation can grow without its graph growing
_PATIENCE = 5_000_000  # rules drawn in vain for one sample


def sample_derivations(
    grammar: GraphGrammar, probs: Floats, seed: int, min_size: int, max_size: int
) -> Iterator[Derivation]:
    """Draws on the condition that the graph's size is within bounds: others are drawn again."""
    if not 0 <= min_size <= max_size:
        raise InputError(f"no size is at least {min_size} and at most {max_size}")
    if max_size > (most := MAX_GRAPH_PARTS if grammar.kind == HRG else MAX_NLC_SAMPLE):
        raise InputError(f"a sample's size can be at most {most:,}, not {max_size:,}")
    random = Random(seed).random
    switches = {head: (own, probs[own].cumsum().tolist()) for head, own in grammar.choices.items()}
    calls = [[switches[name] for name, _ in reversed(rule.calls)] for rule in grammar.rules]
    growth = [grammar.growth(rule) for rule in grammar.rules]
    longest, wasted = min(_RULES_PER_SIZE * (max_size + 10), _PATIENCE), 0
    while wasted < _PATIENCE:
        rules: list[int] = []
        size, waiting = 0, [switches[grammar.start]]
        while waiting and size <= max_size and len(rules) < longest:
            own, shares = waiting.pop()
            rules.append(rule := own[bisect_right(shares, random() * shares[-1])])
            size += growth[rule]
            waiting += calls[rule]
        if waiting or not min_size <= size <= max_size:
            wasted += len(rules)
        else:
            wasted = 0
            yield Derivation(grammar, tuple(rules))
    cause = f"derivations hardly ever end in a graph of size {min_size} to {max_size}"
    raise InputError(f"{cause}; widen the sizes, or check the recursive rules", grammar.source)
