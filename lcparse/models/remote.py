"""Parsing many sentences on a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

from lcparse.chart.decode.parses import Parse
from lcparse.formats.corpus import Sentence
from lcparse.learn.settings import Scheduler
from lcparse.models.engine import Decoding
from lcparse.models.grammar_definition import GrammarDefinition
from lcparse.run.choice import backend_for
from lcparse.tree import Tree, fold

_BATCH = 1000  # the most sentences of one task

# Pickle cannot take deep trees. These are the nodes bottom-up, with None for each subtree.
_Flat: TypeAlias = list[tuple[str, list[str | None]]]


@contextmanager
def decoding(
    model: GrammarDefinition,
    decode: Decoding,
    threads: int | None,
    scheduler: Scheduler | None,
    summed: bool = False,
    probs: bool = True,
) -> Iterator[Callable[[Sequence[Sentence]], Iterator[Parse]]]:
    """`Engine.decode` for a `with` block: on the scheduler's workers, or here if there is none."""
    options: dict[str, Any] = {"decode": decode, "summed": summed, "probs": probs}
    if scheduler is None:
        yield partial(model.engine.decode, threads=threads, **options)
        return
    with backend_for(scheduler=scheduler) as cluster:
        work = partial(_parse_batch, model, options)

        def parses(sentences: Sequence[Sentence]) -> Iterator[Parse]:
            size = min(_BATCH, len(sentences) // (4 * cluster.threads) + 1)
            jobs = (sentences[start : start + size] for start in range(0, len(sentences), size))
            for results in cluster.map(work, jobs):
                yield from (Parse(_tree(flat), *rest) for flat, rest in results)

        yield parses


def _parse_batch(
    model: GrammarDefinition, options: dict[str, Any], sentences: Sequence[Sentence]
) -> list[tuple[_Flat, tuple[Any, ...]]]:
    parses = model.engine.decode(sentences, threads=1, **options)
    return [(_flat(parse.tree), parse[1:]) for parse in parses]


def _flat(tree: Tree | None) -> _Flat:
    nodes: _Flat = []
    if tree:
        fold(tree, lambda label, children: nodes.append((label, children)))
    return nodes


def _tree(nodes: _Flat) -> Tree | None:
    done: list[Tree] = []
    for label, children in nodes:
        filled = [done.pop() if child is None else child for child in reversed(children)]
        done.append(Tree(label, filled[::-1]))
    return done[0] if done else None
