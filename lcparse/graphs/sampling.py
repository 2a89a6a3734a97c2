"""Derivations drawn from a grammar."""

from collections.abc import Iterator
from random import Random

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.forest.sampling import Limits, Move, Moves, cumulative_shares, draw_top_down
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
    numbers = {head: number for number, head in enumerate(grammar.choices)}

    def move(index: int) -> Move[int]:
        rule = grammar.rules[index]
        children = [numbers[name] for name, _ in reversed(rule.nonterminals)]
        return (index,), grammar.growth(rule), children

    moves: dict[int, Moves[int]] = {
        numbers[head]: (list(cumulative_shares(probs[rules])), list(map(move, rules)))
        for head, rules in grammar.choices.items()
    }
    max_rules = min(_RULES_PER_SIZE * (max_size + 10), _PATIENCE)
    limits = Limits(min_size, max_size, max_rules, _PATIENCE)
    start, uniform = numbers[grammar.start], Random(seed).random
    for rules in draw_top_down(start, moves, uniform, limits):
        yield Derivation(grammar, tuple(rules))
    cause = f"derivations hardly ever end in a graph of size {min_size} to {max_size}"
    raise InputError(f"{cause}; widen the sizes, or check the recursive rules", grammar.source)
