"""`lcparse check`."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from . import common
from .common import plural, write

if TYPE_CHECKING:
    from lcparse.formats.corpus import Form

_MAX_LISTED = 20


def _listing(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED:,} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(names[:_MAX_LISTED]) + more


@contextmanager
def _collected_warnings() -> Iterator[list[str]]:
    """The library's warnings, in place of their being printed."""
    from lcparse.messages import log

    warnings: list[str] = []

    def collect(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return record.levelno < logging.WARNING

    log.addFilter(collect)
    try:
        yield warnings
    finally:
        log.removeFilter(collect)


@click.command()
@click.argument("grammar", type=common.PATH)
@click.option("--corpus", type=common.PATH, help="Also report how much of this corpus parses.")
@click.option("--strict", is_flag=True, help="Exit with status 1 if there is a problem.")
@common.form
@common.threads
@common.encoding
@common.as_json
def check(
    grammar: str,
    corpus: str | None,
    strict: bool,
    form: Form,
    threads: int | None,
    encoding: str,
    as_json: bool,
) -> None:
    """Report what is wrong with a grammar.

    It finds undefined, unproductive and unreachable symbols, cycles, probability lost to
    derivations that never end, words that no token can match, weights that are ignored, and the
    sentences of a corpus that do not parse.

    \b
    Example:
      lcparse check grammar.cfg --corpus train.txt
    """
    from lcparse.grammar import checks
    from lcparse.messages import report
    from lcparse.models.formalisms import exported
    from lcparse.models.grammar_model import GrammarModel

    with _collected_warnings() as problems:
        model = GrammarModel.load(grammar, encoding)
    rules = (
        model.engine.chart_model.formalism.grammar
        if model.is_grammar
        else exported(model.engine.chart_model)
    )
    findings = checks.check(rules)
    record: dict[str, Any] = {"rules": len(rules.rules), **findings._asdict()}
    problems += [
        f"{title}: {_listing(names)}"
        for title, names in (
            ("Undefined symbols (a word needs quotes)", findings.undefined),
            ("Symbols that derive no sentence", findings.unproductive),
            ("Unreachable symbols", findings.unreachable),
            *(("A cycle, which gives infinitely many parses", cycle) for cycle in findings.cycles),
        )
        if names
    ]
    if findings.unmatchable:
        problems.append(
            f"Words that no token can match: {_listing(list(map(repr, findings.unmatchable)))}. "
            "Write several words as 'San' 'Remo', and an empty alternative as nothing at all"
        )
    problems += [findings.hint] if findings.hint else []
    notes = [f"May be empty: {_listing(findings.nullable)}"] if findings.nullable else []
    if findings.mass < 1:
        lost = f"only {findings.mass:.6g} of the probability is on derivations that end"
        if rules.probs is not None:
            problems.append(f"Lost mass: {lost}")
        elif model.is_grammar:
            notes.append(f"With uniform rule probabilities {lost}; training mends that")
    if corpus:
        sentences, source = read = model.read(corpus, form, encoding)
        failures = model.score(read, threads=threads).failures
        for sentence, reason in failures:
            report(reason, source, sentence.line)
        is_known = model.is_known
        unknown = Counter(w for failure in failures for w in failure[0].words if not is_known(w))
        parsed = len(sentences) - len(failures)
        record |= {"sentences": len(sentences), "parsed": parsed, "unknown_words": unknown}
        coverage = f"Coverage: {parsed:,} of {plural(len(sentences), 'sentence')} parse"
        (problems if failures else notes).append(coverage)
        if unknown:
            problems.append(f"Unknown words: {_listing([w for w, _ in unknown.most_common()])}")
    if as_json:
        common.write_json(**record, problems=problems)
    else:
        sizes = map(len, (rules.rules, rules.nonterminals, rules.words))
        counts = ", ".join(map(plural, sizes, ("rule", "nonterminal", "word")))
        write(f"{counts}; the start is {rules.nonterminals[0]}")
        write("\n".join([*notes, *(problems or ["No problems found."])]))
    if strict and problems:
        raise click.exceptions.Exit(1)
