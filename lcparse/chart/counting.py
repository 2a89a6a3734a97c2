"""The number of parses of each sentence."""

from collections.abc import Sequence
from typing import NamedTuple

from lcparse.chart.corpus import Observed
from lcparse.chart.model import ChartModel
from lcparse.chart.planner import Batch
from lcparse.chart.vocabulary import MAX_WORDS
from lcparse.forest.derivations import count_derivations
from lcparse.formats.corpus import Sentence
from lcparse.run.threads import in_order


class Count(NamedTuple):
    parses: int | float | None  # an exact integer or infinity; None if too large to find
    reason: str | None = None


def count_parses(
    model: ChartModel, sentences: Sequence[Sentence], threads: int | None = None
) -> list[Count]:
    """The number of trees of each sentence, under a model from `for_counting`."""
    observed = Observed(model.charts, sentences)

    def work(batch: Batch) -> list[Count]:
        counts = []
        for part, forest in model.charts.packed_parts(observed.members(batch)):
            if forest is None:
                counts.append(Count(None, model.charts.refusal(len(part[0].tokens))))
            else:
                counts += map(
                    Count, count_derivations(model.formalism.tree_forest(forest, model.probs)[0])
                )
        return counts

    batches = model.charts.plan(observed.observations, False, packed=True)
    found = {-1: Count(0)}
    for batch, counts in zip(batches, in_order(work, batches, threads), strict=True):
        found.update(zip(batch.members.tolist(), counts, strict=True))
    return [
        Count(None if len(sentences[i].words) > MAX_WORDS else 0, observed.reason(i))
        if found[s].parses == 0
        else found[s]
        for i, s in enumerate(observed.which.tolist())
    ]
