"""Parsing with hidden states: coarse to fine, and by the product of rules' posteriors.

The unsplit model's dense chart says which constituents are worth packing. An early round's states
prune that forest's edges, and the last round's give each rule its posterior. The best tree has the
greatest product of those, over its rules and over all the grammars (Petrov & Klein 2007), times a
bonus for each likely constituent.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from lcparse.arrays import Floats, Ints, distinct, ints, log, log_mean, ranges, ratio, sums
from lcparse.chart.corpus import Observed
from lcparse.chart.decode.parses import Decoder, Parse
from lcparse.chart.factored import NONE
from lcparse.chart.lattice import Observation
from lcparse.forest.builder import Builder
from lcparse.forest.derivations import ranked
from lcparse.forest.edges import ONE
from lcparse.forest.packed import Packed
from lcparse.forest.pruning import keep_edges
from lcparse.forest.vectors import VectorForest
from lcparse.formats.corpus import Sentence
from lcparse.models.latent.refinement import Refinement, Unsplit, Weighted
from lcparse.run.threads import in_order

SPANS = 6e-4  # the least posterior, with no states, of a constituent that is packed
EDGES = 3e-4  # and the least, with few states, of an edge that is kept
FLATTER = 0.25  # less than 1 is the power of one grammar's weights, which EM leaves too sure
_BONUS, _PENALTY = 10, 0.4  # a constituent adds this many times its posterior less the penalty
_TOLERANCE = 1e-6
_CYCLIC = 1000  # so many derivations in a row that go round a cycle end a list of trees
_WORDS = 300  # in a batch


def _sweep(forest: Packed, weighted: Weighted) -> tuple[Floats, Ints]:
    """Each edge's posterior, and each node's symbol, which is NONE for a part of a rule."""
    nodes = weighted.weights.nodes(forest)
    vectors = VectorForest([nodes.shaped], weighted.weights.size, _TOLERANCE)
    swept = next(vectors.sweeps(weighted.values, np.ones(len(forest))))
    return swept.edge_counts, nodes.symbol


def mean_log_probs(forest: Packed, grammars: Sequence[Weighted]) -> Floats:
    """Of each of a forest's sentences, under the mean of some grammars."""
    return log_mean(
        [
            VectorForest([weights.nodes(forest).shaped], weights.size).log_probs(values)
            for weights, values in grammars
        ]
    )


