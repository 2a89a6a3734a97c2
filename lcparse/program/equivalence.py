"""Text that Unicode calls canonically equivalent, such as two spellings of é, is the same text."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any
from unicodedata import normalize

from lcparse.grammar.rules import canonical


class Characters(tuple[str, ...]):
    """A sequence that was given as a string, whose accents may be characters of their own."""

    __slots__ = ()


def canonical_value(value: Any) -> Any:
    """A value with each string in it, within tuples too, in its NFC form."""
    if isinstance(value, str):
        return canonical(value)
    return tuple(map(canonical_value, value)) if isinstance(value, tuple) else value


class Vocabulary:
    """The values that a program emits or returns, by which an observation is respelled."""

    def __init__(self, values: Collection[Any]) -> None:
        self._values = values

    @cached_property
    def _by_canonical(self) -> dict[Any, Any]:
        return {canonical_value(value): value for value in reversed(list(self._values))}

    def _has_all(self, symbols: Iterable[Any]) -> bool:
        return all(map(self._values.__contains__, symbols))

    def value(self, seen: Any) -> Any:
        """The program's spelling of a value, or the value itself if it has none."""
        return seen if seen in self._values else self._by_canonical.get(canonical_value(seen), seen)

    def sequence(self, seen: tuple[Any, ...]) -> tuple[Any, ...]:
        """The program's spelling of a sequence. A string may be split into characters anew."""
        if self._has_all(seen):
            return tuple(seen)
        if isinstance(seen, Characters):
            for text in (canonical("".join(seen)), normalize("NFD", "".join(seen))):
                if self._has_all(text):
                    return tuple(text)
        return tuple(map(self.value, seen))
