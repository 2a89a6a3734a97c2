"""What a PLCG or a PCFG has learned, switch by switch."""

from collections.abc import Iterator, Sequence

import numpy as np

from lcparse.chart.model import ChartModel
from lcparse.errors import InputError
from lcparse.models.sentences import Shown


def listing(switch: str, shown: dict[str, float], others: int) -> Shown:
    lines = [switch, *(f"  {prob:8.6f}  {outcome}" for outcome, prob in shown.items())]
    if others:
        lines.append(f"  {max(0, 1 - sum(shown.values())):8.6f}  ({others:,} more)")
    return Shown("\n".join(lines), {"switch": switch, "outcomes": shown, "others": others})


def show(model: ChartModel, top: int | None, symbols: Sequence[str]) -> Iterator[Shown]:
    formalism = model.formalism
    outcomes = formalism.listed_outcomes(model.used_outcomes)
    for symbol in set(symbols).difference(formalism.nonterminal_names, formalism.grammar.words):
        raise InputError(f"the model has no symbol '{symbol}'")
    switch, probs, choices = (
        formalism.switch(outcomes),
        model.probs(outcomes),
        formalism.choices(outcomes),
    )
    # Switches with no choice come last, but before the lexicon.
    rank = formalism.switch_order(switch)
    order = np.lexsort((-probs, rank, choices == 1, outcomes < formalism.entries))
    for own in np.split(order, np.flatnonzero(np.diff(switch[order])) + 1) if len(order) else ():
        symbol, name, _ = formalism.describe(outcomes[own[0]])
        if symbols and symbol not in symbols:
            continue
        shown = {formalism.describe(outcomes[o]).outcome: float(probs[o]) for o in own[:top]}
        yield listing(name, shown, int(choices[own[0]]) - len(shown))
