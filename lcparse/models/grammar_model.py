"""The PLCG and the PCFG as programs use them, with NLTK's grammars and trees."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice, zip_longest
from typing import TYPE_CHECKING

import numpy as np

from lcparse.arrays import Floats
from lcparse.chart import scoring
from lcparse.chart.corpus import Observed, word_weight
from lcparse.chart.decode.parses import Decoder, Parse
from lcparse.chart.model import ChartModel
from lcparse.chart.vocabulary import MAX_WORDS, Unreadable
from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence
from lcparse.formats.model_file import Stored
from lcparse.formats.treebanks.conventions import Conventions, Leaves
from lcparse.formats.trees import format_tree
from lcparse.grammar.lexicon import has_second_routes
from lcparse.grammar.partition import finite_mass
from lcparse.grammar.rules import Grammar
from lcparse.learn.progress import Training
from lcparse.messages import log, report
from lcparse.models import saving
from lcparse.models.formalisms import chart_model_of, exported, for_counting, weighted_grammar
from lcparse.models.sentences import CorpusLike, Scores, SentenceLike, SentenceModel, Shown
from lcparse.tree import Tree

if TYPE_CHECKING:
    import nltk

    from lcparse.chart.decode.constituents import Constituents
    from lcparse.chart.prefix.incremental import IncrementalParser, Prefix, Reading
    from lcparse.evaluate.brackets import BracketScores
    from lcparse.formats.treebanks.reading import TreebankSource
    from lcparse.learn.settings import Scheduler


def _to_nltk(parse: Parse) -> nltk.Tree | None:
    from lcparse.formats.nltk_objects import tree_to_nltk

    if parse.tree is None:
        return None
    return tree_to_nltk(parse.tree, -math.inf if parse.fallback else parse.log_prob)


class GrammarModel(SentenceModel):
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
        self.conventions = Conventions()  # by which its treebank was read

    @classmethod
    def of(cls, grammar: Grammar) -> GrammarModel:
        model = cls(chart_model_of("pcfg", grammar))
        model.is_grammar = True
        return model

    def __repr__(self) -> str:
        return f"<{self.kind.upper()} with {len(self.chart_model.formalism.grammar.rules):,} rules>"

    @property
    def kind(self) -> str:
        """Which model this is: "plcg" or "pcfg"."""
        return self.chart_model.formalism.kind

    @property
    def parameters(self) -> int:
        return self.chart_model.parameters

    @property
    def summed_model(self) -> ChartModel:
        """The model for jobs that sum over all trees: this one, unless it has hidden states."""
        return self.chart_model

    @property
    def pruned(self) -> bool:
        """Whether `summed_model` leaves rare rules out, so that its figures are approximate."""
        return False

    def word_weight(self, word: str) -> float:
        return word_weight(self.chart_model.formalism, word)

    @cached_property
    def decoder(self) -> Decoder:
        return Decoder(self.summed_model)

    def is_known(self, word: str) -> bool:
        """Whether a word is in the vocabulary. A treebank model spells out any other."""
        return self.chart_model.formalism.vocabulary.is_known(word)

    def grammar(self) -> nltk.CFG:
        """The grammar. For a PCFG it is an `nltk.PCFG` with the model's probabilities.

        A PLCG's probabilities do not belong to rules alone; `pcfg` gives a grammar that has them.
        """
        from lcparse.formats.nltk_objects import grammar_to_nltk

        return grammar_to_nltk(exported(self.summed_model))

    def pcfg(self) -> nltk.PCFG:
        """The PCFG that gives each sentence this model's probability.

        For a PLCG, a symbol `NP/S` is an `NP` on the left spine of the goal `S`.
        """
        from lcparse.formats.nltk_objects import grammar_to_nltk

        return grammar_to_nltk(exported(self.summed_model, probs=True))

    @cached_property
    def mass(self) -> float:
        """The total probability of all sentences. Derivations that never end take the rest.

        A model that was estimated on whole trees loses none (Chi & Geman 1998).
        """
        model = self.chart_model
        if model.formalism.lexicon or self.has_states or not model.charts.has_layout:
            return 1.0
        return finite_mass(weighted_grammar(model))

    @cached_property
    def constituents(self) -> Constituents:
        from lcparse.chart.decode.constituents import Constituents

        return Constituents(self.decoder)

    @cached_property
    def reader(self) -> IncrementalParser:
        from lcparse.chart.prefix.incremental import IncrementalParser

        return IncrementalParser(self.summed_model)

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
        probs: bool = True,
    ) -> Iterator[Parse]:
        """A parse of each sentence, in plain trees. `summed` asks for `sentence_log_prob` too.

        Without `probs` the parses have no probabilities, which saves spelling out unknown words.
        """
        if decode == "best":
            parses = self._best(sentences, threads, summed)
        elif decode == "constituents":
            found = self.constituents.best(sentences, threads)
            parses = (parse._replace(approximate=self.pruned) for parse in found)
        else:
            raise InputError(f"there is no decoding '{decode}'; choose best or constituents")
        if not probs:
            return (parse._replace(log_prob=None, sentence_log_prob=None) for parse in parses)
        spelling = self._spelling(sentences)
        return map(Parse.times, parses, spelling.tolist()) if spelling.any() else parses

    def _spelling(self, sentences: Sequence[Sentence]) -> Floats:
        """Charts score an unknown word's class. This is what its spelling adds, by sentence."""
        by_word = self.chart_model.formalism.vocabulary.spelling(sentences)
        return np.array(list(map(sum, by_word))) if by_word else np.zeros(len(sentences))

    def parse(
        self, sentence: SentenceLike, *, form: str = "tokens", decode: str = "best"
    ) -> nltk.Tree | None:
        """The most probable tree, as a `ProbabilisticTree`, or None if there is none.

        With `decode="constituents"` it is the tree with the most expected correct constituents.
        A treebank model always gives a tree: a fallback one has probability 0.
        """
        return self.parse_all([self.sentence(sentence, form)], decode=decode)[0]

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
        from lcparse.models.remote import decoding

        sentences, source = self.read(corpus, form)
        trees = []
        with decoding(self, decode, threads, scheduler) as parses:
            for sentence, parse in zip(sentences, parses(sentences), strict=True):
                if parse.reason:
                    report(parse.reason, source, sentence.line)
                trees.append(_to_nltk(parse))
        return trees

    def ranked(self, sentence: Sentence, n: int | None = None) -> Iterator[Parse]:
        """`parses` in plain trees. If there are none, what `decode` gives is the only one."""
        self.warn_of_repeated_trees()
        spelling, seen = float(self._spelling([sentence])[0]), set[str]()
        with suppress(Unreadable):
            for parse in self._ranked(sentence) if n != 0 else ():
                if parse.tree and (text := format_tree(parse.tree)) not in seen:
                    seen.add(text)
                    yield parse.times(spelling)
                    if len(seen) == n:
                        return
        if not seen and n != 0:
            yield from self.decode([sentence])

    def warn_of_repeated_trees(self) -> None:
        """Say once that this model has several derivations of some trees, if it has."""
        if self._repeats_trees:
            self._repeats_trees = False
            log.warning(
                "This model, from lcparse 0.1, derives some trees in several ways. Train it again "
                "for exact counts of trees, and exact probabilities of each."
            )

    @cached_property
    def _repeats_trees(self) -> bool:
        formalism = self.chart_model.formalism
        return bool(
            formalism.lexicon and has_second_routes(formalism.lexicon, formalism.grammar.words)
        )

    def parses(
        self, sentence: SentenceLike, n: int | None = None, *, form: str = "tokens"
    ) -> Iterator[nltk.Tree]:
        """The `n` best trees, or all, which may have no end. Each is found when it is asked for."""
        for parse in self.ranked(self.sentence(sentence, form), n):
            if parse.reason:
                log.warning("%s", parse.reason)
            if parse.tree:
                yield _to_nltk(parse)

    def _reported(self, sentence: Sentence) -> None:
        """Log why a sentence has nothing to give."""
        log.warning("%s", Observed(self.summed_model.charts, [sentence]).reason(0))

    def sample_parses(
        self, sentence: SentenceLike, n: int = 1, *, seed: int = 0, form: str = "tokens"
    ) -> list[nltk.Tree]:
        """Trees of a sentence, each drawn with its probability given the sentence.

        Different sentences get independent draws from one `seed`.
        """
        sentence, trees = self.sentence(sentence, form), []
        with suppress(Unreadable):
            trees = self.decoder.samples(sentence, n, seed)
        if n and not trees:
            self._reported(sentence)
        return [_to_nltk(Parse(tree)) for tree in trees]

    def spans(
        self, sentence: SentenceLike, least: float = 0, *, form: str = "tokens"
    ) -> dict[tuple[str, int, int], float]:
        """The posterior of each (label, start, end) above `least`, likeliest first.

        It is the probability that the tree has such a constituent, given the sentence.
        """
        found = next(self.constituents.posteriors([sentence := self.sentence(sentence, form)]))
        charts, length = self.summed_model.charts, len(sentence.words)
        if not charts.fits(length):
            log.warning("%s", charts.refusal(length))
        elif not found:
            self._reported(sentence)
        return self.constituents.spans(found, least) if found else {}

    def evaluate(
        self,
        treebank: TreebankSource,
        *,
        decode: str = "best",
        gold_tags: bool = False,
        function_tags: bool = False,
        leaves: Leaves | None = None,
        drop: Collection[str] | None = None,
        skip_broken: bool = False,
        punctuation: Collection[str] | None = None,
        threads: int | None = None,
        encoding: str = "utf-8",
    ) -> BracketScores:
        """Parse a treebank's sentences, and score the parses as EVALB does.

        With `function_tags`, whole labels are compared. `leaves`, `drop` and `skip_broken` are
        those of `read_treebank`, and the first two default to what the model was trained with.
        """
        from lcparse.evaluate.brackets import score_brackets
        from lcparse.formats.treebanks.reading import read_treebank, sentence_of

        reading = vars(self.conventions.updated(leaves, drop))
        gold = read_treebank(
            treebank, encoding, function_tags=function_tags, skip_broken=skip_broken, **reading
        )
        if gold_tags and not self.chart_model.formalism.lexicon:
            raise InputError("gold tags need a model trained on a treebank")
        sentences = [sentence_of(tree, gold_tags) for tree in gold]
        parses = list(self.decode(sentences, decode, threads, probs=False))
        for number, parse in enumerate(parses, 1):
            if parse.reason:
                report(parse.reason, f"tree {number}", None)
        return score_brackets(gold, [parse.tree for parse in parses], punctuation, function_tags)

    def surprisal(self, sentence: SentenceLike, *, form: str = "tokens") -> list[float | None]:
        """The surprisal in bits of each word and then of the end; None from an impossible word."""
        return self.readings([self.sentence(sentence, form)])[0].surprisal

    def readings(
        self, corpus: CorpusLike, *, form: str = "tokens", threads: int | None = None
    ) -> list[Reading]:
        """Each sentence's surprisal, entropy and stack depth, word by word."""
        return list(self.reader.read(self.read(corpus, form).sentences, threads))

    def start(self, words: SentenceLike = (), *, form: str = "tokens") -> Prefix:
        """The state after some first words, to feed more to or to ask what comes next."""
        state, sentence = self.reader.start(), self.sentence(words, form)
        for word, tag in zip_longest(sentence.words, sentence.tags or ()):
            state = state.feed(word, tag)
        return state

    def sample(
        self, n: int, seed: int = 0, prefix: Sequence[str] = (), length: int | None = None
    ) -> Iterator[Tree]:
        from lcparse.chart.decode.sampling import Sampler

        if n < 0 or seed < 0 or not 0 <= (length or 0) <= MAX_WORDS:
            raise InputError(f"n and seed must be from 0 up, and length from 0 to {MAX_WORDS:,}")
        sampler = Sampler(self.summed_model, np.random.default_rng(seed))
        return islice(sampler.trees_given(Sentence(tuple(prefix)), length), n)

    def count(self, sentence: SentenceLike, *, form: str = "tokens") -> int | float:
        """The number of trees of a sentence under the grammar, which may be `math.inf`."""
        self.warn_of_repeated_trees()
        parses, reason = scoring.count_parses(
            for_counting(self.chart_model), [self.sentence(sentence, form)]
        )[0]
        if parses is None:
            raise InputError(str(reason))
        if reason:
            log.warning("%s", reason)
        return parses

    def score(
        self, corpus: CorpusLike, *, form: str = "tokens", threads: int | None = None
    ) -> Scores:
        sentences = self.read(corpus, form).sentences
        scores = scoring.score(self.summed_model, sentences, threads)
        return scores._replace(log_probs=scores.log_probs + self._spelling(sentences))

    def stored(self) -> Stored:
        kind, fields, arrays, _ = saving.store(self.chart_model)
        return Stored(kind, fields | {"conventions": vars(self.conventions)}, arrays)

    def show(self, top: int | None = None, symbols: Sequence[str] = ()) -> Iterator[Shown]:
        from lcparse.models.showing import show

        return show(self.chart_model, top, symbols)


def restore(stored: Stored) -> GrammarModel:
    return GrammarModel(saving.restore(stored))
