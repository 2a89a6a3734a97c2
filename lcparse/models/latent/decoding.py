"""Parsing with hidden states: coarse-to-fine pruning, and max-rule-product decoding.

The unsplit grammar's dense chart prunes constituents, and those that are left are packed. The
states of an early round prune that forest's edges, and those of the last round give each rule a
posterior. The best tree has the greatest product of these posteriors, over its rules and over all
the grammars of a product (Petrov & Klein 2007), times a bonus for each likely constituent.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from lcparse.arrays import Floats, Ints, distinct, ints, log, ranges, ratio, sums
from lcparse.chart.corpus import Observed
from lcparse.chart.decode.parses import Decoder, Parse
from lcparse.chart.factored import NONE
from lcparse.chart.lattice import Observation, span_count
from lcparse.forest.builder import Builder
from lcparse.forest.derivations import ranked
from lcparse.forest.edges import ONE
from lcparse.forest.packed import Packed
from lcparse.forest.pruning import keep_edges
from lcparse.forest.vectors import VectorForest
from lcparse.formats.corpus import Sentence
from lcparse.models.latent.refinement import Refinement, SplitGrammar, Unsplit
from lcparse.models.latent.scoring import mean_log_probs
from lcparse.run.threads import in_order

# The posterior that a constituent needs under the unsplit grammar, and that an edge then needs
# under the coarse states. They were set by F1 and speed on dev sets.
SPAN_THRESHOLD = 6e-4
EDGE_THRESHOLD = 3e-4
_LOOSENINGS = (1, 1e-2, 1e-6)  # factors for both thresholds, in the order in which they are tried

# EM leaves weights overconfident, so those of N grammars are raised to the power 1 − FLATTENING /
# N. A constituent adds BONUS_WEIGHT · (its posterior − BONUS_THRESHOLD) to a tree's log-score. All
# three were chosen by F1 on dev sets and on held-out training files.
FLATTENING = 0.25
BONUS_WEIGHT = 10
BONUS_THRESHOLD = 0.4

_CYCLE_TOLERANCE = 1e-6  # the relative error in sums over unary cycles, which only rank trees here
_MAX_CYCLIC = 1000  # derivations in a row that go round a cycle, after which a k-best list ends
_BATCH_WORDS = 300  # the words that share one forest and one thread


def _edge_posteriors(forest: Packed, grammar: SplitGrammar) -> tuple[Floats, Ints]:
    """Each edge's posterior, and each node's symbol, which is NONE for a part of a rule."""
    nodes = grammar.weights.shapes.nodes(forest)
    vectors = VectorForest([nodes.shaped], len(grammar.values), _CYCLE_TOLERANCE)
    swept = next(vectors.sweeps(grammar.values, np.ones(len(forest))))
    return swept.edge_counts, nodes.symbol


class LatentDecoder:
    """Finds the parses of sentences under one or more refinements of a grammar."""

    def __init__(self, unsplit: Unsplit, refinements: Sequence[Refinement]) -> None:
        self.unsplit, self.refinements = unsplit, refinements
        self.plain = Decoder(unsplit.model)
        self.averaged = unsplit.averaged(len(refinements))

    @cached_property
    def fine(self) -> list[SplitGrammar]:
        return list(map(self.unsplit.fine, self.refinements))

    @cached_property
    def flattened(self) -> list[SplitGrammar]:
        """The grammars that choose a tree, with their weights raised to a power a little below 1.

        Unary rules keep their weights, so that the sums over their cycles still converge.
        """
        power = 1 - FLATTENING / len(self.fine)  # the grammars of a product temper each other
        return [
            SplitGrammar(weights, values ** weights.spread(np.where(weights.is_unary, 1, power)))
            for weights, values in self.fine
        ]

    @cached_property
    def coarse(self) -> SplitGrammar:
        return self.unsplit.coarse(self.refinements[0])

    def _forest(self, observations: Sequence[Observation], loosening: float) -> Packed | None:
        """The forest that coarse-to-fine pruning leaves, with its thresholds times `loosening`."""
        plain, charts = self.plain, self.plain.charts
        cky, masks = plain.cky(observations), []
        # A product of grammars gains more from a wider choice of constituents.
        threshold = SPAN_THRESHOLD * loosening / math.sqrt(len(self.refinements))
        for s, (tokens, _) in enumerate(observations):
            if cky.inside(s, plain.model.inside_weights) is not None:
                masks.append(cky.likely(threshold))
            else:
                spans = span_count(len(tokens))
                masks.append(np.zeros((spans, plain.formalism.rules.nonterminals), np.bool_))
        forest = charts.search(cky.lattice, masks)
        return forest and keep_edges(
            forest, _edge_posteriors(forest, self.coarse)[0] > EDGE_THRESHOLD * loosening
        )

    def _scored(self, forest: Packed) -> tuple[Packed, Floats]:
        """The max-rule forest, whose Viterbi derivation is the parse, and its weights.

        It has a leaf for each edge of `forest`, whose outcome is that edge's index.
        """
        head, left, right, cycles, size = forest.edges
        scores = np.zeros(len(head))
        for grammar in self.flattened:
            posterior, symbol = _edge_posteriors(forest, grammar)
            used = sums(ints(head), posterior, size)
            # A rule's posterior is that of its top edge, times that of each edge inside the rule
            # given that its head is used.
            scores += log(ratio(posterior, np.where(symbol == NONE, used, 1)[head]).clip(1e-300, 1))
            phrase = self.plain.formalism.rules.is_spine(symbol)
            scores += (BONUS_WEIGHT * (used.clip(max=1) - BONUS_THRESHOLD) * phrase)[head]
        sizes = cycles[:, 1] - cycles[:, 0]
        within = ranges(cycles[:, 0], sizes)
        looping = within[right[within] >= head[cycles[:, 0]].repeat(sizes)]
        scores[looping] = scores[looping].clip(max=-1e-6)  # a cycle must lower the score
        builder = Builder()
        number = np.append(
            np.minimum(range(forest.leaves.stop), ONE), builder.nodes(size - forest.leaves.stop)
        )
        marked = builder.products([builder.leaves(np.arange(len(head))), number[left]])
        builder.add(number[head], marked, number[right])
        scored = builder.pack(number[forest.roots])
        return scored, np.exp(scores / len(self.flattened) / BONUS_WEIGHT)[scored.outcomes]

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
        log_probs = mean_log_probs(keep_edges(forest, kept), self.fine[: self.averaged])
        rule = np.full(forest.edges.size, -1)
        rule[forest.leaves] = formalism.rule_and_context(forest.outcomes)[0]
        parses: list[Parse | None] = []
        for edges, log_prob, total, sentence in zip(
            trees, log_probs.tolist(), totals, words, strict=True
        ):
            rules = rule[left[edges]]
            tree = log_prob > -math.inf and self.plain.trees.of_origins(
                rules[rules >= 0].tolist(), sentence
            )
            parses.append(Parse(tree, log_prob, total, approximate=True) if tree else None)
        return parses

    def _attempt(
        self, sentences: Sequence[Sentence], loosening: float, summed: bool
    ) -> list[Parse | None]:
        observe = self.plain.formalism.vocabulary.observe
        if not (forest := self._forest(list(map(observe, sentences)), loosening)):
            return [None] * len(sentences)
        scored, weights = self._scored(forest)
        totals: list[float | None] = [None] * len(sentences)
        if summed:
            totals = mean_log_probs(forest, self.fine[: self.averaged]).tolist()
        trees = [scored.outcomes[leaves] for _, leaves in scored.best(weights)]
        return self._parses(forest, trees, totals, [sentence.words for sentence in sentences])

    def _readable(self, sentences: Sequence[Sentence]) -> list[int]:
        """The indices of the sentences that the model can give a dense chart."""
        which, fits = Observed(self.plain.charts, sentences).which, self.plain.charts.fits
        lengths = (len(sentence.words) for sentence in sentences)
        return [i for i, length in enumerate(lengths) if which[i] >= 0 and length and fits(length)]

    def _best_of(self, sentences: Sequence[Sentence], summed: bool) -> list[Parse]:
        """A sentence that pruning leaves with no parse is tried again with lower thresholds.

        The last resort is the unsplit grammar.
        """
        parse_of: dict[int, Parse] = {}
        waiting = self._readable(sentences)
        for loosening in _LOOSENINGS:
            if waiting:
                parses = self._attempt([sentences[i] for i in waiting], loosening, summed)
                parse_of |= {i: parse for i, parse in zip(waiting, parses, strict=True) if parse}
                waiting = [i for i in waiting if i not in parse_of]
        return [
            parse_of.get(i) or next(self.plain.best([sentence], 1))._replace(approximate=True)
            for i, sentence in enumerate(sentences)
        ]

    def best(
        self, sentences: Sequence[Sentence], threads: int | None, summed: bool
    ) -> Iterator[Parse]:
        """The max-rule parse of each sentence. `summed` asks for `sentence_log_prob` too."""
        _ = (
            self.flattened,
            self.coarse,
            self.plain.model.inside_weights,
        )  # here, and not in each thread
        batch = np.cumsum([len(sentence.words) for sentence in sentences]) // _BATCH_WORDS
        starts = np.unique(batch, return_index=True)[1].tolist()
        batches = (sentences[i:j] for i, j in zip(starts, [*starts[1:], None], strict=False))
        for parses in in_order(partial(self._best_of, summed=summed), batches, threads):
            yield from parses

    def ranked(self, sentence: Sentence) -> Iterator[Parse]:
        """The k-best list by the max-rule score, of the trees that are left and have no cycle."""
        observation = self.plain.formalism.vocabulary.observe(sentence)
        if self._readable([sentence]) and (forest := self._forest([observation], 1)):
            scored, weights = self._scored(forest)
            cyclic = 0
            for _, leaves in ranked(scored, weights):
                edges = scored.outcomes[leaves]
                if len(distinct(forest.edges.head[edges])) == len(edges):
                    cyclic = 0
                    yield from filter(None, self._parses(forest, [edges], [None], [sentence.words]))
                elif (cyclic := cyclic + 1) > _MAX_CYCLIC:
                    return
