"""The explanations of one observation: ranked, drawn at random, and summed for each subgoal."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lcparse.arrays import Floats, ints
from lcparse.errors import InputError
from lcparse.forest.builder import Builder
from lcparse.forest.derivations import ranked, samples
from lcparse.forest.edges import LEAVES
from lcparse.forest.packed import Derivation
from lcparse.memo import Memo
from lcparse.program.forests import ForestBuilder, Query
from lcparse.program.repeats import may_repeat
from lcparse.program.switches import Switch
from lcparse.tree import Tree

MAX_SWEPT = 2_000_000_000  # edges over all the sweeps for posteriors, so that they take seconds


class Choice(NamedTuple):
    """An outcome that was drawn from a switch."""

    switch: Switch
    outcome: Any

    def __repr__(self) -> str:
        return f"{self.switch.name}={self.outcome!r}"


class Subgoal(NamedTuple):
    """A call with its result. In a sequence, `span` is the half-open part that it emitted."""

    name: str
    arguments: tuple[Any, ...]
    result: Any = None
    span: tuple[int, int] | None = None

    def __repr__(self) -> str:
        span = "[{}:{}]".format(*self.span) if self.span else ""
        result = "" if self.result is None else f"={self.result!r}"
        return f"{self.name}({', '.join(map(repr, self.arguments))}){span}{result}"


@dataclass(frozen=True)
class Explanation:
    """One run that gives an observation. Its choices and subgoals are in the order of the run."""

    log_prob: float
    choices: list[Choice]
    subgoals: list[Subgoal] = field(repr=False)
    tree: Tree = field(repr=False)  # of subgoals, with the choices as leaves

    @property
    def prob(self) -> float:
        return math.exp(self.log_prob)


class LabelledForest:
    """The edges of one observation, with a label for each leaf and for each subgoal's node."""

    def __init__(self, forests: ForestBuilder, query: Query) -> None:
        self.forests, self.raw = forests, forests.find([query], placed=True)
        self.choices = [
            Choice(switch, outcome)
            for switch in forests.table.first_outcome
            for outcome in switch.outcomes
        ]
        # Only the table's symbols are subgoals. Later ones are suffixes of paths.
        self.goals = np.flatnonzero(self.raw.nodes[:, 0] < len(forests.table.symbols))

    def subgoal(self, row: int) -> Subgoal:
        return self.subgoal_at(*self.raw.nodes[row].tolist())

    def subgoal_at(self, symbol: int, start: int, end: int) -> Subgoal:
        _, _, goal, result, _ = self.forests.table.symbols[symbol]
        span = (start, end) if self.forests.emits else None
        return Subgoal(goal.call.name, goal.call.arguments, result, span)


