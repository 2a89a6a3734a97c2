"""Learning hidden states in rounds: split, train, merge and train again (Petrov et al. 2006)."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, distinct, log, lookup, ranges, ratio, sums
from lcparse.chart.factored import NONE
from lcparse.errors import InputError
from lcparse.forest.interface import Forest
from lcparse.forest.layered import Layered
from lcparse.forest.packed import Packed
from lcparse.forest.switches import Switches
from lcparse.forest.vectors import VectorForest
from lcparse.learn.em import Data, Settings, learn
from lcparse.learn.progress import Callback, Training
from lcparse.models.latent.refinement import Refinement, Unsplit
from lcparse.models.latent.shaping import WeightTensors
from lcparse.models.latent.smoothing import Smoother, Strengths
from lcparse.models.latent.tensors import Axes, Tensors, has_states, outcomes_of
from lcparse.run.threads import Batches

MAX_ENTRIES = 40_000_000  # in the tensors
_GROUPS = 4  # of forests; each costs a pass over the tensors
_ANCESTRAL = 1  # the round whose states prune for those of the last


class Schedule(NamedTuple):
    strengths: Strengths
    noise: float  # how unlike the halves of a state start
    split: tuple[int, ...]  # the steps of each stage, after which the prior is found anew
    merge: tuple[int, ...]  # likewise after merging; with none, nothing is merged
    merged: float = 0.5  # the share of the splits that are undone


class _Round(NamedTuple):
    tensors: Tensors
    ancestor: Ints
    counts: Floats
    inherited: Floats  # the smoothed counts before the last split, shared out evenly


class Splitter:
    """Learns states from forests over a chart's weights, whose observations were seen `times`."""

    def __init__(
        self, unsplit: Unsplit, forests: Sequence[Packed], times: Floats, schedule: Schedule
    ) -> None:
        self.unsplit, self.forests, self.times, self.schedule = unsplit, forests, times, schedule
        formalism = self.formalism = unsplit.model.formalism
        self.keys = distinct(np.concatenate([forest.outcomes for forest in forests]))
        self.axes = Axes(formalism, outcomes_of(formalism, self.keys))
        self.smoother = Smoother(self.axes, schedule.strengths)
        self.splits = has_states(formalism)
        self._final = Smoother(unsplit.axes, schedule.strengths, self._expected(unsplit.axes))

    def _expected(self, axes: Axes) -> Floats:
        """The count that the unsplit model's prior gives each outcome."""
        model, outcomes = self.unsplit.model, axes.outcomes[1:]
        if (counted := model.estimate.counted) is None:
            return np.full(len(axes.outcomes), self.schedule.strengths.outcome)
        layer = counted.layers[0]
        evidence = lookup(layer.switches, layer.evidence, self.formalism.switch(outcomes), 1)
        return np.append(1, model.probs(outcomes) * evidence)

    def _tensors(self, states: Ints) -> Tensors:
        if (size := Tensors(self.unsplit.axes, states).size) > 4 * MAX_ENTRIES or (
            size := (tensors := Tensors(self.axes, states)).size
        ) > MAX_ENTRIES:
            raise InputError(f"{size:,} probabilities are past the limit; take fewer rounds")
        return tensors

    def _data(self, tensors: Tensors, threads: int | None) -> Data:
        weights = WeightTensors(tensors, self.keys)
        groups = np.array_split(range(len(self.forests)), min(_GROUPS, len(self.forests)))
        parts = [[weights.nodes(self.forests[f]).shaped for f in group] for group in groups]
        forest: Forest = Batches([VectorForest(own, weights.size) for own in parts], threads)
        if self.formalism.states_on_goals:
            forest = Layered(forest, weights.lower())
            return Data(forest, self.times, forest.outcomes)
        return Data(forest, self.times, weights.factors()[0])

    def _losses(self, tensors: Tensors, counts: Floats) -> Floats:
        """For each even state, the log-likelihood lost if it and the next were one at each node."""
        weights, shares = WeightTensors(tensors, self.keys), tensors.shares(counts)
        main, first = weights.factors()
        probs = np.append(tensors.normalised(counts), 1)
        nodes = [weights.nodes(forest) for forest in self.forests]
        forest = VectorForest([own.shaped for own in nodes], weights.size)
        losses = np.zeros(len(shares))
        sweeps = forest.sweeps(probs[main] * probs[first], np.ones(len(forest)))
        for own, (_, at, inside, outside, _) in zip(nodes, sweeps, strict=True):
            (node,) = np.nonzero((own.symbol != NONE) & self.splits[own.symbol])
            symbol = own.symbol[node]
            pairs = tensors.states[symbol] // 2
            steps = 2 * ranges(0 * pairs, pairs)
            place, state = (
                at[node].repeat(pairs) + steps,
                tensors.first[symbol].repeat(pairs) + steps,
            )
            mean = inside[place] * shares[state] + inside[place + 1] * shares[state + 1]
            mean /= shares[state] + shares[state + 1]
            change = sum((mean - inside[p]) * outside[p] for p in (place, place + 1))
            losses -= sums(state, log(np.maximum(1 + change, 1e-10)), len(losses))
        return losses[:-1]

    def _smoothed(self, now: _Round) -> Floats:
        return now.counts + self.smoother.prior(now.tensors, now.counts, now.inherited)

    def _split(self, now: _Round) -> _Round:
        halves = self._tensors(now.tensors.states * (1 + self.splits))
        parent = halves.own_states // 2
        places = halves.index_in(now.tensors, parent)
        counts, inherited = (
            (x / np.bincount(places))[places] for x in (now.counts, self._smoothed(now))
        )
        ancestor = now.ancestor[now.tensors.first[:-1].repeat(halves.states) + parent]
        return _Round(halves, ancestor, counts, inherited)

    def _merged(self, now: _Round) -> _Round:
        """With the weakest splits undone."""
        tensors, losses = now.tensors, self._losses(now.tensors, self._smoothed(now))
        symbol = np.arange(len(tensors.states)).repeat(tensors.states)
        (even,) = np.nonzero(self.splits[symbol] & (tensors.own_states % 2 == 0))
        weakest = even[losses[even].argsort(kind="stable")]
        kept = np.ones(len(symbol), np.int64)
        kept[weakest[: int(len(even) * self.schedule.merged)] + 1] = 0
        fewer = self._tensors(np.add.reduceat(kept, tensors.first[:-1]))
        places = tensors.index_in(fewer, kept.cumsum() - 1 - fewer.first[symbol])
        counts, inherited = (sums(places, x, fewer.size) for x in (now.counts, now.inherited))
        return _Round(fewer, now.ancestor[kept > 0], counts, inherited)

    def _finished(self, now: _Round) -> Refinement:
        """Counts for every outcome. Over its states, a word keeps its count in the lexicon."""
        tensors, ancestor, final = now.tensors, now.ancestor, self._final
        whole = Tensors(self.unsplit.axes, tensors.states)
        counts = now.counts + self.smoother.pull(tensors, now.inherited)
        counts = sums(tensors.index_in(whole, tensors.own_states), counts, whole.size)
        counts += final.prior(whole, counts)
        if final.unseen is not None:
            scale = ratio(final.unseen, np.add.reduceat(counts, whole.at[:-1]))
            counts *= np.where(whole.axes.emitted, scale, 1).repeat(whole.sizes)
        return Refinement(tensors.states, ancestor, counts)

    def rounds(
        self, settings: Settings, training: Training, callback: Callback, run: int = 0
    ) -> Iterator[Callable[[], Refinement]]:
        """After each round, a way to get its result. Ctrl-C during EM makes it the last."""
        schedule, random = self.schedule, np.random.default_rng([settings.seed, run])
        numbers = count(1)  # of the stages, each of which has a checkpoint of its own

        def fit(now: _Round, stages: tuple[int, ...], noise: float) -> _Round:
            tensors, data = now.tensors, self._data(now.tensors, settings.threads)
            for steps in stages:
                if not training.interrupted:
                    prior = self.smoother.prior(tensors, now.counts, now.inherited)
                    start = (now.counts + prior) * random.uniform(1 - noise, 1 + noise, len(prior))
                    switches = Switches(tensors.switch, tensors.normalised(start), prior)
                    stage = settings.for_stage(steps, f"{run}-{next(numbers)}")
                    last = training.follow(learn(data, switches, stage), callback)
                    now, noise = now._replace(counts=last.counts), 0
            return now

        tensors = self._tensors(np.ones(len(self.splits), np.int64))
        start = np.append(1, self.unsplit.model.probs(self.axes.outcomes[1:]))
        counts = self._data(tensors, settings.threads).expect(start).counts
        now = _Round(tensors, tensors.own_states, counts, counts)
        for done in count(1):
            now = fit(self._split(now), schedule.split, schedule.noise)
            if schedule.merge and not training.interrupted:
                now = fit(self._merged(now), schedule.merge, 0)
            if done <= _ANCESTRAL:
                now = now._replace(ancestor=now.tensors.own_states)
            yield partial(self._finished, now)
            if training.interrupted:
                return
