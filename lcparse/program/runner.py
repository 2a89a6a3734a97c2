"""Whoever is running a program's functions: the search for its rules, or the sampler."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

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
        return f"{self.name}({', '.join(map(repr, self.arguments))})"


class Failed(BaseException):
    """A requirement does not hold. A program's own `except Exception` must not catch this."""


class Suspended(BaseException):
    """A function is left, to be run again later up to the same point."""


def too_deep(call: Call) -> InputError:
    return InputError(f"{call} recurses too deeply; mark what recurses @tabled")


class Runner(ABC):
    @abstractmethod
    def draw(self, switch: Switch) -> Any: ...

    @abstractmethod
    def call(self, call: Call) -> Any: ...

    @abstractmethod
    def emit(self, symbol: Any) -> None: ...

    @abstractmethod
    def more(self) -> bool: ...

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
    return runner
