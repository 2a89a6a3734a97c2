"""An NLTK parser, to stand in for `ViterbiParser` and `InsideChartParser`."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import nltk

from lcparse.formats.corpus import Form
from lcparse.grammar.rules import canonical
from lcparse.models.grammar_model import GrammarLike, GrammarModel
from lcparse.models.sentences import SentenceLike
from lcparse.tree import fold


def _key(lhs: nltk.Nonterminal, rhs: Iterable[Any]) -> tuple[Any, ...]:
    """A rule, whichever of the equivalent ways its words are written in."""
    return lhs, *(canonical(x) if isinstance(x, str) else x for x in rhs)


class LeftCornerParser(nltk.parse.ParserI):  # type: ignore[misc]
    """Yields `ProbabilisticTree`s, best first, under an NLTK grammar, a model or either's file.

    Like `InsideChartParser` it yields every parse; with `n_best=1` it yields the best alone, like
    `ViterbiParser`. The search is exact and silent, so `beam_size` and `trace` change nothing.
    """

    def __init__(
        self, grammar: GrammarLike, beam_size: int = 0, trace: int = 0, *, n_best: int | None = None
    ) -> None:
        self.model, self.n_best = GrammarModel.load(grammar), n_best
        self._grammar = grammar if isinstance(grammar, nltk.CFG) else None

    def grammar(self) -> nltk.CFG:
        if self._grammar is None:
            self._grammar = self.model.grammar()
        return self._grammar

    def trace(self, trace: int = 2) -> None:
        """Accepted as NLTK's parsers accept it."""

    def parse(
        self, sent: SentenceLike, *args: Any, form: Form = "tokens", **kwargs: Any
    ) -> Iterator[Any]:
        """As in NLTK, a word that the grammar lacks raises a ValueError."""
        sentence = self.model.sentence(sent, form)
        self.model.engine.chart_model.formalism.vocabulary.observe(sentence)
        trees = self.model.parses(sentence, self.n_best)
        return map(self._with_probs, trees) if self._log_probs else trees

    @cached_property
    def _log_probs(self) -> dict[tuple[Any, ...], float]:
        """Of each rule, in bits, if trees are made of a PCFG's own rules."""
        model = self.model.engine.chart_model
        if model.formalism.lexicon or self.model.engine.has_states or model.grammar().probs is None:
            return {}
        rules = (rule for rule in self.model.grammar().productions() if rule.prob())
        return {_key(rule.lhs(), rule.rhs()): rule.logprob() for rule in rules}

    def _with_probs(self, tree: nltk.Tree) -> nltk.Tree:
        """With a probability at every node, as NLTK's parsers give."""

        def node(label: str, children: list[Any]) -> Any:
            rhs = (x if isinstance(x, str) else nltk.Nonterminal(x.label()) for x in children)
            below = sum(x.logprob() for x in children if not isinstance(x, str))
            own = self._log_probs[_key(nltk.Nonterminal(label), rhs)]
            return nltk.ProbabilisticTree(label, children, logprob=own + below)

        return fold(tree, node, lambda one: (one.label(), one))
