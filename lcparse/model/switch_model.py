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


class ForestWriter:
    """Writes sums of products of outcomes. Each method returns a node, which is a number.

    A node can be used any number of times, and is computed once. That sharing is what makes a
    forest small, so keep the nodes of subproblems in a table, as in dynamic programming.
    """

    def __init__(self, keys: Mapping[tuple[str, str], int]) -> None:
        self._keys, self._leaves = keys, dict[int, int]()
        self._outcomes, self._edges = [INNER] * LEAVES, list[tuple[int, int, int]]()

    def _node(self, outcome: int = INNER) -> int:
        self._outcomes.append(outcome)
        return len(self._outcomes) - 1

    def outcome(self, switch: str, name: str) -> int:
        """The probability that a switch has this outcome, which is zero if it lacks it."""
        if (key := self._keys.get((switch, name))) is None:
            return ZERO
        if key not in self._leaves:
            self._leaves[key] = self._node(key)
        return self._leaves[key]

    def _times(self, left: int, right: int) -> int:
        if ZERO in (left, right):
            return ZERO
        if left == ONE:
            return right
        self._edges.append((head := self._node(), left, right))
        return head

    def product(self, *nodes: int) -> int:
        """All of these happen, in this order. With no nodes it is one."""
        return reduce(self._times, nodes, ONE)

    def sum(self, nodes: Iterable[int]) -> int:
        """One of these alternatives happens. With no nodes it is zero."""
        terms = [node for node in nodes if node != ZERO]
        if len(terms) < 2:
            return terms[0] if terms else ZERO
        head = self._node()
        self._edges += [(head, term, ONE) for term in terms]
        return head

    def _packed(self, roots: Sequence[int]) -> Packed:
        head, left, right = ints(self._edges).reshape(-1, 3).T
        return pack(head, left, right, self._outcomes, roots)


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
        super().__init_subclass__(kinds=[f"class {cls.__qualname__}"], **keywords)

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
        self._names, self._keys = list(weights), {name: key for key, name in enumerate(weights)}
        switch_of, masses = (
            ints([numbers[s] for s, _ in weights]),
            np.array([*weights.values()], float),
        )
        self._switches = Switches(switch_of, masses, np.zeros(len(masses))).normalised(masses)

    @abstractmethod
    def forest(self, observation: X, writer: ForestWriter) -> int:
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
        """The probability of each outcome of each switch."""
        found: dict[str, dict[str, float]] = {}
        for (switch, name), prob in zip(self._names, self._switches.probs.tolist(), strict=True):
            found.setdefault(switch, {})[name] = prob
        return found

    def build(self, batch: Sequence[X]) -> Packed:
        writer, roots = ForestWriter(self._keys), []
        for observation in batch:
            if not isinstance(root := self.forest(observation, writer), int):
                raise InputError(f"`forest` must return a node from its writer, not {root!r}")
            roots.append(root)
        return writer._packed(roots)

    def weights(self, keys: Ints) -> Floats:
        return self._switches.probs[keys]

    def starting_point(self, outcomes: Ints, trained: Ints, settings: Settings) -> StartingPoint:
        def fitted(step: Step) -> SwitchModel[X, Y]:
            model = copy.copy(self)
            model._switches = step.switches
            return model

        prior = np.where(self._switches.probs > 0, float(settings.prior or 0), 0.0)
        return StartingPoint(self._switches._replace(prior=prior), outcomes, fitted)

    def decode(self, observation: X, keys: Sequence[int]) -> Y:
        found: Y = self.analysis(observation, [self._names[key] for key in keys])
        return found

    def describe(self, outcome: int) -> Outcome:
        return Outcome(*self._names[outcome])

    def switch_list(self) -> SwitchList:
        return SwitchList(np.arange(len(self._names)), self._switches.switch, self._switches.probs)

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
        return Stored(f"class {type(self).__qualname__}", fields, {})

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        model, attributes = cls.__new__(cls), stored.fields["attributes"]
        SwitchModel.__init__(model, stored.fields["switches"])
        require([not (name[0] == "_" or callable(getattr(cls, name, None))) for name in attributes])
        vars(model).update(attributes)
        return model
