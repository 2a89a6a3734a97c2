r"""How the symbols of a grammar are spelled.

NLTK's spellings, `NP` and `'word'`, have no escapes. Two that NLTK refuses cover the rest:
`<PRP$>` is a nonterminal and `$'it\'s "x"'` is a word. In these, a backslash escapes the closing
mark or a backslash, and `\u000a` is a character by its number.
"""

from __future__ import annotations

import re

import regex  # type: ignore[import-untyped]

from lcparse.grammar.rules import Word

# NLTK matches names with `regex`, whose \w includes combining marks, as in Devanagari.
NAME = r"[\w/][\w/^<>-]*+"
ESCAPED = r"<(?:[^>\\\n]|\\.)*+>|\$'(?:[^'\\\n]|\\.)*+'"
_PLAIN_NAME = regex.compile(NAME)
_UNWRITABLE = re.compile(r"[\0\n\r\ud800-\udfff]")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\([\\'>])")


def format_symbol(symbol: str | Word) -> str:
    """A nonterminal or a word, in NLTK's spelling if there is one."""
    if isinstance(symbol, str):
        return symbol if _PLAIN_NAME.fullmatch(symbol) else _escape("<", symbol, ">")
    if not _UNWRITABLE.search(symbol.text):
        for quote in "'\"":
            if quote not in symbol.text:
                return quote + symbol.text + quote
    return _escape("$'", symbol.text, "'")


def parse_symbol(token: str) -> str | Word:
    """The inverse of `format_symbol`."""
    match token[0]:
        case "'" | '"':
            return Word(token[1:-1])
        case "$":
            return Word(_unescape(token[2:-1]))
        case "<":
            return _unescape(token[1:-1])
    return token


def _escape(opening: str, text: str, closing: str) -> str:
    text = text.replace("\\", "\\\\").replace(closing, "\\" + closing)
    return opening + _UNWRITABLE.sub(lambda char: f"\\u{ord(char[0]):04x}", text) + closing


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda escape: escape[2] or chr(int(escape[1], 16)), text)
