"""Parsing many sentences on a Dask cluster."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

from lcparse.chart.decode.parses import Parse
from lcparse.formats.corpus import Sentence
from lcparse.learn.settings import Scheduler
from lcparse.models.grammar_model import GrammarModel
from lcparse.run.hosting import connected
from lcparse.tree import Tree, fold

_BATCH = 1000  # the most sentences of one task

# Pickle cannot take deep trees. These are the nodes bottom-up, with None for each subtree.
_Flat: TypeAlias = list[tuple[str, list[str | None]]]


@contextmanager
def decoding(
    model: GrammarModel,
    decode: str,
    threads: int | None,
    scheduler: Scheduler | None,
    summed: bool = False,
    probs: bool = True,
) -> Iterator[Callable[[Sequence[Sentence]], Iterator[Parse]]]:
    """`model.decode` for a `with` block: on the scheduler's workers, or here if there is none."""
    if scheduler is None:
        yield partial(model.decode, decode=decode, threads=threads, summed=summed, probs=probs)
        return
    with connected(scheduler) as cluster:
        shared = cluster.share(model)

        def parses(sentences: Sequence[Sentence]) -> Iterator[Parse]:
            size = min(_BATCH, len(sentences) // (4 * sum(cluster.workers().values())) + 1)
            starts = range(0, len(sentences), size)
            jobs = (
                pickle.dumps((sentences[s : s + size], decode, 1, summed, probs)) for s in starts
            )
            for message in cluster.map(_work, shared, jobs):
                for flat, rest in pickle.loads(message):
                    yield Parse(_tree(flat), *rest)

        yield parses


def _work(model: GrammarModel, message: bytes) -> bytes:
    parses = model.decode(*pickle.loads(message))
    return pickle.dumps([(_flat(parse.tree), parse[1:]) for parse in parses])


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
