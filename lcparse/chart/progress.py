"""Reports of progress on a sentence that takes long."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from lcparse.arrays import Ints
from lcparse.messages import log

_LONG = 100  # words: a shorter sentence is not worth a thread that watches it
_INTERVAL = 3.0  # seconds between reports


@contextmanager
def reporting(job: str, length: int) -> Iterator[Ints]:
    """While the block runs, say now and then which word a kernel has written to the array."""
    column, finished = np.zeros(1, np.int64), threading.Event()

    def report() -> None:
        while not finished.wait(_INTERVAL):
            if word := int(column[0]):  # until then the kernel is being compiled
                log.warning("%s of a long sentence: at word %d of %d", job, word, length)

    if length >= _LONG:
        threading.Thread(target=report, daemon=True).start()
    try:
        yield column
    finally:
        finished.set()
