"""The distribution over the analyses of one observation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Generic

import numpy as np

from lcparse.arrays import Floats
from lcparse.errors import InputError
from lcparse.model.data import Scores, Y
from lcparse.model.definition import Definition

if TYPE_CHECKING:
    from lcparse.forest.packed import Packed


class Posterior(ABC, Generic[Y]):
    """The analyses of one observation, with their probabilities given it.

    Get one from `Model.posterior`. Each figure is computed when it is first asked for. An
    impossible observation has no analyses, and a `reason`.
    """

    @abstractmethod
    def _score(self) -> Scores: ...

    @abstractmethod
    def _ranked(self) -> Iterator[Y]: ...

    @abstractmethod
    def _samples(self, n: int, seed: int) -> list[Y]: ...

    @cached_property
    def _scores(self) -> Scores:
        return self._score()

    @property
    def log_prob(self) -> float:
        """The log-probability of the observation, summed over its analyses."""
        return float(self._scores.log_probs[0])

    @property
    def reason(self) -> str | None:
        """Why the observation is impossible, or None if it is possible."""
        return next((failure.reason for failure in self._scores.failures), None)

    def best(self) -> Y | None:
        """The most probable analysis (the Viterbi one), or None if there is none."""
        return next(self._ranked(), None)

    def kbest(self, k: int | None = None) -> Iterator[Y]:
        """The `k` most probable analyses, best first. Each is found when it is asked for.

        With no `k` it gives all of them, which may have no end.
        """
        if k is not None and k < 0:
            raise InputError(f"k must be from 0 up, not {k}")
        return islice(self._ranked(), k)

    def sample(self, n: int = 1, *, seed: int = 0) -> list[Y]:
        """Draw `n` analyses, each with its probability given the observation.

        Different observations get independent draws from one `seed`.
        """
        if n < 0 or seed < 0:
            raise InputError("n and seed must be from 0 up")
        return self._samples(n, seed)

    @abstractmethod
    def marginals(self) -> dict[Any, float]:
        """The posterior of each part of an analysis.

        For a grammar it is the probability of each (label, start, end). Unless a model says
        otherwise, it is the expected count of each (switch, outcome).
        """


class ForestPosterior(Posterior[Y]):
    """A posterior that is read off the observation's packed forest."""

    def __init__(self, model: Definition[Any, Y], observation: Any) -> None:
        self._model, self._observation = model, observation

    def _score(self) -> Scores:
        from lcparse.model.forests import score
        from lcparse.run.backend import Threads

        return score(self._model, [self._observation], Threads(1))

    @cached_property
    def _weighted(self) -> tuple[Packed, Floats] | None:
        """The forest and the weights of its keys, unless the observation is impossible."""
        from lcparse.forest.packed import Packed
        from lcparse.model.forests import bundled

        plan = self._model.plan([self._observation], reused=False)
        for _, forest in bundled(self._model.builder(), plan.batches).forests:
            assert isinstance(forest, Packed)  # a model with other forests has its own posterior
            weights = self._model.weights(forest.outcomes)
            if forest.log_probs(weights)[0] > -np.inf:
                return forest, weights
        return None

    def _decoded(self, forest: Packed, leaves: Sequence[int]) -> Y:
        return self._model.decode(self._observation, forest.outcomes[list(leaves)].tolist())

    def _ranked(self) -> Iterator[Y]:
        from lcparse.forest.derivations import ranked

        if self._weighted:
            forest, weights = self._weighted
            yield from (self._decoded(forest, leaves) for _, leaves in ranked(forest, weights))

    def _samples(self, n: int, seed: int) -> list[Y]:
        from lcparse.forest.derivations import samples
        from lcparse.forest.sampling import question_seed

        if not self._weighted:
            return []
        forest, weights = self._weighted
        # The forest stands for the observation, whose own text may differ from run to run.
        edges = forest.edges
        shape = [part.tolist() for part in (forest.outcomes, edges.head, edges.left, edges.right)]
        random = np.random.default_rng(question_seed(seed, *shape))
        drawn = islice(samples(forest, weights, random), n)
        return [self._decoded(forest, leaves) for _, leaves in drawn]

    def marginals(self) -> dict[Any, float]:
        if not self._weighted:
            return {}
        forest, weights = self._weighted
        counts, found = forest.expect(weights, np.ones(1)).counts, dict[Any, float]()
        for leaf in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
            outcome = self._model.describe(int(forest.outcomes[leaf]))[:2]
            found[outcome] = found.get(outcome, 0) + float(counts[leaf])
        return found
