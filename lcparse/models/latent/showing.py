"""What hidden states have learned: a tag's typical words, and a phrase's typical children."""

from collections.abc import Iterator, Sequence

import numpy as np

from lcparse.arrays import ratio
from lcparse.errors import InputError
from lcparse.model.listing import Shown, listing
from lcparse.models.latent.refinement import Refinement, Unsplit
from lcparse.models.latent.tensors import PARENT, Tensors, has_states


def show(
    unsplit: Unsplit, refinement: Refinement, top: int | None, symbols: Sequence[str]
) -> Iterator[Shown]:
    """For each state, its share of its symbol and the shares of the outcomes drawn for it."""
    formalism, axes = unsplit.model.formalism, unsplit.axes
    rules, grammar, tensors = formalism.rules, formalism.grammar, Tensors(axes, refinement.states)
    titles = [*(formalism.nonterminal_names[a] for a in rules.core_symbol), *grammar.words]
    labels = [*((grammar.labels or titles)[a] for a in rules.core_symbol), *grammar.words]
    for name in set(symbols).difference(labels, titles):
        raise InputError(f"the model has no symbol '{name}'")
    shares = tensors.shares(refinement.counts)
    tags_first = np.roll(np.arange(rules.symbols), -rules.nonterminals)
    for symbol in tags_first[has_states(formalism)[tags_first]].tolist():
        if symbols and labels[symbol] not in symbols and titles[symbol] not in symbols:
            continue
        (outcomes,) = np.nonzero((axes.symbols[:, PARENT] == symbol) & (axes.given > 0))
        counts = [refinement.counts[tensors.at[o] : tensors.at[o + 1]] for o in outcomes]
        by_state = np.array(
            [row.reshape(-1, tensors.states[symbol]).sum(axis=0) for row in counts]
        ).T
        for state, row in enumerate(ratio(by_state, by_state.sum(axis=-1, keepdims=True))):
            order = np.argsort(-row, kind="stable")[:top]
            shown = {
                formalism.describe(axes.outcomes[outcomes[o]]).outcome: float(row[o]) for o in order
            }
            share = float(shares[tensors.first[symbol] + state])
            text, record = listing(f"{titles[symbol]}_{state}", shown, len(row) - len(shown))
            yield Shown(text.replace("\n", f"  ({share:.1%})\n", 1), record | {"share": share})
