"""Moves that make a structure smaller: removal, regrouping, and sharing abstractions."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from itertools import compress

from lcparse.models.chunks.search.draft import Draft, Terms
from lcparse.models.chunks.search.evidence import Fit

_REMOVED = 0.7  # the most that a round removes of what it might


def f(x: float) -> float:
    """`x log x`, of which log-likelihoods from counts are made."""
    return x * math.log(x) if x > 0 else 0.0


def _pooling(a: float, b: float) -> float:
    return f(a + b) - f(a) - f(b)


def remove(draft: Draft, fit: Fit, terms: Terms) -> None:
    """Drop the generators and members that are worth less than they cost, with the rules below.

    Two of them may each stand in for the other, so each goes only by chance.
    """
    structure, mentions = fit.structure, draft.mentions()
    choices = [(draft.top, g) for g in structure.generators.tolist()]
    choices += [(draft.classes[a], b) for a, b in structure.members.tolist()]
    dared = terms.random.random(len(choices)) < _REMOVED * terms.boldness
    for (switch, symbol), loss in compress(zip(choices, fit.losses.tolist(), strict=False), dared):
        if switch is draft.top and symbol < structure.first_pair:
            continue  # so that every sequence stays possible
        if len(switch) > 1 and loss < terms.penalty * (1 + draft.freed([symbol], mentions)):
            del switch[symbol]


def regroup(draft: Draft, *_: object) -> None:
    """Split each super-structure into the two symbols that are most used, at no cost.

    The parts that nothing needs any more then fall away.
    """
    mentions = draft.mentions()
    use = {symbol: draft.top.get(symbol, 0) + times - 0.9 for symbol, times in mentions.items()}
    for symbol, (left, right) in draft.pairs.items():
        spelling = draft.spelling(symbol)
        if len(spelling) > 2 and symbol in use and draft.spelled[spelling] == symbol:
            best = use[left] * use[right]
            for cut in range(1, len(spelling)):
                b = draft.named(spelling[:cut])
                if (
                    b in use
                    and (c := draft.named(spelling[cut:])) in use
                    and use[b] * use[c] > best
                ):
                    best, draft.pairs[symbol] = use[b] * use[c], (b, c)


def _pool(members: dict[int, float], others: dict[int, float]) -> None:
    for b, n in others.items():
        members[b] = members.get(b, 0) + n


def _pooling_gain(members: dict[int, float], others: dict[int, float], penalty: float) -> float:
    """The gain from one abstraction with the counts of two."""
    shared = sum(_pooling(members[b], n) + penalty for b, n in others.items() if b in members)
    return shared - _pooling(sum(members.values()), sum(others.values()))


def merge(draft: Draft, _: Fit, terms: Terms) -> None:
    """Make one abstraction of two that choose alike."""
    owners: dict[int, list[int]] = defaultdict(list)
    for a, members in draft.classes.items():
        rivals = Counter(other for b in members for other in owners[b])
        gains = [
            (_pooling_gain(draft.classes[other], members, terms.penalty), other)
            for other, _ in rivals.most_common(5)
        ]
        gain, other = max(gains, default=(0, 0))
        if gain > 0:
            _pool(draft.classes[other], members)
            draft.classes[a] = {other: 1}
        else:
            for b in members:
                owners[b].append(a)


def factor(draft: Draft, _: Fit, terms: Terms) -> None:
    """Turn generators `X B` and `X C` into `X A`, and likewise `B X` and `C X`.

    If `B` is an abstraction, `C` is added to it. That may make it recursive.
    """
    penalty, mentions = terms.penalty, draft.mentions()
    families: dict[tuple[int, int], list[int]] = defaultdict(list)
    for symbol in draft.top:
        if symbol in draft.pairs:
            for side, part in enumerate(draft.pairs[symbol]):
                families[side, part].append(symbol)
    done: set[int] = set()
    for (side, shared), family in sorted(families.items(), key=lambda item: -len(item[1])):
        family = [symbol for symbol in family if symbol not in done]
        if len(family) < 2 or not terms.dares():
            continue
        varied = {symbol: draft.pairs[symbol][1 - side] for symbol in family}
        host = max(family, key=lambda one: (varied[one] in draft.classes, draft.top[one]))
        target, mass = varied[host], draft.top[host]
        fresh = target not in draft.classes
        members = {target: mass} if fresh else dict(draft.classes[target])
        gain, guests = 0.0, []
        if fresh:
            gain -= penalty + penalty * (mentions[host] > 1)
        for guest in family:
            part, n = varied[guest], draft.top[guest]
            if guest == host or (part in draft.classes and mentions[part] + mentions[guest] > 2):
                continue
            others = draft.classes.get(part, {part: n})
            own = _pooling(mass, n) + _pooling_gain(members, others, penalty)
            own += penalty * (mentions[guest] == 1) + penalty * (part in draft.classes)
            if own > 1e-6:
                _pool(members, others)
                gain, mass = gain + own, mass + n
                guests.append(guest)
        if guests and gain > 1e-6:
            done.update([host, *guests])
            for guest in guests:
                del draft.top[guest]
            if fresh:
                del draft.top[host]
                parts = [draft.abstraction(members)]
                parts.insert(side, shared)
                host = draft.pair(*parts)
            else:
                draft.classes[target] = members
            draft.top[host] = mass
