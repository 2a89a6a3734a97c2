"""The easy way to a model of one's own: name the switches, and write one forest at a time."""

from __future__ import annotations

import copy
import json
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, Self

import numpy as np

from lcparse.arrays import Floats, Ints, ints
from lcparse.errors import InputError
from lcparse.forest.edges import LEAVES, ONE, ZERO
from lcparse.forest.packed import INNER, Packed, pack
from lcparse.forest.switches import Switches
from lcparse.formats.model_file import Stored, require
from lcparse.learn.objective import Step
from lcparse.learn.settings import Settings
from lcparse.model.base import Model
from lcparse.model.data import Outcome, StartingPoint, X, Y
from lcparse.model.listing import SwitchList


class Node:
    """A quantity in a forest, whose value depends on the probabilities. Only its writer uses it."""

    __slots__ = ("_number", "_writer")

    def __init__(self, writer: ForestWriter, number: int) -> None:
        self._writer, self._number = writer, number


class ForestWriter:
    """Writes sums of products of outcomes. Each method returns a `Node`.

    A node can be used any number of times, and is computed once. That sharing is what makes a
    forest small, so keep the nodes of subproblems in a table, as in dynamic programming.
    """

    def __init__(self, keys: Mapping[str, Mapping[str, int]]) -> None:
        self._keys, self._leaves = keys, dict[int, int]()
        self._outcomes, self._edges = [INNER] * LEAVES, list[tuple[int, int, int]]()

    def _new(self, outcome: int = INNER) -> int:
        self._outcomes.append(outcome)
        return len(self._outcomes) - 1

    def _number(self, node: Node) -> int:
        if not isinstance(node, Node):
            raise InputError(f"expected a node from the writer, not {node!r}")
        if node._writer is not self:
            raise InputError("this node is from another forest; keep nodes only within `forest`")
        return node._number

    def outcome(self, switch: str, name: str) -> Node:
        """The probability that a switch has this outcome, which is zero if it lacks it."""
        if switch not in self._keys:
            raise InputError(f"the model has no switch {switch!r}")
        if not isinstance(name, str):
            raise InputError(f"outcomes are named by strings, not {name!r}")
        if (key := self._keys[switch].get(name)) is None:
            return Node(self, ZERO)
        if key not in self._leaves:
            self._leaves[key] = self._new(key)
        return Node(self, self._leaves[key])

    def _times(self, left: int, right: int) -> int:
        if ZERO in (left, right):
            return ZERO
        if left == ONE:
            return right
        self._edges.append((head := self._new(), left, right))
        return head

    def product(self, *nodes: Node) -> Node:
        """All of these happen, in this order. With no nodes it is one."""
        return Node(self, reduce(self._times, map(self._number, nodes), ONE))

    def sum(self, nodes: Iterable[Node]) -> Node:
        """One of these alternatives happens. With no nodes it is zero."""
        terms = [number for number in map(self._number, nodes) if number != ZERO]
        if len(terms) < 2:
            return Node(self, terms[0] if terms else ZERO)
        head = self._new()
        self._edges += [(head, term, ONE) for term in terms]
        return Node(self, head)

    def _packed(self, roots: Iterable[Node]) -> Packed:
        numbers = list(map(self._number, roots))
        head, left, right = ints(self._edges).reshape(-1, 3).T
        return pack(head, left, right, self._outcomes, numbers)


