"""The PLCG and the PCFG as programs use them, with NLTK's grammars and trees."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from lcparse.errors import InputError
from lcparse.formats.model_file import Stored
from lcparse.grammar.rules import Grammar
from lcparse.learn.progress import Training
from lcparse.messages import report
from lcparse.model import CorpusLike, Model, Scores, SentenceLike, Shown, as_corpus, as_sentence
from lcparse.parsing import saving, scoring
from lcparse.parsing.decoding import Decoder, Parse
from lcparse.parsing.model import ChartModel

if TYPE_CHECKING:
    import nltk


def _to_nltk(parse: Parse) -> nltk.ProbabilisticTree | None:
    from lcparse.formats.nltk_objects import tree_to_nltk

    if parse.tree is None:
        return None
    return tree_to_nltk(parse.tree, float("-inf") if parse.log_prob is None else parse.log_prob)


class GrammarModel(Model):
    """A PLCG or a PCFG. Get one from `lcparse.load`, `lcparse.train` or `lcparse.train_treebank`.

    A sentence is a string of words between spaces, a list of words, or a list of (word, tag).
    A corpus is a list of sentences or the path of a file.
    """

    def __init__(self, chart_model: ChartModel, training: Training | None = None) -> None:
        self.chart_model = chart_model
        self.training = training  # None unless the model was just trained by EM
        self.is_grammar = False  # whether it is a grammar as written, and not a trained model

    @classmethod
    def of(cls, grammar: Grammar) -> GrammarModel:
        model = cls(ChartModel.of("pcfg", grammar))
        model.is_grammar = True
        return model

    def __repr__(self) -> str:
        return f"<{self.kind.upper()} with {len(self.chart_model.family.grammar.rules):,} rules>"

    @property
    def kind(self) -> str:
        """Which model this is: "plcg" or "pcfg"."""
        return self.chart_model.family.kind

    @cached_property
    def decoder(self) -> Decoder:
        return Decoder(self.chart_model)

    def grammar(self) -> nltk.CFG:
        """The grammar. For a PCFG it is an `nltk.PCFG` with the model's probabilities."""
        from lcparse.formats.nltk_objects import grammar_to_nltk

        return grammar_to_nltk(self.chart_model.grammar())

    def parse(self, sentence: SentenceLike) -> nltk.ProbabilisticTree | None:
        """The most probable tree, or None. A treebank model's fallback tree has probability 0."""
        return self.parse_all([as_sentence(sentence)])[0]

    def parse_all(
        self, corpus: CorpusLike, *, threads: int | None = None
    ) -> list[nltk.ProbabilisticTree | None]:
        """`parse` for each sentence, much faster than one by one. Failures are logged."""
        sentences, source = as_corpus(corpus)
        trees = []
        for sentence, parse in zip(
            sentences, self.decoder.best(sentences, threads, summed=False), strict=True
        ):
            if parse.reason:
                report(parse.reason, source, sentence.line)
            trees.append(_to_nltk(parse))
        return trees

    def parses(
        self, sentence: SentenceLike, n: int | None = None
    ) -> Iterator[nltk.ProbabilisticTree]:
        """The `n` best trees, or all, which may have no end. Each is found when it is asked for."""
        return map(_to_nltk, islice(self.decoder.ranked(as_sentence(sentence)), n))

    def sample_parses(
        self, sentence: SentenceLike, n: int = 1, *, seed: int = 0
    ) -> list[nltk.ProbabilisticTree]:
        """Trees of a sentence, each drawn with its probability given the sentence."""
        return list(map(_to_nltk, self.decoder.samples(as_sentence(sentence), n, seed)))

    def count(self, sentence: SentenceLike) -> int | float:
        """The number of trees of a sentence under the grammar, which may be `math.inf`."""
        parses, reason = scoring.count_parses(self.chart_model, [as_sentence(sentence)])[0]
        if parses is None:
            raise InputError(str(reason))
        return parses

    def score(self, corpus: CorpusLike, *, threads: int | None = None) -> Scores:
        return scoring.score(self.chart_model, as_corpus(corpus).sentences, threads)

    def stored(self) -> Stored:
        return saving.store(self.chart_model)

    def show(self, top: int | None = None, symbols: Sequence[str] = ()) -> Iterator[Shown]:
        from lcparse.parsing.showing import show

        return show(self.chart_model, top, symbols)


def restore(stored: Stored) -> GrammarModel:
    return GrammarModel(saving.restore(stored))
