"""Running a program forwards, with its draws made at random."""

import random
from bisect import bisect
from typing import Any, NamedTuple

from lcparse.errors import InputError
from lcparse.forest.sampling import question_seed
from lcparse.program.runner import Call, Failed, Runner, Suspended, storage_cost
from lcparse.program.switches import Switch
from lcparse.program.value_names import name_of

# Rules of thumb, with no recorded tuning.
_MAX_DEPTH = 30  # subgoals on Python's own stack, well within its limit on recursion
_STEPS_PER_SYMBOL = 30  # added to the limit, for each symbol of a length that is asked for


def seed_for(seed: int, *question: Any) -> int:
    """`question_seed` for any Python values."""
    return question_seed(seed, *map(_stable_name, question))


def _stable_name(value: Any) -> str:
    try:
        return name_of(value)
    except InputError:  # its repr shows an address, so only its attributes can tell it apart
        if isinstance(value, tuple):
            return f"({', '.join(map(_stable_name, value))})"
        attributes = getattr(value, "__dict__", {}).values()
        return repr([one for one in attributes if isinstance(one, str | int | float)])


class _Frame(NamedTuple):
    call: Call
    replies: list[Any]  # its draws and its subgoals' results so far, to replay if it is resumed


class Sampler(Runner):
    """Subgoals that nest deeply are taken off Python's stack, and resumed by running them again."""

    def __init__(self, seed: int, length: int | None, limit: int) -> None:
        self._random, self._length = random.Random(seed).random, length
        self._limit = limit + _STEPS_PER_SYMBOL * (length or 0)
        self._cumulative: dict[Switch, list[float]] = {}
        self._frames: list[_Frame] = []
        self._emitted: list[Any] = []
        self._at = self._steps = self._base_depth = 0

    def sample(self, call: Call) -> tuple[Any, tuple[Any, ...]]:
        """The result and the emissions of the first run that succeeds."""
        self._steps = 0
        with self.running():
            while True:
                self._frames, self._emitted = [_Frame(call, [])], []
                self._count()
                try:
                    result = self._finish()
                except Failed:
                    continue
                if self._length in (None, len(self._emitted)):
                    return result, tuple(self._emitted)

    def _finish(self) -> Any:
        """Run the frames to their ends, resuming each that was suspended."""
        result = None
        while self._frames:
            self._base_depth = len(self._frames)
            try:
                result = self._run()
            except Suspended:
                continue
        return result

    def _run(self) -> Any:
        """Run the innermost frame to its end, and hand its result to the one below."""
        self._at = 0
        result = self._result(self._frames[-1].call)
        self._frames.pop()
        if self._frames:
            self._frames[-1].replies.append(result)
        return result

    def _count(self) -> None:
        self._steps += 1
        if self._steps > self._limit:
            raise InputError(
                f"no run of {self._frames[0].call} succeeded within {self._limit:,} steps; it may "
                "go on for ever or nearly always fail, which `success()` tells. Or raise `limit`"
            )

    def _is_new(self) -> bool:
        """Count a step, and tell whether the innermost function is past what it replays."""
        self._count()
        self._at += 1
        return self._at > len(self._frames[-1].replies)

    def _drawn(self, switch: Switch) -> Any:
        if switch not in self._cumulative:
            self._cumulative[switch] = switch.parameters.probs.cumsum().tolist()
        cumulative = self._cumulative[switch]
        return switch.outcomes[bisect(cumulative, self._random() * cumulative[-1])]

    def draw(self, switch: Switch) -> Any:
        replies = self._frames[-1].replies
        if self._is_new():
            replies.append(self._drawn(switch))
        return replies[self._at - 1]

    def call(self, call: Call) -> Any:
        replies = self._frames[-1].replies
        if self._is_new():
            self._frames.append(_Frame(call, []))
            self._steps += storage_cost(call.arguments)
            if len(self._frames) - self._base_depth > _MAX_DEPTH:
                self.leave(Suspended)
            self._run()
            self._at = len(replies)
        return replies[self._at - 1]

    def emit(self, symbol: Any) -> None:
        if self._is_new():
            if len(self._emitted) == self._length:
                self.leave(Failed)
            self._frames[-1].replies.append(None)
            self._emitted.append(self._drawn(symbol) if isinstance(symbol, Switch) else symbol)

    def more(self) -> bool:
        if self._length is None:
            raise InputError("this program asks more(), so sampling needs a `length`")
        replies = self._frames[-1].replies
        if self._is_new():
            replies.append(len(self._emitted) < self._length)
        return bool(replies[self._at - 1])
