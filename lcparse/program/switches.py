"""The switches of a program, and families of them."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.program.equivalence import canonical_value
from lcparse.program.runner import current
from lcparse.program.value_names import in_order, keyed_by_name, look_up, name_of

if TYPE_CHECKING:
    from lcparse.learn.progress import Training

Probs: TypeAlias = Sequence[float] | Floats | Mapping[Any, float]

_ROUNDING = 0.011  # how far from 1 a sum may be: just enough for three times 0.33


class _ReadOnlyProbs(dict[Any, float]):
    """A copy of some probabilities. To change it would change nothing, so that is refused."""

    def __setitem__(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("probabilities sum to one, so set them all at once: switch.probs = [...]")

    update = __setitem__

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def _outcomes(name: str, given: Iterable[Hashable]) -> tuple[Any, ...]:
    if not isinstance(name, str):
        raise InputError(f"the name comes first, and then the outcomes, but {name!r} is no name")
    if isinstance(given, set | frozenset):  # whose order differs from one run to the next
        raise InputError(f"the outcomes of {name} need an order; give a list, not a set")
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise InputError(f"{name} needs a list of outcomes, and then any probabilities")
    outcomes = tuple(given)
    try:
        distinct = len(set(outcomes))
    except TypeError:
        raise InputError(f"the outcomes of {name} must be hashable, such as tuples") from None
    if not 0 < distinct == len(outcomes):
        raise InputError(f"{name} needs at least one outcome, and none twice")
    return outcomes


class Switch:
    """A named categorical distribution. Calling it, inside a program, draws an outcome.

    Parameters
    ----------
    name : str
        Its name in explanations and in model files.
    outcomes : iterable
        Distinct hashable values, in order.
    probs : list or dict, optional
        Their probabilities. The default is uniform.
    fixed : bool
        Whether learning leaves it alone.
    tied : Switch, optional
        Another switch, whose probabilities this one shares, outcome by outcome in order.

    Examples
    --------
    >>> Switch("coin", ["heads", "tails"], [0.6, 0.4])
    coin: 'heads' 0.6, 'tails' 0.4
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
        self.name, self.outcomes = name, _outcomes(name, outcomes)
        self.family: Family | None = None  # that it is a member of
        self.may_be_none = None in self.outcomes
        if tied is not None and len(tied.outcomes) != len(self.outcomes):
            raise InputError(f"{name} is tied to {tied.name}, so it needs as many outcomes")
        self.parameters: Parameters = (
            Parameters(len(self.outcomes)) if tied is None else tied.parameters
        )
        self.parameters.fixed |= fixed
        if probs is not None:
            self.probs = probs

    def __call__(self) -> Any:
        return current().draw(self)

    def _undrawn(self) -> NoReturn:
        """Catch the mistake of using a switch where one of its outcomes was meant."""
        raise InputError(f"{self.name} is a switch, not an outcome; to draw, write {self.name}()")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Switch) and other in self.outcomes:
            self._undrawn()
        return self is other

    __bool__ = _undrawn
    __hash__ = object.__hash__

    @property
    def probs(self) -> dict[Any, float]:
        """Each outcome's probability. Assign a list or a dict to set them all."""
        return _ReadOnlyProbs(zip(self.outcomes, self.parameters.probs.tolist(), strict=True))

    @probs.setter
    def probs(self, given: Probs) -> None:
        self.parameters.set(self.checked(given))

    def checked(self, given: Probs) -> Floats:
        """Probabilities as a normalised array, or an InputError if they do not fit this switch."""
        if isinstance(given, Mapping):
            if unknown := given.keys() - set(self.outcomes):
                raise InputError(f"{min(map(repr, unknown))} is no outcome of {self.name}")
            given = [given.get(outcome, 0) for outcome in self.outcomes]
        try:
            probs = np.array(given, np.float64)
        except (TypeError, ValueError):
            probs = np.zeros(0)
        if probs.shape != (len(self.outcomes),) or not (probs >= 0).all():
            needs = f"a list of {len(self.outcomes)} probabilities, none below 0"
            raise InputError(f"{self.name} needs {needs}, not {reprlib.repr(given)}")
        if abs(probs.sum() - 1) > _ROUNDING:
            raise InputError(f"the probabilities of {self.name} sum to {probs.sum():g}, not 1")
        return probs / float(probs.sum())

    @property
    def fixed(self) -> bool:
        return self.parameters.fixed

    @fixed.setter
    def fixed(self, fixed: bool) -> None:
        self.parameters.fixed = fixed

    def __repr__(self) -> str:
        probs = ", ".join(f"{outcome!r} {p:.4g}" for outcome, p in self.probs.items())
        return f"{self.name}: {probs}{' (fixed)' * self.fixed}"


