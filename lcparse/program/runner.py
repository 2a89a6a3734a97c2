"""Whoever is running a program's functions: the search for its rules, or the sampler."""

from __future__ import annotations

import reprlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from lcparse.errors import InputError

if TYPE_CHECKING:
    from lcparse.program.switches import Switch


class Call(NamedTuple):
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
    """A function is left, to be run again later up to the same point."""


def upkeep(values: Iterable[Any]) -> int:
    """What it costs in steps to keep these, so that a limit on steps is one on memory too."""
    return 8 + sum(map(sys.getsizeof, values)) // 512


class Runner(ABC):
    _leaving = False  # whether an exception is on its way out through the program's functions

    @abstractmethod
    def draw(self, switch: Switch) -> Any: ...

    @abstractmethod
    def call(self, call: Call) -> Any: ...

    @abstractmethod
    def emit(self, symbol: Any) -> None: ...

    @abstractmethod
    def more(self) -> bool: ...

    def leave(self, reason: type[Failed | Suspended]) -> NoReturn:
        self._leaving = True
        raise reason

    def _result(self, call: Call) -> Any:
        """Run one function. A search never runs it inside its caller, so none may catch for it."""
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
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)


_CURRENT: ContextVar[Runner | None] = ContextVar("runner", default=None)


def current() -> Runner:
    if (runner := _CURRENT.get()) is None:
        raise InputError("this works only inside a program; try Program(function).sample()")
    runner.check_not_leaving()
    return runner
