"""Interpolating language models word by word."""

import numpy as np

from lcparse.arrays import Floats, Ints
from lcparse.forest.builder import Builder
from lcparse.forest.switches import FIXED, Switches
from lcparse.learn.em import Settings, em


def mixture_weights(probs: Floats, times: Ints | None = None) -> Floats:
    """The maximum-likelihood weights of a mixture, where model `m` gives token `t` `probs[m, t]`.

    EM learns them on a forest with an edge for each token and model, whose value is the model's
    weight times that fixed probability. Each token occurs `times` times, or once.
    """
    models, tokens = probs.shape
    builder = Builder()
    weights, fixed = np.split(builder.leaves(np.arange(models + probs.size)), [models])
    roots = builder.nodes(tokens)
    builder.add(roots, weights[:, None], fixed.reshape(probs.shape))
    forest = builder.pack(roots)
    start = np.append(np.full(models, 1 / models), probs)[forest.outcomes]
    learned = forest.outcomes < models
    switches = Switches(np.where(learned, 0, FIXED), start, np.zeros(len(start)))
    counts = np.ones(tokens) if times is None else times.astype(np.float64)
    for step in em(forest, counts, switches, Settings(method="em")):
        switches = step.switches
    result: Floats = switches.probs[learned][forest.outcomes[learned].argsort()]
    return result
