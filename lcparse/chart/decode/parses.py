"""Decoding: the Viterbi parse of each sentence, k-best lists, and samples from the posterior.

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
from lcparse.chart.dense.cky import CKY
from lcparse.chart.formalism import NONEMPTY, TreeForest
from lcparse.chart.lattice import Observation
from lcparse.chart.model import ChartModel
from lcparse.chart.planner import Batch
from lcparse.chart.vocabulary import Unreadable
from lcparse.errors import InputError
from lcparse.forest.derivations import ranked, samples
from lcparse.forest.packed import Packed
from lcparse.forest.sampling import question_seed
from lcparse.formats.corpus import Sentence
from lcparse.grammar.rules import canonical
from lcparse.run.threads import in_order
from lcparse.tree import Tree

_CHUNK_SIZE = 20_000  # sentences parsed before any is given out
# A k-best list is read off ever larger forests, which hold the derivations within these distances
# of the best in log-probability. They affect speed alone.
_BEAMS = (0, 2, 4, 7, 10, 15, 20, 30, 50, 100, 200, math.inf)


class Parse(NamedTuple):
    """The result of parsing one sentence.

    Attributes
    ----------
    tree : Tree or None
        The parse, in the grammar's own labels.
    log_prob, sentence_log_prob : float or None
        The natural logarithms of the probability of the tree, and of the sum over all trees.
    reason : str or None
        Why there is no parse, if there is none.
    fallback : bool
        Whether `tree` is only the tags under one root, given because there is no parse.
    approximate : bool
        Whether the search was pruned, so that `sentence_log_prob` may be too low.
    """

    tree: Tree | None
    log_prob: float | None = None
    sentence_log_prob: float | None = None
    reason: str | None = None
    fallback: bool = False
    approximate: bool = False

    def times(self, log_factor: float) -> "Parse":
        """This parse with both its probabilities multiplied by a factor."""
        tree, total = (None if x is None else x + log_factor for x in self[1:3])
        return self._replace(log_prob=tree, sentence_log_prob=total)


class _Best(NamedTuple):
    origins: list[int]
    log_prob: float
    sentence_log_prob: float | None


class Decoder:
    """Finds the parses of sentences under one model, in whichever storage form suits them."""

    def __init__(self, model: ChartModel) -> None:
        self.model, self.charts, self.formalism = model, model.charts, model.formalism
        self.trees = TreeMaker(model.formalism)

    @cached_property
    def log_nonempty(self) -> float:
        return float(log(self.model.weights(ints([NONEMPTY])))[0])

    def cky(self, observations: Sequence[Observation]) -> CKY:
        lattice = self.formalism.vocabulary.lattice(observations)
        arcs = self.model.emissions[lattice.emission]
        return CKY(self.charts.layout, lattice, observations, arcs)

    def _tree_forest(self, forest: Packed) -> TreeForest:
        return self.formalism.tree_forest(forest, self.model.probs)

    def _best(self, forest: Packed, totals: Sequence[float | None] | None) -> list[_Best | None]:
        """The Viterbi parse of each root. With no `totals`, the sums over this forest stand in."""
        whole, weights, origins = self._tree_forest(forest)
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
        best_of: list[_Best | None] = []
        for part, forest in self.charts.packed_parts(members):
            if forest is None:
                observed.too_large.update(part)
            best_of += self._best(forest, None) if forest else [None]
        return best_of

    def _best_dense(
        self, observed: Observed, members: Sequence[Observation], summed: bool
    ) -> list[_Best | None]:
        cky, model = self.cky(members), self.model
        parsed: dict[int, tuple[Bools, float | None]] = {}
        for s in range(len(members)):
            total = cky.inside(s, model.inside_weights) if summed else 0.0
            if total is not None and cky.viterbi(s, model.viterbi_weights) is not None:
                parsed[s] = cky.within(0), total + self.log_nonempty if summed else None
        del cky
        best_of: dict[int, _Best | None] = {}
        if parsed:
            masks, totals = zip(*parsed.values(), strict=True)
            lattice = self.formalism.vocabulary.lattice([members[s] for s in parsed])
            if forest := self.charts.search(lattice, masks):
                best_of = dict(zip(parsed, self._best(forest, totals), strict=True))
            else:  # there are too many best trees, all equally good
                observed.too_large.update(members[s] for s in parsed)
        return list(map(best_of.get, range(len(members))))

    def best(
        self, sentences: Sequence[Sentence], threads: int | None = None, summed: bool = True
    ) -> Iterator[Parse]:
        """The best parse of each sentence. Unless `summed`, `sentence_log_prob` may be None."""
        for start in range(0, len(sentences), _CHUNK_SIZE):
            observed = Observed(self.charts, sentences[start : start + _CHUNK_SIZE])
            yield from self._best_of(observed, threads, summed)

    def _best_of(self, observed: Observed, threads: int | None, summed: bool) -> Iterator[Parse]:
        def work(batch: Batch) -> list[_Best | None]:
            if batch.dense:
                return self._best_dense(observed, observed.members(batch), summed)
            return self._best_packed(observed, observed.members(batch))

        batches = self.charts.plan(observed.observations, False)
        if any(batch.dense for batch in batches):  # computed here, or each thread would
            _ = self.model.viterbi_weights, self.model.inside_weights
        best_of: dict[int, _Best | None] = {-1: None}
        for batch, bests in zip(batches, in_order(work, batches, threads), strict=True):
            best_of.update(zip(batch.members.tolist(), bests, strict=True))
        for i, (sentence, s) in enumerate(
            zip(observed.sentences, observed.which.tolist(), strict=True)
        ):
            if best := best_of[s]:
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
            return self._tree_forest(forest)
        raise Unreadable(self.charts.refusal(len(observation.tokens)))

    def ranked(self, sentence: Sentence) -> Iterator[Parse]:
        """The k-best parses of a sentence, lazily, for any k. It may raise Unreadable."""
        observation = self.formalism.vocabulary.observe(sentence)
        seen: set[tuple[int, ...]] = set()
        cky = self.cky([observation]) if self.is_dense(observation) else None
        for beam in _BEAMS:
            top = cky.viterbi(0, self.model.viterbi_weights) if cky else None
            whole = cky is None or top is None or beam == math.inf
            mask = None if whole or cky is None else cky.within(beam)
            tree_forest = self._forest(observation, mask)
            lowest = -math.inf if whole or top is None else top + self.log_nonempty - beam - 1e-9
            for derivation in ranked(*tree_forest[:2]):
                if derivation.log_prob < lowest:
                    break
                origins = tuple(o for leaf in derivation.leaves for o in tree_forest.origins[leaf])
                if origins not in seen:
                    seen.add(origins)
                    yield Parse(self.trees.of_origins(origins, sentence.words), derivation.log_prob)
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
        question = sentence.number or 0, *map(canonical, sentence.words)
        random = np.random.default_rng(question_seed(seed, *question))
        dense = self.is_dense(observation)
        if dense and self.cky([observation]).inside(0, self.model.inside_weights) is not None:
            trees = Sampler(self.model, random).trees_given(sentence, len(sentence.words))
            return list(islice(trees, count))
        tree_forest = self._forest(observation, None)
        forest, weights, _ = tree_forest
        if forest.log_probs(weights)[0] == -math.inf:
            return []
        drawn = islice(samples(forest, weights, random), count)
        return [self.trees.of_leaves(tree_forest, leaves, sentence.words) for _, leaves in drawn]
