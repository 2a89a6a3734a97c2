"""How to learn. The command line reads this file for its help, so it imports nothing slow."""

import math
import os
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict, get_args

from lcparse.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

Scheduler: TypeAlias = "str | Client"

Method: TypeAlias = Literal[
    "accelerated", "em", "map", "vb", "viterbi", "online", "anneal", "restarts"
]

METHODS = get_args(Method)
GAIN_PER_NAT = 1e-7  # the default tolerance, as a share of the log-likelihood
RESTARTS = 4  # of the method that is named after them
# The settings that change no result.
RESOURCES = ("threads", "memory", "scheduler", "checkpoint", "checkpoint_every")
NOT_WITH_LATENT = {
    "prior": "hidden states are smoothed towards each other, and not by one count",
    "restarts": "use --product for several random starts",
}

_LATENT_METHODS = ("accelerated", "em", "map")
_MINIMUM = {"prior": 0, "iterations": 0, "tolerance": 0, "threads": 1, "restarts": 0, "seed": 0}
_MINIMUM |= {"patience": 1, "batches": 1, "temperature": 1, "checkpoint_every": 0}


class Options(TypedDict, total=False):
    """The fields of `Settings`, for a function that takes them as keywords."""

    method: Method | None
    prior: float | None
    iterations: int | None
    tolerance: float | None
    threads: int | None
    restarts: int | None
    seed: int
    patience: int
    batches: int
    temperature: float
    checkpoint: str | os.PathLike[str] | None
    checkpoint_every: float
    memory: int | str
    scheduler: "Scheduler | None"


@dataclass(frozen=True)
class Settings:
    """The options of learning, which every function that trains takes as keywords.

    Parameters
    ----------
    method : {"accelerated", "em", "map", "vb", "viterbi", "online", "anneal", "restarts"}, optional
        The default is "accelerated", or "em" if `iterations` are given.
    prior : float, optional
        What is added to every expected count, so 0 is maximum likelihood. Each model has a default.
    iterations : int, optional
        The number of steps in a run, unless `tolerance` or held-out data end it sooner.
    tolerance : float, optional
        The least gain in the objective for one more step.
    threads : int, optional
        The default is all cores. It changes no result.
    restarts : int, optional
        The number of further runs from random probabilities. The best run is kept.
    seed : int
        Seeds whatever is random.
    patience : int
        The number of steps with no gain on held-out data that end a run.
    batches : int
        The number of updates in one step of online EM.
    temperature : float
        The temperature at which annealing starts.
    checkpoint : path, optional
        A file from which the same job can go on after a crash.
    checkpoint_every : float
        The least number of seconds between checkpoints.
    memory : int or str
        The room for forests, in bytes or as in "500M". The others are mapped from disk.
    scheduler : str or distributed.Client, optional
        A Dask cluster, whose workers build and sweep the forests.
    """

    method: Method | None = None
    prior: float | None = None
    iterations: int | None = None
    tolerance: float | None = None
    threads: int | None = None
    restarts: int | None = None
    seed: int = 0
    patience: int = 5
    batches: int = 20
    temperature: float = 3.0
    checkpoint: str | os.PathLike[str] | None = None
    checkpoint_every: float = 30.0
    memory: int | str = "1G"
    scheduler: "Scheduler | None" = None

    def __post_init__(self) -> None:
        if self.method not in (None, *METHODS):
            raise InputError(f"there is no method '{self.method}'; choose {', '.join(METHODS)}")
        for name, least in _MINIMUM.items():
            value = getattr(self, name)
            if value is not None and not least <= value < math.inf:
                raise InputError(f"{name} must be a number from {least} up, not {value}")
        if self.method == "vb" and self.prior == 0:
            raise InputError("variational Bayes needs a prior above 0")
        _ = self.memory_bytes

    @property
    def memory_bytes(self) -> int:
        """`memory` in bytes."""
        if not isinstance(self.memory, str) and 0 <= self.memory < math.inf:
            return int(self.memory)
        size = re.fullmatch(r"0|(\d{1,15}(?:\.\d+)?) ?([KMGT])I?B?", str(self.memory).upper())
        if not size:
            raise InputError(f"memory must be a size such as 500M or 2G, not {self.memory}")
        return int(float(size[1]) * 2 ** (10 * " KMGT".index(size[2]))) if size[1] else 0

    @property
    def chosen(self) -> Method:
        """The method of each run."""
        if self.method is None or self.method == "restarts":
            return "accelerated" if self.iterations is None else "em"
        return self.method

    @property
    def runs(self) -> int:
        usual = RESTARTS if self.method == "restarts" else 0
        return 1 + (usual if self.restarts is None else self.restarts)

    def require_fit_for_latent(self) -> None:
        """Refuse the settings that the rounds which learn hidden states cannot follow."""
        if self.method not in (None, *_LATENT_METHODS):
            choices = ", ".join(_LATENT_METHODS)
            raise InputError(f"--latent does not go with --method {self.method}; choose {choices}")
        for name, reason in NOT_WITH_LATENT.items():
            if getattr(self, name) != getattr(Settings, name):
                raise InputError(f"--latent does not go with --{name}: {reason}")

    def for_stage(self, steps: int, name: str) -> "Settings":
        """The settings of one run of EM within a latent round, which by default takes `steps`."""
        return replace(
            self,
            method=self.chosen,
            iterations=steps if self.iterations is None else self.iterations,
            checkpoint=self.checkpoint and f"{self.checkpoint}.{name}",
        )

    def stops(self, log_likelihood: float, gain: float) -> bool:
        """Whether a run has converged, after a step with this gain in the objective."""
        if self.tolerance is None:
            # Online EM's steps shrink and are noisy, so it would never meet the usual tolerance.
            least = GAIN_PER_NAT * (1000 if self.method == "online" else 1)
            return self.iterations is None and not gain >= least * max(1, -log_likelihood)
        # With no limit on steps, a tolerance of zero must still end once nothing is gained.
        ended = self.iterations is None and not gain > 0
        return ended or (gain < self.tolerance and self.tolerance > 0)
