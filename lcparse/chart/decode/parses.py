"""Parses: the best of each sentence, all in order, or drawn at random.

Derivations are always read off a packed forest. Where the whole of that would be large, a dense
chart first finds the constituents that the wanted derivations use, and only those are packed.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Bools, ints, log
from lcparse.chart.corpus import Observed
from lcparse.chart.decode.trees import TreeMaker
from lcparse.chart.dense.forest import Sweeper
from lcparse.chart.formalism import NONEMPTY, TreeForest
from lcparse.chart.lattice import Observation
from lcparse.chart.model import ChartModel
from lcparse.chart.planner import Batch
from lcparse.chart.vocabulary import Unreadable
from lcparse.errors import InputError
from lcparse.forest.derivations import ranked, samples
from lcparse.forest.packed import Packed
from lcparse.formats.corpus import Sentence
from lcparse.grammar.rules import canonical
from lcparse.run.threads import in_order
from lcparse.tree import Tree

_CHUNK = 20_000  # sentences parsed before any is given out


class Parse(NamedTuple):
    """A tree, or the `reason` for none. A `fallback` tree is no parse, and has no probability."""

    tree: Tree | None
    log_prob: float | None = None
    sentence_log_prob: float | None = None
    reason: str | None = None
    fallback: bool = False
    approximate: bool = False  # whether search was pruned, so that the sum may be too low

    def times(self, log_factor: float) -> "Parse":
        """This parse with both its probabilities multiplied by a factor."""
        tree, total = (None if x is None else x + log_factor for x in self[1:3])
        return self._replace(log_prob=tree, sentence_log_prob=total)


class _Best(NamedTuple):
    origins: list[int]
    log_prob: float
    sentence_log_prob: float | None


class Decoder:
    def __init__(self, model: ChartModel) -> None:
        self.model, self.charts, self.formalism = model, model.charts, model.formalism
        self.trees = TreeMaker(model.formalism)

    @cached_property
    def log_nonempty(self) -> float:
        return float(log(self.model.weights(ints([NONEMPTY])))[0])

    def sweeper(self, observations: Sequence[Observation]) -> Sweeper:
        lattice = self.formalism.vocabulary.lattice(observations)
        arcs = self.model.emissions[lattice.emission]
        return Sweeper(self.charts.layout, lattice, observations, arcs)

    def _explain(self, forest: Packed) -> TreeForest:
        return self.formalism.tree_forest(forest, self.model.probs)

    def _best(self, forest: Packed, totals: Sequence[float | None] | None) -> list[_Best | None]:
        """With no `totals`, the sentences' log-probabilities are those of this forest."""
        whole, weights, origins = self._explain(forest)
        totals = whole.log_probs(weights).tolist() if totals is None else totals
        return [
            _Best([o for leaf in leaves for o in origins[leaf]], log_prob, total)
            if log_prob > -math.inf
            else None
            for (log_prob, leaves), total in zip(whole.best(weights), totals, strict=True)
        ]

    def _best_packed(
        self, observed: Observed, members: Sequence[Observation]
    ) -> list[_Best | None]:
        found: list[_Best | None] = []
        for part, forest in self.charts.packed_parts(members):
            if forest is None:
                observed.too_large.update(part)
            found += self._best(forest, None) if forest else [None]
        return found

    def _best_dense(
        self, observed: Observed, members: Sequence[Observation], summed: bool
    ) -> list[_Best | None]:
        sweeper, model = self.sweeper(members), self.model
        parsed: dict[int, tuple[Bools, float | None]] = {}
        for s in range(len(members)):
            total = sweeper.sum(s, model.inside_weights) if summed else 0.0
            if total is not None and sweeper.best(s, model.viterbi_weights) is not None:
                parsed[s] = sweeper.within(0), total + self.log_nonempty if summed else None
        del sweeper
        found: dict[int, _Best | None] = {}
        if parsed:
            masks, totals = zip(*parsed.values(), strict=True)
            lattice = self.formalism.vocabulary.lattice([members[s] for s in parsed])
            if forest := self.charts.search(lattice, masks):
                found = dict(zip(parsed, self._best(forest, totals), strict=True))
            else:  # there are too many best trees, all equally good
                observed.too_large.update(members[s] for s in parsed)
        return list(map(found.get, range(len(members))))

    def best(
        self, sentences: Sequence[Sentence], threads: int | None = None, summed: bool = True
    ) -> Iterator[Parse]:
        """The best parse of each sentence. Unless `summed`, `sentence_log_prob` may be None."""
        for start in range(0, len(sentences), _CHUNK):
            observed = Observed(self.charts, sentences[start : start + _CHUNK])
            yield from self._best_of(observed, threads, summed)

    def _best_of(self, observed: Observed, threads: int | None, summed: bool) -> Iterator[Parse]:
        def work(batch: Batch) -> list[_Best | None]:
            if batch.dense:
                return self._best_dense(observed, observed.members(batch), summed)
            return self._best_packed(observed, observed.members(batch))

        batches = self.charts.plan(observed.observations, False)
        if any(batch.dense for batch in batches):  # before the threads, so that it is done once
            _ = self.model.viterbi_weights, self.model.inside_weights
        found: dict[int, _Best | None] = {-1: None}
        for batch, bests in zip(batches, in_order(work, batches, threads), strict=True):
            found.update(zip(batch.members.tolist(), bests, strict=True))
        for i, (sentence, s) in enumerate(
            zip(observed.sentences, observed.which.tolist(), strict=True)
        ):
            if best := found[s]:
                yield Parse(self.trees.of_origins(best.origins, sentence.words), *best[1:])
            else:
                yield self.failed(sentence, observed.reason(i))

    def failed(self, sentence: Sentence, reason: str) -> Parse:
        """What a sentence with no parse gets: from a treebank model, its tags under one root."""
        lexicon = self.formalism.lexicon
        if lexicon is None or not sentence.words:
            return Parse(None, reason=reason)
        tags = sentence.tags or [
            lexicon.likeliest_tag(self.formalism.vocabulary.type_of(word) or 0)
            for word in sentence.words
        ]
        children = [
            Tree(tag, [word]) if tag else word
            for tag, word in zip(tags, sentence.words, strict=True)
        ]
        return Parse(Tree(self.trees.labels[0], children), reason=reason, fallback=True)

    def is_dense(self, observation: Observation) -> bool:
        return self.charts.plan([observation], False)[0].dense

    def _forest(self, observation: Observation, mask: Bools | None) -> TreeForest:
        mask = self.charts.allowed(observation) if mask is None else mask
        if forest := self.charts.search(self.formalism.vocabulary.lattice([observation]), [mask]):
            return self._explain(forest)
        raise Unreadable(self.charts.refusal(len(observation.tokens)))

    def ranked(self, sentence: Sentence) -> Iterator[Parse]:
        """All the parses of a sentence, lazily and best first. It may raise Unreadable."""
        observation = self.formalism.vocabulary.observe(sentence)
        given: set[tuple[int, ...]] = set()
        sweeper = self.sweeper([observation]) if self.is_dense(observation) else None
        for slack in (0, 2, 4, 7, 10, 15, 20, 30, 50, 100, 200, math.inf):
            top = sweeper.best(0, self.model.viterbi_weights) if sweeper else None
            whole = sweeper is None or top is None or slack == math.inf
            mask = None if whole or sweeper is None else sweeper.within(slack)
            explained = self._forest(observation, mask)
            least = -math.inf if whole or top is None else top + self.log_nonempty - slack - 1e-9
            for found in ranked(*explained[:2]):
                if found.log_prob < least:
                    break
                origins = tuple(o for leaf in found.leaves for o in explained.origins[leaf])
                if origins not in given:
                    given.add(origins)
                    yield Parse(self.trees.of_origins(origins, sentence.words), found.log_prob)
            if whole:
                return

    def samples(self, sentence: Sentence, count: int, seed: int) -> list[Tree]:
        """Trees of a sentence, each drawn with its probability given the sentence.

        The random numbers depend on the sentence and its line too, so no two lines share them.
        """
        from lcparse.chart.decode.sampling import Sampler

        if count < 0 or seed < 0:
            raise InputError("n and seed must be from 0 up")
        observation = self.formalism.vocabulary.observe(sentence)
        text = canonical(" ".join(sentence.words)).encode(errors="surrogatepass")
        random = np.random.default_rng([seed, sentence.number or 0, len(text), *text])
        dense = self.is_dense(observation)
        if dense and self.sweeper([observation]).sum(0, self.model.inside_weights) is not None:
            trees = Sampler(self.model, random).trees_given(sentence, len(sentence.words))
            return list(islice(trees, count))
        explained = self._forest(observation, None)
        forest, weights, _ = explained
        if forest.log_probs(weights)[0] == -math.inf:
            return []
        drawn = islice(samples(forest, weights, random), count)
        return [self.trees.of_leaves(explained, leaves, sentence.words) for _, leaves in drawn]