class LatentDecoder:
    def __init__(self, unsplit: Unsplit, refinements: Sequence[Refinement]) -> None:
        self.unsplit, self.refinements = unsplit, refinements
        self.plain = Decoder(unsplit.model)
        self.mixed = unsplit.mixed(len(refinements))

    @cached_property
    def fine(self) -> list[Weighted]:
        return list(map(self.unsplit.fine, self.refinements))

    @cached_property
    def flat(self) -> list[Weighted]:
        """The weights that choose a tree. Unary rules keep theirs, so that cycles have a sum."""
        power = 1 - FLATTER / len(self.fine)  # the grammars of a product temper each other
        return [
            Weighted(own, values ** np.where(own.unary, 1, power).repeat(np.diff(own.at)))
            for own, values in self.fine
        ]

    @cached_property
    def coarse(self) -> Weighted:
        return self.unsplit.coarse(self.refinements[0])

    def _forest(self, observations: Sequence[Observation], slack: float) -> Packed | None:
        """The pruned forest, with the thresholds times `slack`."""
        plain, charts = self.plain, self.plain.charts
        cky, masks = plain.cky(observations), []
        least = SPANS * slack / math.sqrt(len(self.refinements))  # a product can use more choice
        for s, (tokens, _) in enumerate(observations):
            if cky.inside(s, plain.model.inside_weights) is not None:
                masks.append(cky.likely(least))
            else:
                spans = len(tokens) * (len(tokens) + 1) // 2
                masks.append(np.zeros((spans, plain.formalism.rules.nonterminals), np.bool_))
        forest = charts.search(cky.lattice, masks)
        return forest and keep_edges(forest, _sweep(forest, self.coarse)[0] > EDGES * slack)

    def _scored(self, forest: Packed) -> tuple[Packed, Floats]:
        """A forest with a leaf for each edge, and the leaves' weights."""
        head, left, right, cycles, size = forest.edges
        scores = np.zeros(len(head))
        for weighted in self.flat:
            posterior, symbol = _sweep(forest, weighted)
            used = sums(ints(head), posterior, size)
            # A rule is an edge and the edges of its parts, each given that the part is used.
            scores += log(ratio(posterior, np.where(symbol == NONE, used, 1)[head]).clip(1e-300, 1))
            phrase = (symbol != NONE) & (symbol < self.plain.formalism.rules.spines)
            scores += (_BONUS * (used.clip(max=1) - _PENALTY) * phrase)[head]
        sizes = cycles[:, 1] - cycles[:, 0]
        within = ranges(cycles[:, 0], sizes)
        looping = within[right[within] >= head[cycles[:, 0]].repeat(sizes)]
        scores[looping] = scores[looping].clip(max=-1e-6)  # going round a cycle must not pay
        builder = Builder()
        number = np.append(
            np.minimum(range(forest.leaves.stop), ONE), builder.nodes(size - forest.leaves.stop)
        )
        marked = builder.products([builder.leaves(np.arange(len(head))), number[left]])
        builder.add(number[head], marked, number[right])
        scored = builder.pack(number[forest.roots])
        return scored, np.exp(scores / len(self.flat) / _BONUS)[scored.outcomes]

    def _parses(
        self,
        forest: Packed,
        trees: Sequence[Ints],
        totals: Sequence[float | None],
        words: Sequence[Sequence[str]],
    ) -> list[Parse | None]:
        """The parses that consist of these edges, each in order from the top down."""
        formalism, left = self.plain.formalism, forest.edges.left
        kept = np.zeros(len(left), np.bool_)
        kept[np.concatenate(trees)] = True
        log_probs = mean_log_probs(keep_edges(forest, kept), self.fine[: self.mixed])
        rule = np.full(forest.edges.size, -1)
        rule[forest.leaves] = formalism.rule_and_context(forest.outcomes)[0]
        parses: list[Parse | None] = []
        for edges, log_prob, total, own in zip(
            trees, log_probs.tolist(), totals, words, strict=True
        ):
            rules = rule[left[edges]]
            tree = log_prob > -math.inf and self.plain.trees.of_origins(
                rules[rules >= 0].tolist(), own
            )
            parses.append(Parse(tree, log_prob, total, approximate=True) if tree else None)
        return parses

    def _attempt(
        self, sentences: Sequence[Sentence], slack: float, summed: bool
    ) -> list[Parse | None]:
        observe = self.plain.formalism.vocabulary.observe
        if not (forest := self._forest(list(map(observe, sentences)), slack)):
            return [None] * len(sentences)
        scored, weights = self._scored(forest)
        totals: list[float | None] = [None] * len(sentences)
        if summed:
            totals = mean_log_probs(forest, self.fine[: self.mixed]).tolist()
        trees = [scored.outcomes[leaves] for _, leaves in scored.best(weights)]
        return self._parses(forest, trees, totals, [sentence.words for sentence in sentences])

    def _readable(self, sentences: Sequence[Sentence]) -> list[int]:
        which, fits = Observed(self.plain.charts, sentences).which, self.plain.charts.fits
        lengths = (len(sentence.words) for sentence in sentences)
        return [i for i, length in enumerate(lengths) if which[i] >= 0 and length and fits(length)]

    def _best_of(self, sentences: Sequence[Sentence], summed: bool) -> list[Parse]:
        """What pruning leaves no parse is tried with less, and at last with no states."""
        found: dict[int, Parse] = {}
        waiting = self._readable(sentences)
        for slack in (1, 1e-2, 1e-6):
            if waiting:
                parses = self._attempt([sentences[i] for i in waiting], slack, summed)
                found |= {i: parse for i, parse in zip(waiting, parses, strict=True) if parse}
                waiting = [i for i in waiting if i not in found]
        return [
            found.get(i) or next(self.plain.best([sentence], 1))._replace(approximate=True)
            for i, sentence in enumerate(sentences)
        ]

    def best(
        self, sentences: Sequence[Sentence], threads: int | None, summed: bool
    ) -> Iterator[Parse]:
        _ = (
            self.flat,
            self.coarse,
            self.plain.model.inside_weights,
        )  # before the threads, to be done once
        batch = np.cumsum([len(sentence.words) for sentence in sentences]) // _WORDS
        starts = np.unique(batch, return_index=True)[1].tolist()
        batches = (sentences[i:j] for i, j in zip(starts, [*starts[1:], None], strict=False))
        for parses in in_order(partial(self._best_of, summed=summed), batches, threads):
            yield from parses

    def ranked(self, sentence: Sentence) -> Iterator[Parse]:
        """The trees that pruning leaves and that go round no cycle, by their rules' posteriors."""
        observation = self.plain.formalism.vocabulary.observe(sentence)
        if self._readable([sentence]) and (forest := self._forest([observation], 1)):
            scored, weights = self._scored(forest)
            cyclic = 0
            for _, leaves in ranked(scored, weights):
                edges = scored.outcomes[leaves]
                if len(distinct(forest.edges.head[edges])) == len(edges):
                    cyclic = 0
                    yield from filter(None, self._parses(forest, [edges], [None], [sentence.words]))
                elif (cyclic := cyclic + 1) > _CYCLIC:
                    return
