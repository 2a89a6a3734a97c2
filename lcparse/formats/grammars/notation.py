"""Grammars in NLTK's text format, the variations on it that people type, and weighted rules."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from unicodedata import is_normalized

import numpy as np

from lcparse.errors import InputError
from lcparse.formats.grammars.symbols import format_symbol, parse_symbol
from lcparse.formats.grammars.tokens import ARROWS, is_known, split_arrow, statements
from lcparse.formats.grammars.weighted import NUMBER, is_weighted, lexicon_beside, parse_weighted
from lcparse.formats.text import (
    Text,
    excerpt,
    read_marked_text,
    require_decoded,
)
from lcparse.grammar.rules import START, Grammar, Production, Word, canonical, first_spellings
from lcparse.memo import Memo
from lcparse.messages import report

__all__ = ["format_grammar", "format_production", "format_symbol", "parse_grammar", "read_grammar"]

MAX_CHARACTERS = 100_000_000  # about three million rules

_PROBABILITY = re.compile(r"\[\s*((?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)\s*\]")
_GRAPH_LINE = re.compile(r"% (?:hrg|nlc|undirected|unknown)\b|[^\s(]+ \([\w\s,]*\)\s*(?:->|→)")
_EXAMPLE = "S -> NP 'runs'"
_RULE_HINT = f"A rule looks like {_EXAMPLE} or, with a probability, {_EXAMPLE} [0.5]"
_COMMENTED_WEIGHT = re.compile(
    rf"#[\s\[(]*+(?:\w+\s*[=:]\s*)?{NUMBER.pattern}[\s\])]*$", re.MULTILINE
)
_GRAPH_HINT = "a graph grammar goes with `lcparse graph`, or with lcparse.graphs.load in Python"


def read_grammar(path: str | os.PathLike[str], encoding: str = "utf-8") -> Grammar:
    """Read a grammar file, with BitPar's lexicon if it is in that notation and has one."""
    content, source = read_marked_text(path, encoding, MAX_CHARACTERS)
    lexicon = None
    if is_weighted(content) and (beside := lexicon_beside(os.fspath(path))):
        lexicon = read_marked_text(beside, encoding, MAX_CHARACTERS)
        require_decoded(*lexicon)
    grammar = parse_grammar(content, source, lexicon)
    if not grammar.words and (undefined := len(grammar.nonterminals) - len(set(grammar.lhs))):
        cause = f"the grammar has no words, and {undefined:,} of its symbols have no rule"
        raise InputError(f"{cause}; put words in quotes. {_RULE_HINT}", source)
    return grammar


def parse_grammar(content: str, source: str | None = None, lexicon: Text | None = None) -> Grammar:
    """Read a CFG, or a PCFG if the rules have probabilities or weights."""
    try:
        if is_weighted(content):
            start, productions = parse_weighted(content, source, lexicon)
        else:
            start, productions = _parse_nltk(content, source)
    except InputError as error:
        if _EXAMPLE in error.cause or "--encoding" in error.cause:
            raise
        raise InputError(f"{error.cause}. {_RULE_HINT}", error.source, error.line) from None
    if lexicon or not is_normalized("NFC", content):
        start, productions = _merge_equivalents(start, productions)
    return Grammar.intern(start, productions, source)


def _merge_equivalents(start: str, productions: list[Production]) -> tuple[str, list[Production]]:
    """Give canonically equivalent symbols the spelling that the first of them has."""
    symbols = dict.fromkeys([start, *(x for one in productions for x in (one.lhs, *one.rhs))])
    names = first_spellings(x for x in symbols if isinstance(x, str))
    words = first_spellings(x.text for x in symbols if isinstance(x, Word))
    if len(names) + len(words) == len(symbols):
        return start, productions

    def merged(x: str | Word) -> str | Word:
        return Word(words[canonical(x.text)]) if isinstance(x, Word) else names[canonical(x)]

    return start, [
        Production(names[canonical(lhs)], list(map(merged, rhs)), prob, line)
        for lhs, rhs, prob, line in productions
    ]


def _parse_nltk(content: str, source: str | None) -> tuple[str, list[Production]]:
    parser = _StatementParser()
    for line, tokens in statements(content, source):
        try:
            parser.read(tokens, line)
        except InputError as error:
            raise InputError(error.cause, source, line) from None
    productions = parser.productions
    bare = [production for production in productions if production.prob is None]
    if 0 < len(bare) < len(productions):
        raise InputError(
            f"{format_production(bare[0])} has no probability, but other alternatives do; "
            "give each one, like [0.5], or none",
            source,
            bare[0].line,
        )
    if bare:
        _check_stray_weights(content, productions, source)
    return parser.start or "", productions


