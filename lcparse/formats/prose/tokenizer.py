"""Splitting a sentence of ordinary text into tokens, spelled as a model spells them.

NLTK's word tokenizer finds the tokens, by the conventions of the Penn Treebank. It is given
straight quotes only, so the result cannot depend on which kind was typed.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple, TypeAlias

# How usual a word is in a model: zero if the model lacks it, and more for a commoner spelling.
WordWeight: TypeAlias = Callable[[str], float]

DOUBLE_QUOTES, SINGLE_QUOTES = '"“”„‟', "'‘’‚‛"
_STRAIGHT = str.maketrans(dict.fromkeys(DOUBLE_QUOTES, '"') | dict.fromkeys(SINGLE_QUOTES, "'"))
_ALSO_SPLIT = re.compile("[¿¡‹›…]")  # marks that NLTK leaves on a word
_DOUBLE_QUOTE = re.compile("\"|''|``")
_NEVER_JOINED = frozenset(",;:?!)")  # the usual tokens that touch a word and are no part of it
_DECADE = re.compile(r"'\d0s")
_CLOSING_SINGLE_QUOTE = re.compile(r"\S'(?!\w)")
_BEFORE_OPENING = "([{<«‹¿¡-–—"
_AFTER_CLOSING = ")]}>»›.,;:?!…-–—\"'"

# The spellings of each quotation mark, by its straight form and whether it opens. Penn's is first.
_QUOTES = {
    ('"', True): ("``", '"', "“", "„", "«"),
    ('"', False): ("''", '"', "”", "“", "»"),
    ("'", True): ("`", "'", "‘", "‚"),
    ("'", False): ("'", "’", "‘"),
}
_QUOTE_KINDS = {'"': '"', "''": '"', "``": '"', "'": "'", "`": "'"}
# What word processors put in place of each other. These are respelled only if the model lacks them.
_ALTERNATIVES = {"…": ("...",), "...": ("…",), "—": ("--", "–"), "–": ("--", "—"), "--": ("—", "–")}


class Token(NamedTuple):
    """A word as the model spells it, which was written as `text[start:end]`."""

    word: str
    start: int
    end: int


_new_token = partial(tuple.__new__, Token)  # quicker than calling the class


def no_vocabulary(word: str) -> float:
    """The `WordWeight` of text that is read for no model in particular."""
    return 0.0


def tokenize(text: str, weight: WordWeight = no_vocabulary) -> list[Token]:
    """Split one sentence into tokens.

    Parameters
    ----------
    text
        The sentence. Only its last full stop is split from the word before it.
    weight
        A model's `word_weight`. Quotation marks and apostrophes take the spelling that is most
        usual in the model, and Penn's if it has none. A contraction stays whole if the model
        knows it but not its parts.

    Returns
    -------
    list of Token
        They are in order, and cover every character of `text` that is not white space.

    Examples
    --------
    >>> [token.word for token in tokenize("“Don’t!”")]
    ['``', 'Do', "n't", '!', "''"]
    """
    straight, tokens = text if text.isascii() else text.translate(_STRAIGHT), list[Token]()
    is_open = {'"': False, "'": False}
    opened_at = 0  # where the last opening mark ends
    last, end = len(straight.rstrip()), 0
    # Each token is looked up in the text, since NLTK's `span_tokenize` fails on runs of quotes.
    for word in _nltk_tokenize()(" ".join(_ALSO_SPLIT.sub(_padded, straight).split())):
        previous_end = end
        if (kind := _QUOTE_KINDS.get(word)) == '"' and (
            quote := _DOUBLE_QUOTE.search(straight, end)
        ):
            start, end = quote.span()  # double quotes are the only tokens that NLTK rewrites
        else:
            start = straight.index(word, end)
            end = start + len(word)
        if kind:
            could_open = start == opened_at or _is_among(straight[start - 1], _BEFORE_OPENING)
            could_close = _is_among(straight[end : end + 1], _AFTER_CLOSING)
            if straight[start] == "`" or not tokens:
                opens = True
            elif could_open != could_close:
                opens = could_open
            else:  # there is space on both sides or on neither, so the marks alternate
                opens = not is_open[kind] and end < last
            is_open[kind], opened_at = opens, end if opens else opened_at
            word = _quote(kind, opens, weight)
        elif not word.isalnum():
            word = _respelled(word, weight)
        token = _new_token((word, start, end))
        if start != previous_end or not tokens or word in _NEVER_JOINED:
            tokens.append(token)
        elif word == ".":
            tokens[-1:] = _abbreviation(tokens[-1], weight), token
        elif opened_at == start and (whole := _elision(token, straight, weight)):
            tokens[-1], is_open["'"] = whole, False
        elif whole := _contraction(tokens[-1], token, straight, weight):
            tokens[-1] = whole
        else:
            tokens.append(token)
    return tokens


@cache
def _nltk_tokenize() -> Callable[[str], list[str]]:
    from nltk.tokenize import NLTKWordTokenizer  # slow to import

    tokenize_words: Callable[[str], list[str]] = NLTKWordTokenizer().tokenize
    return tokenize_words


def _padded(mark: re.Match[str]) -> str:
    return f" {mark[0]} "


def _is_among(character: str, marks: str) -> bool:
    """Whether a character is one of these marks, white space, or the end of the text ("")."""
    return character.strip() in marks


def _quote(kind: str, opens: bool, weight: WordWeight) -> str:
    # In Penn's style ' outnumbers `, being also the apostrophe. So that style is known by its ``.
    if kind == "'" and opens and weight("`") and _quote('"', opens, weight) == "``":
        return "`"
    return max(_QUOTES[kind, opens], key=weight)


def _respelled(word: str, weight: WordWeight) -> str:
    if "'" in word:
        return max(word, word.replace("'", "’"), key=weight)
    if "/" in word and not weight(word):
        return max(word, word.replace("/", r"\/"), key=weight)  # as the Penn Treebank writes it
    if word in _ALTERNATIVES and not weight(word):
        return max(word, *_ALTERNATIVES[word], key=weight)
    return word


def _abbreviation(token: Token, weight: WordWeight) -> Token:
    """The word before the last full stop. Treebanks end a sentence with `U.S. .`, not `U.S .`."""
    if weight(dotted := token.word + ".") and ("." in token.word or not weight(token.word)):
        return token._replace(word=dotted)
    return token


def _elision(token: Token, straight: str, weight: WordWeight) -> Token | None:
    """A token with the mark before it, if that is an apostrophe as in `'30s` or `'em`."""
    written = straight[token.start - 1 : token.end]
    if written[0] != "'" or not written[1:].isalnum():
        return None
    word = _respelled(written, weight)
    is_quoted = _CLOSING_SINGLE_QUOTE.search(straight, token.start)
    if _DECADE.fullmatch(written) or (weight(word) and not is_quoted):
        return Token(word, token.start - 1, token.end)
    return None


def _contraction(first: Token, second: Token, straight: str, weight: WordWeight) -> Token | None:
    """Join two adjacent tokens, as in `it's`, if the model knows the whole but not both parts."""
    written = straight[first.start : second.end]
    if not written.replace("'", "").isalnum() or (weight(first.word) and weight(second.word)):
        return None
    word = _respelled(written, weight)
    return Token(word, first.start, second.end) if weight(word) else None
