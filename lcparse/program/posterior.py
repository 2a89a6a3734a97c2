"""The explanations of one observation, behind the interface that all posteriors share."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from lcparse.model.data import Failure, Scores
from lcparse.model.posterior import Posterior
from lcparse.program.definition import TabledProgram, impossible
from lcparse.program.explanations import Explanation, Explanations
from lcparse.program.forests import ForestBuilder, Query
from lcparse.program.sampling import seed_for
from lcparse.run.backend import Threads


class ProgramPosterior(Posterior[Explanation]):
    """`query` has the program's own spelling of the observation that was `asked` about."""

    def __init__(self, forests: ForestBuilder, query: Query, asked: Query) -> None:
        self._forests, self._query, self._asked = forests, query, asked
        log_success = 0.0
        if forests.table.fails:
            log_success = TabledProgram(forests, Threads(1)).log_success(query)
        self.explanations = Explanations(
            forests, query, np.nan_to_num(log_success, neginf=0).item()
        )

    def _score(self) -> Scores:
        if (log_prob := self.explanations.log_prob()) > -math.inf:
            return Scores(np.array([log_prob]), [])
        failure = Failure(self._asked.seen, impossible(self._forests, self._query))
        return Scores(np.array([log_prob]), [failure])

    def best(self) -> Explanation | None:
        return self.explanations.best()

    def _ranked(self) -> Iterator[Explanation]:
        return self.explanations.ranked()

    def _samples(self, n: int, seed: int) -> list[Explanation]:
        if self.reason:
            return []
        call, seen = self._asked
        random = np.random.default_rng(seed_for(seed, *call.arguments, seen))
        return list(islice(self.explanations.sampled(random), n))

    def marginals(self) -> dict[Any, float]:
        """The probability that each subgoal occurs at least once."""
        return {} if self.reason else self.explanations.posteriors()
