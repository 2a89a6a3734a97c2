"""The models of a comparison: trained on the same sentences, and scoring the same tokens."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, compress
from typing import NamedTuple, get_args

import numpy as np

from lcparse.arrays import Floats, Ints, ints, offsets
from lcparse.formats.corpus import Corpus, Sentence
from lcparse.grammar.ngram import NGram, Smoothing
from lcparse.learn.progress import Training
from lcparse.messages import report
from lcparse.model.data import Failure
from lcparse.models.grammar_model import GrammarModel, Kind
from lcparse.models.sentences import nothing_parses

GRAMMARS = "PLCG", "PCFG"


class TokenScores(NamedTuple):
    """What one model makes of the test sentences, and what it costs."""

    probs: Floats  # of each token's type, which for an unknown word is its class
    parameters: int
    seconds: dict[str, float]


class ScoredSentences(NamedTuple):
    """The sentences that were scored. Each field has a number for each sentence."""

    tokens: Ints  # its words and its end
    times: Ints  # how often it occurs
    unknown: Ints  # its unknown words
    spelling: Floats  # the log-probability of those words given their classes, in every model


def without_failures(corpus: Corpus, failures: Sequence[Failure]) -> Corpus:
    """A corpus less its failures, which are logged."""
    failed = {sentence for sentence, _ in failures}
    kept = [sentence for sentence in corpus.sentences if sentence not in failed]
    if not kept:
        raise nothing_parses(corpus, failures)
    for sentence, reason in failures:
        report(reason, corpus.source, sentence.line)
    return Corpus(kept, corpus.source)


class Baselines:
    """A PLCG and a PCFG from `train`, and n-grams up to `order` over the same vocabulary."""

    def __init__(
        self, train: Callable[[Kind], GrammarModel], sentences: Sequence[Sentence], order: int
    ) -> None:
        self.clocks = defaultdict[str, Training](Training)
        self.grammars: dict[str, GrammarModel] = {}
        self.ngrams: dict[str, NGram] = {}
        for name, kind in zip(GRAMMARS, get_args(Kind), strict=True):
            with self.clocks[name].timing("train"):
                self.grammars[name] = train(kind)
        # Types depend on words and their tags alone, so both grammars have the same ones.
        self.formalism = self.grammars["PLCG"].engine.chart_model.formalism
        types = self._types(sentences)
        times = ints([sentence.times for sentence in sentences])
        stand_in = self._stand_ins(types)
        for smoothing in get_args(Smoothing):
            for n in range(min(2, order), order + 1):
                with self.clocks[name := f"{smoothing} {n}-gram"].timing("train"):
                    self.ngrams[name] = NGram(types, n, smoothing, stand_in, times)

    def _types(self, sentences: Sequence[Sentence]) -> list[tuple[int, ...]]:
        return [self.formalism.vocabulary.observe(sentence).tokens for sentence in sentences]

    def _stand_ins(self, types: list[tuple[int, ...]]) -> Ints:
        """Count each word that was seen once as its class, so that n-grams learn unknown words."""
        stand_in = np.arange(self.formalism.vocabulary.size)
        if lexicon := self.formalism.lexicon:
            counts = np.bincount(np.fromiter(chain.from_iterable(types), np.int64))
            for t in np.flatnonzero(counts == 1).tolist():
                stand_in[t] = lexicon.class_types(lexicon.words[t])[0]
        return stand_in

    def score(
        self, corpus: Corpus, threads: int | None
    ) -> tuple[dict[str, TokenScores], ScoredSentences]:
        """The scores on the sentences that both grammars parse."""
        readings, clocks = {}, self.clocks
        for clock in clocks.values():
            clock.seconds.pop("score", None)
        for name, model in self.grammars.items():
            with clocks[name].timing("score"):
                readings[name] = model.readings(corpus, threads=threads)
        reasons = [a.reason or b.reason for a, b in zip(*readings.values(), strict=True)]
        failures = [Failure(s, r) for s, r in zip(corpus.sentences, reasons, strict=True) if r]
        parsed = without_failures(corpus, failures)
        types, scored = self._types(parsed.sentences), {}
        vocabulary, tokens = (
            self.formalism.vocabulary,
            ints([len(sentence) + 1 for sentence in types]),
        )
        spelling = np.zeros(tokens.sum())
        if by_word := vocabulary.spelling(parsed.sentences):
            spelling[:] = list(chain.from_iterable((*log_probs, 0) for log_probs in by_word))
        for name, model in self.grammars.items():
            kept = compress(readings[name], (not reason for reason in reasons))
            bits = np.array([x for reading in kept for x in reading.surprisal], float)
            probs = np.exp(-bits * np.log(2) - spelling)
            scored[name] = TokenScores(probs, model.parameters, clocks[name].seconds)
        for name, ngram in self.ngrams.items():
            with clocks[name].timing("score"):
                probs = ngram.probs(types)
            scored[name] = TokenScores(probs, ngram.parameters, clocks[name].seconds)
        unknown = [sum(not vocabulary.is_known(w) for w in one.words) for one in parsed.sentences]
        by_sentence = np.add.reduceat(spelling, offsets(tokens)[:-1])
        return scored, ScoredSentences(tokens, ints(parsed.times), ints(unknown), by_sentence)
