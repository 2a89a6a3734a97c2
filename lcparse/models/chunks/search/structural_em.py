"""Structural EM: rounds of moves, each round kept only if it raises the objective.

The objective is the log-likelihood, less a `penalty` for each super-structure, member, link and
non-atomic generator. A *round* makes many moves of one kind, scored from the counts of the best
candidate so far. It then parses the corpus again and takes a few steps of EM. A *turn* tries each
round of the present *stage* once, and a stage ends when its turns stop gaining.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from lcparse.arrays import Floats, Ints, sums
from lcparse.forest import posteriors
from lcparse.forest.interface import Forest
from lcparse.learn.em import learn
from lcparse.learn.objective import Data, Step
from lcparse.learn.settings import Settings
from lcparse.models.chunks.chart import ChartTooLargeError
from lcparse.models.chunks.forests import ChunkBatch, EncodedCorpus
from lcparse.models.chunks.search.candidates import Candidate, ParsedCorpus, Proposal
from lcparse.models.chunks.search.checkpoints import SearchCheckpoint
from lcparse.models.chunks.search.draft import Draft
from lcparse.models.chunks.search.gains import MoveSettings
from lcparse.models.chunks.search.joining import join_bigrams
from lcparse.models.chunks.search.links import choose_links
from lcparse.models.chunks.search.motifs import add_motifs
from lcparse.models.chunks.search.products import add_products
from lcparse.models.chunks.search.recursion import add_recursion
from lcparse.models.chunks.search.simplify import (
    factor_generators,
    merge_abstractions,
    rebracket,
    remove_rules,
)
from lcparse.models.chunks.structure import PRIOR, Mixture, Structure, as_pairs
from lcparse.run.backend import Backend, Held
from lcparse.run.batches import Batches
from lcparse.run.spill import loaded

# No tuning of these values is on record.
_EM_STEPS = 2  # in a round
_MAX_EDGES_PER_WORD = 400  # a round whose charts would be denser is rejected
_PATIENCE = 3  # a stage ends after so many turns in a row that gain too little
_MIN_RELATIVE_GAIN = 3e-4  # of a turn, as a share of the objective
_RATE_INCREASE = 1.5  # a round that is kept multiplies its move rate by this, up to 1
_RATE_DECREASE = 3  # and one that is rejected divides it by this

# From the best candidate so far to a new structure, with a count for each of its outcomes.
_Round = Callable[[Candidate, MoveSettings], tuple[Structure, Floats]]


def _round_of(*moves: Callable[[Draft, Candidate, MoveSettings], None]) -> _Round:
    def propose(candidate: Candidate, settings: MoveSettings) -> tuple[Structure, Floats]:
        draft = Draft(candidate.structure, candidate.step.counts)
        for move in moves:
            move(draft, candidate, settings)
        return draft.finish()

    return propose


_SIMPLIFY = _round_of(rebracket, remove_rules, merge_abstractions)
# Strings come first, since early abstractions would hide the strings that are yet to be found.
_STRING_STAGE = (_round_of(join_bigrams), _SIMPLIFY)
_ABSTRACTION_STAGE = (
    _round_of(add_products, merge_abstractions),
    _round_of(add_recursion),
    _round_of(add_motifs),
    _SIMPLIFY,
    _round_of(partial(join_bigrams, abstract=True)),
    _round_of(factor_generators),
)
_LINK_STAGE = (choose_links,)


def _survey(
    forest: Forest, times: Floats, seed: list[int], *, probs: Floats
) -> tuple[Ints, Ints, Floats]:
    """Where a batch's forest is held, draw a derivation of each sequence from the posterior.

    The results are the outcomes of those derivations, the forest's own outcomes, and the
    log-likelihood that removing each of the latter would lose.
    """
    packed, random = loaded(forest), np.random.default_rng(seed)
    chosen_edges, losses = posteriors.survey(packed, probs[packed.outcomes], times, random)
    return posteriors.follow(packed, chosen_edges)[1], packed.outcomes, losses


class StructureSearch:
    """The search on one corpus. It starts from the atomics, or from its own checkpoint.

    Forests are built, held and swept by the `backend`. Only counts and one sampled derivation of
    each sequence come back.
    """

    def __init__(
        self,
        corpus: EncodedCorpus,
        penalty: float,
        dependent: bool,
        settings: Settings,
        backend: Backend,
    ) -> None:
        self._corpus, self._penalty, self._backend = corpus, penalty, backend
        self._stages: list[Sequence[_Round]] = [_STRING_STAGE, _ABSTRACTION_STAGE]
        if dependent:
            self._stages.append(_LINK_STAGE)
        atomics = Structure(
            words=corpus.words,
            superstructures=as_pairs(),
            members=as_pairs(),
            generators=np.arange(len(corpus.words) + 1),
        )
        first = self._evaluate(Proposal(atomics, counts=np.ones(atomics.layout.size), seed=0))
        self.checkpoint = SearchCheckpoint(settings, first, (penalty, dependent), self._evaluate)
        self.state = self.checkpoint.resume()

    def steps(self) -> Iterator[Step]:
        """Run the search, and yield a step for the start and for each round that is kept.

        The rounds before a checkpoint are yielded too, with their log-likelihoods.
        """
        state = self.state

        def latest(number: int) -> Step:
            return state.candidates[-1].step._replace(
                number=number,
                log_likelihood=state.history[number][0],
                checkpoint=self.checkpoint.written,
            )

        yield from map(latest, range(len(state.history)))
        while state.run < len(self._stages):
            rounds, before = self._stages[state.run], state.candidates[-1].objective
            state.move_rates = state.move_rates or [1.0] * len(rounds)
            for index, propose in enumerate(rounds):
                if self._try_round(index, propose):
                    yield latest(len(state.history) - 1)
            gained = state.candidates[-1].objective - before > _MIN_RELATIVE_GAIN * abs(before)
            state.steps_without_gain = 0 if gained else state.steps_without_gain + 1
            if state.steps_without_gain == _PATIENCE:
                state.run, state.steps_without_gain, state.move_rates = state.run + 1, 0, []
            self.checkpoint.write_if_due(state)

    def _try_round(self, index: int, propose: _Round) -> bool:
        """Return whether the round is kept. One that is rejected makes fewer moves next time."""
        state = self.state
        best, move_rate = state.candidates[-1], state.move_rates[index]
        structure, counts = propose(best, MoveSettings(self._penalty, state.random, move_rate))
        if structure.has_same_rules(best.structure):
            return False
        proposal = Proposal(structure, counts, seed=int(state.random.integers(1 << 62)))
        if better := self._if_better(proposal, best):
            state.move_rates[index] = min(1, _RATE_INCREASE * move_rate)
            state.accept(better)
        else:
            state.move_rates[index] = move_rate / _RATE_DECREASE
        return better is not None

    def _if_better(self, proposal: Proposal, best: Candidate) -> Candidate | None:
        try:
            step, forests = self._train(proposal)
        except ChartTooLargeError:
            return None
        is_better = self._objective(proposal.structure, step) > best.objective
        return self._candidate(proposal, step, forests) if is_better else None

    def _evaluate(self, proposal: Proposal) -> Candidate:
        return self._candidate(proposal, *self._train(proposal))

    def _objective(self, structure: Structure, step: Step) -> float:
        return step.log_likelihood - self._penalty * structure.num_penalised_rules

    def _train(self, proposal: Proposal) -> tuple[Step, Held[Forest]]:
        """Parse the corpus with a proposal, and take a few steps of EM from its counts."""
        build = partial(ChunkBatch.forest, max_edges_per_word=_MAX_EDGES_PER_WORD)
        forests: Held[Forest] = self._backend.hold(build, self._corpus.batches(proposal.structure))
        whole = Batches(forests)
        data = Data(whole, self._corpus.times, whole.outcomes)
        switches = proposal.structure.switches(proposal.counts + PRIOR, prior=PRIOR)
        steps = learn(data, switches, Settings(iterations=_EM_STEPS))
        return deque(steps, maxlen=1).pop(), forests

    def _candidate(self, proposal: Proposal, step: Step, forests: Held[Forest]) -> Candidate:
        """Gather the statistics from which the next moves are scored."""
        structure, probs = proposal.structure, step.switches.probs
        times = [batch.times for batch in self._corpus.batches(structure)]
        seeds = [[proposal.seed, index] for index in range(len(times))]
        surveys = forests.each(partial(_survey, probs=probs), times, seeds)
        sampled, outcomes, losses = map(np.concatenate, zip(*surveys, strict=True))
        return Candidate(
            proposal=proposal,
            step=step,
            objective=self._objective(structure, step),
            parsed=ParsedCorpus(self._corpus, Mixture(structure, probs), sampled),
            removal_losses=sums(outcomes, losses, len(probs)),
        )
