"""The PLCG and the PCFG as programs use them, with NLTK's grammars and trees."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, cast

from lcparse.chart import counting
from lcparse.chart.corpus import word_weight
from lcparse.chart.model import ChartModel
from lcparse.errors import InputError
from lcparse.formats.corpus import Form
from lcparse.formats.model_file import Stored
from lcparse.formats.treebanks.conventions import Conventions, Leaves
from lcparse.grammar.partition import finite_mass
from lcparse.grammar.rules import Grammar
from lcparse.messages import log, report
from lcparse.model.base import Path
from lcparse.model.posterior import Posterior
from lcparse.models import saving
from lcparse.models.engine import Decoding, Engine
from lcparse.models.formalisms import (
    chart_model_of,
    converted,
    exported,
    for_counting,
    weighted_grammar,
)
from lcparse.models.grammar_definition import GrammarDefinition
from lcparse.models.grammar_sources import grammar_from
from lcparse.models.sentences import CorpusLike, SentenceLike
from lcparse.models.tree_posterior import TreePosterior, to_nltk
from lcparse.tree import Tree

if TYPE_CHECKING:
    import nltk

    from lcparse.chart.prefix.incremental import Prefix, Reading
    from lcparse.evaluate.brackets import BracketScores
    from lcparse.formats.treebanks.reading import TreebankSource
    from lcparse.learn.settings import Scheduler

Kind: TypeAlias = Literal["plcg", "pcfg"]
GrammarLike: TypeAlias = "Path | nltk.CFG | Grammar | GrammarModel"


class GrammarModel(GrammarDefinition, kinds=["plcg", "pcfg"]):
    """A probabilistic left-corner grammar (PLCG) or a PCFG.

    Get one from `lcparse.load`, `lcparse.train` or `lcparse.train_treebank`. A *sentence* is a
    string, a list of words, or a list of (word, tag). A *corpus* is a list of sentences or the path
    of a file. Wherever a method takes `form`, that says how strings are written.

    Examples
    --------
    >>> import lcparse, nltk
    >>> model = lcparse.load(nltk.PCFG.fromstring("S -> S S [0.25] | 'a' [0.75]"))
    >>> model.count("a a a")
    2
    >>> print(model.parse("a a"))
    (S (S a) (S a)) (p=0.140625)
    """

    description = "a PLCG or a PCFG"

    def __init__(self, engine: Engine) -> None:
        self.engine = engine  # the algorithms, which are no part of the public API
        self.is_grammar = False  # whether it is a grammar as written, and not a trained model
        self.trees = 0  # that it was just trained on
        self.conventions = Conventions()  # by which its treebank was read

    @classmethod
    def from_source(cls, source: Any, encoding: str = "utf-8") -> Self:
        model = cls(Engine(chart_model_of("pcfg", grammar_from(source, encoding))))
        model.is_grammar = True
        return model

    def _with_chart_model(self, chart_model: ChartModel) -> Self:
        model = type(self)(Engine(chart_model))
        model.conventions = self.conventions
        return model

    def __repr__(self) -> str:
        rules = self.engine.chart_model.formalism.grammar.rules
        return f"<{self.kind.upper()} with {len(rules):,} rules>"

    @property
    def kind(self) -> Kind:
        """Which model this is: "plcg" or "pcfg"."""
        return cast(Kind, self.engine.chart_model.formalism.kind)

    def converted(self, kind: Kind) -> Self:
        """The same distribution as a model of another kind, from which `fit` can go on.

        Every PCFG is a PLCG, but a PLCG cannot become a PCFG over the same rules. A grammar with
        no probabilities becomes the model whose own switches are uniform.
        """
        if self.engine.has_states:
            raise InputError("a model with hidden states cannot be trained further")
        return self._with_chart_model(converted(self.engine.chart_model, kind))

    @property
    def parameters(self) -> int:
        """The number of probabilities that the model stores.

        A PLCG stores the outcomes that training met, and any PCFG that it backs off to.
        """
        return self.engine.chart_model.parameters

    @cached_property
    def mass(self) -> float:
        """The total probability of all sentences. Derivations that never end take the rest.

        A model that was estimated on whole trees loses none (Chi & Geman 1998).
        """
        model = self.engine.chart_model
        if model.formalism.lexicon or self.engine.has_states or not model.charts.has_layout:
            return 1.0
        return finite_mass(weighted_grammar(model))

    def word_weight(self, word: str) -> float:
        return word_weight(self.engine.chart_model.formalism, word)

    def is_known(self, word: str) -> bool:
        """Whether a word is in the vocabulary. A treebank model spells out any other."""
        return self.engine.chart_model.formalism.vocabulary.is_known(word)

    def grammar(self) -> nltk.CFG:
        """The grammar. For a PCFG it is an `nltk.PCFG` with the model's probabilities.

        A PLCG's probabilities do not belong to rules alone; `pcfg` gives a grammar that has them.
        """
        from lcparse.formats.nltk_objects import grammar_to_nltk

        return grammar_to_nltk(exported(self.engine.summed_model))

    def pcfg(self) -> nltk.PCFG:
        """The PCFG that gives each sentence this model's probability.

        For a PLCG, a symbol `NP/S` is an `NP` on the left spine of the goal `S`.
        """
        from lcparse.formats.nltk_objects import grammar_to_nltk

        return grammar_to_nltk(exported(self.engine.summed_model, probs=True))

    def parse(
        self, sentence: SentenceLike, *, form: Form = "tokens", decode: Decoding = "best"
    ) -> nltk.Tree | None:
        """Find the best tree of one sentence.

        Parameters
        ----------
        sentence : str or list
            The sentence.
        form : {"tokens", "tagged", "raw", "text", "brackets"}
            How a string is written.
        decode : {"best", "constituents"}
            The most probable (Viterbi) tree, or the one with the most expected correct
            constituents.

        Returns
        -------
        nltk.ProbabilisticTree or None
            None if there is no parse, and the reason is logged. A treebank model then gives a flat
            fallback tree, whose probability is 0.
        """
        return self.parse_all([self.sentence(sentence, form)], decode=decode)[0]

    def parse_all(
        self,
        corpus: CorpusLike,
        *,
        form: Form = "tokens",
        decode: Decoding = "best",
        threads: int | None = None,
        scheduler: Scheduler | None = None,
    ) -> list[nltk.Tree | None]:
        """Parse every sentence of a corpus, which is much faster than one by one.

        Parameters
        ----------
        corpus : path or list
            The sentences.
        form, decode
            As for `parse`.
        threads : int, optional
            The default is all cores.
        scheduler : str or distributed.Client, optional
            A Dask cluster whose workers do the parsing.

        Returns
        -------
        list
            What `parse` gives for each sentence.
        """
        from lcparse.models.remote import decoding

        sentences, source = self.read(corpus, form)
        trees = []
        with decoding(self, decode, threads, scheduler) as parses:
            for sentence, parse in zip(sentences, parses(sentences), strict=True):
                if parse.reason:
                    report(parse.reason, source, sentence.line)
                trees.append(to_nltk(parse))
        return trees

    def posterior(self, sentence: SentenceLike, *, form: Form = "tokens") -> Posterior[nltk.Tree]:
        """The distribution over a sentence's trees.

        Examples
        --------
        >>> import lcparse, nltk
        >>> model = lcparse.load(nltk.PCFG.fromstring("S -> S S [0.25] | 'a' [0.75]"))
        >>> round(model.posterior("a a a").marginals()["S", 0, 2], 3)
        0.5
        """
        read = self.sentence(sentence, form)
        return TreePosterior(self.engine, read, lambda: self.score([read]))

    def parses(
        self, sentence: SentenceLike, n: int | None = None, *, form: Form = "tokens"
    ) -> Iterator[nltk.Tree]:
        """The k-best list: the `n` most probable trees, each found when it is asked for.

        With no `n` it gives all trees, which under a unary cycle have no end.
        """
        for parse in self.engine.ranked(self.sentence(sentence, form), n):
            if parse.reason:
                log.warning("%s", parse.reason)
            if parse.tree:
                yield to_nltk(parse)

    def sample_parses(
        self, sentence: SentenceLike, n: int = 1, *, seed: int = 0, form: Form = "tokens"
    ) -> list[nltk.Tree]:
        """Draw `n` trees of a sentence, each with its probability given the sentence.

        Different sentences get independent draws from one `seed`.
        """
        return self.posterior(sentence, form=form).sample(n, seed=seed)

    def spans(
        self, sentence: SentenceLike, least: float = 0, *, form: Form = "tokens"
    ) -> dict[tuple[str, int, int], float]:
        """The probability that each constituent is in the tree, given the sentence.

        Returns
        -------
        dict
            From (label, start, end) to its posterior, for those above `least`, likeliest first.
            Spans count words from 0, and leave out `end`.
        """
        return self.engine.spans(self.sentence(sentence, form), least)

    def count(self, sentence: SentenceLike, *, form: Form = "tokens") -> int | float:
        """The exact number of a sentence's trees, which is `math.inf` under a unary cycle."""
        self.engine.warn_of_repeated_trees()
        sentences = [self.sentence(sentence, form)]
        parses, reason = counting.count_parses(for_counting(self.engine.chart_model), sentences)[0]
        if parses is None:
            raise InputError(str(reason))
        if reason:
            log.warning("%s", reason)
        return parses

    def evaluate(
        self,
        treebank: TreebankSource,
        *,
        decode: Decoding = "best",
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

        Parameters
        ----------
        treebank : path, NLTK corpus reader or list of trees
            The gold trees.
        decode : {"best", "constituents"}
            As for `parse`.
        gold_tags : bool
            Whether the parser is given the treebank's part-of-speech tags.
        function_tags : bool
            Whether whole labels, such as `NP-SBJ`, are compared.
        leaves, drop, skip_broken, encoding
            How to read the trees, as for `train_treebank`. The first two default to what the model
            was trained with.
        punctuation : collection of str, optional
            The tags of the words that are deleted before scoring.
        threads : int, optional
            The default is all cores.

        Returns
        -------
        BracketScores
            `f1`, `precision` and `recall`, from 0 to 100, also `by_label` and `by_length`.
        """
        from lcparse.evaluate.brackets import score_brackets
        from lcparse.formats.treebanks.reading import read_treebank, sentence_of

        reading = vars(self.conventions.updated(leaves, drop))
        gold = read_treebank(
            treebank, encoding, function_tags=function_tags, skip_broken=skip_broken, **reading
        )
        if gold_tags and not self.engine.chart_model.formalism.lexicon:
            raise InputError("gold tags need a model trained on a treebank")
        sentences = [sentence_of(tree, gold_tags) for tree in gold]
        parses = list(self.engine.decode(sentences, decode, threads, probs=False))
        for number, parse in enumerate(parses, 1):
            if parse.reason:
                report(parse.reason, f"tree {number}", None)
        return score_brackets(gold, [parse.tree for parse in parses], punctuation, function_tags)

    def surprisal(self, sentence: SentenceLike, *, form: Form = "tokens") -> list[float | None]:
        """The surprisal in bits of each word, and then of the end of the sentence.

        From a word that makes the sentence impossible, the values are None.

        Examples
        --------
        >>> import lcparse, nltk
        >>> lcparse.load(nltk.PCFG.fromstring("S -> 'a' [0.25] | 'b' [0.75]")).surprisal("a")
        [2.0, 0.0]
        """
        return self.readings([self.sentence(sentence, form)])[0].surprisal

    def readings(
        self, corpus: CorpusLike, *, form: Form = "tokens", threads: int | None = None
    ) -> list[Reading]:
        """Each sentence's surprisal, entropy and stack depth, word by word."""
        return list(self.engine.reader.read(self.read(corpus, form).sentences, threads))

    def start(self, words: SentenceLike = (), *, form: Form = "tokens") -> Prefix:
        """The state after some first words, to feed more to or to ask what comes next."""
        return self.engine.reader.start(self.sentence(words, form))

    def random_trees(
        self, n: int, seed: int = 0, prefix: Sequence[str] = (), length: int | None = None
    ) -> Iterator[Tree]:
        return self.engine.random_trees(n, seed, prefix, length)

    def stored(self) -> Stored:
        kind, fields, arrays, _ = saving.store(self.engine.chart_model)
        return Stored(kind, fields | {"conventions": vars(self.conventions)}, arrays)

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        model = cls(cls._restore_engine(stored))
        if saved := stored.fields.get("conventions"):  # version 1 has none
            model.conventions = Conventions().updated(**saved)
        return model

    @classmethod
    def _restore_engine(cls, stored: Stored) -> Engine:
        return Engine(saving.restore(stored))
