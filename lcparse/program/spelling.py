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

Value = TypeVar("Value")

_UNSTEADY = re.compile(r"\b0x[0-9a-fA-F]+|\{")  # an address, or a set in the order of its hashes


def spelled(value: Any) -> str:
    """Like `repr`, but equal values, such as 1 and True, are spelled alike, and sets in order."""
    match value:
        case str():
            return str.__repr__(value)
        case np.number() | np.bool_():
            return spelled(value.item())
        case int() | float():
            return repr(int(value) if value % 1 == 0 else float(value))
        case bytes():
            return repr(bytes(value))
        case tuple():
            return f"({', '.join(map(spelled, value))})"
        case frozenset():
            return f"{{{', '.join(sorted(map(spelled, value)))}}}"
        case Enum():
            return f"{type(value).__name__}.{value.name}"
    if is_dataclass(value) and type(value).__eq__ is not object.__eq__:
        parts = tuple(getattr(value, field.name) for field in fields(value) if field.compare)
        return type(value).__name__ + spelled(parts)
    if _UNSTEADY.search(text := repr(value)):
        raise InputError(
            f"{text} would have another name in the next process, so it cannot be saved; make keys "
            "and outcomes of strings, numbers, tuples, frozensets, enums or frozen dataclasses"
        )
    return text


def by_spelling(items: Mapping[Any, Any]) -> dict[str, Any]:
    found = {spelled(key): value for key, value in items.items()}
    if len(found) < len(items):
        cause = f"two of {reprlib.repr([*items])} print alike, so a file cannot tell them apart"
        raise InputError(f"{cause}; give each a repr of its own")
    return found


def look_up(saved: Mapping[str, Value], name: str) -> Value | None:
    """What was saved under a name, or else under its composed or its decomposed form."""
    forms = name, normalize("NFC", name), normalize("NFD", name)
    return next((saved[form] for form in forms if form in saved), None)


def in_order(saved: Mapping[str, float], name: str, outcomes: Sequence[Any]) -> list[float]:
    """The saved probabilities of a switch, which must have had just these outcomes."""
    own = list(by_spelling(dict.fromkeys(outcomes)))
    if saved.keys() != set(own):
        equivalent = {normalize("NFC", outcome): outcome for outcome in saved}
        own = [one if one in saved else equivalent.get(normalize("NFC", one), one) for one in own]
    if new := [outcome for outcome in own if outcome not in saved]:
        raise InputError(f"{name} has the outcome {new[0]}, but was saved without it")
    if gone := saved.keys() - own:
        raise InputError(f"{name} was saved with the outcome {min(gone)}, which it now lacks")
    return [saved[outcome] for outcome in own]
