"""A corpus as one model sees it: its distinct observations, and why some sentences fail."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, ints, sums
from lcparse.chart.formalism import Formalism
from lcparse.chart.lattice import Observation
from lcparse.chart.planner import Batch, Charts
from lcparse.chart.vocabulary import Unreadable
from lcparse.forest.interface import Forest
from lcparse.formats.corpus import Sentence
from lcparse.model.data import Built, Failure
from lcparse.run.threads import in_order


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
    """Sentence `i` is `observations[which[i]]`, or could not be read if that place is -1."""

    def __init__(self, charts: Charts, sentences: Iterable[Sentence]) -> None:
        self.charts = charts
        # Sentences that are given as a stream are not kept.
        self.sentences = sentences if isinstance(sentences, Sequence) else ()
        self.unreadable: dict[int, str] = {}
        self.too_large: set[Observation] = set()
        places: dict[Observation, int] = {}
        which, observe = [], charts.formalism.vocabulary.observe
        self._counts: dict[int, int] = {}  # of the sentences that do not occur just once
        for i, sentence in enumerate(sentences):
            if sentence.times != 1:
                self._counts[i] = sentence.times
            try:
                which.append(places.setdefault(observe(sentence), len(places)))
            except Unreadable as reason:
                which.append(-1)
                self.unreadable[i] = str(reason)
        self.observations, self.which = list(places), ints(which)

    @property
    def times(self) -> Floats:
        """How often each observation occurs, by repeated lines and by their counts."""
        counts = np.ones(len(self.which))
        counts[list(self._counts)] = list(self._counts.values())
        return sums(self.which + 1, counts, 1)[1:]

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

    def parts(self, batch: Batch) -> list[tuple[Ints, Forest]]:
        """A batch's forests, each with the places of its observations."""
        if batch.dense:
            return [(batch.members, self.charts.dense(self.members(batch)))]
        found: list[tuple[Ints, Forest]] = []
        start = 0
        for part, forest in self.charts.packed_parts(self.members(batch)):
            if forest is None:
                self.too_large.update(part)
            else:
                found.append((batch.members[start : start + len(part)], forest))
            start += len(part)
        return found

    def forests(self, threads: int | None) -> Iterator[tuple[Ints, Forest]]:
        """Forests to keep and sweep many times."""
        for parts in in_order(self.parts, self.charts.plan(self.observations, True), threads):
            yield from parts

    def reason(self, i: int) -> str:
        """Why sentence `i`, which has no probability, has none."""
        if i in self.unreadable:
            return self.unreadable[i]
        observation = self.observations[self.which[i]]
        if observation in self.too_large:
            return self.charts.refusal(len(observation.tokens))
        return no_parse_reason(self.charts, observation)

    def failed(self, possible: Bools) -> list[int]:
        """The places of the sentences that are unreadable, or not `possible` as observations."""
        return list(np.flatnonzero(~np.append(possible, False)[self.which]).tolist())

    def failures(self, possible: Bools) -> list[Failure]:
        return [Failure(self.sentences[i], self.reason(i)) for i in self.failed(possible)]


def word_weight(formalism: Formalism, word: str) -> float:
    """`Model.word_weight`. In a lexicon it is the sum over tags of the word's probability."""
    type_, lexicon = formalism.vocabulary.known.get(word), formalism.lexicon
    if type_ is None or lexicon is None:
        return float(type_ is not None)
    return float(lexicon.probs[lexicon.at[type_] : lexicon.at[type_ + 1]].sum())
