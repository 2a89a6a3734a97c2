"""Perplexity: `exp(−log-likelihood / (words + sentences))`."""

import sys
from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress
from typing import NamedTuple, Protocol

import numpy as np

from lcparse.arrays import ints
from lcparse.errors import InputError
from lcparse.formats.corpus import Corpus, Sentence
from lcparse.messages import log, report
from lcparse.model.data import Scores, all_impossible


class LanguageModel(Protocol):
    @property
    def approximate(self) -> bool: ...

    @property
    def mass(self) -> float: ...

    def is_known(self, word: str) -> bool: ...

    def score(self, corpus: Corpus, *, threads: int | None = None) -> Scores: ...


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
    models: Sequence[LanguageModel], corpora: Sequence[Corpus], threads: int | None = None
) -> list[Perplexity]:
    """Each model's perplexity on the sentences that all of them parse. The others are logged.

    `corpora` are the same sentences, as each model reads them.
    """
    source, times = corpora[0].source, ints(corpora[0].times)
    scores = [m.score(corpus, threads=threads) for m, corpus in zip(models, corpora, strict=True)]
    for _, failures in scores:
        if len(failures) == len(times):
            first = next(((sentence.line, reason) for sentence, reason in failures), None)
            raise all_impossible("sentence", source, first)
    for sentence, reason in dict.fromkeys(failure for _, own in scores for failure in own):
        report(reason, source, sentence.line)
    shared = np.all([log_probs > -np.inf for log_probs, _ in scores], axis=0)
    if not shared.any():
        raise InputError("no sentence is parsed by all the models; score each alone", source)
    kept, results = int(times[shared].sum()), list[Perplexity]()
    for model, corpus, (log_probs, failures) in zip(models, corpora, scores, strict=True):
        words = _word_counts(list(compress(corpus.sentences, shared)))
        total, tokens = float(log_probs[shared] @ times[shared]), words.total() + kept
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
                perplexity=perplexity,
                log_likelihood=total,
                tokens=tokens,
                sentences=kept,
                unparsed=sum(sentence.times for sentence, _ in failures),
                left_out=int(times.sum()) - kept,
                approximate=model.approximate,
                unknown=sum(count for word, count in words.items() if not model.is_known(word)),
                mass=model.mass,
            )
        )
    return results


def _word_counts(sentences: Sequence[Sentence]) -> Counter[str]:
    counts = Counter(chain.from_iterable(sentence.words for sentence in sentences))
    for sentence in sentences:
        for word in sentence.words if sentence.times > 1 else ():
            counts[word] += sentence.times - 1
    return counts
