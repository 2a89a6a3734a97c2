"""A fair comparison of the PLCG, the PCFG, n-grams and their mixtures."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from typing import Any, NamedTuple, Unpack

import numpy as np

from lcparse.arrays import Ints, ints, log, offsets
from lcparse.comparison.baselines import GRAMMARS, Baselines, Scored, Tested, without
from lcparse.comparison.mixtures import mixture_weights
from lcparse.comparison.results import Comparison, Row, interval, resampled_perplexities
from lcparse.errors import InputError
from lcparse.formats.corpus import Corpus, Form
from lcparse.formats.treebanks.conventions import Leaves
from lcparse.formats.treebanks.reading import TreebankSource, read_treebank, sentence_of
from lcparse.learn.settings import Options, Settings
from lcparse.models.grammar_model import GrammarLike, GrammarModel, Kind
from lcparse.models.sentences import CorpusLike
from lcparse.training import train, train_treebank
from lcparse.tree import Tree

MAX_ORDER = 10
_RUNS = 100  # of neighbouring sentences, every tenth of which is set aside


class _Data(NamedTuple):
    corpus: Corpus
    trees: list[Tree]  # of its sentences, or none

    def _part(self, times: Ints) -> _Data:
        """The sentences with these counts in place of their own."""
        places = np.flatnonzero(times)
        sentences = [self.corpus.sentences[i]._replace(times=int(times[i])) for i in places]
        corpus = self.corpus._replace(sentences=sentences)
        return _Data(corpus, [self.trees[i] for i in places] if self.trees else [])

    def split(self) -> tuple[_Data, _Data]:
        """Nine tenths and one. Runs keep texts together, and their spread suits a sorted file."""
        times = ints(self.corpus.times)
        if (size := int(times.sum())) < 10:
            cause = (
                "too few sentences to set a tenth aside; give test and held-out ones of your own"
            )
            raise InputError(cause, self.corpus.source)
        # A sentence with a count stands for that many in a row, which a run may divide.
        runs, at = min(_RUNS, size), offsets(times)
        starts = [-(-run * size // runs) for run in range(runs + 1)]
        aside = sum(np.diff(at.clip(starts[run], starts[run + 1])) for run in range(9, runs, 10))
        return self._part(times - aside), self._part(ints(aside))


def _read_trees(source: TreebankSource, encoding: str, **reading: Any) -> _Data:
    trees = read_treebank(source, encoding, **reading)
    sentences = [sentence_of(tree) for tree in trees]
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    return _Data(Corpus(sentences, name), trees)


def compare(
    grammar: GrammarLike | None = None,
    corpus: CorpusLike | None = None,
    *,
    treebank: TreebankSource | None = None,
    test: CorpusLike | TreebankSource | None = None,
    held_out: CorpusLike | TreebankSource | None = None,
    order: int = 5,
    latent: int = 0,
    leaves: Leaves | None = None,
    drop: Collection[str] | None = None,
    skip_broken: bool = False,
    form: Form = "tokens",
    counts: bool = False,
    encoding: str = "utf-8",
    progress: Callable[[str], object] = lambda stage: None,
    **options: Unpack[Options],
) -> Comparison:
    """Train a PLCG, a PCFG and n-grams up to `order`, mix them word by word, and score them all.

    Give a `grammar` and a `corpus`, or a `treebank`. `test` and `held_out` are sentences in the
    one case, and trees in the other. With no `test`, a tenth of the data is set aside for it.
    `held_out` chooses the n-gram and the weights. Without it a tenth of the training data does,
    and then the models are trained again on the whole. `latent` rounds give both grammars hidden
    states. `leaves`, `drop` and `skip_broken` are those of `read_treebank`, and `form`, `counts`
    and `options` those of `train`.
    """
    settings = Settings(**options)
    if (grammar is None) != (corpus is None) or (grammar is None) == (treebank is None):
        raise InputError("give a grammar and a corpus, or else a treebank")
    if not 1 <= order <= MAX_ORDER:
        raise InputError(f"the order must be from 1 to {MAX_ORDER}, not {order}")
    start = None if grammar is None else GrammarModel.load(grammar, encoding)
    if start and not start.is_grammar:
        raise InputError("this is a trained model; give a grammar, so that all start alike")

    on_trees: dict[str, Any] = {"seed": settings.seed, "threads": settings.threads}

    def read(source: Any) -> _Data:
        if start is None:
            return _read_trees(source, encoding, leaves=leaves, drop=drop, skip_broken=skip_broken)
        return _Data(start.read(source, form, encoding, counts), [])

    def trained(data: _Data) -> Baselines:
        def one(kind: Kind) -> GrammarModel:
            progress(f"Training the {kind.upper()} on {sum(data.corpus.times):,} sentences")
            if start is None:
                return train_treebank(data.trees, kind, latent=latent, leaves="words", **on_trees)
            return train(start, data.corpus, kind, latent=latent, **options)

        return Baselines(one, data.corpus.sentences, order)

    seen = read(treebank if start is None else corpus)
    seen, unseen = seen.split() if test is None else (seen, read(test))
    tuning = None if held_out is None else read(held_out)
    if start:
        failures = start.score(seen.corpus, threads=settings.threads).failures
        seen = _Data(without(seen.corpus, failures), [])
    first, tuning = seen.split() if tuning is None else (seen, tuning)
    contenders = trained(first)
    baseline, mixtures = _tuned(*contenders.score(tuning.corpus, settings.threads))
    contenders = contenders if first is seen else trained(seen)
    scored, tested = contenders.score(unseen.corpus, settings.threads)
    scored |= {name: _mixed(scored, weights) for name, weights in mixtures.items()}
    rows = _rows(scored, mixtures, baseline, tested, settings.seed)
    kept = int(tested.times.sum())
    tokens, unknown = (int(each @ tested.times) for each in (tested.tokens, tested.unknown))
    return Comparison(rows, baseline, tokens, kept, sum(unseen.corpus.times) - kept, unknown)


def _tuned(scored: dict[str, Scored], tested: Tested) -> tuple[str, dict[str, dict[str, float]]]:
    """The best n-gram on some held-out sentences, and the weights of each mixture."""
    ngrams = [name for name in scored if name not in GRAMMARS]
    by_token = tested.times.repeat(tested.tokens)
    best = max(ngrams, key=lambda name: (log(scored[name].probs) * by_token).sum())
    mixtures = {}
    for names in (*([name, best] for name in GRAMMARS), [*GRAMMARS, best]):
        probs = np.array([scored[name].probs for name in names])
        weights = mixture_weights(probs, by_token).tolist()
        mixtures[" + ".join([*names[:-1], "n-gram"])] = dict(zip(names, weights, strict=True))
    return best, mixtures


def _mixed(scored: dict[str, Scored], weights: dict[str, float]) -> Scored:
    parts = [scored[name] for name in weights]
    return Scored(
        np.array(list(weights.values())) @ [part.probs for part in parts],
        sum(part.parameters for part in parts) + len(parts),
        {stage: sum(part.seconds[stage] for part in parts) for stage in parts[0].seconds},
    )


def _rows(
    scored: dict[str, Scored],
    mixtures: dict[str, dict[str, float]],
    baseline: str,
    tested: Tested,
    seed: int,
) -> list[Row]:
    tokens, times = tested.tokens, tested.times
    by_token = log(np.array([own.probs for own in scored.values()]))
    log_probs = np.add.reduceat(by_token, offsets(tokens)[:-1], axis=1) + tested.spelling
    totals, base = (log_probs * times).sum(axis=1), list(scored).index(baseline)
    # The test set itself is the first row, above its resamples.
    found = np.vstack(
        (np.exp(-totals / (tokens @ times)), resampled_perplexities(log_probs, tokens, seed, times))
    )
    changes = 100 * (found / found[:, [base]] - 1)
    return [
        Row(
            name,
            float(found[0, m]),
            interval(found[1:, m]),
            float(changes[0, m]),
            interval(changes[1:, m]),
            float(totals[m]),
            own.parameters,
            own.seconds,
            mixtures.get(name, {}),
        )
        for m, (name, own) in enumerate(scored.items())
    ]
