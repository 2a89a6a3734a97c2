"""Running the forward kernels: the tables that they read, and the arrays that they fill."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from lcparse.arrays import Floats, Indices, Ints, ints, offsets, ranges, sums
from lcparse.chart.dense.cky import aligned, chart_size
from lcparse.chart.dense.inside import MOMENTS, Chart, Words
from lcparse.chart.dense.layout import DenseWeights
from lcparse.chart.dense.precision import Arithmetic
from lcparse.chart.lattice import Observation
from lcparse.chart.model import ChartModel
from lcparse.chart.prefix.forward import END, PROB, Forward, Prediction, advance
from lcparse.chart.progress import reporting
from lcparse.chart.vocabulary import Unreadable


def _groups(at: Ints, terminal: Ints, emission: Floats) -> tuple[Indices, Floats, Indices, Floats]:
    """The groups of `Prediction`, where word type `t` has the entries from `at[t]`.

    They are sorted by size, so that the processor can predict where each loop over one ends.
    """
    pairs, width = np.column_stack((terminal, emission)).tobytes(), 16
    first_type: dict[bytes, int] = {}
    bounds = enumerate(pairwise((at * width).tolist()))
    leaders = ints([first_type.setdefault(pairs[start:end], t) for t, (start, end) in bounds])
    types, sizes = ints(list(first_type.values())), np.diff(at)
    types = types[sizes[types].argsort(kind="stable")]
    entries, members = ranges(at[types], sizes[types]), np.bincount(leaders)[types]
    group_at, emitter = (x.astype(np.uint32) for x in (offsets(sizes[types]), terminal[entries]))
    return group_at, members.astype(np.float64), emitter, emission[entries]


class Predictor:
    """What the forward pass needs of one model, computed once."""

    def __init__(self, model: ChartModel) -> None:
        formalism, layout = model.formalism, model.charts.required_layout()
        self.model, self.grammar, self.vocabulary = model, layout.grammar, formalism.vocabulary
        closure = formalism.closure(model.probs)
        if closure.rule_weights is None:
            self.weights = model.inside_weights
        else:
            rule, _ = formalism.rule_and_context(layout.keys)
            self.weights = layout.weigh(closure.rule_weights[rule])
        at, terminal, entry = self.vocabulary.arcs(np.arange(self.vocabulary.size))
        emission = model.emissions[entry]
        self._entries = np.arange(len(at) - 1).repeat(np.diff(at)), terminal, emission
        lexicon = formalism.lexicon
        tags = lexicon.tags if lexicon else ("",) * len(formalism.grammar.words)
        self.prediction = Prediction(
            ints(closure.goal),
            layout.origin[closure.symbol] + closure.context,
            closure.factor,
            float(closure.ends[0]),
            float(closure.ends[1]),
            *_groups(at, terminal, emission),
            np.unique(np.array(tags, object), return_inverse=True)[1].astype(np.uint32),
        )
        self.start, self.tables = cache(self._start), cache(self._tables)

    def _tables(self, arithmetic: Arithmetic) -> tuple[DenseWeights, Prediction]:
        """The weights and the left-corner closure, as an arithmetic stores numbers."""
        plain = self.prediction
        empty, nonempty = arithmetic.stored(np.array([plain.empty, plain.nonempty])).tolist()
        factor, values = map(arithmetic.stored, (plain.factor, self.weights.values))
        stored = plain._replace(factor=factor, empty=empty, nonempty=nonempty)
        return self.weights._replace(values=values), stored

    def _start(self, arithmetic: Arithmetic) -> Workspace:
        """The workspace before any word."""
        workspace = Workspace(self, 0, arithmetic)
        workspace.advance([Observation(())])
        return workspace

    def type_probs(self, terminals: Floats) -> Floats:
        """The probability of each word type, from that of each terminal."""
        type_, terminal, emission = self._entries
        return sums(type_, terminals[terminal] * emission, self.vocabulary.size)


class Workspace:
    """The chart and the forward values for up to `size` words, of which `done` are parsed."""

    def __init__(self, predictor: Predictor, size: int, arithmetic: Arithmetic) -> None:
        grammar, tag, charts = predictor.grammar, predictor.prediction.tag, predictor.model.charts
        if not charts.fits(size):
            raise Unreadable(charts.refusal(size))
        self.predictor, self.arithmetic = predictor, arithmetic
        self.size, self.done, self.scale = size, -1, np.empty(size)
        self.chart = Chart(*map(aligned, chart_size(grammar, size)))
        waiting, predicted = (
            aligned((size + 1) * MOMENTS * width).reshape(size + 1, MOMENTS, width)
            for width in (len(grammar.remainder), grammar.goals)
        )
        self.forward = Forward(
            waiting,
            predicted,
            measures=np.zeros((size + 1, END + 1)),
            terminals=np.zeros((size + 1, len(tag))),
            sums=aligned(MOMENTS * grammar.row_size).reshape(MOMENTS, -1),
            wanted=np.zeros((MOMENTS, len(grammar.goal_slot))),
            tags=np.zeros((int(tag.max(initial=0)) + 1, 2)),
        )

    def log_probs(self, start: int, end: int) -> Floats:
        """The log-probability of each word from `start` to `end`, given those before it.

        They stop after a word whose probability is zero or out of range.
        """
        words = slice(start + 1, min(end, self.done + 1) + 1)
        return self.arithmetic.log(self.forward.measures[words, PROB])

    def copy(self, size: int, done: int) -> Workspace:
        """A new workspace for `size` words, with the first `done` words of this one."""
        new = Workspace(self.predictor, size, self.arithmetic)
        cells = chart_size(self.predictor.grammar, done)[0]
        new.done, new.scale[:done] = done, self.scale[:done]
        new.chart.cells[:cells] = self.chart.cells[:cells]
        for copied, original in zip(new.forward[:4], self.forward[:4], strict=True):
            copied[: done + 1] = original[: done + 1]
        return new

    def extended(self, done: int, tokens: tuple[int, ...]) -> Workspace:
        """A workspace in which `tokens` are parsed, given that this has the first `done` of them.

        It is this one, unless that is full or has already been extended with another word.
        """
        workspace = self
        if self.done > done or self.size < len(tokens):
            larger = len(tokens) + 3 + len(tokens) // 4
            fits = self.predictor.model.charts.fits(larger)
            workspace = self.copy(larger if fits else len(tokens), done)
        workspace.advance([Observation(tokens)])
        return workspace

    def advance(self, observations: Sequence[Observation]) -> tuple[Ints, Floats]:
        """Parse each sentence on from the words that are done.

        The result is the number of words that each one got to, and the measures of its positions.
        """
        predictor, arithmetic = self.predictor, self.arithmetic
        starts, _, at, terminal, entry = predictor.vocabulary.lattice(observations)
        arcs = arithmetic.stored(predictor.model.emissions[entry])
        no_brackets, predicted = np.zeros(0, np.bool_), self.forward.predicted.reshape(-1)
        done = np.full(len(observations), self.done)
        measures = np.zeros((starts[-1] + len(done), END + 1))
        model = predictor.grammar, *predictor.tables(arithmetic)
        with reporting("Surprisal", self.size * (self.done < 1)) as column:
            words = Words(
                at, terminal, arcs, self.scale, no_brackets, predicted, arithmetic.floor, column
            )
            state = self.chart, self.forward, done
            advance(*model, words, starts, *state, measures, arithmetic.semiring)
        self.done = int(done[-1])
        return done, measures