def _check_stray_weights(content: str, productions: list[Production], source: str | None) -> None:
    """Report weights that NLTK's notation would take for a nonterminal or a comment."""
    lasts = {one.rhs[-1] if one.rhs else "" for one in productions}
    if all(isinstance(last, str) and last.isdecimal() for last in lasts) and lasts.isdisjoint(
        production.lhs for production in productions
    ):
        cause = "each rule ends in a number; write a probability in brackets, or a count first"
        raise InputError(cause, source, productions[0].line)
    if not _COMMENTED_WEIGHT.search(content):
        return
    lines, numbers = content.split("\n"), sorted({one.line or 0 for one in productions})
    commented = [line for line in numbers if _COMMENTED_WEIGHT.search(lines[line - 1])]
    if 2 * len(commented) > len(numbers):
        cause = (
            "the weights in comments are ignored, so a symbol's rules are equally likely; "
            f"write each in brackets, as in {_EXAMPLE} [0.5]"
        )
        report(cause, source, commented[0])


def format_grammar(grammar: Grammar) -> str:
    """One rule a line, which reads back as the same rules with the same floats."""
    lines = [format_production(production) for production in grammar.productions()]
    if grammar.rules[0].lhs != START:
        lines.insert(0, f"%start {format_symbol(grammar.nonterminals[START])}")
    return "\n".join(lines) + "\n"


def format_production(production: Production) -> str:
    parts = [format_symbol(production.lhs), "->", *map(format_symbol, production.rhs)]
    if production.prob is not None:
        # The fewest digits that give the float back, and no exponent, which NLTK refuses.
        parts.append(f"[{np.format_float_positional(production.prob, trim='0')}]")
    return " ".join(parts)


def _checked_symbol(token: str) -> str | Word:
    if token in ARROWS:
        raise InputError("this rule has a second arrow; put each rule on a line of its own")
    if not is_known(token) or token[0] in "[%|":
        raise InputError(f"cannot read {excerpt(token)}; {_advice(token)}")
    return parse_symbol(token)


class _StatementParser:
    """Collects the start symbol and the productions from statements in NLTK's notation."""

    def __init__(self) -> None:
        self.start: str | None = None
        self.productions: list[Production] = []
        self._symbols = Memo(_checked_symbol)
        self._bare_arrow = False

    def read(self, tokens: list[str], line: int) -> None:
        if rule := split_arrow(tokens):
            lhs, rhs = self._nonterminal(rule[0]), rule[1]
            self.productions += self._alternatives(lhs, rhs, line)
            self._bare_arrow = not rhs
            if self.start is None:
                self.start = lhs
        elif tokens[0] == "|" and self.productions:
            if self._bare_arrow:
                raise InputError(
                    "it is unclear if the rule above has an empty alternative; "
                    "move this one up, with its '|' if it has and without if not"
                )
            self.productions += self._alternatives(self.productions[-1].lhs, tokens[1:], line)
        elif tokens[:-1] == ["%", "start"]:
            self.start = self._nonterminal(tokens[-1])
        else:
            raise InputError(_not_a_rule(tokens))

    def _nonterminal(self, token: str) -> str:
        symbol = self._symbols[token]
        if isinstance(symbol, Word):
            raise InputError(f"{token} is a word, where a nonterminal belongs; remove its quotes")
        return symbol

    def _alternatives(self, lhs: str, tokens: list[str], line: int) -> Iterator[Production]:
        rhs: list[str | Word] = []
        prob = None
        for token in [*tokens, "|"]:
            if token == "|":
                yield Production(lhs, rhs, prob, line)
                rhs, prob = [], None
            elif token[0] == "[" and (number := _PROBABILITY.fullmatch(token)):
                prob = float(number[1])
            else:
                rhs.append(self._symbols[token])


def _advice(token: str) -> str:
    """How to mend a token that cannot be read."""
    if token[0] in "'\"":
        return "close the quote"
    if token[0] in "‘’“”":
        return "put words in straight quotes, ' or \""
    if token[0] == "[":
        return "brackets hold a probability like [0.25] or [1e-5]; features are not supported"
    advice = "put a word in quotes, and a nonterminal with punctuation in angles, like <PRP$>"
    return f"{advice}; {_GRAPH_HINT}" if token[0] == "(" else advice


def _not_a_rule(tokens: list[str]) -> str:
    """The message for a statement that is no rule, with a guess at what it is."""
    if _GRAPH_LINE.match(" ".join(tokens)):
        return f"expected a grammar rule like {_EXAMPLE}; {_GRAPH_HINT}"
    if tokens[0] == "%":
        return "the only directive is %start with one nonterminal; a comment begins with #"
    if tokens[0][0] == "(":
        return (
            f"expected a grammar rule like {_EXAMPLE}, not a tree; train on trees with --treebank"
        )
    text = " ".join(tokens)
    if any(arrow in text for arrow in ARROWS):
        return (
            f"expected one nonterminal and then -> in {excerpt(text)}; "
            "write a name with spaces or punctuation in angles, like <PRP$>"
        )
    return f"expected a grammar rule like {_EXAMPLE}, but {excerpt(text)} has no arrow"
