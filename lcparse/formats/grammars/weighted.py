"""Grammars with a weight before each rule: `weight LHS RHS…`, with or without an arrow.

These are the notations of Mark Johnson's inside-outside program, of BitPar, whose words are in a
lexicon of their own, and of many courses.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lcparse.errors import InputError
from lcparse.formats.text import Text, excerpt, require_decoded
from lcparse.grammar.rules import Production, Word, canonical
from lcparse.messages import report

_ARROWS = ("-->", "->", "→")
_ROOTS = ("ROOT", "TOP", "START")
_LEXICON_SUFFIXES = (".lex", ".lexicon", ".lex.gz", ".lexicon.gz")
_DECIMAL = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
NUMBER = re.compile(rf"([-+]?{_DECIMAL})(?:/({_DECIMAL}))?")
_FIRST_RULE = re.compile(r"^[^\S\n]*+([^\s#%].*)", re.MULTILINE)
_CLAUSE_END = re.compile(r"[^\s.][.,]\s*(?:%.*)?$")
_QUOTED = re.compile(r"""'[^']+'|"[^"]+\"""")


class _WeightedRule(NamedTuple):
    weight: float
    lhs: str
    rhs: list[str]
    line: int
    has_arrow: bool
    pseudo_count: float = 0
    has_weight: bool = True


def is_weighted(content: str) -> bool:
    """Whether the first rule begins with a weight, or has `-->`, before which one is optional."""
    found = _FIRST_RULE.search(content)
    fields = found[1].split() if found else []
    if len(fields) < 2 or fields[1] == "-->":
        return fields[1:2] == ["-->"]
    # In NLTK's notation a number is a name, as in `1 -> 2 3`.
    return bool(NUMBER.fullmatch(fields[0])) and not fields[1].startswith((*_ARROWS, "\\"))


def lexicon_beside(path: str) -> Path | None:
    """BitPar's lexicon for a grammar file: `wsj.lex` for `wsj.gram`, `lexicon` for `grammar`."""
    grammar = Path(path.removesuffix(".gz"))
    names = [grammar.stem + suffix for suffix in _LEXICON_SUFFIXES]
    names.append(grammar.name.replace("grammar", "lexicon"))
    found = (grammar.parent / name for name in names if name != grammar.name)
    return next(filter(Path.is_file, found), None)


def parse_weighted(
    content: str, source: str | None, lexicon: Text | None = None
) -> tuple[str, list[Production]]:
    """The start symbol and the rules, with the weights of each symbol normalised.

    With no `lexicon`, a symbol that has no rule is a word.
    """
    start, rows = None, []
    for line, text in enumerate(content.split("\n"), 1):
        fields = text.split()
        if fields[:1] == ["%start"] and len(fields) == 2:
            start = fields[1]
        elif fields and not fields[0].startswith("#"):
            rows.append(_parse_rule(fields, source, line))
    if not any(row.rhs for row in rows):
        raise InputError("no line has a right side, so this is no grammar", source, rows[0].line)
    if with_prior := [row.line for row in rows if row.pseudo_count]:
        cause = "a rule's second number is a pseudo-count, which is ignored; see train --prior"
        report(cause, source, with_prior[0])
    entries = list(_lexicon_rules(lexicon)) if lexicon else []
    defined = {canonical(rule.lhs) for rule in rows} | {canonical(entry.lhs) for entry in entries}
    rows = [_without_comment(row, defined, source) for row in rows]
    _refuse_trailing_weights(rows, source)
    phrasal = {row.lhs for row in rows if row.rhs != [row.lhs]}
    words = {} if lexicon else _words(rows, defined, source)
    productions = [
        # A tag may be spelled like its word, as in `, --> ,`. But `NP --> NP` is a cycle.
        Production(lhs, [Word(lhs)], weight, line)
        if rhs == [lhs] and not lexicon and (lhs not in phrasal or not lhs[0].isalnum())
        else Production(lhs, [words.get(x, x) for x in rhs], weight, line)
        for weight, lhs, rhs, line, *_ in rows
    ]
    used = {symbol for row in rows for symbol in row.rhs}
    roots = [root for root in _ROOTS if root in defined and root not in used]
    return start or [*roots, rows[0].lhs][0], _normalised(productions + entries, source)


def _refuse_trailing_weights(rows: list[_WeightedRule], source: str | None) -> None:
    """In `NP --> owls 0.9` the weight would pass for a word. Digits may be words too."""
    numbered = [
        row
        for row in rows
        if not row.has_weight and row.rhs[1:] and NUMBER.fullmatch(row.rhs[-1].strip("[]()"))
    ]
    fractional = [row for row in numbered if not row.rhs[-1].isdecimal()]
    if len(numbered) == len(rows) or 2 * len(fractional) >= len(rows):
        cause = "the rules end in numbers; put each weight first, as in 0.9 NP --> owls"
        raise InputError(cause, source, numbered[0].line)


