"""The results of a comparison, with paired bootstrap intervals."""

from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints
from lcparse.formats.tables import aligned

RESAMPLES = 2000  # leaves 50 resamples beyond each end of a 95% interval
HEADING = ["model", "perplexity", "95% interval", "change", "95% interval", "parameters"]
HEADING += ["train s", "score s", "weights"]


class Row(NamedTuple):
    """One model's results. Intervals are 95% ones."""

    model: str
    perplexity: float
    interval: tuple[float, float]
    change: float  # in perplexity from the baseline's, in percent
    change_interval: tuple[float, float]
    log_likelihood: float
    parameters: int  # the probabilities that the model stores
    seconds: dict[str, float]  # to `train` and to `score`, without compiling
    weights: dict[str, float]  # of the models that it mixes, if any

    def cells(self) -> list[str]:
        digits = 3 if self.perplexity < 100 else 1
        return [
            self.model,
            f"{self.perplexity:.{digits}f}",
            " to ".join(f"{x:.{digits}f}" for x in self.interval),
            f"{self.change:+.1f}%",
            " to ".join(f"{x:+.1f}" for x in self.change_interval),
            f"{self.parameters:,}",
            *(f"{self.seconds[stage]:.2f}" for stage in ("train", "score")),
            " ".join(f"{weight:.2f}" for weight in self.weights.values()),
        ]


class Comparison(NamedTuple):
    """The result of `compare`, with a `Row` for each model. Print it for a table."""

    rows: list[Row]
    baseline: str  # the n-gram that did best on the held-out sentences
    tokens: int  # words and ends
    sentences: int  # that were scored
    left_out: int  # sentences that a grammar did not parse, and so no model scored
    unknown: int  # unknown words, whose spelling has the same probability in every model

    def __str__(self) -> str:
        return f"{aligned([HEADING, *map(Row.cells, self.rows)])}\n\n{self.summary()}"

    def summary(self) -> str:
        return (
            f"Scored {self.tokens:,} tokens ({self.unknown:,} unknown) in {self.sentences:,} "
            f"sentences, with {self.left_out:,} left out.\n"
            "Changes are from the n-gram, which is the "
            f"{self.baseline}: it did best on the held-out sentences."
        )


def resampled_perplexities(
    log_probs: Floats, tokens: Ints, seed: int, counts: Ints | None = None
) -> Floats:
    """Paired bootstrap: perplexities by `[resample, model]`, from `log_probs[model, sentence]`."""
    random, size = np.random.default_rng(seed), len(tokens)
    if counts is None or counts.sum() == size:
        draws = (
            np.bincount(random.integers(size, size=size), None, size) for _ in range(RESAMPLES)
        )
    else:  # the same distribution, in a time that does not grow with the sentences' counts
        draws = (random.multinomial(counts.sum(), counts / counts.sum()) for _ in range(RESAMPLES))
    return np.exp([-(log_probs @ times) / (tokens @ times) for times in draws])


def interval(values: Floats) -> tuple[float, float]:
    """The central 95% of some bootstrap values."""
    low, high = np.percentile(values, [2.5, 97.5]).tolist()
    return low, high
