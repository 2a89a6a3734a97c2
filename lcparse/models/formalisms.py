"""Choosing a formalism by name, and converting models between formalisms and to plain grammars."""

from dataclasses import replace

from lcparse.chart.estimate import Estimate
from lcparse.chart.formalism import Formalism
from lcparse.chart.model import ChartModel
from lcparse.chart.planner import Charts
from lcparse.errors import InputError
from lcparse.grammar.lexicon import Lexicon
from lcparse.grammar.partition import normalised
from lcparse.grammar.rules import Grammar
from lcparse.models.annotation import goal_annotated
from lcparse.models.pcfg import PCFG
from lcparse.models.plcg import PLCG

FORMALISMS: dict[str, type[Formalism]] = {"plcg": PLCG, "pcfg": PCFG}


def formalism_named(kind: str) -> type[Formalism]:
    if kind not in FORMALISMS:
        raise InputError(f"there is no model '{kind}'; choose {' or '.join(FORMALISMS)}")
    return FORMALISMS[kind]


def chart_model_of(kind: str, grammar: Grammar, lexicon: Lexicon | None = None) -> ChartModel:
    """The model that equals this PCFG, or that has uniform switches if it has no probabilities."""
    formalism = formalism_named(kind)(grammar, lexicon)
    return ChartModel(Charts(formalism), Estimate(uniform=grammar.probs is None))


def converted(model: ChartModel, kind: str) -> ChartModel:
    """The same model in another formalism. Uniform switches become that formalism's own."""
    formalism = model.formalism
    if kind == formalism.kind:
        return model
    grammar = model.grammar()
    if grammar.probs is None:
        raise InputError("a PLCG cannot go on as a PCFG; train from its grammar instead")
    lexicon = formalism.lexicon and replace(formalism.lexicon, probs=model.emissions[:-1])
    return chart_model_of(kind, grammar if model.estimate.layers else formalism.grammar, lexicon)


def for_counting(model: ChartModel) -> ChartModel:
    """A PCFG with the same trees, whose forests have one derivation for each of them."""
    formalism = model.formalism
    if formalism.rule_probs(model.probs) is not None:
        return model
    return chart_model_of(PCFG.kind, formalism.grammar, formalism.lexicon)


def weighted_grammar(model: ChartModel) -> Grammar:
    """A weighted grammar in which every sentence has the model's probability."""
    grammar = model.grammar()
    return goal_annotated(model) if grammar.probs is None else grammar


def exported(model: ChartModel, probs: bool = False) -> Grammar:
    """The model's grammar, with rules for a treebank model's words.

    With `probs` it is always a PCFG, whose symbols carry their goal if need be.
    """
    grammar, lexicon = model.grammar(), model.formalism.lexicon
    if probs and grammar.probs is None:
        grammar = normalised(goal_annotated(model))
    return lexicon.under(grammar, model.emissions[:-1]) if lexicon else grammar
