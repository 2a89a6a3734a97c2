"""The switches of a program, and families of them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.program.runner import current

Probs: TypeAlias = Sequence[float] | Floats | Mapping[Any, float]

_ROUNDING = 0.011  # as in three times 0.33


class Switch:
    """A named categorical distribution. Calling it, inside a program, draws an outcome.

    It is uniform unless `probs` are given. Learning leaves it alone if it is `fixed`. If it is
    `tied` to another switch, the two share their probabilities, outcome by outcome in order.
    """

    def __init__(
        self,
        name: str,
        outcomes: Iterable[Hashable],
        probs: Probs | None = None,
        *,
        fixed: bool = False,
        tied: Switch | None = None,
    ) -> None:
        if isinstance(outcomes, set | frozenset):  # whose order differs from one run to the next
            raise InputError(f"the outcomes of {name} need an order; give a list, not a set")
        self.name, self.outcomes = name, tuple(outcomes)
        try:
            distinct = len(set(self.outcomes))
        except TypeError:
            raise InputError(f"the outcomes of {name} must be hashable, such as tuples") from None
        if not 0 < distinct == len(self.outcomes):
            raise InputError(f"{name} needs at least one outcome, and none twice")
        if tied and len(tied.outcomes) != distinct:
            raise InputError(f"{name} is tied to {tied.name}, so it needs as many outcomes")
        self.shared: Shared = tied.shared if tied else Shared(distinct)
        self.shared.fixed |= fixed
        if probs is not None:
            self.probs = probs

    def __call__(self) -> Any:
        return current().draw(self)

    @property
    def probs(self) -> dict[Any, float]:
        """Each outcome's probability. Assign a list or a dict to set them all."""
        return dict(zip(self.outcomes, self.shared.probs.tolist(), strict=True))

    @probs.setter
    def probs(self, given: Probs) -> None:
        if isinstance(given, Mapping):
            if strange := given.keys() - set(self.outcomes):
                raise InputError(f"{min(map(repr, strange))} is no outcome of {self.name}")
            given = [given.get(outcome, 0) for outcome in self.outcomes]
        probs = np.array(given, np.float64)
        if probs.shape != (len(self.outcomes),) or not (probs >= 0).all():
            raise InputError(f"{self.name} needs {len(self.outcomes)} probabilities, none below 0")
        if abs(probs.sum() - 1) > _ROUNDING:
            raise InputError(f"the probabilities of {self.name} sum to {probs.sum():g}, not 1")
        self.shared.set(probs / probs.sum())

    @property
    def fixed(self) -> bool:
        return self.shared.fixed

    @fixed.setter
    def fixed(self, fixed: bool) -> None:
        self.shared.fixed = fixed

    def __repr__(self) -> str:
        probs = ", ".join(f"{outcome!r} {p:.4g}" for outcome, p in self.probs.items())
        return f"{self.name}: {probs}{' (fixed)' * self.fixed}"


class Shared:
    """The probabilities of some switches that are tied, or of one alone."""

    def __init__(self, size: int) -> None:
        self.probs: Floats = np.full(size, 1 / size)
        self.fixed = self.is_set = False

    def set(self, probs: Floats) -> None:
        self.probs, self.is_set = probs, True


class Family:
    """A switch for every key: `family[key]` is made when it is first used.

    `outcomes` may be a function of the key. `probs` is one list for all, or a function of the key,
    or a dict by key. Keys for which `tie` gives the same value share their probabilities.
    """

    def __init__(
        self,
        name: str,
        outcomes: Iterable[Hashable] | Callable[[Any], Iterable[Hashable]],
        probs: Sequence[float] | Mapping[Any, Probs] | Callable[[Any], Probs | None] | None = None,
        *,
        fixed: bool = False,
        tie: Callable[[Any], Hashable] | None = None,
    ) -> None:
        self.name, self._fixed, self._tie = name, fixed, tie
        self._outcomes = outcomes if callable(outcomes) else Switch(name, outcomes).outcomes
        self._probs = probs.get if isinstance(probs, Mapping) else probs
        self._members: dict[Hashable, Switch] = {}
        self._groups: dict[Hashable, Switch] = {}
        self.saved: dict[str, Probs] = {}  # by name, for members that are yet to be made
        for key in probs if isinstance(probs, Mapping) else ():
            self[key]

    def __getitem__(self, key: Hashable) -> Switch:
        if (switch := self._members.get(key)) is None:
            parts = key if type(key) is tuple and len(key) > 1 else (key,)
            name = f"{self.name}[{', '.join(map(repr, parts))}]"
            outcomes = self._outcomes(key) if callable(self._outcomes) else self._outcomes
            group = self._tie(key) if self._tie else key
            tied = self._groups.get(group)
            switch = Switch(name, outcomes, fixed=self._fixed and not tied, tied=tied)
            probs = self._probs(key) if callable(self._probs) else self._probs
            if (probs := self.saved.get(name, probs)) is not None and not switch.shared.is_set:
                switch.probs = probs
            self._members[key] = self._groups[group] = switch
        return switch

    def __iter__(self) -> Iterator[Switch]:
        """The members that have been used."""
        return iter(list(self._members.values()))

    def __repr__(self) -> str:
        return "\n".join(sorted(map(repr, self))) or f"{self.name}: no member is used yet"
