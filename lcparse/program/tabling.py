"""Every way through a program's functions, found by running them again and again.

A *path* is what happens in one run of one function: its draws, its emissions and the results of
its subgoals, each of which is a *symbol*. A run repeats the start of a path and then goes on the
first way, leaving the others for later. A subgoal is never run from its caller, which waits for its
results. So nothing recurses, and left recursion ends.

Runs are taken in the order of the fewest emissions that can come before them. A program with
endless subgoals is thus followed only as far as the longest observation.
"""

import heapq
import math
import reprlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, NamedTuple, NoReturn, TypeAlias

from lcparse.errors import InputError
from lcparse.program.runner import Call, Failed, Runner, Suspended, upkeep
from lcparse.program.switches import Switch

# The kinds of symbol. The first three have one symbol each, of the same number.
NOTHING, MORE, END, OUTCOME, TOKEN, EMISSION, SUM = range(7)

_AHEAD = 30_000  # steps
_CHECKED = 64  # runs of each function that are made again, to catch one that varies
_FAILURE, _UNFINISHED = object(), object()  # in place of a run's result

Path: TypeAlias = tuple[int, ...]


class Symbol(NamedTuple):
    kind: int
    number: int = 0  # of an outcome, of a token, or of the first outcome of an emitting switch
    source: Any = None  # the switch, the subgoal or the emitted thing
    value: Any = None  # what the function is given back
    width: int = 0  # the fewest emissions in it


@dataclass(eq=False, slots=True)
class Goal:
    call: Call
    before: float = math.inf  # the fewest emissions before it starts
    paths: dict[Hashable, list[Path]] = field(default_factory=dict)  # by result
    answers: dict[Hashable, int] = field(default_factory=dict)  # the symbol of each result
    callers: list[tuple[float, "Goal", Path]] = field(default_factory=list)