class SwitchModel(Model[X, Y]):
    """A model made of named switches. A subclass defines `forest`, and may define `analysis`.

    It then has `fit`, `score`, `posterior`, `show` and `save`, on threads or on Dask. Its other
    attributes are saved with it, as JSON, unless their names begin with an underscore.
    `lcparse.load` opens its files once the class has been imported.

    Parameters
    ----------
    switches : mapping
        For each switch's name, a list of the names of its outcomes, which start out equally
        likely, or a mapping from those names to weights, which are normalised.

    Examples
    --------
    >>> class Coin(SwitchModel):
    ...     def forest(self, tosses, writer):
    ...         return writer.product(*(writer.outcome("coin", toss) for toss in tosses))
    >>> Coin({"coin": ["H", "T"]}).fit(["HHT", "H"]).probs
    {'coin': {'H': 0.75, 'T': 0.25}}
    """

    description = "a model of named switches"

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(kinds=[cls.__kind()], **keywords)

    @classmethod
    def __kind(cls) -> str:
        return f"{cls.__module__}:{cls.__qualname__}"

    @classmethod
    def _class_for(cls, kind: str) -> type[Model[Any, Any]] | None:
        """A class's own `load` also opens the files that it saved from another module."""
        return cls if kind.partition(":")[2] == cls.__qualname__ else super()._class_for(kind)

    def __setattr__(self, name: str, value: Any) -> None:
        if callable(getattr(type(self), name, None)):
            raise InputError(f"'{name}' is a method of the model; give the attribute another name")
        super().__setattr__(name, value)

    def __init__(self, switches: Mapping[str, Mapping[str, float] | Iterable[str]]) -> None:
        weights = {
            (switch, name): weight
            for switch, own in switches.items()
            for name, weight in (own if isinstance(own, Mapping) else dict.fromkeys(own, 1)).items()
        }
        for (switch, name), weight in weights.items():
            if not (isinstance(switch, str) and isinstance(name, str)):
                raise InputError(
                    f"switches and outcomes are named by strings, not {(switch, name)}"
                )
            if not 0 <= weight < np.inf:
                raise InputError(f"the weight of {name!r} in {switch!r} is not from 0 up: {weight}")
        numbers = {switch: number for number, switch in enumerate(switches)}
        self.__names, self.__keys = list(weights), {switch: dict[str, int]() for switch in switches}
        for key, (switch, name) in enumerate(weights):
            self.__keys[switch][name] = key
        for switch, names in self.__keys.items():
            if not any(weights[switch, name] for name in names):
                raise InputError(f"the switch {switch!r} has no outcome with a weight above 0")
        switch_of, masses = (
            ints([numbers[s] for s, _ in weights]),
            np.array([*weights.values()], float),
        )
        self.__switches = Switches(switch_of, masses, np.zeros(len(masses))).normalised(masses)

    @abstractmethod
    def forest(self, observation: X, writer: ForestWriter) -> Node:
        """Write the probability of an observation as a sum over its analyses, and return its node.

        It must depend only on the observation, and never on the present probabilities.
        """

    def analysis(self, observation: X, outcomes: list[tuple[str, str]]) -> Any:
        """Make an analysis of one derivation's (switch, outcome) pairs, in the order of products.

        By default it is the list of pairs itself.
        """
        return outcomes

    @property
    def probs(self) -> dict[str, dict[str, float]]:
        """The probability of each outcome of each switch. It is a copy, for reading only."""
        found: dict[str, dict[str, float]] = {}
        for (switch, name), prob in zip(self.__names, self.__switches.probs.tolist(), strict=True):
            found.setdefault(switch, {})[name] = prob
        return found

    def build(self, batch: Sequence[X]) -> Packed:
        writer = ForestWriter(self.__keys)
        return writer._packed(self.forest(observation, writer) for observation in batch)

    def weights(self, keys: Ints) -> Floats:
        return self.__switches.probs[keys]

    def starting_point(self, outcomes: Ints, trained: Ints, settings: Settings) -> StartingPoint:
        def fitted(step: Step) -> SwitchModel[X, Y]:
            model = copy.copy(self)
            model.__switches = step.switches
            return model

        prior = np.where(self.__switches.probs > 0, float(settings.prior or 0), 0.0)
        return StartingPoint(self.__switches._replace(prior=prior), outcomes, fitted)

    def decode(self, observation: X, keys: Sequence[int]) -> Y:
        found: Y = self.analysis(observation, [self.__names[key] for key in keys])
        return found

    def describe(self, outcome: int) -> Outcome:
        return Outcome(*self.__names[outcome])

    def switch_list(self) -> SwitchList:
        return SwitchList(
            np.arange(len(self.__names)), self.__switches.switch, self.__switches.probs
        )

    def stored(self) -> Stored:
        own = {name: x for name, x in vars(self).items() if name[0] != "_" and name != "training"}
        for name, value in own.items():
            try:
                survives = json.loads(json.dumps(value)) == value
            except (TypeError, ValueError):
                survives = False
            if not survives:
                cause = f"the attribute '{name}' would not come back from JSON as it is"
                raise InputError(f"{cause}; use lists, dicts with string keys, strings and numbers")
        fields = {"switches": self.probs, "attributes": own}
        return Stored(self.__kind(), fields, {})

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        model, attributes = cls.__new__(cls), stored.fields["attributes"]
        SwitchModel.__init__(model, stored.fields["switches"])
        require([not (name[0] == "_" or callable(getattr(cls, name, None))) for name in attributes])
        vars(model).update(attributes)
        return model
