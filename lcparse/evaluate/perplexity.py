"""Perplexity: `exp(−log-likelihood / (words + sentences))`."""

import sys
from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from lcparse.arrays import ints
from lcparse.errors import InputError
from lcparse.formats.corpus import Corpus
from lcparse.messages import log, report
from lcparse.models.sentences import SentenceModel, nothing_parses


class Perplexity(NamedTuple):
    perplexity: float
    log_likelihood: float
    tokens: int  # words and ends
    sentences: int  # that were scored
    unparsed: int  # by this model
    left_out: int  # since this model or another did not parse them
    approximate: bool
    unknown: int  # tokens that the model lacks, and scored by their spelling
    mass: float  # the total probability of all sentences, which is below 1 if some is lost


def perplexities(
    models: Sequence[SentenceModel], corpus: Corpus, threads: int | None = None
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
    times, lengths = ints(corpus.times), ints([len(one.words) + 1 for one in corpus.sentences])
    tokens, kept = int(lengths[shared] @ times[shared]), int(times[shared].sum())
    scored = list(compress(corpus.sentences, shared))
    words = Counter(chain.from_iterable(sentence.words for sentence in scored))
    for sentence in scored:
        for word in sentence.words if sentence.times > 1 else ():
            words[word] += sentence.times - 1
    results: list[Perplexity] = []
    for model, (log_probs, failures) in zip(models, scores, strict=True):
        total = float((log_probs[shared] * times[shared]).sum())
        with np.errstate(over="ignore"):
            perplexity = min(float(np.exp(-total / tokens)), sys.float_info.max)
        if model.mass < 1:
            log.warning(
                "%s loses probability: all its sentences together have only %.6g, so its "
                "perplexity is higher than that of a proper model. See `lcparse check`.",
                "The model" if len(models) == 1 else f"Model {len(results) + 1}",
                model.mass,
            )
        results.append(
            Perplexity(
                perplexity,
                total,
                tokens,
                kept,
                sum(sentence.times for sentence, _ in failures),
                int(times.sum()) - kept,
                model.approximate,
                sum(count for word, count in words.items() if not model.is_known(word)),
                model.mass,
            )
        )
    return results
