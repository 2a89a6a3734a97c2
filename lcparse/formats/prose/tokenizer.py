"""Splitting a sentence of ordinary text into tokens, spelled as a model spells them.

NLTK's word tokenizer finds the tokens, by the conventions of the Penn Treebank. It is given
straight quotes only, so the result cannot depend on which kind was typed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

# How usual a word is in a model: zero if the model lacks it, and more for a commoner spelling.
WordWeight: TypeAlias = Callable[[str], float]

DOUBLE_QUOTES, SINGLE_QUOTES = '"“”„‟', "'‘’‚‛"
_STRAIGHT = str.maketrans(dict.fromkeys(DOUBLE_QUOTES, '"') | dict.fromkeys(SINGLE_QUOTES, "'"))
_ALSO_SPLIT = re.compile("[¿¡‹›…]")  # marks that NLTK leaves on a word
_DOUBLE_QUOTE = re.compile("\"|''|``")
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
    last, previous_end = len(straight.rstrip()), -1
    for start, end in _spans(straight):
        word = straight[start:end]
        if kind := _QUOTE_KINDS.get(word):
            could_open = start == opened_at or _is_among(straight[start - 1], _BEFORE_OPENING)
            could_close = _is_among(straight[end : end + 1], _AFTER_CLOSING)
            if word[0] == "`" or not tokens:
                opens = True
            elif could_open != could_close:
                opens = could_open
            else:  # there is space on both sides or on neither, so the marks alternate
                opens = not is_open[kind] and end < last
            is_open[kind], opened_at = opens, end if opens else opened_at
            tokens.append(Token(_quote(kind, opens, weight), start, end))
        else:
            tokens.append(Token(word if word.isalnum() else _respelled(word, weight), start, end))
        if start == previous_end and (
            whole := _contraction(tokens[-2], tokens[-1], straight, weight)
        ):
            tokens[-2:] = [whole]
        previous_end = end
    return tokens


def _spans(straight: str) -> Iterator[tuple[int, int]]:
    """Where NLTK's tokens are. Its own `span_tokenize` fails on some runs of quotes."""
    from nltk.tokenize import NLTKWordTokenizer

    spaced, end = " ".join(_ALSO_SPLIT.sub(r" \g<0> ", straight).split()), 0
    for word in NLTKWordTokenizer().tokenize(spaced):
        # Double quotes are the only tokens that it rewrites.
        if word in ("``", "''") and (quote := _DOUBLE_QUOTE.search(straight, end)):
            start, end = quote.span()
        else:
            start = straight.index(word, end)
            end = start + len(word)
        yield start, end


def _is_among(character: str, marks: str) -> bool:
    """White space and the end of the text count too."""
    return character.strip() in marks


def _quote(kind: str, opens: bool, weight: WordWeight) -> str:
    # Penn's opening ` is rarer than its ', which is also an apostrophe, so `` speaks for it.
    if kind == "'" and opens and weight("`") and _quote('"', opens, weight) == "``":
        return "`"
    return max(_QUOTES[kind, opens], key=weight)


def _respelled(word: str, weight: WordWeight) -> str:
    if "'" in word:
        return max(word, word.replace("'", "’"), key=weight)
    if word in _ALTERNATIVES and not weight(word):
        return max(word, *_ALTERNATIVES[word], key=weight)
    return word


def _contraction(first: Token, second: Token, straight: str, weight: WordWeight) -> Token | None:
    """Adjacent tokens as one, like `it's` or `cannot`, if the model knows that and lacks a part."""
    written = straight[first.start : second.end]
    if not written.replace("'", "").isalnum() or (weight(first.word) and weight(second.word)):
        return None
    word = _respelled(written, weight)
    return Token(word, first.start, second.end) if weight(word) else None