class Explanations:
    """The forest of one observation, with each subgoal in brackets.

    The brackets are leaves of weight one: an opening one for each subgoal, and one `close` for all.
    A derivation's leaves then spell out its tree, and an opening bracket's expected count is that
    of its subgoal. Leaves below `close` are choices, and those above it open subgoals.
    """

    def __init__(self, forests: ForestBuilder, query: Query, log_success: float) -> None:
        self.labelled = labelled = LabelledForest(forests, query)
        (head, left, right), nodes, roots = labelled.raw
        self.close, self._log_success = len(labelled.choices), log_success
        builder = Builder()
        builder.leaves(np.arange(self.close))
        outer = np.concatenate((np.arange(LEAVES + self.close), builder.nodes(len(nodes))))
        goals, close = forests.inner + labelled.goals, builder.leaves([self.close])
        opens = builder.leaves(self.close + 1 + labelled.goals)
        outer[goals] = builder.products([opens, goals, close.repeat(len(goals))])
        builder.add(ints(head), outer[left], outer[right])
        self.forest = builder.pack(outer[roots])
        self._subgoals = Memo(labelled.subgoal)  # by row, since explanations share most
        weights = np.append(forests.probs()[forests.parameter], 1)
        self.weights = weights[np.minimum(self.forest.outcomes, self.close)]

    def _explanation(self, derivation: Derivation) -> Explanation:
        choices, subgoals, unfinished = [], [], [Tree("", [])]
        for key in self.forest.outcomes[derivation.leaves].tolist():
            if key < self.close:
                choices.append(self.labelled.choices[key])
                unfinished[-1].children.append(repr(choices[-1]))
            elif key == self.close:
                closed = unfinished.pop()
                unfinished[-1].children.append(closed)
            else:
                subgoals.append(self._subgoals[key - self.close - 1])
                unfinished.append(Tree(repr(subgoals[-1]), []))
        return Explanation(derivation.log_prob - self._log_success, choices, subgoals, closed)

    def best(self) -> Explanation | None:
        (derivation,) = self.forest.best(self.weights)
        return self._explanation(derivation) if derivation.log_prob > -math.inf else None

    def ranked(self) -> Iterator[Explanation]:
        return map(self._explanation, ranked(self.forest, self.weights))

    def sampled(self, random: np.random.Generator) -> Iterator[Explanation]:
        return map(self._explanation, samples(self.forest, self.weights, random))

    def log_prob(self) -> float:
        """The log-probability of the observation, given that the run succeeds."""
        return float(self.forest.log_probs(self.weights)[0]) - self._log_success

    def _expected_counts(self) -> Floats:
        return self.forest.expect(self.weights, np.ones(1)).counts

    def choice_counts(self) -> dict[Choice, float]:
        """The expected number of times that each choice is made."""
        counts = zip(self.forest.outcomes.tolist(), self._expected_counts().tolist(), strict=True)
        return {self.labelled.choices[key]: count for key, count in counts if key < self.close}

    def subgoal_counts(self) -> dict[Subgoal, float]:
        """The expected number of times that each subgoal occurs."""
        return self._by_subgoal(self._expected_counts())

    def posteriors(self) -> dict[Subgoal, float]:
        """The probability that each subgoal occurs at least once.

        For a subgoal that can repeat, that is 1 − P(observation without it) / P(observation).
        """
        posteriors = np.fmin(self._expected_counts(), 1)
        leaves = np.flatnonzero(self.forest.outcomes > self.close)
        rows = self.forest.outcomes[leaves] - self.close - 1
        symbols, starts, ends = self.labelled.raw.nodes[rows].T
        rules, has_cycles = self.labelled.forests.rules, len(self.forest.edges.cycles) > 0
        repeating = leaves[may_repeat(rules, ints(symbols), starts == ends, has_cycles)]
        if len(repeating) * self._sweep_cost() > MAX_SWEPT:
            raise InputError(
                f"{len(repeating):,} subgoals can repeat, and a pass for each would be past the "
                f"limit of {MAX_SWEPT:,} steps; `subgoal_counts` gives expected counts in one pass"
            )
        log_total = self.forest.log_probs(self.weights)[0]
        for leaf in repeating:
            weights = self.weights.copy()
            weights[leaf] = 0
            occurs = -math.expm1(self.forest.log_probs(weights)[0] - log_total)
            posteriors[leaf] = min(max(0.0, occurs), posteriors[leaf])  # against rounding
        return self._by_subgoal(posteriors)

    def _sweep_cost(self) -> float:
        """The edges of the forest, and the cubic cost of solving each of its cycles."""
        head, (first, end) = self.forest.edges.head, self.forest.edges.cycles.T
        sizes = head[end - 1].astype(float) - head[first] + 1
        return len(head) + float((sizes**3).sum()) / 3

    def _by_subgoal(self, values: Floats) -> dict[Subgoal, float]:
        rows = self.forest.outcomes - self.close - 1
        subgoals = map(
            self.labelled.subgoal_at, *self.labelled.raw.nodes[rows[rows >= 0]].T.tolist()
        )
        return dict(zip(subgoals, values[rows >= 0].tolist(), strict=True))
