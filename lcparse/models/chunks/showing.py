"""Generators as a person reads them: strings, or motifs such as `C-x-[DE]-C` for proteins."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

import numpy as np

from lcparse.arrays import Floats
from lcparse.model.listing import Shown
from lcparse.models.chunks.asnf import Names
from lcparse.models.chunks.structure import EDGE, Mixture

_COVER = 0.8  # the share of a choice that its listed alternatives must cover
_LISTED = 4  # the most alternatives within a pattern
_DEPTH = 4  # of abstractions within abstractions
_JOINERS = {"tokens": " ", "characters": "", "residues": "-"}


def likeliest(probs: dict[int, float]) -> list[int]:
    return sorted(probs, key=lambda key: -probs[key])


def _covering(probs: dict[int, float], cover: float = _COVER) -> list[int]:
    """The fewest keys that cover most of the mass, or none if that takes too many."""
    order = likeliest(probs)[:_LISTED]
    enough = np.cumsum([probs[key] for key in order]) >= cover
    return order[: enough.argmax() + 1] if enough.any() else []


class Patterns:
    def __init__(self, mixture: Mixture, names: Names, symbols: str) -> None:
        self.mixture, self.names, self.structure = mixture, names, mixture.structure
        self.joiner, self.residues = _JOINERS[symbols], symbols == "residues"
        self._profiles = cache(self._profiles_of)

    def slots(self, symbol: int) -> list[int]:
        """The atomics and abstractions that a symbol is a run of."""
        structure, found, stack = self.structure, [], [symbol]
        while stack:
            if structure.first_pair <= (symbol := stack.pop()) < structure.first_class:
                stack += structure.pairs[symbol - structure.first_pair, ::-1].tolist()
            else:
                found.append(symbol)
        return found

    def of(self, symbol: int) -> str:
        parts = [part for slot in self.slots(symbol) for part in self._slot(slot)]
        return self._joined(parts)

    def _joined(self, parts: list[str]) -> str:
        if self.residues:
            runs = [(part, len(list(run))) for part, run in groupby(parts)]
            parts = [
                text
                for part, n in runs
                for text in ([f"x({n})"] if part == "x" and n > 3 else [part] * n)
            ]
        return self.joiner.join(parts)

    def _slot(self, slot: int) -> list[str]:
        if slot < self.structure.first_pair:
            return [self.names.label(slot)]
        if self.residues:
            profiles = self._profiles(slot, _DEPTH)
            lengths = _covering({n: float(own[0].sum()) for n, own in profiles.items()})
            ways = [list(map(self._place, profiles[n])) for n in lengths]
            if len(ways) == 1:
                return ways[0]
            if ways:
                return [f"({'|'.join(map(self._joined, ways))})"]
        elif slot not in self.names.given and (
            listed := _covering(self.mixture.members(slot), 0.99)
        ):
            return [f"[{'|'.join(map(self._plain, listed))}]"]
        return [f"<{self.names.label(slot)}>"]

    def _plain(self, symbol: int) -> str:
        atomics, label = self.structure.first_pair, self.names.label
        return self.joiner.join(
            label(slot) if slot < atomics else f"<{label(slot)}>" for slot in self.slots(symbol)
        )

    def _place(self, masses: Floats) -> str:
        listed = [*map(self.names.label, _covering(dict(enumerate(masses / masses.sum()))))]
        return f"[{''.join(listed)}]" if len(listed) > 1 else "".join(listed) or "x"

    def _profiles_of(self, slot: int, depth: int) -> dict[int, Floats]:
        """For each length of a slot, the mass of each word at each place.

        The abstractions within it are taken at their likeliest lengths.
        """
        if slot < self.structure.first_pair:
            return {1: np.eye(1, self.structure.first_pair, slot)}
        found: dict[int, Floats] = defaultdict(lambda: np.zeros(1))
        for member, prob in self.mixture.members(slot).items() if depth else ():
            parts = [self._profiles(part, depth - 1).values() for part in self.slots(member)]
            if prob and all(parts):
                whole = np.concatenate([max(ways, key=lambda way: way[0].sum()) for ways in parts])
                found[len(whole)] = found[len(whole)] + prob * whole / whole.sum(1)[:, None]
        return dict(found)


def _lines(title: str, entries: list[tuple[float, str]], total: int) -> str:
    lines = [f"  {prob:.4f}  {text}" for prob, text in entries]
    more = [f"  and {total - len(entries):,} more"] * (total > len(entries))
    return "\n".join([title, *lines, *more])


def generators(patterns: Patterns, switch: str, top: int | None) -> tuple[Shown, list[int]]:
    """The mixture, with the likeliest generators first, and those listed.

    Single residues come last, since they are only the background of motifs.
    """
    shares, names = patterns.mixture.shares(), patterns.names
    probs = {int(g): float(shares[g]) for g in np.flatnonzero(shares)}
    background = patterns.structure.first_pair if patterns.residues else 0
    listed = sorted(likeliest(probs), key=lambda g: g < background)[:top]
    outcomes = [
        {"outcome": names.label(g), "prob": float(shares[g]), "pattern": patterns.of(g)}
        for g in listed
    ]
    entries = [(float(shares[g]), _named(patterns, g, switch == "generators")) for g in listed]
    record = {"switch": switch, "outcomes": outcomes}
    notes = ["when drawn afresh"] * bool(len(patterns.structure.links))
    notes += ["single residues last"] * patterns.residues
    title = f"{switch} ({'; '.join(notes)})" if notes else switch
    return Shown(_lines(title, entries, len(probs)), record), listed


def stop(mixture: Mixture) -> Shown:
    """The end switch."""
    ranked = sorted(zip(mixture.probs[-2:].tolist(), ("end", "more"), strict=True), reverse=True)
    when = "after a chunk" + ", when no link is taken" * bool(len(mixture.structure.links))
    entries = [(prob, f"({name})") for prob, name in ranked]
    outcomes = [{"outcome": name, "prob": prob, "pattern": None} for prob, name in ranked]
    return Shown(_lines(f"stop ({when})", entries, 2), {"switch": "stop", "outcomes": outcomes})


def _named(patterns: Patterns, symbol: int, with_name: bool = True) -> str:
    if symbol == EDGE:
        return "(end)"
    pattern, name = patterns.of(symbol), patterns.names.label(symbol)
    plain = not with_name or pattern in (name, f"<{name}>")
    return pattern if plain else f"{pattern}  ({name})"


def _switch(
    patterns: Patterns, name: str, probs: dict[int, float], top: int | None, note: str = ""
) -> Shown:
    listed = likeliest(probs)[:top]
    outcomes = [
        {"outcome": None, "prob": probs[b], "pattern": None}
        if b == EDGE
        else {"outcome": patterns.names.label(b), "prob": probs[b], "pattern": patterns.of(b)}
        for b in listed
    ]
    entries = [(probs[b], _named(patterns, b)) for b in listed]
    return Shown(_lines(name + note, entries, len(probs)), {"switch": name, "outcomes": outcomes})


def switches(patterns: Patterns, symbols: Sequence[int], top: int | None) -> Iterator[Shown]:
    """The abstractions in these symbols, and what follows each of them by a link."""
    mixture, label = patterns.mixture, patterns.names.label
    slots = dict.fromkeys(slot for g in symbols if g != EDGE for slot in patterns.slots(g))
    for slot in slots:
        if slot >= mixture.structure.first_class:
            yield _switch(patterns, label(slot), mixture.members(slot), top)
    transitions = mixture.transitions()
    for g in symbols:
        if g in transitions:
            afresh, links = transitions[g]
            name = "first" if g == EDGE else f"after {_named(patterns, g)}"
            note = " (the chunk that starts a sequence)" * (g == EDGE)
            text, record = _switch(patterns, name, links, top, note)
            yield Shown(f"{text}\n  {afresh:.4f}  (afresh)", record | {"afresh": afresh})