class Table(Runner):
    """The paths of `calls` and their subgoals. Past `limit` steps of theirs, it gives up."""

    def __init__(self, calls: Iterable[Call], limit: int) -> None:
        self.symbols = [Symbol(NOTHING), Symbol(MORE, value=True), Symbol(END, value=False)]
        self.goals: dict[Call, Goal] = {}
        self.first_outcome: dict[Switch, int] = {}  # outcomes are numbered switch by switch
        self.outcomes = 0
        self.tokens: dict[Hashable, int] = {}
        self.fails = self.asks_length = False
        self._unchecked: dict[object, list[tuple[Goal, Path, Hashable]]] = {}  # runs, by function
        self._draws: dict[Switch, range] = {}
        self._emissions: dict[Hashable, int] = {}
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._turns, self._limit, self._steps = count(), limit, 0
        self._horizon: float = 0
        self._goes_on: bool | None = None
        self.roots = {call: self._goal_of(call, 0) for call in calls}

    def grow(self, longest: float, whole: bool) -> bool:
        """Find the paths of up to `longest` emissions, or all. The result says if any are new."""
        steps = self._steps
        with self.running():
            self._explore(longest)
            # Unless the length is given, failure at any length bears on every probability. Going
            # on for a while finishes all but large or endless programs.
            ahead = min(_AHEAD, self._limit // 10)
            while self._agenda and not self.asks_length and self._steps < ahead:
                self._explore(self._agenda[0][0])
            if (whole or self.fails) and not self.asks_length:
                self._explore(math.inf)
            self._check()
        return self._steps > steps

    def _explore(self, horizon: float) -> None:
        self._horizon = max(horizon, self._horizon)
        while self._agenda and self._agenda[0][0] <= horizon:
            heapq.heappop(self._agenda)[2]()
            self._count(1)

    def _check(self) -> None:
        """Repeat some of the new runs, spread evenly, and refuse any that ends otherwise."""
        steps = self._steps
        for runs in self._unchecked.values():
            for turn in range(_CHECKED):
                goal, path, result = runs[turn * len(runs) // _CHECKED]
                self._steps = 0
                # A run that goes on past its path meets a symbol that nothing can give.
                if self._repeat(goal, (*path, NOTHING)) != result or self._at != len(path):
                    self._unrepeatable()
        self._steps, self._unchecked = steps, {}

    def _count(self, steps: int) -> None:
        self._steps += steps
        if self._steps <= self._limit:
            return
        advice = (
            "A function has too many ways through it, so write each loop in it as a @tabled "
            "function that calls itself"
            if self._steps > 100 * (len(self.goals) + len(self.symbols))
            else "There are too many subgoals, so see that recursion ends, and keep arguments and "
            "results to few values"
        )
        passed = f"the search passed {self._limit:,} steps, in {self._goal.call}"
        raise InputError(f"{passed}. {advice}; or raise `limit`")

    def _later(self, emitted: float, job: Callable[..., None], *arguments: Any) -> None:
        bound: Callable[[], None] = partial(job, *arguments)
        heapq.heappush(self._agenda, (emitted, next(self._turns), bound))

    def _goal_of(self, call: Call, emitted: float) -> Goal:
        try:
            goal = self.goals.get(call) or self.goals.setdefault(call, Goal(call))
        except TypeError:
            raise InputError(f"the arguments of {call} must be hashable, such as tuples") from None
        if emitted < goal.before:  # until the goal's first run, which comes at the least of these
            goal.before = emitted
            self._steps += upkeep(call.arguments)
            self._later(emitted, self._start, goal, emitted)
        return goal

    def _start(self, goal: Goal, emitted: float) -> None:
        if emitted == goal.before:
            self._run(goal, ())

    def _repeat(self, goal: Goal, path: Path) -> Any:
        """Run a goal's function along `path`, and on from there."""
        self._goal, self._path, self._at = goal, list(path), 0
        self._emitted, self._goes_on = goal.before, None
        try:
            return self._result(goal.call)
        except Suspended:
            return _UNFINISHED
        except Failed:
            return _FAILURE

    def _run(self, goal: Goal, repeated: Path) -> None:
        if (result := self._repeat(goal, repeated)) is _UNFINISHED:
            return
        if self._at < len(path := tuple(self._path)):
            self._unrepeatable()
        self._unchecked.setdefault(goal.call.function, []).append((goal, path, result))
        if result is _FAILURE:
            self.fails = True
            return
        try:
            goal.paths.setdefault(result, []).append(path)
        except TypeError:
            cause = f"returned {reprlib.repr(result)}, which is not hashable; return a tuple"
            raise InputError(f"{goal.call} {cause}") from None
        if result not in goal.answers:
            self._later(self._emitted, self._answer, goal, result, self._emitted - goal.before)

    def _answer(self, goal: Goal, result: Hashable, width: int) -> None:
        if result not in goal.answers:
            self._steps += upkeep([result])
            symbol = goal.answers[result] = self._new(Symbol(SUM, 0, goal, result, width))
            for emitted, caller, path in goal.callers:
                self._later(emitted + width, self._run, caller, (*path, symbol))

    def _new(self, symbol: Symbol) -> int:
        self.symbols.append(symbol)
        return len(self.symbols) - 1

    def _unrepeatable(self) -> NoReturn:
        raise InputError(
            f"{self._goal.call} did something else when it was run again. It must not use "
            "`random`, make a Switch or a Family, or change anything outside itself, and values "
            "that are alike must be equal, as tuples are"
        )

    def _is_new(self) -> bool:
        """Whether this run is past the part that it repeats."""
        return self._at == len(self._path)

    def _branch(self, ways: Sequence[int]) -> None:
        if not ways:
            self.leave(Suspended)
        self._steps += (len(ways) - 1) * (1 + self._at // 16)  # for the copies of the path
        for way in ways[1:]:
            emitted = self._emitted + self.symbols[way].width
            self._later(emitted, self._run, self._goal, (*self._path, way))
        self._path.append(ways[0])

    def _take(self, source: Any) -> Any:
        """Go past the next symbol of the path, which must come from `source`."""
        _, _, own, value, width = self.symbols[self._path[self._at]]
        if own is not source and own != source:
            self._unrepeatable()
        self._at += 1
        self._emitted += width
        self._count(1)
        if self._emitted > self._horizon:
            self._later(self._emitted, self._run, self._goal, tuple(self._path))
            self.leave(Suspended)
        return value

    def _numbered(self, switch: Switch) -> int:
        if switch not in self.first_outcome:
            self.first_outcome[switch] = self.outcomes
            self.outcomes += len(switch.outcomes)
        return self.first_outcome[switch]

    def draw(self, switch: Switch) -> Any:
        if self._is_new():
            if switch not in self._draws:
                start, numbered = len(self.symbols), self._numbered(switch)
                for number, outcome in enumerate(switch.outcomes, numbered):
                    self._new(Symbol(OUTCOME, number, switch, outcome))
                self._draws[switch] = range(start, len(self.symbols))
            self._branch(self._draws[switch])
        return self._take(switch)

    def call(self, call: Call) -> Any:
        goal, self._goes_on = self._goal_of(call, self._emitted), None
        if self._is_new():
            goal.callers.append((self._emitted, self._goal, tuple(self._path)))
            self._branch(list(goal.answers.values()))
        return self._take(goal)

    def emit(self, symbol: Any) -> None:
        self._goes_on = None
        if self._is_new():
            try:
                self._path.append(self._emissions.get(symbol) or self._emission(symbol))
            except TypeError:
                cause = f"{self._goal.call} emitted {symbol!r}, which is not hashable"
                raise InputError(cause) from None
        self._take(symbol)

    def _emission(self, thing: Any) -> int:
        drawn = isinstance(thing, Switch)
        for token in thing.outcomes if drawn else [thing]:
            self.tokens.setdefault(token, len(self.tokens))
        kind, number = (EMISSION, self._numbered(thing)) if drawn else (TOKEN, self.tokens[thing])
        return self._emissions.setdefault(thing, self._new(Symbol(kind, number, thing, None, 1)))

    def more(self) -> bool:
        if self._goes_on is None:  # asked twice at one place, it must agree with itself
            self.asks_length = True
            if self._is_new():
                self._branch((MORE, END))
            self._goes_on = self._take(None)
        return bool(self._goes_on)
