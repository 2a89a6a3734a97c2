"""The records that pass between a model and the code that trains and scores it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from lcparse.arrays import Floats, Ints
from lcparse.errors import InputError

if TYPE_CHECKING:
    from lcparse.forest.interface import Forest
    from lcparse.forest.switches import Switches
    from lcparse.learn.objective import Step

X = TypeVar("X")  # an observation, such as a sentence
Y = TypeVar("Y")  # an analysis of one, such as a tree


class Dataset(NamedTuple, Generic[X]):
    """Observations, how many `times` each occurs, and where each stands, for messages."""

    observations: Sequence[X]
    times: Floats
    lines: Ints  # 0 for an observation with no line
    source: str | None = None
    sources: Sequence[str | None] | None = None  # of each observation, if they have several


class Plan(NamedTuple):
    """Observations cut into batches, each of which is built into forests in one go.

    A batch is a small picklable sequence of *items*. An item is an observation in the form that
    the model's search takes, and observations with the same forest share one item.
    """

    batches: Sequence[Sequence[Any]]
    which: Ints  # for each observation, its item's index in the batches end to end, or -1
    reasons: dict[int, str]  # why each observation with no item is impossible
    log_factors: Floats | None = None  # by observation: a factor outside the forest, like spelling
    cases: Sequence[Hashable] | None = None  # by item: see `Definition.condition`


class Built(NamedTuple):
    """The forests of one batch, each with the indices of its items.

    An item in no forest is impossible, and `failures` may say why.
    """

    forests: Sequence[tuple[Ints, Forest]]
    failures: dict[int, str]


class StartingPoint(NamedTuple):
    """Where learning starts, and the way back from its last step to a model."""

    switches: Switches
    places: Ints  # of the outcomes that were asked for, among those of `switches`
    fitted: Callable[[Step], Any]  # the model that has a step's probabilities
    parameters: int | None = None  # the number of free ones, if `switches` do not list them all


class Outcome(NamedTuple):
    """An outcome of a switch, by name."""

    switch: str
    name: str
    symbol: str | None = None  # that the switch belongs to, if not the switch's own name


class Failure(NamedTuple):
    observation: Any
    reason: str


class Scores(NamedTuple):
    log_probs: Floats  # of each observation: minus infinity for the failures
    failures: list[Failure]


def all_impossible(
    unit: str, source: str | None, first: tuple[int | None, str] | None
) -> InputError:
    """The error for data of which no `unit` is possible, given the `first` line and reason."""
    if first is None:
        return InputError(f"there are no {unit}s; write one on each line", source)
    line, reason = first
    cause = f"{reason}. No {unit} parses, so check that the data go with this model"
    return InputError(cause, source, line)
