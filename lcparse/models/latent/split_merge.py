"""Split-merge training (Petrov et al. 2006): an outer loop around EM.

Each round splits every state in two and runs EM. It may then merge the pairs of states that gain
the least likelihood, and run EM again.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, lookup, ratio, sums
from lcparse.errors import InputError
from lcparse.forest.layered import Layered
from lcparse.forest.switches import Switches
from lcparse.learn.em import learn
from lcparse.learn.objective import Data
from lcparse.model.fitting import TrainingJob
from lcparse.models.latent.forests import TrainingForests
from lcparse.models.latent.refinement import Refinement, Unsplit
from lcparse.models.latent.shaping import WeightTensors
from lcparse.models.latent.smoothing import Smoother, Smoothing
from lcparse.models.latent.tensors import Axes, Tensors, has_states, outcomes_of

MAX_ENTRIES = 40_000_000  # in the tensors of the outcomes that the data use
_MAX_SAVED_ENTRIES = 4 * MAX_ENTRIES  # in those of all outcomes
_COARSE_ROUND = 1  # whose states do the coarse-to-fine pruning for those of the last round


class Schedule(NamedTuple):
    """What each round does. A *stage* is a run of EM, before which the prior is estimated anew."""

    smoothing: Smoothing
    noise: float  # after a split, each count is multiplied by a random number this near to 1
    steps_after_split: tuple[int, ...]  # for each stage
    steps_after_merge: tuple[int, ...] = ()  # likewise; with no stages, nothing is merged
    merged_share: float = 0.0  # of the splits, that are undone


class _Estimate(NamedTuple):
    """The states so far, with the expected counts of the outcomes that the data use."""

    tensors: Tensors
    ancestor: Ints
    counts: Floats
    inherited: Floats  # the smoothed counts before the last split, divided evenly among the halves


class SplitMerge:
    """Learns hidden states for an unsplit model from some forests over its chart's weights."""

    def __init__(self, unsplit: Unsplit, forests: TrainingForests, schedule: Schedule) -> None:
        self.unsplit, self.forests, self.schedule = unsplit, forests, schedule
        formalism = unsplit.model.formalism
        self.axes = Axes(formalism, outcomes_of(formalism, forests.keys))
        self.is_split = has_states(formalism)
        self.smoother = Smoother(self.axes, schedule.smoothing)
        self._final_smoother = Smoother(unsplit.axes, schedule.smoothing, self._unsplit_counts())

    def _unsplit_counts(self) -> Floats:
        """The smoothed count of every outcome in the unsplit model."""
        model, outcomes = self.unsplit.model, self.unsplit.axes.outcomes[1:]
        if (counted := model.estimate.counted) is None:
            return np.full(1 + len(outcomes), self.schedule.smoothing.outcome_count)
        layer = counted.layers[0]
        evidence = lookup(layer.switches, layer.evidence, model.formalism.switch(outcomes), 1)
        return np.append(1, model.probs(outcomes) * evidence)

    def _tensors(self, states: Ints) -> Tensors:
        tensors = Tensors(self.axes, states)
        saved = Tensors(self.unsplit.axes, states)
        for size, limit in ((saved.size, _MAX_SAVED_ENTRIES), (tensors.size, MAX_ENTRIES)):
            if size > limit:
                raise InputError(f"{size:,} probabilities are past the limit; take fewer rounds")
        return tensors

    def _data(self, tensors: Tensors) -> Data:
        """The forests with these states, as the learner takes them."""
        weights = WeightTensors(tensors, self.forests.keys)
        forest = self.forests.with_states(weights)
        if weights.are_products:
            layered = Layered(forest, weights.forest())
            return Data(layered, self.forests.times, layered.outcomes)
        return Data(forest, self.forests.times, weights.main_entries())

    def _smoothed(self, estimate: _Estimate) -> Floats:
        tensors, _, counts, inherited = estimate
        return counts + self.smoother.prior(tensors, counts, inherited)

    def _split(self, estimate: _Estimate) -> _Estimate:
        """Each state as two halves, which are numbered `2s` and `2s + 1` within their symbol."""
        halves = self._tensors(estimate.tensors.states * (1 + self.is_split))
        parent = halves.local_states // 2
        entries = halves.index_in(estimate.tensors, parent)
        counts, inherited = (
            (whole / np.bincount(entries))[entries]
            for whole in (estimate.counts, self._smoothed(estimate))
        )
        ancestor = estimate.ancestor[estimate.tensors.first[:-1].repeat(halves.states) + parent]
        return _Estimate(halves, ancestor, counts, inherited)

    def _merged(self, estimate: _Estimate) -> _Estimate:
        """With the splits that gain the least likelihood undone."""
        tensors, smoothed = estimate.tensors, self._smoothed(estimate)
        weights = WeightTensors(tensors, self.forests.keys)
        losses = self.forests.merge_losses(weights, smoothed, self.is_split)
        symbol = np.arange(len(tensors.states)).repeat(tensors.states)
        (even,) = np.nonzero(self.is_split[symbol] & (tensors.local_states % 2 == 0))
        weakest = even[losses[even].argsort(kind="stable")]
        kept = np.ones(len(symbol), np.int64)
        kept[weakest[: int(len(even) * self.schedule.merged_share)] + 1] = 0
        fewer = self._tensors(np.add.reduceat(kept, tensors.first[:-1]))
        entries = tensors.index_in(fewer, kept.cumsum() - 1 - fewer.first[symbol])
        counts = sums(entries, estimate.counts, fewer.size)
        inherited = sums(entries, estimate.inherited, fewer.size)
        return _Estimate(fewer, estimate.ancestor[kept > 0], counts, inherited)

    def _refinement(self, estimate: _Estimate) -> Refinement:
        """Smoothed counts for every outcome, including those that the data do not use.

        Summed over the states of its tag, a word keeps the count that the unsplit lexicon gave it.
        """
        tensors, smoother = estimate.tensors, self._final_smoother
        whole = Tensors(self.unsplit.axes, tensors.states)
        counts = estimate.counts + self.smoother.from_parent(tensors, estimate.inherited)
        counts = sums(tensors.index_in(whole, tensors.local_states), counts, whole.size)
        counts += smoother.prior(whole, counts)
        if smoother.unseen is not None:
            scale = ratio(smoother.unseen, np.add.reduceat(counts, whole.at[:-1]))
            counts *= np.where(whole.axes.is_emission, scale, 1).repeat(whole.sizes)
        return Refinement(tensors.states, estimate.ancestor, counts)

    def rounds(self, job: TrainingJob, run: int = 0) -> Iterator[Callable[[], Refinement]]:
        """Train without end, yielding after each round a function that gives its result.

        Each `run` has its own random start. Ctrl-C during EM makes that round the last.
        """
        settings, training, schedule = job.settings, job.training, self.schedule
        random = np.random.default_rng([settings.seed, run])
        stage_numbers = count(1)  # each stage has a checkpoint of its own

        def fit(estimate: _Estimate, stages: tuple[int, ...], noise: float) -> _Estimate:
            tensors, data = estimate.tensors, self._data(estimate.tensors)
            for steps in stages:
                if training.interrupted:
                    break
                prior = self.smoother.prior(tensors, estimate.counts, estimate.inherited)
                start = (estimate.counts + prior) * random.uniform(1 - noise, 1 + noise, len(prior))
                switches = Switches(tensors.switch, tensors.normalised(start), prior)
                stage = settings.for_stage(steps, f"{run}-{next(stage_numbers)}")
                last = training.follow(learn(data, switches, stage), job.callback)
                estimate, noise = estimate._replace(counts=last.counts), 0
            return estimate

        tensors = self._tensors(np.ones(len(self.is_split), np.int64))
        probs = np.append(1, self.unsplit.model.probs(self.axes.outcomes[1:]))
        counts = self._data(tensors).expect(probs).counts
        estimate = _Estimate(tensors, tensors.local_states, counts, counts)
        for number in count(1):
            estimate = fit(self._split(estimate), schedule.steps_after_split, schedule.noise)
            if schedule.steps_after_merge and not training.interrupted:
                estimate = fit(self._merged(estimate), schedule.steps_after_merge, noise=0)
            if number <= _COARSE_ROUND:
                estimate = estimate._replace(ancestor=estimate.tensors.local_states)
            yield partial(self._refinement, estimate)
            if training.interrupted:
                return
