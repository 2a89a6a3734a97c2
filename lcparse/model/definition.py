"""What a kind of model supplies: how to build forests, and what their outcomes mean."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self

import numpy as np

from lcparse.arrays import Floats, Ints, ints
from lcparse.errors import InputError
from lcparse.formats.model_file import Stored
from lcparse.model.data import Built, Dataset, Outcome, Plan, StartingPoint, X, Y
from lcparse.model.listing import SwitchList

if TYPE_CHECKING:
    from lcparse.forest.interface import Forest
    from lcparse.learn.settings import Settings

_BATCH = 64  # items: enough that a sweep outweighs the call to it, and few enough to share out


class Definition(ABC, Generic[X, Y]):
    """The methods that a model of observations `X` with analyses `Y` may override.

    A forest's leaves hold *keys*, whole numbers whose meaning only the model knows. Usually a key
    is an outcome of a switch. Where it is a product of outcomes, `over_outcomes` says which.
    """

    unit: ClassVar[str] = "observation"  # what messages call one
    # Whether training on capped data starts from the plain estimate, and not from the model.
    starts_capped_from_plain: ClassVar[bool] = False

    # From data to forests.

    def shards(self, data: Any) -> Iterable[Any]:
        """Cut training data into picklable pieces, for a cluster's workers to read and plan.

        A piece that is a `Dataset` is planned here. By default the whole is one such piece.
        """
        return [self.dataset(data)]

    def dataset(self, data: Any) -> Dataset[X]:
        """Read data or one of their shards. By default they are a list, or a mapping to counts."""
        if isinstance(data, Dataset):
            return data
        if isinstance(data, str | bytes) or not isinstance(data, Iterable):
            raise InputError(f"the data are a list of {self.unit}s, and not a file or just one")
        observations = list(data)
        times = list(data.values()) if isinstance(data, Mapping) else [1] * len(observations)
        for line, count in enumerate(times, 1):
            if not (isinstance(count, Real) and 0 <= float(count) < math.inf):
                raise InputError(f"a count is a number from 0 up, not {count!r}", line=line)
        return Dataset(observations, np.array(times, np.float64), np.arange(1, len(times) + 1))

    def plan(self, observations: Sequence[X], reused: bool) -> Plan:
        """Cut observations into batches, whose forests are swept once unless they are `reused`.

        By default an item is an observation, and equal ones that can be hashed share an item.
        """
        numbers: dict[Hashable, int] = {}
        items, which = list[X](), []
        for x in observations:
            try:
                number = numbers.setdefault(x, len(items))
            except TypeError:
                number = len(items)
            items += [x] * (number == len(items))
            which.append(number)
        batches = [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]
        return Plan(batches, ints(which), {})

    def build(self, batch: Any) -> Forest | Built:
        """The forest of a batch, with a root for each item. It may run in another process."""
        raise NotImplementedError

    def builder(self) -> Callable[[Any], Forest | Built]:
        """`build`, as it is sent to workers. Override it to send less than the whole model."""
        return self.build

    def why_impossible(self, item: Any) -> str:
        """Why an item whose forest was built has probability zero."""
        return f"this {self.unit} has no derivation with a probability above zero"

    # From keys to probabilities.

    def weights(self, keys: Ints) -> Floats:
        """The model's weight for each of a forest's keys."""
        raise NotImplementedError

    def over_outcomes(self, forest: Forest) -> Forest:
        """A forest whose keys are outcomes, from one that `build` gave."""
        return forest

    def starting_point(self, outcomes: Ints, trained: Ints, settings: Settings) -> StartingPoint:
        """The switches of some sorted `outcomes`, with their prior.

        `trained` are those that the training data use. Only held-out data use the others.
        """
        raise NotImplementedError

    # Data that were seen only on a condition.

    def size(self, observation: X) -> int:
        """What `capped_at` bounds."""
        raise InputError(f"{self.unit}s of this model have no size to be capped at")

    def capped(self, cap: int) -> Forest:
        """A forest whose roots sum to the probability of all observations of size up to `cap`."""
        raise InputError(f"{self.unit}s of this model have no size to be capped at")

    def condition(self, cases: Sequence[Hashable]) -> Forest:
        """A forest with a root for each of a `Plan`'s distinct cases.

        An item was seen only because its case held, so its probability is divided by that root's.
        """
        raise NotImplementedError

    # From outcomes to what people read.

    def decode(self, observation: X, keys: Sequence[int]) -> Y:
        """The analysis whose derivation has these keys, depth first and left child first."""
        raise NotImplementedError

    def describe(self, outcome: int) -> Outcome:
        """The names of an outcome and its switch."""
        raise NotImplementedError

    def switch_list(self) -> SwitchList:
        """The outcomes that `show` lists."""
        raise NotImplementedError

    # To and from a file.

    @abstractmethod
    def stored(self) -> Stored:
        """What the model's file holds."""

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        """The inverse of `stored`. For an unsound file, raise ValueError or LookupError."""
        raise NotImplementedError

    @classmethod
    def from_source(cls, source: Any, encoding: str) -> Self:
        """A model from anything but a model file, such as a grammar."""
        raise InputError(f"{source!r} is no model file; `save` writes one")
