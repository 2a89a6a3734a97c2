"""Tabling: every run of a program's functions, found by running them again and again.

A *path* is what happens in one run of one function: its draws, its emissions and the results of
its subgoals, each of which is a *symbol*. A run replays the start of a path. At each new choice it
takes the first option, and puts the others on an agenda. A subgoal is never run inside its caller,
which is suspended and then replayed for each result. So nothing recurses, and left recursion ends.

The agenda is ordered by the fewest emissions that can come before a run. A program with infinitely
many subgoals is thus followed only as far as the longest observation.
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
from lcparse.program.runner import Call, Failed, Runner, Suspended, storage_cost
from lcparse.program.switches import Switch

# The kinds of symbol. The first three have one symbol each, whose number is that of its kind.
#   NOTHING    the empty path
#   MORE, END  the two answers of more()
#   OUTCOME    one outcome of a draw
#   TOKEN      the emission of a given value
#   EMISSION   the emission of whatever a switch draws
#   SUM        a subgoal with one of its results
NOTHING, MORE, END, OUTCOME, TOKEN, EMISSION, SUM = range(7)

# These are rules of thumb, with no recorded tuning.
_LOOK_AHEAD = 30_000  # steps that are spent past the longest observation, in search of failures
_RUNS_CHECKED = 64  # runs of each function that are repeated, to catch one that is not pure
_STEPS_PER_SUBGOAL = 100  # more than this suggests a loop that should be tabled
_FAILURE, _UNFINISHED = object(), object()  # in place of a run's result

Path: TypeAlias = tuple[int, ...]


class Symbol(NamedTuple):
    """One step of a path."""

    kind: int
    number: int = 0  # of an outcome, of a token, or of the first outcome of an emitting switch
    source: Any = None  # the switch, the subgoal or the emitted thing
    value: Any = None  # what the function is given back
    width: int = 0  # the fewest emissions in it


@dataclass(eq=False, slots=True)
class Goal:
    """A call, with what is known of it so far."""

    call: Call
    before: float = math.inf  # the fewest emissions before it starts
    paths: dict[Hashable, list[Path]] = field(default_factory=dict)  # by result
    answers: dict[Hashable, int] = field(default_factory=dict)  # the symbol of each result
    # The runs that wait for its results: their emissions so far, their goals and their paths.
    callers: list[tuple[float, "Goal", Path]] = field(default_factory=list)


class SubgoalTable(Runner):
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
        self._last_more: bool | None = None
        self.roots = {call: self._goal_of(call, 0) for call in calls}

    def grow(self, longest: float, whole: bool) -> bool:
        """Find the paths of up to `longest` emissions, or all. The result says if any are new."""
        steps = self._steps
        with self.running():
            self._explore(longest)
            # Unless the length is given, a failure at any length changes every probability. So
            # look further for a while, which completes any program that is not large or infinite.
            ahead = min(_LOOK_AHEAD, self._limit // 10)
            while self._agenda and not self.asks_length and self._steps < ahead:
                self._explore(self._agenda[0][0])
            if (whole or self.fails) and not self.asks_length:
                self._explore(math.inf)
            self._check()
        return self._steps > steps

    def _explore(self, horizon: float) -> None:
        """Do the jobs on the agenda that come after at most `horizon` emissions."""
        self._horizon = max(horizon, self._horizon)
        while self._agenda and self._agenda[0][0] <= horizon:
            heapq.heappop(self._agenda)[2]()
            self._count(1)

    def _check(self) -> None:
        """Repeat some of the new runs, spread evenly, and refuse any that ends otherwise."""
        steps = self._steps
        for runs in self._unchecked.values():
            for index in range(_RUNS_CHECKED):
                goal, path, result = runs[index * len(runs) // _RUNS_CHECKED]
                self._steps = 0
                # A run that goes on past its path meets a symbol that nothing can give.
                if self._repeat(goal, (*path, NOTHING)) != result or self._at != len(path):
                    self._refuse_unrepeatable()
        self._steps, self._unchecked = steps, {}

    def _count(self, steps: int) -> None:
        """Charge steps to the limit."""
        self._steps += steps
        if self._steps <= self._limit:
            return
        advice = (
            "A function has too many ways through it, so write each loop in it as a @tabled "
            "function that calls itself"
            if self._steps > _STEPS_PER_SUBGOAL * (len(self.goals) + len(self.symbols))
            else "There are too many subgoals, so see that recursion ends, and keep arguments and "
            "results to few values"
        )
        passed = f"the search passed {self._limit:,} steps, in {self._goal.call}"
        raise InputError(f"{passed}. {advice}; or raise `limit`")

    def _schedule(self, emitted: float, job: Callable[..., None], *arguments: Any) -> None:
        bound: Callable[[], None] = partial(job, *arguments)
        heapq.heappush(self._agenda, (emitted, next(self._turns), bound))

    def _goal_of(self, call: Call, emitted: float) -> Goal:
        try:
            goal = self.goals.get(call) or self.goals.setdefault(call, Goal(call))
        except TypeError:
            raise InputError(f"the arguments of {call} must be hashable, such as tuples") from None
        if emitted < goal.before:  # it will start once, at the least such number
            goal.before = emitted
            self._steps += storage_cost(call.arguments)
            self._schedule(emitted, self._start, goal, emitted)
        return goal

    def _start(self, goal: Goal, emitted: float) -> None:
        if emitted == goal.before:
            self._run(goal, ())

    def _repeat(self, goal: Goal, path: Path) -> Any:
        """Run a goal's function along `path`, and on from there."""
        self._goal, self._path, self._at = goal, list(path), 0
        self._emitted, self._last_more = goal.before, None
        try:
            return self._result(goal.call)
        except Suspended:
            return _UNFINISHED
        except Failed:
            return _FAILURE

    def _run(self, goal: Goal, repeated: Path) -> None:
        """Run a goal's function from the start of a path, and record the path if it ends."""
        if (result := self._repeat(goal, repeated)) is _UNFINISHED:
            return
        if self._at < len(path := tuple(self._path)):
            self._refuse_unrepeatable()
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
            self._schedule(self._emitted, self._answer, goal, result, self._emitted - goal.before)

    def _answer(self, goal: Goal, result: Hashable, width: int) -> None:
        """Record a result of a goal, and if it is new, resume the goal's callers with it."""
        if result not in goal.answers:
            self._steps += storage_cost([result])
            symbol = goal.answers[result] = self._new(Symbol(SUM, 0, goal, result, width))
            for emitted, caller, path in goal.callers:
                self._schedule(emitted + width, self._run, caller, (*path, symbol))

    def _new(self, symbol: Symbol) -> int:
        self.symbols.append(symbol)
        return len(self.symbols) - 1

    def _refuse_unrepeatable(self) -> NoReturn:
        raise InputError(
            f"{self._goal.call} did something else when it was run again. It must not use "
            "`random`, make a Switch or a Family, or change anything outside itself, and values "
            "that are alike must be equal, as tuples are"
        )

    def _is_new(self) -> bool:
        """Whether this run is past the part that it repeats."""
        return self._at == len(self._path)

    def _branch(self, options: Sequence[int]) -> None:
        """Take the first of these symbols, and schedule a run for each of the others."""
        if not options:
            self.leave(Suspended)
        self._steps += (len(options) - 1) * (1 + self._at // 16)  # for the copies of the path
        for option in options[1:]:
            emitted = self._emitted + self.symbols[option].width
            self._schedule(emitted, self._run, self._goal, (*self._path, option))
        self._path.append(options[0])

    def _take(self, source: Any) -> Any:
        """Go past the next symbol of the path, which must come from `source`."""
        _, _, expected, value, width = self.symbols[self._path[self._at]]
        if expected is not source and expected != source:
            self._refuse_unrepeatable()
        self._at += 1
        self._emitted += width
        self._count(1)
        if self._emitted > self._horizon:
            self._schedule(self._emitted, self._run, self._goal, tuple(self._path))
            self.leave(Suspended)
        return value

    def _numbered(self, switch: Switch) -> int:
        """The number of a switch's first outcome."""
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
        goal, self._last_more = self._goal_of(call, self._emitted), None
        if self._is_new():
            goal.callers.append((self._emitted, self._goal, tuple(self._path)))
            self._branch(list(goal.answers.values()))
        return self._take(goal)

    def emit(self, symbol: Any) -> None:
        self._last_more = None
        if self._is_new():
            try:
                self._path.append(self._emissions.get(symbol) or self._emission(symbol))
            except TypeError:
                cause = f"{self._goal.call} emitted {symbol!r}, which is not hashable"
                raise InputError(cause) from None
        self._take(symbol)

    def _emission(self, emitted: Any) -> int:
        drawn = isinstance(emitted, Switch)
        for token in emitted.outcomes if drawn else [emitted]:
            self.tokens.setdefault(token, len(self.tokens))
        kind, number = (
            (EMISSION, self._numbered(emitted)) if drawn else (TOKEN, self.tokens[emitted])
        )
        return self._emissions.setdefault(
            emitted, self._new(Symbol(kind, number, emitted, None, 1))
        )

    def more(self) -> bool:
        if self._last_more is None:  # two questions at one position must get one answer
            self.asks_length = True
            if self._is_new():
                self._branch((MORE, END))
            self._last_more = self._take(None)
        return bool(self._last_more)
