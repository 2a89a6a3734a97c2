"""Listing switches with their likeliest outcomes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints
from lcparse.errors import InputError
from lcparse.model.data import Outcome


class Shown(NamedTuple):
    """Part of what a model has learned, as text for people and as a record for programs."""

    text: str
    record: dict[str, Any]

    def __str__(self) -> str:
        return self.text


class Listing:
    """What a model has learned. It prints as text, and its parts are made as they are read."""

    def __init__(self, parts: Callable[[], Iterator[Shown]]) -> None:
        self._parts = parts

    def __iter__(self) -> Iterator[Shown]:
        return self._parts()

    def __repr__(self) -> str:
        return "\n\n".join(part.text for part in self)


class SwitchList(NamedTuple):
    """Some outcomes. Their switches are listed in ascending order of `switch`."""

    outcomes: Ints
    switch: Ints
    probs: Floats
    choices: Ints | None = None  # the size of each one's switch, if not all its outcomes are here


def listing(switch: str, shown: Mapping[str, float], others: int) -> Shown:
    """One switch, with the probabilities of the outcomes that are shown, and how many are not."""
    lines = [switch, *(f"  {prob:8.6f}  {outcome}" for outcome, prob in shown.items())]
    if others:
        lines.append(f"  {max(0, 1 - sum(shown.values())):8.6f}  ({others:,} more)")
    return Shown("\n".join(lines), {"switch": switch, "outcomes": dict(shown), "others": others})


def list_switches(
    switches: SwitchList,
    describe: Callable[[int], Outcome],
    top: int | None,
    symbols: Sequence[str],
) -> Iterator[Shown]:
    """The `top` outcomes of each switch, or of those that belong to some `symbols`."""
    outcomes, switch, probs, choices = switches
    order = np.lexsort((-probs, switch))
    groups = np.split(order, np.flatnonzero(np.diff(switch[order])) + 1) if len(order) else []
    firsts = [describe(int(outcomes[own[0]])) for own in groups]
    owners = [first.switch if first.symbol is None else first.symbol for first in firsts]
    for symbol in set(symbols).difference(owners):
        raise InputError(f"the model has no symbol '{symbol}'")
    for own, first, owner in zip(groups, firsts, owners, strict=True):
        if not symbols or owner in symbols:
            shown = {describe(int(outcomes[o])).name: float(probs[o]) for o in own[:top]}
            size = len(own) if choices is None else int(choices[own[0]])
            yield listing(first.switch, shown, size - len(shown))
