"""Perplexity: `exp(−log-likelihood / (words + sentences))`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lcparse.arrays import ints
from lcparse.errors import InputError
from lcparse.formats.corpus import Corpus
from lcparse.messages import report
from lcparse.model import Model, nothing_parses


class Perplexity(NamedTuple):
    perplexity: float
    log_likelihood: float
    tokens: int  # words and ends
    sentences: int  # that were scored
    unparsed: int  # by this model
    left_out: int  # since this model or another did not parse them
    approximate: bool


def perplexities(
    models: Sequence[Model], corpus: Corpus, threads: int | None = None
) -> list[Perplexity]:
    """Each model's perplexity on the sentences that all of them parse. The others are logged."""
    scores = [model.score(corpus, threads=threads) for model in models]
    for _, failures in scores:
        if len(failures) == len(corpus.sentences):
            raise nothing_parses(corpus, failures)
    for sentence, reason in dict.fromkeys(failure for _, own in scores for failure in own):
        report(reason, corpus.source, sentence.line)
    shared = np.all([log_probs > -np.inf for log_probs, _ in scores], axis=0)
    if not shared.any():
        raise InputError("no sentence is parsed by all the models; score each alone", corpus.source)
    tokens = int(ints([len(sentence.words) + 1 for sentence in corpus.sentences])[shared].sum())
    kept, results = int(shared.sum()), []
    for model, (log_probs, failures) in zip(models, scores, strict=True):
        total = float(log_probs[shared].sum())
        perplexity = float(np.exp(-total / tokens))
        results.append(
            Perplexity(
                perplexity,
                total,
                tokens,
                kept,
                len(failures),
                len(shared) - kept,
                model.approximate,
            )
        )
    return results
