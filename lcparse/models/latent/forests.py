"""The forests that hidden states are learned on, built and swept wherever a backend holds them.

The packed forests have no states, and are built once. Each stage of split-merge training then gives
them the vector shapes of its own states.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import numpy as np

from lcparse.arrays import Bools, Floats, Ints, distinct, ints, log, offsets, ranges, sums
from lcparse.chart.corpus import SentenceBatch
from lcparse.chart.factored import NONE
from lcparse.chart.model import ChartModel
from lcparse.forest.interface import Forest
from lcparse.forest.packed import Packed
from lcparse.forest.pruning import prune_by_posterior
from lcparse.forest.vectors import Shaped, VectorForest
from lcparse.formats.corpus import Corpus, CorpusFile
from lcparse.model.data import Built
from lcparse.model.forests import MAX_BUNDLES, TrainingData, bundled
from lcparse.models.engine import Engine
from lcparse.models.grammar_model import GrammarModel
from lcparse.models.latent.gold import GoldTrees, gold_forest
from lcparse.models.latent.scoring import PackedModel
from lcparse.models.latent.shaping import WeightShapes, WeightTensors
from lcparse.run.backend import Backend, Held
from lcparse.run.batches import Batches, Bundle
from lcparse.run.spill import loaded

# Forests are swept in bundles, each of which costs a pass over all the tensors at every step. So
# there are few, however many threads there are. These numbers are a compromise, and not tuned.
_MIN_BUNDLES = 4
_BUNDLE_SIZE = 4000  # observations, past which there are more bundles to share among workers


def _max_bundles(observations: int) -> int:
    return min(max(_MIN_BUNDLES, observations // _BUNDLE_SIZE), MAX_BUNDLES)


def _pruned(model: GrammarModel, threshold: float, batch: SentenceBatch) -> Built:
    built, forests = model.build(batch), list[tuple[Ints, Forest]]()
    for members, forest in built.forests:
        weights = model.weights(forest.outcomes)
        forests.append((members, prune_by_posterior(loaded(forest), weights, threshold)))
    return built._replace(forests=forests)


def _outline(bundle: Bundle) -> tuple[Ints, Ints, int]:
    """A bundle's keys, the item at each of its forests' roots, and its number of items."""
    roots = np.concatenate([ints([]), *(members for members, _ in bundle.forests)])
    return bundle.outcomes, roots, len(bundle)


def _shaped(shapes: WeightShapes, forest: Forest) -> Shaped:
    return shapes.nodes(loaded(forest)).shaped


def _with_states(shapes: WeightShapes, bundle: Bundle) -> Forest:
    """A forest that was spilled to disk is shaped again for each sweep, and so takes no memory."""
    parts: list[Shaped | Callable[[], Shaped]] = [
        _shaped(shapes, forest) if isinstance(forest, Packed) else partial(_shaped, shapes, forest)
        for _, forest in bundle.forests
    ]
    return VectorForest(parts, shapes.size)


def _merge_losses(
    shapes: WeightShapes, weights: Floats, shares: Floats, is_split: Bools, bundle: Bundle
) -> Floats:
    """For each even state, the log-likelihood lost by merging it with the next.

    This is the approximation of Petrov et al. (2006), which merges the two at one node at a time:

        P(merged at the node) / P = 1 + Σ_{s in the pair} (mean inside − inside[s]) · outside[s]

    The mean is weighted by the states' `shares` of their symbol's count.
    """
    forest = VectorForest([partial(_shaped, shapes, f) for _, f in bundle.forests], shapes.size)
    first_state, losses = offsets(shapes.states), np.zeros(len(shares))
    sweeps = forest.sweeps(weights, np.ones(len(forest)))
    for (_, packed), (_, at, inside, outside, _) in zip(bundle.forests, sweeps, strict=True):
        symbol = shapes.nodes(loaded(packed)).symbol
        (node,) = np.nonzero((symbol != NONE) & is_split[symbol])
        pairs = shapes.states[symbol[node]] // 2
        even = 2 * ranges(np.zeros_like(pairs), pairs)
        entry = at[node].repeat(pairs) + even
        state = first_state[symbol[node]].repeat(pairs) + even
        mean = inside[entry] * shares[state] + inside[entry + 1] * shares[state + 1]
        mean /= shares[state] + shares[state + 1]
        change = sum((mean - inside[e]) * outside[e] for e in (entry, entry + 1))
        losses -= sums(state, log(np.maximum(1 + change, 1e-10)), len(losses))
    return losses[:-1]


class TrainingForests:
    """Bundles of packed forests that a backend holds, whose items occur so many `times`.

    Attributes
    ----------
    keys
        The sorted keys of the chart weights that the forests use.
    times
        How often the item at each root occurs. An item that is too large has no root.
    """

    def __init__(self, bundles: Held[Bundle], times: Floats) -> None:
        keys, roots, sizes = zip(*bundles.each(_outline), strict=True)
        self._bundles, self.keys = bundles, distinct(np.concatenate(keys))
        self.times = times[np.concatenate(list(map(np.add, offsets(sizes), roots)))]

    @classmethod
    def of_trees(cls, batches: Sequence[GoldTrees], backend: Backend) -> Self:
        """The forests of gold trees."""
        trees = sum(map(len, batches))
        parts = np.array_split(range(len(batches)), min(_max_bundles(trees), len(batches)))
        groups = [[batches[index] for index in part] for part in parts]
        return cls(backend.hold(partial(bundled, gold_forest), groups), np.ones(trees))

    @classmethod
    def of_sentences(
        cls, unsplit: ChartModel, corpus: Corpus | CorpusFile, threshold: float, backend: Backend
    ) -> Self:
        """The forests of sentences, with only the edges whose posterior is above `threshold`."""
        model = PackedModel(Engine(unsplit))
        build = partial(_pruned, model, threshold)
        data = TrainingData(model, corpus, backend, build=build, max_bundles=_max_bundles)
        return cls(data.bundles, data.times)

    def with_states(self, weights: WeightTensors) -> Forest:
        """The forests over vectors of states. Their outcomes are the entries of the `weights`."""
        return Batches(self._bundles.derive(partial(_with_states, weights.shapes)))

    def merge_losses(self, weights: WeightTensors, counts: Floats, is_split: Bools) -> Floats:
        """For each even state, the log-likelihood lost by merging it with the next."""
        values, shares = weights.values(counts), weights.tensors.shares(counts)
        work = partial(_merge_losses, weights.shapes, values, shares, is_split)
        return np.asarray(sum(self._bundles.each(work)))
