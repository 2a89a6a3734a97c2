"""The interpreters of a program: `SubgoalTable` finds all its runs, and `Sampler` draws one.

A program's functions are plain Python. Their draws, emissions and tabled calls go to whichever
`Runner` is current, which decides what each of them returns.
"""

from __future__ import annotations

import reprlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, NoReturn

from lcparse.errors import InputError

# Rules of thumb for what a stored call or result costs, with no recorded tuning.
_STEPS_PER_ENTRY, _BYTES_PER_STEP = 8, 512


class Call(NamedTuple):
    """A function with its arguments."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "main")

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(reprlib.repr, self.arguments))})"


class Failed(BaseException):
    """A requirement does not hold. A program's own `except Exception` must not catch this."""


class Suspended(BaseException):
    """A function is abandoned, and will be resumed by running it again up to this point."""


def storage_cost(values: Iterable[Any]) -> int:
    """What it costs in steps to keep these, so that a limit on steps is one on memory too."""
    return _STEPS_PER_ENTRY + sum(map(sys.getsizeof, values)) // _BYTES_PER_STEP


class Runner(ABC):
    """Gives meaning to what a program's functions do."""

    _leaving = False  # whether an exception is on its way out through the program's functions

    @abstractmethod
    def draw(self, switch: Any) -> Any:
        """An outcome of a `Switch`."""

    @abstractmethod
    def call(self, call: Call) -> Any:
        """The result of a tabled function."""

    @abstractmethod
    def emit(self, symbol: Any) -> None:
        """Add a symbol, or an outcome of a switch, to the sequence."""

    @abstractmethod
    def more(self) -> bool:
        """Whether the sequence goes on."""

    def leave(self, reason: type[Failed | Suspended]) -> NoReturn:
        """Abandon the function that is running."""
        self._leaving = True
        raise reason

    def _result(self, call: Call) -> Any:
        """Run one function.

        The search never runs a subgoal inside its caller, so a caller cannot catch its errors.
        For sampling to agree with the search, going on after an exception is refused.
        """
        self._leaving = False
        try:
            result = call.function(*call.arguments)
        except RecursionError:
            raise InputError(f"{call} recurses too deeply; mark what recurses @tabled") from None
        except Exception as error:
            if not (self._leaving or isinstance(error, InputError)):
                error.add_note(
                    f"This was in {call}, which may be run with any outcome of its draws. "
                    "To rule a case out, use require()."
                )
            self._leaving = True
            raise
        self.check_not_leaving()
        if isinstance(result, Iterator):
            raise InputError(f"{call} gives an iterator; return a tuple, or emit() each item")
        return result

    def check_not_leaving(self) -> None:
        if self._leaving:
            raise InputError(
                "a program cannot go on in `except` or `finally` after a subgoal, a draw, an "
                "emission or require(); return a value that tells what happened instead"
            )

    @contextmanager
    def running(self) -> Iterator[None]:
        """Make this the current runner."""
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)


_CURRENT: ContextVar[Runner | None] = ContextVar("runner", default=None)


def current() -> Runner:
    """The runner of the program that is calling."""
    if (runner := _CURRENT.get()) is None:
        raise InputError("this works only inside a program; try Program(function).sample()")
    runner.check_not_leaving()
    return runner
