"""Messages for the user. They go through `logging`, and so to standard error unless diverted."""

import logging

from lcparse.errors import InputError

log = logging.getLogger("lcparse")


def report(cause: str, source: str | None, line: int | None) -> None:
    """Tell of a fault in the input that does not stop the work."""
    log.warning("%s", InputError(cause, source, line))
