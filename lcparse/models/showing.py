"""What a PLCG or a PCFG has learned, switch by switch."""

from collections.abc import Iterator, Sequence

import numpy as np

from lcparse.arrays import Ints, distinct
from lcparse.chart.factored import NONE
from lcparse.chart.family import EMPTY, NONEMPTY
from lcparse.chart.model import ChartModel
from lcparse.errors import InputError
from lcparse.formats.grammars.notation import format_production, format_symbol
from lcparse.grammar.rules import Production, Word
from lcparse.models.plcg import PLCG
from lcparse.models.sentences import Shown

_OTHERS = ("attach", "project", "empty", "not empty")


class Names:
    def __init__(self, model: ChartModel) -> None:
        self.family = family = model.family
        joints = [f"joint<{number}>" for number in range(family.core.joints)]
        self.nonterminals = [*family.grammar.nonterminals, *joints]
        self.symbols: list[str | Word] = [
            *self.nonterminals,
            *map(Word, reversed(family.grammar.words)),
        ]
        self.goals = [self.nonterminals[a] for a in family.rules.number.argsort()]

    def _rule(self, lhs: int, rhs: Sequence[int]) -> str:
        return format_production(Production(self.nonterminals[lhs], [self.symbols[x] for x in rhs]))

    def of(self, outcome: int) -> tuple[str, str, str]:
        """The symbol that an outcome's switch belongs to, the switch, and the outcome."""
        family = self.family
        if family.lexicon and outcome < family.entries:
            tag = family.grammar.words[family.emitter[outcome]]
            word = family.lexicon.name(family.lexicon.entry_types[outcome])
            return tag, f"emit({format_symbol(Word(tag))})", word
        outcome -= family.entries
        if isinstance(family, PLCG):
            number, event = divmod(outcome, family.events)
            goal = self.goals[number]
            if event >= family.others:
                switch = "attach" if event < family.others + 2 else "empty"
                return goal, f"{switch}({format_symbol(goal)})", _OTHERS[event - family.others]
            if event >= family.firsts:
                first = Word(family.grammar.words[event - family.firsts])
                return goal, f"first({format_symbol(goal)})", format_symbol(first)
            lhs, rhs = family.core.rules[event]
            if family.rules.corner[event] != NONE:
                corner = format_symbol(self.symbols[rhs[0]])
                return goal, f"lc({format_symbol(goal)}, {corner})", self._rule(lhs, rhs)
        else:
            lhs, rhs = family.grammar.rules[outcome]
        return self.nonterminals[lhs], format_symbol(self.nonterminals[lhs]), self._rule(lhs, rhs)


def _outcomes(model: ChartModel) -> Ints:
    """All the outcomes of a PCFG. Those of a trained PLCG are too many: the ones it has met."""
    family, layers = model.family, model.estimate.layers
    if not isinstance(family, PLCG):
        return np.arange(family.entries + len(family.grammar.rules))
    found = [np.arange(family.entries), *(layer.outcomes for layer in layers)]
    if not layers:
        keys = np.append([EMPTY, NONEMPTY], family.rule_keys + model.charts.layout.keys)
        found.append(family.weights(keys).outcomes)
    return distinct(np.concatenate(found))


def listing(switch: str, shown: dict[str, float], others: int) -> Shown:
    lines = [switch, *(f"  {prob:8.6f}  {outcome}" for outcome, prob in shown.items())]
    if others:
        lines.append(f"  {max(0, 1 - sum(shown.values())):8.6f}  ({others:,} more)")
    return Shown("\n".join(lines), {"switch": switch, "outcomes": shown, "others": others})


def show(model: ChartModel, top: int | None, symbols: Sequence[str]) -> Iterator[Shown]:
    family, names, outcomes = model.family, Names(model), _outcomes(model)
    for symbol in set(symbols).difference(names.nonterminals, family.grammar.words):
        raise InputError(f"the model has no symbol '{symbol}'")
    switch, probs, choices = (
        family.switch(outcomes),
        model.probs(outcomes),
        family.choices(outcomes),
    )
    # Under each goal, `first` and `attach` come before `lc`. Switches with no choice come last.
    rank = switch
    if isinstance(family, PLCG):
        goal, corner = np.divmod(switch - len(family.grammar.words), family.rules.symbols + 3)
        rank = goal * (family.rules.symbols + 3) + (corner + 3) % (family.rules.symbols + 3)
    order = np.lexsort((-probs, rank, choices == 1, outcomes < family.entries))
    for own in np.split(order, np.flatnonzero(np.diff(switch[order])) + 1) if len(order) else ():
        symbol, name, _ = names.of(outcomes[own[0]])
        if symbols and symbol not in symbols:
            continue
        shown = {names.of(outcomes[o])[2]: float(probs[o]) for o in own[:top]}
        yield listing(name, shown, int(choices[own[0]]) - len(shown))
