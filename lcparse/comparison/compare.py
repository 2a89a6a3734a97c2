"""A fair comparison of the PLCG, the PCFG, n-grams and their mixtures."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from typing import Any, NamedTuple, Unpack

import numpy as np

from lcparse.arrays import Ints, ints, log, offsets
from lcparse.comparison.baselines import (
    GRAMMARS,
    Baselines,
    ScoredSentences,
    TokenScores,
    without_failures,
)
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
_EM_OPTIONS = ("method", "prior", "iterations", "tolerance", "restarts")
_RUNS = 100  # to set a tenth aside, the data are cut into this many runs of sentences


class _Data(NamedTuple):
    corpus: Corpus
    trees: list[Tree]  # those of the sentences, if they came from a treebank

    def _part(self, times: Ints) -> _Data:
        """The sentences with these counts in place of their own."""
        indices = np.flatnonzero(times)
        sentences = [self.corpus.sentences[i]._replace(times=int(times[i])) for i in indices]
        corpus = self.corpus._replace(sentences=sentences)
        return _Data(corpus, [self.trees[i] for i in indices] if self.trees else [])

    def split(self) -> tuple[_Data, _Data]:
        """Nine tenths of the data, and every tenth run of neighbouring sentences.

        Runs keep most texts together, and spreading them out suits a file that is sorted.
        """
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
    """Compare a PLCG, a PCFG, n-grams and their word-by-word mixtures by perplexity.

    All are trained on the same sentences, share one vocabulary and score the same tokens.

    Parameters
    ----------
    grammar, corpus
        A grammar, and the sentences on which EM trains it.
    treebank
        Trees to count on, in place of a grammar and a corpus.
    test
        The sentences, or with a treebank the trees, to score. The default is a tenth of the data.
    held_out
        The data on which the best n-gram and the mixture weights are chosen. The default is a tenth
        of the training data, and the models are then trained again on the whole.
    order
        The length of the longest n-gram, from 1 to 10.
    latent
        Rounds of splitting and merging that give both grammars latent states.
    leaves, drop, skip_broken
        How to read treebanks, as for `train_treebank`.
    form, counts
        How to read corpora, as for `train`.
    encoding
        The encoding of files that have no byte order mark.
    progress
        A function that is told of each stage as it begins.
    **options
        The options of learning, as for `train`. With a treebank, only `seed` and `threads` apply.

    Returns
    -------
    Comparison
        A row for each model, with paired bootstrap intervals. Print it for a table.

    Examples
    --------
    >>> import nltk
    >>> grammar = nltk.CFG.fromstring("S -> 'a' S | 'a'")
    >>> result = compare(grammar, ["a", "a a"] * 10, test=["a a a"], order=2)
    >>> [row.model for row in result.rows[:4]]
    ['PLCG', 'PCFG', 'Witten-Bell 2-gram', 'Kneser-Ney 2-gram']
    """
    settings = Settings(**options)
    if (grammar is None) != (corpus is None) or (grammar is None) == (treebank is None):
        raise InputError("give a grammar and a corpus, or else a treebank")
    if not 1 <= order <= MAX_ORDER:
        raise InputError(f"the order must be from 1 to {MAX_ORDER}, not {order}")
    if grammar is None:
        unused = {"form": form != "tokens", "counts": counts}
        unused |= {name: getattr(settings, name) is not None for name in _EM_OPTIONS}
    else:
        unused = {"leaves": bool(leaves), "drop": bool(drop), "skip_broken": skip_broken}
    if given := [name for name, is_given in unused.items() if is_given]:
        raise InputError(f"{given[0]} goes with a {'corpus' if grammar is None else 'treebank'}")
    start = None if grammar is None else GrammarModel.load(grammar, encoding)
    if start and not start.is_grammar:
        raise InputError("this is a trained model; give a grammar, so that all start alike")

    tree_options: dict[str, Any] = {"seed": settings.seed, "threads": settings.threads}

    def read(source: Any) -> _Data:
        if start is None:
            return _read_trees(source, encoding, leaves=leaves, drop=drop, skip_broken=skip_broken)
        return _Data(start.read(source, form, encoding, counts), [])

    def trained(data: _Data) -> Baselines:
        def one(kind: Kind) -> GrammarModel:
            progress(f"Training the {kind.upper()} on {sum(data.corpus.times):,} sentences")
            if start is None:
                return train_treebank(
                    data.trees, kind, latent=latent, leaves="words", **tree_options
                )
            return train(start, data.corpus, kind, latent=latent, **options)

        return Baselines(one, data.corpus.sentences, order)

    training = read(treebank if start is None else corpus)
    training, test_data = training.split() if test is None else (training, read(test))
    tuning = None if held_out is None else read(held_out)
    if start:
        failures = start.score(training.corpus, threads=settings.threads).failures
        training = _Data(without_failures(training.corpus, failures), [])
    first, tuning = training.split() if tuning is None else (training, tuning)
    baselines = trained(first)
    baseline, mixtures = _tuned(*baselines.score(tuning.corpus, settings.threads))
    baselines = baselines if first is training else trained(training)
    scored, tested = baselines.score(test_data.corpus, settings.threads)
    scored |= {name: _mixed(scored, weights) for name, weights in mixtures.items()}
    rows = _rows(scored, mixtures, baseline, tested, settings.seed)
    kept = int(tested.times.sum())
    tokens, unknown = (int(each @ tested.times) for each in (tested.tokens, tested.unknown))
    return Comparison(rows, baseline, tokens, kept, sum(test_data.corpus.times) - kept, unknown)


def _tuned(
    scored: dict[str, TokenScores], tested: ScoredSentences
) -> tuple[str, dict[str, dict[str, float]]]:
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


def _mixed(scored: dict[str, TokenScores], weights: dict[str, float]) -> TokenScores:
    parts = [scored[name] for name in weights]
    return TokenScores(
        np.array(list(weights.values())) @ [part.probs for part in parts],
        sum(part.parameters for part in parts) + len(parts),
        {stage: sum(part.seconds[stage] for part in parts) for stage in parts[0].seconds},
    )


def _rows(
    scored: dict[str, TokenScores],
    mixtures: dict[str, dict[str, float]],
    baseline: str,
    tested: ScoredSentences,
    seed: int,
) -> list[Row]:
    """A row of results for each model, with its change in perplexity from the `baseline`."""
    tokens, times = tested.tokens, tested.times
    by_token = log(np.array([scores.probs for scores in scored.values()]))
    log_probs = np.add.reduceat(by_token, offsets(tokens)[:-1], axis=1) + tested.spelling
    totals, base = (log_probs * times).sum(axis=1), list(scored).index(baseline)
    # The test set itself is the first row, above its resamples.
    perplexities = np.vstack(
        (np.exp(-totals / (tokens @ times)), resampled_perplexities(log_probs, tokens, seed, times))
    )
    changes = 100 * (perplexities / perplexities[:, [base]] - 1)
    return [
        Row(
            name,
            float(perplexities[0, column]),
            interval(perplexities[1:, column]),
            float(changes[0, column]),
            interval(changes[1:, column]),
            float(totals[column]),
            scores.parameters,
            scores.seconds,
            mixtures.get(name, {}),
        )
        for column, (name, scores) in enumerate(scored.items())
    ]
