"""Forcing the storage form of charts, which users cannot choose."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from lcparse.arrays import ints
from lcparse.chart.planner import Batch, Charts

FORMS = ("packed", "dense")


@contextmanager
def stored_as(form):
    """Give every sentence that can have it a chart of this form, in batches of a few."""

    def plan(charts, observations, kept, packed=False):
        dense = np.zeros(len(observations), bool)
        if form == "dense" and not packed:
            lengths = ints([len(observation.tokens) for observation in observations])
            dense = charts._dense_times(observations, lengths) < np.inf
        groups = [(np.flatnonzero(dense == kind), kind) for kind in (True, False)]
        return [
            Batch(places[start : start + 16], kind)
            for places, kind in groups
            for start in range(0, len(places), 16)
        ]

    with patch.object(Charts, "plan", plan):
        yield
