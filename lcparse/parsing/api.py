"""The PLCG and the PCFG as programs use them, with NLTK's grammars and trees."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice, zip_longest
from typing import TYPE_CHECKING

from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence
from lcparse.formats.model_file import Stored
from lcparse.formats.trees import format_tree
from lcparse.grammar.rules import Grammar
from lcparse.learn.progress import Training
from lcparse.messages import log, report
from lcparse.model import CorpusLike, Model, Scores, SentenceLike, Shown, as_corpus, as_sentence
from lcparse.parsing import saving, scoring
from lcparse.parsing.corpus import Observed
from lcparse.parsing.decoding import Decoder, Parse
from lcparse.parsing.model import ChartModel
from lcparse.parsing.vocabulary import LONGEST, Unreadable
from lcparse.tree import Tree

if TYPE_CHECKING:
    import nltk

    from lcparse.evaluate.brackets import BracketScores
    from lcparse.formats.treebank import TreebankSource
    from lcparse.learn.settings import Scheduler
    from lcparse.parsing.constituents import Constituents
    from lcparse.parsing.prefixes import Prefix, Reader, Reading


def _to_nltk(parse: Parse) -> nltk.Tree | None:
    from lcparse.formats.nltk_objects import tree_to_nltk

    if parse.tree is None:
        return None
    return tree_to_nltk(parse.tree, -math.inf if parse.fallback else parse.log_prob)


class GrammarModel(Model):
    """A PLCG or a PCFG. Get one from `lcparse.load`, `lcparse.train` or `lcparse.train_treebank`.

    A sentence is a string of words between spaces, a list of words, or a list of (word, tag).
    A corpus is a list of sentences or the path of a file.
    """

    has_states = False

    def __init__(self, chart_model: ChartModel, training: Training | None = None) -> None:
        self.chart_model = chart_model
        self.training = training  # None unless the model was just trained by EM
        self.is_grammar = False  # whether it is a grammar as written, and not a trained model
        self.trees = 0  # that it was just trained on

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

    @property
    def parameters(self) -> int:
        """A PLCG stores the outcomes that training met, and any PCFG that it backs off to."""
        family, (uniform, layers) = self.chart_model.family, self.chart_model.estimate
        own = len(layers[-1].outcomes) if layers and family.kind == "plcg" else 0
        return own + family.entries + (0 if own and uniform else len(family.grammar.rules))

    @property
    def summed_model(self) -> ChartModel:
        """The model for jobs that sum over all trees: this one, unless it has hidden states."""
        return self.chart_model

    @property
    def pruned(self) -> bool:
        """Whether `summed_model` leaves rare rules out, so that its figures are approximate."""
        return False

    @cached_property
    def decoder(self) -> Decoder:
        return Decoder(self.summed_model)

    def is_known(self, word: str) -> bool:
        """Whether a word is in the vocabulary. A treebank model spells out any other."""
        return self.chart_model.family.vocabulary.is_known(word)

    def grammar(self) -> nltk.CFG:
        """The grammar. For a PCFG it is an `nltk.PCFG` with the model's probabilities."""
        from lcparse.formats.nltk_objects import grammar_to_nltk

        return grammar_to_nltk(self.summed_model.exported())

    @cached_property
    def constituents(self) -> Constituents:
        from lcparse.parsing.constituents import Constituents

        return Constituents(self.decoder)

    @cached_property
    def reader(self) -> Reader:
        from lcparse.parsing.prefixes import Reader

        return Reader(self.summed_model)

    def _best(
        self, sentences: Sequence[Sentence], threads: int | None, summed: bool
    ) -> Iterator[Parse]:
        return self.decoder.best(sentences, threads, summed)

    def _ranked(self, sentence: Sentence) -> Iterator[Parse]:
        return self.decoder.ranked(sentence)

    def decode(
        self,
        sentences: Sequence[Sentence],
        decode: str = "best",
        threads: int | None = None,
        summed: bool = False,
    ) -> Iterator[Parse]:
        """A parse of each sentence, in plain trees. `summed` asks for `sentence_log_prob` too."""
        if decode == "best":
            return self._best(sentences, threads, summed)
        if decode == "constituents":
            parses = self.constituents.best(sentences, threads)
            return (parse._replace(approximate=self.pruned) for parse in parses)
        raise InputError(f"there is no decoding '{decode}'; choose best or constituents")

    def parse(
        self, sentence: SentenceLike, *, form: str = "tokens", decode: str = "best"
    ) -> nltk.Tree | None:
        """The most probable tree, as a `ProbabilisticTree`, or None if there is none.

        With `decode="constituents"` it is the tree with the most expected correct constituents.
        A treebank model always gives a tree: a fallback one has probability 0.
        """
        return self.parse_all([as_sentence(sentence, form)], decode=decode)[0]

    def parse_all(
        self,
        corpus: CorpusLike,
        *,
        form: str = "tokens",
        decode: str = "best",
        threads: int | None = None,
        scheduler: Scheduler | None = None,
    ) -> list[nltk.Tree | None]:
        """`parse` for each sentence, much faster than one by one. Failures are logged.

        A `scheduler`, which is a Dask `Client` or an address, has its workers do the parsing.
        """
        from lcparse.parsing.remote import decoding

        sentences, source = as_corpus(corpus, form)
        trees = []
        with decoding(self, decode, threads, scheduler) as parses:
            for sentence, parse in zip(sentences, parses(sentences), strict=True):
                if parse.reason:
                    report(parse.reason, source, sentence.line)
                trees.append(_to_nltk(parse))
        return trees

    def ranked(self, sentence: Sentence, n: int | None = None) -> Iterator[Parse]:
        """`parses` in plain trees. If there are none, what `decode` gives is the only one."""
        seen = set[str]()  # a treebank model has several derivations of some trees
        with suppress(Unreadable):
            for parse in self._ranked(sentence) if n != 0 else ():
                if parse.tree and (text := format_tree(parse.tree)) not in seen:
                    seen.add(text)
                    yield parse
                    if len(seen) == n:
                        return
        if not seen and n != 0:
            yield from self.decode([sentence])

    def parses(self, sentence: SentenceLike, n: int | None = None) -> Iterator[nltk.Tree]:
        """The `n` best trees, or all, which may have no end. Each is found when it is asked for."""
        for parse in self.ranked(as_sentence(sentence), n):
            if parse.reason:
                log.warning("%s", parse.reason)
            if parse.tree:
                yield _to_nltk(parse)

    def _reported(self, sentence: Sentence) -> None:
        """Log why a sentence has nothing to give."""
        log.warning("%s", Observed(self.summed_model.charts, [sentence]).reason(0))

    def sample_parses(
        self, sentence: SentenceLike, n: int = 1, *, seed: int = 0
    ) -> list[nltk.Tree]:
        """Trees of a sentence, each drawn with its probability given the sentence."""
        sentence, trees = as_sentence(sentence), []
        with suppress(Unreadable):
            trees = self.decoder.samples(sentence, n, seed)
        if n and not trees:
            self._reported(sentence)
        return [_to_nltk(Parse(tree)) for tree in trees]

    def spans(self, sentence: SentenceLike, least: float = 0) -> dict[tuple[str, int, int], float]:
        """The posterior of each (label, start, end) above `least`, likeliest first.

        It is an expected count, which passes 1 only where a label can stand over itself.
        """
        found = next(self.constituents.posteriors([sentence := as_sentence(sentence)]))
        if not found:
            self._reported(sentence)
        return self.constituents.spans(found, least) if found else {}

    def evaluate(
        self,
        treebank: TreebankSource,
        *,
        decode: str = "best",
        gold_tags: bool = False,
        punctuation: Collection[str] | None = None,
        threads: int | None = None,
        encoding: str = "utf-8",
    ) -> BracketScores:
        """Parse a treebank's sentences, and score the parses as EVALB does."""
        from lcparse.evaluate.brackets import score_brackets
        from lcparse.formats.treebank import read_treebank, sentence_of

        gold = read_treebank(treebank, encoding)
        if gold_tags and not self.chart_model.family.lexicon:
            raise InputError("gold tags need a model trained on a treebank")
        parses = list(self.decode([sentence_of(tree, gold_tags) for tree in gold], decode, threads))
        for number, parse in enumerate(parses, 1):
            if parse.reason:
                report(parse.reason, f"tree {number}", None)
        return score_brackets(gold, [parse.tree for parse in parses], punctuation)

    def surprisal(self, sentence: SentenceLike) -> list[float | None]:
        """The surprisal in bits of each word and then of the end; None from an impossible word."""
        return self.readings([as_sentence(sentence)])[0].surprisal

    def readings(self, corpus: CorpusLike, *, threads: int | None = None) -> list[Reading]:
        """Each sentence's surprisal, entropy and stack depth, word by word."""
        return list(self.reader.read(as_corpus(corpus).sentences, threads))

    def start(self, words: SentenceLike = ()) -> Prefix:
        """The state after some first words, to feed more to or to ask what comes next."""
        state, sentence = self.reader.start(), as_sentence(words)
        for word, tag in zip_longest(sentence.words, sentence.tags or ()):
            state = state.feed(word, tag)
        return state

    def sample(
        self, n: int, seed: int = 0, prefix: Sequence[str] = (), length: int | None = None
    ) -> Iterator[Tree]:
        from lcparse.parsing.sampling import Sampler

        if n < 0 or seed < 0 or not 0 <= (length or 0) <= LONGEST:
            raise InputError(f"n and seed must be from 0 up, and length from 0 to {LONGEST:,}")
        trees = Sampler(self.summed_model, seed).trees_given(Sentence(tuple(prefix)), length)
        return islice(trees, n)

    def count(self, sentence: SentenceLike) -> int | float:
        """The number of trees of a sentence under the grammar, which may be `math.inf`."""
        parses, reason = scoring.count_parses(self.chart_model, [as_sentence(sentence)])[0]
        if parses is None:
            raise InputError(str(reason))
        if reason:
            log.warning("%s", reason)
        return parses

    def score(self, corpus: CorpusLike, *, threads: int | None = None) -> Scores:
        return scoring.score(self.summed_model, as_corpus(corpus).sentences, threads)

    def stored(self) -> Stored:
        return saving.store(self.chart_model)

    def show(self, top: int | None = None, symbols: Sequence[str] = ()) -> Iterator[Shown]:
        from lcparse.parsing.showing import show

        return show(self.chart_model, top, symbols)


def restore(stored: Stored) -> GrammarModel:
    return GrammarModel(saving.restore(stored))
