"""Which switches of a chunk model `show` lists, with their outcomes written as patterns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lcparse.model.listing import Shown, listing
from lcparse.models.chunks.patterns import PatternWriter
from lcparse.models.chunks.structure import BOUNDARY


class _Row(NamedTuple):
    outcome: str | None
    prob: float
    pattern: str | None
    text: str


def _likeliest(probs: dict[int, float]) -> list[int]:
    return sorted(probs, key=lambda symbol: -probs[symbol])


def _row(writer: PatternWriter, symbol: int, prob: float, with_name: bool = True) -> _Row:
    if symbol == BOUNDARY:
        return _Row(None, prob, None, "(end)")
    pattern, name = writer.pattern(symbol), writer.names.label(symbol)
    needs_name = with_name and pattern not in (name, f"<{name}>")
    return _Row(name, prob, pattern, f"{pattern}  ({name})" if needs_name else pattern)


def _shown(
    switch: str,
    rows: list[_Row],
    size: int,
    notes: Sequence[str] = (),
    backoff: float | None = None,
) -> Shown:
    """Some `rows` of a switch that has `size` outcomes, apart from any `backoff`."""
    probs: dict[str, float] = {}
    backoffs = [] if backoff is None else [("(afresh)", backoff)]
    for text, prob in [*((row.text, row.prob) for row in rows), *backoffs]:
        while text in probs:  # a token may be written like another outcome, such as "(end)"
            text += " "
        probs[text] = prob
    title = f"{switch} ({'; '.join(notes)})" if notes else switch
    text, record = listing(title, probs, others=size - len(rows))
    outcomes = [{"outcome": row.outcome, "prob": row.prob, "pattern": row.pattern} for row in rows]
    record |= {"switch": switch, "outcomes": outcomes}
    return Shown(text, record if backoff is None else record | {"afresh": backoff})


def _listed_generators(writer: PatternWriter) -> dict[int, float]:
    """The likeliest come first. But single residues, the background of motifs, come last."""
    by_symbol = writer.mixture.generator_probs()
    probs = {int(symbol): float(by_symbol[symbol]) for symbol in np.flatnonzero(by_symbol)}
    num_background = writer.structure.first_superstructure if writer.is_protein else 0
    order = sorted(_likeliest(probs), key=lambda generator: generator < num_background)
    return {generator: probs[generator] for generator in order}


def list_mixture(writer: PatternWriter, level: str, top: int | None) -> Shown:
    """The mixture of a level. Only the model's own generators are named, for `show` to take."""
    probs = _listed_generators(writer)
    rows = [_row(writer, g, probs[g], with_name=level == "generators") for g in list(probs)[:top]]
    notes = ["when drawn afresh"] if len(writer.structure.links) else []
    notes += ["single residues last"] if writer.is_protein else []
    return _shown(level, rows, len(probs), notes)


def _end_switch(writer: PatternWriter) -> Shown:
    outcomes = (writer.mixture.end_prob, "end"), (writer.mixture.continue_prob, "more")
    rows = [_Row(name, prob, None, f"({name})") for prob, name in sorted(outcomes, reverse=True)]
    note = (
        "after a chunk, when no link is taken" if len(writer.structure.links) else "after a chunk"
    )
    return _shown("stop", rows, len(rows), [note])


def list_symbols(writer: PatternWriter, symbols: Sequence[int], top: int | None) -> Iterator[Shown]:
    """The abstractions within some symbols, and then the links from each of them."""

    def rows(probs: dict[int, float]) -> list[_Row]:
        return [_row(writer, symbol, probs[symbol]) for symbol in _likeliest(probs)[:top]]

    parts = (part for symbol in symbols if symbol != BOUNDARY for part in writer.expansion(symbol))
    for part in dict.fromkeys(parts):
        if part >= writer.structure.first_abstraction:
            members = writer.mixture.members(part)
            yield _shown(writer.names.label(part), rows(members), len(members))
    transitions = writer.mixture.transitions()
    for symbol in filter(transitions.__contains__, symbols):
        backoff, links = transitions[symbol]
        if symbol == BOUNDARY:
            switch, notes = "first", ["the chunk that starts a sequence"]
        else:
            switch, notes = f"after {_row(writer, symbol, 0).text}", []
        yield _shown(switch, rows(links), len(links), notes, backoff)


def list_model(writer: PatternWriter, top: int | None) -> Iterator[Shown]:
    """The mixture, the start and the end, and then the switches of the generators that they list.

    With no `top`, every abstraction is listed.
    """
    structure, transitions = writer.structure, writer.mixture.transitions()
    yield list_mixture(writer, "generators", top)
    listed = list(_listed_generators(writer))[:top]
    if BOUNDARY in transitions:
        yield from list_symbols(writer, [BOUNDARY], top)
        listed = _likeliest(transitions[BOUNDARY].links)[:top] + listed
    yield _end_switch(writer)
    if top is None:
        listed += range(structure.first_abstraction, structure.num_symbols)
    yield from list_symbols(writer, list(dict.fromkeys(listed)), top)
