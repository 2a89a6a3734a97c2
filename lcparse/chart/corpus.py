"""A corpus as one model sees it: its distinct observations, and why some sentences fail."""

from collections.abc import Sequence

import numpy as np

from lcparse.arrays import Ints, ints
from lcparse.chart.formalism import Formalism
from lcparse.chart.lattice import Observation
from lcparse.chart.planner import Batch, Charts
from lcparse.chart.vocabulary import Unreadable
from lcparse.forest.interface import Forest
from lcparse.formats.corpus import Sentence
from lcparse.model.data import Built


class SentenceBatch(list[Observation]):
    """Sentences whose forests are built together, and the planner's choice for them."""

    dense: bool
    density: float  # the planner's estimate of the edges that each split brings


def build_batch(charts: Charts, batch: SentenceBatch) -> Built:
    if batch.dense:
        return Built([(np.arange(len(batch)), charts.dense(batch))], {})
    charts.assume_density(batch.density)
    forests, failures, start = list[tuple[Ints, Forest]](), dict[int, str](), 0
    for part, forest in charts.packed_parts(batch):
        if forest is None:
            failures[start] = charts.refusal(len(part[0].tokens))
        else:
            forests.append((np.arange(start, start + len(part)), forest))
        start += len(part)
    return Built(forests, failures)


def no_parse_reason(charts: Charts, observation: Observation) -> str:
    """Why a sentence that could be read, and had room for its chart, has probability zero."""
    forest = charts.packed([observation], most=1000)
    if forest is None or len(forest.edges.head) or forest.roots.any():
        return "every parse has probability zero"
    if observation.brackets:
        return "no parse keeps to the brackets"
    hint = charts.start_hint
    return "no parse: the grammar does not derive these words" + (f"; {hint}" if hint else "")


class Observed:
    """Sentences as token numbers, each distinct one once.

    Sentence `i` is `observations[which[i]]`. If `which[i]` is -1 it has a word or a tag that the
    model lacks, and `unreadable[i]` says which.
    """

    def __init__(self, charts: Charts, sentences: Sequence[Sentence]) -> None:
        self.charts, self.sentences = charts, sentences
        self.unreadable: dict[int, str] = {}
        self.too_large: set[Observation] = set()
        places: dict[Observation, int] = {}
        which, observe = [], charts.formalism.vocabulary.observe
        for i, sentence in enumerate(sentences):
            try:
                which.append(places.setdefault(observe(sentence), len(places)))
            except Unreadable as reason:
                which.append(-1)
                self.unreadable[i] = str(reason)
        self.observations, self.which = list(places), ints(which)

    def members(self, batch: Batch) -> list[Observation]:
        return [self.observations[s] for s in batch.members.tolist()]

    def batches(self, reused: bool) -> tuple[list[SentenceBatch], Ints]:
        """The planner's batches, and each sentence's index in them, end to end, or -1."""
        planned, batches = self.charts.plan(self.observations, reused), []
        for batch in planned:
            batches.append(own := SentenceBatch(self.members(batch)))
            own.dense, own.density = batch.dense, self.charts.density
        order = np.concatenate([ints([]), *(batch.members for batch in planned)])
        return batches, np.append(order.argsort(), -1)[self.which]

    def reason(self, i: int) -> str:
        """Why sentence `i`, which has no probability, has none."""
        if i in self.unreadable:
            return self.unreadable[i]
        observation = self.observations[self.which[i]]
        if observation in self.too_large:
            return self.charts.refusal(len(observation.tokens))
        return no_parse_reason(self.charts, observation)


def word_weight(formalism: Formalism, word: str) -> float:
    """How usual a word is. In a lexicon it is the sum over tags of its probability."""
    type_, lexicon = formalism.vocabulary.known.get(word), formalism.lexicon
    if type_ is None or lexicon is None:
        return float(type_ is not None)
    return float(lexicon.probs[lexicon.at[type_] : lexicon.at[type_ + 1]].sum())
