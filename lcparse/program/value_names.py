"""Keys and outcomes as text that is the same in every process, so that a file can name them."""

import re
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any, TypeVar
from unicodedata import normalize

import numpy as np

from lcparse.errors import InputError
from lcparse.grammar.rules import canonical

Value = TypeVar("Value")

_UNSTABLE = re.compile(r"\b0x[0-9a-fA-F]+|\{")  # an address, or a set in the order of its hashes


def name_of(value: Any) -> str:
    """Like `repr`, but equal values, such as 1 and True, get one name, and sets are sorted."""
    match value:
        case str():
            return str.__repr__(value)
        case np.number() | np.bool_():
            return name_of(value.item())
        case int() | float():
            return repr(int(value) if value % 1 == 0 else float(value))
        case bytes():
            return repr(bytes(value))
        case tuple():
            return f"({', '.join(map(name_of, value))})"
        case frozenset():
            return f"{{{', '.join(sorted(map(name_of, value)))}}}"
        case Enum():
            return f"{type(value).__name__}.{value.name}"
    if is_dataclass(value) and type(value).__eq__ is not object.__eq__:
        parts = tuple(getattr(value, field.name) for field in fields(value) if field.compare)
        return type(value).__name__ + name_of(parts)
    if _UNSTABLE.search(text := repr(value)):
        raise InputError(
            f"{text} would have another name in the next process, so it cannot be saved; make keys "
            "and outcomes of strings, numbers, tuples, frozensets, enums or frozen dataclasses"
        )
    return text


def keyed_by_name(items: Mapping[Any, Any]) -> dict[str, Any]:
    """The same dict with each key replaced by its name."""
    named = {name_of(key): value for key, value in items.items()}
    if len(named) < len(items):
        cause = f"two of {reprlib.repr([*items])} print alike, so a file cannot tell them apart"
        raise InputError(f"{cause}; give each a repr of its own")
    return named


def look_up(saved: Mapping[str, Value], name: str) -> Value | None:
    """What was saved under a name, or else under its composed or its decomposed form."""
    forms = name, canonical(name), normalize("NFD", name)
    return next((saved[form] for form in forms if form in saved), None)


def in_order(saved: Mapping[str, float], name: str, outcomes: Sequence[Any]) -> list[float]:
    """The saved probabilities of a switch, which must have had just these outcomes."""
    names = list(keyed_by_name(dict.fromkeys(outcomes)))
    if saved.keys() != set(names):
        equivalent = {canonical(outcome): outcome for outcome in saved}
        names = [text if text in saved else equivalent.get(canonical(text), text) for text in names]
    if added := [outcome for outcome in names if outcome not in saved]:
        raise InputError(f"{name} has the outcome {added[0]}, but was saved without it")
    if removed := saved.keys() - names:
        raise InputError(f"{name} was saved with the outcome {min(removed)}, which it now lacks")
    return [saved[outcome] for outcome in names]
