"""Moves that make a structure smaller: removing, rebracketing, merging and factoring."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import compress

from lcparse.models.chunks.search.candidates import Candidate
from lcparse.models.chunks.search.draft import Draft, SymbolCounts, add_count
from lcparse.models.chunks.search.gains import MIN_GAIN, MoveSettings, xlogx

_REMOVAL_RATE = 0.7  # the greatest probability with which a round removes a rule that it could
_REFERENCE_DISCOUNT = 0.9  # a symbol that one rule uses counts for little in rebracketing
_MAX_MERGE_PARTNERS = 5  # that are scored for each abstraction


def remove_rules(draft: Draft, candidate: Candidate, settings: MoveSettings) -> None:
    """Remove the generators and members that gain less than they, and the rules they need, cost.

    Two rules may each be dispensable only because the other is there, so each is removed only
    with some probability.
    """
    structure, references = candidate.structure, draft.reference_counts()
    rules = [(draft.generators, generator) for generator in structure.generators.tolist()]
    rules += [(draft.abstractions[symbol], member) for symbol, member in structure.members.tolist()]
    losses = candidate.removal_losses[: len(rules)].tolist()
    considered = settings.random.random(len(rules)) < _REMOVAL_RATE * settings.move_rate
    for (switch, symbol), loss in compress(zip(rules, losses, strict=True), considered):
        if switch is draft.generators and draft.is_atomic(symbol):
            continue  # atomic generators keep every sequence possible
        if len(switch) > 1 and loss < settings.penalty * (
            1 + draft.rules_freed([symbol], references)
        ):
            del switch[symbol]


def rebracket(draft: Draft, *_: object) -> None:
    """Give each super-structure the two most used children that have its expansion.

    No probability changes, and children that nothing else needs become unreachable.
    """
    usage = {
        symbol: draft.generators.get(symbol, 0) + references - _REFERENCE_DISCOUNT
        for symbol, references in draft.reference_counts().items()
    }
    for symbol, (left, right) in draft.superstructures.items():
        expansion = draft.expansion(symbol)
        if len(expansion) > 2 and symbol in usage and draft.symbol_for(expansion) == symbol:
            best = usage[left] * usage[right]
            for split in range(1, len(expansion)):
                if (left := draft.symbol_for(expansion[:split])) not in usage:
                    continue
                right = draft.symbol_for(expansion[split:])
                if right in usage and usage[left] * usage[right] > best:
                    best, draft.superstructures[symbol] = usage[left] * usage[right], (left, right)


def _add_counts(members: SymbolCounts, others: SymbolCounts) -> None:
    for member, count in others.items():
        add_count(members, member, count)


def _pooling_gain(a: float, b: float) -> float:
    """The gain in log-likelihood when two outcomes of a switch, with these counts, become one."""
    return xlogx(a + b) - xlogx(a) - xlogx(b)


def _merging_gain(members: SymbolCounts, others: SymbolCounts, penalty: float) -> float:
    """The gain in the objective when two abstractions, with these counts, become one."""
    of_shared_members = sum(
        _pooling_gain(members[member], count) + penalty
        for member, count in others.items()
        if member in members
    )
    return of_shared_members - _pooling_gain(sum(members.values()), sum(others.values()))


def merge_abstractions(draft: Draft, _: Candidate, settings: MoveSettings) -> None:
    """Merge abstractions that have similar distributions over their members."""
    containing: dict[int, list[int]] = defaultdict(list)  # the abstractions so far, by member
    for abstraction, members in draft.abstractions.items():
        overlaps = Counter(other for member in members for other in containing[member])
        gains = [
            (_merging_gain(draft.abstractions[other], members, settings.penalty), other)
            for other, _ in overlaps.most_common(_MAX_MERGE_PARTNERS)
        ]
        gain, partner = max(gains, default=(0, 0))
        if gain > 0:
            _add_counts(draft.abstractions[partner], members)
            draft.abstractions[abstraction] = {partner: 1}  # which `Draft.finish` replaces
        else:
            for member in members:
                containing[member].append(abstraction)


def factor_generators(draft: Draft, _: Candidate, settings: MoveSettings) -> None:
    """Turn the generators `X B` and `X C` into `X A` with `A → B | C`. Likewise `B X` and `C X`.

    If `B` is an abstraction already, `C` is added to it. That may make it recursive.
    """
    penalty, references = settings.penalty, draft.reference_counts()
    by_child: dict[tuple[int, int], list[int]] = defaultdict(list)  # by (side, X)
    for generator in draft.generators:
        if generator in draft.superstructures:
            for side, child in enumerate(draft.superstructures[generator]):
                by_child[side, child].append(generator)
    factored: set[int] = set()
    for (side, shared), generators in sorted(by_child.items(), key=lambda item: -len(item[1])):
        generators = [generator for generator in generators if generator not in factored]
        if len(generators) < 2 or not settings.keeps_move():
            continue
        other_child = {one: draft.superstructures[one][1 - side] for one in generators}
        # The others are absorbed into the most frequent one, preferably one with an abstraction.
        base = max(
            generators,
            key=lambda one: (other_child[one] in draft.abstractions, draft.generators[one]),
        )
        target, total = other_child[base], draft.generators[base]
        is_new = target not in draft.abstractions
        members = {target: total} if is_new else dict(draft.abstractions[target])
        gain, absorbed = 0.0, []
        if is_new:
            gain -= penalty + penalty * (references[base] > 1)
        for generator in generators:
            child, count = other_child[generator], draft.generators[generator]
            is_abstraction = child in draft.abstractions
            used_elsewhere = references[child] + references[generator] > 2
            if generator == base or (is_abstraction and used_elsewhere):
                continue
            new_members = draft.abstractions.get(child, {child: count})
            extra_gain = _pooling_gain(total, count) + _merging_gain(members, new_members, penalty)
            extra_gain += penalty * (references[generator] == 1) + penalty * is_abstraction
            if extra_gain > MIN_GAIN:
                _add_counts(members, new_members)
                gain, total = gain + extra_gain, total + count
                absorbed.append(generator)
        if absorbed and gain > MIN_GAIN:
            factored.update([base, *absorbed])
            for generator in absorbed:
                del draft.generators[generator]
            if is_new:
                del draft.generators[base]
                children = [draft.abstract(members)]
                children.insert(side, shared)
                base = draft.concatenate(*children)
            else:
                draft.abstractions[target] = members
            draft.generators[base] = total