def _weight(field: str, source: str | None, line: int) -> float:
    number = NUMBER.fullmatch(field)
    if number and (divisor := float(number[2] or 1)) and 0 <= float(number[1]) / divisor < math.inf:
        return float(number[1]) / divisor
    cause = f"expected a weight from 0 up, and not its logarithm, but found {excerpt(field)}"
    raise InputError(cause, source, line)


def _parse_rule(fields: list[str], source: str | None, line: int) -> _WeightedRule:
    arrow = next((i for i, field in enumerate(fields[:4]) if field in _ARROWS), None)
    if arrow and "#" not in fields[2:arrow]:
        *numbers, lhs = fields[:arrow]
        weight = _weight(numbers[0], source, line) if numbers else 1.0
        prior = _weight(numbers[1].removeprefix("-"), source, line) if numbers[1:] else 0
        return _WeightedRule(weight, lhs, fields[arrow + 1 :], line, True, prior, bool(numbers))
    weight = _weight(fields[0], source, line)
    if len(fields) < 2:
        raise InputError("expected a weight, a symbol and then its right side", source, line)
    return _WeightedRule(weight, fields[1], fields[2:], line, False)


def _without_comment(row: _WeightedRule, defined: set[str], source: str | None) -> _WeightedRule:
    """Cut a trailing comment off a rule.

    `#` is a symbol, and starts no comment, if it has rules (as Penn's tag does), or if it is the
    last word of a rule that has an arrow or nothing else on its right side.
    """
    rhs = row.rhs
    for i, symbol in enumerate(rhs):
        if symbol.startswith("#") and symbol not in defined:
            if i and not row.has_arrow:
                rhs = rhs[:i]
            elif i + 1 < len(rhs):
                cause = "it is unclear if # is a word here; put a comment on a line of its own"
                raise InputError(cause, source, row.line)
            break
    require_decoded(row.lhs + "".join(rhs), source, row.line)
    for symbol in (row.lhs, *rhs) if len(rhs) > 1 else ():
        if symbol in _ARROWS or (symbol in ("|", "::=") and symbol not in defined):
            cause = f"cannot read {excerpt(symbol)} here; give each rule a line and a weight"
            raise InputError(cause, source, row.line)
    return row._replace(rhs=rhs)


def _words(rows: list[_WeightedRule], defined: set[str], source: str | None) -> dict[str, Word]:
    """The words: those symbols that have no rule. If all are in quotes, the quotes are removed."""
    spelled = {symbol for row in rows for symbol in row.rhs if canonical(symbol) not in defined}
    if all(map(_QUOTED.fullmatch, spelled)):
        return {symbol: Word(symbol[1:-1]) for symbol in spelled}
    if rows[0].has_arrow and all(_CLAUSE_END.search(" ".join(row.rhs)) for row in rows):
        raise InputError("this looks like a Prolog DCG, which is not read", source, rows[0].line)
    if not any(row.has_arrow for row in rows) and "".join(spelled).isupper():
        cause = (
            f"symbols with no rule, such as {min(spelled, key=lambda x: (not x.isupper(), x))}, "
            "are read as words; if there is a BitPar lexicon, name it like this file, with .lex"
        )
        report(cause, source, None)
    return {symbol: Word(symbol) for symbol in spelled}


def _lexicon_rules(lexicon: Text) -> Iterator[Production]:
    """The rules of a BitPar lexicon, whose lines have a word, a tab, and tags with their counts."""
    for line, text in enumerate(lexicon.content.split("\n"), 1):
        if not text.strip():
            continue
        word, *fields = text.split()
        if "\t" in text.strip():  # the word may hold spaces
            word, rest = text.strip().split("\t", 1)
            fields = rest.split()
        if not fields or len(fields) % 2:
            cause = "expected a word, a tab, and tags with their counts, as in 'saw\tVBD 9 NN 1'"
            raise InputError(cause, lexicon.source, line)
        for tag, count in zip(fields[::2], fields[1::2], strict=True):
            yield Production(tag, [Word(word.strip())], _weight(count, lexicon.source, line))


def _normalised(productions: list[Production], source: str | None) -> list[Production]:
    totals = defaultdict[str, float](float)
    for production in productions:
        totals[production.lhs] += production.prob or 0
    for lhs, _, _, line in productions:
        if not 0 < totals[lhs] < math.inf:
            raise InputError(f"the weights of {lhs} sum to {totals[lhs]:g}", source, line)
    return [one._replace(prob=(one.prob or 0) / totals[one.lhs]) for one in productions]