class Parameters:
    """The probabilities of some switches that are tied, or of one alone."""

    def __init__(self, size: int) -> None:
        self.probs: Floats = np.full(size, 1 / size)
        self.fixed = self.is_set = False
        self.training: Training | None = None  # the run that learned the probabilities

    def set(self, probs: Floats, training: Training | None = None) -> None:
        self.probs, self.is_set, self.training = probs, True, training


class SavedFamily(NamedTuple):
    """A family's probabilities in a file, by the names of keys or ties, and of outcomes."""

    members: dict[str, dict[str, float]]
    ties: dict[str, dict[str, float]]


class Family:
    """A switch for every key, such as a state. `family[key]` is made when it is first used.

    Parameters
    ----------
    name : str
        Its name in explanations and in model files.
    outcomes : iterable or function
        The outcomes of every member, or a function that gives those of a key.
    probs : list, dict or function, optional
        One list for all members, a dict by key, or a function of the key. The default is uniform.
    fixed : bool
        Whether learning leaves the members alone.
    tie : function, optional
        Keys for which it gives the same value share their probabilities.

    Examples
    --------
    >>> Family("move", ["dry", "wet"], {"dry": [0.8, 0.2]})["dry"]
    move['dry']: 'dry' 0.8, 'wet' 0.2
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
        self._outcomes = outcomes if callable(outcomes) else _outcomes(name, outcomes)
        self._probs = probs.get if isinstance(probs, Mapping) else probs
        self._members: dict[Hashable, Switch] = {}
        self._first_keys: dict[Hashable, Hashable] = {}  # the first spelling of equivalent text
        self._groups: dict[Hashable, Switch] = {}
        self.saved = SavedFamily({}, {})  # for members that are yet to be made
        for key in probs if isinstance(probs, Mapping) else ():
            self[key]

    def __getitem__(self, key: Hashable) -> Switch:
        try:
            switch = self._members.get(key)
        except TypeError:
            raise InputError(f"the keys of {self.name} must be hashable, such as tuples") from None
        if (
            switch is None
            and (first := self._first_keys.setdefault(canonical_value(key), key)) != key
        ):
            return self[first]
        if switch is None:
            parts = key if type(key) is tuple and len(key) > 1 else (key,)
            name = f"{self.name}[{', '.join(map(repr, parts))}]"
            outcomes = self._outcomes(key) if callable(self._outcomes) else self._outcomes
            group = self._tie(key) if self._tie else key
            tied = self._groups.get(group)
            switch = Switch(name, outcomes, fixed=self._fixed and tied is None, tied=tied)
            switch.family = self
            probs = self._probs(key) if callable(self._probs) else self._probs
            probs = self._recall(self.saved, key, switch) or probs
            if probs is not None and not switch.parameters.is_set:
                switch.probs = probs
            self._members[key] = self._groups[group] = switch
        return switch

    def to_save(self) -> SavedFamily:
        def table(switches: dict[Hashable, Switch]) -> dict[str, dict[str, float]]:
            return keyed_by_name(
                {key: keyed_by_name(switch.probs) for key, switch in switches.items()}
            )

        ties = table(self._groups) if self._tie else {}
        return SavedFamily(self.saved.members | table(self._members), self.saved.ties | ties)

    def to_load(self, saved: SavedFamily) -> list[tuple[Switch, list[float]]]:
        """What is saved for the members so far. The others are checked too, if they can be yet."""
        if not callable(self._outcomes):
            for probs in saved.members.values():
                in_order(probs, self.name, self._outcomes)
        recalled = [
            (switch, self._recall(saved, key, switch)) for key, switch in self._members.items()
        ]
        return [(switch, probs) for switch, probs in recalled if probs]

    def _recall(self, saved: SavedFamily, key: Hashable, switch: Switch) -> list[float] | None:
        """The saved probabilities of a member: its own, or else those of its tie."""
        of_key = of_tie = None
        with suppress(InputError):  # a key that cannot be written was never saved
            if saved.members:
                of_key = look_up(saved.members, name_of(key))
            if self._tie and saved.ties:
                of_tie = look_up(saved.ties, name_of(self._tie(key)))
        if of_tie and not of_key and callable(self._outcomes):
            return list(of_tie.values())  # another member's outcomes, tied to these in order
        probs = of_key or of_tie
        return in_order(probs, switch.name, switch.outcomes) if probs else None

    def _needs_key(self, *_: Any) -> NoReturn:
        raise InputError(
            f"{self.name} is a family, so it needs a key: {self.name}[key]() draws, and "
            f"{self.name}[key] has `probs` and `fixed`"
        )

    __call__ = _needs_key
    probs = fixed = property(_needs_key, _needs_key)

    def __iter__(self) -> Iterator[Switch]:
        """The members that have been used."""
        return iter(list(self._members.values()))

    def __repr__(self) -> str:
        return "\n".join(sorted(map(repr, self))) or f"{self.name}: no member is used yet"
