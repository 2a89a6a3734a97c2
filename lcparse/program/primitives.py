"""What a program's functions can do, beside drawing from switches."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast
from weakref import WeakSet

from lcparse.errors import InputError
from lcparse.program.runner import Call, Failed, current
from lcparse.program.switches import Family, Switch

Function = TypeVar("Function", bound=Callable[..., Any])

_SUBGOALS = WeakSet[Callable[..., Any]]()


def tabled(function: Function) -> Function:
    """Make a function a subgoal: it is solved once for the same arguments, and recurses freely.

    Each call still makes its own draws. Arguments and results must be hashable. The function is
    run many times, so it must change nothing outside itself, and take chances only from switches.
    """
    signature = inspect.signature(function)
    if any(p.kind in (p.KEYWORD_ONLY, p.VAR_KEYWORD) for p in signature.parameters.values()):
        raise InputError(f"{function.__name__} is tabled, so it cannot have keyword-only arguments")

    @functools.wraps(function)
    def subgoal(*arguments: Any, **named: Any) -> Any:
        if named:
            bound = signature.bind(*arguments, **named)
            bound.apply_defaults()
            arguments = bound.args
        return current().call(Call(function, arguments))

    _SUBGOALS.add(subgoal)
    return cast(Function, subgoal)


def untabled(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function that `tabled` was given, if it made this one."""
    return vars(function)["__wrapped__"] if function in _SUBGOALS else function


def emit(symbol: Any) -> None:
    """Add a symbol to the observed sequence. Given a switch, add an outcome drawn from it.

    `emit(switch)` means `emit(switch())`, and is faster, since what follows cannot depend on it.
    """
    if isinstance(symbol, Family):
        raise InputError(f"{symbol.name} is a family, so it needs a key: emit({symbol.name}[key])")
    if symbol is None or (isinstance(symbol, Switch) and symbol.may_be_none):
        raise InputError("None marks a missing symbol in data, so it cannot be emitted")
    current().emit(symbol)


def more() -> bool:
    """Whether the sequence goes on, in a model that takes its length as given."""
    return current().more()


def require(condition: object) -> None:
    """Fail unless the condition holds. Only runs that do not fail are ever observed."""
    runner = current()
    if not condition:
        runner.leave(Failed)
