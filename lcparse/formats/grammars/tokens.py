"""Grammar text cut into statements of tokens, without comments and continuation marks."""

from __future__ import annotations

from collections.abc import Iterator

import regex  # type: ignore[import-untyped]

from lcparse.formats.grammars.symbols import ESCAPED, NAME
from lcparse.formats.text import require_decoded

ARROWS = ("->", "→")
_BREAK = r"\\[^\S\n]*+\n"  # NLTK continues a line even inside a quoted word
_KNOWN = "|".join(
    [
        NAME,
        *ARROWS,
        r"[|%]",
        rf"'(?:[^'\\\n]++|{_BREAK}|\\)*+'",
        rf'"(?:[^"\\\n]++|{_BREAK}|\\)*+"',
        r"\[[^\]\n]*+\]",
        ESCAPED,
    ]
)
_CONTINUATION = r"\\[^\S\n]*+(?:#.*)?\n"
_TOKEN = regex.compile(rf"{_KNOWN}|\n|#.*\n|{_CONTINUATION}|\S.*")
_KNOWN_TOKEN = regex.compile(_KNOWN)
_BREAKS = regex.compile(rf"(?<!\s)\s*+(?:{_BREAK}\s*+)+")


def statements(content: str, source: str | None) -> Iterator[tuple[int, list[str]]]:
    """The tokens of each rule or directive, with the line where it begins.

    Where no token fits, the rest of the line is the last one, and `is_known` is false for it.
    """
    tokens: list[str] = []
    line = first = 1
    for token in _TOKEN.findall(content + "\n\n"):  # the second ends a continued last line
        if token[-1] != "\n":
            if not tokens:
                first = line
            if not token.isascii():
                require_decoded(token, source, line)
            if "\n" in token:
                line += token.count("\n")
                token = _BREAKS.sub(" ", token)
            tokens.append(token)
            continue
        line += 1
        if tokens and token[0] != "\\":
            yield first, tokens
            tokens = []


def is_known(token: str) -> bool:
    """Whether this is a well-formed token of the notation."""
    return bool(_KNOWN_TOKEN.fullmatch(token))


def split_arrow(tokens: list[str]) -> tuple[str, list[str]] | None:
    """A rule's left side and the tokens of its right side, or None if these are not a rule.

    NLTK's names may hold `->`, so `S->NP` is cut only where no arrow follows it.
    """
    if tokens[1:] and tokens[1] in ARROWS:
        return tokens[0], tokens[2:]
    lhs, arrow, rest = tokens[0].partition("->")
    if arrow and is_known(lhs):
        return lhs, _TOKEN.findall(rest) + tokens[1:]
    return None
